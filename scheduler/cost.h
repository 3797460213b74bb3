/* The cost model: guesses from the compiler's and the modules' figures, replaced by what normal execution
 * measures. Under the graph's lock. */
#pragma once

#include "scheduler/history.h"

void yoke_cost_learn_link(const struct yoke_node *node, uint64_t bytes, uint64_t ns);
void yoke_cost_learn_piece(struct yoke_history *history, const struct yoke_member *member, double items,
                           uint64_t ns);

struct yoke_cost {
    double run_ns;  /* At every launch, side by side with other members. */
    double host_ns; /* At every launch, in the program's own writes and reads, which wait for each other. */
    double move_ns; /* Once. */
};

/* What it would cost `member` to run the box of `footprint`. */
struct yoke_cost yoke_cost_of(const struct yoke_launch *launch, const struct yoke_member *member,
                              const struct yoke_footprint *footprint, bool is_split);
