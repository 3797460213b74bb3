/* The task graph. A task is one command. When its turn comes it is planned: turned into steps (copies, fills
 * and pieces of launches), each of which waits only for earlier steps that touch the same addresses.
 */
#pragma once

#include "scheduler/graph/order.h"

/* Nothing happens before this thread's next yoke_graph_run. The queue outlives the task. */
void yoke_graph_add(struct yoke_task_queue *queue, struct yoke_task *task);
/* Starts whatever can start. Call it with no lock held. */
void yoke_graph_run(void);

/* As yoke_signal_wait, for a signal that commands change. The caller sees a GPU's work end itself. No lock
 * may be held, as it may conclude any task. */
uint32_t yoke_graph_wait(struct yoke_signal *signal, uint32_t seen);
/* One look of that kind. False if there is no such work. */
bool yoke_graph_poll(void);

/* The rest is for `plan`. */

/* A step that is created must be committed. NULL if there is no memory. */
struct yoke_step *yoke_step_create_with(struct yoke_task *task, cl_int (*issue)(struct yoke_step *step),
                                        size_t room);

static inline struct yoke_step *yoke_step_create(struct yoke_task *task,
                                                 cl_int (*issue)(struct yoke_step *step)) {
    return yoke_step_create_with(task, issue, 0);
}

cl_int yoke_step_commit(struct yoke_step *step);
/* Commits a step that cannot fail, and returns YOKE_PLAN_LATER: the task is planned again only when that has
 * ended. NULL gives CL_OUT_OF_HOST_MEMORY. */
cl_int yoke_plan_after(struct yoke_step *step);
/* Before it is committed: it also waits until it is resumed, with a failure to inherit or with none. */
void yoke_step_defer(struct yoke_step *step);
void yoke_step_resume(struct yoke_step *step, cl_int status);

/* For a task with no steps left that is to be planned afresh. */
void yoke_task_forget_failure(struct yoke_task *task);
/* How many tasks have failed. */
uint64_t yoke_graph_failed_count(void);
/* How many steps have failed by themselves, other than refused pieces. */
uint64_t yoke_graph_failure_count(void);

/* A step that does nothing, but after all that touches `addresses` and before all that will: a piece of the
 * same task too. `then`, which may be NULL, is its `learn`, and gets `data`, which is copied. */
cl_int yoke_plan_fence(struct yoke_task *task, const struct yoke_node *node, struct yoke_range addresses,
                       void (*then)(struct yoke_step *step, cl_int status), struct yoke_slice data);

/* For how long, in all, any task has been under way. */
uint64_t yoke_graph_busy_ns(void);

/* Plans a task that is no command, at once, from within another's `plan`. */
void yoke_graph_plan_aside(struct yoke_task *task);
/* Lets a task that asked to be planned later try again. For `done`. */
void yoke_graph_retry(void);
