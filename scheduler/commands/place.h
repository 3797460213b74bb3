/* Decides who runs which part of a launch, by the policy that is set. Under the scheduler's lock. */
#pragma once

#include "scheduler/plan/placement.h"

/* Fills in all that follows `streamers`, to which it may add. If no member is left, there are no parts. */
cl_int yoke_place(struct yoke_placement *placement);
/* Whether the kernel's members have enough to do, or it is placed on a guess, so that a launch should not be
 * placed before some piece has been timed. */
bool yoke_should_await_times(const struct yoke_launch *launch);
