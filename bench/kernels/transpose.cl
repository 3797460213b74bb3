#define TILE 16

__kernel void transpose(__global const float *in, __global float *out, int n) {
    // The extra column avoids bank conflicts.
    __local float tile[TILE][TILE + 1];
    int lx = get_local_id(0), ly = get_local_id(1);
    int left = get_group_id(0) * TILE, top = get_group_id(1) * TILE;

    if (left + lx < n && top + ly < n)
        tile[ly][lx] = in[(top + ly) * n + left + lx];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (top + lx < n && left + ly < n)
        out[(left + ly) * n + top + lx] = tile[lx][ly];
}
