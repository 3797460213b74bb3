// One step of diffusion along a line whose ends stay as they are.
kernel void smooth(global const float *from, global float *to, int n) {
    int i = get_global_id(0);
    if (i > 0 && i < n - 1)
        to[i] = (from[i - 1] + from[i + 1]) / 2;
}
