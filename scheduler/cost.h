/* The cost model: guesses from the compiler's and the modules' figures, replaced by what normal execution
 * measures. Under the graph's lock. */
#pragma once

#include "scheduler/history.h"

void yoke_cost_learn_link(const struct yoke_node *node, uint64_t bytes, uint64_t ns);
void yoke_cost_learn_piece(struct yoke_history *history, const struct yoke_member *member, double items,
                           uint64_t ns);

/* What it would cost `member` to run the box of `footprint`. */
struct yoke_option yoke_cost_of(const struct yoke_launch *launch, const struct yoke_member *member,
                                const struct yoke_footprint *footprint);
