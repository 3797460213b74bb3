/* Small kernels that take turns on a few small buffers, each reading what the one before it wrote. */
#include <string.h>

#include "bench/workloads/catalogue.h"

enum { ADD_STEP, FLIP_BITS, SCALE_AND_ADD, SUBTRACT_MIRRORED, KERNELS };
/* Fewer buffers than kernels, so that a kernel's arguments change from one of its launches to the next. */
enum { BUFFERS = 3, WORDS = 1024 };

static void step_on_host(uint32_t *to, const uint32_t *from, uint32_t step) {
    for (size_t i = 0; i < WORDS; i++) {
        switch (step % KERNELS) {
        case ADD_STEP: to[i] += from[i] + step; break;
        case FLIP_BITS: to[i] ^= (from[i] >> 3) + step; break;
        case SCALE_AND_ADD: to[i] = to[i] * (2 * step + 1) + from[i]; break;
        default: to[i] -= from[WORDS - 1 - i] ^ step; break;
        }
    }
}

static void describe(struct plan *plan, size_t launches) {
    static const char *const kernels[KERNELS] = {"add_step", "flip_bits", "scale_and_add",
                                                 "subtract_mirrored"};
    for (size_t i = 0; i < BUFFERS; i++) {
        struct buffer *buffer = add_random(plan, UINTS, WORDS, 0, UINT32_MAX);
        read_back(buffer, "word", 0);
        memcpy(expect_all(buffer).any, buffer->input.any, buffer->size);
    }
    for (uint32_t step = 0; step < launches; step++) {
        struct buffer *from = &plan->buffers[step % BUFFERS], *to = &plan->buffers[(step + 1) % BUFFERS];
        LAUNCH(plan, kernels[step % KERNELS], RANGE(WORDS), RANGE(256), BUFFER(to), BUFFER(from), INT(step));
        step_on_host(to->expected.uints, from->expected.uints, step);
    }
}

const struct workload alternating_kernels = {"alternating", describe, .n = {240, 240, 240, 240}};
