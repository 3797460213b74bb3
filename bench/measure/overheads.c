/* Times launches and transfers on their own. */
#include <stdio.h>

#include "bench/harness/instance.h"
#include "bench/measure/modes.h"
#include "bench/measure/probe.h"
#include "bench/workloads/catalogue.h"

/* Launches in one sample: enough to dwarf the clock and the final wait. */
enum { BATCH = 200 };

/* A sample of small transfers is the mean of enough to move this much, or of BATCH. */
enum { BATCH_BYTES = 16 << 20 };

static void measure_launches(const struct device *device, const struct options *options, bool wait_for_each,
                             struct results *results) {
    struct probe probe;
    struct series series = {.schedule = options->schedule};
    probe_init(&probe, device, sizeof(uint32_t), HOST_MALLOC);
    probe_write(&probe);
    while (going_well(&probe.outcome) && series_wants_more(&series)) {
        double start = now();
        for (int i = 1; i <= BATCH; i++)
            probe_launch(&probe, wait_for_each || i == BATCH);
        series_add(&series, (now() - start) / BATCH);
    }
    probe_read(&probe);
    probe_check(&probe, series.total * BATCH);
    results_add(results, (struct result){.mode = mode_name(MODE_LATENCY),
                                         .name = wait_for_each ? "launch_and_wait" : "launch_queued",
                                         .outcome = &probe.outcome,
                                         .series = &series});
    probe_finish(&probe);
}

static void measure_alternation(const struct device *device, const struct options *options,
                                struct results *results) {
    struct instance instance;
    struct series series = {.schedule = options->schedule};
    instance_init(&instance, device, &alternating_kernels, options->size);
    instance_build(&instance, "");
    instance_reset(&instance, FLOW_RESIDENT);
    while (going_well(&instance.outcome) && series_wants_more(&series))
        series_add(&series, instance_run(&instance, FLOW_RESIDENT) / instance.plan.launch_count);
    /* The host knows the result of one run from the inputs. */
    instance_reset(&instance, FLOW_RESIDENT);
    instance_run(&instance, FLOW_RESIDENT);
    instance_download(&instance);
    instance_check(&instance);
    results_add(results, (struct result){mode_name(MODE_LATENCY), "launch_alternating", &instance.outcome,
                                         .series = &series});
    instance_finish(&instance);
}

void measure_latency(const struct device *device, const struct options *options, struct results *results) {
    measure_launches(device, options, true, results);
    measure_launches(device, options, false, results);
    measure_alternation(device, options, results);
}

enum { WRITE, READ, ROUND_TRIP, PARTS };

/* The kernel between write and read keeps a runtime from answering out of a copy on the host. The round trip
 * includes it, and so shows an upload that the write only put off. */
static void time_round_trips(struct probe *probe, size_t count, struct series series[PARTS]) {
    double means[PARTS] = {0};
    for (size_t i = 0; i < count; i++) {
        double start = now();
        probe_write(probe);
        double written = now();
        probe_launch(probe, true);
        double launched = now();
        probe_read(probe);
        double end = now();
        means[WRITE] += (written - start) / count;
        means[READ] += (end - launched) / count;
        means[ROUND_TRIP] += (end - start) / count;
    }
    series_add_each(series, means, PARTS);
}

static void measure_transfer(const struct device *device, const struct options *options, size_t bytes,
                             enum host_memory host, struct results *results) {
    static const char *const parts[PARTS] = {"write", "read", "round trip"};
    struct series series[PARTS];
    for (int part = 0; part < PARTS; part++)
        series[part] = (struct series){.schedule = options->schedule};

    struct probe probe;
    probe_init(&probe, device, bytes, host);
    size_t batch = (BATCH_BYTES + bytes - 1) / bytes;
    while (going_well(&probe.outcome) && series_wants_more(&series[ROUND_TRIP]))
        time_round_trips(&probe, batch < BATCH ? batch : BATCH, series);
    probe_check(&probe, 1);

    for (int part = 0; part < PARTS; part++) {
        char name[64];
        snprintf(name, sizeof name, "%s%s %s", host == HOST_PINNED ? "pinned " : "", parts[part],
                 format_bytes(bytes).chars);
        results_add(results, (struct result){mode_name(MODE_TRANSFER), name, &probe.outcome, &series[part],
                                             .bytes = part == ROUND_TRIP ? 2 * bytes : bytes});
    }
    probe_finish(&probe);
}

void measure_transfers(const struct device *device, const struct options *options, struct results *results) {
    static const size_t sizes[] = {4,       1 << 10, 16 << 10, 64 << 10, 256 << 10,
                                   1 << 20, 4 << 20, 32 << 20, 256 << 20};
    size_t largest = options->size == SIZE_TINY ? 4 << 20 : 256 << 20;
    for (size_t i = 0; i < COUNT_OF(sizes) && sizes[i] <= largest; i++)
        measure_transfer(device, options, sizes[i], HOST_MALLOC, results);
    measure_transfer(device, options, largest, HOST_PINNED, results);
}
