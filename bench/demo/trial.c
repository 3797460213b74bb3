#include "bench/demo/trial.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "bench/harness/instance.h"
#include "bench/workloads/catalogue.h"

/* Runs enough for a scheduler to learn from, within a budget that keeps the demo short on two cores. */
static const struct schedule schedule = {.warmups = 5, .repeats = 11, .seconds = 0.4};

void trial_serve(const char *platform, unsigned device_index, const char *workload, enum size_class size) {
    struct device device = device_find(platform, device_index);
    device_open(&device);
    struct instance instance;
    instance_init(&instance, &device, workload_named(workload), size);
    instance_build(&instance, "");
    /* No reset: the report should count only the bytes that the workload moves. */
    struct series series = {.schedule = schedule};
    while (going_well(&instance.outcome) && series_wants_more(&series)) {
        series_add(&series, instance_run(&instance, FLOW_BLOCKING));
        if (series.total == 1)
            instance_check(&instance);
    }
    instance_check(&instance);

    json_t *answer = outcome_to_json(&instance.outcome);
    json_object_set_new(answer, "seconds", json_real(series_summarise(&series).median));
    json_object_set_new(answer, "runs", json_integer(series.total));
    print_json(answer);
    instance_finish(&instance);
    device_close(&device);
}

static void create_report_file(char out_path[PATH_MAX]) {
    const char *folder = getenv("TMPDIR");
    snprintf(out_path, PATH_MAX, "%s/yoke-demo-XXXXXX", folder && *folder ? folder : P_tmpdir);
    int file = mkstemp(out_path);
    if (file < 0)
        quit("cannot create %s: %s", out_path, strerror(errno));
    close(file);
}

struct trial trial_run(const char *platform, unsigned device, const char *workload, enum size_class size) {
    char path[PATH_MAX], index[16], reason[REASON_SIZE];
    create_report_file(path);
    setenv("YOKE_REPORT", path, 1);
    snprintf(index, sizeof index, "%u", device);
    json_t *answer = ask_child((const char *[]){"--platform", platform, "--size", size_name(size),
                                                "--child-device", index, "--child-workload", workload, NULL},
                               reason);

    struct trial trial = {.seconds = number_at(answer, "seconds"),
                          .runs = number_at(answer, "runs"),
                          .report = json_load_file(path, 0, NULL)};
    if (answer)
        outcome_from_json(&trial.outcome, answer);
    else
        conclude(&trial.outcome, STATUS_ERROR, "%s", reason);
    json_decref(answer);
    unlink(path);
    return trial;
}
