/* The print buffer of a launch (compiler/abi.h). It is large, so only its header is cleared, and only what
 * the kernel has used of it comes home. */
#pragma once

#include "scheduler/plan/launch.h"

/* For a launch on any of `members`. NULL if there is no memory. Needs no lock. */
struct yoke_store *yoke_print_buffer_create(yoke_members members);

/* For `plan`: before the launch's pieces on `member`, and after them. */
cl_int yoke_plan_print_start(struct yoke_launch *launch, const struct yoke_member *member);
cl_int yoke_plan_print_end(struct yoke_launch *launch);
