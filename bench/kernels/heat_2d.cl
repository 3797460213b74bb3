__kernel void heat(__global const float *from, __global float *to, float rate, int n) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= n || y >= n)
        return;
    int i = y * n + x;
    float value = from[i];
    if (x > 0 && y > 0 && x < n - 1 && y < n - 1)
        value += rate * (from[i - 1] + from[i + 1] + from[i - n] + from[i + n] - 4.0f * value);
    to[i] = value;
}
