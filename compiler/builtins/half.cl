/* cl_khr_fp16, which libclc lacks: nearly all of it computed in float, where every half is exact and there
 * are bits enough that rounding twice does no harm. A library of its own, loaded only for kernels that use
 * half. */
#include "widths.h"

static BUILTIN float up(half x) {
    return x;
}

static BUILTIN half down(float x) {
    return x;
}

static BUILTIN half down(double x) {
    return x;
}

#define CASTS(n, unused)                                                                                     \
    static BUILTIN float##n up(half##n x) {                                                                  \
        return __builtin_convertvector(x, float##n);                                                         \
    }                                                                                                        \
    static BUILTIN half##n down(float##n x) {                                                                \
        return __builtin_convertvector(x, half##n);                                                          \
    }                                                                                                        \
    static BUILTIN half##n down(double##n x) {                                                               \
        return __builtin_convertvector(x, half##n);                                                          \
    }
VECTORS(CASTS, )

#define UNARY(n, name)                                                                                       \
    BUILTIN half##n name(half##n x) {                                                                        \
        return down(name(up(x)));                                                                            \
    }
#define BINARY(n, name)                                                                                      \
    BUILTIN half##n name(half##n x, half##n y) {                                                             \
        return down(name(up(x), up(y)));                                                                     \
    }
#define TERNARY(n, name)                                                                                     \
    BUILTIN half##n name(half##n x, half##n y, half##n z) {                                                  \
        return down(name(up(x), up(y), up(z)));                                                              \
    }
#define WITH_INTEGER(n, name)                                                                                \
    BUILTIN half##n name(half##n x, int##n y) {                                                              \
        return down(name(up(x), y));                                                                         \
    }
#define WITH_SCALAR(n, name)                                                                                 \
    BUILTIN half##n name(half##n x, half y) {                                                                \
        return name(x, (half##n)y);                                                                          \
    }

#define EACH(define, a, b, c, d) WIDTHS(define, a) WIDTHS(define, b) WIDTHS(define, c) WIDTHS(define, d)
EACH(UNARY, acos, acosh, acospi, asin)
EACH(UNARY, asinh, asinpi, atan, atanh)
EACH(UNARY, atanpi, cbrt, ceil, cos)
EACH(UNARY, cosh, cospi, degrees, erf)
EACH(UNARY, erfc, exp, exp10, exp2)
EACH(UNARY, expm1, fabs, floor, lgamma)
EACH(UNARY, log, log10, log1p, log2)
EACH(UNARY, logb, radians, rint, round)
EACH(UNARY, rsqrt, sign, sin, sinh)
EACH(UNARY, sinpi, sqrt, tan, tanh)
WIDTHS(UNARY, tanpi)
WIDTHS(UNARY, tgamma)
WIDTHS(UNARY, trunc)
EACH(BINARY, atan2, atan2pi, copysign, fdim)
EACH(BINARY, fmax, fmin, fmod, hypot)
EACH(BINARY, max, maxmag, min, minmag)
EACH(BINARY, pow, powr, remainder, step)
EACH(TERNARY, clamp, mad, mix, smoothstep)
WIDTHS(WITH_INTEGER, ldexp)
WIDTHS(WITH_INTEGER, pown)
WIDTHS(WITH_INTEGER, rootn)
VECTORS(WITH_SCALAR, fmax)
VECTORS(WITH_SCALAR, fmin)
VECTORS(WITH_SCALAR, max)
VECTORS(WITH_SCALAR, min)

#define MIXED(n, unused)                                                                                     \
    BUILTIN half##n ldexp(half##n x, int y) {                                                                \
        return ldexp(x, (int##n)y);                                                                          \
    }                                                                                                        \
    BUILTIN half##n clamp(half##n x, half low, half high) {                                                  \
        return clamp(x, (half##n)low, (half##n)high);                                                        \
    }                                                                                                        \
    BUILTIN half##n mix(half##n x, half##n y, half share) {                                                  \
        return mix(x, y, (half##n)share);                                                                    \
    }                                                                                                        \
    BUILTIN half##n step(half edge, half##n x) {                                                             \
        return step((half##n)edge, x);                                                                       \
    }                                                                                                        \
    BUILTIN half##n smoothstep(half low, half high, half##n x) {                                             \
        return smoothstep((half##n)low, (half##n)high, x);                                                   \
    }
VECTORS(MIXED, )

#define SPECIAL(n, unused)                                                                                   \
    BUILTIN half##n fma(half##n x, half##n y, half##n z) {                                                   \
        return down(fma(convert_double##n(up(x)), convert_double##n(up(y)), convert_double##n(up(z))));      \
    }                                                                                                        \
    BUILTIN int##n ilogb(half##n x) {                                                                        \
        return ilogb(up(x));                                                                                 \
    }                                                                                                        \
    BUILTIN half##n nan(ushort##n code) {                                                                    \
        return as_half##n((ushort##n)(code | (ushort)0x7e00));                                               \
    }                                                                                                        \
    BUILTIN half##n nextafter(half##n x, half##n y) {                                                        \
        float##n from = up(x), to = up(y);                                                                   \
        int##n bits = convert_int##n(as_ushort##n(x)) + ((from < to) == (from > 0) ? 1 : -1);                \
        float##n next =                                                                                      \
            from == 0 ? copysign((float##n)0x1p-24f, to) : up(as_half##n(convert_ushort##n(bits)));          \
        return down(isunordered(from, to) ? from + to : from == to ? to : next);                             \
    }                                                                                                        \
    BUILTIN half##n bitselect(half##n x, half##n y, half##n z) {                                             \
        return as_half##n(bitselect(as_short##n(x), as_short##n(y), as_short##n(z)));                        \
    }                                                                                                        \
    BUILTIN half##n select(half##n x, half##n y, short##n z) {                                               \
        return as_half##n(select(as_short##n(x), as_short##n(y), z));                                        \
    }                                                                                                        \
    BUILTIN half##n select(half##n x, half##n y, ushort##n z) {                                              \
        return select(x, y, as_short##n(z));                                                                 \
    }                                                                                                        \
    BUILTIN void prefetch(const global half##n *data, size_t count) {}
WIDTHS(SPECIAL, )

#define TWO_HALVES(n, space, name, limit)                                                                    \
    BUILTIN half##n name(half##n x, space half##n *out) {                                                    \
        float##n second, first = name(up(x), &second);                                                       \
        *out = down(second);                                                                                 \
        return down(first > limit ? limit : first);                                                          \
    }
#define HALF_AND_INTEGER(n, space, name)                                                                     \
    BUILTIN half##n name(half##n x, space int##n *out) {                                                     \
        int##n second;                                                                                       \
        half##n first = down(name(up(x), &second));                                                          \
        *out = second;                                                                                       \
        return first;                                                                                        \
    }
#define QUOTIENT(n, space, name)                                                                             \
    BUILTIN half##n name(half##n x, half##n y, space int##n *out) {                                          \
        int##n second;                                                                                       \
        half##n first = down(name(up(x), up(y), &second));                                                   \
        *out = second;                                                                                       \
        return first;                                                                                        \
    }
SPACES(TWO_HALVES, fract, 0x1.ffcp-1f)
SPACES(TWO_HALVES, modf, 1.0f)
SPACES(TWO_HALVES, sincos, 1.0f)
SPACES(HALF_AND_INTEGER, frexp)
SPACES(HALF_AND_INTEGER, lgamma_r)
SPACES(QUOTIENT, remquo)

#define TEST(name, parameters, answer)                                                                       \
    BUILTIN int name parameters() {                                                                          \
        return answer;                                                                                       \
    }                                                                                                        \
    VECTORS(VECTOR_TEST, name, parameters, answer)
#define VECTOR_TEST(n, name, parameters, answer)                                                             \
    BUILTIN short##n name parameters(n) {                                                                    \
        return convert_short##n(answer);                                                                     \
    }
#define ONE(n) (half##n x)
#define TWO(n) (half##n x, half##n y)
#define OF_ONE(name) TEST(name, ONE, name(up(x)))
#define OF_TWO(name) TEST(name, TWO, name(up(x), up(y)))
OF_ONE(isfinite)
OF_ONE(isinf)
OF_ONE(isnan)
OF_ONE(signbit)
TEST(isnormal, ONE, isfinite(up(x)) & fabs(up(x)) >= 0x1p-14f)
OF_TWO(isequal)
OF_TWO(isnotequal)
OF_TWO(isgreater)
OF_TWO(isgreaterequal)
OF_TWO(isless)
OF_TWO(islessequal)
OF_TWO(islessgreater)
OF_TWO(isordered)
OF_TWO(isunordered)

#define GEOMETRY(n)                                                                                          \
    UNARY(n, normalize)                                                                                      \
    BUILTIN half length(half##n x) {                                                                         \
        return length(up(x));                                                                                \
    }                                                                                                        \
    BUILTIN half dot(half##n x, half##n y) {                                                                 \
        return dot(up(x), up(y));                                                                            \
    }                                                                                                        \
    BUILTIN half distance(half##n x, half##n y) {                                                            \
        return distance(up(x), up(y));                                                                       \
    }
GEOMETRY()
GEOMETRY(2)
GEOMETRY(3)
GEOMETRY(4)
BINARY(3, cross)
BINARY(4, cross)

/* Moving halves is moving shorts. */

#define LOAD(n, space)                                                                                       \
    BUILTIN half##n vload##n(size_t index, const space half *data) {                                         \
        return as_half##n(vload##n(index, (const space short *)data));                                       \
    }
#define LOAD_AND_STORE(n, space)                                                                             \
    LOAD(n, space)                                                                                           \
    BUILTIN void vstore##n(half##n x, size_t index, space half *data) {                                      \
        vstore##n(as_short##n(x), index, (space short *)data);                                               \
    }
VECTORS(LOAD_AND_STORE, global)
VECTORS(LOAD_AND_STORE, local)
VECTORS(LOAD_AND_STORE, )

#define COPY(n, to_space, from_space)                                                                        \
    BUILTIN event_t async_work_group_copy(to_space half##n *to, const from_space half##n *from,              \
                                          size_t count, event_t event) {                                     \
        return async_work_group_copy((to_space short##n *)to, (const from_space short##n *)from, count,      \
                                     event);                                                                 \
    }                                                                                                        \
    BUILTIN event_t async_work_group_strided_copy(to_space half##n *to, const from_space half##n *from,      \
                                                  size_t count, size_t stride, event_t event) {              \
        return async_work_group_strided_copy((to_space short##n *)to, (const from_space short##n *)from,     \
                                             count, stride, event);                                          \
    }
WIDTHS(COPY, global, local)
WIDTHS(COPY, local, global)

#define SHUFFLE(n, m)                                                                                        \
    BUILTIN half##n shuffle(half##m x, ushort##n order) {                                                    \
        return as_half##n(shuffle(as_short##m(x), order));                                                   \
    }                                                                                                        \
    BUILTIN half##n shuffle2(half##m x, half##m y, ushort##n order) {                                        \
        return as_half##n(shuffle2(as_short##m(x), as_short##m(y), order));                                  \
    }
#define SHUFFLES(n) SHUFFLE(n, 2) SHUFFLE(n, 4) SHUFFLE(n, 8) SHUFFLE(n, 16)
SHUFFLES(2)
SHUFFLES(4)
SHUFFLES(8)
SHUFFLES(16)
