__kernel void csr_product(__global const int *starts, __global const int *columns,
                          __global const float *values, __global const float *x, __global float *y, int n) {
    int row = get_global_id(0);
    if (row >= n)
        return;
    float sum = 0.0f;
    for (int entry = starts[row]; entry < starts[row + 1]; entry++)
        sum += values[entry] * x[columns[entry]];
    y[row] = sum;
}
