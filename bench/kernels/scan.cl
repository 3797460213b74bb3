#define GROUP 256

// An inclusive scan within each group. `in` and `out` may be the same buffer.
__kernel void scan_groups(__global const uint *in, __global uint *out, __global uint *totals, int n) {
    __local uint sums[GROUP];
    int i = get_global_id(0), lane = get_local_id(0);
    sums[lane] = i < n ? in[i] : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int offset = 1; offset < GROUP; offset *= 2) {
        uint before = lane >= offset ? sums[lane - offset] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        sums[lane] += before;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (i < n)
        out[i] = sums[lane];
    if (lane == GROUP - 1)
        totals[get_group_id(0)] = sums[lane];
}

__kernel void add_totals(__global uint *out, __global const uint *totals, int n) {
    int i = get_global_id(0), group = get_group_id(0);
    if (group > 0 && i < n)
        out[i] += totals[group - 1];
}
