/* The rule for staying or moving. A pure function of numbers. */
#pragma once

/* One way to run a launch. */
struct yoke_option {
    double now_ns;    /* This time, with the data where it is. */
    double steady_ns; /* Each time, once the data has settled. */
};

/* Takes the option that ends soonest, until what that has lost against the one that is fastest in the long
 * run would have paid for moving there. `regret` carries that loss from launch to launch. Ties go to the
 * earlier option. */
unsigned yoke_choose(const struct yoke_option *options, unsigned count, double *regret);
