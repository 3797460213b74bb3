/* Algorithms as a first port to OpenCL has them: no restrict, sums kept in global memory, and the outer loop
 * on the host, with its index as an argument. A runtime's own time counts here as much as its code. */
#include <math.h>
#include <string.h>

#include "bench/workloads/catalogue.h"

static size_t lesser(size_t a, size_t b) {
    return a < b ? a : b;
}

/* Short, so that its first pass shows whatever a runtime has put off until the first launch. */
static void single_launch(struct plan *plan, size_t n) {
    const float fade = 0.5f, weight = 0.25f;
    size_t count = n * n;
    struct buffer *samples = add_random(plan, FLOATS, count, -1, 1);
    struct buffer *moments = add_random(plan, FLOATS, count, -1, 1);
    read_back(moments, "moment", 1e-3);
    LAUNCH(plan, "update_moments", RANGE(n, n), RANGE(32, 8), BUFFER(samples), BUFFER(moments), FLOAT(fade),
           FLOAT(weight), INT(n));
    plan->bytes = 12.0 * count;
    plan->flops = (3.0 * n + 1) * count;

    const float *sample = samples->input.floats;
    float *wanted = expect_all(moments).floats;
    for (size_t i = 0; i < n; i++) {
        for (size_t j = 0; j < n; j++)
            wanted[i * n + j] = fade * moments->input.floats[i * n + j];
        for (size_t k = 0; k < n; k++) {
#pragma omp simd
            for (size_t j = 0; j < n; j++)
                wanted[i * n + j] += weight * sample[k * n + i] * sample[k * n + j];
        }
    }
}

/* A row at a time, which keeps it in the cache; each element still sees the pivots in the kernels' order. */
static void eliminate_on_host(float *a, size_t n, size_t steps) {
    for (size_t i = 1; i < n; i++) {
        float *row = a + i * n;
        for (size_t pivot = 0; pivot < lesser(i, steps); pivot++) {
            const float *above = a + pivot * n;
            float factor = row[pivot] / above[pivot];
            row[pivot] = 0;
#pragma omp simd
            for (size_t j = pivot + 1; j < n; j++)
                row[j] -= factor * above[j];
        }
    }
}

static void eliminate(struct plan *plan, size_t n, size_t steps) {
    struct buffer *a = add_random(plan, FLOATS, n * n, -1, 1), *factors = add_scratch(plan, FLOATS, n * n);
    /* Heavy enough to need no pivoting, and light enough for the check to notice a lost step. */
    for (size_t i = 0; i < n; i++)
        a->input.floats[i * n + i] += 2 * sqrtf((float)n);
    read_back(a, "a", 1e-4);
    for (size_t pivot = 0; pivot < steps; pivot++) {
        size_t left = n - 1 - pivot;
        LAUNCH(plan, "find_factors", RANGE(left), RANGE(32), BUFFER(a), BUFFER(factors), INT(n), INT(pivot));
        LAUNCH(plan, "subtract_pivot_row", RANGE(left, left), RANGE(32, 8), BUFFER(a), BUFFER(factors),
               INT(n), INT(pivot));
        add_wait(plan);
        plan->bytes += 8.0 * left * (left + 2);
        plan->flops += (2.0 * left + 1) * left;
    }
    eliminate_on_host(memcpy(expect_all(a).any, a->input.any, a->size), n, steps);
}

static void elimination(struct plan *plan, size_t n) {
    eliminate(plan, n, n - 1);
}

/* The whole of a large one would take minutes. */
static void elimination_opening(struct plan *plan, size_t n) {
    eliminate(plan, n, lesser(n / 4, 128));
}

/* `r` starts as zeros. */
static void orthogonalise_on_host(float *a, float *r, size_t rows, size_t n) {
    for (size_t k = 0; k < n; k++) {
        float *products = r + k * n;
        for (size_t i = 0; i < rows; i++)
            products[k] += a[i * n + k] * a[i * n + k];
        products[k] = sqrtf(products[k]);
        for (float *row = a; row < a + rows * n; row += n) {
            row[k] /= products[k];
            for (size_t j = k + 1; j < n; j++)
                products[j] += row[k] * row[j];
        }
        for (float *row = a; row < a + rows * n; row += n)
            for (size_t j = k + 1; j < n; j++)
                row[j] -= row[k] * products[j];
    }
}

static void gram_schmidt(struct plan *plan, size_t n) {
    /* A tall random matrix is well conditioned, so differences in rounding stay small. */
    size_t rows = 2 * n;
    struct buffer *a = add_random(plan, FLOATS, rows * n, -1, 1), *r = add_input(plan, FLOATS, n * n);
    read_back(a, "q", 1e-4);
    read_back(r, "r", 1e-4);
    for (size_t k = 0; k < n; k++) {
        LAUNCH(plan, "measure_column", RANGE(1), RANGE(1), BUFFER(a), BUFFER(r), INT(rows), INT(n), INT(k));
        LAUNCH(plan, "scale_column", RANGE(rows), RANGE(32), BUFFER(a), BUFFER(r), INT(rows), INT(n), INT(k));
        LAUNCH(plan, "project_columns", RANGE(n), RANGE(32), BUFFER(a), BUFFER(r), INT(rows), INT(n), INT(k));
        LAUNCH(plan, "subtract_projections", RANGE(n, rows), RANGE(32, 8), BUFFER(a), BUFFER(r), INT(rows),
               INT(n), INT(k));
        plan->bytes += 12.0 * rows * (n - k);
        plan->flops += 4.0 * rows * (n - k) - rows;
    }
    orthogonalise_on_host(memcpy(expect_all(a).any, a->input.any, a->size), expect_all(r).floats, rows, n);
}

/* `n` is a multiple of the block's side. */
static void wavefront(struct plan *plan, size_t n) {
    const size_t block = 16, blocks = n / block, pitch = n + 1;
    struct buffer *costs = add_random(plan, UINTS, pitch * pitch, 1, 100);
    read_back(costs, "cost", 0);
    for (size_t diagonal = 0; diagonal < 2 * blocks - 1; diagonal++) {
        size_t last = lesser(diagonal, blocks - 1), first = diagonal - last;
        LAUNCH(plan, "cheapest_paths", RANGE((last - first + 1) * block), RANGE(block), BUFFER(costs),
               INT(pitch), INT(diagonal), INT(first));
    }
    plan->bytes = 8.0 * n * n;

    uint32_t *wanted = memcpy(expect_all(costs).any, costs->input.any, costs->size);
    for (size_t y = 1; y <= n; y++)
        for (size_t i = y * pitch + 1; i < (y + 1) * pitch; i++)
            wanted[i] += lesser(wanted[i - pitch - 1], lesser(wanted[i - pitch], wanted[i - 1]));
}

const struct workload textbook_workloads[] = {
    {"single_launch", single_launch, .n = {50, 384, 512}},
    {"elimination", elimination, .n = {45, 512, 1024}},
    {"gram_schmidt", gram_schmidt, .n = {35, 192, 384}},
    {"wavefront", wavefront, .n = {112, 2048, 4096}},
    {0},
};

const struct workload growth_workloads[] = {
    {"elimination", elimination_opening, .n = {160, 5120, 5120}},
    {"wavefront", wavefront, .n = {320, 5120, 5120}},
    {0},
};
