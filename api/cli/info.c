/* `yoke info`. It opens the library itself, so it works where no ICD loader is installed. */
#include <CL/cl_icd.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "api/cli/commands.h"
#include "core/base/arithmetic.h"
#include "core/base/grant.h"
#include "core/base/install.h"
#include "core/base/settings.h"

static const cl_icd_dispatch *cl;

static cl_ulong number_of(cl_device_id device, cl_device_info name) {
    cl_ulong number = 0;
    cl->clGetDeviceInfo(device, name, sizeof number, &number, NULL);
    return number;
}

static void print_device(cl_device_id device) {
    char name[512] = "";
    cl->clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL);
    printf("%-4s %6lu %8.1f GiB %-8s %s\n",
           number_of(device, CL_DEVICE_TYPE) == CL_DEVICE_TYPE_GPU ? "GPU" : "CPU",
           number_of(device, CL_DEVICE_MAX_COMPUTE_UNITS),
           (double)number_of(device, CL_DEVICE_GLOBAL_MEM_SIZE) / YOKE_GIB,
           number_of(device, CL_DEVICE_HOST_UNIFIED_MEMORY) ? "host" : "own", name);
}

static void print_grant(const struct yoke_grant *grant) {
    printf("cores:   %u, by %s\n", grant->cores, grant->cores_source);
    printf("memory:  %.1f GiB, by %s\n", (double)grant->memory / YOKE_GIB, grant->memory_source);
    printf("GPUs:    ");
    if (grant->of_gpus.count > 1)
        printf("part %u of %u, by local rank, of ", grant->of_gpus.index + 1, grant->of_gpus.count);
    puts(getenv("CUDA_VISIBLE_DEVICES") ? "those in CUDA_VISIBLE_DEVICES" : "all that the driver shows");
}

int yoke_command_info(char **words) {
    if (*words) {
        fprintf(stderr, "yoke: info takes no arguments, but was given '%s'\n", *words);
        return YOKE_EXIT_USAGE;
    }
    char path[PATH_MAX] = "libyoke.so";
    yoke_install_path("lib/libyoke.so", path);
    void *library = dlopen(path, RTLD_NOW);
    cl_api_clGetPlatformIDs list_platforms =
        library ? (cl_api_clGetPlatformIDs)dlsym(library, "clIcdGetPlatformIDsKHR") : NULL;
    cl_platform_id platform = NULL;
    if (!list_platforms || list_platforms(1, &platform, NULL) != CL_SUCCESS) {
        fprintf(stderr, "yoke: %s\n", dlerror());
        return EXIT_FAILURE;
    }
    cl = *(const cl_icd_dispatch **)platform;

    struct yoke_settings settings;
    char complaint[YOKE_COMPLAINT_SIZE];
    if (yoke_settings_read(&settings, complaint))
        setenv("YOKE_EXPOSE", "all", 1);
    cl_device_id devices[YOKE_MAX_MEMBERS + 1];
    cl_uint count = 0;
    if (cl->clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, YOKE_COUNT(devices), devices, &count) !=
        CL_SUCCESS) {
        fputs("yoke: there is no device\n", stderr);
        return EXIT_FAILURE;
    }
    printf("Yoke %s\nlibrary: %s\ncache:   %s\n", YOKE_VERSION, path,
           settings.cache[0] ? settings.cache : "off");
    print_grant(yoke_grant());
    printf("\ntype  units     memory            device\n");
    for (cl_uint i = 0; i < count; i++)
        print_device(devices[i]);
    return EXIT_SUCCESS;
}
