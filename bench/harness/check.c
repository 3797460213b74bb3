#include "bench/harness/check.h"

#include <assert.h>
#include <math.h>
#include <string.h>

void poison_outputs(struct plan *plan) {
    /* All ones: a NaN, or the largest integer. */
    for (size_t i = 0; i < plan->buffer_count; i++)
        if (plan->buffers[i].output.any)
            memset(plan->buffers[i].output.any, 0xff, plan->buffers[i].size);
}

static inline double value_at(enum element element, union elements elements, size_t index) {
    switch (element) {
    case BYTES: return elements.bytes[index];
    case UINTS: return elements.uints[index];
    case FLOATS: return elements.floats[index];
    default: return elements.doubles[index];
    }
}

static inline void compare(const struct buffer *buffer, size_t index, double wanted,
                           struct outcome *outcome) {
    double got = value_at(buffer->element, buffer->output, index);
    bool relative = (buffer->element == FLOATS || buffer->element == DOUBLES) && fabs(wanted) > 1;
    /* Negated so that a NaN fails. */
    if (!(fabs(got - wanted) <= buffer->tolerance * (relative ? fabs(wanted) : 1)))
        conclude(outcome, STATUS_WRONG, "%s[%zu] is %.10g, not %.10g", buffer->name, index, got, wanted);
}

static void check_written(const struct buffer *buffer, struct outcome *outcome) {
    double poison = buffer->element == BYTES   ? UINT8_MAX
                    : buffer->element == UINTS ? (double)UINT32_MAX
                                               : NAN;
    for (size_t i = 0; i < buffer->count && going_well(outcome); i++) {
        double got = value_at(buffer->element, buffer->output, i);
        if (got == poison || !isfinite(got))
            conclude(outcome, STATUS_WRONG, "%s[%zu] is %.10g: was it written?", buffer->name, i, got);
    }
}

static void check_buffer(const struct buffer *buffer, struct outcome *outcome) {
    if (buffer->expected.any) {
        for (size_t i = 0; i < buffer->count && going_well(outcome); i++)
            compare(buffer, i, value_at(buffer->element, buffer->expected, i), outcome);
        return;
    }
    assert(buffer->sample_count > 0);
    for (size_t i = 0; i < buffer->sample_count; i++)
        compare(buffer, buffer->samples[i].index, buffer->samples[i].value, outcome);
    check_written(buffer, outcome);
}

void check_outputs(const struct plan *plan, struct outcome *outcome) {
    for (size_t i = 0; i < plan->buffer_count; i++)
        if (plan->buffers[i].output.any)
            check_buffer(&plan->buffers[i], outcome);
}
