/* Members and sub-devices that are some of a card's multiprocessors. Each has a green context, of which only
 * its compute stream is used: all else is done in the card's primary context. */
#include <stdio.h>
#include <stdlib.h>

#include "core/base/arithmetic.h"
#include "core/base/grant.h"
#include "devices/cuda/gpu.h"

enum { MOST_GROUPS = 256 };

/* A card, cut into the smallest groups that it allows. Partitions take them in order. */
struct card {
    int handle;
    unsigned count, taken;
    struct card *next;
    struct cuda_resource groups[MOST_GROUPS];
};

static int find_card(int handle, struct card **out_card) {
    static struct card *cards;
    for (*out_card = cards; *out_card; *out_card = (*out_card)->next)
        if ((*out_card)->handle == handle)
            return NV_SUCCESS;
    struct card *card = malloc(sizeof *card);
    if (!card)
        return NV_ERROR_OUT_OF_MEMORY;
    *card = (struct card){handle, MOST_GROUPS, .next = cards};
    struct cuda_resource whole = {0};
    int result = cuda.device_resource(handle, &whole, NV_DEV_RESOURCE_TYPE_SM);
    if (result == NV_SUCCESS)
        result = cuda.resource_split(card->groups, &card->count, &whole, NULL, 0, 1);
    if (result == NV_SUCCESS)
        *out_card = cards = card;
    else
        free(card);
    return result;
}

bool cuda_take_partition(struct cuda_gpu *gpu, uint64_t size, char out_complaint[YOKE_COMPLAINT_SIZE]) {
    struct card *card = NULL;
    int result = cuda.partition_stream ? find_card(gpu->handle, &card) : NV_SUCCESS;
    if (!card) {
        snprintf(out_complaint, YOKE_COMPLAINT_SIZE, "%s cannot be partitioned: %s", gpu->base.caps.name,
                 result == NV_SUCCESS ? "that needs a driver for CUDA 12.5, release 555 or later"
                                      : cuda_describe(result));
        return false;
    }
    unsigned unit = card->groups[0].multiprocessors;
    unsigned left = (card->count - card->taken) * unit;
    if (size % unit || size > left) {
        snprintf(out_complaint, YOKE_COMPLAINT_SIZE,
                 "sms=%llu is not valid for %s: it gives multiples of %u, and has %u left",
                 (unsigned long long)size, gpu->base.caps.name, unit, left);
        return false;
    }
    gpu->groups = &card->groups[card->taken];
    gpu->group_count = (unsigned)size / unit;
    card->taken += gpu->group_count;
    return true;
}

/* It cannot `await`, so the runtime orders its pieces with the whole one's copies. */
static const struct yoke_module sub_device_module = {
    .abi = YOKE_MODULE_ABI, .name = "cuda", .launch = cuda_launch, .poll = cuda_poll};

static struct cuda_gpu *create_sub_device(struct cuda_gpu *whole, struct cuda_resource *groups,
                                          unsigned count) {
    struct cuda_gpu *gpu = calloc(1, sizeof *gpu);
    if (!gpu)
        return NULL;
    gpu->base.module = &sub_device_module;
    gpu->base.caps = whole->base.caps;
    gpu->base.caps.compute_units = count * groups->multiprocessors;
    gpu->whole = whole;
    gpu->handle = whole->handle;
    gpu->groups = groups;
    gpu->group_count = count;
    gpu->shuns_peers = true;
    cuda_stream_init(gpu);
    cuda_context_init(gpu);
    return gpu;
}

/* It gets the groups that its units fall in, which follow each other as a GPU has no affinity domains. Units
 * that the card leaves out of every group count as the last's. A green context is never destroyed, so it is
 * kept for whoever asks for the same groups again. */
static int confine_locked(struct cuda_gpu *whole, const cpu_set_t *units, struct cuda_gpu **out_gpu) {
    struct card *card = NULL;
    int result = find_card(whole->handle, &card);
    if (result != NV_SUCCESS)
        return result;
    struct cuda_resource *groups = whole->groups ? whole->groups : card->groups;
    unsigned most = (whole->groups ? whole->group_count : card->count) - 1;
    unsigned unit = (unsigned)yoke_first_processor(units);
    unsigned first = (unsigned)yoke_min(unit / groups->multiprocessors, most);
    unsigned last =
        (unsigned)yoke_min((unit + (unsigned)CPU_COUNT(units) - 1) / groups->multiprocessors, most);
    struct cuda_gpu *gpu = cuda_gpus;
    while (gpu && (gpu->whole != whole || gpu == whole || gpu->groups != &groups[first] ||
                   gpu->group_count != last + 1 - first))
        gpu = gpu->next;
    *out_gpu = gpu ? gpu : create_sub_device(whole, &groups[first], last + 1 - first);
    return *out_gpu ? NV_SUCCESS : NV_ERROR_OUT_OF_MEMORY;
}

struct yoke_device *cuda_confine(struct yoke_device *device, const cpu_set_t *units) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    struct cuda_gpu *gpu = NULL;
    int result = NV_ERROR_DEINITIALIZED;
    if (cuda_step_in()) {
        pthread_mutex_lock(&lock);
        result = confine_locked((struct cuda_gpu *)device, units, &gpu);
        pthread_mutex_unlock(&lock);
    }
    cuda_step_out();
    return cuda_status((struct cuda_gpu *)device, result, "dividing it") == CL_SUCCESS ? &gpu->base : NULL;
}

int cuda_create_compute_stream(struct cuda_gpu *gpu) {
    if (!gpu->group_count)
        return cuda.stream_create(&gpu->stream, NV_STREAM_NON_BLOCKING);
    void *description = NULL;
    void *partition = NULL;
    int result = cuda.resource_describe(&description, gpu->groups, gpu->group_count);
    if (result == NV_SUCCESS)
        result = cuda.partition_create(&partition, description, gpu->handle, NV_GREEN_CTX_DEFAULT_STREAM);
    return result == NV_SUCCESS ? cuda.partition_stream(&gpu->stream, partition, NV_STREAM_NON_BLOCKING, 0)
                                : result;
}
