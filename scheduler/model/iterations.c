#include "scheduler/model/iterations.h"

#include <math.h>

/* The first iteration of a choice moves the data there. Of each two after it the shorter counts, so one stall
 * is passed over. */
enum { FIRST_COUNTED = 3 };
/* A price is averaged over this many iterations. */
enum { MEMORY = 4 };
/* An old price is forgotten over twice as many iterations as the loop has run, as its first ones are cold,
 * and over at most this many. Trials then cost about FIRST_COUNTED parts in as many. */
enum { LONGEST_MEMORY = 200 };

void yoke_iterations_note(struct yoke_iterations *iterations, unsigned choice, double ns) {
    iterations->in_a_row = choice == iterations->choice ? iterations->in_a_row : 0;
    iterations->in_a_row += iterations->in_a_row <= FIRST_COUNTED;
    iterations->count += 2 * iterations->count < LONGEST_MEMORY;
    if (iterations->in_a_row >= FIRST_COUNTED)
        iterations->ns[choice] += (fmin(ns, iterations->latest_ns) - iterations->ns[choice]) /
                                  (iterations->in_a_row == FIRST_COUNTED ? 1 : MEMORY);
    iterations->choice = choice;
    iterations->latest_ns = ns;
}

/* No choice is expected to come closer to the model than a member alone has. */
static double least_excess(const struct yoke_iterations *iterations, const double *modelled_ns) {
    double least = INFINITY;
    for (unsigned member = 0; member < YOKE_MAX_MEMBERS; member++)
        if (iterations->ns[member] > 0 && modelled_ns[member] > 0)
            least = fmin(least, iterations->ns[member] / modelled_ns[member]);
    return isinf(least) ? 1 : fmax(least, 1);
}

void yoke_iterations_correct(struct yoke_iterations *iterations, const double modelled_ns[YOKE_CHOICE_COUNT],
                             double out_ns[YOKE_CHOICE_COUNT]) {
    double excess = least_excess(iterations, modelled_ns);
    /* Prices that sank during a trial would end it before it had measured anything. */
    bool is_trial = iterations->in_a_row < FIRST_COUNTED;
    for (unsigned choice = 0; choice < YOKE_CHOICE_COUNT; choice++) {
        double hoped_ns = excess * modelled_ns[choice];
        double *ns = &iterations->ns[choice];
        if (!is_trial && choice != iterations->choice && hoped_ns > 0 && *ns > hoped_ns)
            *ns -= (*ns - hoped_ns) / (2 * iterations->count);
        out_ns[choice] = (*ns > 0 ? *ns : hoped_ns) - modelled_ns[choice];
    }
}
