// A staggered grid: u and v are the flows through a cell's right and lower sides. None passes the walls.
__kernel void update_flow(float dt, __global const float *height, __global float *u, __global float *v,
                          int n) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= n || y >= n)
        return;
    int i = y * n + x;
    if (x < n - 1)
        u[i] -= dt * (height[i + 1] - height[i]);
    if (y < n - 1)
        v[i] -= dt * (height[i + n] - height[i]);
}

__kernel void update_height(float dt, __global float *height, __global const float *u,
                            __global const float *v, int n) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x < n && y < n) {
        int i = y * n + x;
        float left = x > 0 ? u[i - 1] : 0.0f, above = y > 0 ? v[i - n] : 0.0f;
        height[i] -= dt * ((u[i] - left) + (v[i] - above));
    }
}

// One work-group for each row.
__kernel void find_crests(__global const float *height, __global float *crests, __local float *highest,
                          int n) {
    int lane = get_local_id(0), row = get_group_id(0);
    float crest = 0.0f;
    for (int x = lane; x < n; x += get_local_size(0))
        crest = fmax(crest, height[row * n + x]);
    highest[lane] = crest;
    for (int stride = get_local_size(0) / 2; stride > 0; stride /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lane < stride)
            highest[lane] = fmax(highest[lane], highest[lane + stride]);
    }
    if (lane == 0)
        crests[row] = highest[0];
}
