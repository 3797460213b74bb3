#include "scheduler/model/demand.h"

#include <math.h>

/* The share of the shorter of two overlapping things that the start and end of a pipeline still expose. */
#define EXPOSED 0.0625

double yoke_span_of(const struct yoke_demand *parts, unsigned count) {
    struct yoke_demand all = {0}; /* Links side by side, the cores in turn. */
    for (const struct yoke_demand *part = parts; part < parts + count; part++) {
        all.in_core_ns += part->in_core_ns;
        all.out_core_ns += part->out_core_ns;
        all.overlaps |= part->overlaps;
        all.in_ns = fmax(all.in_ns, part->in_ns);
        all.out_ns = fmax(all.out_ns, part->out_ns);
        all.run_ns = fmax(all.run_ns, part->run_ns);
    }
    if (!all.overlaps)
        return fmax(all.in_ns, all.in_core_ns) + all.run_ns + fmax(all.out_ns, all.out_core_ns);
    double span = all.in_core_ns + all.out_core_ns;
    for (const struct yoke_demand *part = parts; part < parts + count; part++) {
        double others = part->is_on_host ? all.in_core_ns + all.out_core_ns : part->in_ns + part->out_ns;
        span = fmax(span,
                    fmax(part->run_ns, others) + (part->overlaps ? EXPOSED : 1) * fmin(part->run_ns, others));
    }
    return span;
}
