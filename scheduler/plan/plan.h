/* Who runs which work-groups of a launch, and in what chunks. Plain data, and pure functions of it.
 *
 * A whole launch is one part, and a split is several. A pipelined part has many chunks, a streamed one has
 * windows, and in a plan that `steals` the parts even themselves out as they run. */
#pragma once

#include "core/base/region.h"
#include "core/base/settings.h"

/* Of a part: those in flight, and those that are queued at the start. */
enum { YOKE_MOST_DEPTH = 4, YOKE_MOST_CHUNKS = 32 };

/* Sizes are in rows: the groups that have one index along the plan's axis. */
struct yoke_part {
    unsigned member;
    /* Chunks in flight at once. It is 0 for all parts or for none: then every chunk is queued at the start.
     */
    unsigned depth;
    struct yoke_range own;
    uint64_t max_chunk;
    uint64_t windowed, write_back; /* Masks of the launch's first 64 stores. */
    bool is_pipelined;             /* Its link is at work while it runs. */
    bool is_non_temporal;          /* With more than the host's caches hold. */
    bool is_measured;              /* The next figure is more than a guess. */
    bool is_new;                   /* It is among the kernel's first launches of its size. */
    float group_ns;                /* Its expected running time, or 0. */
    /* If the plan steals. */
    float row_ns; /* Expected, with the moves. */
    uint64_t min_chunk, first_chunk;
};

struct yoke_plan {
    unsigned axis, part_count;
    bool steals; /* A part that has run out takes rows from the far end of another's. */
    struct yoke_part parts[YOKE_MAX_MEMBERS];
};

/* What the policy wants back when the launch has ended. All is 0 if it was not asked. */
struct yoke_receipt {
    unsigned choice;
    bool ends_iteration;
    bool is_typical; /* It moves nothing into place, and its price rests on warm samples. */
    bool is_trial;
    float simulated_ns, now_ns;
    float charged_ns; /* To the budget, for being slower than the plan that it replaces. */
};

static inline uint64_t yoke_length(struct yoke_range range) {
    return range.end - range.begin;
}

static inline bool yoke_is_among(uint64_t mask, unsigned store) {
    return store < 64 && mask >> store & 1;
}

struct yoke_shares {
    uint32_t of[YOKE_MAX_MEMBERS]; /* By member, in any unit. */
};

/* These set all but the axis, with one chunk for each part. */

void yoke_plan_whole(struct yoke_plan *out_plan, uint64_t rows, unsigned member);
/* A member whose share comes to no row gets no part. At least one share is not 0. */
void yoke_plan_by_shares(struct yoke_plan *out_plan, uint64_t rows, const struct yoke_shares *shares);
/* Two to four parts on members of the set, not all on one. There are two rows and members or more. */
void yoke_plan_at_random(struct yoke_plan *out_plan, uint64_t rows, uint32_t members, uint64_t *random);

/* Moves each cut to the nearest multiple, unless that leaves a part no row. */
void yoke_round_cuts(struct yoke_plan *plan, uint64_t granule);

/* The index of one of the bits of `set`. */
unsigned yoke_pick_at_random(uint32_t set, uint64_t *random);
/* As bits. */
uint32_t yoke_members_of(const struct yoke_plan *plan);
