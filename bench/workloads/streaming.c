/* Workloads that do little but move memory. */
#include "bench/workloads/catalogue.h"

static void triad(struct plan *plan, size_t n) {
    struct buffer *a = add_output(plan, "a", FLOATS, n, 1e-6);
    struct buffer *b = add_random(plan, FLOATS, n, -1, 1), *c = add_random(plan, FLOATS, n, -1, 1);
    LAUNCH(plan, "triad", RANGE(n), RANGE(256), BUFFER(a), BUFFER(b), BUFFER(c), FLOAT(3), INT(n));
    plan->bytes = 12.0 * n;
    plan->flops = 2.0 * n;

    float *wanted = expect_all(a).floats;
#pragma omp parallel for
    for (size_t i = 0; i < n; i++)
        wanted[i] = b->input.floats[i] + 3 * c->input.floats[i];
}

static void add_any_group(struct plan *plan, size_t n) {
    struct buffer *a = add_random(plan, FLOATS, n, -1, 1), *b = add_random(plan, FLOATS, n, -1, 1);
    struct buffer *sum = add_output(plan, "sum", FLOATS, n, 0);
    LAUNCH(plan, "vector_add", RANGE(n), ANY_GROUP, BUFFER(a), BUFFER(b), BUFFER(sum));
    plan->bytes = 12.0 * n;
    plan->flops = n;

    float *wanted = expect_all(sum).floats;
#pragma omp parallel for
    for (size_t i = 0; i < n; i++)
        wanted[i] = a->input.floats[i] + b->input.floats[i];
}

static void saxpy_grid_stride(struct plan *plan, size_t n) {
    struct buffer *x = add_random(plan, FLOATS, n, -1, 1), *y = add_random(plan, FLOATS, n, -1, 1);
    read_back(y, "y", 1e-6);
    LAUNCH(plan, "saxpy", RANGE(n / 128), RANGE(128), FLOAT(0.75), BUFFER(x), BUFFER(y), INT(n));
    plan->bytes = 12.0 * n;
    plan->flops = 2.0 * n;

    float *wanted = expect_all(y).floats;
#pragma omp parallel for
    for (size_t i = 0; i < n; i++)
        wanted[i] = 0.75f * x->input.floats[i] + y->input.floats[i];
}

static void transpose(struct plan *plan, size_t n) {
    struct buffer *in = add_random(plan, FLOATS, n * n, -1, 1);
    struct buffer *out = add_output(plan, "out", FLOATS, n * n, 0);
    LAUNCH(plan, "transpose", RANGE(n, n), RANGE(16, 16), BUFFER(in), BUFFER(out), INT(n));
    plan->bytes = 8.0 * n * n;

    for (size_t i = 0; i < n * n; i = next_sample(i, n * n, 1 << 18))
        expect(out, i, in->input.floats[i % n * n + i / n]);
}

static void scatter(struct plan *plan, size_t n) {
    struct buffer *values = add_random(plan, FLOATS, n, -1, 1), *targets = add_input(plan, UINTS, n);
    struct buffer *out = add_output(plan, "out", FLOATS, n, 0);
    LAUNCH(plan, "scatter", RANGE(n), RANGE(256), BUFFER(values), BUFFER(targets), BUFFER(out), INT(n));
    plan->bytes = 12.0 * n;

    uint32_t *permutation = targets->input.uints;
    for (uint32_t i = 0; i < n; i++) {
        uint32_t other = random_below(plan, i + 1);
        permutation[i] = permutation[other];
        permutation[other] = i;
    }
    float *wanted = expect_all(out).floats;
#pragma omp parallel for
    for (size_t i = 0; i < n; i++)
        wanted[permutation[i]] = values->input.floats[i];
}

const struct workload streaming_workloads[] = {
    {"triad", triad, .n = {10007, 1 << 24, 1 << 26}},
    {"add_any_group", add_any_group, .n = {10000, 15000000, 70000000}},
    {"saxpy_grid_stride", saxpy_grid_stride, .n = {100003, 15000000, 70000000}},
    {"transpose", transpose, .n = {100, 3000, 10000}},
    {"scatter", scatter, .n = {10007, 1 << 22, 1 << 24}},
    {0},
};
