// D2Q9 with a single relaxation time, on a periodic square; one plane for each direction.
__constant int flow_x[9] = {0, 1, 0, -1, 0, 1, -1, -1, 1};
__constant int flow_y[9] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
__constant float weight[9] = {4.f / 9,  1.f / 9,  1.f / 9,  1.f / 9, 1.f / 9,
                              1.f / 36, 1.f / 36, 1.f / 36, 1.f / 36};

__kernel void stream_and_collide(__global const float *from, __global float *to, float omega, int n) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= n || y >= n)
        return;

    float f[9], density = 0.0f, u = 0.0f, v = 0.0f;
    for (int q = 0; q < 9; q++) {
        int source_x = (x - flow_x[q] + n) % n, source_y = (y - flow_y[q] + n) % n;
        f[q] = from[(q * n + source_y) * n + source_x];
        density += f[q];
        u += f[q] * flow_x[q];
        v += f[q] * flow_y[q];
    }
    u /= density;
    v /= density;

    for (int q = 0; q < 9; q++) {
        float along = flow_x[q] * u + flow_y[q] * v;
        float equilibrium =
            weight[q] * density * (1.0f + 3.0f * along + 4.5f * along * along - 1.5f * (u * u + v * v));
        to[(q * n + y) * n + x] = f[q] + omega * (equilibrium - f[q]);
    }
}
