/* yoke-demo: a few workloads on each member and on the auto device. Only its children call OpenCL, so that it
 * can still choose their settings after seeing the devices. */
#include <getopt.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench/demo/table.h"
#include "bench/harness/arguments.h"
#include "bench/harness/device.h"
#include "bench/harness/series.h"
#include "bench/workloads/catalogue.h"

static const char usage[] = "Usage: yoke run -- yoke-demo [--platform NAME] [--size tiny|cpu|gpu]\n"
                            "Runs a few OpenCL workloads on each of Yoke's members and on its auto device.\n";

static const struct {
    const char *workload, *title;
} programme[] = {
    {"mandelbrot", "Mandelbrot set"},
    {"matmul_tiled", "Tiled matrix product"},
    {"black_scholes", "Option pricing"},
    {"heat_2d", "Heat stencil"},
};

struct node {
    const char *platform;
    json_t *devices; /* As list_devices() gives them. */
    bool is_yoke;    /* Then device 0 is the auto device. */
};

static void look_at(struct node *node) {
    char reason[REASON_SIZE];
    json_decref(node->devices);
    node->devices = ask_child((const char *[]){"--platform", node->platform, "--child-list", NULL}, reason);
    if (!node->devices)
        quit("cannot list the devices (%s); start the demo as: yoke run -- yoke-demo", reason);
    if (json_array_size(node->devices) == 0)
        quit("platform \"%s\" lists no device", node->platform);
    node->is_yoke = strcmp(text_at(json_array_get(node->devices, 0), "platform"), "Yoke") == 0;
}

static bool has_gpu(const struct node *node) {
    /* The auto device does not count: a setting can give it either type. */
    for (size_t i = node->is_yoke; i < json_array_size(node->devices); i++)
        if (json_is_true(json_object_get(json_array_get(node->devices, i), "gpu")))
            return true;
    return false;
}

static void halve_cpu(struct node *node) {
    cpu_set_t granted;
    int half = sched_getaffinity(0, sizeof granted, &granted) == 0 ? CPU_COUNT(&granted) / 2 : 1;
    if (half < 1)
        half = 1;
    char devices[96];
    snprintf(devices, sizeof devices, "cpu:threads=%d,cpu:threads=%d:memory=private", half, half);
    setenv("YOKE_DEVICES", devices, 1);
    printf("No GPU here, so two halves of the CPU, with separate memories, stand in for two devices:\n"
           "  YOKE_DEVICES=%s\n\n",
           devices);
    look_at(node);
}

/* Members come first and the auto device last, so that the table builds up to it. */
static unsigned device_in_row(const struct node *node, size_t row) {
    return (unsigned)((row + node->is_yoke) % json_array_size(node->devices));
}

static const char *name_of(const struct node *node, unsigned device) {
    return text_at(json_array_get(node->devices, device), "device");
}

static struct text label_of(const struct node *node, unsigned device) {
    struct text label = {"auto"};
    const char *name = name_of(node, device);
    if (!node->is_yoke)
        snprintf(label.chars, sizeof label.chars, "dev%u", device);
    else if (device > 0)
        snprintf(label.chars, sizeof label.chars, "%.*s", (int)strcspn(name, ":"), name);
    return label;
}

static void print_devices(const struct node *node) {
    for (size_t row = 0; row < json_array_size(node->devices); row++) {
        unsigned device = device_in_row(node, row);
        if (!node->is_yoke || device == 0)
            printf("%s: ", label_of(node, device).chars);
        puts(name_of(node, device));
    }
    putchar('\n');
}

/* Returns how many trials were wrong or failed. */
static unsigned show(const struct node *node, const char *workload, const char *title, enum size_class size) {
    unsigned failures = 0;
    double baseline = 0;
    for (size_t row = 0; row < json_array_size(node->devices); row++) {
        unsigned device = device_in_row(node, row);
        struct trial trial = trial_run(node->platform, device, workload, size);
        if (row == 0 && going_well(&trial.outcome))
            baseline = trial.seconds;
        table_print_row(row == 0 ? title : "", label_of(node, device).chars, &trial, baseline);
        failures += !going_well(&trial.outcome);
        json_decref(trial.report);
    }
    putchar('\n');
    return failures;
}

static int present(const char *platform, const char *size_choice) {
    enum size_class size = size_choice ? size_named(size_choice) : SIZE_CPU;
    struct node node = {.platform = platform};
    setenv("YOKE_EXPOSE", "all", 1);
    look_at(&node);
    const char *chosen = getenv("YOKE_DEVICES");
    if (node.is_yoke && chosen && *chosen)
        printf("With YOKE_DEVICES=%s\n\n", chosen);
    else if (node.is_yoke && !has_gpu(&node))
        halve_cpu(&node);
    if (!size_choice && has_gpu(&node))
        size = SIZE_GPU;

    print_devices(&node);
    table_print_heading();
    unsigned failures = 0;
    for (size_t i = 0; i < COUNT_OF(programme); i++)
        failures += show(&node, programme[i].workload, programme[i].title, size);
    printf("Time is for writing the inputs, running the kernels and reading the results, once warm; speed-up "
           "is\n"
           "over %s. Bytes moved between memories, and the shares, are averages over all runs.\n",
           label_of(&node, device_in_row(&node, 0)).chars);
    if (failures)
        printf("%u of the trials went wrong.\n", failures);
    else
        puts("Every result agrees with the host's own.");
    json_decref(node.devices);
    return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}

int main(int argc, char **argv) {
    static const struct option known[] = {
        {"platform", required_argument, NULL, 'p'},
        {"size", required_argument, NULL, 's'},
        {"child-list", no_argument, NULL, 'l'},
        {"child-device", required_argument, NULL, 'd'},
        {"child-workload", required_argument, NULL, 'w'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    const char *platform = "Yoke", *size = NULL, *workload = NULL;
    unsigned device = 0;
    bool list = false;
    for (int option; (option = next_option(argc, argv, known, usage)) != -1;) {
        switch (option) {
        case 'p': platform = optarg; break;
        case 's': size = optarg; break;
        case 'l': list = true; break;
        case 'd': device = (unsigned)strtoul(optarg, NULL, 10); break;
        case 'w': workload = optarg; break;
        default: break;
        }
    }

    if (list)
        print_json(list_devices(platform));
    else if (workload)
        trial_serve(platform, device, workload, size ? size_named(size) : SIZE_CPU);
    else
        return present(platform, size);
    return EXIT_SUCCESS;
}
