/* `yoke info`. It opens the members itself, so it works where no ICD loader is installed. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "api/cli/commands.h"
#include "api/cli/console.h"
#include "api/cli/flags.h"
#include "api/cli/table.h"
#include "api/cli/vendors.h"
#include "core/base/arithmetic.h"
#include "core/base/grant.h"
#include "core/base/install.h"
#include "core/build.h"
#include "core/platform.h"
#include "scheduler/report/document.h"

/* Of {is_fault, text, advice}. A fault is something wrong with the installation. */
static json_t *findings;
static bool has_fault;

static void find(bool is_fault, const char *text, const char *advice) {
    has_fault |= is_fault;
    json_array_append_new(findings, json_pack("{s:b, s:o, s:s}", "is_fault", is_fault, "text",
                                              yoke_json_text((struct yoke_slice){text, strcspn(text, "\n")}),
                                              "advice", advice));
}

static const char *advice_on_gpu(const char *trouble) {
    if (strstr(trouble, "too old"))
        return "Yoke needs NVIDIA's driver 525 or later.";
    if (!strstr(trouble, "libcuda"))
        return "See whether nvidia-smi works, and whether the job was granted a GPU.";
    if (access("/dev/nvidiactl", F_OK) == 0)
        return "The kernel's driver is loaded, but its library is not found. Put the folder of libcuda.so.1 "
               "on "
               "LD_LIBRARY_PATH, or start the container with GPUs.";
    return "If this machine has one, install NVIDIA's driver, 525 or later.";
}

/* Only one thread logs while the members are opened. */
static void overhear(enum yoke_log_level level, const char *text) {
    if (strstr(text, "no NVIDIA GPU"))
        find(false, text, advice_on_gpu(text));
    else if (strstr(text, "is not a setting"))
        find(false, text, "`man yoke` lists the settings.");
    else if (level == YOKE_LOG_ERROR)
        find(true, text, "Install Yoke again, or name the members that work in YOKE_DEVICES.");
}

static void check_compiler(void) {
    yoke_log_listen(NULL);
    struct yoke_build *build =
        yoke_build_executable(yoke_slice_of_text("kernel void empty(void) {}"), NULL, "");
    char *reason = yoke_take_reason();
    if (!yoke_build_is_executable(build))
        find(true,
             reason                     ? reason
             : build && build->log.size ? build->log.data
                                        : "the compiler does not work",
             "No kernel can be built. Install Yoke again, with the LLVM libraries that it needs.");
    free(reason);
    yoke_release(build);
}

static void check_libraries(const char *path, const json_t *vendors) {
    if (!dlopen(path, RTLD_NOW))
        find(true, dlerror(), "Programs cannot load Yoke. Install it again.");
    if (!dlopen("libOpenCL.so.1", RTLD_NOW))
        find(false, "no ICD loader: libOpenCL.so.1 is not found",
             "A program that does not bring its own needs one, such as the package ocl-icd-libopencl1.");
    for (size_t i = 0; i < json_array_size(vendors); i++)
        if (json_is_true(json_object_get(json_array_get(vendors, i), "is_yoke")))
            return;
    find(false, "Yoke is not among the installed platforms",
         "Start programs with `yoke run`, or load Yoke's environment module.");
}

static json_t *describe_device(const char *member, const char *name, const struct yoke_caps *caps) {
    return json_pack("{s:s, s:o, s:s, s:I, s:I, s:b}", "name", member, "device",
                     yoke_json_text(yoke_slice_of_text(name)), "type",
                     caps->type == CL_DEVICE_TYPE_GPU ? "GPU" : "CPU", "compute_units",
                     (json_int_t)caps->compute_units, "memory_bytes", (json_int_t)caps->memory_size,
                     "shares_host_memory", caps->shares_host_memory);
}

static json_t *describe_devices(void) {
    const struct yoke_platform *platform = yoke_platform_started();
    json_t *devices = json_array();
    for (unsigned i = 0; i < platform->device_count; i++)
        json_array_append_new(devices,
                              describe_device(i ? yoke_machine.members[i - 1].name : "auto",
                                              platform->devices[i]->name, &platform->devices[i]->caps));
    return devices;
}

static json_t *describe_grant(const struct yoke_grant *grant) {
    const char *pool =
        getenv("CUDA_VISIBLE_DEVICES") ? "those in CUDA_VISIBLE_DEVICES" : "all that the driver shows";
    return json_pack(
        "{s:I, s:s, s:I, s:s, s:o}", "cores", (json_int_t)grant->cores, "cores_by", grant->cores_source,
        "memory_bytes", (json_int_t)grant->memory, "memory_by", grant->memory_source, "gpus",
        grant->of_gpus.count > 1 ? json_sprintf("part %u of %u, by local rank, of %s",
                                                grant->of_gpus.index + 1, grant->of_gpus.count, pool)
                                 : json_string(pool));
}

static void print_devices(const json_t *devices) {
    json_t *table = yoke_table_create("lrrll", (const char *[]){"type", "units", "memory", "", "device"});
    size_t index = 0;
    const json_t *device = NULL;
    json_array_foreach (devices, index, device)
        yoke_table_add(table,
                       json_pack("[s, o, o, s, s]", yoke_text_at(device, "type"),
                                 json_sprintf("%.0f", yoke_number_at(device, "compute_units")),
                                 yoke_size_text(yoke_number_at(device, "memory_bytes")),
                                 json_is_true(json_object_get(device, "shares_host_memory")) ? "host" : "own",
                                 yoke_text_at(device, "device")));
    yoke_table_print(table, stdout);
    json_decref(table);
}

static void print(json_t *info) {
    const json_t *grant = json_object_get(info, "grant");
    yoke_say(stdout, YOKE_BOLD, "Yoke %s\n", yoke_text_at(info, "version"));
    yoke_say(stdout, YOKE_PLAIN, "library: %s\n", yoke_text_at(info, "library"));
    yoke_say(stdout, YOKE_PLAIN, "cache:   %s\n",
             *yoke_text_at(info, "cache") ? yoke_text_at(info, "cache") : "off");
    printf("cores:   %.0f, by %s\n", yoke_number_at(grant, "cores"), yoke_text_at(grant, "cores_by"));
    printf("memory:  %.1f GiB, by %s\n", yoke_number_at(grant, "memory_bytes") / YOKE_GIB,
           yoke_text_at(grant, "memory_by"));
    printf("GPUs:    %s\n\n", yoke_text_at(grant, "gpus"));
    print_devices(json_object_get(info, "devices"));
    size_t index = 0;
    const json_t *finding = NULL;
    json_array_foreach (json_object_get(info, "findings"), index, finding) {
        bool is_fault = json_is_true(json_object_get(finding, "is_fault"));
        putchar('\n');
        yoke_say(stdout, is_fault ? YOKE_RED : YOKE_YELLOW, "%s: %s\n", is_fault ? "fault" : "note",
                 yoke_text_at(finding, "text"));
        printf("  %s\n", yoke_text_at(finding, "advice"));
    }
}

/* NOLINTNEXTLINE(readability-non-const-parameter): argp's signature. */
static error_t take_option(int key, char *value, struct argp_state *state) {
    (void)value;
    if (key != YOKE_FIRST_KEY)
        return ARGP_ERR_UNKNOWN;
    *(bool *)state->input = true;
    return 0;
}

int yoke_command_info(int count, char **words) {
    static const struct argp_option flags[] = {{"json", YOKE_FIRST_KEY, .doc = "write JSON"}, {0}};
    static const struct argp parser = {
        flags, take_option,
        .doc = "Shows what this process was granted, the auto device and its members, "
               "and whatever is missing or broken.",
        .children = yoke_setting_flags};
    bool as_json = false;
    yoke_parse_flags(&parser, count, words, &as_json);
    static struct yoke_settings settings;
    char complaint[YOKE_COMPLAINT_SIZE];
    if (yoke_settings_read(&settings, complaint)) {
        setenv("YOKE_EXPOSE", "all", 1);
        setenv("YOKE_CACHE", "off", 1); /* Or a broken compiler would pass. */
    }
    findings = json_array();
    yoke_log_listen(overhear);
    yoke_open_machine();
    check_compiler();
    char library[PATH_MAX] = "libyoke.so";
    yoke_install_path("lib/libyoke.so", library);
    json_t *vendors = yoke_vendors_list(NULL);
    check_libraries(library, vendors);
    yoke_present(json_pack("{s:s, s:o, s:o?, s:o, s:o, s:o, s:O}", "version", YOKE_VERSION, "library",
                           yoke_json_text(yoke_slice_of_text(library)), "cache",
                           settings.cache[0] ? yoke_json_text(yoke_slice_of_text(settings.cache)) : NULL,
                           "grant", describe_grant(yoke_grant()), "devices", describe_devices(), "platforms",
                           vendors, "findings", findings),
                 as_json, print);
    return has_fault ? EXIT_FAILURE : EXIT_SUCCESS;
}
