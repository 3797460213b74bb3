#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

#define STREAMS 8
// Enough independent chains to hide the latency of two FMA units.
#define CHAINS 12

__kernel void limit_copy(__global const TYPE *restrict in, __global TYPE *restrict out) {
    out[get_global_id(0)] = in[get_global_id(0)];
}

__kernel void limit_sum(__global const TYPE *restrict in, __global TYPE *restrict out) {
    TYPE total = 0;
#pragma unroll
    for (int stream = 0; stream < STREAMS; stream++)
        total += in[stream * get_global_size(0) + get_global_id(0)];
    out[get_global_id(0)] = total;
}

__kernel void limit_fma(__global const TYPE *restrict in, __global TYPE *restrict out, float factor,
                        float addend, int steps) {
    TYPE x[CHAINS], a = (TYPE)(factor), b = (TYPE)(addend), total = 0;
#pragma unroll
    for (int c = 0; c < CHAINS; c++)
        x[c] = in[get_global_id(0)] + (TYPE)(c);
    for (int done = 0; done < steps; done++) {
#pragma unroll
        for (int c = 0; c < CHAINS; c++)
            x[c] = x[c] * a + b;
    }
#pragma unroll
    for (int c = 0; c < CHAINS; c++)
        total += x[c];
    out[get_global_id(0)] = total;
}
