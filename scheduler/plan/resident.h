/* Launches that have nothing to move. Their bindings order them well enough, so they need no footprint. Under
 * the scheduler's lock. */
#pragma once

#include "scheduler/plan/shapes.h"

/* If the whole launch is such a one on the member: its bindings in the form of a footprint, which lasts until
 * the kernel's next launch is planned. Otherwise NULL. */
const struct yoke_footprint *yoke_bindings_if_resident(const struct yoke_launch *launch,
                                                       const struct yoke_member *member);
