#include "bench/harness/device.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench/harness/kernel_files.h"

enum { MAX_PLATFORMS = 16, MAX_DEVICES = 64, NAME_SIZE = 512, MAX_FILES = 8 };

struct name {
    char chars[NAME_SIZE];
};

void note_error(struct outcome *outcome, const char *call, cl_int error) {
    if (error != CL_SUCCESS)
        conclude(outcome, STATUS_ERROR, "%s returned %d", call, error);
}

static cl_uint get_platforms(cl_platform_id out_platforms[MAX_PLATFORMS]) {
    cl_uint count;
    if (clGetPlatformIDs(MAX_PLATFORMS, out_platforms, &count) != CL_SUCCESS)
        return 0;
    return count < MAX_PLATFORMS ? count : MAX_PLATFORMS;
}

static cl_uint get_devices(cl_platform_id platform, cl_device_id out_devices[MAX_DEVICES]) {
    cl_uint count;
    if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, MAX_DEVICES, out_devices, &count) != CL_SUCCESS)
        return 0;
    return count < MAX_DEVICES ? count : MAX_DEVICES;
}

static struct name platform_text(cl_platform_id platform, cl_platform_info which) {
    struct name text = {""};
    clGetPlatformInfo(platform, which, sizeof text.chars - 1, text.chars, NULL);
    return text;
}

static cl_platform_id find_platform(const char *name) {
    cl_platform_id platforms[MAX_PLATFORMS], partial = NULL;
    cl_uint count = get_platforms(platforms);
    char seen[MAX_PLATFORMS * (NAME_SIZE + 4)] = "no platform";
    size_t length = 0;
    for (cl_uint i = 0; i < count; i++) {
        struct name actual = platform_text(platforms[i], CL_PLATFORM_NAME);
        if (strcasecmp(actual.chars, name) == 0)
            return platforms[i];
        if (!partial && *name && strcasestr(actual.chars, name))
            partial = platforms[i];
        length += snprintf(seen + length, sizeof seen - length, "%s\"%s\"", i ? ", " : "", actual.chars);
    }
    if (!partial)
        quit("no platform is named \"%s\"; the loader offers %s", name, seen);
    return partial;
}

struct device device_find(const char *name, unsigned index) {
    cl_platform_id platform = find_platform(name);
    cl_device_id devices[MAX_DEVICES];
    cl_uint count = get_devices(platform, devices);
    if (index >= count)
        quit("no device %u: platform \"%s\" has %u", index, name, count);
    return (struct device){.platform = platform, .id = devices[index]};
}

void device_open(struct device *device) {
    struct outcome outcome = {0};
    cl_context_properties properties[] = {CL_CONTEXT_PLATFORM, (cl_context_properties)device->platform, 0};
    CREATE(&outcome, device->context, clCreateContext, properties, 1, &device->id, NULL, NULL);
    CREATE(&outcome, device->queue, clCreateCommandQueue, device->context, device->id, 0);
    if (!going_well(&outcome))
        quit("%s", outcome.reason);
}

void device_close(struct device *device) {
    clReleaseCommandQueue(device->queue);
    clReleaseContext(device->context);
}

json_t *device_to_json(const struct device *device, unsigned index) {
    struct name platform = platform_text(device->platform, CL_PLATFORM_NAME);
    struct name version = platform_text(device->platform, CL_PLATFORM_VERSION), name = {""};
    cl_device_type type = 0;
    clGetDeviceInfo(device->id, CL_DEVICE_NAME, sizeof name.chars - 1, name.chars, NULL);
    clGetDeviceInfo(device->id, CL_DEVICE_TYPE, sizeof type, &type, NULL);
    for (size_t length = strlen(name.chars); length && name.chars[length - 1] == ' '; length--)
        name.chars[length - 1] = '\0';
    return json_pack("{s:s, s:s, s:i, s:s, s:b}", "platform", platform.chars, "version", version.chars,
                     "index", (int)index, "device", name.chars, "gpu", (type & CL_DEVICE_TYPE_GPU) != 0);
}

json_t *list_devices(const char *name) {
    cl_platform_id platforms[MAX_PLATFORMS] = {name ? find_platform(name) : NULL};
    cl_uint platform_count = name ? 1 : get_platforms(platforms);
    json_t *list = json_array();
    for (cl_uint p = 0; p < platform_count; p++) {
        cl_device_id devices[MAX_DEVICES];
        cl_uint count = get_devices(platforms[p], devices);
        for (cl_uint d = 0; d < count; d++) {
            struct device device = {.platform = platforms[p], .id = devices[d]};
            json_array_append_new(list, device_to_json(&device, d));
        }
    }
    return list;
}

void device_require(const struct device *device, enum feature feature, struct outcome *outcome) {
    if (feature == NEEDS_FP64) {
        cl_device_fp_config config = 0;
        clGetDeviceInfo(device->id, CL_DEVICE_DOUBLE_FP_CONFIG, sizeof config, &config, NULL);
        if (!config)
            conclude(outcome, STATUS_SKIPPED, "the device has no fp64");
    } else if (feature == NEEDS_IMAGES) {
        cl_bool supported = CL_FALSE;
        clGetDeviceInfo(device->id, CL_DEVICE_IMAGE_SUPPORT, sizeof supported, &supported, NULL);
        if (!supported)
            conclude(outcome, STATUS_SKIPPED, "the device has no images");
    }
}

static void print_build_log(const struct device *device, cl_program program, const char *file) {
    size_t size = 0;
    clGetProgramBuildInfo(program, device->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = allocate(size + 1, 1);
    clGetProgramBuildInfo(program, device->id, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    fprintf(stderr, "%s.cl did not build:\n%s\n", file, log);
    free(log);
}

static const char *kernel_text(const char *name, size_t length) {
    const struct kernel_file *found = kernel_files;
    while (found->name && (strncmp(found->name, name, length) != 0 || found->name[length]))
        found++;
    assert(found->name);
    return found->text;
}

cl_program device_build(const struct device *device, const char *prelude, const char *files,
                        struct outcome *outcome) {
    const char *parts[1 + 2 * MAX_FILES] = {prelude};
    cl_uint count = 1;
    for (const char *name = files; *name;) {
        size_t length = strcspn(name, ",");
        assert(count < COUNT_OF(parts));
        parts[count++] = "\n#line 1\n";
        parts[count++] = kernel_text(name, length);
        name += length + (name[length] == ',');
    }

    cl_program program;
    CREATE(outcome, program, clCreateProgramWithSource, device->context, count, parts, NULL);
    CALL(outcome, clBuildProgram, program, 1, &device->id, "", NULL, NULL);
    if (program && !going_well(outcome))
        print_build_log(device, program, files);
    return program;
}
