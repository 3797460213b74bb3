/* The cost model: guesses from the compiler's and the modules' figures, corrected by what normal execution
 * measures. Under the scheduler's lock. */
#pragma once

#include "scheduler/model/demand.h"
#include "scheduler/model/history.h"
#include "scheduler/model/link.h"
#include "scheduler/plan/access.h"

/* A piece shorter than this is mostly overhead. */
#define YOKE_BRIEF_NS 50000.0

/* Returns the time over what was expected. */
double yoke_cost_learn_piece(struct yoke_launch *launch, const struct yoke_member *member, bool is_shared,
                             double groups, uint64_t ns);
/* One chunk of uneven work says little about the rest. This has models learned from each member's total, when
 * the launch ends. */
void yoke_cost_sum_chunks(struct yoke_launch *launch);

double yoke_run_ns(const struct yoke_launch *launch, const struct yoke_member *member, bool is_shared,
                   double groups);
int yoke_size_class(const struct yoke_launch *launch);
/* How often the member has been timed on launches of about this size. */
unsigned yoke_cost_samples(const struct yoke_launch *launch, const struct yoke_member *member,
                           bool is_shared);
/* Takes the member to be faster than it has seemed, and never timed, until it is timed again. `is_bold`: and
 * at least as fast as it states. */
void yoke_cost_put_on_trial(const struct yoke_launch *launch, const struct yoke_member *member,
                            bool is_shared, bool is_bold);
/* The same, if it has seemed to miss its guess by far more than `peer` has: it is taken to miss it as much.
 * Unless a trial `is_cheap`, that happens once, and only for a gross miss. */
void yoke_cost_reset_outlier(const struct yoke_launch *launch, const struct yoke_member *member,
                             const struct yoke_member *peer, bool is_cheap);
/* The same for a CPU's model in a split, which is taken to be that of `peer` alone. */
void yoke_cost_put_sharing_on_trial(const struct yoke_launch *launch, const struct yoke_member *member,
                                    const struct yoke_member *peer);

struct yoke_cost {
    struct yoke_demand now, steady;
    double unexplained_ns; /* Of the moves it needs now, those that the program's own writes do not account
                              for. */
};

/* What it would cost `member` to run the box of `footprint`. `windowed` are the uses that it would stream. */
struct yoke_cost yoke_cost_of(const struct yoke_launch *launch, const struct yoke_member *member,
                              const struct yoke_footprint *footprint, uint64_t windowed, bool is_shared);
