__kernel void scatter(__global const float *values, __global const int *targets, __global float *out, int n) {
    int i = get_global_id(0);
    if (i < n)
        out[targets[i]] = values[i];
}
