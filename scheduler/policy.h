/* The policies' choices, as pure functions of numbers: no locks, no devices. */
#pragma once

#include "core/base/settings.h"

struct yoke_shares {
    uint32_t of[YOKE_MAX_MEMBERS]; /* By member, in any unit. */
};

/* The members that have a share, as bits. */
uint32_t yoke_takers(const struct yoke_shares *shares);

/* A launch cut into slabs along one dimension. */
struct yoke_cut {
    unsigned part_count;
    struct yoke_slab {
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

/* What one part of a launch asks of its member, its link and the host's cores. */
struct yoke_demand {
    double run_ns;
    double in_ns, out_ns;           /* On the link. */
    double in_core_ns, out_core_ns; /* On all the host's cores, which copy. */
    bool is_on_host;                /* It runs on those cores too. */
    bool overlaps;                  /* Its link is at work while it runs, not before and after. */
};

/* When the last of the parts will have ended. */
double yoke_span_of(const struct yoke_demand *parts, unsigned count);

/* A choice is a member, or any split. */
enum { YOKE_CHOICE_SPLIT = YOKE_MAX_MEMBERS, YOKE_CHOICE_COUNT };

/* One way to run a launch. */
struct yoke_option {
    double now_ns;    /* This time, with the data where it is. */
    double steady_ns; /* Each time, once the data has settled. */
};

/* Takes the option that ends soonest, until what that has lost against the one that is fastest in the long
 * run would have paid for moving there. `regret` carries that loss from launch to launch. Ties go to the
 * earlier option. */
unsigned yoke_choose(const struct yoke_option *options, unsigned count, double *regret);

/* A launch that is shared out as it goes. */
struct yoke_table {
    uint64_t slabs_left;
    double slab_ns[YOKE_MAX_MEMBERS]; /* By member, moves included; 0 for one that takes no part. */
};

/* Of its fair share of what is left, a member takes one part in this many, by how well its speed is known. */
enum yoke_caution { YOKE_PACE_KNOWN = 2, YOKE_PACE_IRREGULAR = 8, YOKE_PACE_GUESSED = 32 };

/* How many slabs an idle member should take; 0 if the others would end sooner without it. It takes at least
 * `fewest`, which take as long as one would. */
uint64_t yoke_deal(const struct yoke_table *table, unsigned member, enum yoke_caution caution,
                   uint64_t fewest);
