/* Workloads in which each point of a grid reads its neighbours. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "bench/harness/process.h"
#include "bench/workloads/catalogue.h"

/* An even number of steps, back and forth between `grid` and a second buffer. */
static void launch_steps(struct plan *plan, struct buffer *grid, size_t n, int steps, const char *kernel,
                         float factor) {
    struct buffer *other = add_scratch(plan, FLOATS, grid->count);
    for (int step = 0; step < steps; step += 2) {
        LAUNCH(plan, kernel, RANGE(n, n), RANGE(32, 8), BUFFER(grid), BUFFER(other), FLOAT(factor), INT(n));
        LAUNCH(plan, kernel, RANGE(n, n), RANGE(32, 8), BUFFER(other), BUFFER(grid), FLOAT(factor), INT(n));
    }
    plan->bytes = 2.0 * grid->size * steps;
}

enum { HEAT_STEPS = 20 };
static const float heat_rate = 0.2f;

struct window {
    size_t left, top, width, height;
};

static void diffuse(const float *from, float *to, size_t width, size_t height) {
#pragma omp parallel for if (width * height > 1 << 16)
    for (size_t y = 1; y < height - 1; y++)
#pragma omp simd
        for (size_t i = y * width + 1; i < (y + 1) * width - 1; i++)
            to[i] = from[i] +
                    heat_rate * (from[i - 1] + from[i + 1] + from[i - width] + from[i + width] - 4 * from[i]);
}

/* Takes a window of the grid through all the steps, with its rim held fixed. */
static void diffuse_window(const float *grid, size_t n, struct window window, float *out_cells) {
    size_t width = window.width, height = window.height;
    float *between = allocate(width * height, sizeof *between);
#pragma omp parallel for if (width * height > 1 << 16)
    for (size_t y = 0; y < height; y++) {
        memcpy(out_cells + y * width, grid + (window.top + y) * n + window.left, width * sizeof *grid);
        memcpy(between + y * width, out_cells + y * width, width * sizeof *grid);
    }
    for (int step = 0; step < HEAT_STEPS; step += 2) {
        diffuse(out_cells, between, width, height);
        diffuse(between, out_cells, width, height);
    }
    free(between);
}

/* Where a window's rim is not the grid's, holding it fixed spoils one more cell with each step. */
static bool is_unspoilt(size_t offset, size_t start, size_t length, size_t n) {
    return (start == 0 || offset >= HEAT_STEPS) && (start + length == n || offset + HEAT_STEPS < length);
}

static void expect_window(struct buffer *grid, size_t n, struct window window) {
    float *cells = allocate(window.width * window.height, sizeof *cells);
    diffuse_window(grid->input.floats, n, window, cells);
    for (size_t y = 0; y < window.height; y++)
        for (size_t x = 0; x < window.width; x++)
            if (is_unspoilt(x, window.left, window.width, n) && is_unspoilt(y, window.top, window.height, n))
                expect(grid, (window.top + y) * n + window.left + x, cells[y * window.width + x]);
    free(cells);
}

/* The kernel's int indices hold up to a side of 46,340. */
static void heat_2d(struct plan *plan, size_t n) {
    enum { LARGEST_WHOLE = 8192, STRIP = 2 * HEAT_STEPS + 8, STRIPS = 4 };
    struct buffer *grid = add_random(plan, FLOATS, n * n, 20, 100);
    read_back(grid, "temperature", 1e-5);
    launch_steps(plan, grid, n, HEAT_STEPS, "heat", heat_rate);
    plan->flops = 7.0 * n * n * HEAT_STEPS;

    /* A stale halo shows only in a few rows or columns: compare every cell, or strips that cross them all. */
    if (n <= LARGEST_WHOLE) {
        diffuse_window(grid->input.floats, n, (struct window){0, 0, n, n}, expect_all(grid).floats);
        return;
    }
    for (size_t strip = 0; strip < STRIPS; strip++) {
        size_t start = (n - STRIP) * strip / (STRIPS - 1);
        expect_window(grid, n, (struct window){start, 0, STRIP, n});
        expect_window(grid, n, (struct window){0, start, n, STRIP});
    }
}

enum { DIRECTIONS = 9 };
static const int flow_x[DIRECTIONS] = {0, 1, 0, -1, 0, 1, -1, -1, 1};
static const int flow_y[DIRECTIONS] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
static const float flow_weight[DIRECTIONS] = {4.f / 9,  1.f / 9,  1.f / 9,  1.f / 9, 1.f / 9,
                                              1.f / 36, 1.f / 36, 1.f / 36, 1.f / 36};

static void stream_and_collide(const float *from, float *to, size_t n, float omega) {
#pragma omp parallel for
    for (size_t y = 0; y < n; y++) {
        for (size_t x = 0; x < n; x++) {
            size_t rows[3] = {y + 1 < n ? y + 1 : 0, y, (y ? y : n) - 1};
            size_t columns[3] = {x + 1 < n ? x + 1 : 0, x, (x ? x : n) - 1};
            float f[DIRECTIONS], density = 0, u = 0, v = 0;
            for (size_t q = 0; q < DIRECTIONS; q++) {
                f[q] = from[(q * n + rows[flow_y[q] + 1]) * n + columns[flow_x[q] + 1]];
                density += f[q];
                u += f[q] * flow_x[q];
                v += f[q] * flow_y[q];
            }
            u /= density;
            v /= density;
            for (size_t q = 0; q < DIRECTIONS; q++) {
                float along = flow_x[q] * u + flow_y[q] * v;
                float shape = 1 + 3 * along + 4.5f * along * along - 1.5f * (u * u + v * v);
                to[(q * n + y) * n + x] = f[q] + omega * (flow_weight[q] * density * shape - f[q]);
            }
        }
    }
}

static void lattice_boltzmann(struct plan *plan, size_t n) {
    enum { STEPS = 4 };
    const float omega = 1.2f;
    struct buffer *cells = add_random(plan, FLOATS, DIRECTIONS * n * n, 0.9, 1.1);
    for (size_t q = 0; q < DIRECTIONS; q++)
        for (size_t i = 0; i < n * n; i++)
            cells->input.floats[q * n * n + i] *= flow_weight[q];
    read_back(cells, "f", 5e-6);
    launch_steps(plan, cells, n, STEPS, "stream_and_collide", omega);
    plan->flops = 140.0 * n * n * STEPS;

    float *wanted = expect_all(cells).floats, *between = allocate(cells->size, 1);
    for (int step = 0; step < STEPS; step += 2) {
        stream_and_collide(step ? wanted : cells->input.floats, between, n, omega);
        stream_and_collide(between, wanted, n, omega);
    }
    free(between);
}

static void stencil_3d(struct plan *plan, size_t n) {
    size_t count = n * n * n;
    struct buffer *in = add_random(plan, FLOATS, count, -1, 1),
                  *out = add_output(plan, "out", FLOATS, count, 1e-6);
    LAUNCH(plan, "smooth_3d", RANGE(n, n, n), RANGE(32, 4, 2), BUFFER(in), BUFFER(out), FLOAT(0.4),
           FLOAT(0.1), INT(n));
    plan->bytes = 8.0 * count;
    plan->flops = 8.0 * count;

    const float *u = in->input.floats;
    for (size_t i = 0; i < count; i = next_sample(i, count, 1 << 18)) {
        size_t x = i % n, y = i / n % n, z = i / n / n;
        if (x == 0 || y == 0 || z == 0 || x == n - 1 || y == n - 1 || z == n - 1)
            expect(out, i, u[i]);
        else
            expect(out, i,
                   0.4 * u[i] +
                       0.1 * (u[i - 1] + u[i + 1] + u[i - n] + u[i + n] + u[i - n * n] + u[i + n * n]));
    }
}

/* The pixel `dx` and `dy` away from pixel `index` of a square, clamped to its edge. */
static size_t neighbour(size_t index, int dx, int dy, size_t n) {
    size_t x = (size_t)fmin(fmax((double)(index % n) + dx, 0), n - 1);
    size_t y = (size_t)fmin(fmax((double)(size_t)(index / n) + dy, 0), n - 1);
    return y * n + x;
}

static void convolution(struct plan *plan, size_t n) {
    enum { RADIUS = 3, TAPS = (2 * RADIUS + 1) * (2 * RADIUS + 1) };
    struct buffer *in = add_random(plan, FLOATS, n * n, 0, 1),
                  *filter = add_random(plan, FLOATS, TAPS, -1, 1);
    struct buffer *out = add_output(plan, "out", FLOATS, n * n, 2e-5);
    LAUNCH(plan, "convolve", RANGE(n, n), RANGE(16, 16), BUFFER(in), BUFFER(filter), BUFFER(out), INT(RADIUS),
           INT(n));
    plan->bytes = 8.0 * n * n;
    plan->flops = 2.0 * TAPS * n * n;

    for (size_t i = 0; i < n * n; i = next_sample(i, n * n, 1 << 15)) {
        const float *tap = filter->input.floats;
        double sum = 0;
        for (int dy = -RADIUS; dy <= RADIUS; dy++)
            for (int dx = -RADIUS; dx <= RADIUS; dx++)
                sum += (double)*tap++ * in->input.floats[neighbour(i, dx, dy, n)];
        expect(out, i, sum);
    }
}

const struct workload stencil_workloads[] = {
    {"heat_2d", heat_2d, .n = {100, 2048, 4096, 23552}},
    {"stencil_3d", stencil_3d, .n = {35, 256, 448}},
    {"convolution", convolution, .n = {100, 1536, 6144}},
    {"lattice_boltzmann", lattice_boltzmann, .n = {70, 1000, 2000}},
    {0},
};
