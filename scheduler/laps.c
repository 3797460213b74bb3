#include "scheduler/laps.h"

#include <math.h>

/* The first lap of a choice moves the data there. Of each two after it the shorter counts, so one stall is
 * passed over. */
enum { FIRST_COUNTED = 3 };
/* A price is averaged over this many laps. */
enum { MEMORY = 4 };
/* An old price is forgotten over twice as many laps as the loop has run, as its first ones are cold, and
 * over at most this many. Trials then cost about FIRST_COUNTED parts in as many. */
enum { LONGEST_MEMORY = 200 };

void yoke_laps_note(struct yoke_laps *laps, unsigned choice, double ns) {
    laps->in_a_row = choice == laps->choice ? laps->in_a_row : 0;
    laps->in_a_row += laps->in_a_row <= FIRST_COUNTED;
    laps->count += 2 * laps->count < LONGEST_MEMORY;
    if (laps->in_a_row >= FIRST_COUNTED)
        laps->ns[choice] +=
            (fmin(ns, laps->latest_ns) - laps->ns[choice]) / (laps->in_a_row == FIRST_COUNTED ? 1 : MEMORY);
    laps->choice = choice;
    laps->latest_ns = ns;
}

/* No choice is expected to come closer to the model than a member alone has. */
static double least_excess(const struct yoke_laps *laps, const double *modelled_ns) {
    double least = INFINITY;
    for (unsigned member = 0; member < YOKE_MAX_MEMBERS; member++)
        if (laps->ns[member] > 0 && modelled_ns[member] > 0)
            least = fmin(least, laps->ns[member] / modelled_ns[member]);
    return isinf(least) ? 1 : fmax(least, 1);
}

void yoke_laps_correct(struct yoke_laps *laps, const double modelled_ns[YOKE_CHOICE_COUNT],
                       double out_ns[YOKE_CHOICE_COUNT]) {
    double excess = least_excess(laps, modelled_ns);
    /* Prices that sank during a trial would end it before it had measured anything. */
    bool is_trial = laps->in_a_row < FIRST_COUNTED;
    for (unsigned choice = 0; choice < YOKE_CHOICE_COUNT; choice++) {
        double hoped_ns = excess * modelled_ns[choice];
        double *ns = &laps->ns[choice];
        if (!is_trial && choice != laps->choice && hoped_ns > 0 && *ns > hoped_ns)
            *ns -= (*ns - hoped_ns) / (2 * laps->count);
        out_ns[choice] = (*ns > 0 ? *ns : hoped_ns) - modelled_ns[choice];
    }
}
