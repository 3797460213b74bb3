/* A device module that is built outside Yoke's tree. Its device runs work-groups one after another, on the
 * thread that hands them over, in the host's memory.
 *
 *     cc -shared -fPIC $(pkg-config --cflags yoke) serial.c -o device-serial.so
 *     yoke info --module-path . --devices cpu,serial
 */
#include <core/base/clock.h>
#include <devices/device.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>
#include <xmmintrin.h>

/* Kernels expect to round to nearest and keep denormals, and real ones read a little past local arrays. */
enum { DEFAULT_FLOAT_MODE = 0x1f80, PADDING = 4096 };

struct kernel {
    int file; /* Kept open, so that no other kernel gets its path. */
    void *library;
    const struct yoke_cpu_kernel *code;
};

extern const struct yoke_module yoke_module;
static const struct yoke_services *services;

static int open_devices(const struct yoke_services *given, const struct yoke_device_request *request,
                        struct yoke_device **out_devices, int room, char out_complaint[YOKE_COMPLAINT_SIZE]) {
    services = given;
    /* Code for this target calls these for what it has no instructions for, such as fma. */
    dlopen("libm.so.6", RTLD_NOW | RTLD_GLOBAL);
    dlopen("libgcc_s.so.1", RTLD_NOW | RTLD_GLOBAL);
    bool has_options = request && request->option_count;
    struct yoke_device *device = room > 0 && !has_options ? calloc(1, sizeof *device) : NULL;
    if (!device) {
        snprintf(out_complaint, YOKE_COMPLAINT_SIZE, "serial %s",
                 has_options ? "takes no options" : "finds no room");
        return -1;
    }
    device->module = &yoke_module;
    device->caps =
        (struct yoke_caps){.name = "One thread",
                           .vendor = "Example",
                           .target = "x86-64:x86-64-v2:",
                           .type = CL_DEVICE_TYPE_CPU,
                           .compute_units = 1,
                           .group_multiple = 4,
                           .vector_size = 16,
                           .max_item_sizes = {YOKE_MAX_GROUP_SIZE, YOKE_MAX_GROUP_SIZE, YOKE_MAX_GROUP_SIZE},
                           .memory_size = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)getpagesize(),
                           .local_memory_size = 1 << 20,
                           .cache_line_size = 64,
                           .shares_host_memory = true,
                           .operations_per_ns = 4,
                           .bytes_per_ns = 8,
                           .latency_ns = 500,
                           .least_ns = 100,
                           .filling_items = 1};
    out_devices[0] = device;
    return 1;
}

static void unload(struct yoke_device *device, void *loaded) {
    (void)device;
    struct kernel *kernel = loaded;
    if (kernel->library)
        dlclose(kernel->library);
    close(kernel->file);
    free(kernel);
}

/* For an x86 target, the compiler makes a shared object. */
static cl_int load(struct yoke_device *device, const char *code, size_t size,
                   const struct yoke_kernel_facts *facts, void **out_kernel, uint64_t *out_max_group_size) {
    struct kernel *kernel = calloc(1, sizeof *kernel);
    if (!kernel)
        return CL_OUT_OF_HOST_MEMORY;
    kernel->file = memfd_create("kernel", MFD_CLOEXEC);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", kernel->file);
    if (write(kernel->file, code, size) == (ssize_t)size && (kernel->library = dlopen(path, RTLD_NOW)))
        kernel->code = dlsym(kernel->library, "yoke_kernel");
    if (!kernel->code) {
        unload(device, kernel);
        return services->fail(CL_OUT_OF_RESOURCES, "serial cannot load %s",
                              yoke_facts_text(facts, facts->name));
    }
    *out_kernel = kernel;
    *out_max_group_size = YOKE_MAX_GROUP_SIZE;
    return CL_SUCCESS;
}

static void run_groups(const struct yoke_piece *piece, const struct yoke_cpu_form *form, char *local,
                       char *frames) {
    const uint64_t *first = piece->block->first_group;
    unsigned float_mode = _mm_getcsr();
    uint64_t rows = ((struct kernel *)piece->kernel)->code->row_dimension;
    _mm_setcsr(DEFAULT_FLOAT_MODE);
    for (uint64_t z = first[2]; z < first[2] + piece->group_count[2]; z++)
        for (uint64_t y = first[1]; y < first[1] + piece->group_count[1]; y++)
            for (uint64_t x = first[0]; x < first[0] + piece->group_count[0]; x++) {
                uint64_t group[3] = {x, y, z};
                uint64_t along = group[yoke_dimension_at(rows, 0)];
                form->run(piece->block, local, frames, along, along + 1, group[yoke_dimension_at(rows, 1)],
                          group[yoke_dimension_at(rows, 2)]);
            }
    _mm_setcsr(float_mode);
}

/* The piece has ended when this returns, so pieces keep their order by themselves. */
static cl_int launch(struct yoke_device *device, struct yoke_piece *piece) {
    (void)device;
    const struct yoke_cpu_kernel *code = ((struct kernel *)piece->kernel)->code;
    const struct yoke_cpu_form *form = &code->forms[0];
    const uint64_t *items = piece->block->local_size;
    uint64_t frames = code->suspends ? (items[0] + form->lanes - 1) / form->lanes * items[1] * items[2] : 1;
    uint64_t local_size =
        (code->local_size + piece->local_size + YOKE_LOCAL_ALIGNMENT - 1) & -(uint64_t)YOKE_LOCAL_ALIGNMENT;
    uint64_t size = local_size + frames * form->frame_size + PADDING;
    char *memory = services->allocate(size);
    if (!memory)
        return services->fail(CL_OUT_OF_RESOURCES, "serial has no room for local and private memory");
    piece->work.started = yoke_now_ns();
    run_groups(piece, form, memory, memory + local_size);
    piece->work.ended = yoke_now_ns();
    services->release(memory, size);
    piece->work.done(&piece->work, CL_SUCCESS);
    return CL_SUCCESS;
}

__attribute__((visibility("default"))) const struct yoke_module yoke_module = {.abi = YOKE_MODULE_ABI,
                                                                               .name = "serial",
                                                                               .open = open_devices,
                                                                               .load = load,
                                                                               .unload = unload,
                                                                               .launch = launch};
