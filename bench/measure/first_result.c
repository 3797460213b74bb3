/* Times the way from source to the first result read back. Builds alone would flatter runtimes that compile
 * at the first launch. Each sample is a new process, so only caches on disk can help. An application's
 * first run is timed in the same way, at full size and with the runtime's start-up. A first pass is what a
 * program that times itself would print: it leaves out whatever the runtime has done by the end of
 * clCreateKernel. */
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "bench/harness/caches.h"
#include "bench/harness/instance.h"
#include "bench/measure/modes.h"
#include "bench/workloads/catalogue.h"

static void open_chosen(struct device *out_device, const struct options *options) {
    *out_device = device_find(options->platform, options->device);
    device_open(out_device);
}

static double time_from_source(struct instance *out_instance, struct device *out_device,
                               const struct options *options) {
    const struct workload *workload = options->workloads[0];
    bool whole = workload->steer != NULL;
    if (!whole)
        open_chosen(out_device, options);
    instance_init(out_instance, out_device, workload, whole ? options->size : SIZE_TINY);
    double start = now();
    if (whole)
        open_chosen(out_device, options);
    instance_build(out_instance, options->salt);
    instance_run(out_instance, FLOW_BLOCKING);
    return now() - start;
}

static double time_first_pass(struct instance *out_instance, struct device *out_device,
                              const struct options *options) {
    *out_device = device_find(options->platform, options->device);
    /* Before the context, so that a runtime cannot start up behind the host's reference computation. */
    instance_init(out_instance, out_device, options->workloads[0], options->size);
    device_open(out_device);
    instance_upload(out_instance);
    instance_build(out_instance, options->salt);
    double seconds = instance_run(out_instance, FLOW_RESIDENT);
    instance_download(out_instance);
    return seconds;
}

void report_first_result(const struct options *options) {
    struct device device = {0};
    struct instance instance;
    double seconds = options->modes[MODE_FIRST_PASS] ? time_first_pass(&instance, &device, options)
                                                     : time_from_source(&instance, &device, options);
    instance_check(&instance);

    json_t *answer = outcome_to_json(&instance.outcome);
    json_object_set_new(answer, "seconds", json_real(seconds));
    print_json(answer);
    instance_finish(&instance);
    device_close(&device);
}

static double time_child(const struct options *options, enum mode mode, const struct workload *workload,
                         const char *salt, struct outcome *outcome) {
    char device[16], caches[PATH_MAX], reason[REASON_SIZE];
    snprintf(device, sizeof device, "%u", options->device);
    bool empty_caches = mode == MODE_FIRST_PASS;
    if (empty_caches)
        caches_create(caches);
    json_t *answer = ask_child(
        (const char *[]){"--platform", options->platform, "--device", device, "--workloads", workload->name,
                         "--size", size_name(options->size), "--modes", mode_name(mode), "--child", salt,
                         empty_caches ? "--caches" : NULL, caches, NULL},
        reason);
    if (empty_caches)
        caches_remove(caches);
    if (answer)
        outcome_from_json(outcome, answer);
    else
        conclude(outcome, STATUS_ERROR, "%s", reason);
    double seconds = number_at(answer, "seconds");
    json_decref(answer);
    return seconds;
}

static struct series series_of_starts(const struct options *options) {
    return (struct series){.schedule = {.repeats = options->starts, .seconds = options->schedule.seconds}};
}

static struct text new_salt(void) {
    struct timespec time;
    clock_gettime(CLOCK_REALTIME, &time);
    struct text salt;
    snprintf(salt.chars, sizeof salt.chars, "%x%08x%x", (unsigned)time.tv_sec, (unsigned)time.tv_nsec,
             (unsigned)getpid());
    return salt;
}

static void measure_build(const struct options *options, const struct workload *workload,
                          struct results *results) {
    struct outcome outcome = {0};
    struct series cold = series_of_starts(options), warm = cold;
    while (going_well(&outcome) && series_wants_more(&cold)) {
        struct text salt = new_salt();
        series_add(&cold, time_child(options, MODE_BUILD, workload, salt.chars, &outcome));
        if (going_well(&outcome))
            series_add(&warm, time_child(options, MODE_BUILD, workload, salt.chars, &outcome));
    }
    results_add(results, (struct result){"build_cold", workload->name, &outcome, .series = &cold});
    results_add(results, (struct result){"build_warm", workload->name, &outcome, .series = &warm});
}

static void measure_starts(const struct options *options, enum mode mode, const struct workload *workload,
                           struct results *results) {
    struct outcome outcome = {0};
    struct series series = series_of_starts(options);
    while (going_well(&outcome) && series_wants_more(&series))
        series_add(&series, time_child(options, mode, workload, new_salt().chars, &outcome));
    results_add(results, (struct result){mode_name(mode), workload->name, &outcome, .series = &series});
}

void measure_first_results(const struct options *options, struct results *results) {
    for (size_t i = 0; i < options->workload_count; i++) {
        if (mode_runs(options, MODE_BUILD, options->workloads[i]))
            measure_build(options, options->workloads[i], results);
        if (mode_runs(options, MODE_FIRST_RUN, options->workloads[i]))
            measure_starts(options, MODE_FIRST_RUN, options->workloads[i], results);
        if (mode_runs(options, MODE_FIRST_PASS, options->workloads[i]))
            measure_starts(options, MODE_FIRST_PASS, options->workloads[i], results);
    }
}
