// `a` has n columns and is stored by rows. Step k makes column k a unit vector, and takes it out of the later
// ones.
__kernel void measure_column(__global float *a, __global float *r, int rows, int n, int k) {
    if (get_global_id(0) == 0) {
        r[k * n + k] = 0;
        for (int i = 0; i < rows; i++)
            r[k * n + k] += a[i * n + k] * a[i * n + k];
        r[k * n + k] = sqrt(r[k * n + k]);
    }
}

__kernel void scale_column(__global float *a, __global float *r, int rows, int n, int k) {
    int i = get_global_id(0);
    if (i < rows)
        a[i * n + k] /= r[k * n + k];
}

__kernel void project_columns(__global float *a, __global float *r, int rows, int n, int k) {
    int j = get_global_id(0);
    if (j > k && j < n) {
        r[k * n + j] = 0;
        for (int i = 0; i < rows; i++)
            r[k * n + j] += a[i * n + k] * a[i * n + j];
    }
}

__kernel void subtract_projections(__global float *a, __global float *r, int rows, int n, int k) {
    int j = get_global_id(0), i = get_global_id(1);
    if (j > k && j < n && i < rows)
        a[i * n + j] -= a[i * n + k] * r[k * n + j];
}
