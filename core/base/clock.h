/* The one clock of profiling, the cost model and time-outs. */
#pragma once

#include <stdint.h>
#include <time.h>

static inline uint64_t yoke_ns_of(struct timespec time) {
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static inline uint64_t yoke_now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return yoke_ns_of(now);
}
