/* A command queue: decides when each command enters the task graph, and when its event completes.
 *
 * A command enters once, in an in-order queue, its predecessors have entered and the rest of its wait list is
 * complete. The graph then orders it by the bytes it touches, so independent commands overlap; their events
 * still complete in order. Launches may be held back to be fused, but never until a flush. */
#pragma once

#include "core/fusion/window.h"

struct yoke_queue {
    struct yoke_object object;
    struct yoke_context *context;    /* Retained. */
    struct yoke_cl_device *device;   /* Borrowed from context. */
    struct yoke_bytes property_list; /* As the program gave it. */
    _Atomic cl_command_queue_properties properties;
    _Atomic cl_int failure;      /* Of a command, not yet returned by a call that waits. */
    struct yoke_signal progress; /* Advances when oldest_serial reaches awaited_serial. */

    struct yoke_task_queue tasks;
    pthread_mutex_t lock;
    /* All guarded by lock. */
    TAILQ_HEAD(, yoke_command) commands; /* Those that are not complete. */
    uint64_t next_serial, awaited_serial;
    /* Launches with no other command or wait between: those so far, and those of the last such run. */
    _Atomic unsigned run_length, last_run_length;
    uint64_t oldest_serial;             /* Every command before this one is complete. */
    struct yoke_command *next_to_enter; /* In order only. */
    struct yoke_command *barrier;       /* Out of order only: the last that precedes all. */
    struct yoke_command *ended;         /* Out of order only: those to complete next. */
    bool is_reserved;                   /* Only the thread that set it may add commands. */
    pthread_cond_t unreserved;
    bool is_monopolised;       /* By a command that runs alone. */
    bool is_completing;        /* A thread is completing commands, and will take any more. */
    struct yoke_window window; /* In order only. */
    struct yoke_job alarm;     /* While it is set, the queue is retained. */
    bool is_alarm_set;
    uint64_t last_ended; /* That thread's. In order and profiled only. */
};

struct yoke_wait_list {
    struct yoke_event *const *events;
    size_t count;
};

/* NULL if there is no memory. */
struct yoke_queue *yoke_queue_create(struct yoke_context *context, struct yoke_cl_device *device,
                                     cl_command_queue_properties properties, struct yoke_slice property_list);

/* Consumes `command`. If it blocks, it returns the command's failure. `out_event` may be NULL. */
cl_int yoke_queue_add(struct yoke_queue *queue, struct yoke_command *command, struct yoke_wait_list waits,
                      bool blocks, cl_event *out_event);
/* Sends on the launches that are held back. */
void yoke_queue_flush(struct yoke_queue *queue);
/* Something is about to depend on the event, or to look at it. No lock may be held. */
void yoke_queue_flush_for(const struct yoke_event *event);
cl_int yoke_queue_finish(struct yoke_queue *queue);

/* The commands that a thread adds between these two are neighbours in the queue. None may block. They start
 * only at the second, so that other threads wait for no kernel, compiler or callback meanwhile. */
void yoke_queue_reserve(struct yoke_queue *queue);
void yoke_queue_unreserve(struct yoke_queue *queue);
