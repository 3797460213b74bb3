__kernel void triad(__global float *a, __global const float *b, __global const float *c, float scale, int n) {
    int i = get_global_id(0);
    if (i < n)
        a[i] = b[i] + scale * c[i];
}
