/* A command from when it is enqueued until its event is complete. */
#pragma once

#include <sys/queue.h>

#include "core/event.h"
#include "scheduler/commands/launch.h"
#include "scheduler/commands/transfer.h"

struct yoke_command {
    union {
        struct yoke_task task;
        struct yoke_transfer transfer;
        struct yoke_launch launch;
    };
    struct yoke_event *event; /* Retained. */
    void (*conclude)(
        struct yoke_command *command); /* If set, called before the event completes, or if it is dropped. */
    void *subject;                     /* For `conclude`, and the task's hooks. */
    bool runs_alone;                   /* In an in-order queue, it overlaps no other command. */

    bool follows_all, precedes_all; /* Of the other commands, in an out-of-order queue. */

    /* The queue's. */
    TAILQ_ENTRY(yoke_command) link;
    uint64_t serial;
    _Atomic unsigned blockers;
    _Atomic bool is_doomed; /* An event that it waits for has failed. */
    bool is_ready, has_entered, has_ended;
    /* A fused launch is no command of the program's, and comes just before those that it stands for. They do
     * their own work only if it could not be planned. */
    struct yoke_command *first_part, *next_part;
    cl_int (*plan_fused)(struct yoke_task *task);
    cl_int fused_status; /* Of a part: the failure of the launch that stood for it. */
    struct yoke_command *next_ended;
    struct yoke_dependency *dependencies;
    size_t predecessor_count; /* The first of those are in its own in-order queue, and can only pass on a
                                 failure. */

    size_t kept_count;
    void *kept[]; /* Retained objects. */
};

/* It can keep up to `kept_limit` objects, and its `subject` is `storage` bytes for the caller, aligned for
 * any type. NULL if there is no memory. */
struct yoke_command *yoke_command_create(struct yoke_queue *queue, cl_command_type type, size_t kept_limit,
                                         size_t storage);

/* Takes over a reference to `object`, which may be NULL, until the command has ended. */
static inline void yoke_command_adopt(struct yoke_command *command, void *object) {
    command->kept[command->kept_count++] = object;
}

static inline void yoke_command_keep(struct yoke_command *command, void *object) {
    yoke_command_adopt(command, yoke_retain(object));
}

/* Concludes it and lets go of what it kept, which leaves only the event and the queue's fields. */
void yoke_command_conclude(struct yoke_command *command);
void yoke_command_destroy(struct yoke_command *command);
