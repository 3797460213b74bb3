#include "tests/simulated/scenario.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "core/base/arithmetic.h"

/* A run has at least ten rounds, and goes on for about this long if they are short. */
#define SHORTEST_RUN_NS 30e6
enum { FEWEST_ROUNDS = 10, MOST_ROUNDS = 200, MOST_LAUNCHES = 3000 };

double operations_of(const struct kernel *kernel) {
    return 8 + 4.0 * kernel->repeats;
}

double bytes_of(const struct kernel *kernel) {
    return kernel->body == GATHER ? 16 : 8;
}

double item_ns(const struct scenario *scenario, const struct kernel *kernel, unsigned device) {
    const struct device *stated = &scenario->devices[device];
    return kernel->miss[device] *
           fmax(operations_of(kernel) / stated->operations_per_ns, bytes_of(kernel) / stated->bytes_per_ns);
}

static double uniform(uint64_t *state) {
    return (double)(yoke_random(state) >> 11) / 0x1p53;
}

static bool chance(uint64_t *state, double share) {
    return uniform(state) < share;
}

/* Uniform in its logarithm. */
static double between(uint64_t *state, double low, double high) {
    return low * pow(high / low, uniform(state));
}

static void draw_node(struct scenario *scenario, uint64_t *state) {
    static const unsigned gpu_counts[] = {0, 1, 1, 1, 1, 2, 2, 4, 8};
    unsigned gpus = gpu_counts[yoke_random(state) % YOKE_COUNT(gpu_counts)];
    unsigned cpus = !gpus || chance(state, 0.2) ? 2 : 1;
    struct device cpu = {.operations_per_ns = between(state, 200, 3000) / cpus};
    scenario->memory_bytes_per_ns = between(state, 60, 400);
    cpu.bytes_per_ns = scenario->memory_bytes_per_ns * between(state, 0.5, 0.9) / cpus;
    cpu.noise = between(state, 0.01, 0.1);
    cpu.coldness = between(state, 1.1, 3);
    struct device gpu = {.is_gpu = true, .operations_per_ns = between(state, 2000, 30000), .noise = 0.005};
    gpu.bytes_per_ns = gpu.operations_per_ns * between(state, 0.05, 0.15);
    gpu.link_bytes_per_ns = between(state, 10, 50);
    gpu.link_miss = between(state, 0.8, 1.5);
    gpu.coldness = between(state, 1, 1.2);
    while (scenario->device_count < cpus + gpus) {
        scenario->devices[scenario->device_count] = scenario->device_count < cpus ? cpu : gpu;
        scenario->device_count++;
    }
}

static struct kernel draw_kernel(const struct scenario *scenario, uint64_t *state) {
    static const enum body bodies[] = {ELEMENTWISE, ELEMENTWISE, ELEMENTWISE, ELEMENTWISE, STENCIL,
                                       STENCIL,     STENCIL,     GATHER,      TICKETS};
    struct kernel kernel = {.body = bodies[yoke_random(state) % YOKE_COUNT(bodies)]};
    kernel.repeats = (int)between(state, 1, 3000);
    kernel.is_uneven = kernel.repeats > 100 && chance(state, 0.25);
    /* As the benchmark's kernels are on an H100 and its host: most are near the guess, and a few far off. */
    double common = chance(state, 0.8) ? between(state, 0.7, 1.4) : between(state, 0.25, 10);
    double by_kind[2];
    for (int i = 0; i < 2; i++)
        by_kind[i] = chance(state, 0.8) ? between(state, 0.7, 1.6) : between(state, 0.5, 4);
    for (unsigned i = 0; i < scenario->device_count; i++)
        kernel.miss[i] = common * by_kind[scenario->devices[i].is_gpu] * between(state, 0.95, 1.05);
    return kernel;
}

/* Roughly, on the best device. */
static double round_ns(const struct scenario *scenario) {
    double best = INFINITY;
    for (unsigned i = 0; i < scenario->device_count; i++) {
        double ns = 0;
        for (unsigned k = 0; k < scenario->kernel_count; k++)
            ns += (scenario->devices[i].is_gpu ? 10000 : 2000) +
                  (double)scenario->groups * GROUP * item_ns(scenario, &scenario->kernels[k], i);
        best = fmin(best, ns);
    }
    return best;
}

struct scenario random_scenario(uint64_t seed) {
    uint64_t state = seed;
    struct scenario scenario = {0};
    draw_node(&scenario, &state);
    scenario.kernel_count =
        chance(&state, 0.5) ? 1 : 2 + (unsigned)(yoke_random(&state) % (MOST_KERNELS - 1));
    for (unsigned k = 0; k < scenario.kernel_count; k++)
        scenario.kernels[k] = draw_kernel(&scenario, &state);
    scenario.flow = yoke_random(&state) % FLOW_COUNT;
    scenario.groups = (uint64_t)between(&state, 4, 1 << 18);
    scenario.shrinks = scenario.flow <= RESIDENT && chance(&state, 0.25);
    scenario.rounds = (unsigned)fmin(
        fmax(between(&state, FEWEST_ROUNDS, MOST_ROUNDS), SHORTEST_RUN_NS / round_ns(&scenario)),
        (double)MOST_LAUNCHES / scenario.kernel_count);
    if (chance(&state, 0.1))
        scenario.mishap = (struct mishap){1U << yoke_random(&state) % scenario.device_count,
                                          scenario.rounds / 2, scenario.rounds, .factor = 3};
    return scenario;
}

/* A CPU and GPUs that are four to eight times as fast, or else more such CPUs, on one long kernel. */
static struct scenario plain_scenario(unsigned others, bool are_gpus, double link) {
    struct scenario scenario = {others + 1,        .memory_bytes_per_ns = 400,
                                .kernel_count = 1, .kernels = {{ELEMENTWISE, .repeats = 250}},
                                .groups = 1 << 18, .rounds = 200};
    for (unsigned i = 0; i <= others; i++) {
        bool is_gpu = i && are_gpus;
        scenario.devices[i] = (struct device){
            is_gpu, is_gpu ? 4000 / (1 + 0.5 * (i % 3)) : 500, is_gpu ? 1000 : 40, link, 1, 0.01, 1};
        scenario.kernels[0].miss[i] = 1;
    }
    return scenario;
}

/* So many H100s, whose links to each other have the given speed, on two buffers of 1 GiB. */
static struct scenario cards_scenario(unsigned cards, double link, struct kernel kernel) {
    struct scenario scenario = plain_scenario(cards, true, 50);
    scenario.peer_bytes_per_ns = link;
    scenario.flow = RESIDENT;
    scenario.groups = 1 << 20;
    scenario.rounds = kernel.body == STENCIL ? 1000 : 100;
    scenario.kernels[0] = kernel;
    for (unsigned i = 0; i <= cards; i++) {
        scenario.devices[i].operations_per_ns = i ? 30000 : 500;
        scenario.devices[i].bytes_per_ns = i ? 2700 : 100;
        scenario.kernels[0].miss[i] = 1;
    }
    return scenario;
}

bool named_scenario(const char *name, unsigned others, double link, struct scenario *out_scenario) {
    bool are_cpus = strcmp(name, "crowded") == 0 || strcmp(name, "uneven") == 0;
    struct scenario scenario = plain_scenario(others, !are_cpus, link);
    struct kernel *kernel = scenario.kernels;
    if (strcmp(name, "stencil") == 0) {
        kernel->body = STENCIL;
    } else if (strcmp(name, "step") == 0) {
        kernel->body = STENCIL;
        scenario.kernels[scenario.kernel_count++] = *kernel;
        scenario.kernels[1].miss[0] = 0.25;
    } else if (strcmp(name, "mapped") == 0) {
        scenario.flow = MAPPED;
    } else if (strcmp(name, "warming") == 0) {
        scenario.flow = MAPPED;
        scenario.mishap = (struct mishap){1, 0, 3, .factor = 8};
    } else if (strcmp(name, "stalling") == 0) {
        kernel->body = STENCIL;
        scenario.rounds = 1000; /* The best plan is spared the stall, which then takes 3% of the run. */
        scenario.mishap = (struct mishap){1U << others, 0, scenario.rounds, 30, .is_once = true};
    } else if (strcmp(name, "crowded") == 0) {
        scenario.mishap = (struct mishap){~0U, 0, 12, others + 1, .spares_whole = true};
    } else if (strcmp(name, "uneven") == 0) {
        kernel->is_uneven = true;
    } else if (strcmp(name, "slowing") == 0) {
        scenario.mishap = (struct mishap){2, scenario.rounds / 2, scenario.rounds, .factor = 3};
    } else if (strcmp(name, "unknown") == 0) {
        scenario.rounds = 1;
        kernel->repeats = 25000;
        kernel->miss[0] = 0.3;
        kernel->miss[1] = 3;
    } else if (strcmp(name, "dense_cards") == 0) {
        scenario = cards_scenario(others, link, (struct kernel){ELEMENTWISE, .repeats = 250});
    } else if (strcmp(name, "stencil_cards") == 0) {
        scenario = cards_scenario(others, link, (struct kernel){STENCIL, .repeats = 1});
    } else if (strcmp(name, "small_cards") == 0 || strcmp(name, "small_cards_slowed") == 0) {
        scenario = cards_scenario(others, link, (struct kernel){STENCIL, .repeats = 1});
        scenario.gpu_memory_size = 700 << 20;
        if (strstr(name, "slowed"))
            scenario.mishap = (struct mishap){2, 100, 200, .factor = 1.3};
    } else if (strcmp(name, "gather_cards") == 0) {
        scenario = cards_scenario(others, link, (struct kernel){GATHER, .repeats = 250});
    } else if (strcmp(name, "resident") != 0) {
        return false;
    }
    *out_scenario = scenario;
    return true;
}

void describe(const struct scenario *scenario) {
    static const char *const flows[] = {"waiting", "resident", "blocking", "queued", "mapped"};
    static const char *const bodies[] = {"elementwise", "stencil", "gather", "tickets"};
    unsigned last = scenario->device_count - 1;
    printf("%u devices, %s, %u rounds of %llu groups%s%s:", scenario->device_count, flows[scenario->flow],
           scenario->rounds, (unsigned long long)scenario->groups, scenario->shrinks ? ", shrinking" : "",
           scenario->mishap.devices ? ", a mishap" : "");
    double items = (double)scenario->groups * GROUP;
    for (const struct kernel *kernel = scenario->kernels; kernel < scenario->kernels + scenario->kernel_count;
         kernel++)
        printf(" %s%s %.0f/%.0f us", kernel->is_uneven ? "uneven " : "", bodies[kernel->body],
               items * item_ns(scenario, kernel, 0) / 1e3, items * item_ns(scenario, kernel, last) / 1e3);
    putchar('\n');
}
