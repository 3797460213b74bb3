/* Threads that the host program does not notice, and a word that threads can wait on. */
#pragma once

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Starts a thread that takes none of the program's signals and may run on any of the process's processors.
 * It is detached unless `out_thread` is given. */
bool yoke_thread_start(const char *name, void *(*main)(void *), void *argument, pthread_t *out_thread);

/* A number whose changes can be waited for. Zero is a valid state. */
struct yoke_signal {
    _Atomic uint32_t value;
    _Atomic uint32_t sleepers;
};

/* Returns the value once it differs from `seen`. Spins briefly, then sleeps. */
uint32_t yoke_signal_wait(struct yoke_signal *signal, uint32_t seen);
/* The same, spinning for longer. */
uint32_t yoke_signal_watch(struct yoke_signal *signal, uint32_t seen, uint64_t extra_spin_ns);
void yoke_signal_set(struct yoke_signal *signal, uint32_t value);
void yoke_signal_advance(struct yoke_signal *signal);
/* The same, but it wakes no more than `count` of those that sleep. */
void yoke_signal_advance_some(struct yoke_signal *signal, unsigned count);

/* For Yoke's own threads: sleeps for that long. On waking, a thread is put on an idle core if there is one.
 */
void yoke_nap(uint64_t ns);
