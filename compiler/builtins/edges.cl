/* Where libclc is outside the specification: denormals that it flushes, signs of zero, and extreme arguments.
 * A library of its own, searched just before libclc; __libclc_NAME is libclc's NAME. */

#include "widths.h"

#define UNARY(type, n, name, answer)                                                                         \
    BUILTIN type##n __libclc_##name(type##n);                                                                \
    BUILTIN type##n name(type##n x) {                                                                        \
        type##n theirs = __libclc_##name(x);                                                                 \
        return answer;                                                                                       \
    }

#define SIGNS(n, type)                                                                                       \
    UNARY(type, n, asinpi, copysign(theirs, x))                                                              \
    UNARY(type, n, atanpi, copysign(theirs, x))                                                              \
    UNARY(type, n, cospi, theirs + 0)                                                                        \
    UNARY(type, n, sinpi, x - trunc(x) == 0 ? x * 0 : theirs)                                                \
    UNARY(type, n, tanpi, x - trunc(x) == 0 ? (trunc(x / 2) == x / 2 ? x * 0 : -x * 0) : theirs)
WIDTHS(SIGNS, float)
WIDTHS(SIGNS, double)

/* A float's denormals are a double's ordinary numbers. */
#define BY_DOUBLE(n, unused)                                                                                 \
    BUILTIN float##n erfc(float##n x) {                                                                      \
        return convert_float##n(erfc(convert_double##n(x)));                                                 \
    }                                                                                                        \
    BUILTIN float##n tgamma(float##n x) {                                                                    \
        return convert_float##n(tgamma(convert_double##n(x)));                                               \
    }                                                                                                        \
    BUILTIN float##n rootn(float##n x, int##n y) {                                                           \
        return convert_float##n(rootn(convert_double##n(x), y));                                             \
    }                                                                                                        \
    BUILTIN float##n fmod(float##n x, float##n y) {                                                          \
        return convert_float##n(fmod(convert_double##n(x), convert_double##n(y)));                           \
    }                                                                                                        \
    BUILTIN float##n remainder(float##n x, float##n y) {                                                     \
        return convert_float##n(remainder(convert_double##n(x), convert_double##n(y)));                      \
    }                                                                                                        \
    BUILTIN float##n ldexp(float##n x, int##n y) {                                                           \
        return convert_float##n(convert_double##n(x) *                                                       \
                                as_double##n(convert_long##n(clamp(y, -400, 400) + 1023) << 52));            \
    }
WIDTHS(BY_DOUBLE, )

#define QUOTIENT(n, space)                                                                                   \
    BUILTIN float##n remquo(float##n x, float##n y, space int##n *out) {                                     \
        int##n quotient;                                                                                     \
        double##n rest = remquo(convert_double##n(x), convert_double##n(y), &quotient);                      \
        *out = quotient;                                                                                     \
        return convert_float##n(rest);                                                                       \
    }
SPACES(QUOTIENT)

/* It goes astray far out of range. Such cases are told by a lower bound on the logarithm, and asked only for
 * their sign. */
#define POWER(n, name)                                                                                       \
    BUILTIN double##n __libclc_##name(double##n, double##n);                                                 \
    BUILTIN double##n name(double##n x, double##n y) {                                                       \
        double##n growth = (fabs(x) - 1) / (fabs(x) + 1) * y;                                                \
        double##n scale = isfinite(growth) && x != 0 && fabs(growth) > 400                                   \
                              ? (growth > 0 ? (double##n)INFINITY : (double##n)0)                            \
                              : (double##n)1;                                                                \
        return __libclc_##name(scale == 1 ? x : copysign((double##n)1, x), y) * scale;                       \
    }
WIDTHS(POWER, pow)
WIDTHS(POWER, powr)

/* In three steps, of which only the last can round. */
#define SCALE(n, unused)                                                                                     \
    BUILTIN double##n ldexp(double##n x, int##n y) {                                                         \
        long##n left = convert_long##n(clamp(y, -2200, 2200));                                               \
        for (int step = 0; step < 2; step++) {                                                               \
            long##n part = left > 1023 ? (long##n)1023 : left < -1022 ? (long##n)(53 - 1022) : (long##n)0;   \
            x *= as_double##n(part + 1023 << 52);                                                            \
            left -= part;                                                                                    \
        }                                                                                                    \
        return x * as_double##n(left + 1023 << 52);                                                          \
    }
WIDTHS(SCALE, )

#define SCALE_ALIKE(n, type)                                                                                 \
    BUILTIN type##n ldexp(type##n x, int y) {                                                                \
        return ldexp(x, (int##n)y);                                                                          \
    }
VECTORS(SCALE_ALIKE, float)
VECTORS(SCALE_ALIKE, double)

/* Stirling's series, at an argument raised to 12 or more. The result is in two factors, since their product
 * may overflow where its reciprocal does not vanish. */
static double2 gamma_factors(double x) {
    double steps = fmax(ceil(12 - x), 0);
    double z = x + steps;
    double product = 1;
    for (int i = 0; i < (int)steps; i++)
        product *= x + i;
    double w = 1 / (z * z);
    double series =
        (1.0 / 12 +
         w * (-1.0 / 360 +
              w * (1.0 / 1260 + w * (-1.0 / 1680 + w * (1.0 / 1188 + w * (-691.0 / 360360 + w / 156)))))) /
        z;
    double lost = x - (z - steps); /* In rounding z. */
    double root = pow(z, z / 2 - 0.25);
    return (double2)(root * exp(-z) * (0x1.40d931ff62706p1 * exp(series + lost * log(z))) / product, root);
}

BUILTIN double tgamma(double x) {
    if (!(fabs(x) >= 0x1p-54))
        return 1 / x;
    double2 factors = gamma_factors(fmin(fabs(x), 200));
    if (x > 0)
        return factors.x * factors.y;
    return x == trunc(x) ? NAN : M_PI / (-x * sinpi(x)) / factors.x / factors.y;
}

#define GAMMA(width, low, high)                                                                              \
    BUILTIN double##width tgamma(double##width x) {                                                          \
        return (double##width)(tgamma(x.low), tgamma(x.high));                                               \
    }
GAMMA(2, x, y)
GAMMA(3, xy, z)
GAMMA(4, lo, hi)
GAMMA(8, lo, hi)
GAMMA(16, lo, hi)
