#include "scheduler/policy.h"

#include "core/base/arithmetic.h"

/* Shares are in these steps, so that noise in the costs does not make a new cut, with new footprints. */
enum { SHARE_STEPS = 64, SMALLEST_SHARE = 2, MOST_RANDOM_PARTS = 4 };
/* An option must run this much faster to be worth moving to: less is within the noise of measuring. */
#define WORTHWHILE 0.95

struct yoke_cut yoke_cut_by_shares(uint64_t groups, const struct yoke_shares *shares) {
    __extension__ unsigned __int128 total = 0;
    for (unsigned member = 0; member < YOKE_MAX_MEMBERS; member++)
        total += shares->of[member];
    struct yoke_cut cut = {0};
    __extension__ unsigned __int128 so_far = 0;
    for (uint64_t member = 0, first = 0; first < groups; member++) {
        so_far += shares->of[member];
        uint64_t end = (uint64_t)((so_far * groups + total / 2) / total);
        if (end > first)
            cut.parts[cut.part_count++] = (struct yoke_slab){(unsigned)member, first, end - first};
        first = end;
    }
    return cut;
}

unsigned yoke_pick_at_random(uint32_t set, uint64_t *random) {
    for (uint64_t skipped = yoke_random(random) % (unsigned)__builtin_popcount(set); skipped; skipped--)
        set &= set - 1;
    return (unsigned)__builtin_ctz(set);
}

struct yoke_cut yoke_cut_at_random(uint64_t groups, uint32_t members, uint64_t *random) {
    struct yoke_cut cut = {.part_count =
                               (unsigned)yoke_min(2 + yoke_random(random) % (MOST_RANDOM_PARTS - 1), groups)};
    uint64_t first = 0;
    for (unsigned i = 0; i < cut.part_count; i++) {
        uint64_t room = groups - first - (cut.part_count - 1 - i);
        uint64_t count = i + 1 == cut.part_count ? room : 1 + yoke_random(random) % room;
        uint32_t others = i ? members & ~(1U << cut.parts[i - 1].member) : members;
        cut.parts[i] = (struct yoke_slab){yoke_pick_at_random(others, random), first, count};
        first += count;
    }
    return cut;
}

struct yoke_shares yoke_balance(const double alone_ns[YOKE_MAX_MEMBERS]) {
    double total = 0;
    for (unsigned member = 0; member < YOKE_MAX_MEMBERS; member++)
        total += alone_ns[member] > 0 ? 1 / alone_ns[member] : 0;
    struct yoke_shares shares = {0};
    for (unsigned member = 0; member < YOKE_MAX_MEMBERS; member++) {
        double steps = alone_ns[member] > 0 ? SHARE_STEPS / alone_ns[member] / total + 0.5 : 0;
        shares.of[member] = steps >= SMALLEST_SHARE ? (uint32_t)steps : 0;
    }
    return shares;
}

unsigned yoke_choose(const struct yoke_option *options, unsigned count, double *regret) {
    unsigned soonest = 0;
    unsigned fastest = 0;
    for (unsigned i = 1; i < count; i++) {
        if (options[i].run_ns + options[i].move_ns < options[soonest].run_ns + options[soonest].move_ns)
            soonest = i;
        if (options[i].run_ns < options[fastest].run_ns)
            fastest = i;
    }
    if (options[fastest].run_ns > WORTHWHILE * options[soonest].run_ns) {
        *regret = 0;
        return soonest;
    }
    *regret += options[soonest].run_ns + options[soonest].move_ns - options[fastest].run_ns;
    if (*regret < options[fastest].move_ns)
        return soonest;
    *regret = 0;
    return fastest;
}
