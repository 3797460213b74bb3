/* The simplest kernels that can saturate memory or the FMA units. Each comes in several vector widths, since
 * a runtime that does not vectorise across work-items reaches the limit only with wide types. */
#include "bench/workloads/catalogue.h"

static void copy(struct plan *plan, size_t n) {
    struct buffer *in = add_random(plan, FLOATS, n, 0, 1), *out = add_output(plan, "out", FLOATS, n, 0);
    LAUNCH(plan, "limit_copy", RANGE(n / plan->width), RANGE(256), BUFFER(in), BUFFER(out));
    plan->bytes = 8.0 * n;

    for (size_t i = 0; i < n; i = next_sample(i, n, 4096))
        expect(out, i, in->input.floats[i]);
}

/* Mostly reads, which many memories serve faster than writes. */
static void sum(struct plan *plan, size_t n) {
    enum { STREAMS = 8 };
    size_t length = n / STREAMS;
    struct buffer *in = add_random(plan, FLOATS, n, 0, 1),
                  *out = add_output(plan, "out", FLOATS, length, 1e-6);
    LAUNCH(plan, "limit_sum", RANGE(length / plan->width), RANGE(256), BUFFER(in), BUFFER(out));
    plan->bytes = 4.0 * (n + length);

    for (size_t i = 0; i < length; i = next_sample(i, length, 4096)) {
        double total = 0;
        for (size_t stream = 0; stream < STREAMS; stream++)
            total += in->input.floats[stream * length + i];
        expect(out, i, total);
    }
}

static void fma_chains(struct plan *plan, size_t n, enum element element) {
    enum { CHAINS = FMA_CHAINS, STEPS = 1024 };
    struct buffer *in = add_random(plan, element, n, 0, 1), *out = add_output(plan, "out", element, n, 1e-4);
    LAUNCH(plan, "limit_fma", RANGE(n / plan->width), RANGE(64), BUFFER(in), BUFFER(out), FLOAT(1),
           FLOAT(0.5), INT(STEPS));
    plan->flops = 2.0 * CHAINS * STEPS * n;

    for (size_t i = 0; i < n; i = next_sample(i, n, 4096)) {
        double start = element == FLOATS ? in->input.floats[i] : in->input.doubles[i];
        expect(out, i, CHAINS * (start + (CHAINS - 1) / 2.0 + 0.5 * STEPS));
    }
}

static void fma32(struct plan *plan, size_t n) {
    fma_chains(plan, n, FLOATS);
}

static void fma64(struct plan *plan, size_t n) {
    fma_chains(plan, n, DOUBLES);
}

#define MEMORY(name, describe, type, width)                                                                  \
    {name, describe, {1 << 16, 1 << 25, 1 << 27}, NEEDS_NOTHING, "limits", #type, width, NULL}
#define FMA(name, describe, needs, type, width)                                                              \
    {name, describe, {1 << 11, 1 << 16, 1 << 22}, needs, "limits", #type, width, NULL}

const struct workload limit_workloads[] = {
    MEMORY("copy_x1", copy, float, 1),
    MEMORY("copy_x4", copy, float4, 4),
    MEMORY("copy_x16", copy, float16, 16),
    MEMORY("sum_x1", sum, float, 1),
    MEMORY("sum_x4", sum, float4, 4),
    MEMORY("sum_x16", sum, float16, 16),
    FMA("fma32_x1", fma32, NEEDS_NOTHING, float, 1),
    FMA("fma32_x16", fma32, NEEDS_NOTHING, float16, 16),
    FMA("fma64_x1", fma64, NEEDS_FP64, double, 1),
    FMA("fma64_x8", fma64, NEEDS_FP64, double8, 8),
    {0},
};
