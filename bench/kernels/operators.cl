#define OPERATOR(name, sign)                                                                                 \
    __kernel void name(__global float *out, __global const float *a, __global const float *b, int n) {       \
        int i = get_global_id(0);                                                                            \
        if (i < n)                                                                                           \
            out[i] = a[i] sign b[i];                                                                         \
    }                                                                                                        \
    __kernel void name##_strided(__global float *out, __global const float *a, __global const float *b,      \
                                 int n) {                                                                    \
        for (long i = get_global_id(0); i < n; i += get_global_size(0))                                      \
            out[i] = a[i] sign b[i];                                                                         \
    }

OPERATOR(add, +)
OPERATOR(subtract, -)
OPERATOR(multiply, *)
