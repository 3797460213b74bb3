/* What a launch's footprints prove about its buffers' ends. Footprints may be wider than the truth, so being
 * outside counts only for an access that some work-item certainly makes there. */
#pragma once

#include "scheduler/footprint/evaluator.h"

/* Of one argument, in bytes from its start. */
struct yoke_bounds {
    bool is_known;
    uint64_t size;
    struct yoke_interval tolerated; /* What may be touched without harm to anything else. */
};

struct yoke_bounds_verdict {
    bool is_inside; /* Every access to a buffer is within its size. */
    /* One that goes beyond what is tolerated, and a write if there is any; else NULL. */
    const struct yoke_access *stray;
    struct yoke_interval reach; /* Its first and last bytes. */
};

/* `bounds` are by argument. Without `wants_inside`, that is false. With no memory, nothing is proven. */
struct yoke_bounds_verdict yoke_bounds_examine(const struct yoke_kernel_facts *facts,
                                               const struct yoke_launch_record *block,
                                               const struct yoke_bounds *bounds, bool wants_inside);
