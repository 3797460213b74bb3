/* How one measurement corrects an estimate of a time. */
#pragma once

#include <math.h>

/* Noise (page faults, another process) only ever adds time, so a lower figure is believed sooner. */
#define YOKE_WEIGHT_OF_LOWER 0.75
#define YOKE_WEIGHT_OF_HIGHER 0.25

static inline double yoke_corrected(double estimate, double measured) {
    return estimate + (measured < estimate ? YOKE_WEIGHT_OF_LOWER : YOKE_WEIGHT_OF_HIGHER) *
                          (fmin(measured, 4 * estimate) - estimate);
}
