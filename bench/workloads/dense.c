/* Dense linear algebra and clustering. */
#include <math.h>

#include "bench/workloads/catalogue.h"

/* `rows` by `n` times `n` by `n`, both multiples of 16. */
static void matrix_product(struct plan *plan, size_t rows, size_t n, const char *kernel, bool accumulates) {
    size_t count = rows * n;
    struct buffer *a = add_random(plan, FLOATS, count, -1, 1), *b = add_random(plan, FLOATS, n * n, -1, 1);
    struct buffer *c =
        accumulates ? add_random(plan, FLOATS, count, -1, 1) : add_scratch(plan, FLOATS, count);
    read_back(c, "c", 1e-3);
    LAUNCH(plan, kernel, RANGE(n, rows), accumulates ? RANGE(32, 8) : RANGE(16, 16), BUFFER(a), BUFFER(b),
           BUFFER(c), INT(n));
    plan->bytes = (accumulates ? 12.0 : 8.0) * count + 4.0 * n * n;
    plan->flops = 2.0 * count * n;

    for (size_t i = 0; i < count; i = next_sample(i, count, 4096)) {
        const float *row = a->input.floats + i / n * n, *column = b->input.floats + i % n;
        double sum = accumulates ? c->input.floats[i] : 0;
        for (size_t k = 0; k < n; k++)
            sum += (double)row[k] * column[k * n];
        expect(c, i, sum);
    }
}

static void matmul_naive(struct plan *plan, size_t n) {
    matrix_product(plan, n, n, "matmul_naive", false);
}

static void matmul_tiled(struct plan *plan, size_t n) {
    matrix_product(plan, n, n, "matmul_tiled", false);
}

static void matmul_in_place(struct plan *plan, size_t n) {
    matrix_product(plan, n, n, "matmul_in_place", true);
}

/* The kernel's int indices hold for fewer than 2^21 rows. */
static void matmul_tall(struct plan *plan, size_t rows) {
    matrix_product(plan, rows, 1024, "matmul_tiled", false);
}

static void matvec(struct plan *plan, size_t n) {
    struct buffer *a = add_random(plan, FLOATS, n * n, -1, 1), *x = add_random(plan, FLOATS, n, -1, 1);
    struct buffer *y = add_output(plan, "y", FLOATS, n, 1e-3);
    LAUNCH(plan, "matvec", RANGE(n), RANGE(64), BUFFER(a), BUFFER(x), BUFFER(y), INT(n));
    plan->bytes = 4.0 * n * (n + 2);
    plan->flops = 2.0 * n * n;

    float *wanted = expect_all(y).floats;
#pragma omp parallel for
    for (size_t row = 0; row < n; row++) {
        double sum = 0;
        for (size_t k = 0; k < n; k++)
            sum += (double)a->input.floats[row * n + k] * x->input.floats[k];
        wanted[row] = (float)sum;
    }
}

/* Whole numbers make every distance exact, so the nearest centre does not depend on rounding. */
static struct buffer *add_coordinates(struct plan *plan, size_t count) {
    struct buffer *buffer = add_random(plan, FLOATS, count, 0, 256);
#pragma omp parallel for
    for (size_t i = 0; i < count; i++)
        buffer->input.floats[i] = (float)(int)buffer->input.floats[i];
    return buffer;
}

static void kmeans(struct plan *plan, size_t n) {
    const size_t features = 16, clusters = 32;
    struct buffer *points = add_coordinates(plan, features * n);
    struct buffer *centres = add_coordinates(plan, clusters * features);
    struct buffer *labels = add_output(plan, "label", UINTS, n, 0);
    LAUNCH(plan, "assign_clusters", RANGE(n), RANGE(256), BUFFER(points), BUFFER(centres), BUFFER(labels),
           INT(n), INT(clusters), INT(features));
    plan->bytes = 4.0 * (features + 1) * n;
    plan->flops = 3.0 * features * clusters * n;

    for (size_t i = 0; i < n; i = next_sample(i, n, 1 << 14)) {
        double least = INFINITY;
        size_t nearest = 0;
        for (size_t c = 0; c < clusters; c++) {
            double distance = 0;
            for (size_t f = 0; f < features; f++)
                distance += pow(points->input.floats[f * n + i] - centres->input.floats[c * features + f], 2);
            if (distance < least) {
                least = distance;
                nearest = c;
            }
        }
        expect(labels, i, nearest);
    }
}

const struct workload dense_workloads[] = {
    {"matmul_naive", matmul_naive, .n = {80, 640, 2048}},
    {"matmul_tiled", matmul_tiled, .n = {80, 640, 2048}},
    {"matmul_in_place", matmul_in_place, .n = {80, 512, 1536}},
    {"matmul_tall", matmul_tall, .n = {32, 1024, 16384, 540672}, .file = "matmul_tiled"},
    {"matvec", matvec, .n = {300, 4000, 10000}},
    {"kmeans", kmeans, .n = {3001, 500000, 4000000}},
    {0},
};
