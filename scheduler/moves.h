/* Steps that copy or fill, on whichever engine reaches the memory. For use while a task is planned. */
#pragma once

#include "memory/store.h"
#include "scheduler/graph.h"

struct yoke_task_mover {
    struct yoke_mover base;
    struct yoke_task *task;
    bool is_timed;
};

/* Its `move` also takes copies within one node. */
struct yoke_task_mover yoke_mover_for(struct yoke_task *task, bool is_timed);

/* Consumes `strips`. */
cl_int yoke_plan_fill(struct yoke_task_mover *mover, struct yoke_node *node, struct yoke_bytes *strips,
                      struct yoke_slice pattern);

/* Readies bytes for use in place on the host. Those that it `writes` are taken at once, so that no later
 * gather can land on them. The step that uses them still has to say that it touches them. */
cl_int yoke_bring_to_host(struct yoke_task *task, struct yoke_store *store, const struct yoke_ranges *ranges,
                          bool keeps_content, bool writes);
void yoke_step_touches_store(struct yoke_step *step, const struct yoke_store *store,
                             const struct yoke_node *node, struct yoke_range offsets, bool writes);
