/* k-means: the device labels the points and adds up each cluster, and the host moves the centres.
 *
 * Points and centres are whole numbers, so every device takes the same path. The points repeat with a prime
 * period, which lets the host follow that path with one weighted copy of each. */
#include <math.h>
#include <string.h>

#include "bench/applications/applications.h"
#include "bench/harness/instance.h"

enum { FEATURES = 16, CLUSTERS = 32, ITERATIONS = 20, PERIOD = 2039, GROUP = 256 };
enum { CENTRES, TOTALS };

struct total {
    uint32_t sums[FEATURES], count;
};

static void move_centres(const struct total totals[CLUSTERS], float *centres) {
    for (size_t c = 0; c < CLUSTERS; c++)
        for (size_t f = 0; f < FEATURES && totals[c].count; f++)
            centres[c * FEATURES + f] = (float)round((double)totals[c].sums[f] / totals[c].count);
}

static uint32_t nearest_centre(const float point[FEATURES], const float *centres) {
    float distances[CLUSTERS] = {0};
    uint32_t nearest = 0;
    for (uint32_t c = 0; c < CLUSTERS; c++) {
        for (size_t f = 0; f < FEATURES; f++)
            distances[c] += (point[f] - centres[c * FEATURES + f]) * (point[f] - centres[c * FEATURES + f]);
        if (distances[c] < distances[nearest])
            nearest = c;
    }
    return nearest;
}

static void iterate(const float *distinct, size_t n, float *centres, uint32_t out_labels[PERIOD]) {
    struct total totals[CLUSTERS] = {0};
    for (size_t i = 0; i < PERIOD; i++) {
        uint32_t copies = (uint32_t)((n - i + PERIOD - 1) / PERIOD);
        out_labels[i] = nearest_centre(distinct + i * FEATURES, centres);
        struct total *total = &totals[out_labels[i]];
        for (size_t f = 0; f < FEATURES; f++)
            total->sums[f] += copies * (uint32_t)distinct[i * FEATURES + f];
        total->count += copies;
    }
    move_centres(totals, centres);
}

static void describe(struct plan *plan, size_t n) {
    struct buffer *centres = add_input(plan, FLOATS, CLUSTERS * FEATURES);
    struct buffer *totals = add_scratch(plan, UINTS, CLUSTERS * (FEATURES + 1));
    struct buffer *points = add_input(plan, FLOATS, FEATURES * n),
                  *labels = add_output(plan, "label", UINTS, n, 0);
    read_back(centres, "centre", 0);
    LAUNCH(plan, "assign_clusters", RANGE(n), RANGE(GROUP), BUFFER(points), BUFFER(centres), BUFFER(labels),
           INT(n), INT(CLUSTERS), INT(FEATURES));
    LAUNCH(plan, "sum_clusters", RANGE(n), RANGE(GROUP), BUFFER(points), BUFFER(labels), BUFFER(totals),
           LOCAL(totals->size), INT(n), INT(CLUSTERS), INT(FEATURES));

    float distinct[PERIOD * FEATURES];
    uint32_t distinct_labels[PERIOD], *wanted = expect_all(labels).uints;
    for (size_t i = 0; i < COUNT_OF(distinct); i++)
        distinct[i] = (float)random_below(plan, 256);
    memcpy(centres->input.any, distinct, centres->size);
    float *moved = memcpy(expect_all(centres).any, distinct, centres->size);
    for (int i = 0; i < ITERATIONS; i++)
        iterate(distinct, n, moved, distinct_labels);
    for (size_t i = 0; i < n; i++)
        wanted[i] = distinct_labels[i % PERIOD];
#pragma omp parallel for
    for (size_t f = 0; f < FEATURES; f++)
        for (size_t i = 0; i < n; i++)
            points->input.floats[f * n + i] = distinct[i % PERIOD * FEATURES + f];
}

static void steer(struct instance *instance) {
    const struct buffer *buffers = instance->plan.buffers;
    float centres[CLUSTERS * FEATURES];
    memcpy(centres, buffers[CENTRES].input.any, sizeof centres);
    for (int i = 0; i < ITERATIONS; i++) {
        struct total totals[CLUSTERS] = {0};
        instance_write(instance, &buffers[TOTALS], totals);
        instance_launch_all(instance);
        instance_read(instance, &buffers[TOTALS], totals);
        move_centres(totals, centres);
        instance_write(instance, &buffers[CENTRES], centres);
    }
}

const struct workload clustering = {"clustering", describe, .n = {3001, 100000, 3000000},
                                    .file = "kmeans,clustering", .steer = steer};
