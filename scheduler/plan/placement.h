/* Who runs which part of a launch, and which splits are legal.
 * Under the scheduler's lock. */
#pragma once

#include "scheduler/plan/shapes.h"

struct yoke_placement {
    struct yoke_launch *launch;
    yoke_members members;   /* Those that have not been found to lack room. */
    yoke_members streamers; /* Those that can hold only a chunk's bytes at a time. */
    yoke_members spreaders; /* Those that cannot hold the stores whole, and have not failed to hold a part. */
    bool is_resident; /* It has nothing to move. Then `whole` is only its bindings, and there is no shape. */
    struct yoke_shape *shape;
    const struct yoke_footprint *whole;

    struct yoke_plan plan;
    const struct yoke_footprint *footprints[YOKE_MAX_MEMBERS]; /* Of the parts' own rows. */
    const char *why_whole;                                     /* Static; NULL if there are several parts. */
    bool lacked_memory;
};

static inline const struct yoke_member *yoke_part_member(const struct yoke_placement *placement,
                                                         unsigned part) {
    return &yoke_machine.members[placement->plan.parts[part].member];
}

/* NULL if there is no memory. */
const struct yoke_footprint *yoke_footprint_of_rows(struct yoke_placement *placement, unsigned axis,
                                                    struct yoke_range rows);
/* False then too, or if there is one row. */
bool yoke_halve(struct yoke_placement *placement, unsigned axis, const struct yoke_footprint *out_halves[2]);
/* Finds the shape's best cut, unless that has been done. */
void yoke_examine(struct yoke_placement *placement);
/* What keeps a launch in one memory, or NULL. */
const char *yoke_tie_of(const struct yoke_launch *launch);
/* The members that may share the launch. If they are fewer than two, `why_whole` says why. */
yoke_members yoke_sharers(struct yoke_placement *placement);
/* Whether one member may run it as chunks, one after another, each of which touches its own bytes. */
bool yoke_can_slice(struct yoke_placement *placement);
/* Finds the footprints of the plan's parts. False, with `why_whole`, if their writes could not be put
 * together.
 */
bool yoke_adopt_plan(struct yoke_placement *placement);
void yoke_keep_whole(struct yoke_placement *placement, unsigned member);

/* Adds what the parts on one node may write of a use's store, widened to whole units of its writes. */
void yoke_add_written(const struct yoke_placement *placement, unsigned use, const struct yoke_node *node,
                      struct yoke_region *set);
/* The bytes of that store which may be written in two memories. */
void yoke_find_overlap(const struct yoke_placement *placement, unsigned use, struct yoke_region *out_overlap);
