/* The float functions that kernels spend their time in, written for vectors and warps: short polynomials, no
 * tables and no branches on the usual ranges. They are built from fused multiply-adds alone, so every target
 * that does not use its own approximations gives the same bits. The coefficients are minimax fits of the
 * relative error. */

#define FMA __builtin_fmaf

/* Adding this rounds a small number to an integer, which the sum's low bits then hold. */
#define ROUNDER 0x1.8p23f

static float polynomial3(float x, float c0, float c1, float c2) {
    return FMA(FMA(c2, x, c1), x, c0);
}

static float polynomial4(float x, float c0, float c1, float c2, float c3) {
    return FMA(polynomial3(x, c1, c2, c3), x, c0);
}

static float polynomial5(float x, float c0, float c1, float c2, float c3, float c4) {
    return FMA(polynomial4(x, c1, c2, c3, c4), x, c0);
}

/* An angle, as whole quarter turns and what is left, within an eighth of a turn. */
struct reduced {
    uint quarters;
    float rest;
};

/* Multiplies by just those 96 bits of 2/pi that decide the fraction of a turn. Gives the bits of a reduced
 * angle. */
static uint2 rare_reduce(float x) {
    static constant uint two_over_pi[] = {0,          0xa2f9836e, 0x4e441529, 0xfc2757d1,
                                          0xf534ddc0, 0xdb629599, 0x3c439041, 0xfe5163ab};
    uint position = (as_uint(x) >> 23 & 0xff) - 120;
    ulong mantissa = as_uint(x) & 0x7fffff | 0x800000;
    constant uint *words = two_over_pi + position / 32;
    ulong high = ((ulong)words[0] << 32 | words[1]) << position % 32 >> 32;
    ulong middle = ((ulong)words[1] << 32 | words[2]) << position % 32 >> 32;
    ulong low = ((ulong)words[2] << 32 | words[3]) << position % 32 >> 32;
    ulong turns = (mantissa * high << 32) + mantissa * middle + (mantissa * low >> 32);
    turns = x < 0 ? -turns : turns;
    ulong quarters = (turns + (1UL << 61)) >> 62;
    return (uint2)(quarters,
                   as_uint((float)((long)(turns - (quarters << 62)) * (M_PI_2 * 0x1p-62)) + (x - x)));
}

static struct reduced reduce(float x) {
    float shifted = FMA(x, M_2_PI_F, ROUNDER);
    float quarters = shifted - ROUNDER;
    struct reduced angle = {
        as_uint(shifted),
        FMA(quarters, 0x1.ee59dap-50f, FMA(quarters, 0x1.777a5cp-25f, FMA(quarters, -0x1.921fb6p+0f, x)))};
    if (__builtin_expect(__builtin_fabsf(x) >= 0x1p16f, 0)) {
        uint2 bits = rare_reduce(x);
        angle = (struct reduced){bits.x, as_float(bits.y)};
    }
    return angle;
}

static float2 shared_sine_and_cosine(float x) {
    struct reduced angle = reduce(x);
    float square = angle.rest * angle.rest;
    float sine = FMA(polynomial3(square, -0x1.555544p-3f, 0x1.1106fcp-7f, -0x1.992c06p-13f) * square,
                     angle.rest, angle.rest);
    float cosine =
        FMA(polynomial4(square, -0x1.000000p-1f, 0x1.55553cp-5f, -0x1.6c07ecp-10f, 0x1.9910f8p-16f), square,
            1.0f);
    return (float2)(as_float(as_uint(angle.quarters & 1 ? cosine : sine) ^ (angle.quarters & 2) << 30),
                    as_float(as_uint(angle.quarters & 1 ? sine : cosine) ^ (angle.quarters + 1 & 2) << 30));
}

BUILTIN float sin(float x) {
    float sine = shared_sine_and_cosine(x).x;
    return x == 0 ? x : sine;
}

BUILTIN float cos(float x) {
    return shared_sine_and_cosine(x).y;
}

/* e^rest * 2^n, where `shifted` is n + ROUNDER. Scaling in two steps rounds once, also into the denormals. */
static float scaled_exponential(float rest, float shifted) {
    float value = FMA(FMA(polynomial5(rest, 0x1.fffffcp-2f, 0x1.555490p-3f, 0x1.5558fap-5f, 0x1.123b6ap-7f,
                                      0x1.6a21acp-10f),
                          rest, 1.0f),
                      rest, 1.0f);
    int n = as_int(shifted) - as_int(ROUNDER);
    return value * as_float((uint)((n >> 1) + 127) << 23) * as_float((uint)(n - (n >> 1) + 127) << 23);
}

/* Unlike clamp, it keeps a NaN. */
static float within(float x, float limit) {
    x = x < -limit ? -limit : x;
    return x > limit ? limit : x;
}

/* 2^(x * (high + low)) by the hardware's 2^x, which is within 2 ulp. Out of the range of normal results, the
 * rest grows, and takes the product to a denormal or infinity. */
static float hardware_exponential(float x, float high, float low) {
    float shifted = __builtin_fminf(__builtin_fmaxf(FMA(x, high, ROUNDER), ROUNDER - 126), ROUNDER + 127);
    float rest = FMA(x, high, ROUNDER - shifted);
    return __yoke_approximate(YOKE_APPROXIMATE_EXP2, low != 0 ? FMA(x, low, rest) : rest) *
           as_float((as_uint(shifted) << 23) + as_uint(1.0f));
}

BUILTIN float exp(float x) {
    if (__yoke_approximates())
        return hardware_exponential(x, 0x1.715476p+0f, 0x1.4ae0c0p-26f);
    x = within(x, 110);
    float shifted = FMA(x, M_LOG2E_F, ROUNDER);
    float n = shifted - ROUNDER;
    return scaled_exponential(FMA(n, 0x1.05c610p-29f, FMA(n, -0x1.62e430p-1f, x)), shifted);
}

BUILTIN float exp2(float x) {
    if (__yoke_approximates())
        return hardware_exponential(x, 1, 0);
    x = within(x, 160);
    float shifted = x + ROUNDER;
    return scaled_exponential((x - (shifted - ROUNDER)) * M_LN2_F, shifted);
}

/* The logarithm of x is exponent * of_two + ln(1 + rest) * of_e, with `rest` within a third of 0. */
static float logarithm(float x, float of_two, float of_e) {
    bool is_tiny = x < 0x1p-126f;
    uint bits = as_uint(is_tiny ? x * 0x1p23f : x);
    int exponent = (int)(bits - as_uint(2.0f / 3)) >> 23;
    float rest = as_float(bits - ((uint)exponent << 23)) - 1;
    float tail = polynomial4(
        rest, -0x1.ffffd6p-2f, 0x1.5554fap-2f, -0x1.001480p-2f,
        polynomial5(rest, 0x1.99d428p-3f, -0x1.5032eap-3f, 0x1.1ea258p-3f, -0x1.3b2846p-3f, 0x1.1f427ap-3f));
    float result = FMA((float)(exponent - (is_tiny ? 23 : 0)), of_two, FMA(tail * rest, rest, rest) * of_e);
    result = x < INFINITY ? result : x + x;
    return x > 0 ? result : x == 0 ? -INFINITY : NAN;
}

BUILTIN float log(float x) {
    return logarithm(x, M_LN2_F, 1);
}

BUILTIN float log2(float x) {
    return logarithm(x, 1, M_LOG2E_F);
}

#define APPROXIMATED(name, operation, argument, scale, otherwise)                                            \
    BUILTIN float name(float x) {                                                                            \
        return __yoke_approximates() ? __yoke_approximate(YOKE_APPROXIMATE_##operation, argument) * scale    \
                                     : otherwise;                                                            \
    }

/* The hardware's roots are within OpenCL's bounds; the rest only within those of native_*. */
APPROXIMATED(sqrt, SQRT, x, 1, __builtin_sqrtf(x))
APPROXIMATED(rsqrt, RSQRT, x, 1, 1 / __builtin_sqrtf(x))
APPROXIMATED(native_sqrt, NORMAL_SQRT, x, 1, sqrt(x))
APPROXIMATED(native_rsqrt, NORMAL_RSQRT, x, 1, rsqrt(x))
APPROXIMATED(native_recip, RECIPROCAL, x, 1, 1 / x)
APPROXIMATED(native_sin, SIN, x, 1, sin(x))
APPROXIMATED(native_cos, COS, x, 1, cos(x))
APPROXIMATED(native_exp, EXP2, x *M_LOG2E_F, 1, exp(x))
APPROXIMATED(native_exp2, EXP2, x, 1, exp2(x))
APPROXIMATED(native_exp10, EXP2, x *(M_LN10_F *M_LOG2E_F), 1, exp(x *M_LN10_F))
APPROXIMATED(native_log, LOG2, x, M_LN2_F, log(x))
APPROXIMATED(native_log2, LOG2, x, 1, log2(x))
APPROXIMATED(native_log10, LOG2, x, (M_LN2_F * M_LOG10E_F), log(x) * M_LOG10E_F)

BUILTIN float native_divide(float x, float y) {
    return __yoke_approximates() ? x * native_recip(y) : x / y;
}

BUILTIN float native_tan(float x) {
    return native_divide(native_sin(x), native_cos(x));
}

BUILTIN float native_powr(float x, float y) {
    return native_exp2(y * native_log2(x));
}

#define ONE_VECTOR(name, width, low, high)                                                                   \
    BUILTIN float##width name(float##width x) {                                                              \
        return (float##width)(name(x.low), name(x.high));                                                    \
    }
#define TWO_VECTORS(name, width, low, high)                                                                  \
    BUILTIN float##width name(float##width x, float##width y) {                                              \
        return (float##width)(name(x.low, y.low), name(x.high, y.high));                                     \
    }
#define BY_HALVES(define, name)                                                                              \
    define(name, 2, x, y) define(name, 3, xy, z) define(name, 4, lo, hi) define(name, 8, lo, hi)             \
        define(name, 16, lo, hi)
#define WITH_NATIVE(name) BY_HALVES(ONE_VECTOR, name) BY_HALVES(ONE_VECTOR, native_##name)

WITH_NATIVE(sin)
WITH_NATIVE(cos)
WITH_NATIVE(exp)
WITH_NATIVE(exp2)
WITH_NATIVE(log)
WITH_NATIVE(log2)
WITH_NATIVE(sqrt)
WITH_NATIVE(rsqrt)
BY_HALVES(ONE_VECTOR, native_exp10)
BY_HALVES(ONE_VECTOR, native_log10)
BY_HALVES(ONE_VECTOR, native_recip)
BY_HALVES(ONE_VECTOR, native_tan)
BY_HALVES(TWO_VECTORS, native_divide)
BY_HALVES(TWO_VECTORS, native_powr)
