// NOTE: 32 work-items at a time, in lock-step
kernel void passes(global int *a, local int *shared) {
    shared[get_local_id(0)] = a[get_global_id(0)];
    a[get_global_id(0)] = shared[get_local_id(0) ^ 1];
}

// Another barrier puts the reads before the writes.
// NOTE-NOT: lock-step
kernel void reduces_columns(global int *a, local int *shared) {
    int x = get_local_id(0), y = get_local_id(1);
    shared[y * 16 + x] = a[y * 16 + x];
    for (int reach = get_local_size(1) / 2; reach; reach /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (y < reach)
            shared[y * 16 + x] += shared[(y + reach) * 16 + x];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    a[x] = shared[x];
}

kernel void keeps_to_barriers(global int *a, local int *shared) {
    int me = get_local_id(0);
    shared[me] = 0;
    for (int k = 0; k < a[0]; k++)
        shared[me] += a[k];
    barrier(CLK_LOCAL_MEM_FENCE);
    a[get_global_id(0)] = shared[me ^ 1];
}
