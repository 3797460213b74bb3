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

cl_int yoke_plan_fill(struct yoke_task *task, struct yoke_node *node, const struct yoke_fill *fill,
                      bool is_timed);
/* A step that ends when the host may read, or write, those addresses. */
cl_int yoke_plan_host_access(struct yoke_task *task, struct yoke_range addresses, bool writes);
