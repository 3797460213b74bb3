/* Sets of bytes. A set is a few boxes of rows and columns, so its operations cost the same however many rows
 * a matrix has. All are exact. Those between two sets of different pitches go row by row. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct yoke_range {
    uint64_t begin, end; /* `end` is not included. */
};

/* `count` runs of `width` bytes. With more than one, `pitch` is at least the width. */
struct yoke_runs {
    uint64_t start, width, count, pitch;
};

/* Zero is empty. A failed allocation sets `failed`, which stays set and spreads to every set that is
 * computed from this one: check it once, on the result. */
struct yoke_region {
    uint64_t pitch; /* 0 if it is plain ranges, which are then the boxes of one endless row. */
    size_t count;   /* Of boxes. */
    /* In the order of their first bytes. Two have all their rows in common or none. */
    struct yoke_region_box {
        struct yoke_range rows, columns;
    } only, *several;
    bool failed;
};

/* It allocates nothing. */
static inline struct yoke_region yoke_region_of(struct yoke_range range) {
    return (struct yoke_region){.count = range.begin < range.end, .only = {{0, 1}, range}};
}

void yoke_region_finish(struct yoke_region *set);
void yoke_region_add(struct yoke_region *set, uint64_t begin, uint64_t end);
/* Adds `runs`, and `slices - 1` more like them, each `slice_pitch` after the last and clear of its rows. */
void yoke_region_add_slices(struct yoke_region *set, struct yoke_runs runs, uint64_t slices,
                            uint64_t slice_pitch);
void yoke_region_unite(struct yoke_region *set, const struct yoke_region *other);
void yoke_region_subtract(struct yoke_region *set, const struct yoke_region *other);
/* Adds to `set` what `a` and `b` have in common. */
void yoke_region_add_common(struct yoke_region *set, const struct yoke_region *a,
                            const struct yoke_region *b);
/* Adds `other`, moved up by `offset`. */
void yoke_region_add_shifted(struct yoke_region *set, const struct yoke_region *other, uint64_t offset);

static inline void yoke_region_add_runs(struct yoke_region *set, struct yoke_runs runs) {
    yoke_region_add_slices(set, runs, 1, 0);
}

/* These allocate nothing. */

/* The bytes of one box. Whole rows are one run. */
struct yoke_runs yoke_region_at(const struct yoke_region *set, size_t box);
uint64_t yoke_region_run_count(const struct yoke_region *set);
/* Whether `position` is in the set. That does not change before `out_until`, which is past it. */
bool yoke_region_holds(const struct yoke_region *set, uint64_t position, uint64_t *out_until);
uint64_t yoke_region_size(const struct yoke_region *set);
uint64_t yoke_region_common_size(const struct yoke_region *a, const struct yoke_region *b);
/* The smallest range that holds the set. */
struct yoke_range yoke_region_hull(const struct yoke_region *set);
