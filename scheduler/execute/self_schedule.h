/* Plans a launch a few chunks at a time, as earlier ones end: one that is shared out dynamically, or
 * streamed. Each chunk gets its inputs after the ones before it have claimed their outputs, as if they were
 * launches of their own; so they need not write disjoint bytes to be right, only to run side by side. */
#pragma once

#include "scheduler/plan/placement.h"

struct yoke_schedule {
    struct yoke_placement placement;
    bool has_begun;
    struct yoke_range left[YOKE_MAX_MEMBERS]; /* Chunks, by part. A dynamic launch has only the first. */
    uint64_t chunk_sizes[YOKE_MAX_MEMBERS];   /* By part that is streamed. */
};

bool yoke_is_self_scheduled(const struct yoke_placement *placement);
/* YOKE_PLAN_LATER until all has been taken. */
cl_int yoke_plan_chunks(struct yoke_schedule *schedule);
