/* Times whole iterations of a working set's loop. The simulator sums the parts of one, and misses how they
 * get in each other's way; the time that it all took misses nothing.
 *
 * An iteration runs from one launch of the loop's longest kernel to its next. */
#pragma once

#include "scheduler/plan/plan.h"
#include "scheduler/policy/rule.h"

/* All is 0 at first. */
struct yoke_iterations {
    /* As launches are planned. */
    const void *longest; /* Stands for that kernel. */
    double longest_ns, since_ns;
    /* As they end. */
    unsigned choice;
    unsigned stay; /* In iterations. */
    bool is_typical, has_sample;
    double measured_ns, simulated_ns, stay_ns;
    uint32_t clock;
    struct yoke_estimate estimates[YOKE_CHOICE_COUNT]; /* Over the simulator's steady prices. */
};

/* For each launch that is planned. Returns whether it ends an iteration. */
bool yoke_iterations_count(struct yoke_iterations *iterations, const void *kernel, double ns);
/* `ns` is the time in which anything was under way, since the last launch ended. */
void yoke_iterations_learn(struct yoke_iterations *iterations, const struct yoke_receipt *receipt, double ns);
/* `exposure` is the share of the price that is not arithmetic, which is where the simulator may miss. */
struct yoke_forecast yoke_forecast_iteration(const struct yoke_iterations *iterations, unsigned choice,
                                             unsigned choice_count, double exposure);
/* Whether the latest stay with the choice has given a sample, or has had its chance to. */
bool yoke_has_been_timed(const struct yoke_iterations *iterations, unsigned choice);
