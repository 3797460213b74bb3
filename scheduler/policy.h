/* The policies' choices, as pure functions of numbers: no locks, no devices. */
#pragma once

#include "core/base/settings.h"

struct yoke_shares {
    uint32_t of[YOKE_MAX_MEMBERS]; /* By member, in any unit. */
};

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

/* One way to run a launch. */
struct yoke_option {
    double run_ns;  /* Paid at every launch. */
    double move_ns; /* Paid once, to bring the data. */
};

/* Takes the option that ends soonest, until what that has lost against the one that runs fastest would have
 * paid for moving there. `regret` carries that loss from launch to launch. Ties go to the earlier option. */
unsigned yoke_choose(const struct yoke_option *options, unsigned count, double *regret);
