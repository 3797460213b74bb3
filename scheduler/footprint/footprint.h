/* The bytes that a box of work-groups touches through each argument. Never less than it really does. */
#pragma once

#include "core/base/region.h"
#include "scheduler/footprint/evaluator.h"

/* Offsets from the start of one argument's buffer. */
struct yoke_touched {
    struct yoke_region read, written; /* It may. */
    struct yoke_region overwritten;   /* It certainly does. */
    /* Of the buffer's rows. A buffer has no shape: if this is 0, the first strided access sets it. Accesses
     * of another stride, and diagonals, are rounded outwards. */
    uint64_t pitch;
};

/* `sizes` and `out_touched` are by argument, and the sets start empty. False if there was no memory. */
bool yoke_footprint_find(const struct yoke_kernel_facts *facts, const struct yoke_launch_record *block,
                         const struct yoke_box *box, const uint64_t *sizes, struct yoke_touched *out_touched);
/* About how many operations a work-item of the box makes; 0 if there was no memory. */
double yoke_footprint_operations(const struct yoke_kernel_facts *facts,
                                 const struct yoke_launch_record *block, const struct yoke_box *box);
/* Cuts along the axis give the tightest footprints at multiples of this many rows, which is from 1 to `most`.
 */
uint64_t yoke_footprint_granule(const struct yoke_kernel_facts *facts, const struct yoke_launch_record *block,
                                const struct yoke_box *box, unsigned axis, uint64_t most);
