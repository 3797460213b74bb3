/* yoke-bench-native: times C loops under OpenMP, on the inputs and with the checks of yoke-bench's workloads.
 */
#include <getopt.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench/harness/arguments.h"
#include "bench/harness/check.h"
#include "bench/harness/results.h"
#include "bench/native/loops.h"
#include "bench/workloads/catalogue.h"

static const char usage[] =
    "Usage: [OMP_NUM_THREADS=N] yoke-bench-native [--size tiny|cpu|gpu] [--repeats N] [--warm-seconds S] "
    "[--json]\n"
    "Times hand-written C loops and checks their results: the fp32 FMA and read limits, and the\n"
    "mandelbrot, nbody and hashing workloads. The options are those of yoke-bench.\n";

enum { READ_CHUNK = 1 << 18 };

static void describe_read(struct plan *plan, size_t n) {
    struct buffer *words = add_random(plan, UINTS, n, 0, UINT32_MAX);
    struct buffer *sums = add_output(plan, "sum", UINTS, n / READ_CHUNK, 0);
    LAUNCH(plan, "read", RANGE(n), ANY_GROUP, BUFFER(words), BUFFER(sums));
    plan->bytes = 4.0 * n;

    uint32_t *wanted = expect_all(sums).uints;
    for (size_t i = 0; i < n; i++)
        wanted[i / READ_CHUNK] += words->input.uints[i];
}

/* Larger than a server's last cache. */
static const struct workload read_workload = {"read", describe_read, .n = {1 << 20, 1 << 27, 1 << 28}};

static const struct workload *limit_named(const char *name) {
    const struct workload *workload = limit_workloads;
    while (strcmp(workload->name, name) != 0)
        workload++;
    return workload;
}

struct reference {
    const char *name;
    const struct workload *workload;
    native_loop *loop;
    size_t counter; /* The argument whose value or length is the count of items. */
    size_t chunk;   /* Items that a thread takes at a time. */
};

static double run(const struct reference *reference, const struct launch *launch) {
    const struct argument *counter = &launch->arguments[reference->counter];
    size_t count = counter->buffer ? counter->buffer->count : (size_t)counter->scalar.integer;
    size_t chunk = reference->chunk;
    double start = now();
#pragma omp parallel for schedule(dynamic)
    for (size_t first = 0; first < count; first += chunk)
        reference->loop(launch->arguments, first, first + chunk < count ? first + chunk : count);
    return now() - start;
}

static void measure(const struct reference *reference, enum size_class size, struct schedule schedule,
                    struct results *results) {
    struct plan plan;
    plan_init(&plan, reference->workload, size);
    poison_outputs(&plan);
    struct series series = {.schedule = schedule};
    while (series_wants_more(&series))
        series_add(&series, run(reference, plan.launches));
    struct outcome outcome = {0};
    check_outputs(&plan, &outcome);
    results_add(results, (struct result){"native", reference->name, &outcome, &series, plan.bytes,
                                         .flops = plan.flops});
    plan_finish(&plan);
}

static int measure_all(enum size_class size, struct schedule schedule, bool json) {
    const struct reference references[] = {
        {"fma32", limit_named("fma32_x1"), fma_loop, .counter = 0, .chunk = 256},
        {"read", &read_workload, read_loop, .counter = 0, .chunk = READ_CHUNK},
        {"mandelbrot", workload_named("mandelbrot"), mandelbrot_loop, .counter = 5, .chunk = 1},
        {"nbody", workload_named("nbody"), nbody_loop, .counter = 4, .chunk = 64},
        {"hashing", workload_named("hashing"), hashing_loop, .counter = 4, .chunk = 4096},
    };
    char device[32];
    snprintf(device, sizeof device, "OMP_NUM_THREADS=%d", omp_get_max_threads());
    struct results results;
    results_init(&results,
                 json_pack("{s:s, s:s, s:i, s:s}", "platform", "C and OpenMP", "device", device, "threads",
                           omp_get_max_threads(), "size", size_name(size)),
                 json);
    for (size_t i = 0; i < COUNT_OF(references); i++)
        measure(&references[i], size, schedule, &results);
    return results_finish(&results);
}

int main(int argc, char **argv) {
    static const struct option known[] = {
        {"size", required_argument, NULL, 's'},
        {"repeats", required_argument, NULL, 'r'},
        {"warm-seconds", required_argument, NULL, 'a'},
        {"json", no_argument, NULL, 'j'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    enum size_class size = SIZE_CPU;
    struct schedule schedule = DEFAULT_SCHEDULE;
    bool json = false;
    for (int option; (option = next_option(argc, argv, known, usage)) != -1;) {
        if (option == 's')
            size = size_named(optarg);
        else if (option == 'r')
            schedule.repeats = parse_count("repeats", optarg, 1);
        else if (option == 'a')
            schedule.warm_seconds = parse_seconds("warm-seconds", optarg, true);
        else
            json = true;
    }
    if (size == SIZE_HUGE)
        quit("none of these loops has the size huge");
    return measure_all(size, schedule, json);
}
