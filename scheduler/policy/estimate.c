#include "scheduler/policy/estimate.h"

#include <assert.h>
#include <math.h>
#include <stdbool.h>
#include <string.h>

#include "scheduler/policy/constants.h"

static double square(double value) {
    return value * value;
}

/* The first sample is cold, so the second replaces it. If either is far above what was expected, that may
 * still have been right. Later, one stall moves the estimate little, and two high samples in a row are
 * believed. */
void yoke_estimate_learn(struct yoke_estimate *estimate, double measured, double expected, uint32_t now) {
    assert(measured > 0 && expected > 0);
    double step = log(measured / (estimate->samples ? estimate->factor : expected));
    estimate->samples += estimate->samples < UINT32_MAX;
    estimate->measured_at = now;
    double before = estimate->latest;
    estimate->latest = (float)measured;
    if (estimate->samples <= 2) {
        estimate->factor = (float)measured;
        estimate->variance = (float)(square(YOKE_SAMPLE_DEVIATION / estimate->samples) +
                                     estimate->samples * square(fmax(step, 0) / YOKE_DEVIATIONS));
        return;
    }
    step = fmin(step, YOKE_DEVIATIONS * YOKE_GUESS_DEVIATION);
    double confirmed = fmin(step, log(before / estimate->factor));
    estimate->factor *= (float)exp(fmax(YOKE_TRUST_IN_LOWER * confirmed,
                                        step * (step < 0 ? YOKE_TRUST_IN_LOWER : 1 - YOKE_TRUST_IN_LOWER)));
    estimate->variance += (float)((1 - YOKE_TRUST_IN_LOWER) * (square(step) - estimate->variance));
}

void yoke_estimate_doubt(struct yoke_estimate *estimate) {
    if (!estimate->samples)
        return;
    estimate->samples = 1;
    estimate->latest = estimate->factor;
    estimate->variance = (float)square(YOKE_GUESS_DEVIATION);
}

void yoke_recall_estimates(struct yoke_estimate *estimates, const char *saved, size_t count) {
    for (size_t i = 0; i < count; i++) {
        struct yoke_estimate estimate;
        memcpy(&estimate, saved + i * sizeof estimate, sizeof estimate);
        estimate.samples = estimate.samples > 1 ? 2 : estimate.samples;
        estimate.measured_at = 0;
        estimates[i] = estimates[i].samples ? estimates[i] : estimate;
    }
}

/* What has been measured is an upper bound, so only age and doubt give cause for fear. */
struct yoke_forecast yoke_forecast_of(const struct yoke_estimate *estimate, uint32_t now, double doubt) {
    assert(estimate->samples);
    double drift = square(doubt) + YOKE_DRIFT * fmax(log2((now + 1.0) / (estimate->measured_at + 2.0)), 0);
    double factor = estimate->factor;
    return (struct yoke_forecast){
        {factor * exp(-YOKE_DEVIATIONS * sqrt(drift + (double)estimate->variance / estimate->samples)),
         factor, (estimate->samples > 1 ? factor : estimate->latest) * exp(YOKE_DEVIATIONS * sqrt(drift))},
        sqrt(drift + estimate->variance),
        doubt > 0 ? 0 : estimate->samples};
}

struct yoke_forecast yoke_guess(double factor, double deviation) {
    double width = exp(YOKE_DEVIATIONS * deviation);
    return (struct yoke_forecast){{factor / width, factor, factor * width}, deviation, 0};
}
