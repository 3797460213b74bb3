/* The `cuda` module: finding GPUs, and starting them. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/arithmetic.h"
#include "devices/cuda/gpu.h"

const struct yoke_services *cuda_services;

/* The staging slots are the first GPU's to make. Their pages fault in beside the context. */
static void *start_up(void *argument) {
    static atomic_flag has_slots = ATOMIC_FLAG_INIT;
    struct cuda_gpu *gpu = argument;
    enum yoke_activity before = cuda_services->account(YOKE_IN_START_UP);
    pthread_t mapper;
    bool maps = !atomic_flag_test_and_set(&has_slots) &&
                yoke_thread_start("yoke-cuda-slots", cuda_staging_map, NULL, &mapper);
    bool has_entered = cuda_enter(gpu) == NV_SUCCESS;
    void *slots = NULL;
    if (maps)
        pthread_join(mapper, &slots);
    if (has_entered) {
        if (slots)
            cuda_staging_adopt(slots);
        cuda_services->hire();
        cuda_stream_warm_up(gpu);
        cuda_leave();
    }
    cuda_services->account(before);
    cuda_services->started(&gpu->base);
    return NULL;
}

static void warm_up(struct yoke_device *device) {
    struct cuda_gpu *gpu = (struct cuda_gpu *)device;
    cuda_prepare_for_exit();
    if (atomic_exchange(&gpu->is_warming, true))
        return;
    if (cuda_is_forked)
        cuda_services->log(
            YOKE_LOG_ERROR,
            "%s cannot be used: this process was forked after its parent had listed the GPUs; fork "
            "before that, or start workers anew (in Python, by the \"spawn\" method)",
            device->caps.name);
    if (cuda_is_forked || !yoke_thread_start("yoke-cuda-start", start_up, gpu, NULL))
        cuda_services->started(device);
}

/* Keeps the first failure in `result`. */
static uint32_t attribute(const struct cuda_gpu *gpu, int which, int *result) {
    int value = 0;
    if (*result == NV_SUCCESS)
        *result = cuda.device_attribute(&value, which, gpu->handle);
    return (uint32_t)value;
}

static struct yoke_nvidia_caps describe_maker(const struct cuda_gpu *gpu, int *result) {
    return (struct yoke_nvidia_caps){
        .major = attribute(gpu, NV_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, result),
        .minor = attribute(gpu, NV_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, result),
        .registers = attribute(gpu, NV_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK, result),
        .warp_size = attribute(gpu, NV_DEVICE_ATTRIBUTE_WARP_SIZE, result),
        .has_time_limit = attribute(gpu, NV_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT, result),
        .overlaps = attribute(gpu, NV_DEVICE_ATTRIBUTE_GPU_OVERLAP, result),
        .is_integrated = attribute(gpu, NV_DEVICE_ATTRIBUTE_INTEGRATED, result),
        .copy_engines = attribute(gpu, NV_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT, result),
        .pci_bus = attribute(gpu, NV_DEVICE_ATTRIBUTE_PCI_BUS_ID, result),
        .pci_slot = attribute(gpu, NV_DEVICE_ATTRIBUTE_PCI_DEVICE_ID, result),
        .pci_domain = attribute(gpu, NV_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID, result)};
}

/* What one entry of YOKE_DEVICES asks of each of its GPUs. */
struct wishes {
    uint64_t limit, multiprocessors;
    bool shuns_peers;
};

/* One multiprocessor can draw only about so many times its share of the card's bandwidth. */
#define MOST_BANDWIDTH_SHARE 1.4

static int describe(struct cuda_gpu *gpu, int index, struct wishes wishes) {
    struct yoke_caps *caps = &gpu->base.caps;
    *caps = (struct yoke_caps){.vendor = "NVIDIA Corporation",
                               .type = CL_DEVICE_TYPE_GPU,
                               .vendor_id = 0x10de,
                               .is_indivisible = !cuda.partition_stream,
                               .vector_size = 4,
                               .cache_line_size = 128,
                               .latency_ns = 10000,
                               .least_ns = 5000,
                               .replayed_ns = 2000};
    size_t memory = 0;
    int result = cuda.device_get(&gpu->handle, index);
    if (result == NV_SUCCESS)
        result = cuda.device_name(caps->name, sizeof caps->name, gpu->handle);
    if (result == NV_SUCCESS)
        result = cuda.device_memory(&memory, gpu->handle);
    caps->memory_size = yoke_min(memory, wishes.limit);
    uint32_t all = attribute(gpu, NV_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, &result);
    caps->compute_units = wishes.multiprocessors ? (uint32_t)yoke_min(wishes.multiprocessors, all) : all;
    /* A context is the card's, and slow to make. */
    caps->start_ns = 150e6;
    for (const struct cuda_gpu *other = cuda_gpus; other; other = other->next)
        caps->start_ns = other->handle == gpu->handle ? 5e6 : caps->start_ns;
    caps->clock_mhz = attribute(gpu, NV_DEVICE_ATTRIBUTE_CLOCK_RATE, &result) / 1000;
    caps->nvidia = describe_maker(gpu, &result);
    caps->group_multiple = caps->nvidia.warp_size;
    for (int dimension = 0; dimension < 3; dimension++)
        caps->max_item_sizes[dimension] =
            attribute(gpu, NV_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X + dimension, &result);
    gpu->most_shared_memory =
        (int)attribute(gpu, NV_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, &result);
    /* Less what aligning a kernel's own variables and its arguments may waste. */
    caps->local_memory_size =
        yoke_max((uint64_t)gpu->most_shared_memory, YOKE_PTX_STATIC_LOCAL_SIZE + 1024) - 1024;
    caps->corrects_errors = attribute(gpu, NV_DEVICE_ATTRIBUTE_ECC_ENABLED, &result);
    caps->cache_size = attribute(gpu, NV_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, &result);
    snprintf(caps->target, sizeof caps->target, "ptx:sm_%u%u:", caps->nvidia.major, caps->nvidia.minor);

    /* The PCIe generation that cards of each age have, until a copy has been measured. */
    caps->link_bytes_per_ns = caps->nvidia.major >= 9 ? 40 : caps->nvidia.major == 8 ? 22 : 11;
    caps->filling_items = 512UL * caps->compute_units;
    /* 128 lanes to a multiprocessor, and two transfers to a memory clock. */
    caps->operations_per_ns = 128.0 * caps->compute_units * caps->clock_mhz / 1e3;
    double memory_khz = attribute(gpu, NV_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE, &result);
    caps->bytes_per_ns =
        2 * memory_khz / 1e6 * attribute(gpu, NV_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH, &result) / 8;
    if (MOST_BANDWIDTH_SHARE * caps->compute_units < all)
        caps->bytes_per_ns *= MOST_BANDWIDTH_SHARE * caps->compute_units / all;
    return result;
}

extern const struct yoke_module yoke_module;

static struct yoke_device *open_gpu(int index, struct wishes wishes,
                                    char out_complaint[YOKE_COMPLAINT_SIZE]) {
    struct cuda_gpu *gpu = calloc(1, sizeof *gpu);
    int result = gpu ? describe(gpu, index, wishes) : NV_ERROR_OUT_OF_MEMORY;
    if (result != NV_SUCCESS)
        snprintf(out_complaint, YOKE_COMPLAINT_SIZE, "GPU %d cannot be opened: %s", index,
                 cuda_describe(result));
    if (result != NV_SUCCESS ||
        (wishes.multiprocessors && !cuda_take_partition(gpu, wishes.multiprocessors, out_complaint))) {
        free(gpu);
        return NULL;
    }
    gpu->base.module = &yoke_module;
    gpu->shuns_peers = wishes.shuns_peers;
    gpu->whole = gpu;
    cuda_stream_init(gpu);
    cuda_engine_init(gpu);
    cuda_context_init(gpu);
    return &gpu->base;
}

static int count_gpus(void) {
    static int count = -1;
    if (count >= 0)
        return count;
    count = 0;
    bool is_fault = false;
    const char *trouble = cuda_driver_open(&is_fault);
    int result = trouble ? NV_SUCCESS : cuda.device_count(&count);
    if (result != NV_SUCCESS)
        trouble = cuda_describe(result);
    if (trouble)
        cuda_services->log(is_fault ? YOKE_LOG_ERROR : YOKE_LOG_INFO, "no NVIDIA GPU: %s", trouble);
    if (trouble || !cuda_watch_process())
        count = 0;
    return count;
}

static bool take_wish(const struct yoke_device_option *option, struct wishes *wishes) {
    if (strcmp(option->key, "peers") == 0) {
        wishes->shuns_peers = strcmp(option->value, "off") == 0;
        return wishes->shuns_peers || strcmp(option->value, "on") == 0;
    }
    if (strcmp(option->key, "sms") == 0)
        return yoke_parse_number(option->value, &wishes->multiprocessors) && wishes->multiprocessors;
    return strcmp(option->key, "limit") == 0 && yoke_parse_size(option->value, &wishes->limit) &&
           wishes->limit;
}

static int open_devices(const struct yoke_services *services, const struct yoke_device_request *request,
                        struct yoke_device **out_devices, int room, char out_complaint[YOKE_COMPLAINT_SIZE]) {
    cuda_services = services;
    uint64_t named = UINT64_MAX;
    struct wishes wishes = {.limit = UINT64_MAX};
    for (unsigned i = 0; request && i < request->option_count; i++) {
        const struct yoke_device_option *option = &request->options[i];
        if (strcmp(option->key, "index") == 0 && yoke_parse_number(option->value, &named) &&
            named < (uint64_t)count_gpus())
            continue;
        if (!take_wish(option, &wishes)) {
            snprintf(out_complaint, YOKE_COMPLAINT_SIZE,
                     "%s=%s is not valid for cuda; the choices are: index=N (below %d, the number of GPUs), "
                     "sms=N, peers=on|off, limit=SIZE",
                     option->key, option->value, count_gpus());
            return -1;
        }
    }
    int indices[CUDA_MOST_CARDS] = {(int)named};
    uint64_t count =
        yoke_min(named == UINT64_MAX ? cuda_own_gpus((unsigned)count_gpus(), indices) : 1, (uint64_t)room);
    for (uint64_t i = 0; i < count; i++) {
        out_devices[i] = open_gpu(indices[i], wishes, out_complaint);
        if (!out_devices[i])
            return -1;
    }
    return (int)count;
}

__attribute__((visibility("default"))) const struct yoke_module yoke_module = {
    .abi = YOKE_MODULE_ABI,
    .name = "cuda",
    .open = open_devices,
    .warm_up = warm_up,
    .allocate = cuda_allocate,
    .release = cuda_release,
    .peer_speed = cuda_peer_speed,
    .reach_host_memory = cuda_reach_host_memory,
    .forget_host_memory = cuda_forget_host_memory,
    .is_pinned = cuda_is_pinned,
    .texture_of = cuda_texture_of,
    .import_gl_buffer = cuda_import_gl_buffer,
    .copy_gl_buffer = cuda_copy_gl_buffer,
    .forget_gl_buffer = cuda_forget_gl_buffer,
    .confine = cuda_confine,
    .load = cuda_load,
    .unload = cuda_unload,
    .launch = cuda_launch,
    .copy = cuda_copy,
    .fill = cuda_fill,
    .merge = cuda_merge,
    .orders = cuda_orders,
    .await = cuda_await,
    .poll = cuda_poll,
};
