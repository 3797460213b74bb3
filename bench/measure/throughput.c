/* Times whole workloads. */
#include "bench/harness/instance.h"
#include "bench/measure/modes.h"
#include "bench/workloads/catalogue.h"

static bool accumulates(const struct plan *plan) {
    for (size_t i = 0; i < plan->buffer_count; i++)
        if (plan->buffers[i].input.any && plan->buffers[i].output.any)
            return true;
    return false;
}

static void check_flow(struct instance *instance, enum flow flow) {
    if (flow == FLOW_RESIDENT)
        instance_download(instance);
    instance_check(instance);
}

static void measure_flow(struct instance *instance, enum flow flow, enum mode mode,
                         const struct options *options, struct results *results) {
    struct series series = {.schedule = options->schedule};
    instance_reset(instance);
    while (going_well(&instance->outcome) && series_wants_more(&series))
        series_add(&series, instance_run(instance, flow));
    /* Resident state is not reset between timed runs, as that would move it. */
    if (flow != FLOW_RESIDENT || !accumulates(&instance->plan))
        check_flow(instance, flow);

    /* A warm runtime may use other code or another placement, and the first run's output would hide what that
     * fails to write. */
    instance_reset(instance);
    instance_run(instance, flow);
    check_flow(instance, flow);

    results_add(results, (struct result){mode_name(mode), instance->workload->name, &instance->outcome,
                                         &series, instance->plan.bytes, instance->plan.flops,
                                         instance->workload->needs == NEEDS_FP64});
    /* A wrong result leaves the objects usable, and the other flows may yet be right. */
    if (instance->outcome.status == STATUS_WRONG)
        instance->outcome = (struct outcome){0};
}

void measure_workloads(const struct device *device, const struct options *options, struct results *results) {
    static const enum flow flows[] = {
        [MODE_RESIDENT] = FLOW_RESIDENT, [MODE_BLOCKING] = FLOW_BLOCKING, [MODE_QUEUED] = FLOW_QUEUED};
    if (!options->modes[MODE_RESIDENT] && !options->modes[MODE_BLOCKING] && !options->modes[MODE_QUEUED])
        return;
    for (size_t i = 0; i < options->workload_count; i++) {
        struct instance instance;
        instance_init(&instance, device, options->workloads[i], options->size);
        instance_build(&instance, "");
        for (enum mode mode = MODE_RESIDENT; mode <= MODE_QUEUED; mode++)
            if (options->modes[mode])
                measure_flow(&instance, flows[mode], mode, options, results);
        instance_finish(&instance);
    }
}

void measure_limits(const struct device *device, const struct options *options, struct results *results) {
    for (const struct workload *workload = limit_workloads; workload->name; workload++) {
        struct instance instance;
        instance_init(&instance, device, workload, options->size);
        instance_build(&instance, "");
        measure_flow(&instance, FLOW_RESIDENT, MODE_LIMITS, options, results);
        instance_finish(&instance);
    }
}
