/* Who runs which part of a launch, and which splits are legal.
 * Under the scheduler's lock. */
#pragma once

#include "scheduler/plan/cut.h"
#include "scheduler/plan/shapes.h"

struct yoke_placement {
    struct yoke_launch *launch;
    yoke_members members;   /* Those that have not been found to lack room. */
    yoke_members streamers; /* Those that can hold only a chunk's bytes at a time. */
    bool is_resident; /* It has nothing to move. Then `whole` is only its bindings, and there is no shape. */
    struct yoke_shape *shape;
    const struct yoke_footprint *whole;

    unsigned dimension; /* Of the cut. */
    unsigned part_count;
    struct yoke_part {
        const struct yoke_member *member;
        const struct yoke_footprint *footprint;
    } parts[YOKE_MAX_MEMBERS];
    bool is_dynamic;       /* The parts only name the members, which take chunks as they become idle. */
    bool passes_through;   /* And each chunk's bytes cross its member's link, both ways. */
    const char *why_whole; /* Static; NULL if there are several parts. */
    bool lacked_memory;
};

/* Finds the shape's best cut, unless that has been done. */
void yoke_examine(struct yoke_placement *placement);
/* What keeps a launch in one memory, or NULL. */
const char *yoke_tie_of(const struct yoke_launch *launch);
/* The members that may share the launch. If they are fewer than two, `why_whole` says why. */
yoke_members yoke_sharers(struct yoke_placement *placement);
/* Whether one member may run it as chunks, one after another, each of which touches its own bytes. */
bool yoke_can_slice(struct yoke_placement *placement);
/* Whether its large buffers come from the host's maps and go back to them at every launch, each chunk having
 * its own bytes. A new cut then moves no more than the old. */
bool yoke_passes_through(struct yoke_placement *placement);
/* False, with `why_whole`, if the parts' writes could not be put together. */
bool yoke_split_by_shares(struct yoke_placement *placement, const struct yoke_shares *shares);
bool yoke_split_by_cut(struct yoke_placement *placement, const struct yoke_cut *cut, unsigned dimension);
void yoke_keep_whole(struct yoke_placement *placement, unsigned member);
/* The uses, as bits, that pass through windows on the member. */
uint64_t yoke_windowed_uses(const struct yoke_placement *placement, const struct yoke_member *member);

static inline bool yoke_is_windowed(uint64_t windowed, unsigned use) {
    return use < 64 && windowed >> use & 1;
}

/* Adds what the parts on one node may write of a use's store, widened to whole units of its writes. */
void yoke_add_written(const struct yoke_placement *placement, unsigned use, const struct yoke_node *node,
                      struct yoke_region *set);
/* The bytes of that store which may be written in two memories, and how many they are. */
void yoke_find_overlap(const struct yoke_placement *placement, unsigned use, struct yoke_region *out_overlap);
uint64_t yoke_overlap_size(const struct yoke_placement *placement, unsigned use);
