/* Which step waits for which, by the addresses that they touch. Called with the lock held. */
#pragma once

#include "scheduler/graph/task.h"

struct yoke_follower {
    struct yoke_step *step;
    bool follows_issue; /* Not the end: the device keeps the two in order. */
    bool inherits;      /* A failure. */
};

/* `addresses` are the node's own. */
void yoke_step_touches(struct yoke_step *step, const struct yoke_node *node, struct yoke_range addresses,
                       bool writes);
/* It waits as if it wrote them, but no later step waits for it on their account. */
void yoke_step_follows(struct yoke_step *step, const struct yoke_node *node, struct yoke_range addresses);
/* For a follower of its issue, once `earlier` has been issued. */
void yoke_step_awaits(struct yoke_step *step, const struct yoke_step *earlier);
/* For a timed step. */
void yoke_step_keep_lane(struct yoke_step *step);
/* The step has ended. */
void yoke_order_forget(struct yoke_step *step);
/* The task has been planned: none of its steps will have to find the spans that others of them cover. */
void yoke_order_close(struct yoke_task *task);

/* How many of these bytes, at most, unfinished pieces are to write; or unfinished copies. */
uint64_t yoke_graph_being_written(const struct yoke_node *node, struct yoke_range addresses, bool by_pieces);

/* The serial of the latest unfinished step that writes any of them; or 0. */
uint64_t yoke_graph_last_writer(const struct yoke_node *node, struct yoke_range addresses);
/* Whether a step that the device took in order would have to wait for long, once that of `serial` has ended.
 */
bool yoke_graph_has_long_work(const struct yoke_device *device, uint64_t serial);
