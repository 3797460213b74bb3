#include "scheduler/plan/extents.h"

#include "core/base/arithmetic.h"
#include "memory/host.h"

/* A new extent has this share more on each side, for other kernels' halos and for cuts that move a little. */
enum { SLACK_DIVISOR = 32 };

double yoke_most_share(const struct yoke_placement *placement, const struct yoke_member *member,
                       uint64_t set_bytes) {
    uint64_t all = 0;
    uint64_t whole = 0;
    for (unsigned i = 0; i < placement->whole->use_count; i++) {
        uint64_t size = yoke_block_size(yoke_store_of(placement->launch, &placement->whole->uses[i])->size);
        all += size;
        whole += yoke_is_among(placement->shape->narrowing, i) ? 0 : size;
    }
    uint64_t shared = yoke_max(all, set_bytes) - whole;
    bool can = placement->spreaders >> member->index & 1 && shared && whole < member->node->capacity;
    return can ? (double)(member->node->capacity - whole) / (double)shared / (1 + 4.0 / SLACK_DIVISOR) : 0;
}

struct yoke_extents yoke_extents_of(const struct yoke_placement *placement, unsigned part, unsigned use) {
    uint64_t size = yoke_store_of(placement->launch, &placement->whole->uses[use])->size;
    yoke_members bit = 1U << placement->plan.parts[part].member;
    if (!(placement->spreaders & ~placement->streamers & bit) ||
        !yoke_is_among(placement->shape->narrowing, use))
        return (struct yoke_extents){{0, size}, {0, size}};
    struct yoke_range hull = yoke_use_hull(&placement->footprints[part]->uses[use]);
    hull = (struct yoke_range){hull.begin / YOKE_BUFFER_ALIGNMENT * YOKE_BUFFER_ALIGNMENT,
                               yoke_min(yoke_round_up(hull.end, YOKE_BUFFER_ALIGNMENT), size)};
    uint64_t slack = yoke_round_up(yoke_length(hull) / SLACK_DIVISOR + 1, YOKE_BUFFER_ALIGNMENT);
    return (struct yoke_extents){
        hull, {hull.begin - yoke_min(slack, hull.begin), yoke_min(hull.end + slack, size)}};
}

void yoke_spread(struct yoke_placement *placement) {
    const struct yoke_plan *plan = &placement->plan;
    /* A random plan may give a member two parts. */
    if (plan->part_count == 1 || plan->steals ||
        (unsigned)__builtin_popcount(yoke_members_of(plan)) < plan->part_count)
        return;
    for (unsigned part = 0; part < plan->part_count; part++) {
        const struct yoke_member *member = yoke_part_member(placement, part);
        yoke_members bit = placement->spreaders & 1U << member->index;
        placement->streamers &= ~bit;
        uint64_t size = 0;
        for (unsigned use = 0; bit && use < placement->whole->use_count; use++)
            size += yoke_block_size(yoke_length(yoke_extents_of(placement, part, use).wanted));
        placement->streamers |= size > member->node->capacity ? bit : 0;
    }
    /* Beside a streamer, every part goes chunk by chunk, and a chunk's footprint may reach beyond its part's.
     */
    if (yoke_members_of(plan) & placement->streamers)
        placement->streamers |= placement->spreaders;
}
