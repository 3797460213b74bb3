/* Solves a screened Poisson equation on a square grid, held as a sparse matrix. The host finishes both dot
 * products of each iteration, and decides when to stop. */
#include <math.h>

#include "bench/applications/applications.h"
#include "bench/harness/instance.h"

enum { GROUP = 256, MAX_GROUPS = 1024, MAX_ITERATIONS = 400 };
enum { MULTIPLY, CURVATURE, UPDATE_SOLUTION, RESIDUAL, UPDATE_DIRECTION };
enum { PARTIAL_SUMS };

/* Just above 4, which sets the condition number, and so about a hundred iterations at any size. */
static const float diagonal = 4.02f;
/* Of the residual's square, against the first. */
static const double tolerance = 1e-12;

/* Each row has five entries. One that would fall outside the grid is a zero on the diagonal. */
enum { ENTRIES = 5 };

static void fill_row(size_t row, size_t side, uint32_t out_columns[ENTRIES], float out_values[ENTRIES]) {
    size_t x = row % side, y = row / side;
    const size_t columns[ENTRIES] = {row - side, row - 1, row, row + 1, row + side};
    const float values[ENTRIES] = {y > 0 ? -1 : 0, x > 0 ? -1 : 0, diagonal, x + 1 < side ? -1 : 0,
                                   y + 1 < side ? -1 : 0};
    for (size_t k = 0; k < ENTRIES; k++) {
        out_columns[k] = (uint32_t)(values[k] != 0 ? columns[k] : row);
        out_values[k] = values[k];
    }
}

static void describe(struct plan *plan, size_t side) {
    size_t n = side * side, groups = n / GROUP < MAX_GROUPS ? n / GROUP : MAX_GROUPS;
    struct buffer *sums = add_scratch(plan, FLOATS, groups), *starts = add_input(plan, UINTS, n + 1);
    struct buffer *columns = add_input(plan, UINTS, ENTRIES * n),
                  *values = add_input(plan, FLOATS, ENTRIES * n);
    struct buffer *x = add_input(plan, FLOATS, n), *r = add_input(plan, FLOATS, n),
                  *p = add_input(plan, FLOATS, n);
    struct buffer *q = add_scratch(plan, FLOATS, n);
    read_back(x, "x", 1e-3);
    r->updated = p->updated = true;
    LAUNCH(plan, "csr_product", RANGE(n), RANGE(128), BUFFER(starts), BUFFER(columns), BUFFER(values),
           BUFFER(p), BUFFER(q), INT(n));
    LAUNCH(plan, "dot_product", RANGE(groups * GROUP), RANGE(GROUP), BUFFER(p), BUFFER(q), BUFFER(sums),
           INT(n));
    LAUNCH(plan, "update_solution", RANGE(n), RANGE(GROUP), FLOAT(0), BUFFER(p), BUFFER(q), BUFFER(x),
           BUFFER(r), INT(n));
    LAUNCH(plan, "dot_product", RANGE(groups * GROUP), RANGE(GROUP), BUFFER(r), BUFFER(r), BUFFER(sums),
           INT(n));
    LAUNCH(plan, "update_direction", RANGE(n), RANGE(GROUP), FLOAT(0), BUFFER(r), BUFFER(p), INT(n));

    /* The right-hand side is made from a chosen solution, so the host need not solve anything. */
    float *solution = expect_all(x).floats;
    for (size_t i = 0; i < n; i++)
        solution[i] = (float)random_below(plan, 1024) / 512 - 1;
#pragma omp parallel for
    for (size_t row = 0; row < n; row++) {
        uint32_t *column = columns->input.uints + ENTRIES * row;
        float *value = values->input.floats + ENTRIES * row, sum = 0;
        fill_row(row, side, column, value);
        for (size_t k = 0; k < ENTRIES; k++)
            sum += value[k] * solution[column[k]];
        starts->input.uints[row + 1] = (uint32_t)(ENTRIES * (row + 1));
        r->input.floats[row] = p->input.floats[row] = sum;
    }
}

static double dot(struct instance *instance, size_t launch) {
    const struct buffer *sums = &instance->plan.buffers[PARTIAL_SUMS];
    float partial[MAX_GROUPS] = {0};
    instance_launch(instance, &instance->plan.launches[launch]);
    instance_read(instance, sums, partial);
    double sum = 0;
    for (size_t i = 0; i < sums->count; i++)
        sum += partial[i];
    return sum;
}

static void update(struct instance *instance, size_t launch, double factor) {
    struct launch scaled = instance->plan.launches[launch];
    scaled.arguments[0] = (struct argument)FLOAT(factor);
    instance_launch(instance, &scaled);
}

static void steer(struct instance *instance) {
    double residual = dot(instance, RESIDUAL), goal = tolerance * residual;
    for (int i = 0; i < MAX_ITERATIONS && residual > goal; i++) {
        instance_launch(instance, &instance->plan.launches[MULTIPLY]);
        update(instance, UPDATE_SOLUTION, residual / dot(instance, CURVATURE));
        double next = dot(instance, RESIDUAL);
        update(instance, UPDATE_DIRECTION, next / residual);
        residual = next;
    }
}

const struct workload conjugate_gradients = {"conjugate_gradients", describe, .n = {45, 500, 2048},
                                             .file = "csr_product,dot_grid_stride,conjugate_gradients",
                                             .steer = steer};
