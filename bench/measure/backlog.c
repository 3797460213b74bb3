/* Times a tiny launch among many commands or many buffers, to show costs that grow with their number. */
#include <stdio.h>
#include <stdlib.h>

#include "bench/measure/modes.h"
#include "bench/measure/probe.h"

static void report(struct results *results, size_t count, const char *what, const struct probe *probe,
                   const struct series *series) {
    char name[64];
    snprintf(name, sizeof name, "%zu %s", count, what);
    results_add(results, (struct result){mode_name(MODE_BACKLOG), name, &probe->outcome, .series = series});
}

static void launch_behind_event(struct probe *probe, cl_context context, size_t count) {
    cl_event gate;
    CREATE(&probe->outcome, gate, clCreateUserEvent, context);
    if (!gate)
        return;
    for (size_t i = 0; i < count; i++)
        CALL(&probe->outcome, clEnqueueNDRangeKernel, probe->queue, probe->kernel, 1, NULL, &probe->words,
             NULL, i == 0, i == 0 ? &gate : NULL, NULL);
    /* After a failure too, or the queue would never drain. */
    note_error(&probe->outcome, "clSetUserEventStatus", clSetUserEventStatus(gate, CL_COMPLETE));
    CALL(&probe->outcome, clFinish, probe->queue);
    clReleaseEvent(gate);
}

static void measure_commands(const struct device *device, const struct options *options, size_t count,
                             struct results *results) {
    struct probe probe;
    probe_init(&probe, device, sizeof(uint32_t), HOST_MALLOC);
    probe_write(&probe);
    struct series series = {.schedule = options->schedule};
    while (going_well(&probe.outcome) && series_wants_more(&series)) {
        double start = now();
        launch_behind_event(&probe, device->context, count);
        series_add(&series, (now() - start) / count);
    }
    probe_read(&probe);
    probe_check(&probe, series.total * count);
    report(results, count, "commands", &probe, &series);
    probe_finish(&probe);
}

/* Each of the probe's words gets a buffer of its own. */
static void measure_buffers(const struct device *device, const struct options *options, size_t count,
                            struct results *results) {
    const size_t one = 1;
    struct probe probe;
    struct outcome *outcome = &probe.outcome;
    probe_init(&probe, device, count * sizeof(uint32_t), HOST_MALLOC);
    cl_mem *buffers = allocate(count, sizeof(cl_mem));
    for (size_t i = 0; i < count; i++)
        CREATE(outcome, buffers[i], clCreateBuffer, device->context, CL_MEM_COPY_HOST_PTR, sizeof(uint32_t),
               &probe.sent[i]);

    struct series series = {.schedule = options->schedule};
    while (going_well(outcome) && series_wants_more(&series)) {
        double start = now();
        for (size_t i = 0; i < count; i++) {
            CALL(outcome, clSetKernelArg, probe.kernel, 0, sizeof(cl_mem), &buffers[i]);
            CALL(outcome, clEnqueueNDRangeKernel, probe.queue, probe.kernel, 1, NULL, &one, NULL, 0, NULL,
                 NULL);
        }
        CALL(outcome, clFinish, probe.queue);
        series_add(&series, (now() - start) / count);
    }

    for (size_t i = 0; i < count; i++)
        CALL(outcome, clEnqueueReadBuffer, probe.queue, buffers[i], CL_FALSE, 0, sizeof(uint32_t),
             &probe.received[i], 0, NULL, NULL);
    CALL(outcome, clFinish, probe.queue);
    probe_check(&probe, series.total);
    report(results, count, "buffers", &probe, &series);
    for (size_t i = 0; i < count && buffers[i]; i++)
        clReleaseMemObject(buffers[i]);
    free(buffers);
    probe_finish(&probe);
}

void measure_backlog(const struct device *device, const struct options *options, struct results *results) {
    size_t few = options->size == SIZE_TINY ? 100 : 10000;
    measure_commands(device, options, few, results);
    measure_commands(device, options, 10 * few, results);
    measure_buffers(device, options, few, results);
    measure_buffers(device, options, 10 * few, results);
}
