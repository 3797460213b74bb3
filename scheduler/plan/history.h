/* What is kept about a kernel between launches. Under the scheduler's lock. */
#pragma once

#include "scheduler/plan/shapes.h"
#include "scheduler/report/report.h"

struct yoke_history {
    struct yoke_reported_kernel kernel;
    struct yoke_shapes shapes;
    double item_bytes; /* Of a work-item, in the latest footprint. */
    bool has_had_footprint;
    _Atomic uint64_t spent_ns[YOKE_MAX_MEMBERS];
    _Atomic uint64_t sharable_ns; /* The part of those that more GPUs could have shortened. */
    uint64_t piece_counts[YOKE_MAX_MEMBERS];
    unsigned running;               /* Pieces. */
    double running_ns, latest_ns;   /* Expected: of those, and of the latest launch's. */
    yoke_members tried, unloadable; /* Asked to load the kernel; and failed to load or start it. */
    yoke_members proven;            /* Have accepted a piece of it. */
};

/* How long its pieces have run on a member, less what any would take on a GPU. Needs no lock. */
static inline uint64_t yoke_history_spent_ns(const struct yoke_history *history,
                                             const struct yoke_member *member) {
    return atomic_load_explicit(&history->spent_ns[member->index], memory_order_relaxed);
}
