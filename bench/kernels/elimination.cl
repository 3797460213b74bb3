// Both ranges start just past the pivot, and so shrink at each step.
__kernel void find_factors(__global float *a, __global float *factors, int n, int pivot) {
    int row = pivot + 1 + get_global_id(0);
    if (row < n) {
        factors[row * n + pivot] = a[row * n + pivot] / a[pivot * n + pivot];
        a[row * n + pivot] = 0;
    }
}

__kernel void subtract_pivot_row(__global float *a, __global float *factors, int n, int pivot) {
    int column = pivot + 1 + get_global_id(0), row = pivot + 1 + get_global_id(1);
    if (row < n && column < n)
        a[row * n + column] -= factors[row * n + pivot] * a[pivot * n + column];
}
