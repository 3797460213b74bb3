/* A search with a small population: each launch needs a value that the host finds in the last one's result.
 */
#include <string.h>

#include "bench/applications/applications.h"
#include "bench/harness/instance.h"

enum { WALKERS = 256 };
enum { POPULATION, HISTORY };
enum { LEADER_ARGUMENT = 1 };

static uint32_t find_leader(const uint32_t walkers[WALKERS]) {
    uint32_t leader = 0;
    for (size_t i = 0; i < WALKERS; i++)
        leader = walkers[i] > leader ? walkers[i] : leader;
    return leader;
}

static void describe(struct plan *plan, size_t steps) {
    struct buffer *population = add_random(plan, UINTS, WALKERS, 0, UINT32_MAX);
    struct buffer *history = add_output(plan, "leader", UINTS, steps, 0);
    read_back(population, "walker", 0);
    history->host_only = true;
    LAUNCH(plan, "advance_walkers", RANGE(WALKERS), RANGE(64), BUFFER(population), INT(0));

    uint32_t *walkers = memcpy(expect_all(population).any, population->input.any, population->size);
    uint32_t *leaders = expect_all(history).uints, leader = 0;
    for (size_t step = 0; step < steps; step++) {
        for (uint32_t i = 0; i < WALKERS; i++)
            walkers[i] = walkers[i] * 1664525u + (leader >> 8) + i;
        leaders[step] = leader = find_leader(walkers);
    }
}

static void steer(struct instance *instance) {
    const struct buffer *buffers = instance->plan.buffers;
    struct launch advance = instance->plan.launches[0];
    uint32_t walkers[WALKERS] = {0};
    for (size_t step = 0; step < buffers[HISTORY].count; step++) {
        instance_launch(instance, &advance);
        instance_read(instance, &buffers[POPULATION], walkers);
        uint32_t leader = buffers[HISTORY].output.uints[step] = find_leader(walkers);
        advance.arguments[LEADER_ARGUMENT] = (struct argument)INT(leader);
    }
}

const struct workload tiny_launches = {"tiny_launches", describe, .n = {100, 2000, 4000}, .steer = steer};
