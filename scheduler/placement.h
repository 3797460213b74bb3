/* Decides who runs which part of a launch: what may be split, and what the policy makes of that. */
#pragma once

#include "scheduler/history.h"

enum { YOKE_REASON_SIZE = 128 };

struct yoke_placement {
    unsigned part_count;
    struct yoke_part {
        const struct yoke_member *member;
        const struct yoke_footprint *footprint;
    } parts[YOKE_MAX_MEMBERS];
    const char *why_whole; /* Static, or `reason`; NULL if there are several parts. */
    char reason[YOKE_REASON_SIZE];
};

/* Under the graph's lock. `members` is not empty. */
cl_int yoke_place(const struct yoke_launch *launch, yoke_members members,
                  struct yoke_placement *out_placement);
