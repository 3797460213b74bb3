/* Workloads whose work-items cooperate, through barriers, atomics or a chain of launches. */
#include <complex.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "bench/harness/process.h"
#include "bench/workloads/catalogue.h"

enum { GROUP = 256 };

static size_t groups_for(size_t n) {
    return (n + GROUP - 1) / GROUP;
}

static void reduction(struct plan *plan, size_t n) {
    struct buffer *in = add_random(plan, FLOATS, n, 0, 1);
    struct buffer *sums = add_output(plan, "sum", FLOATS, groups_for(n), 1e-5);
    LAUNCH(plan, "reduce", RANGE(n), RANGE(GROUP), BUFFER(in), BUFFER(sums), LOCAL(GROUP * sizeof(float)),
           INT(n));
    plan->bytes = 4.0 * n;
    plan->flops = n;

    float *wanted = expect_all(sums).floats;
#pragma omp parallel for
    for (size_t first = 0; first < n; first += GROUP)
        for (size_t i = first; i < first + GROUP && i < n; i++)
            wanted[first / GROUP] += in->input.floats[i];
}

static void dot_grid_stride(struct plan *plan, size_t n) {
    size_t groups = groups_for(n / 256), items = groups * GROUP;
    struct buffer *x = add_random(plan, FLOATS, n, 0, 1), *y = add_random(plan, FLOATS, n, 0, 1);
    struct buffer *sums = add_output(plan, "sum", FLOATS, groups, 1e-5);
    LAUNCH(plan, "dot_product", RANGE(items), RANGE(GROUP), BUFFER(x), BUFFER(y), BUFFER(sums), INT(n));
    plan->bytes = 8.0 * n;
    plan->flops = 2.0 * n;

    float *wanted = expect_all(sums).floats;
#pragma omp parallel for
    for (size_t group = 0; group < groups; group++) {
        double sum = 0;
        for (size_t first = group * GROUP; first < n; first += items)
            for (size_t i = first; i < first + GROUP && i < n; i++)
                sum += (double)x->input.floats[i] * y->input.floats[i];
        wanted[group] = (float)sum;
    }
}

/* Scans each group, then the groups' totals in the same way, and adds those back. */
static void launch_scan(struct plan *plan, const struct buffer *in, const struct buffer *out) {
    size_t n = in->count, groups = groups_for(n);
    struct buffer *totals = add_scratch(plan, UINTS, groups);
    LAUNCH(plan, "scan_groups", RANGE(n), RANGE(GROUP), BUFFER(in), BUFFER(out), BUFFER(totals), INT(n));
    if (groups > 1) {
        launch_scan(plan, totals, totals);
        LAUNCH(plan, "add_totals", RANGE(n), RANGE(GROUP), BUFFER(out), BUFFER(totals), INT(n));
    }
}

static void scan(struct plan *plan, size_t n) {
    struct buffer *in = add_random(plan, UINTS, n, 0, 16), *out = add_output(plan, "out", UINTS, n, 0);
    launch_scan(plan, in, out);
    plan->bytes = 8.0 * n;

    uint32_t *wanted = expect_all(out).uints, sum = 0;
    /* Page faults cost more than the sums, and can be shared out. */
#pragma omp parallel for
    for (size_t i = 0; i < n; i++)
        wanted[i] = in->input.uints[i];
    for (size_t i = 0; i < n; i++)
        wanted[i] = sum += wanted[i];
}

/* A radix sort, a byte at a time: several times quicker than qsort(). */
static void sort_keys(uint32_t *keys, size_t n) {
    uint32_t *spare = allocate(n, sizeof *spare);
    for (int shift = 0; shift < 32; shift += 8) {
        size_t next[UINT8_MAX + 2] = {0};
        for (size_t i = 0; i < n; i++)
            next[(keys[i] >> shift & UINT8_MAX) + 1]++;
        for (size_t digit = 0; digit < UINT8_MAX; digit++)
            next[digit + 1] += next[digit];
        for (size_t i = 0; i < n; i++)
            spare[next[keys[i] >> shift & UINT8_MAX]++] = keys[i];
        memcpy(keys, spare, n * sizeof *keys);
    }
    free(spare);
}

static void bitonic_sort(struct plan *plan, size_t n) {
    struct buffer *in = add_random(plan, UINTS, n, 0, UINT32_MAX),
                  *keys = add_output(plan, "key", UINTS, n, 0);
    /* Sorting a copy keeps a repeated run from finding its work done. */
    LAUNCH(plan, "copy_keys", RANGE(n), RANGE(GROUP), BUFFER(in), BUFFER(keys));
    for (size_t run = 2; run <= n; run *= 2)
        for (size_t distance = run / 2; distance; distance /= 2)
            LAUNCH(plan, "bitonic_step", RANGE(n), RANGE(GROUP), BUFFER(keys), INT(run), INT(distance));
    plan->bytes = 8.0 * n * plan->launch_count;

    sort_keys(memcpy(expect_all(keys).any, in->input.any, in->size), n);
}

static void histogram(struct plan *plan, size_t n) {
    enum { BINS = 256 };
    struct buffer *data = add_random(plan, BYTES, n, 0, BINS), *bins = add_input(plan, UINTS, BINS);
    read_back(bins, "bin", 0);
    LAUNCH(plan, "histogram", RANGE(n / 128), RANGE(GROUP), BUFFER(data), BUFFER(bins), INT(n));
    plan->bytes = n;

    uint32_t *wanted = expect_all(bins).uints;
#pragma omp parallel for reduction(+ : wanted[ : BINS])
    for (size_t i = 0; i < n; i++)
        wanted[data->input.bytes[i]]++;
}

/* `n` transforms side by side, one launch for each radix-2 pass. */
static void fft(struct plan *plan, size_t n) {
    enum { PASSES = 10, LENGTH = 1 << PASSES };
    size_t points = n * LENGTH;
    struct buffer *in = add_random(plan, FLOATS, 2 * points, -1, 1);
    struct buffer *out = add_output(plan, "spectrum", FLOATS, 2 * points, 5e-4);
    struct buffer *other = add_scratch(plan, FLOATS, 2 * points), *from = in;
    for (int pass = 0; pass < PASSES; pass++) {
        struct buffer *to = (PASSES - pass) % 2 ? out : other;
        LAUNCH(plan, "fft_pass", RANGE(LENGTH / 2, n), RANGE(128, 1), BUFFER(from), BUFFER(to),
               INT(1 << pass));
        from = to;
    }
    plan->bytes = 16.0 * points * PASSES;
    plan->flops = 5.0 * points * PASSES;

    double complex roots[LENGTH];
    for (size_t k = 0; k < LENGTH; k++)
        roots[k] = cexp(-2 * M_PI * I * k / LENGTH);
    for (size_t i = 0; i < points; i = next_sample(i, points, 4096)) {
        const float *signal = in->input.floats + i / LENGTH * LENGTH * 2;
        double complex sum = 0;
        for (size_t t = 0; t < LENGTH; t++)
            sum += (signal[2 * t] + I * signal[2 * t + 1]) * roots[i * t % LENGTH];
        expect(out, 2 * i, creal(sum));
        expect(out, 2 * i + 1, cimag(sum));
    }
}

const struct workload cooperative_workloads[] = {
    {"reduction", reduction, .n = {10007, 1 << 23, 1 << 26}},
    {"dot_grid_stride", dot_grid_stride, .n = {200003, 16000000, 100000000}},
    {"scan", scan, .n = {70001, 1 << 22, 1 << 26}},
    {"bitonic_sort", bitonic_sort, .n = {1 << 11, 1 << 18, 1 << 21}},
    {"histogram", histogram, .n = {100003, 1 << 23, 1 << 28}},
    {"fft", fft, .n = {4, 1024, 16384}},
    {0},
};
