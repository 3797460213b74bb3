#include "scheduler/policy/iterations.h"

#include <math.h>

#include "scheduler/policy/constants.h"

/* A kernel that has not come back in this many times its own length has left the loop. A sample lasts this
 * part of the time that a choice has been kept, so that uneven launches are summed. */
enum { PARTS = 8 };

bool yoke_iterations_count(struct yoke_iterations *iterations, const void *kernel, double ns) {
    iterations->since_ns += ns;
    if (kernel != iterations->longest && ns < 2 * iterations->longest_ns &&
        iterations->since_ns < PARTS * iterations->longest_ns)
        return false;
    iterations->longest = kernel;
    iterations->longest_ns = ns;
    iterations->since_ns = 0;
    return true;
}

void yoke_iterations_learn(struct yoke_iterations *iterations, const struct yoke_receipt *receipt,
                           double ns) {
    iterations->measured_ns += ns;
    iterations->simulated_ns += receipt->simulated_ns;
    iterations->is_typical &= receipt->is_typical;
    if (!receipt->ends_iteration)
        return;
    bool stays = receipt->choice == iterations->choice;
    if (stays && iterations->is_typical) {
        if (iterations->measured_ns < fmax(YOKE_DECISION_NS / PARTS, iterations->stay_ns / PARTS))
            return;
        yoke_estimate_learn(&iterations->estimates[receipt->choice],
                            iterations->measured_ns / iterations->simulated_ns, 1, ++iterations->clock);
    }
    iterations->has_sample = stays && (iterations->has_sample || iterations->is_typical);
    iterations->stay = stays ? iterations->stay + (iterations->stay < PARTS) : 0;
    iterations->stay_ns = stays ? iterations->stay_ns + iterations->measured_ns : 0;
    iterations->choice = receipt->choice;
    iterations->is_typical = true;
    iterations->measured_ns = iterations->simulated_ns = 0;
}

/* No choice is expected to come closer to its price than a member alone has, but there is hope that it does.
 */
struct yoke_forecast yoke_forecast_iteration(const struct yoke_iterations *iterations, unsigned choice,
                                             unsigned choice_count, double exposure) {
    if (iterations->estimates[choice].samples)
        return yoke_forecast_of(&iterations->estimates[choice], iterations->clock, 0);
    double least = INFINITY;
    for (unsigned i = YOKE_FIRST_WHOLE; i < choice_count; i++)
        least = iterations->estimates[i].samples ? fmin(least, iterations->estimates[i].factor) : least;
    double factor = isinf(least) ? 1 : fmax(least, 1);
    double excess = exposure * (choice < YOKE_FIRST_WHOLE ? YOKE_SPLIT_EXCESS : 0);
    return (struct yoke_forecast){
        {1, factor * (1 + excess), factor * (1 + excess + exposure * 2 * YOKE_SPLIT_EXCESS)}, 0, 0};
}

bool yoke_has_been_timed(const struct yoke_iterations *iterations, unsigned choice) {
    return iterations->choice == choice &&
           (iterations->has_sample || (iterations->stay == PARTS && iterations->stay_ns > YOKE_DECISION_NS));
}
