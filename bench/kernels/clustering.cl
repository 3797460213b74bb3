// For each cluster, adds up its points' features, which are whole numbers, and then their count.
__kernel void sum_clusters(__global const float *points, __global const int *labels, __global uint *totals,
                           __local uint *subtotals, int n, int clusters, int features) {
    int size = clusters * (features + 1);
    for (int k = get_local_id(0); k < size; k += get_local_size(0))
        subtotals[k] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);

    int i = get_global_id(0);
    if (i < n) {
        __local uint *own = subtotals + labels[i] * (features + 1);
        for (int f = 0; f < features; f++)
            atomic_add(&own[f], (uint)points[f * n + i]);
        atomic_inc(&own[features]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    for (int k = get_local_id(0); k < size; k += get_local_size(0))
        atomic_add(&totals[k], subtotals[k]);
}
