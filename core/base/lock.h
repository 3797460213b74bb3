/* The order of the runtime's locks. A thread takes one only if it comes after all that the thread holds.
 * Builds with a sanitizer assert that. Others do not, as a program may exit from a signal handler. */
#pragma once

#include <assert.h>
#include <pthread.h>

enum yoke_lock_rank {
    YOKE_DOCUMENT_LOCK, /* A report's or trace's, while it is written. */
    YOKE_QUEUE_LOCK,
    YOKE_SCHEDULER_LOCK,
    YOKE_OBJECT_LOCK, /* A context's, memory object's, program's, routine's or event's. */
    YOKE_NODE_LOCK,
    YOKE_LEAF_LOCK /* The lists of workers, copies, prefetches and compiler processes, and the account. */
};

#ifdef YOKE_CHECKS_LOCKS
extern _Thread_local unsigned yoke_held_locks; /* Ranks, as bits. */

static inline void yoke_lock(pthread_mutex_t *mutex, enum yoke_lock_rank rank) {
    assert(!(yoke_held_locks >> rank));
    yoke_held_locks |= 1U << rank;
    pthread_mutex_lock(mutex);
}

static inline void yoke_unlock(pthread_mutex_t *mutex, enum yoke_lock_rank rank) {
    assert(yoke_held_locks >> rank & 1);
    yoke_held_locks &= ~(1U << rank);
    pthread_mutex_unlock(mutex);
}

/* Due before any call that may enter a driver, copy bytes or run a kernel. */
#define YOKE_ASSERT_UNLOCKED() assert(!yoke_held_locks)
#else
#define yoke_lock(mutex, rank) pthread_mutex_lock(mutex)
#define yoke_unlock(mutex, rank) pthread_mutex_unlock(mutex)
#define YOKE_ASSERT_UNLOCKED() ((void)0)
#endif
