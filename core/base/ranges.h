/* Sets of bytes, as sorted ranges that neither overlap nor touch. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct yoke_range {
    uint64_t begin, end; /* `end` is not included. */
};

/* Zero is empty. A failed allocation sets `failed`, which stays set and spreads to every set that is
 * computed from this one: check it once, on the result. */
struct yoke_ranges {
    struct yoke_range *items;
    size_t count, capacity;
    bool failed;
};

/* A read-only set of one non-empty range, in the caller's storage. */
static inline struct yoke_ranges yoke_ranges_view(struct yoke_range *range) {
    return (struct yoke_ranges){.items = range, .count = range->begin < range->end};
}

void yoke_ranges_finish(struct yoke_ranges *set);
/* Constant time for a range at or past the set's end. */
void yoke_ranges_add(struct yoke_ranges *set, uint64_t begin, uint64_t end);
void yoke_ranges_unite(struct yoke_ranges *set, const struct yoke_ranges *other);
void yoke_ranges_subtract(struct yoke_ranges *set, const struct yoke_ranges *other);
/* Adds to `set` what `a` and `b` have in common. */
void yoke_ranges_add_common(struct yoke_ranges *set, const struct yoke_ranges *a,
                            const struct yoke_ranges *b);
/* Adds `other`, moved up by `offset`. */
void yoke_ranges_add_shifted(struct yoke_ranges *set, const struct yoke_ranges *other, uint64_t offset);

/* Whether `position` is in the set, and where that first changes. */
bool yoke_ranges_holds(const struct yoke_ranges *set, uint64_t position, uint64_t *out_until);
uint64_t yoke_ranges_size(const struct yoke_ranges *set);
uint64_t yoke_ranges_common_size(const struct yoke_ranges *a, const struct yoke_ranges *b);
/* The smallest range that holds the set. */
struct yoke_range yoke_ranges_hull(const struct yoke_ranges *set);
