/* Turns a launch and the state of its stores into the policy's numbers. Under the scheduler's lock. */
#pragma once

#include "scheduler/plan/placement.h"
#include "scheduler/policy/workload.h"

/* For whole launches on `members`. `set_bytes` is the size of its working set. */
void yoke_describe_whole(const struct yoke_placement *placement, yoke_members members, uint64_t set_bytes,
                         struct yoke_workload *out_workload);
/* Adds what it takes to price splits among `sharers`, along the shape's best cut. */
void yoke_describe_parts(struct yoke_placement *placement, yoke_members sharers,
                         struct yoke_workload *workload);
/* How many bytes cross a part's link around the launch, and could do so while it runs. */
uint64_t yoke_bytes_in_transit(const struct yoke_placement *placement, unsigned part);
