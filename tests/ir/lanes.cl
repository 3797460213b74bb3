// Where the CPU's lanes lie, and what stays in registers.

// NOTE: vectorised, {{.*}}, along dimension 1
kernel void by_columns(global float *a, global const float *factors, int n) {
    int x = get_global_id(0), y = get_global_id(1);
    a[x * n + y] -= factors[x] * a[y];
}

// NOTE-NEXT: vectorised, {{.*}}, along dimension 2
kernel void by_depth(global float *a, int n) {
    a[(get_global_id(0) * n + get_global_id(1)) * n + get_global_id(2)] *= 2;
}

// NOTE-NEXT: vectorised, 16 work-items at a time, along dimension 1
__attribute__((reqd_work_group_size(2, 16, 3))) kernel void narrow(global float *a) {
    a[(get_group_id(0) * 2 + get_local_id(0)) * 48 + get_local_id(2) * 16 + get_local_id(1)] *= 2;
}

// NOTE-NEXT: vectorised, 16 work-items at a time{{$}}
kernel void transposes(global float *to, global const float *from, int n) {
    to[get_global_id(0) * n + get_global_id(1)] = from[get_global_id(1) * n + get_global_id(0)];
}

// With nobody to pass local data to, there is no need for lock-step.
// NOTE-NEXT: scalar, because its groups are too narrow
__attribute__((reqd_work_group_size(1, 1, 1))) kernel void alone(global uint *a) {
    local uint table[256];
    table[a[0] % 256] = a[1];
    a[get_global_id(0)] = table[a[2] % 256];
}

#define TIMES_4(step) step step step step
// NOTE-NEXT: scalar, because its own vectors fill the registers
kernel void long_with_own_vectors(global uint16 *a, int n) {
    uint16 x = a[get_global_id(0)];
    for (int i = 0; i < n; i++) {
        TIMES_4(TIMES_4(TIMES_4(x = x * x ^ (x + i); x += x >> 3;)))
    }
    a[get_global_id(0)] = x;
}

// X86-LABEL: <k_sums_volatile>:
// X86: vaddps
// X86-NOT: vmov{{.*}}, {{.*}}(
// X86: jne
kernel void sums_volatile(global float *a, int n) {
    volatile float sum = 0;
    for (int k = 0; k < n; k++)
        sum += a[k * n + get_global_id(0)];
    a[get_global_id(0)] = sum;
}

// Local memory cannot be the sum, so that is stored once, after the loop, for full vectors and for others.
// X86-LABEL: <k_sums_local>:
// X86: vaddps
// X86-NOT: vmov
// X86: jne
// X86: vaddps
// X86-NOT: vmov
// X86: jne
kernel void sums_local(global float *sums, local float *terms, int n) {
    for (int k = 0; k < n; k++)
        sums[get_global_id(0)] += terms[k];
}
