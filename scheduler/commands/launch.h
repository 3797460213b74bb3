/* Takes a launch: has it placed, finds it room, and has its steps planned. */
#pragma once

#include "scheduler/plan/launch.h"

/* Makes a task of one whose history is set. */
void yoke_launch_init(struct yoke_launch *launch);
/* These go by the stated speeds alone, and need no lock. A member that cannot hold the buffers streams them.
 */
double yoke_guess_alone_ns(const struct yoke_launch *launch, const struct yoke_member *member);
/* Whether it would run for longer on the member than its buffers take to get there. */
bool yoke_is_compute_bound(const struct yoke_launch *launch, const struct yoke_member *member);
