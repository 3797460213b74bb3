/* Small integer operations that C lacks. */
#pragma once

#include <stdint.h>

#define YOKE_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define YOKE_MIB (UINT64_C(1) << 20)
#define YOKE_GIB (UINT64_C(1) << 30)

static inline uint64_t yoke_min(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

static inline uint64_t yoke_max(uint64_t a, uint64_t b) {
    return a > b ? a : b;
}

static inline uint64_t yoke_divide_up(uint64_t value, uint64_t unit) {
    return value / unit + (value % unit != 0);
}

static inline uint64_t yoke_round_up(uint64_t value, uint64_t unit) {
    return yoke_divide_up(value, unit) * unit;
}

static inline uint64_t yoke_product(const uint64_t sizes[3]) {
    return sizes[0] * sizes[1] * sizes[2];
}

/* Addresses are numbers, because a device's are not the host's to follow. This one is the host's. */
static inline void *yoke_pointer(uint64_t address) {
    return (void *)(uintptr_t)address; /* NOLINT(performance-no-int-to-ptr) */
}

/* SplitMix64: the next number of the sequence that `state` seeds. */
static inline uint64_t yoke_random(uint64_t *state) {
    uint64_t bits = *state += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}
