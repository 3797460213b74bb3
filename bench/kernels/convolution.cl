__kernel void convolve(__global const float *in, __constant float *filter, __global float *out, int radius,
                       int n) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= n || y >= n)
        return;
    float sum = 0.0f;
    int tap = 0;
    for (int dy = -radius; dy <= radius; dy++) {
        int row = clamp(y + dy, 0, n - 1);
        for (int dx = -radius; dx <= radius; dx++)
            sum += filter[tap++] * in[row * n + clamp(x + dx, 0, n - 1)];
    }
    out[y * n + x] = sum;
}
