/* A thread that takes jobs in the order they were posted. It starts with the first and never ends. */
#pragma once

#include <stddef.h>

#include "core/base/thread.h"

/* The structure that `pointer` is the field `member` of. */
#define YOKE_OWNER(pointer, type, member) ((type *)(void *)((char *)(pointer) - offsetof(type, member)))

struct yoke_job {
    struct yoke_job *next;
};

/* Set `name` and `run`; zero is right for the rest. */
struct yoke_worker {
    const char *name;
    void (*run)(struct yoke_worker *worker, struct yoke_job *job);
    void (*main)(
        struct yoke_worker *worker); /* If set, the thread starts here, and calls yoke_worker_serve. */
    pthread_mutex_t lock;
    struct yoke_job *first, *last; /* Guarded by lock. */
    struct yoke_job *taken;        /* The thread's own: those before them. */
    _Atomic bool started;
    struct yoke_signal posted;
    _Atomic uint64_t patience_ns; /* How much longer than usual it spins for the next job. */
};

_Noreturn void yoke_worker_serve(struct yoke_worker *worker);
/* For `run`: the next job, or NULL; and a call that takes that job, for `run` to do it too. */
struct yoke_job *yoke_worker_peek(struct yoke_worker *worker);
void yoke_worker_take(struct yoke_worker *worker);

/* Once this has succeeded, posting cannot fail. */
bool yoke_worker_start(struct yoke_worker *worker);
/* False if the thread cannot be started; the job is then still the caller's. */
bool yoke_worker_post(struct yoke_worker *worker, struct yoke_job *job);
