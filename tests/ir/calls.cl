// A large function of numbers, of which there would be many copies, is compiled once for the CPU's first
// code.

#define FOUR(j) pow(x, j + 0.1) + pow(x, j + 0.2) + pow(x, j + 0.3) + pow(x, j + 0.4)

// PORTABLE-COUNT-24: call double @{{.*}}pow
// X86-LABEL: <k_many>:
// X86: call{{.*}}pow{{.*}}.x16>
// PTX-LABEL: .entry k_many
// PTX-NOT: call
kernel void many(global double *a) {
    double x = a[get_global_id(0)];
    a[get_global_id(0)] = FOUR(1) + FOUR(2) + FOUR(3) + FOUR(4) + FOUR(5) + FOUR(6);
}

// PORTABLE-NOT: call double @{{.*}}pow
kernel void one(global double *a) {
    a[get_global_id(0)] = pow(a[get_global_id(0)], 0.3);
}
