/* Arithmetic and maths: the same on every device. */
#include <fenv.h>
#include <math.h>
#include <stdio.h>

#include "tests/api/fixture.h"

TEST(arithmetic_is_pinned) {
    int data[] = {0, INT32_MIN, -1, 0, 0, 0, 0, 0};
    run_over(SOURCE(kernel void k(global int *a) {
                 int zero = a[0];
                 a[3] = 7 / zero + 7 % zero + 7 / 0 + (int)(7UL / zero);
                 a[4] = zero == 0;
                 a[5] = a[1] / a[2] + a[1] % a[2];
                 a[6] = (int)(1e20f + zero);
                 a[7] = as_int(as_float(zero + 3) * 2.0f);
             }),
             "-w", 1, 1, sizeof data, data);
    assert_memory_equal(data + 4, ((int[]){1, INT32_MIN, INT32_MAX, 6}), 4 * sizeof(int));
}

TEST(only_what_the_source_allows_is_fused) {
    const char body[] = SOURCE(kernel void k(global float *a) {
        a[2] = a[0] * a[0] - a[1];
        float square = a[3] * a[3];
        a[3] = square - a[1];
    });
    char unfused[256];
    snprintf(unfused, sizeof unfused, "#pragma OPENCL FP_CONTRACT OFF\n%s", body);
    for (int fuses = 0; fuses < 2; fuses++) {
        float data[] = {1 + 0x1p-13F, 1 + 0x1p-12F, -1, 1 + 0x1p-13F};
        run_over(fuses ? body : unfused, NULL, 1, 1, sizeof data, data);
        assert_true(data[2] == (fuses ? 0x1p-26F : 0) && data[3] == 0);
    }
}

TEST(kernels_ignore_the_callers_rounding_mode) {
    cl_kernel kernel = build_kernel(SOURCE(kernel void k(global float *a) { *a += 0x1p-30f; }), NULL);
    float one = 1;
    cl_mem buffer = buffer_of(sizeof one, &one);
    SET_ARGS(kernel, ARG(buffer));
    fesetround(FE_UPWARD);
    for (int i = 0; i < 20; i++) {
        launch(kernel, 1, 1);
        OK(clFinish(queue));
    }
    int mode = fegetround();
    fesetround(FE_TONEAREST);
    take_content(buffer, sizeof one, &one);
    assert_true(one == 1 && mode == FE_UPWARD);
    OK(clReleaseKernel(kernel));
}

TEST(maths_is_close_to_the_hosts) {
    enum { COUNT = 1000 };
    static float data[COUNT][8];
    for (int i = 0; i < COUNT; i++)
        data[i][0] = 0.01F + (float)i * 0.037F;
    run_over(SOURCE(kernel void k(global float8 * a) {
                 float x = a[get_global_id(0)].s0, whole;
                 a[get_global_id(0)] = (float8)(x, sin(x), exp(x), log(x), pow(x, 1.5f), 1 / sqrt(x),
                                                fract(x, &whole) + whole, tanh((double)x));
             }),
             NULL, COUNT, 0, sizeof data, data);
    for (int i = 0; i < COUNT; i++) {
        double x = data[i][0];
        double expected[] = {x, sin(x), exp(x), log(x), pow(x, 1.5), 1 / sqrt(x), x, tanh(x)};
        for (int j = 0; j < 8; j++)
            assert_true(fabs(data[i][j] - expected[j]) <= 16 * 0x1p-23 * fabs(expected[j]));
    }
}

TEST(maths_is_right_at_the_edges) {
    double data[10] = {0x1p-140};
    run_over("#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n" SOURCE(kernel void k(global double *a) {
                 float tiny = a[0], one = tiny * 0 + 1;
                 a[1] = fmod(3 * tiny, 2 * tiny);
                 a[2] = ldexp(tiny, 139);
                 a[3] = pow(4.0 * one, -0x1p1000);
                 a[4] = sinpi(-3.0 * one);
                 a[5] = (float)tgamma(11.0 * one);
                 a[6] = convert_half_rtp(tiny);
                 a[7] = log2(tiny);
                 a[8] = rint(1e4f * sin(0x1p100f * one));
                 a[9] = exp2(-149 * one);
             }),
             NULL, 1, 1, sizeof data, data);
    double expected[] = {0x1p-140, 0x1p-140, 0.5, 0, -0.0, 3628800, 0x1p-24, -140, rint(1e4 * sin(0x1p100)),
                         0x1p-149};
    assert_memory_equal(data, expected,
                        sizeof data); /* NOLINT(bugprone-suspicious-memory-comparison): zeros have signs. */
}

TEST(halves_are_rounded_once) {
    cl_ushort data[8] = {0x4400}; /* 4 */
    run_over("#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n" SOURCE(kernel void k(global half * a) {
                 half four = a[0];
                 a[1] = sqrt(four) * four + 1;
                 a[2] = four * (0.25 + 0x1p-13 + 0x1p-40);
                 a[3] = convert_half_rtz(2047 + (int)four);
                 a[4] = nextafter(four, 0.0h);
                 a[5] = dot((uchar4)(1, 2, 3, 4), (char4) - (int)four);
             }),
             "-cl-std=CL3.0", 1, 1, sizeof data, data);
    assert_memory_equal(data, ((cl_ushort[]){0x4400, 0x4880, 0x3c01, 0x6801, 0x43ff, 0xd100}),
                        6 * sizeof *data);
}

TEST(three_component_vectors_touch_three) {
    int data[3 * 40 + 1];
    for (int i = 0; i < (int)YOKE_COUNT(data); i++)
        data[i] = i;
    run_over(SOURCE(kernel void k(global int *a) {
                 vstore3(vload3(get_global_id(0), a).zyx, get_global_id(0), a);
             }),
             NULL, 40, 20, sizeof data, data);
    for (int i = 0; i < (int)YOKE_COUNT(data); i++)
        assert_int_equal(data[i], i == 120 ? i : i / 3 * 3 + 2 - i % 3);
}

SUITE(numbers, CASE(arithmetic_is_pinned), CASE(only_what_the_source_allows_is_fused),
      CASE(kernels_ignore_the_callers_rounding_mode), CASE(maths_is_close_to_the_hosts),
      CASE(maths_is_right_at_the_edges), CASE(halves_are_rounded_once),
      CASE(three_component_vectors_touch_three))
