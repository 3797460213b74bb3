#include "bench/harness/check.h"

#include <assert.h>
#include <math.h>
#include <string.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

/* Elements or bytes for a thread to take at a time; one block is not worth starting threads for. */
enum { BLOCK = 1 << 20 };

static size_t block_end(size_t first, size_t count) {
    return count - first < BLOCK ? count : first + BLOCK;
}

void poison_outputs(struct plan *plan) {
    for (size_t i = 0; i < plan->buffer_count; i++) {
        uint8_t *bytes = plan->buffers[i].output.bytes;
        size_t size = bytes ? plan->buffers[i].size : 0;
        /* All ones: a NaN, or the largest integer. */
#pragma omp parallel for if (size > BLOCK)
        for (size_t first = 0; first < size; first += BLOCK)
            memset(bytes + first, 0xff, block_end(first, size) - first);
    }
    dismiss_threads();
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

static void check_written(const struct buffer *buffer, size_t first, size_t end, struct outcome *outcome) {
    double poison = buffer->element == BYTES   ? UINT8_MAX
                    : buffer->element == UINTS ? (double)UINT32_MAX
                                               : NAN;
    for (size_t i = first; i < end && going_well(outcome); i++) {
        double got = value_at(buffer->element, buffer->output, i);
        if (got == poison || !isfinite(got))
            conclude(outcome, STATUS_WRONG, "%s[%zu] is %.10g: was it written?", buffer->name, i, got);
    }
}

static void check_block(const struct buffer *buffer, size_t first, struct outcome *outcome) {
    size_t end = block_end(first, buffer->count);
    if (!buffer->expected.any) {
        check_written(buffer, first, end, outcome);
        return;
    }
    for (size_t i = first; i < end && going_well(outcome); i++)
        compare(buffer, i, value_at(buffer->element, buffer->expected, i), outcome);
}

static void check_buffer(const struct buffer *buffer, struct outcome *outcome) {
    assert(buffer->expected.any || buffer->sample_count > 0);
    for (size_t i = 0; i < buffer->sample_count; i++)
        compare(buffer, buffer->samples[i].index, buffer->samples[i].value, outcome);

    size_t first_bad = SIZE_MAX;
#pragma omp parallel for reduction(min : first_bad) if (buffer->count > BLOCK)
    for (size_t first = 0; first < buffer->count; first += BLOCK) {
        struct outcome found = {0};
        check_block(buffer, first, &found);
        if (!going_well(&found) && first < first_bad)
            first_bad = first;
    }
    if (first_bad != SIZE_MAX)
        check_block(buffer, first_bad, outcome);
}

void check_outputs(const struct plan *plan, struct outcome *outcome) {
    for (size_t i = 0; i < plan->buffer_count; i++)
        if (plan->buffers[i].output.any)
            check_buffer(&plan->buffers[i], outcome);
    dismiss_threads();
}

uint64_t digest_outputs(const struct plan *plan) {
    uint64_t digest = 0;
    for (size_t i = 0; i < plan->buffer_count; i++)
        if (plan->buffers[i].output.any)
            digest = XXH3_64bits_withSeed(plan->buffers[i].output.any, plan->buffers[i].size, digest);
    return digest;
}
