/* Times the host's part in a launch, at two sizes ten times apart, to show bookkeeping that grows with the
 * data.
 *
 * Every launch finds the queue idle, so a runtime can neither leave its planning for later nor wait for room.
 * The queue is profiled, to tell how long the kernel itself ran. There are two figures:
 * - Enqueue: the calling thread's time in clSetKernelArg and clEnqueueNDRangeKernel. That includes any copy
 * that the runtime makes there, but not a kernel that it runs there, nor the time of other threads.
 * - Overall: from the first of those calls to the return of clFinish, less the kernel. That adds other
 * threads' bookkeeping, all copies, and the time that threads take to wake. */
#include <math.h>
#include <stdio.h>
#include <time.h>

#include "bench/harness/instance.h"
#include "bench/measure/modes.h"
#include "bench/workloads/catalogue.h"

enum { SMALL, LARGE, SIZES };
enum { ENQUEUE, OVERALL, PARTS };
enum { SIZE_FACTOR = 10 };

static double thread_seconds(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static double kernel_seconds(cl_event event, struct outcome *outcome) {
    cl_ulong start = 0, end = 0;
    CALL(outcome, clGetEventProfilingInfo, event, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL);
    CALL(outcome, clGetEventProfilingInfo, event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL);
    return (double)(end - start) * 1e-9;
}

static void time_launch(struct instance *instance, const struct launch *launch, double out_seconds[PARTS]) {
    struct outcome *outcome = &instance->outcome;
    cl_event event = NULL;
    cl_int status = CL_QUEUED;
    double used = thread_seconds(), start = now();
    instance_enqueue(instance, launch, &event);
    double in_calls = now() - start;
    CALL(outcome, clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL);
    used = thread_seconds() - used;
    CALL(outcome, clFinish, instance->device->queue);
    double overall = now() - start, kernel = kernel_seconds(event, outcome);
    if (event)
        clReleaseEvent(event);

    /* A kernel that is already complete ran within the calls. The clock also counts time in which the thread
     * had lost its core, and the thread's own time counts a kernel that it ran, so the lesser is the truer.
     */
    if (status == CL_COMPLETE)
        in_calls -= kernel;
    out_seconds[ENQUEUE] = fmax(0, fmin(used, in_calls));
    out_seconds[OVERALL] = fmax(0, overall - kernel);
}

/* Gives the means over the plan's launches. */
static void time_pass(struct instance *instance, double out_means[PARTS]) {
    const struct plan *plan = &instance->plan;
    out_means[ENQUEUE] = out_means[OVERALL] = 0;
    instance_reset(instance, FLOW_RESIDENT);
    for (size_t i = 0; i < plan->launch_count; i++) {
        double seconds[PARTS];
        time_launch(instance, &plan->launches[i], seconds);
        for (int part = 0; part < PARTS; part++)
            out_means[part] += seconds[part] / plan->launch_count;
    }
    instance_download(instance);
    instance_check(instance);
}

static void report(const struct instance instances[SIZES], const struct series series[SIZES * PARTS],
                   enum size_class size_class, struct results *results) {
    static const char *const parts[PARTS] = {"enqueue", "overall"};
    /* Trouble at one size cuts the other's series short. */
    const struct outcome *outcome = &instances[going_well(&instances[SMALL].outcome) ? LARGE : SMALL].outcome;
    for (int part = 0; part < PARTS; part++) {
        for (int size = SMALL; size < SIZES; size++) {
            const struct workload *workload = instances[size].workload;
            char name[64];
            snprintf(name, sizeof name, "%s %s %zu", workload->name, parts[part], workload->n[size_class]);
            results_add(results, (struct result){mode_name(MODE_HOST_TIME), name, outcome,
                                                 &series[size * PARTS + part],
                                                 .smaller = size == LARGE ? &series[part] : NULL});
        }
    }
}

static void measure_growth(const struct device *device, const struct workload *workload,
                           const struct options *options, struct results *results) {
    struct workload sized[SIZES] = {*workload, *workload};
    sized[SMALL].n[options->size] /= SIZE_FACTOR;
    struct instance instances[SIZES];
    for (int size = SMALL; size < SIZES; size++) {
        instance_init(&instances[size], device, &sized[size], options->size);
        instance_build(&instances[size], "");
    }
    struct series series[SIZES * PARTS];
    for (size_t i = 0; i < COUNT_OF(series); i++)
        series[i] = (struct series){.schedule = options->schedule};

    /* The sizes take turns, so that a busy spell on the machine falls on both. */
    while (going_well(&instances[SMALL].outcome) && going_well(&instances[LARGE].outcome) &&
           series_wants_more(series)) {
        double means[SIZES * PARTS];
        for (size_t size = SMALL; size < SIZES; size++)
            time_pass(&instances[size], &means[size * PARTS]);
        series_add_each(series, means, COUNT_OF(series));
    }
    report(instances, series, options->size, results);
    for (int size = SMALL; size < SIZES; size++)
        instance_finish(&instances[size]);
}

void measure_host_time(const struct device *device, const struct options *options, struct results *results) {
    struct device profiled = *device;
    struct outcome outcome = {0};
    CREATE(&outcome, profiled.queue, clCreateCommandQueue, device->context, device->id,
           CL_QUEUE_PROFILING_ENABLE);
    if (!going_well(&outcome))
        quit("%s", outcome.reason);
    for (const struct workload *workload = growth_workloads; workload->name; workload++)
        measure_growth(&profiled, workload, options, results);
    clReleaseCommandQueue(profiled.queue);
}
