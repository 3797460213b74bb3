/* An event: a status that only falls, and those who want to know when it does. */
#pragma once

#include "core/context.h"

/* Told once, with no lock held, when an event completes or fails. */
struct yoke_waiter {
    void (*notify)(struct yoke_waiter *waiter, cl_int status);
    struct yoke_waiter *next;
};

enum { YOKE_TIME_QUEUED, YOKE_TIME_SUBMITTED, YOKE_TIME_STARTED, YOKE_TIME_ENDED, YOKE_TIME_COUNT };

struct yoke_event {
    struct yoke_object object;
    struct yoke_context *context; /* Borrowed from queue, or else retained. */
    struct yoke_queue *queue;     /* Retained. NULL for a user event, or one of OpenGL. */
    cl_command_type type;
    uint64_t serial;  /* Of its command, in its queue. */
    bool is_private;  /* Only the call that enqueued its command can wait for it. */
    bool is_profiled; /* Its queue is, and the program has it. */
    bool is_doomed;   /* Guarded by its queue's lock. Its command entered the graph only to fail. */
    uint64_t times[YOKE_TIME_COUNT]; /* To be read once it is complete. */
    uint64_t last_step;              /* Likewise. For the trace. */
    struct yoke_signal status;

    pthread_mutex_t lock;
    struct yoke_waiter *waiters;     /* Guarded by lock. The latest first. */
    struct yoke_callback *callbacks; /* Guarded by lock. */
};

typedef void(CL_CALLBACK *yoke_event_callback)(cl_event, cl_int, void *);

/* NULL if there is no memory. */
struct yoke_event *yoke_event_create(struct yoke_context *context, struct yoke_queue *queue,
                                     cl_command_type type);

static inline cl_int yoke_event_status(const struct yoke_event *event) {
    return (cl_int)event->status.value;
}

/* False if it was already complete. For a final status, no lock may be held, and the caller has a reference.
 */
bool yoke_event_set_status(struct yoke_event *event, cl_int status);
/* Returns the final status. */
cl_int yoke_event_wait(struct yoke_event *event);
/* If the event is already complete, `waiter` is told at once. */
void yoke_event_add_waiter(struct yoke_event *event, struct yoke_waiter *waiter);
cl_int yoke_event_add_callback(struct yoke_event *event, cl_int status, yoke_event_callback function,
                               void *user_data);
