/* Prints a checksum of every maths built-in over a million inputs of each type, with all NaNs counted as one.
 * Under YOKE_MATH=exact, every device must print the same. */
#include <stdio.h>

#include "tests/api/fixture.h"

enum { COUNT = 1 << 20 };

/* In each, x, y and z are of the type, n is a small int, and `whole` and `other` take second results. */
static const char *const calls[] = {
#define UNARY(name) #name "(x)",
#define BINARY(name) #name "(x, y)",
#define FIVE(kind, a, b, c, d, e) kind(a) kind(b) kind(c) kind(d) kind(e)
    /* clang-format off */
    FIVE(UNARY, acos, acosh, acospi, asin, asinh) FIVE(UNARY, asinpi, atan, atanh, atanpi, cbrt)
    FIVE(UNARY, ceil, cos, cosh, cospi, erf) FIVE(UNARY, erfc, exp, exp2, exp10, expm1)
    FIVE(UNARY, fabs, floor, ilogb, lgamma, log) FIVE(UNARY, log2, log10, log1p, logb, rint)
    FIVE(UNARY, round, rsqrt, sin, sinh, sinpi) FIVE(UNARY, sqrt, tan, tanh, tanpi, tgamma)
    FIVE(BINARY, atan2, atan2pi, copysign, fdim, fmax) FIVE(BINARY, fmin, fmod, hypot, maxmag, minmag)
    BINARY(nextafter) BINARY(pow) BINARY(powr) BINARY(remainder) UNARY(trunc)
    "x / y", "fma(x, y, z)", "mad(x, y, z)", "ldexp(x, n)", "pown(x, n)", "rootn(x, n)", "fract(x, &other) - other",
    "modf(x, &other) - other", "sincos(x, &other) - other", "frexp(x, &whole) + whole",
    "lgamma_r(x, &whole) * whole", "remquo(x, y, &whole) + whole",
    /* For float alone. */
    FIVE(UNARY, native_cos, native_exp, native_exp2, native_exp10, native_log)
    FIVE(UNARY, native_log2, native_log10, native_recip, native_rsqrt, native_sin)
    FIVE(UNARY, half_cos, half_exp, half_exp2, half_exp10, half_log)
    FIVE(UNARY, half_log2, half_log10, half_recip, half_rsqrt, half_sin)
    UNARY(native_sqrt) UNARY(native_tan) UNARY(half_sqrt) UNARY(half_tan)
    BINARY(native_divide) BINARY(native_powr) BINARY(half_divide) BINARY(half_powr)
    /* clang-format on */
};

/* Half of the inputs are any bits, and half are moderate numbers. */
static const char source[] = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n" SOURCE(
    TYPE input(ulong bits) {
        return bits >> 20 & 1 ? AS((BITS)bits) : (TYPE)((int)(bits >> 32) * 0x1p-27f);
    } kernel void k(global ulong *out, global const ulong *in) {
        size_t i = get_global_id(0);
        TYPE x = input(in[i]), y = input(in[i + 1]), z = input(in[i + 2]), other;
        int n = (char)(in[i] >> 8) / 8, whole;
        TYPE result = CALL;
        out[i] = result == result ? AS_BITS(result) : 1;
    });

int main(void) {
    static const char *const types[][2] = {{"float", "uint"}, {"double", "ulong"}, {"half", "ushort"}};
    static cl_ulong data[COUNT + 2];
    uint64_t seed = 8;
    for (size_t i = 0; i < YOKE_COUNT(data); i++)
        data[i] = yoke_random(&seed);
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    open_device();
    cl_mem in = buffer_of(sizeof data, data);
    for (size_t i = 0; i < YOKE_COUNT(types) * YOKE_COUNT(calls); i++) {
        const char *const *type = types[i / YOKE_COUNT(calls)];
        const char *call = calls[i % YOKE_COUNT(calls)];
        if (type != types[0] && (strstr(call, "native_") || strstr(call, "half_")))
            continue;
        char options[256];
        snprintf(options, sizeof options, "-DTYPE=%s -DAS=as_%s -DBITS=%s -DAS_BITS=as_%s '-DCALL=%s'",
                 type[0], type[0], type[1], type[1], call);
        cl_kernel kernel = build_kernel(source, options);
        cl_mem out = buffer_of(sizeof data, NULL);
        SET_ARGS(kernel, ARG(out), ARG(in));
        launch(kernel, COUNT, 0);
        OK(clReleaseKernel(kernel));
        take_content(out, COUNT * sizeof *data, data);
        uint64_t sum = 0;
        for (size_t j = 0; j < COUNT; j++) {
            sum += data[j];
            sum = yoke_random(&sum);
        }
        printf("%s %s %016lx\n", type[0], call, sum);
    }
    return EXIT_SUCCESS;
}
