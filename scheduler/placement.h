/* Decides who runs which part of a launch: what may be split, and what the policy makes of that.
 * Under the graph's lock. */
#pragma once

#include "scheduler/history.h"

struct yoke_placement {
    struct yoke_launch *launch;
    yoke_members members;   /* Those that have not been found to lack room. */
    yoke_members streamers; /* Those that can hold only a slab's bytes at a time. */
    bool is_resident; /* It has nothing to move. Then `whole` is only its bindings, and there is no shape. */
    struct yoke_shape *shape;
    const struct yoke_footprint *whole;

    unsigned dimension; /* Of the cut. */
    unsigned part_count;
    struct yoke_part {
        const struct yoke_member *member;
        const struct yoke_footprint *footprint;
    } parts[YOKE_MAX_MEMBERS];
    bool is_dynamic;       /* The parts only name the members, which take slabs as they become idle. */
    bool passes_through;   /* And each slab's bytes cross its member's link, both ways. */
    const char *why_whole; /* Static; NULL if there are several parts. */
    bool lacked_memory;
};

/* Fills in all that follows `streamers`, to which it may add. If no member is left, there are no parts. */
cl_int yoke_place(struct yoke_placement *placement);

/* For policies. */

/* The members that may share the launch. If they are fewer than two, `why_whole` says why. */
yoke_members yoke_sharers(struct yoke_placement *placement);
/* Whether one member may run it as slabs, one after another, each of which touches its own bytes. */
bool yoke_can_slice(struct yoke_placement *placement);
/* Whether its large buffers come from the host's maps and go back to them at every launch, each slab having
 * its own bytes. A new cut then moves no more than the old. */
bool yoke_passes_through(struct yoke_placement *placement);
/* False, with `why_whole`, if the parts' writes could not be put together. */
bool yoke_split_by_shares(struct yoke_placement *placement, const struct yoke_shares *shares);
void yoke_keep_whole(struct yoke_placement *placement, unsigned member);
/* The uses, as bits, that pass through windows on the member. */
uint64_t yoke_windowed_uses(const struct yoke_placement *placement, const struct yoke_member *member);

void yoke_place_by_cost(struct yoke_placement *placement);
/* The member on which that would keep the launch without weighing it, if it has nothing to move there; or
 * NULL. */
const struct yoke_member *yoke_last_choice(const struct yoke_placement *placement);
void yoke_repeat_last_choice(struct yoke_placement *placement);
