/* The task graph. A task is one command. When its turn comes it is planned: turned into steps (copies, fills
 * and pieces of launches), each of which waits only for earlier steps that touch the same addresses.
 *
 * One lock guards the graph, the validity of stores, the cost model and the report.
 * Lock order: a queue, then the graph, then a memory node. An event's lock is taken after a queue's, and
 * nothing is taken under it. */
#pragma once

#include "core/base/region.h"
#include "memory/copier.h"
#include "memory/node.h"

/* From `plan`: call again when a step has ended. Only a task that has steps under way, its own or
 * earlier ones, may ask. No later task is planned meanwhile. */
enum { YOKE_PLAN_LATER = 1 };

struct yoke_task {
    cl_int (*plan)(struct yoke_task *task); /* Called with the lock held. NULL for a task with no steps. */
    void (*done)(struct yoke_task *task);   /* Called with no lock held; the task is the caller's again. */
    cl_int status;                          /* The first failure. */
    char *reason;                           /* For that, or NULL. The caller's to free. */
    uint64_t started, ended;                /* Over its timed steps. */
    uint64_t first_started, last_ended;     /* Over all its steps. */
    void (*learn)(
        struct yoke_task *task); /* If set, called with the lock held when its steps have succeeded. */
    void (*spoil)(struct yoke_task *task); /* Likewise, when it has failed after planning a timed step. */
    /* If set, called once with the lock held when its steps have succeeded, for any that depend on their
     * results. */
    cl_int (*plan_more)(struct yoke_task *task);
    /* If set, called once with the lock held when it has failed, unless a later task has been planned since.
     * True has it planned afresh. */
    bool (*starts_over)(struct yoke_task *task);
    bool has_timed_step;
    bool is_profiled; /* The times must be exact. */
    const void *lane; /* If set, its timed steps run after those of earlier tasks in that lane. */
    uint64_t moved;   /* Bytes between memories. */
    /* For the trace: its number; the step that ended the last event it waited for; and its own last to end.
     */
    uint64_t serial;
    _Atomic uint64_t awaited_step;
    uint64_t last_step;
    unsigned unfinished;
    struct yoke_task *next;
};

/* Tasks are planned in the order of these calls. Nothing happens before the next yoke_graph_run. */
void yoke_graph_add(struct yoke_task *task);
/* Starts whatever can start. Call it with no lock held. */
void yoke_graph_run(void);

/* As yoke_signal_wait, for a signal that commands change. The caller sees a GPU's work end itself. No lock
 * may be held, as it may conclude any task. */
uint32_t yoke_graph_wait(struct yoke_signal *signal, uint32_t seen);
/* One look of that kind. False if there is no such work. */
bool yoke_graph_poll(void);

void yoke_graph_lock(void);
void yoke_graph_unlock(void);

/* The rest is for `plan`. */

enum { YOKE_MOST_CAUSES = 3 };

struct yoke_step {
    union {
        struct yoke_work work;
        struct yoke_piece piece;
        struct yoke_copy copy;
        struct yoke_fill fill;
        struct yoke_merging merging;
    };
    /* Starts the work as a module's hook would. NULL for a step that only waits. */
    cl_int (*issue)(struct yoke_step *step);
    void (*learn)(struct yoke_step *step,
                  cl_int status); /* When it has ended, with the lock held. May be NULL. */
    /* If set, called with the lock held when `issue` has succeeded, unless the step has ended by then. A task
     * that asked to be planned later then tries again. */
    void (*accepted)(const struct yoke_step *step);
    struct yoke_task *task;
    struct yoke_device *device;
    const void *subject;           /* For `issue` and `learn`. */
    struct yoke_bytes data;        /* For `issue`; freed with the step. */
    struct yoke_store *replicated; /* Of a step that makes a store's bytes valid on one more node. */
    const struct yoke_node *source, *destination; /* Of a copy, a fill or a merging. */
    const char *quoted_verb;                      /* Which of those it is, as JSON. */
    uint64_t serial, causes[YOKE_MOST_CAUSES];    /* For the trace: the latest that it waits for, or 0. */
    bool is_pipelined;                            /* A copy that runs beside the launch that it serves. */
    bool is_piece;
    bool is_in_order;      /* Its device runs such steps in the order they are issued. A piece always is. */
    bool has_siblings;     /* It is one of several pieces. */
    bool spares_followers; /* `learn` may set it: its failure has left all bytes as planned, so none inherit
                              it. */
    bool is_timed;         /* It is what the command is, not preparation for it. */

    struct yoke_bytes followers; /* Of struct yoke_follower. */
    unsigned blockers, holds, span_counts[2];
    bool is_issued, lacked_memory;
    cl_int inherited; /* The failure of a step that was to write bytes which this one touches. */
    cl_int failure;   /* Of one that waits to end until its device has ended `turn` steps. */
    uint64_t turn;
    struct yoke_step *next;
    _Alignas(16) char room[];
};

/* A step that is created must be committed. NULL if there is no memory. */
struct yoke_step *yoke_step_create_with(struct yoke_task *task, cl_int (*issue)(struct yoke_step *step),
                                        size_t room);

static inline struct yoke_step *yoke_step_create(struct yoke_task *task,
                                                 cl_int (*issue)(struct yoke_step *step)) {
    return yoke_step_create_with(task, issue, 0);
}

/* `addresses` are the node's own. */
void yoke_step_touches(struct yoke_step *step, const struct yoke_node *node, struct yoke_range addresses,
                       bool writes);
/* It waits as if it wrote them, but no later step waits for it on their account. */
void yoke_step_follows(struct yoke_step *step, const struct yoke_node *node, struct yoke_range addresses);
/* For a timed step. */
void yoke_step_keep_lane(struct yoke_step *step);
cl_int yoke_step_commit(struct yoke_step *step);
/* Before that: it also waits until it is resumed, with a failure to inherit or with none. */
void yoke_step_defer(struct yoke_step *step);
void yoke_step_resume(struct yoke_step *step, cl_int status);

/* Of one that has ended. */
static inline bool yoke_step_may_have_run(const struct yoke_step *step) {
    return step->inherited == CL_SUCCESS && !step->lacked_memory &&
           !(step->is_piece && step->piece.is_refused);
}
/* For a task with no steps left that is to be planned afresh. */
void yoke_task_forget_failure(struct yoke_task *task);
/* How many tasks have ended, and how many of those have failed. */
uint64_t yoke_graph_ended_count(void);
uint64_t yoke_graph_failed_count(void);
/* How many steps have failed by themselves, other than refused pieces. */
uint64_t yoke_graph_failure_count(void);

/* A step that does nothing, but after all that touches `addresses` and before all that will: a piece of the
 * same task too. `then`, which may be NULL, is its `learn`, and gets `data`, which is copied. */
cl_int yoke_plan_fence(struct yoke_task *task, const struct yoke_node *node, struct yoke_range addresses,
                       void (*then)(struct yoke_step *step, cl_int status), struct yoke_slice data);

/* How many of these bytes, at most, unfinished pieces are to write; or unfinished copies. */
uint64_t yoke_graph_being_written(const struct yoke_node *node, struct yoke_range addresses, bool by_pieces);

/* Whether a step that the device took in order would have to wait for long. */
bool yoke_graph_has_long_work(const struct yoke_device *device);

/* For how long, in all, any task has been under way. */
uint64_t yoke_graph_busy_ns(void);

/* Plans a task that is no command, at once, from within another's `plan`. */
void yoke_graph_plan_aside(struct yoke_task *task);
/* Lets a task that asked to be planned later try again. For `done`. */
void yoke_graph_retry(void);
