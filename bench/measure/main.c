/* yoke-bench: times and checks OpenCL workloads on one device of any platform. */
#include <stdio.h>
#include <stdlib.h>

#include "bench/harness/caches.h"
#include "bench/measure/modes.h"
#include "bench/workloads/catalogue.h"

static void print_names(const char *title, const json_t *names) {
    puts(title);
    for (size_t i = 0; i < json_array_size(names); i++)
        printf("  %s\n", json_string_value(json_array_get(names, i)));
}

static void list(const struct options *options) {
    json_t *devices = list_devices(NULL), *workloads = json_array(), *applications = json_array(), *item;
    for (size_t i = 0; i < options->workload_count; i++) {
        const struct workload *workload = options->workloads[i];
        json_array_append_new(workload->steer ? applications : workloads, json_string(workload->name));
    }
    json_t *document = json_pack("{s:o, s:o, s:o}", "devices", devices, "workloads", workloads,
                                 "applications", applications);
    if (options->json) {
        print_json(document);
        return;
    }
    size_t index;
    puts("Devices:");
    json_array_foreach (devices, index, item)
        printf("  --platform '%s' --device %.0f: %s\n", text_at(item, "platform"), number_at(item, "index"),
               text_at(item, "device"));
    print_names("Workloads:", workloads);
    print_names("Applications:", applications);
    json_decref(document);
}

static int measure(struct device *device, const struct options *options) {
    json_t *heading = device_to_json(device, options->device);
    json_object_set_new(heading, "size", json_string(size_name(options->size)));
    struct results results;
    results_init(&results, heading, options->json);

    /* Before this process has a context: a GPU in exclusive mode would refuse the children theirs. */
    measure_first_results(options, &results);

    device_open(device);
    measure_workloads(device, options, &results);
    if (options->modes[MODE_LATENCY])
        measure_latency(device, options, &results);
    if (options->modes[MODE_TRANSFER])
        measure_transfers(device, options, &results);
    if (options->modes[MODE_LIMITS])
        measure_limits(device, options, &results);
    if (options->modes[MODE_SEQUENCE])
        measure_sequences(device, options, &results);
    if (options->modes[MODE_SCALING])
        measure_scaling(device, options, &results);
    if (options->modes[MODE_HOST_TIME])
        measure_host_time(device, options, &results);
    /* Last, as it may leave a runtime's tables and pools swollen. */
    if (options->modes[MODE_BACKLOG])
        measure_backlog(device, options, &results);
    if (options->modes[MODE_CROWD])
        measure_crowds(device, options, &results);
    device_close(device);
    return results_finish(&results);
}

int main(int argc, char **argv) {
    struct options options = options_parse(argc, argv);
    if (options.caches)
        caches_use(options.caches);
    if (options.list) {
        list(&options);
        return EXIT_SUCCESS;
    }
    if (options.salt) {
        report_first_result(&options);
        return EXIT_SUCCESS;
    }
    struct device device = device_find(options.platform, options.device);
    return measure(&device, &options);
}
