/* Loads a compiled kernel from memory: no folder has to be writable, or allow execution. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/base/file.h"
#include "devices/cpu/cpu.h"

/* So many go through dlopen, where debuggers find their symbols by way of a descriptor. A program's
 * descriptors are few, and the rest are images. */
enum { MOST_OPEN_FILES = 32 };

static _Atomic unsigned open_files;

/* dlopen takes a path that it has seen before for the same library, and descriptors are reused. So each
 * path spells out a serial number in components that change nothing. */
static void unique_path(int file, char *out_path, size_t size) {
    static _Atomic uint64_t serial;
    /* To a debugger "self" is itself, and in a PID namespace getpid() may not be our name in /proc. */
    char process[16] = "";
    bool is_known = readlink("/proc/self", process, sizeof process - 1) > 0;
    size_t length = (size_t)snprintf(out_path, size, "/proc/%s/fd", is_known ? process : "self");
    for (uint64_t bits = ++serial; bits; bits >>= 1)
        length += (size_t)snprintf(out_path + length, size - length, "%s", bits & 1 ? "/." : "//.");
    snprintf(out_path + length, size - length, "/%d", file);
}

static cl_int open_library(struct cpu_kernel *kernel, const char *code, size_t size, const char *symbol) {
    kernel->file = memfd_create(symbol, MFD_CLOEXEC);
    if (kernel->file < 0)
        return cpu_services->fail(CL_OUT_OF_RESOURCES, "cannot load %s: %m", symbol);
    open_files++;
    YOKE_WRITE_QUIETLY;
    if (write(kernel->file, code, size) != (ssize_t)size)
        return cpu_services->fail(CL_OUT_OF_HOST_MEMORY, "cannot load %s: %m", symbol);
    char path[256];
    unique_path(kernel->file, path, sizeof path);
    kernel->library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    kernel->code = kernel->library ? dlsym(kernel->library, "yoke_kernel") : NULL;
    return kernel->code ? CL_SUCCESS
                        : cpu_services->fail(CL_OUT_OF_RESOURCES, "cannot load %s: %s", symbol, dlerror());
}

cl_int cpu_kernel_load(struct yoke_device *device, const char *code, size_t size,
                       const struct yoke_kernel_facts *facts, void **out_kernel,
                       uint64_t *out_max_group_size) {
    struct cpu_kernel *kernel = calloc(1, sizeof *kernel);
    if (!kernel)
        return CL_OUT_OF_HOST_MEMORY;
    const char *symbol = yoke_facts_text(facts, facts->symbol);
    cl_int status = CL_SUCCESS;
    kernel->file = -1;
    if (open_files < MOST_OPEN_FILES)
        status = open_library(kernel, code, size, symbol);
    else if (!(kernel->code = cpu_image_init(&kernel->image, code, symbol)))
        status = CL_OUT_OF_RESOURCES;
    if (status != CL_SUCCESS) {
        cpu_kernel_unload(device, kernel);
        return status;
    }
    *out_kernel = kernel;
    *out_max_group_size = YOKE_MAX_GROUP_SIZE;
    return CL_SUCCESS;
}

void cpu_kernel_unload(struct yoke_device *device, void *kernel) {
    (void)device;
    struct cpu_kernel *loaded = kernel;
    if (loaded->library)
        dlclose(loaded->library);
    if (loaded->file >= 0) {
        close(loaded->file);
        open_files--;
    }
    cpu_image_finish(&loaded->image);
    free(loaded);
}
