/* Work-group collectives, through local memory. They combine in one order on every target. */

static uint group_size(void) {
    return get_local_size(0) * get_local_size(1) * get_local_size(2);
}

/* Each begins with a barrier, since an earlier collective may still be reading the scratch memory. */
#define BROADCAST(type)                                                                                      \
    BUILTIN type work_group_broadcast(type value, size_t x, size_t y, size_t z) {                            \
        local type *shared = __yoke_scratch_word();                                                          \
        __yoke_barrier();                                                                                    \
        if (get_local_linear_id() == (z * get_local_size(1) + y) * get_local_size(0) + x)                    \
            *shared = value;                                                                                 \
        __yoke_barrier();                                                                                    \
        return *shared;                                                                                      \
    }                                                                                                        \
    BUILTIN type work_group_broadcast(type value, size_t x, size_t y) {                                      \
        return work_group_broadcast(value, x, y, 0);                                                         \
    }                                                                                                        \
    BUILTIN type work_group_broadcast(type value, size_t x) {                                                \
        return work_group_broadcast(value, x, 0, 0);                                                         \
    }

#define COLLECTIVE(type, name, combine, identity)                                                            \
    /* Leaves every work-item's inclusive scan in the scratch memory. */                                     \
    static BUILTIN local type *scan_##name(type value) {                                                     \
        local type *shared = __yoke_scratch_array();                                                         \
        uint me = get_local_linear_id();                                                                     \
        for (uint reach = 1;; reach *= 2) {                                                                  \
            __yoke_barrier();                                                                                \
            shared[me] = value;                                                                              \
            __yoke_barrier();                                                                                \
            if (reach >= group_size())                                                                       \
                return shared;                                                                               \
            if (me >= reach)                                                                                 \
                value = combine(shared[me - reach], value);                                                  \
        }                                                                                                    \
    }                                                                                                        \
    BUILTIN type work_group_reduce_##name(type value) {                                                      \
        return scan_##name(value)[group_size() - 1];                                                         \
    }                                                                                                        \
    BUILTIN type work_group_scan_inclusive_##name(type value) {                                              \
        return scan_##name(value)[get_local_linear_id()];                                                    \
    }                                                                                                        \
    BUILTIN type work_group_scan_exclusive_##name(type value) {                                              \
        local type *scan = scan_##name(value);                                                               \
        return get_local_linear_id() ? scan[get_local_linear_id() - 1] : identity;                           \
    }

#define SUM(a, b) ((a) + (b))
#define COLLECTIVES(type, least, greatest, minimum, maximum)                                                 \
    BROADCAST(type)                                                                                          \
    COLLECTIVE(type, add, SUM, 0)                                                                            \
    COLLECTIVE(type, min, minimum, greatest) COLLECTIVE(type, max, maximum, least)

#define FOR_COLLECTIVE_TYPES(define)                                                                         \
    define(int, INT_MIN, INT_MAX, min, max) define(uint, 0, UINT_MAX, min, max)                              \
        define(long, LONG_MIN, LONG_MAX, min, max) define(ulong, 0, ULONG_MAX, min, max)                     \
            define(half, -INFINITY, INFINITY, fmin, fmax) define(float, -INFINITY, INFINITY, fmin, fmax)     \
                define(double, -INFINITY, INFINITY, fmin, fmax)

FOR_COLLECTIVE_TYPES(COLLECTIVES)

BUILTIN int work_group_all(int predicate) {
    return work_group_reduce_min(predicate != 0);
}

BUILTIN int work_group_any(int predicate) {
    return work_group_reduce_max(predicate != 0);
}
