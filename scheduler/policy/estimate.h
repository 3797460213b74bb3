/* The one estimator: of a measured time over a guessed one, for kernels, links and iterations alike. Only
 * measurements write it. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* All is 0 until the first sample. Clocks count anything that grows with the run. */
struct yoke_estimate {
    float factor, latest; /* And the last sample. */
    float portable;       /* Of a kernel: the factor without what is only this processor's overhead. */
    float variance;       /* Of the logarithms of samples. */
    uint32_t samples, measured_at;
};

enum yoke_outlook { YOKE_HOPED, YOKE_EXPECTED, YOKE_FEARED, YOKE_OUTLOOK_COUNT };

struct yoke_forecast {
    double factors[YOKE_OUTLOOK_COUNT];
    double deviation; /* Of the next sample. */
    uint32_t samples; /* 0 if it is only inferred. */
};

/* `expected` is the factor that stood in for the estimate, if that has no sample. */
void yoke_estimate_learn(struct yoke_estimate *estimate, double measured, double expected, uint32_t now);
/* What was measured has changed, and only for the better. */
void yoke_estimate_doubt(struct yoke_estimate *estimate);
/* From the bytes of another run's. What this run has measured stays. */
void yoke_recall_estimates(struct yoke_estimate *estimates, const char *saved, size_t count);

/* It has a sample. `doubt` is a deviation to add, where the estimate is of something similar. */
struct yoke_forecast yoke_forecast_of(const struct yoke_estimate *estimate, uint32_t now, double doubt);
struct yoke_forecast yoke_guess(double factor, double deviation);
