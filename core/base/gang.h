/* Threads that help a leader with one task at a time. The leader never waits for a helper to wake up:
 * one that comes late finds the task closed, so a task must let any subset of the seats finish it. */
#pragma once

#include "core/base/thread.h"

/* `seat` is 0 for the leader. Returns when no work is left to start. */
typedef void yoke_gang_task(void *context, unsigned seat);

/* Zero is a gang with no task. */
struct yoke_gang {
    struct yoke_signal opened; /* Advances with each task. */
    struct yoke_signal left;   /* Advances when the last helper leaves a closed task. */
    _Atomic uint32_t door;     /* Whether the task is open, and how many helpers are in it. */
    yoke_gang_task *task;
    void *context;
    _Atomic uint64_t patience_ns; /* How much longer than usual its threads spin for the next task. */
};

/* Makes the calling thread a helper for good. */
_Noreturn void yoke_gang_serve(struct yoke_gang *gang, unsigned seat);
/* Returns when every thread has left the task. One leader at a time. */
void yoke_gang_lead(struct yoke_gang *gang, yoke_gang_task *task, void *context);
