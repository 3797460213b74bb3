/* Times the way from source to the first result read back. Builds alone would flatter runtimes that compile
 * at the first launch. Each sample is a new process, so only caches on disk can help. */
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "bench/harness/instance.h"
#include "bench/measure/modes.h"

void report_first_result(const struct device *device, const struct options *options) {
    struct instance instance;
    instance_init(&instance, device, options->workloads[0], SIZE_TINY);
    double start = now();
    instance_build(&instance, options->salt);
    instance_run(&instance, FLOW_BLOCKING);
    double seconds = now() - start;
    instance_check(&instance);

    json_t *answer = outcome_to_json(&instance.outcome);
    json_object_set_new(answer, "seconds", json_real(seconds));
    print_json(answer);
    instance_finish(&instance);
}

static double time_child(const struct options *options, const struct workload *workload, const char *salt,
                         struct outcome *outcome) {
    char device[16], reason[REASON_SIZE];
    snprintf(device, sizeof device, "%u", options->device);
    json_t *answer = ask_child((const char *[]){"--platform", options->platform, "--device", device,
                                                "--workloads", workload->name, "--child", salt, NULL},
                               reason);
    if (answer)
        outcome_from_json(outcome, answer);
    else
        conclude(outcome, STATUS_ERROR, "%s", reason);
    double seconds = number_at(answer, "seconds");
    json_decref(answer);
    return seconds;
}

static void measure_build(const struct options *options, const struct workload *workload,
                          struct results *results) {
    struct outcome outcome = {0};
    struct series cold = {.schedule = options->schedule};
    cold.schedule.warmups = 0;
    struct series warm = cold;
    while (going_well(&outcome) && series_wants_more(&cold)) {
        struct timespec time;
        clock_gettime(CLOCK_REALTIME, &time);
        char salt[48];
        snprintf(salt, sizeof salt, "%lx%08lx%x", (long)time.tv_sec, time.tv_nsec, (unsigned)getpid());
        series_add(&cold, time_child(options, workload, salt, &outcome));
        if (going_well(&outcome))
            series_add(&warm, time_child(options, workload, salt, &outcome));
    }
    results_add(results, (struct result){"build_cold", workload->name, &outcome, .series = &cold});
    results_add(results, (struct result){"build_warm", workload->name, &outcome, .series = &warm});
}

void measure_builds(const struct options *options, struct results *results) {
    for (size_t i = 0; i < options->workload_count; i++)
        measure_build(options, options->workloads[i], results);
}
