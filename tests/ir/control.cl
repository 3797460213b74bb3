// NOTE: vectorised, 32 work-items at a time
// X86-LABEL: <k_divergent_loop>:
// X86: vfmadd{{.*}}zmm
// X86: {{kortest|ktest}}
kernel void divergent_loop(global float *a) {
    float x = a[get_global_id(0)];
    while (x < 100)
        x = x * x + 1;
    a[get_global_id(0)] = x;
}

// NOTE-NEXT: scalar, because a loop waits on an atomic or volatile value
kernel void lock(global int *a) {
    while (atomic_xchg(a, 1))
        ;
    a[1]++;
    atomic_xchg(a, 0);
}

// NOTE-NEXT: vectorised, 8 work-items at a time
__attribute__((reqd_work_group_size(8, 8, 1))) kernel void narrow(global int *a) {
    a[get_global_id(0)] = get_local_id(0);
}
