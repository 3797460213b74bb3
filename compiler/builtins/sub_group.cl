/* Sub-groups: YOKE_SUB_GROUP_SIZE consecutive work-items, which are a warp on the GPU and one vector on the
 * CPU. Functions that the whole sub-group must reach name every lane; the others name those that are active.
 */

#define EVERY_LANE 0xffffffffU

BUILTIN uint get_max_sub_group_size(void) {
    return YOKE_SUB_GROUP_SIZE;
}

BUILTIN uint get_sub_group_id(void) {
    return (uint)get_local_linear_id() / YOKE_SUB_GROUP_SIZE;
}

BUILTIN uint get_sub_group_local_id(void) {
    return (uint)get_local_linear_id() % YOKE_SUB_GROUP_SIZE;
}

BUILTIN uint get_sub_group_size(void) {
    return min(group_size() - get_sub_group_id() * YOKE_SUB_GROUP_SIZE, (uint)YOKE_SUB_GROUP_SIZE);
}

BUILTIN uint get_num_sub_groups(void) {
    return (group_size() + YOKE_SUB_GROUP_SIZE - 1) / YOKE_SUB_GROUP_SIZE;
}

BUILTIN uint get_enqueued_num_sub_groups(void) {
    uint size = get_enqueued_local_size(0) * get_enqueued_local_size(1) * get_enqueued_local_size(2);
    return (size + YOKE_SUB_GROUP_SIZE - 1) / YOKE_SUB_GROUP_SIZE;
}

BUILTIN void sub_group_barrier(cl_mem_fence_flags flags) {
    __yoke_lanes_meet();
}

BUILTIN void sub_group_barrier(cl_mem_fence_flags flags, memory_scope scope) {
    if (scope != memory_scope_sub_group)
        atomic_work_item_fence(flags, memory_order_seq_cst, scope);
    __yoke_lanes_meet();
}

BUILTIN int sub_group_all(int predicate) {
    return !__yoke_lanes_ballot(EVERY_LANE, !predicate);
}

BUILTIN int sub_group_any(int predicate) {
    return __yoke_lanes_ballot(EVERY_LANE, predicate) != 0;
}

#define NARROW_SHUFFLE(type, bits)                                                                           \
    static BUILTIN type from_lane(uint lanes, type value, uint lane) {                                       \
        return as_##type((bits)__yoke_lanes_shuffle(lanes, as_##bits(value), lane));                         \
    }
#define WIDE_SHUFFLE(type)                                                                                   \
    static BUILTIN type from_lane(uint lanes, type value, uint lane) {                                       \
        uint low = from_lane(lanes, as_uint2(value).x, lane);                                                \
        return as_##type((uint2)(low, from_lane(lanes, as_uint2(value).y, lane)));                           \
    }

NARROW_SHUFFLE(char, uchar)
NARROW_SHUFFLE(uchar, uchar)
NARROW_SHUFFLE(short, ushort)
NARROW_SHUFFLE(ushort, ushort)
NARROW_SHUFFLE(half, ushort)
NARROW_SHUFFLE(int, uint)
NARROW_SHUFFLE(uint, uint)
NARROW_SHUFFLE(float, uint)
WIDE_SHUFFLE(long)
WIDE_SHUFFLE(ulong)
WIDE_SHUFFLE(double)

#define SHUFFLE(type, name, parameter, lane)                                                                 \
    BUILTIN type sub_group_##name(type value, parameter other) {                                             \
        uint me = get_sub_group_local_id();                                                                  \
        (void)me;                                                                                            \
        return from_lane(__yoke_lanes_active(), value, lane);                                                \
    }

#define VECTOR_BROADCAST(type, width)                                                                        \
    BUILTIN type##width sub_group_non_uniform_broadcast(type##width value, uint lane) {                      \
        _Pragma("unroll") for (int i = 0; i < width; i++) value[i] = sub_group_shuffle(value[i], lane);      \
        return value;                                                                                        \
    }

#define SHUFFLES(type)                                                                                       \
    SHUFFLE(type, shuffle, uint, other)                                                                      \
    SHUFFLE(type, non_uniform_broadcast, uint, other)                                                        \
    SHUFFLE(type, shuffle_xor, uint, me ^ other)                                                             \
    SHUFFLE(type, shuffle_up, uint, me - other)                                                              \
    SHUFFLE(type, shuffle_down, uint, me + other)                                                            \
    SHUFFLE(type, rotate, int, me + other)                                                                   \
    BUILTIN type sub_group_clustered_rotate(type value, int distance, uint cluster) {                        \
        uint me = get_sub_group_local_id();                                                                  \
        return sub_group_shuffle(value, me & -cluster | me + distance & cluster - 1);                        \
    }                                                                                                        \
    BUILTIN type sub_group_broadcast_first(type value) {                                                     \
        return sub_group_shuffle(value, ctz(__yoke_lanes_ballot(__yoke_lanes_active(), 1)));                 \
    }                                                                                                        \
    VECTOR_BROADCAST(type, 2)                                                                                \
    VECTOR_BROADCAST(type, 3) VECTOR_BROADCAST(type, 4) VECTOR_BROADCAST(type, 8) VECTOR_BROADCAST(type, 16)

SHUFFLES(char)
SHUFFLES(uchar)
SHUFFLES(short)
SHUFFLES(ushort)

#define LANE_COLLECTIVE(type, name, combine, identity)                                                       \
    BUILTIN type sub_group_scan_inclusive_##name(type value) {                                               \
        uint me = get_sub_group_local_id();                                                                  \
        _Pragma("unroll") for (uint reach = 1; reach < YOKE_SUB_GROUP_SIZE; reach *= 2) {                    \
            type earlier = from_lane(EVERY_LANE, value, me - reach);                                         \
            value = me >= reach ? combine(earlier, value) : value;                                           \
        }                                                                                                    \
        return value;                                                                                        \
    }                                                                                                        \
    BUILTIN type sub_group_scan_exclusive_##name(type value) {                                               \
        type earlier =                                                                                       \
            from_lane(EVERY_LANE, sub_group_scan_inclusive_##name(value), get_sub_group_local_id() - 1);     \
        return get_sub_group_local_id() ? earlier : (type)(identity);                                        \
    }                                                                                                        \
    BUILTIN type sub_group_reduce_##name(type value) {                                                       \
        return from_lane(EVERY_LANE, sub_group_scan_inclusive_##name(value), get_sub_group_size() - 1);      \
    }

#define LANE_COLLECTIVES(type, least, greatest, minimum, maximum)                                            \
    SHUFFLES(type)                                                                                           \
    BUILTIN type sub_group_broadcast(type value, uint lane) {                                                \
        return from_lane(EVERY_LANE, value, lane);                                                           \
    }                                                                                                        \
    LANE_COLLECTIVE(type, add, SUM, 0)                                                                       \
    LANE_COLLECTIVE(type, min, minimum, greatest) LANE_COLLECTIVE(type, max, maximum, least)

FOR_COLLECTIVE_TYPES(LANE_COLLECTIVES)

/* Ballots. Only the first word of one can hold lanes. */

#define LANE_MASK(name, bits)                                                                                \
    BUILTIN uint4 get_sub_group_##name##_mask(void) {                                                        \
        uint me = 1U << get_sub_group_local_id();                                                            \
        return (uint4)(bits, 0, 0, 0);                                                                       \
    }

LANE_MASK(eq, me)
LANE_MASK(lt, me - 1)
LANE_MASK(le, me | me - 1)
LANE_MASK(gt, ~(me | me - 1))
LANE_MASK(ge, ~(me - 1))

BUILTIN uint4 sub_group_ballot(int predicate) {
    return (uint4)(__yoke_lanes_ballot(__yoke_lanes_active(), predicate), 0, 0, 0);
}

BUILTIN int sub_group_ballot_bit_extract(uint4 ballot, uint lane) {
    return ballot[lane / 32 % 4] >> lane & 1;
}

#define OF_BALLOT(result, name, answer)                                                                      \
    BUILTIN result sub_group_##name(uint4 ballot) {                                                          \
        uint bits = ballot.x;                                                                                \
        return answer;                                                                                       \
    }

OF_BALLOT(int, inverse_ballot, bits >> get_sub_group_local_id() & 1)
OF_BALLOT(uint, ballot_bit_count, popcount(bits))
OF_BALLOT(uint, ballot_inclusive_scan, popcount(bits &get_sub_group_le_mask().x))
OF_BALLOT(uint, ballot_exclusive_scan, popcount(bits &get_sub_group_lt_mask().x))
OF_BALLOT(uint, ballot_find_lsb, ctz(bits))
OF_BALLOT(uint, ballot_find_msb, 31 - clz(bits))
