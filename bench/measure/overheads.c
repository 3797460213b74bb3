/* Times launches and transfers on their own, with a kernel that adds one to each word of a buffer. */
#include <stdio.h>
#include <stdlib.h>

#include "bench/measure/modes.h"

/* Launches in one sample: enough to dwarf the clock and the final wait. */
enum { BATCH = 200 };

struct probe {
    struct outcome outcome;
    cl_command_queue queue; /* Borrowed from the device. */
    cl_program program;
    cl_kernel kernel;
    cl_mem memory;
    size_t words;
    uint32_t *sent, *received;
};

static void probe_init(struct probe *probe, const struct device *device, size_t bytes) {
    *probe = (struct probe){.queue = device->queue, .words = bytes / sizeof(uint32_t)};
    probe->sent = allocate(bytes, 1);
    probe->received = allocate(bytes, 1);
    for (size_t i = 0; i < probe->words; i++)
        probe->received[i] = probe->sent[i] = (uint32_t)i;
    probe->program = device_build(device, "", "increment", &probe->outcome);
    CREATE(&probe->outcome, probe->kernel, clCreateKernel, probe->program, "increment");
    CREATE(&probe->outcome, probe->memory, clCreateBuffer, device->context, CL_MEM_READ_WRITE, bytes, NULL);
    CALL(&probe->outcome, clSetKernelArg, probe->kernel, 0, sizeof(cl_mem), &probe->memory);
}

static void probe_finish(struct probe *probe) {
    clFinish(probe->queue);
    if (probe->memory)
        clReleaseMemObject(probe->memory);
    if (probe->kernel)
        clReleaseKernel(probe->kernel);
    if (probe->program)
        clReleaseProgram(probe->program);
    free(probe->sent);
    free(probe->received);
}

static void probe_write(struct probe *probe) {
    CALL(&probe->outcome, clEnqueueWriteBuffer, probe->queue, probe->memory, CL_TRUE, 0,
         probe->words * sizeof(uint32_t), probe->sent, 0, NULL, NULL);
}

static void probe_launch(struct probe *probe, bool wait) {
    CALL(&probe->outcome, clEnqueueNDRangeKernel, probe->queue, probe->kernel, 1, NULL, &probe->words, NULL,
         0, NULL, NULL);
    if (wait)
        CALL(&probe->outcome, clFinish, probe->queue);
}

static void probe_read(struct probe *probe) {
    CALL(&probe->outcome, clEnqueueReadBuffer, probe->queue, probe->memory, CL_TRUE, 0,
         probe->words * sizeof(uint32_t), probe->received, 0, NULL, NULL);
}

static void probe_check(struct probe *probe, uint32_t launches) {
    for (size_t i = 0; i < probe->words && going_well(&probe->outcome); i++)
        if (probe->received[i] != (uint32_t)i + launches)
            conclude(&probe->outcome, STATUS_WRONG, "word %zu is %u, not %zu", i, probe->received[i],
                     i + launches);
}

static void measure_launches(const struct device *device, const struct options *options, bool wait_for_each,
                             struct results *results) {
    struct probe probe;
    struct series series = {.schedule = options->schedule};
    probe_init(&probe, device, sizeof(uint32_t));
    probe_write(&probe);
    while (going_well(&probe.outcome) && series_wants_more(&series)) {
        double start = now();
        for (int i = 1; i <= BATCH; i++)
            probe_launch(&probe, wait_for_each || i == BATCH);
        series_add(&series, (now() - start) / BATCH);
    }
    probe_read(&probe);
    probe_check(&probe, series.count * BATCH);
    results_add(results, (struct result){.mode = mode_name(MODE_LATENCY),
                                         .name = wait_for_each ? "launch_and_wait" : "launch_queued",
                                         .outcome = &probe.outcome,
                                         .series = &series});
    probe_finish(&probe);
}

void measure_latency(const struct device *device, const struct options *options, struct results *results) {
    measure_launches(device, options, true, results);
    measure_launches(device, options, false, results);
}

/* The kernel between write and read keeps a runtime from answering out of a copy on the host. The round trip
 * includes it, and so shows an upload that the write only put off. */
static void measure_transfer(const struct device *device, const struct options *options, size_t bytes,
                             struct results *results) {
    enum { WRITE, READ, ROUND_TRIP, PARTS };
    static const char *const parts[PARTS] = {"write", "read", "round trip"};
    struct series series[PARTS];
    for (int part = 0; part < PARTS; part++)
        series[part] = (struct series){.schedule = options->schedule};

    struct probe probe;
    probe_init(&probe, device, bytes);
    while (going_well(&probe.outcome) && series_wants_more(&series[ROUND_TRIP])) {
        double start = now();
        probe_write(&probe);
        double written = now();
        probe_launch(&probe, true);
        double launched = now();
        probe_read(&probe);
        double end = now();
        series_add(&series[WRITE], written - start);
        series_add(&series[READ], end - launched);
        series_add(&series[ROUND_TRIP], end - start);
    }
    probe_check(&probe, 1);

    for (int part = 0; part < PARTS; part++) {
        char name[64];
        snprintf(name, sizeof name, "%s %s", parts[part], format_bytes(bytes).chars);
        results_add(results, (struct result){mode_name(MODE_TRANSFER), name, &probe.outcome, &series[part],
                                             .bytes = part == ROUND_TRIP ? 2 * bytes : bytes});
    }
    probe_finish(&probe);
}

void measure_transfers(const struct device *device, const struct options *options, struct results *results) {
    static const size_t sizes[] = {4, 1 << 10, 16 << 10, 256 << 10, 4 << 20, 32 << 20, 256 << 20};
    size_t largest = options->size == SIZE_TINY ? 4 << 20 : SIZE_MAX;
    for (size_t i = 0; i < COUNT_OF(sizes) && sizes[i] <= largest; i++)
        measure_transfer(device, options, sizes[i], results);
}
