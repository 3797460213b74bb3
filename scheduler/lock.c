#include "scheduler/lock.h"

#include <assert.h>
#include <pthread.h>
#include <stdatomic.h>

#include "core/base/lock.h"

/* Held briefly, and by threads that hand work to each other: spinning beats sleeping. */
static pthread_mutex_t lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
static _Atomic pthread_t holder;

bool yoke_scheduler_is_locked(void) {
    return atomic_load_explicit(&holder, memory_order_relaxed) == pthread_self();
}

void yoke_scheduler_lock(void) {
    assert(!yoke_scheduler_is_locked());
    yoke_lock(&lock, YOKE_SCHEDULER_LOCK);
    atomic_store_explicit(&holder, pthread_self(), memory_order_relaxed);
}

void yoke_scheduler_unlock(void) {
    assert(yoke_scheduler_is_locked());
    atomic_store_explicit(&holder, 0, memory_order_relaxed);
    yoke_unlock(&lock, YOKE_SCHEDULER_LOCK);
}
