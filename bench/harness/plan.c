#include "bench/harness/plan.h"

#include <assert.h>
#include <stdlib.h>

#include "bench/harness/process.h"

void plan_init(struct plan *plan, const struct workload *workload, enum size_class size) {
    *plan = (struct plan){.width = workload->width, .random_state = 1};
    workload->describe(plan, workload->n[size]);
    dismiss_threads();
}

void plan_finish(struct plan *plan) {
    for (size_t i = 0; i < plan->buffer_count; i++) {
        free(plan->buffers[i].input.any);
        free(plan->buffers[i].output.any);
        free(plan->buffers[i].expected.any);
        free(plan->buffers[i].samples);
    }
    free(plan->launches);
}

/* Knuth's 64-bit congruential generator, whose upper half is good enough and which fills gigabytes quickly.
 */
static const uint64_t random_factor = 6364136223846793005u, random_addend = 1442695040888963407u;

static uint32_t random_bits(uint64_t *state) {
    *state = *state * random_factor + random_addend;
    return (uint32_t)(*state >> 32);
}

/* The state `steps` later, by repeated squaring: any number of threads then give one sequence. */
static uint64_t random_skip(uint64_t state, size_t steps) {
    for (uint64_t factor = random_factor, addend = random_addend; steps; steps /= 2) {
        if (steps % 2)
            state = state * factor + addend;
        addend *= factor + 1;
        factor *= factor;
    }
    return state;
}

uint32_t random_below(struct plan *plan, uint32_t bound) {
    return (uint32_t)((uint64_t)random_bits(&plan->random_state) * bound >> 32);
}

struct buffer *add_scratch(struct plan *plan, enum element element, size_t count) {
    static const size_t sizes[] = {[BYTES] = 1, [UINTS] = 4, [FLOATS] = 4, [DOUBLES] = 8};
    assert(plan->buffer_count < MAX_BUFFERS);
    struct buffer *buffer = &plan->buffers[plan->buffer_count++];
    *buffer = (struct buffer){.element = element, .count = count, .size = count * sizes[element]};
    return buffer;
}

struct buffer *add_input(struct plan *plan, enum element element, size_t count) {
    struct buffer *buffer = add_scratch(plan, element, count);
    buffer->input.any = allocate(buffer->size, 1);
    return buffer;
}

struct buffer *add_random(struct plan *plan, enum element element, size_t count, double low, double high) {
    enum { BLOCK = 1 << 16 };
    struct buffer *buffer = add_input(plan, element, count);
    union elements input = buffer->input;
    double scale = (high - low) * 0x1p-32;
#pragma omp parallel for if (count > BLOCK)
    for (size_t first = 0; first < count; first += BLOCK) {
        uint64_t state = random_skip(plan->random_state, first);
        for (size_t i = first; i < first + BLOCK && i < count; i++) {
            double value = low + scale * random_bits(&state);
            switch (element) {
            case BYTES: input.bytes[i] = (uint8_t)value; break;
            case UINTS: input.uints[i] = (uint32_t)value; break;
            case FLOATS: input.floats[i] = (float)value; break;
            case DOUBLES: input.doubles[i] = value; break;
            }
        }
    }
    plan->random_state = random_skip(plan->random_state, count);
    return buffer;
}

void read_back(struct buffer *input, const char *name, double tolerance) {
    input->name = name;
    input->tolerance = tolerance;
    input->output.any = allocate(input->size, 1);
}

struct buffer *add_output(struct plan *plan, const char *name, enum element element, size_t count,
                          double tolerance) {
    struct buffer *buffer = add_scratch(plan, element, count);
    read_back(buffer, name, tolerance);
    return buffer;
}

/* Makes room for one more item. The capacity is implied: the next power of two. */
static void *grow(void *items, size_t count, size_t size) {
    if (count & (count - 1))
        return items;
    items = reallocarray(items, count ? 2 * count : 1, size);
    if (!items)
        quit("no host memory for a plan");
    return items;
}

void add_launch(struct plan *plan, struct launch launch) {
    for (size_t d = 0; d < 3; d++) {
        size_t group = launch.local.sizes[d];
        if (group)
            launch.global.sizes[d] = (launch.global.sizes[d] + group - 1) / group * group;
    }
    plan->launches = grow(plan->launches, plan->launch_count, sizeof launch);
    plan->launches[plan->launch_count++] = launch;
}

void add_wait(struct plan *plan) {
    assert(plan->launch_count > 0);
    plan->launches[plan->launch_count - 1].wait = true;
}

union elements expect_all(struct buffer *output) {
    output->expected.any = allocate(output->size, 1);
    return output->expected;
}

void expect(struct buffer *output, size_t index, double value) {
    assert(index < output->count);
    output->samples = grow(output->samples, output->sample_count, sizeof *output->samples);
    output->samples[output->sample_count++] = (struct sample){index, value};
}

size_t next_sample(size_t index, size_t count, size_t samples) {
    uint64_t state = index;
    random_bits(&state);
    size_t next = index + 1 + random_bits(&state) % (2 * count / samples + 1);
    return next >= count && index + 1 < count ? count - 1 : next;
}
