/* What the task graph is made of. graph.h runs it. */
#pragma once

#include "core/base/region.h"
#include "memory/copier.h"
#include "memory/node.h"
#include "scheduler/lock.h"
#include "scheduler/report/report.h"
#include "scheduler/report/trace.h"

/* From `plan`: call again when a step has ended, or another task that asked this has been planned. Only a
 * task for which one of those is to come may ask. No later task of its queue is planned meanwhile. */
enum { YOKE_PLAN_LATER = 1 };

struct yoke_task_list {
    struct yoke_task *first, *last;
};

/* Its tasks are planned in order, and apart from those of other queues. All is the graph's, and 0 at first.
 */
struct yoke_task_queue {
    struct yoke_task_list waiting;
    unsigned planned_count; /* And unfinished. */
    bool is_listed;
    struct yoke_task_queue *next;
};

struct yoke_step;

struct yoke_task {
    cl_int (*plan)(struct yoke_task *task); /* Called with the lock held. NULL for a task with no steps. */
    void (*done)(struct yoke_task *task);   /* Called with no lock held; the task is the caller's again. */
    cl_int status;                          /* The first failure. */
    char *reason;                           /* For that, or NULL. The caller's to free. */
    uint64_t started, ended;                /* Over its timed steps. */
    uint64_t first_started, last_ended;     /* Over all its steps. */
    void (*learn)(
        struct yoke_task *task); /* If set, called with the lock held when its steps have succeeded. */
    void (*note_step)(const struct yoke_step *step); /* Likewise, for each step that succeeds. */
    void (*poison)(struct yoke_task *task); /* Likewise, when it has failed after planning a timed step. */
    /* If set, called once with the lock held when its steps have succeeded, for any that depend on their
     * results. */
    cl_int (*plan_more)(struct yoke_task *task);
    /* If set, called once with the lock held when it has failed, unless a later task has been planned since.
     * True has it planned afresh. */
    bool (*starts_over)(struct yoke_task *task);
    struct yoke_reported_kernel *kernel; /* Of a launch. */
    struct yoke_task_queue *queue;
    uint64_t mark; /* On the spans that its steps have covered, or 0. No other task ever has the same. */
    bool has_timed_step;
    bool is_profiled; /* The times must be exact. */
    const void *lane; /* If set, its timed steps run after those of earlier tasks in that lane. */
    uint64_t moved;   /* Bytes between memories. */
    /* For the trace: its number; the step that ended the last event it waited for; and its own last to end.
     */
    uint64_t serial;
    _Atomic uint64_t awaited_step;
    uint64_t last_step;
    /* Of its latest allocation that failed: see execute/preparation.h. */
    struct yoke_refusal {
        const void *subject;
        cl_int status;
        uint64_t release_count;
    } refusal;
    const struct yoke_step *pause; /* See yoke_plan_after. */
    unsigned unfinished;
    struct yoke_task *next;
};

/* Devices that a step may wait for by itself: its neighbours in a cut. Others' work has to end first. */
enum { YOKE_MOST_AWAITED = 3 };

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
    bool shows_link;                              /* A copy whose time says how fast its link is. */
    uint8_t *in_flight;                           /* Of a piece: the count that it is in, or NULL. */
    bool is_piece;
    bool is_in_order;      /* Its device runs such steps in the order they are issued. A piece always is. */
    bool has_siblings;     /* It is one of several pieces, or copies, that do not wait for each other. */
    uint64_t exchange;     /* As in its copy; 0 for other steps. */
    bool spares_followers; /* `learn` may set it: its failure has left all bytes as planned, so none inherit
                              it. */
    bool is_timed;         /* It is what the command is, not preparation for it. */

    struct yoke_bytes followers; /* Of struct yoke_follower. */
    struct yoke_ticket
        awaited[YOKE_MOST_AWAITED]; /* Once it has failed, the numbers are those devices' turns. */
    unsigned blockers, holds, span_counts[2];
    bool is_issued, lacked_memory;
    cl_int inherited; /* The failure of a step that was to write bytes which this one touches. */
    cl_int failure;   /* Of one that waits to end until its device has ended `turn` steps. */
    uint64_t turn;
    struct yoke_step *next;
    _Alignas(16) char room[];
};

/* Of one that has ended. */
static inline bool yoke_step_may_have_run(const struct yoke_step *step) {
    return step->inherited == CL_SUCCESS && !step->lacked_memory &&
           !(step->is_piece && step->piece.is_refused);
}
