/* Whether each work-item keeps to bytes of its own, so that kernels may run item by item instead of launch by
 * launch. In a grid-stride loop, each iteration of a work-item is an owner. */
#pragma once

#include "scheduler/footprint/evaluator.h"

/* A main loop whose counter starts at the global id plus `first`, goes up by the global size, and stays below
 * `end`. All is 0 if the kernel has none. */
struct yoke_grid_stride {
    int64_t first, end;
};

/* Of one buffer, over any number of launches with one range. Zero is that of no access. */
struct yoke_ownership {
    bool is_touched, is_written;
    bool is_scattered; /* Its accesses follow the ids in different ways, or in unknown ones. */
    bool is_uniform;   /* Each is of exactly `cell`. */
    uint64_t extent;   /* Bytes, of the access that reaches furthest. */
    /* An owner's bytes are `cell`, plus these times its ids. The last id is the iteration. */
    int64_t factors[4];
    struct yoke_interval ids[4], cell;
};

/* Adds a launch's accesses to `ownerships[places[argument]]`. False if there is no memory. */
bool yoke_ownership_add(const struct yoke_kernel_facts *facts, const struct yoke_launch_record *block,
                        const uint8_t *places, struct yoke_ownership *ownerships,
                        struct yoke_grid_stride *out_stride);
/* Whether no two owners share a byte. */
bool yoke_ownership_holds(const struct yoke_ownership *ownership);
