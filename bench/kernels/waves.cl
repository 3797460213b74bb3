__kernel void push_across(__global float *u, __global const float *h, int n) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x > 0)
        u[y * n + x] -= 0.25f * (h[y * n + x] - h[y * n + x - 1]);
}

/* The first row is driven from outside. */
__kernel void push_down(__global float *v, __global const float *h, int n, int step) {
    int x = get_global_id(0), y = get_global_id(1);
    if (y > 0)
        v[y * n + x] -= 0.25f * (h[y * n + x] - h[(y - 1) * n + x]);
    else
        v[x] = (step % 16 - 8) / 64.0f;
}

__kernel void lift(__global float *h, __global const float *u, __global const float *v, int n) {
    int x = get_global_id(0), y = get_global_id(1);
    int right = min(x + 1, n - 1), below = min(y + 1, n - 1);
    h[y * n + x] -= 0.5f * ((u[y * n + right] - u[y * n + x]) + (v[below * n + x] - v[y * n + x]));
}
