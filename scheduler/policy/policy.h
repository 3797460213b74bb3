/* The `adaptive` and `single` policies: numbers in, a plan out. Nothing in this folder has a lock or a clock,
 * or knows of the graph or of memory. */
#pragma once

#include "scheduler/policy/iterations.h"
#include "scheduler/policy/simulator.h"

/* What is kept about a working set. All is 0 at first. */
struct yoke_layout {
    uint64_t serial; /* Changes with the home, and is no other layout's. */
    struct yoke_accounts accounts;
    struct yoke_iterations iterations;
    unsigned host_use;                /* How the host moved the data in the iterations that were timed. */
    struct yoke_shares cut, balanced; /* That all its kernels share; and the best for them together. */
    struct yoke_slope slopes[YOKE_MAX_MEMBERS]; /* Summed over the latest iterations. */
    struct yoke_shares of_sums, of_longest;     /* `balanced` evens out those, or the longest kernel. */
    double lead_ns;                             /* What the second would lately have saved. */
};

/* The latest for a kernel and class of size. All is 0 at first. */
struct yoke_decision {
    uint64_t layout_serial;
    unsigned repeats, repeats_left;
    struct yoke_receipt receipt;
    struct yoke_entry entry;
};

/* All that a decision reads and changes. */
struct yoke_case {
    const struct yoke_node_model *node;
    const struct yoke_kernel_model *kernel;
    struct yoke_layout *layout;
    struct yoke_decision *decision;
};

/* Whether any split could matter. If not, the workload needs no sharers, nor the figures for parts. */
bool yoke_may_gain_by_splitting(struct yoke_case in, const struct yoke_workload *workload);
/* Sets all of the plan but its axis and chunks. `out_quotes`, by choice, are for the log. */
void yoke_decide(struct yoke_case in, const struct yoke_workload *workload, struct yoke_plan *out_plan,
                 struct yoke_quote *out_quotes);

/* Weighing takes tens of microseconds, which a kernel's first short launches of a size could not repay. So
 * they are as if it had been decided to stay, and so is one of any length if the home is the only one of
 * `members`. There has been no decision yet. */
void yoke_presume_home(struct yoke_case in, const struct yoke_effort *effort, uint32_t members);
/* The member that would get a launch whole without a new decision, if it has nothing to move there; or -1. */
int yoke_repeatable_member(struct yoke_case in);
/* The same for a split; or NULL. */
const struct yoke_shares *yoke_repeatable_cut(struct yoke_case in);
void yoke_repeat_decision(struct yoke_case in);
/* Its launch has ended. `ns` is as for yoke_iterations_learn, and `own_ns` the part since it was planned. */
void yoke_settle(struct yoke_layout *layout, const struct yoke_receipt *receipt, double ns, double own_ns);
