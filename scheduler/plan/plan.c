#include "scheduler/plan/plan.h"

#include <assert.h>

#include "core/base/arithmetic.h"

enum { MOST_RANDOM_PARTS = 4 };

/* It begins where the last ends. */
static void add_part(struct yoke_plan *plan, unsigned member, uint64_t end) {
    uint64_t begin = plan->part_count ? plan->parts[plan->part_count - 1].own.end : 0;
    assert(begin < end);
    plan->steals = false;
    plan->parts[plan->part_count++] =
        (struct yoke_part){member, .own = {begin, end}, .max_chunk = end - begin};
}

void yoke_plan_whole(struct yoke_plan *out_plan, uint64_t rows, unsigned member) {
    out_plan->part_count = 0;
    add_part(out_plan, member, rows);
}

void yoke_plan_by_shares(struct yoke_plan *out_plan, uint64_t rows, const struct yoke_shares *shares) {
    __extension__ unsigned __int128 total = 0;
    for (unsigned member = 0; member < YOKE_MAX_MEMBERS; member++)
        total += shares->of[member];
    assert(total);
    out_plan->part_count = 0;
    __extension__ unsigned __int128 so_far = 0;
    for (uint64_t member = 0, first = 0; first < rows; member++) {
        so_far += shares->of[member];
        uint64_t end = (uint64_t)((so_far * rows + total / 2) / total);
        if (end > first)
            add_part(out_plan, (unsigned)member, end);
        first = end;
    }
}

void yoke_round_cuts(struct yoke_plan *plan, uint64_t granule) {
    for (struct yoke_part *part = plan->parts; granule > 1 && part + 1 < plan->parts + plan->part_count;
         part++) {
        uint64_t cut = (part->own.end + granule / 2) / granule * granule;
        if (cut <= part->own.begin || cut >= part[1].own.end)
            continue;
        part->own.end = part[1].own.begin = cut;
        part->max_chunk = yoke_length(part->own);
        part[1].max_chunk = yoke_length(part[1].own);
    }
}

unsigned yoke_pick_at_random(uint32_t set, uint64_t *random) {
    for (uint64_t skipped = yoke_random(random) % (unsigned)__builtin_popcount(set); skipped; skipped--)
        set &= set - 1;
    return (unsigned)__builtin_ctz(set);
}

void yoke_plan_at_random(struct yoke_plan *out_plan, uint64_t rows, uint32_t members, uint64_t *random) {
    out_plan->part_count = 0;
    uint32_t others = members;
    uint64_t end = 0;
    for (uint64_t left = yoke_min(2 + yoke_random(random) % (MOST_RANDOM_PARTS - 1), rows); left--;) {
        end = left ? end + 1 + yoke_random(random) % (rows - end - left) : rows;
        unsigned member = yoke_pick_at_random(others, random);
        add_part(out_plan, member, end);
        others = members & ~(1U << member);
    }
}

uint32_t yoke_members_of(const struct yoke_plan *plan) {
    uint32_t members = 0;
    for (unsigned i = 0; i < plan->part_count; i++)
        members |= 1U << plan->parts[i].member;
    return members;
}
