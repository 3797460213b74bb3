/* cl_khr_integer_dot_product. */

#define DOT(result, signs, left, right)                                                                      \
    BUILTIN result dot(left a, right b) {                                                                    \
        return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w;                                                \
    }                                                                                                        \
    BUILTIN result dot_acc_sat(left a, right b, result sum) {                                                \
        return add_sat(dot(a, b), sum);                                                                      \
    }                                                                                                        \
    BUILTIN result dot_4x8packed_##signs##_##result(uint a, uint b) {                                        \
        return dot(as_##left(a), as_##right(b));                                                             \
    }                                                                                                        \
    BUILTIN result dot_acc_sat_4x8packed_##signs##_##result(uint a, uint b, result sum) {                    \
        return dot_acc_sat(as_##left(a), as_##right(b), sum);                                                \
    }

DOT(uint, uu, uchar4, uchar4)
DOT(int, ss, char4, char4)
DOT(int, us, uchar4, char4)
DOT(int, su, char4, uchar4)
