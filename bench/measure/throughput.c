/* Times whole workloads and applications. */
#include <stdio.h>

#include "bench/harness/check.h"
#include "bench/harness/instance.h"
#include "bench/measure/modes.h"
#include "bench/workloads/catalogue.h"

static bool accumulates(const struct plan *plan) {
    for (size_t i = 0; i < plan->buffer_count; i++)
        if (plan->buffers[i].input.any && plan->buffers[i].output.any)
            return true;
    return false;
}

static void measure_flow(struct instance *instance, enum flow flow, enum mode mode,
                         const struct options *options, struct results *results) {
    char suffix[64] = "";
    if (options->mark_kernels)
        snprintf(suffix, sizeof suffix, "_in_%s_%s", instance->workload->name, mode_name(mode));
    if (options->mark_kernels || !instance->program)
        instance_build(instance, suffix);

    struct series series = {.schedule = options->schedule};
    instance_reset(instance, flow);
    while (going_well(&instance->outcome) && series_wants_more(&series))
        series_add(&series, instance_run(instance, flow));
    /* Resident state is not reset between timed runs, as that would move it. */
    if (flow != FLOW_RESIDENT || !accumulates(&instance->plan)) {
        if (flow == FLOW_RESIDENT || flow == FLOW_MAPPED)
            instance_download(instance);
        instance_check(instance);
    }

    /* A warm runtime may use other code or another placement, and the first run's output would hide what that
     * fails to write. */
    instance_reset(instance, flow);
    instance_run(instance, flow);
    if (flow == FLOW_RESIDENT)
        instance_download(instance);
    instance_check(instance);

    results_add(results, (struct result){mode_name(mode), instance->workload->name, &instance->outcome,
                                         &series, instance->plan.bytes, instance->plan.flops,
                                         instance->workload->needs == NEEDS_FP64, .kernel_suffix = suffix,
                                         .digest = digest_outputs(&instance->plan)});
    /* A wrong result leaves the objects usable, and the other flows may yet be right. */
    if (instance->outcome.status == STATUS_WRONG)
        instance->outcome = (struct outcome){0};
}

void measure_workloads(const struct device *device, const struct options *options, struct results *results) {
    static const enum flow flows[] = {[MODE_RESIDENT] = FLOW_RESIDENT,
                                      [MODE_BLOCKING] = FLOW_BLOCKING,
                                      [MODE_QUEUED] = FLOW_QUEUED,
                                      [MODE_MAPPED] = FLOW_MAPPED,
                                      [MODE_APPLICATION] = FLOW_BLOCKING};
    for (size_t i = 0; i < options->workload_count; i++) {
        struct instance instance = {0};
        for (enum mode mode = MODE_RESIDENT; mode < COUNT_OF(flows); mode++) {
            if (!mode_runs(options, mode, options->workloads[i]))
                continue;
            if (!instance.workload)
                instance_init(&instance, device, options->workloads[i], options->size);
            measure_flow(&instance, flows[mode], mode, options, results);
        }
        if (instance.workload)
            instance_finish(&instance);
    }
}

void measure_limits(const struct device *device, const struct options *options, struct results *results) {
    for (const struct workload *workload = limit_workloads; workload->name; workload++) {
        struct instance instance;
        instance_init(&instance, device, workload, options->size);
        measure_flow(&instance, FLOW_RESIDENT, MODE_LIMITS, options, results);
        instance_finish(&instance);
    }
}

/* What a runtime learns about the workload is part of the time, so there is no warm-up and one sample. */
static void measure_from_start(const struct device *device, const struct workload *workload, enum flow flow,
                               enum mode mode, const struct options *options, struct results *results) {
    struct instance instance;
    if (!is_chosen(options, workload))
        return;
    instance_init(&instance, device, workload, options->size);
    instance_build(&instance, "");
    instance_reset(&instance, flow);
    double seconds = 0;
    unsigned runs = 0;
    for (; going_well(&instance.outcome) && seconds < options->schedule.seconds; runs++)
        seconds += instance_run(&instance, flow);
    struct series series = {.schedule.repeats = 1};
    if (runs)
        series_add(&series, seconds / runs);
    instance_reset(&instance, flow);
    instance_run(&instance, flow);
    instance_download(&instance);
    instance_check(&instance);
    results_add(results, (struct result){mode_name(mode), workload->name, &instance.outcome, &series,
                                         .digest = digest_outputs(&instance.plan)});
    instance_finish(&instance);
}

void measure_sequences(const struct device *device, const struct options *options, struct results *results) {
    for (const struct workload *workload = sequence_workloads; workload->name; workload++)
        measure_from_start(device, workload, FLOW_RESIDENT, MODE_SEQUENCE, options, results);
}

void measure_scaling(const struct device *device, const struct options *options, struct results *results) {
    static const struct {
        const char *name;
        size_t n;
    } sizes[] = {{"nbody", 196608}, {"matmul_tiled", 4096}, {"hashing", 1 << 25},
                 {"heat_2d", 8192}, {"shallow_water", 96},  {"conjugate_gradients", 4096}};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        struct workload workload = *workload_named(sizes[i].name);
        workload.n[SIZE_GPU] = sizes[i].n;
        measure_from_start(device, &workload, workload.steer ? FLOW_BLOCKING : FLOW_RESIDENT, MODE_SCALING,
                           options, results);
    }
}
