/* Follows a queue's launches, finds the runs that repeat and would gain by fusion, and holds such a run back
 * until it is whole. A run ends at anything that could observe it. The queue's lock guards all here. */
#pragma once

#include "core/fusion/fused.h"

struct yoke_window {
    struct yoke_command *first_held; /* It and all after it stay out of the graph. May be NULL. */
    /* These two may be glanced at without the lock. */
    _Atomic uint64_t first_serial; /* Of the run under way, held or not; else UINT64_MAX. */
    _Atomic uint64_t deadline;     /* After it, an idle device waits no longer. */

    yoke_members members;
    double bytes_per_ns;         /* Of the fastest of those. */
    struct yoke_runs_seen *seen; /* NULL until a launch is large enough. */
};

void yoke_window_init(struct yoke_window *window, yoke_members members);
void yoke_window_finish(struct yoke_window *window);

/* Both return the fused launch for commands that they have let go, or NULL. */

/* Takes each command of an in-order queue. Those before `oldest_serial` are complete. */
struct yoke_command *yoke_window_add(struct yoke_window *window, struct yoke_command *command,
                                     uint64_t oldest_serial);
/* Ends the run. */
struct yoke_command *yoke_window_close(struct yoke_window *window);
