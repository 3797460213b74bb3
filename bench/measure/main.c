/* yoke-bench: times and checks OpenCL workloads on one device of any platform. */
#include <stdio.h>
#include <stdlib.h>

#include "bench/measure/modes.h"
#include "bench/workloads/catalogue.h"

static void list(const struct options *options) {
    json_t *devices = list_devices(NULL), *names = json_array(), *item;
    for (size_t i = 0; i < options->workload_count; i++)
        json_array_append_new(names, json_string(options->workloads[i]->name));
    json_t *document = json_pack("{s:o, s:o}", "devices", devices, "workloads", names);
    if (options->json) {
        print_json(document);
        return;
    }
    size_t index;
    puts("Devices:");
    json_array_foreach (devices, index, item)
        printf("  --platform '%s' --device %.0f: %s\n", text_at(item, "platform"), number_at(item, "index"),
               text_at(item, "device"));
    puts("Workloads:");
    json_array_foreach (names, index, item)
        printf("  %s\n", json_string_value(item));
    json_decref(document);
}

static int measure(struct device *device, const struct options *options) {
    json_t *heading = device_to_json(device, options->device);
    json_object_set_new(heading, "size", json_string(size_name(options->size)));
    struct results results;
    results_init(&results, heading, options->json);

    /* Before this process has a context: a GPU in exclusive mode would refuse the children theirs. */
    if (options->modes[MODE_BUILD])
        measure_builds(options, &results);

    device_open(device);
    measure_workloads(device, options, &results);
    if (options->modes[MODE_LATENCY])
        measure_latency(device, options, &results);
    if (options->modes[MODE_TRANSFER])
        measure_transfers(device, options, &results);
    if (options->modes[MODE_LIMITS])
        measure_limits(device, options, &results);
    device_close(device);
    return results_finish(&results);
}

int main(int argc, char **argv) {
    struct options options = options_parse(argc, argv);
    if (options.list) {
        list(&options);
        return EXIT_SUCCESS;
    }
    struct device device = device_find(options.platform, options.device);
    if (!options.salt)
        return measure(&device, &options);

    device_open(&device);
    report_first_result(&device, &options);
    device_close(&device);
    return EXIT_SUCCESS;
}
