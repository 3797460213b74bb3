/* Steps waves in a square basin, with two kernels a step. Every few steps a third finds the highest crest,
 * from which the host sets the time step.
 *
 * A wall acts as a mirror, so a basin filled with mirror images of one tile moves as that tile does alone,
 * and the host can check every cell by stepping only the tile. */
#include <math.h>
#include <stdlib.h>

#include "bench/applications/applications.h"
#include "bench/harness/instance.h"

/* The tile's side is prime, so that its seams do not keep to the edges of work-groups. */
enum { TILE = 61, CELLS = TILE * TILE, STAGES = 20, STEPS_PER_STAGE = 10, GROUP = 128 };
enum { UPDATE_FLOW, UPDATE_HEIGHT, FIND_CRESTS };
enum { CRESTS };

static float time_step(const float *heights, size_t count) {
    float crest = 0;
    for (size_t i = 0; i < count; i++)
        crest = heights[i] > crest ? heights[i] : crest;
    return 0.5f / sqrtf(1 + crest);
}

static void evolve(float height[CELLS]) {
    float u[CELLS] = {0}, v[CELLS] = {0}, dt = 0;
    for (int step = 0; step < STAGES * STEPS_PER_STAGE; step++) {
        if (step % STEPS_PER_STAGE == 0)
            dt = time_step(height, CELLS);
        for (size_t i = 0; i < CELLS; i++) {
            u[i] -= (i + 1) % TILE ? dt * (height[i + 1] - height[i]) : 0;
            v[i] -= i + TILE < CELLS ? dt * (height[i + TILE] - height[i]) : 0;
        }
        for (size_t i = 0; i < CELLS; i++)
            height[i] -= dt * ((u[i] - (i % TILE ? u[i - 1] : 0)) + (v[i] - (i >= TILE ? v[i - TILE] : 0)));
    }
}

static size_t fold(size_t position) {
    return position / TILE % 2 ? TILE - 1 - position % TILE : position % TILE;
}

static void mirror(const float tile[CELLS], size_t n, float *out_basin) {
#pragma omp parallel for
    for (size_t y = 0; y < n; y++)
        for (size_t x = 0; x < n; x++)
            out_basin[y * n + x] = tile[fold(y) * TILE + fold(x)];
}

static void describe(struct plan *plan, size_t tiles) {
    size_t n = tiles * TILE;
    struct buffer *crests = add_scratch(plan, FLOATS, n), *height = add_input(plan, FLOATS, n * n);
    struct buffer *u = add_input(plan, FLOATS, n * n), *v = add_input(plan, FLOATS, n * n);
    read_back(height, "height", 1e-4);
    u->updated = v->updated = true;
    LAUNCH(plan, "update_flow", RANGE(n, n), RANGE(32, 8), FLOAT(0), BUFFER(height), BUFFER(u), BUFFER(v),
           INT(n));
    LAUNCH(plan, "update_height", RANGE(n, n), RANGE(32, 8), FLOAT(0), BUFFER(height), BUFFER(u), BUFFER(v),
           INT(n));
    LAUNCH(plan, "find_crests", RANGE(n * GROUP), RANGE(GROUP), BUFFER(height), BUFFER(crests),
           LOCAL(GROUP * sizeof(float)), INT(n));

    float tile[CELLS];
    for (size_t i = 0; i < CELLS; i++)
        tile[i] = (float)random_below(plan, 1024) / 2048 - 0.25f;
    mirror(tile, n, height->input.floats);
    evolve(tile);
    mirror(tile, n, expect_all(height).floats);
}

static void steer(struct instance *instance) {
    const struct buffer *crests = &instance->plan.buffers[CRESTS];
    const struct launch *launches = instance->plan.launches;
    struct launch flow = launches[UPDATE_FLOW], height = launches[UPDATE_HEIGHT];
    float *by_row = allocate(crests->size, 1);
    for (int stage = 0; stage < STAGES; stage++) {
        instance_launch(instance, &launches[FIND_CRESTS]);
        instance_read(instance, crests, by_row);
        flow.arguments[0] = height.arguments[0] = (struct argument)FLOAT(time_step(by_row, crests->count));
        for (int step = 0; step < STEPS_PER_STAGE; step++) {
            instance_launch(instance, &flow);
            instance_launch(instance, &height);
        }
    }
    free(by_row);
}

const struct workload shallow_water = {"shallow_water", describe, .n = {2, 12, 48}, .steer = steer};
