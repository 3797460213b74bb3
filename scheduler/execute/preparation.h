/* Allocating on a device and pinning call its driver, and may take milliseconds. A task that is being planned
 * has them done in steps, so that the scheduler's lock is free meanwhile. */
#pragma once

#include "memory/store.h"
#include "scheduler/graph/graph.h"

/* As yoke_store_address for the host and yoke_store_allocate for a device, but YOKE_PLAN_LATER until that has
 * been tried. A failure is repeated until the task forgets it. */
cl_int yoke_plan_allocation(struct yoke_task *task, struct yoke_store *store, struct yoke_node *node,
                            struct yoke_range extent);
/* For a store that outlives the task, which goes on without it. Nothing is told of a failure. */
void yoke_plan_spare_allocation(struct yoke_task *task, struct yoke_store *store, struct yoke_node *node);
/* Whether a step may have taken room for a replica that cannot be evicted yet. */
bool yoke_is_allocating(const struct yoke_node *node);
/* Whether room has been released on the device's node since the attempt that failed. */
bool yoke_has_room_since_refusal(const struct yoke_task *task, const struct yoke_node *node);
void yoke_forget_refusal(struct yoke_task *task);

/* Has yoke_store_reach called for `stores`, which it consumes, and returns YOKE_PLAN_LATER. A failure sets
 * the node's bit in `out_failures`. */
cl_int yoke_plan_reaching(struct yoke_task *task, struct yoke_bytes *stores, struct yoke_node *node,
                          uint64_t *out_failures);
/* Nothing waits for it, but it is issued before the copies that this thread plans next. */
void yoke_plan_pinning(struct yoke_task *task, struct yoke_store *store, struct yoke_node *node);
