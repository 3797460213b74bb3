#include "scheduler/policy/choice.h"

/* An option must run this much faster to be worth moving to: less is within the noise of measuring. */
#define WORTHWHILE 0.97

unsigned yoke_choose(const struct yoke_option *options, unsigned count, double *regret) {
    unsigned soonest = 0;
    unsigned fastest = 0;
    for (unsigned i = 1; i < count; i++) {
        soonest = options[i].now_ns < options[soonest].now_ns ? i : soonest;
        fastest = options[i].steady_ns < options[fastest].steady_ns ? i : fastest;
    }
    if (options[fastest].steady_ns > WORTHWHILE * options[soonest].steady_ns) {
        *regret = 0;
        return soonest;
    }
    *regret += options[soonest].steady_ns - options[fastest].steady_ns;
    if (*regret < options[fastest].now_ns - options[soonest].now_ns)
        return soonest;
    *regret = 0;
    return fastest;
}
