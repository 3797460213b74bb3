/* The `cpu` module: its options, what it reports, and the memory of a member that has its own. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/base/arithmetic.h"
#include "core/base/grant.h"

#include "devices/cpu/cpu.h"

const struct yoke_services *cpu_services;

/* About a core's second-level cache: more would not be fast memory. */
enum { LOCAL_MEMORY_SIZE = 256 << 10 };
/* Smaller blocks share their pages with others, and mostly live in the caches. */
enum { SMALLEST_PLACED = 4 << 20 };

struct cpu_device {
    struct yoke_device base;
    struct cpu_team team;
    struct cpu_processors processors; /* The whole device's, by compute unit. */
    bool is_local;                    /* They are those of one NUMA domain, and its memory belongs there. */
    cpu_set_t units;                  /* Which of them it has: not all, if it is a part. */
    struct cpu_device *next_part;     /* Guarded by parts_lock. */
};

static struct cpu_topology topology;
static pthread_mutex_t parts_lock = PTHREAD_MUTEX_INITIALIZER;

/* From the oldest to the newest. */
static const struct instruction_set {
    const char *option, *target;
    uint32_t vector_size;
} instruction_sets[] = {
    {"sse", "x86-64:x86-64-v2:", 16},
    {"avx2", "x86-64:x86-64-v3:", 32},
    {"avx512", "x86-64:x86-64-v4:", 64},
};

static size_t newest_instruction_set(void) {
    if (!__builtin_cpu_supports("x86-64-v3"))
        return 0;
    return __builtin_cpu_supports("x86-64-v4") ? 2 : 1;
}

#define ANY_DOMAIN UINT64_MAX
#define EACH_DOMAIN (UINT64_MAX - 1)

struct options {
    uint64_t threads; /* 0 for one on each processor. */
    uint64_t limit, domain;
    bool is_private, mixes_forms;
    size_t instruction_set;
};

static bool apply_option(struct options *options, const char *key, const char *value) {
    if (strcmp(key, "threads") == 0)
        return yoke_parse_number(value, &options->threads) && options->threads &&
               options->threads <= CPU_SETSIZE;
    if (strcmp(key, "limit") == 0)
        return yoke_parse_size(value, &options->limit) && options->limit;
    if (strcmp(key, "numa") == 0) {
        options->domain = EACH_DOMAIN;
        return strcmp(value, "each") == 0 ||
               (yoke_parse_number(value, &options->domain) && options->domain < topology.numa_count);
    }
    if (strcmp(key, "memory") == 0) {
        options->is_private = strcmp(value, "private") == 0;
        return options->is_private || strcmp(value, "shared") == 0;
    }
    if (strcmp(key, "autotune") == 0) {
        options->mixes_forms = strcmp(value, "mix") == 0;
        return options->mixes_forms || strcmp(value, "on") == 0;
    }
    for (size_t i = 0; strcmp(key, "isa") == 0 && i <= newest_instruction_set(); i++)
        if (strcmp(value, instruction_sets[i].option) == 0) {
            options->instruction_set = i;
            return true;
        }
    return false;
}

static void describe(struct yoke_caps *caps, const struct options *options, unsigned units) {
    const struct instruction_set *set = &instruction_sets[options->instruction_set];
    double threads = (double)yoke_min(units, topology.count);
    *caps = (struct yoke_caps){
        .type = CL_DEVICE_TYPE_CPU,
        .vendor_id = __builtin_cpu_is("amd") ? 0x1022 : 0x8086,
        .compute_units = units,
        .clock_mhz = topology.clock_mhz,
        .group_multiple = set->vector_size / 4,
        .vector_size = set->vector_size,
        .max_item_sizes = {YOKE_MAX_GROUP_SIZE, YOKE_MAX_GROUP_SIZE, YOKE_MAX_GROUP_SIZE},
        .memory_size = yoke_min(options->limit, topology.memory_size),
        .local_memory_size = LOCAL_MEMORY_SIZE,
        .cache_size = topology.cache_size,
        .cache_line_size = topology.cache_line_size,
        .affinity_domains = topology.affinity_domains,
        .corrects_errors = access("/sys/devices/system/edac/mc/mc0", F_OK) == 0,
        .shares_host_memory = !options->is_private,
        .operations_per_ns = threads * set->vector_size * 0.75,
        .bytes_per_ns = threads < 10 ? 10 * threads : 100,
        .link_bytes_per_ns = 8,
        .latency_ns = 1000,
        .least_ns = 50,
        .filling_items = 1,
    };
    memcpy(caps->name, topology.model, sizeof caps->name);
    memcpy(caps->vendor, topology.vendor, sizeof caps->vendor);
    snprintf(caps->target, sizeof caps->target, "%s", set->target);
}

extern const struct yoke_module yoke_module;

static struct cpu_device *create_device(struct cpu_processors all, const cpu_set_t *units, bool is_part) {
    unsigned processors[CPU_SETSIZE];
    unsigned count = 0;
    for (unsigned unit = 0; unit < all.count; unit++)
        if (CPU_ISSET(unit, units))
            processors[count++] = all.of[unit]->number;
    struct cpu_device *device = calloc(1, sizeof *device);
    if (!device || !cpu_team_init(&device->team, processors, count, is_part)) {
        free(device);
        return NULL;
    }
    device->team.cache_size = topology.cache_size;
    device->base.module = &yoke_module;
    device->processors = all;
    device->units = *units;
    return device;
}

/* A team's threads never end, so a part is kept for whoever asks for the same units again. */
static struct yoke_device *confine(struct yoke_device *device, const cpu_set_t *units) {
    pthread_mutex_lock(&parts_lock);
    struct cpu_device **link = &((struct cpu_device *)device)->next_part;
    while (*link && !CPU_EQUAL(&(*link)->units, units))
        link = &(*link)->next_part;
    if (!*link)
        *link = create_device(((struct cpu_device *)device)->processors, units, true);
    struct cpu_device *part = *link;
    pthread_mutex_unlock(&parts_lock);
    return part ? &part->base : NULL;
}

static uint64_t domain_of(struct yoke_device *device, unsigned unit, cl_device_affinity_domain domain) {
    return ((struct cpu_device *)device)->processors.of[unit]->domains[__builtin_ctzl(domain)];
}

/* Each member gets the processors that have the fewest threads so far. NULL if there is no memory. */
static struct yoke_device *open_member(const struct options *options, uint64_t domain) {
    static unsigned loads[CPU_SETSIZE];
    unsigned candidates[CPU_SETSIZE];
    unsigned count = 0;
    for (unsigned i = 0; i < topology.count; i++)
        if (domain == ANY_DOMAIN || topology.processors[i].numa == domain)
            candidates[count++] = i;
    struct cpu_processors processors = {.count = options->threads
                                                     ? (unsigned)options->threads
                                                     : (unsigned)yoke_min(count, yoke_grant()->cores)};
    processors.of =
        count ? (const struct cpu_processor **)calloc(processors.count, sizeof *processors.of) : NULL;
    cpu_set_t units;
    CPU_ZERO(&units);
    for (unsigned unit = 0; processors.of && unit < processors.count; unit++) {
        unsigned best = candidates[0];
        for (unsigned i = 1; i < count; i++)
            best = loads[candidates[i]] < loads[best] ? candidates[i] : best;
        loads[best]++;
        processors.of[unit] = &topology.processors[best];
        CPU_SET(unit, &units);
    }
    struct cpu_device *device = processors.of ? create_device(processors, &units, false) : NULL;
    if (!device) {
        free((void *)processors.of);
        return NULL;
    }
    device->base.can_merge = true;
    device->team.mixes_forms = options->mixes_forms;
    device->is_local = domain != ANY_DOMAIN && topology.numa_count > 1;
    describe(&device->base.caps, options, processors.count);
    return &device->base;
}

static int open_devices(const struct yoke_services *services, const struct yoke_device_request *request,
                        struct yoke_device **out_devices, int room, char out_complaint[YOKE_COMPLAINT_SIZE]) {
    cpu_services = services;
    if (!topology.count && !cpu_topology_read(&topology)) {
        snprintf(out_complaint, YOKE_COMPLAINT_SIZE, "hwloc finds no processor that this process may use");
        return -1;
    }
    /* By default, half of the room is left for GPUs. */
    struct options options = {.limit = yoke_grant()->memory,
                              .domain = request || yoke_grant()->is_rationed ||
                                                topology.numa_count > (unsigned)room / 2
                                            ? ANY_DOMAIN
                                            : EACH_DOMAIN,
                              .instruction_set = newest_instruction_set()};
    for (unsigned i = 0; request && i < request->option_count; i++)
        if (!apply_option(&options, request->options[i].key, request->options[i].value)) {
            snprintf(
                out_complaint, YOKE_COMPLAINT_SIZE,
                "%s=%s is not valid for cpu; the choices are: threads=N, memory=shared|private, limit=SIZE, "
                "numa=each|0..%u, autotune=on|mix, isa=sse|avx2|avx512 (if the processor has it)",
                request->options[i].key, request->options[i].value, topology.numa_count - 1);
            return -1;
        }

    /* Without FMA and F16C, kernels call these libraries, and find only what the whole process can see. */
    if (options.instruction_set == 0 &&
        (!dlopen("libm.so.6", RTLD_NOW | RTLD_GLOBAL) || !dlopen("libgcc_s.so.1", RTLD_NOW | RTLD_GLOBAL)))
        services->log(YOKE_LOG_WARN, "%s", dlerror());
    int count = options.domain == EACH_DOMAIN ? (int)topology.numa_count : 1;
    for (int i = 0; i < count; i++)
        if (i == room || !(out_devices[i] = open_member(
                               &options, options.domain == EACH_DOMAIN ? (uint64_t)i : options.domain))) {
            snprintf(out_complaint, YOKE_COMPLAINT_SIZE, "there is no room for another cpu");
            return -1;
        }
    return count;
}

static cl_int allocate(struct yoke_device *device, uint64_t size, uint64_t *out_address) {
    const struct cpu_device *cpu = (struct cpu_device *)device;
    *out_address = (uintptr_t)cpu_services->allocate(size);
    if (*out_address && cpu->is_local && size >= SMALLEST_PLACED)
        cpu_place_memory(&topology, cpu->processors.of[0], yoke_pointer(*out_address), size);
    return *out_address ? CL_SUCCESS : CL_MEM_OBJECT_ALLOCATION_FAILURE;
}

static void release(struct yoke_device *device, uint64_t address, uint64_t size) {
    (void)device;
    cpu_services->release(yoke_pointer(address), size);
}

/* Starting a team can take 10 ms. A member that has a kernel's code is taken to be ready for it. */
static cl_int load(struct yoke_device *device, const char *code, size_t size,
                   const struct yoke_kernel_facts *facts, void **out_kernel, uint64_t *out_max_group_size) {
    cpu_team_start(&((struct cpu_device *)device)->team);
    return cpu_kernel_load(device, code, size, facts, out_kernel, out_max_group_size);
}

static cl_int launch(struct yoke_device *device, struct yoke_piece *piece) {
    return cpu_team_launch(&((struct cpu_device *)device)->team, piece);
}

static cl_int copy(struct yoke_device *device, struct yoke_copy *work) {
    (void)device;
    return cpu_services->copy(work);
}

static cl_int fill(struct yoke_device *device, struct yoke_fill *work) {
    (void)device;
    return cpu_services->fill(work);
}

static cl_int merge(struct yoke_device *device, struct yoke_merging *work) {
    (void)device;
    return cpu_services->merge(work);
}

static double peer_speed(struct yoke_device *device, struct yoke_device *other) {
    (void)other;
    return device->caps.link_bytes_per_ns;
}

__attribute__((visibility("default"))) const struct yoke_module yoke_module = {
    .abi = YOKE_MODULE_ABI,
    .name = "cpu",
    .open = open_devices,
    .allocate = allocate,
    .release = release,
    .peer_speed = peer_speed,
    .confine = confine,
    .domain_of = domain_of,
    .load = load,
    .unload = cpu_kernel_unload,
    .launch = launch,
    .copy = copy,
    .fill = fill,
    .merge = merge,
};
