/* The `adaptive` and `single` policies. Under the scheduler's lock. */
#pragma once

#include "scheduler/plan/placement.h"

void yoke_place_by_cost(struct yoke_placement *placement);
/* The member on which that would keep the launch without weighing it, if it has nothing to move there; or
 * NULL. */
const struct yoke_member *yoke_last_choice(const struct yoke_placement *placement);
void yoke_repeat_last_choice(struct yoke_placement *placement);
