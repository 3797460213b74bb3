// NOTE: 32 work-items at a time, in lock-step
kernel void passes(global int *a, local int *shared) {
    shared[get_local_id(0)] = a[get_global_id(0)];
    a[get_global_id(0)] = shared[get_local_id(0) ^ 1];
}

// NOTE-NOT: lock-step
kernel void keeps_to_barriers(global int *a, local int *shared) {
    int me = get_local_id(0);
    shared[me] = 0;
    for (int k = 0; k < a[0]; k++)
        shared[me] += a[k];
    barrier(CLK_LOCAL_MEM_FENCE);
    a[get_global_id(0)] = shared[me ^ 1];
}
