/* The policies of YOKE_POLICY, for a launch that has its footprint and several members. Each sets the plan's
 * parts, and `why_whole`. Under the scheduler's lock. */
#pragma once

#include "scheduler/plan/placement.h"
#include "scheduler/policy/policy.h"

void yoke_place_at_random(struct yoke_placement *placement);
void yoke_place_by_shares(struct yoke_placement *placement);
/* `adaptive` and `single`. */
void yoke_place_by_price(struct yoke_placement *placement, struct yoke_case in);

/* The member on which those would keep the launch without a new decision, if it has nothing to move there; or
 * NULL. */
const struct yoke_member *yoke_last_member(const struct yoke_placement *placement, struct yoke_case in);
void yoke_place_as_last(struct yoke_placement *placement, struct yoke_case in);
/* False if the last decision was no split, or has run out. */
bool yoke_split_as_last(struct yoke_placement *placement, struct yoke_case in);
