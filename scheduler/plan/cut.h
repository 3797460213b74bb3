/* Ways to cut a launch among members, as pure functions of numbers: no locks, no devices. */
#pragma once

#include "core/base/settings.h"

struct yoke_shares {
    uint32_t of[YOKE_MAX_MEMBERS]; /* By member, in any unit. */
};

/* The members that have a share, as bits. */
uint32_t yoke_takers(const struct yoke_shares *shares);

/* A choice is a member, or any split. */
enum { YOKE_CHOICE_SPLIT = YOKE_MAX_MEMBERS, YOKE_CHOICE_COUNT };

/* A launch cut into chunks along one dimension. */
struct yoke_cut {
    unsigned part_count;
    struct yoke_chunk {
        unsigned member;
        uint64_t first, count; /* Groups. */
    } parts[YOKE_MAX_MEMBERS];
};

/* A member whose share comes to no group gets no part. At least one share is not 0. */
struct yoke_cut yoke_cut_by_shares(uint64_t groups, const struct yoke_shares *shares);
/* Two to four parts on members of the set `members`, not all on one. There are two groups and members or
 * more. */
struct yoke_cut yoke_cut_at_random(uint64_t groups, uint32_t members, uint64_t *random);
/* The index of one of the bits of `set`. */
unsigned yoke_pick_at_random(uint32_t set, uint64_t *random);

/* Shares with which members that would take `alone_ns` each for the whole end together; 0 stands for
 * "cannot". */
struct yoke_shares yoke_balance(const double alone_ns[YOKE_MAX_MEMBERS]);

/* Shares that even out parts which took `part_ns` each under `shares`. */
struct yoke_shares yoke_rebalance(const struct yoke_shares *shares, const double part_ns[YOKE_MAX_MEMBERS]);

/* Each chunk costs some idle time, so a shorter launch is not shared out dynamically. */
#define YOKE_WORTH_SELF_SCHEDULING_NS 2000000.0

/* A launch that is shared out as it goes. */
struct yoke_table {
    uint64_t chunks_left;
    double chunk_ns[YOKE_MAX_MEMBERS]; /* By member, moves included; 0 for one that takes no part. */
};

/* Of its fair share of what is left, a member takes one part in this many, by how well its speed is known. */
enum yoke_caution { YOKE_SPEED_KNOWN = 2, YOKE_SPEED_IRREGULAR = 8, YOKE_SPEED_GUESSED = 32 };

/* How many chunks an idle member should take; 0 if the others would end sooner without it. It takes at least
 * `fewest`, which take as long as one would. */
uint64_t yoke_next_chunk(const struct yoke_table *table, unsigned member, enum yoke_caution caution,
                         uint64_t fewest);
