/* The one executor. When a launch is placed, and whenever one of its chunks retires, it takes chunks, gathers
 * their inputs, launches them and writes their results back. For use while the launch is planned. */
#pragma once

#include "scheduler/plan/placement.h"
#include "scheduler/plan/progress.h"

/* A launch that is planned in several goes. */
struct yoke_execution {
    struct yoke_placement placement;
    bool has_begun;
    struct yoke_plan_progress progress;
};

static inline bool yoke_takes_several_goes(const struct yoke_plan *plan) {
    return plan->part_count && plan->parts[0].depth;
}

/* If the plan takes several goes, the placement is that of the launch's `execution`, and this returns
 * YOKE_PLAN_LATER until all has been taken. */
cl_int yoke_execute(struct yoke_placement *placement);
