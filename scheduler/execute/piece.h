/* The steps that run a box of a launch's groups on one member. For use while the launch is planned. */
#pragma once

#include "scheduler/execute/moves.h"
#include "scheduler/plan/placement.h"

struct yoke_chunk {
    const struct yoke_part *part;
    const struct yoke_member *member;
    const struct yoke_footprint *footprint;
    struct yoke_task_mover mover;
    bool has_siblings;  /* Other pieces of the launch may run meanwhile. */
    bool is_merged;     /* They may write the same bytes. */
    uint8_t *in_flight; /* If set, it counts the chunk until that has ended. */
    /* For windowed stores: the address that byte 0 would have, if all of the store were around the window. */
    const uint64_t *windows;
};

/* What it writes in replicas becomes valid there alone. */
cl_int yoke_plan_piece(struct yoke_launch *launch, const struct yoke_chunk *chunk);
