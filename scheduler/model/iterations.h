/* Measured prices for a loop of write, launch and read. The cost model sums the parts of such an iteration,
 * and misses how the program's own copies get in each other's way; the time that the whole iteration took
 * misses nothing. Pure functions of numbers. */
#pragma once

#include "scheduler/plan/cut.h"

/* All is 0 at first. */
struct yoke_iterations {
    double ns[YOKE_CHOICE_COUNT]; /* By choice; 0 until it has been measured. */
    unsigned count;               /* Of all iterations, up to a limit. */
    unsigned choice, in_a_row;    /* Of the latest. */
    double latest_ns;
};

void yoke_iterations_note(struct yoke_iterations *iterations, unsigned choice, double ns);

/* Gives what to add to the model's price of each choice, which is 0 for one that is not on offer. Call it
 * once an iteration: a price that is no longer being measured sinks towards the model's, so that the choice
 * is tried again. */
void yoke_iterations_correct(struct yoke_iterations *iterations, const double modelled_ns[YOKE_CHOICE_COUNT],
                             double out_ns[YOKE_CHOICE_COUNT]);
