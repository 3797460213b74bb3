// Without restrict, the sum can stay in a register only if the runtime finds that c aliases neither input.
__kernel void matmul_in_place(__global float *a, __global float *b, __global float *c, int n) {
    int column = get_global_id(0), row = get_global_id(1);
    if (row < n && column < n)
        for (int k = 0; k < n; k++)
            c[row * n + column] += a[row * n + k] * b[k * n + column];
}
