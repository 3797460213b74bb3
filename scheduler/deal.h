/* Plans a launch a few slabs at a time, as earlier ones end: one that is shared out dynamically, or streamed.
 * Each slab gets its inputs after the ones before it have claimed their outputs, as if they were launches of
 * their own; so they need not write disjoint bytes to be right, only to run side by side. */
#pragma once

#include "scheduler/placement.h"

/* Each slab costs some idle time, so a shorter launch is not shared out dynamically. */
#define YOKE_WORTH_DEALING_NS 2000000.0

struct yoke_dealing {
    struct yoke_placement placement;
    bool has_begun;
    struct yoke_range left[YOKE_MAX_MEMBERS]; /* Slabs, by part. A dynamic launch has only the first. */
    uint64_t slab_sizes[YOKE_MAX_MEMBERS];    /* By part that is streamed. */
};

bool yoke_needs_dealing(const struct yoke_placement *placement);
/* YOKE_PLAN_LATER until all has been dealt. */
cl_int yoke_plan_dealt(struct yoke_dealing *dealing);
