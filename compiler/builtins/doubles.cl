/* The double functions that kernels spend their time in, written as those of maths.cl are. The coefficients
 * are Chebyshev fits. */

/* Adding this rounds a small number to an integer, which the sum's low bits then hold. */
#define DOUBLE_ROUNDER 0x1.8p52

static double polynomial6(double x, double c0, double c1, double c2, double c3, double c4, double c5) {
    return fma(fma(fma(fma(fma(c5, x, c4), x, c3), x, c2), x, c1), x, c0);
}

struct reduced_double {
    uint quarters;
    double rest;
};

/* Multiplies by just those 192 bits of 1/(2 pi) that decide the fraction of a turn. |x| is 2^40 or more. */
static ulong2 rare_reduce_double(double x) {
    static constant ulong turns_per_radian[] = {0,
                                                0x28be60db9391054a,
                                                0x7f09d5f47d4d3770,
                                                0x36d8a5664f10e410,
                                                0x7f9458eaf7aef158,
                                                0x6dc91b8e909374b8,
                                                0x01924bba82746487,
                                                0x3f877ac72c4a69cf,
                                                0xba208d7d4baed121,
                                                0x3a671c09ad17df90,
                                                0x4e64758e60d4ce7d,
                                                0x272117e2ef7e4a0e,
                                                0xc7fe25fff7816603,
                                                0xfbcbc462d6829b47,
                                                0xdb4d9fb3c9f2c26d,
                                                0xd3d18fd9a797fa8b,
                                                0x5d49eeb1faf97c5e,
                                                0xcf41ce7de294a4ba,
                                                0x9afed7ec47e35742,
                                                0x1580cc11bf1edaea};
    uint position = (as_ulong(x) >> 52 & 0x7ff) - (1075 - 64);
    ulong mantissa = as_ulong(x) & (1UL << 52) - 1 | 1UL << 52;
    constant ulong *words = turns_per_radian + position / 64;
    ulong first = words[0] << position | words[1] >> 1 >> ~position;
    ulong second = words[1] << position | words[2] >> 1 >> ~position;
    ulong third = words[2] << position | words[3] >> 1 >> ~position;
    ulong low = mad_hi(mantissa, third, mantissa * second);
    ulong turns = mad_hi(mantissa, second, mantissa * first) + (low < mantissa * second);
    uint quarters = turns + (1UL << 61) >> 62;
    long left = turns - ((ulong)quarters << 62);
    double head = left;
    double tail = fma((double)low, 0x1p-64, (double)(int)(left - (long)head));
    double rest =
        fma(head, M_PI * 0x1p-63, fma(tail, M_PI * 0x1p-63, head * 0x1.1a62633145c07p-116)) + (x - x);
    return (ulong2)(x < 0 ? -quarters : quarters, as_ulong(x < 0 ? -rest : rest));
}

static struct reduced_double reduce_double(double x) {
    double shifted = fma(x, M_2_PI, DOUBLE_ROUNDER);
    double quarters = shifted - DOUBLE_ROUNDER;
    struct reduced_double angle = {as_ulong(shifted), fma(quarters, 0x1.f1976b7ed8fbcp-110,
                                                          fma(quarters, -0x1.1a62633145c07p-54,
                                                              fma(quarters, -0x1.921fb54442d18p+0, x)))};
    if (__builtin_expect(fabs(x) >= 0x1p40, 0)) {
        ulong2 bits = rare_reduce_double(x);
        angle = (struct reduced_double){bits.x, as_double(bits.y)};
    }
    return angle;
}

static double2 shared_double_sine_and_cosine(double x) {
    struct reduced_double angle = reduce_double(x);
    double square = angle.rest * angle.rest;
    double sine = fma(polynomial6(square, -0x1.5555555555555p-3, 0x1.1111111110baap-7, -0x1.a01a019e81a54p-13,
                                  0x1.71de3793eb38ep-19, -0x1.ae60084813dd4p-26, 0x1.5e0a1e756e097p-33) *
                          square,
                      angle.rest, angle.rest);
    double cosine =
        fma(fma(polynomial6(square, 0x1.5555555555555p-5, -0x1.6c16c16c16963p-10, 0x1.a01a019f4dad0p-16,
                            -0x1.27e4fa168a4e6p-22, 0x1.1eeb678b963abp-29, -0x1.907ca7a76d461p-37),
                square, -0.5),
            square, 1.0);
    return (
        double2)(as_double(as_ulong(angle.quarters & 1 ? cosine : sine) ^ (ulong)(angle.quarters & 2) << 62),
                 as_double(as_ulong(angle.quarters & 1 ? sine : cosine) ^ (ulong)(angle.quarters + 1 & 2)
                                                                              << 62));
}

BUILTIN double sin(double x) {
    double sine = shared_double_sine_and_cosine(x).x;
    return x == 0 ? x : sine;
}

BUILTIN double cos(double x) {
    return shared_double_sine_and_cosine(x).y;
}

BUILTIN double tan(double x) {
    double2 both = shared_double_sine_and_cosine(x);
    return x == 0 ? x : both.x / both.y;
}

/* Scaling in two steps rounds once, also into the denormals. */
BUILTIN double exp(double x) {
    x = fabs(x) > 750 ? copysign(750, x) : x;
    double shifted = fma(x, M_LOG2E, DOUBLE_ROUNDER);
    double whole = shifted - DOUBLE_ROUNDER;
    double rest = fma(whole, -0x1.abc9e3b39803fp-56, fma(whole, -M_LN2, x));
    double tail = polynomial6(rest, 0x1.6c16c1788b646p-10, 0x1.a01a01a7c3d59p-13, 0x1.a019b90eefe8ep-16,
                              0x1.71de0daf7a6ccp-19, 0x1.2891834686c7ep-22, 0x1.af38a71a18cb9p-26);
    double value = fma(polynomial6(rest, 1, 0x1.0000000000001p-1, 0x1.5555555555556p-3, 0x1.5555555553d64p-5,
                                   0x1.11111111109b4p-7, tail),
                       rest, 1.0);
    int n = as_long(shifted);
    return value * as_double((ulong)((n >> 1) + 1023) << 52) * as_double((ulong)(n - (n >> 1) + 1023) << 52);
}

BUILTIN double sqrt(double x) {
    return __builtin_sqrt(x);
}

#define DOUBLE_VECTOR(name, width, low, high)                                                                \
    BUILTIN double##width name(double##width x) {                                                            \
        return (double##width)(name(x.low), name(x.high));                                                   \
    }
BY_HALVES(DOUBLE_VECTOR, sin)
BY_HALVES(DOUBLE_VECTOR, cos)
BY_HALVES(DOUBLE_VECTOR, tan)
BY_HALVES(DOUBLE_VECTOR, exp)

#define SINE_AND_COSINE(n, space, type)                                                                      \
    BUILTIN type##n sincos(type##n x, space type##n *cosine) {                                               \
        type##n sine = sin(x);                                                                               \
        *cosine = cos(x);                                                                                    \
        return sine;                                                                                         \
    }
SPACES(SINE_AND_COSINE, float)
SPACES(SINE_AND_COSINE, double)
