/* Arithmetic and maths: the same on every device. */
#include <fenv.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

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

TEST(signed_integers_wrap) {
    enum { COUNT = 32, RESULTS = 12 };
    int data[COUNT][RESULTS] = {0};
    run_over(SOURCE(
                 int next(int s) { return s * 1103515245 + 12345; } kernel void k(global int *a) {
                     int i = get_global_id(0), top = INT_MAX - i, steps = 0;
                     global int *out = a + i * 12;
                     out[0] = (i * 1103515245 + 12345) >> 16;
                     out[1] = next(i) % 1000;
                     out[2] = top + 5 > top;
                     out[3] = top * 2 / 2;
                     out[4] = (long)(top + 9) >> 32;
                     out[5] = -(INT_MIN + i) < 0;
                     out[6] = mad24(i + 70000, 70000, 1) >> 8;
                     out[7] = (i * 6364136223846793005L + 1) >> 40;
                     for (int k = top; k > 0 && steps < 99; k++)
                         steps++;
                     out[8] = steps;
                     for (int k = i + 1; k > 0 && out[9] < 99; k *= 2)
                         out[9]++;
                     int slot = i * 0x4000000 + 10;
                     if (slot + slot >= 0)
                         out[10] = 1;
                     out[11 + (i * 0x4000000 * 4 >> 31)] += 2;
                 }),
             NULL, COUNT, COUNT, sizeof data, data);
    for (cl_uint i = 0; i < COUNT; i++) {
        int hash = (int)(i * 1103515245 + 12345);
        int expected[RESULTS] = {hash >> 16,
                                 hash % 1000,
                                 i >= 5,
                                 -1 - (int)i,
                                 -(i < 9),
                                 i == 0,
                                 (int)((i + 70000) * 70000 + 1) >> 8,
                                 (int)((cl_long)(i * UINT64_C(6364136223846793005) + 1) >> 40),
                                 (int)i + 1,
                                 __builtin_clz(i + 1),
                                 i < 16};
        expected[i & 8 ? 10 : 11] += 2;
        assert_memory_equal(data[i], expected, sizeof expected);
    }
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

/* A GPU divides in another way where the kernel has approximations anyway. */
TEST(division_by_a_literal_finds_whole_quotients) {
    enum { COUNT = 4096, EDGES = 4 };
    static const float edges[EDGES] = {-0.0F, INFINITY, -INFINITY, 0};
    static float data[COUNT][4];
    for (int approximates = 0; approximates < 2; approximates++) {
        for (int i = 0; i < COUNT; i++)
            data[i][0] = i < EDGES ? edges[i] : (float)i;
        run_over(SOURCE(kernel void k(global float4 * a) {
                     float x = a[get_global_id(0)].x;
                     a[get_global_id(0)] =
                         (float4)(x * 41 / 41.0f, (float2)(x * 47, x * -55) / (float2)(47, -55), OTHER);
                 }),
                 approximates ? "-DOTHER=sqrt(x)" : "-DOTHER=0", COUNT, 0, sizeof data, data);
        for (int i = 0; i < COUNT; i++) {
            float x = i < EDGES ? edges[i] : (float)i;
            assert_memory_equal(data[i], ((float[]){x, x, x}), 3 * sizeof(float));
        }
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

enum { EDGE_COUNT = 32 };

static const struct integer_type {
    const char *name;
    int bits;
    bool is_signed;
} integer_types[] = {{"char", 8, true}, {"uchar", 8, false}, {"short", 16, true}, {"ushort", 16, false},
                     {"int", 32, true}, {"uint", 32, false}, {"long", 64, true},  {"ulong", 64, false}};

static __int128 wrap(const struct integer_type *type, unsigned __int128 value) {
    value <<= 128 - type->bits;
    return type->is_signed ? (__int128)value >> (128 - type->bits) : (__int128)(value >> (128 - type->bits));
}

static __int128 saturate(const struct integer_type *type, __int128 value) {
    __int128 most = ((__int128)1 << (type->bits - type->is_signed)) - 1;
    __int128 least = type->is_signed ? -most - 1 : 0;
    return value < least ? least : value > most ? most : value;
}

/* Two either side of 0 and of the limits of the type and its parts, and then odd patterns. */
static __int128 edge(const struct integer_type *type, unsigned index) {
    uint64_t top = UINT64_C(1) << (type->bits - 1);
    uint64_t middle = UINT64_C(1) << type->bits / 2;
    uint64_t centres[] = {0, top, middle, -middle, top / 2};
    index %= EDGE_COUNT;
    return wrap(type, index < 25 ? centres[index / 5] + index % 5 - 2 : index * UINT64_C(0x9e3779b97f4a7c15));
}

/* In the order of the kernel below. */
static void expect_integers(const struct integer_type *type, __int128 x, __int128 y, __int128 z,
                            __int128 *out) {
    int bits = type->bits;
    uint64_t mask = UINT64_MAX >> (64 - bits);
    uint64_t word = (uint64_t)x & mask;
    unsigned __int128 product = (unsigned __int128)x * (unsigned __int128)y;
    unsigned __int128 sum = product + (unsigned __int128)z;
    __int128 expected[] = {x < 0 ? -x : x,
                           x < y ? y - x : x - y,
                           saturate(type, x + y),
                           saturate(type, x - y),
                           (x + y) >> 1,
                           (x + y + 1) >> 1,
                           word ? __builtin_clzll(word) - (64 - bits) : bits,
                           word ? __builtin_ctzll(word) : bits,
                           __builtin_popcountll(word),
                           product >> bits,
                           (product >> bits) + z,
                           type->is_signed ? saturate(type, (__int128)sum)
                                           : (__int128)(sum > mask ? mask : sum),
                           ((unsigned __int128)word << bits | word) >> (bits - (y & (bits - 1))),
                           x < y ? x : y,
                           x < y ? y : x,
                           x < 3     ? 3
                           : x > 100 ? 100
                                     : x,
                           wrap(type, -x) > y};
    for (size_t i = 0; i < YOKE_COUNT(expected); i++)
        out[i] = wrap(type, expected[i]);
}

TEST(integer_functions_are_right_at_the_edges) {
    enum { COUNT = EDGE_COUNT * EDGE_COUNT * EDGE_COUNT, RESULTS = 17 };
    static uint64_t data[COUNT][RESULTS];
    for (const struct integer_type *type = integer_types; type < integer_types + YOKE_COUNT(integer_types);
         type++) {
        for (unsigned i = 0; i < 3 * COUNT; i++)
            data[i / 3][i % 3] = edge(type, i / 3 >> i % 3 * 5);
        char options[64];
        snprintf(options, sizeof options, "-cl-std=CL3.0 -DT=%s", type->name);
        run_over(SOURCE(kernel void k(global ulong * a) {
                     a += 17 * get_global_id(0);
                     T x = a[0], y = a[1], z = a[2];
                     T results[] = {abs(x),
                                    abs_diff(x, y),
                                    add_sat(x, y),
                                    sub_sat(x, y),
                                    hadd(x, y),
                                    rhadd(x, y),
                                    clz(x),
                                    ctz(x),
                                    popcount(x),
                                    mul_hi(x, y),
                                    mad_hi(x, y, z),
                                    mad_sat(x, y, z),
                                    rotate(x, y),
                                    min(x, y),
                                    max(x, y),
                                    clamp(x, (T)3, (T)100),
                                    (T)(0 - (ulong)x) > y};
                     for (int i = 0; i < 17; i++)
                         a[i] = results[i];
                 }),
                 options, COUNT, 0, sizeof data, data);
        for (unsigned i = 0; i < COUNT; i++) {
            __int128 expected[RESULTS];
            expect_integers(type, edge(type, i), edge(type, i >> 5), edge(type, i >> 10), expected);
            for (unsigned j = 0; j < RESULTS; j++)
                if (data[i][j] != (uint64_t)expected[j])
                    fail_msg("%s: function %u of triple %u gives %lx", type->name, j, i, data[i][j]);
        }
    }
}

/* Results come in fours, rounded _rte, _rtz, _rtp and _rtn. */
static long double round_by(unsigned mode, long double x) {
    return mode == 0 ? rintl(x) : mode == 1 ? truncl(x) : mode == 2 ? ceill(x) : floorl(x);
}

/* To a format with that many digits, whose numbers are all below 2^limit. */
static double round_to_real(unsigned mode, long double x, int digits, int limit) {
    if (!isfinite(x) || x == 0)
        return (double)x;
    int scale = (ilogbl(x) < 2 - limit ? 2 - limit : ilogbl(x)) + 1 - digits;
    long double rounded = ldexpl(round_by(mode, ldexpl(x, -scale)), scale);
    long double most = ldexpl(1, limit) - ldexpl(1, limit - digits);
    if (fabsl(rounded) <= most)
        return (double)rounded;
    return (double)copysignl(mode == 0 || mode == (x > 0 ? 2 : 3) ? INFINITY : most, x);
}

static uint64_t bits_of(double x) {
    uint64_t bits;
    memcpy(&bits, &x, sizeof bits);
    return isnan(x) ? 1 : bits;
}

enum { CONVERSIONS = 4 * (8 + 4) };

/* Converts a number of type T to each integer type, half, float and double, and stores it as a half. */
static const char conversions[] =
    "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n"
    "#define MODES(each, to) each(to##_rte) each(to##_rtz) each(to##_rtp) each(to##_rtn)\n"
    "#define WHOLE(convert) *a++ = convert(x);\n"
    "#define REAL(convert) *a++ = bits_of(convert((T3)x).z);\n"
    "#define STORED(store) store((STORABLE)x, 1, halves); *a++ = bits_of(vload_half3(1, halves).y);\n" SOURCE(
        ulong bits_of(double x) { return isnan(x) ? 1 : as_ulong(x); } kernel void k(global ulong *a) {
            a += 48 * get_global_id(0);
            T x = *(global SOURCE_TYPE *)a;
            half halves[6];
            MODES(WHOLE, convert_char_sat);
            MODES(WHOLE, convert_uchar_sat);
            MODES(WHOLE, convert_short_sat);
            MODES(WHOLE, convert_ushort_sat);
            MODES(WHOLE, convert_int_sat);
            MODES(WHOLE, convert_uint_sat);
            MODES(WHOLE, convert_long_sat);
            MODES(WHOLE, convert_ulong_sat);
            MODES(REAL, convert_half3);
            MODES(REAL, convert_float3);
            MODES(REAL, convert_double3);
            MODES(STORED, vstore_half3);
        });

static uint64_t expect_conversion(unsigned index, long double x) {
    static const int formats[][2] = {{11, 16}, {24, 128}, {53, 1024}, {11, 16}};
    unsigned mode = index % 4;
    unsigned to = index / 4;
    if (to >= YOKE_COUNT(integer_types))
        return bits_of(round_to_real(mode, x, formats[to - 8][0], formats[to - 8][1]));
    long double whole = isnan(x) ? 0 : fmaxl(fminl(round_by(mode, x), 0x1p65), -0x1p65);
    return saturate(&integer_types[to], (__int128)whole);
}

static void check_conversions(const char *type, bool is_real, const long double *values, size_t count) {
    uint64_t (*data)[CONVERSIONS] = calloc(count, sizeof *data);
    assert_non_null(data);
    for (size_t i = 0; i < count; i++) {
        double real = (double)values[i];
        data[i][0] = is_real ? 0 : (uint64_t)(__int128)values[i];
        memcpy(data[i], &real, is_real ? sizeof real : 0);
    }
    char options[128];
    snprintf(options, sizeof options, "-DT=%s -DT3=%s3 -DSOURCE_TYPE=%s -DSTORABLE=%s3", type, type,
             is_real ? "double" : "long", strcmp(type, "float") == 0 ? "float" : "double");
    run_over(conversions, options, count, 0, count * sizeof *data, data);
    for (size_t i = 0; i < count; i++)
        for (unsigned j = 0; j < CONVERSIONS; j++)
            if (data[i][j] != expect_conversion(j, values[i]))
                fail_msg("%s: conversion %u of %La gives %lx", type, j, values[i], data[i][j]);
    free(data);
}

TEST(conversions_are_right_at_the_edges) {
    static const int powers[] = {-1074, -150, -149, -126, -25, -24, -14, -1, 0,  1,   7,   8,
                                 11,    15,   16,   24,   31,  32,  53,  63, 64, 127, 128, 1023};
    static const long double factors[] = {
        1,           1.5,         1.25,        1 - 0x1p-8,  1 - 0x1p-9,
        1 - 0x1p-11, 1 - 0x1p-12, 1 + 0x1p-11, 1 + 0x3p-11, 1 + 0x1p-11 + 0x1p-40,
        1 - 0x1p-24, 1 - 0x1p-25, 1 + 0x1p-24, 1 + 0x3p-24, 1 - 0x1p-53,
        1 + 0x1p-52, 0,           INFINITY,    NAN};
    enum { COUNT = 2 * YOKE_COUNT(powers) * YOKE_COUNT(factors) };
    static long double values[COUNT];
    for (unsigned type = 0; type < 3; type++) {
        static const int formats[][2] = {{11, 16}, {24, 128}, {53, 1024}};
        for (size_t i = 0; i < COUNT; i++) {
            long double value =
                ldexpl(factors[i / 2 % YOKE_COUNT(factors)], powers[i / 2 / YOKE_COUNT(factors)]);
            values[i] = round_to_real(0, i % 2 ? -value : value, formats[type][0], formats[type][1]);
        }
        check_conversions((const char *[]){"half", "float", "double"}[type], true, values, COUNT);
    }
    for (const struct integer_type *type = integer_types; type < integer_types + YOKE_COUNT(integer_types);
         type++) {
        for (unsigned i = 0; i < EDGE_COUNT; i++)
            values[i] = edge(type, i);
        check_conversions(type->name, false, values, EDGE_COUNT);
    }
}

TEST(the_low_bits_of_a_real_are_stored_as_they_are) {
    struct {
        double d;
        float f;
        cl_uint of_double;
        cl_ushort h, of_float;
        cl_uchar of_half, byte_of_float;
    } data = {0x1.000001234567p4, 0x1.002468p4f, .h = 0x4c12};
    run_over("#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n" SOURCE(
                 typedef struct {
                     double d;
                     float f;
                     uint of_double;
                     half h;
                     ushort of_float;
                     uchar of_half, byte_of_float;
                 } all;
                 kernel void k(global all * p) {
                     p->of_double = as_ulong(p->d * 4);
                     p->of_float = as_uint(p->f * 4);
                     p->of_half = as_ushort((half)(p->h * (half)4));
                     p->byte_of_float = as_uint(p->f * 8);
                 }),
             NULL, 1, 0, sizeof data, &data);
    assert_int_equal(data.of_double, 0x12345670);
    assert_int_equal(data.of_float, 0x1234);
    assert_int_equal(data.of_half, 0x12);
    assert_int_equal(data.byte_of_float, 0x34);
}

TEST(double_maths_is_close_to_the_hosts) {
    enum { COUNT = 1 << 14 };
    static double data[COUNT][8];
    uint64_t seed = 3;
    for (int i = 0; i < COUNT; i++) {
        double fraction = (double)(int64_t)yoke_random(&seed) * 0x1p-63;
        double kinds[] = {ldexp(fraction, i / 8 - 1024), ldexp(fraction, i / 4 % 48), 750 * fraction,
                          rint(ldexp(fraction, i / 4 % 48)) * M_PI_2};
        data[i][0] = kinds[i % 4];
    }
    /* The last is the double that is nearest to a multiple of a quarter turn. */
    static const double special[] = {0.0, -0.0, INFINITY, -INFINITY, NAN, 0x1p40, 0x1.6ac5b262ca1ffp849};
    for (size_t i = 0; i < YOKE_COUNT(special); i++)
        data[i][0] = special[i];
    run_over(SOURCE(kernel void k(global double8 * a) {
                 double x = a[get_global_id(0)].s0, cosine, sine = sincos(x, &cosine);
                 a[get_global_id(0)] = (double8)(x, sine, cosine, exp(x), tan(x), 0, 0, 0);
             }),
             NULL, COUNT, 0, sizeof data, data);
    for (int i = 0; i < COUNT; i++) {
        long double x = data[i][0];
        long double expected[] = {x, sinl(x), cosl(x), expl(x), tanl(x)};
        static const double most_ulps[] = {0, 2, 2, 2, 5};
        for (int j = 1; j < 5; j++) {
            double nearest = (double)expected[j];
            double ulp = nextafter(fabs(nearest), INFINITY) - fabs(nearest);
            if (bits_of(data[i][j]) != bits_of(nearest) &&
                (x == 0 || !(fabsl(data[i][j] - expected[j]) <= most_ulps[j] * ulp)))
                fail_msg("function %d of %La gives %a", j, x, data[i][j]);
        }
    }
}

SUITE(numbers, CASE(arithmetic_is_pinned), CASE(signed_integers_wrap),
      CASE(division_by_a_literal_finds_whole_quotients), CASE(only_what_the_source_allows_is_fused),
      CASE(kernels_ignore_the_callers_rounding_mode), CASE(maths_is_close_to_the_hosts),
      CASE(maths_is_right_at_the_edges), CASE(halves_are_rounded_once),
      CASE(three_component_vectors_touch_three), CASE(integer_functions_are_right_at_the_edges),
      CASE(conversions_are_right_at_the_edges), CASE(the_low_bits_of_a_real_are_stored_as_they_are),
      CASE(double_maths_is_close_to_the_hosts))
