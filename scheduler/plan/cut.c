#include "scheduler/plan/cut.h"

#include <math.h>

#include "core/base/arithmetic.h"

/* Shares are in these steps, so that noise in the costs does not make a new cut, with new footprints. */
enum { SHARE_STEPS = 1024, SMALLEST_SHARE = 16, MOST_RANDOM_PARTS = 4 };

uint32_t yoke_takers(const struct yoke_shares *shares) {
    uint32_t takers = 0;
    for (unsigned member = 0; member < YOKE_MAX_MEMBERS; member++)
        takers |= shares->of[member] ? 1U << member : 0;
    return takers;
}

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
            cut.parts[cut.part_count++] = (struct yoke_chunk){(unsigned)member, first, end - first};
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
        cut.parts[i] = (struct yoke_chunk){yoke_pick_at_random(others, random), first, count};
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

struct yoke_shares yoke_rebalance(const struct yoke_shares *shares, const double part_ns[YOKE_MAX_MEMBERS]) {
    double alone_ns[YOKE_MAX_MEMBERS];
    for (unsigned member = 0; member < YOKE_MAX_MEMBERS; member++)
        alone_ns[member] = shares->of[member] ? part_ns[member] / shares->of[member] : 0;
    return yoke_balance(alone_ns);
}

uint64_t yoke_next_chunk(const struct yoke_table *table, unsigned member, enum yoke_caution caution,
                         uint64_t fewest) {
    double others = 0; /* Chunks in a nanosecond. */
    /* Only faster members can be left the last chunks: the slower ones will have stopped too. */
    double faster = 0;
    for (unsigned other = 0; other < YOKE_MAX_MEMBERS; other++)
        if (other != member && table->chunk_ns[other] > 0) {
            others += 1 / table->chunk_ns[other];
            faster += table->chunk_ns[other] < table->chunk_ns[member] ? 1 / table->chunk_ns[other] : 0;
        }
    double left = (double)table->chunks_left;
    if ((double)fewest * table->chunk_ns[member] * faster > left)
        return 0;
    double fair = left / (1 + others * table->chunk_ns[member]);
    return yoke_min(yoke_max((uint64_t)(fair / caution), fewest), table->chunks_left);
}
