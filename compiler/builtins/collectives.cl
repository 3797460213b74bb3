/* The collectives beyond OpenCL C 2.0's: on narrow types and vectors, among the lanes that are active, and
 * with more operations. */

/* cl_khr_subgroup_extended_types. */

#define NARROW_COLLECTIVES(type, least, greatest)                                                            \
    BUILTIN type sub_group_broadcast(type value, uint lane) {                                                \
        return from_lane(EVERY_LANE, value, lane);                                                           \
    }                                                                                                        \
    LANE_COLLECTIVE(type, add, SUM, 0)                                                                       \
    LANE_COLLECTIVE(type, min, min, greatest) LANE_COLLECTIVE(type, max, max, least)

#define FOR_NARROW_TYPES(define)                                                                             \
    define(char, CHAR_MIN, CHAR_MAX) define(uchar, 0, UCHAR_MAX) define(short, SHRT_MIN, SHRT_MAX)           \
        define(ushort, 0, USHRT_MAX)

FOR_NARROW_TYPES(NARROW_COLLECTIVES)

#define WHOLE_BROADCAST(width, type)                                                                         \
    BUILTIN type##width sub_group_broadcast(type##width value, uint lane) {                                  \
        _Pragma("unroll") for (int i = 0; i < width; i++) value[i] = from_lane(EVERY_LANE, value[i], lane);  \
        return value;                                                                                        \
    }

/* cl_khr_subgroup_non_uniform_vote. */

BUILTIN int sub_group_elect(void) {
    return get_sub_group_local_id() == ctz(sub_group_ballot(1).x);
}

BUILTIN int sub_group_non_uniform_all(int predicate) {
    return !sub_group_ballot(!predicate).x;
}

BUILTIN int sub_group_non_uniform_any(int predicate) {
    return sub_group_ballot(predicate).x != 0;
}

/* cl_khr_subgroup_non_uniform_arithmetic and cl_khr_subgroup_clustered_reduce. Every active lane hands its
 * value to all, in order, and each keeps those of the lanes that it wants. */

static uint own_cluster(uint size) {
    return size < YOKE_SUB_GROUP_SIZE ? (1U << size) - 1 << (get_sub_group_local_id() & -size) : EVERY_LANE;
}

#define ACTIVE_COLLECTIVE(type, name, combine, identity)                                                     \
    static BUILTIN type fold_##name(type value, uint wanted) {                                               \
        uint lanes = sub_group_ballot(1).x;                                                                  \
        type result = (type)(identity);                                                                      \
        for (uint rest = lanes; rest; rest &= rest - 1) {                                                    \
            type other = from_lane(lanes, value, ctz(rest));                                                 \
            result = wanted & rest & -rest ? (type)combine(result, other) : result;                          \
        }                                                                                                    \
        return result;                                                                                       \
    }                                                                                                        \
    BUILTIN type sub_group_non_uniform_reduce_##name(type value) {                                           \
        return fold_##name(value, EVERY_LANE);                                                               \
    }                                                                                                        \
    BUILTIN type sub_group_non_uniform_scan_inclusive_##name(type value) {                                   \
        return fold_##name(value, get_sub_group_le_mask().x);                                                \
    }                                                                                                        \
    BUILTIN type sub_group_non_uniform_scan_exclusive_##name(type value) {                                   \
        return fold_##name(value, get_sub_group_lt_mask().x);                                                \
    }                                                                                                        \
    BUILTIN type sub_group_clustered_reduce_##name(type value, uint size) {                                  \
        return fold_##name(value, own_cluster(size));                                                        \
    }

#define PRODUCT(a, b) ((a) * (b))
#define BITS_AND(a, b) ((a) & (b))
#define BITS_OR(a, b) ((a) | (b))
#define BITS_XOR(a, b) ((a) ^ (b))
#define BOTH(a, b) ((a) && (b))
#define EITHER(a, b) ((a) || (b))
#define ONE_OF(a, b) (!(a) != !(b))

#define ACTIVE_COLLECTIVES(type, least, greatest, minimum, maximum)                                          \
    VECTORS(WHOLE_BROADCAST, type)                                                                           \
    BUILTIN int sub_group_non_uniform_all_equal(type value) {                                                \
        return sub_group_non_uniform_all(value == sub_group_broadcast_first(value));                         \
    }                                                                                                        \
    ACTIVE_COLLECTIVE(type, add, SUM, 0)                                                                     \
    ACTIVE_COLLECTIVE(type, mul, PRODUCT, 1)                                                                 \
    ACTIVE_COLLECTIVE(type, min, minimum, greatest) ACTIVE_COLLECTIVE(type, max, maximum, least)
#define NARROW_ACTIVE_COLLECTIVES(type, least, greatest) ACTIVE_COLLECTIVES(type, least, greatest, min, max)

FOR_COLLECTIVE_TYPES(ACTIVE_COLLECTIVES)
FOR_NARROW_TYPES(NARROW_ACTIVE_COLLECTIVES)

#define BITWISE(define, type)                                                                                \
    define(type, and, BITS_AND, -1) define(type, or, BITS_OR, 0) define(type, xor, BITS_XOR, 0)
#define WIDE_BITWISE(define)                                                                                 \
    BITWISE(define, int) BITWISE(define, uint) BITWISE(define, long) BITWISE(define, ulong)
#define NARROW_BITWISE(type, least, greatest) BITWISE(ACTIVE_COLLECTIVE, type)

WIDE_BITWISE(ACTIVE_COLLECTIVE)
FOR_NARROW_TYPES(NARROW_BITWISE)
ACTIVE_COLLECTIVE(int, logical_and, BOTH, 1)
ACTIVE_COLLECTIVE(int, logical_or, EITHER, 0)
ACTIVE_COLLECTIVE(int, logical_xor, ONE_OF, 0)

/* Those of cl_khr_work_group_uniform_arithmetic that SPIR-V needs. Clang does not declare them. */

#define GROUP_PRODUCT(type, ...) COLLECTIVE(type, mul, PRODUCT, 1)

FOR_COLLECTIVE_TYPES(GROUP_PRODUCT)
WIDE_BITWISE(COLLECTIVE)
