/* A member that cannot hold a launch's stores whole may still hold its part of each, with the halos. Under
 * the scheduler's lock. */
#pragma once

#include "scheduler/plan/placement.h"

/* About the largest share of the launch, and of its working set of so many bytes, that a streamer could hold.
 */
double yoke_most_share(const struct yoke_placement *placement, const struct yoke_member *member,
                       uint64_t set_bytes);
/* Those streamers of the plan that can hold their parts cease to be streamers. */
void yoke_spread(struct yoke_placement *placement);

struct yoke_extents {
    struct yoke_range least, wanted; /* Offsets that a replica has to hold, and that a new one should. */
};

struct yoke_extents yoke_extents_of(const struct yoke_placement *placement, unsigned part, unsigned use);
