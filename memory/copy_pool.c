#include "memory/copy_pool.h"

#include <immintrin.h>

#include "core/base/arithmetic.h"
#include "core/base/grant.h"

/* Memory bandwidth, and a PCIe link, are saturated by about this many cores. */
enum { MOST_HANDS = 14 };
/* Between looks at a callback that is waiting, so as to leave its lock to those who have work. */
enum { PAUSES = 16, NAP_NS = 20000 };

static struct yoke_progress_callback *callbacks;
static struct yoke_signal roused, lookout_posted;
static cpu_set_t spared; /* One processor, or none. */
static bool has_lookout;
static unsigned workers;
static _Atomic unsigned unwoken; /* Workers that are wanted, and that the first to wake is to call. */

void yoke_copy_pool_enlist(struct yoke_progress_callback *callback) {
    callback->next = callbacks;
    callbacks = callback;
}

/* Links come before the host's own copies, which then get the time that the links leave. */
static enum yoke_progress attend(void) {
    enum yoke_progress most = YOKE_IDLE;
    for (struct yoke_progress_callback *callback = callbacks; callback && most != YOKE_PROGRESSED;
         callback = callback->next) {
        enum yoke_progress progress = callback->advance(callback);
        most = progress > most ? progress : most;
    }
    return most;
}

void yoke_copy_pool_spare(unsigned processor) {
    CPU_ZERO(&spared);
    CPU_SET(processor, &spared);
}

void yoke_copy_pool_stand_aside(bool is_aside) {
    static _Thread_local bool was_aside;
    if (is_aside != was_aside && CPU_COUNT(&spared))
        sched_setaffinity(0, sizeof spared, is_aside ? &spared : &yoke_grant()->processors);
    was_aside = is_aside;
}

void yoke_copy_pool_keep_clear(void) {
    cpu_set_t others;
    CPU_XOR(&others, &yoke_grant()->processors, &spared);
    sched_setaffinity(0, sizeof others, &others);
}

static void *serve(void *signal) {
    struct yoke_signal *call = signal;
    yoke_copy_pool_stand_aside(call == &lookout_posted);
    for (;;) {
        uint32_t seen = call->value;
        unsigned others = unwoken && call == &roused ? atomic_exchange(&unwoken, 0) : 0;
        if (others)
            yoke_signal_advance_some(&roused, others);
        enum yoke_progress progress = attend();
        if (progress == YOKE_DOZING)
            yoke_nap(NAP_NS);
        if (progress == YOKE_IDLE)
            yoke_signal_wait(call, seen);
        for (int i = 0; progress == YOKE_WAITING && i < PAUSES; i++)
            _mm_pause();
        if (progress == YOKE_WAITING)
            sched_yield();
    }
    return NULL;
}

static void start(void) {
    for (uint64_t i = 0; i < yoke_min(yoke_grant()->cores, MOST_HANDS); i++)
        workers += yoke_thread_start("yoke-copy", serve, &roused, NULL);
}

static void start_lookout(void) {
    has_lookout = CPU_COUNT(&spared) && yoke_thread_start("yoke-lookout", serve, &lookout_posted, NULL);
}

bool yoke_copy_pool_hire(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start);
    return workers;
}

/* Waking a thread takes microseconds of the waker's time, and the caller has better things to do. */
void yoke_copy_pool_rouse(unsigned count) {
    if (count > 1 && roused.sleepers)
        unwoken = count - 1;
    yoke_signal_advance_some(&roused, 1);
}

void yoke_copy_pool_post_lookout(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_lookout);
    yoke_signal_advance_some(has_lookout ? &lookout_posted : &roused, 1);
}
