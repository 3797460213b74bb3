#include "core/base/thread.h"

#include <immintrin.h>
#include <limits.h>
#include <linux/futex.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "core/base/grant.h"

/* A wait that ends within this time costs no sleep and wake-up (30 us or more); a longer one wastes it. */
enum { SPIN_NS = 50000, PAUSES_PER_YIELD = 16 };

bool yoke_thread_start(const char *name, void *(*main)(void *), void *argument, pthread_t *out_thread) {
    /* Faults stay unblocked: a kernel's wild access is the program's crash, for its handler to see. */
    sigset_t blocked;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);

    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_t thread;
    bool started =
        pthread_attr_setsigmask_np(&attributes, &blocked) == 0 &&
        pthread_attr_setaffinity_np(&attributes, sizeof(cpu_set_t), &yoke_grant()->processors) == 0 &&
        pthread_create(&thread, &attributes, main, argument) == 0;
    pthread_attr_destroy(&attributes);
    if (!started)
        return false;
    pthread_setname_np(thread, name);
    if (out_thread)
        *out_thread = thread;
    else
        pthread_detach(thread);
    return true;
}

uint32_t yoke_signal_wait(struct yoke_signal *signal, uint32_t seen) {
    return yoke_signal_watch(signal, seen, 0);
}

uint32_t yoke_signal_watch(struct yoke_signal *signal, uint32_t seen, uint64_t extra_spin_ns) {
    uint64_t deadline = yoke_now_ns() + SPIN_NS + extra_spin_ns;
    uint32_t value = seen;
    do {
        for (int i = 0; i < PAUSES_PER_YIELD; i++) {
            value = atomic_load(&signal->value);
            if (value != seen)
                return value;
            _mm_pause();
        }
        /* The thread that is being waited for may need this very core. */
        sched_yield();
    } while (yoke_now_ns() < deadline);

    atomic_fetch_add(&signal->sleepers, 1);
    while ((value = atomic_load(&signal->value)) == seen)
        syscall(SYS_futex, &signal->value, FUTEX_WAIT_PRIVATE, seen, NULL, NULL, 0);
    atomic_fetch_sub(&signal->sleepers, 1);
    return value;
}

static void wake(struct yoke_signal *signal, unsigned count) {
    if (atomic_load(&signal->sleepers))
        syscall(SYS_futex, &signal->value, FUTEX_WAKE_PRIVATE, count, NULL, NULL, 0);
}

void yoke_signal_set(struct yoke_signal *signal, uint32_t value) {
    atomic_store(&signal->value, value);
    wake(signal, INT_MAX);
}

void yoke_signal_advance_some(struct yoke_signal *signal, unsigned count) {
    atomic_fetch_add(&signal->value, 1);
    wake(signal, count);
}

void yoke_signal_advance(struct yoke_signal *signal) {
    yoke_signal_advance_some(signal, INT_MAX);
}

void yoke_nap(uint64_t ns) {
    /* By default Linux may add 50 us. */
    static _Thread_local bool is_punctual;
    if (!is_punctual)
        prctl(PR_SET_TIMERSLACK, 1000UL);
    is_punctual = true;
    nanosleep(&(struct timespec){.tv_sec = (time_t)(ns / 1000000000), .tv_nsec = (long)(ns % 1000000000)},
              NULL);
}
