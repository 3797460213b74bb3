#define GROUP 256

__kernel void dot_product(__global const float *x, __global const float *y, __global float *sums, uint n) {
    __local float partial[GROUP];
    uint lane = get_local_id(0);
    float sum = 0.0f;
    for (uint i = get_global_id(0); i < n; i += get_global_size(0))
        sum += x[i] * y[i];
    partial[lane] = sum;

    for (uint stride = GROUP / 2; stride > 0; stride >>= 1) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lane < stride)
            partial[lane] += partial[lane + stride];
    }
    if (lane == 0)
        sums[get_group_id(0)] = partial[0];
}
