/* How long the parts of a launch take together. A pure function of numbers. */
#pragma once

#include <stdbool.h>

/* What one part of a launch asks of its member, its link and the host's cores. */
struct yoke_demand {
    double run_ns;
    double in_ns, out_ns;           /* On the link. */
    double in_core_ns, out_core_ns; /* On all the host's cores, which copy. */
    bool is_on_host;                /* It runs on those cores too. */
    bool overlaps;                  /* Its link is at work while it runs, not before and after. */
};

/* When the last of the parts will have ended. */
double yoke_span_of(const struct yoke_demand *parts, unsigned count);
