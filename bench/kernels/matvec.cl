__kernel void matvec(__global const float *a, __global const float *x, __global float *y, int n) {
    int row = get_global_id(0);
    if (row >= n)
        return;
    float sum = 0.0f;
    for (int k = 0; k < n; k++)
        sum += a[row * n + k] * x[k];
    y[row] = sum;
}
