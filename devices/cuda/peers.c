/* Which GPUs copy straight from each other's memory. */
#include <stdlib.h>
#include <string.h>

#include "core/base/arithmetic.h"
#include "devices/cuda/gpu.h"

/* Several pages, as a wrong translation may spare one. */
enum { PROBE_WORDS = 32 << 10, PROBE_SIZE = PROBE_WORDS * sizeof(uint64_t) };

/* One of two GPUs in a trial. */
struct side {
    const struct cuda_gpu *gpu;
    uint64_t address;
};

/* Gives it memory, with `words` in it. */
static int stock(struct side *side, const uint64_t *words) {
    int result = cuda.context_push(side->gpu->context);
    if (result != NV_SUCCESS)
        return result;
    result = cuda.allocate(&side->address, PROBE_SIZE);
    if (result == NV_SUCCESS)
        result = cuda.upload(side->address, words, PROBE_SIZE, side->gpu->small_stream);
    int finished = cuda.stream_wait(side->gpu->small_stream);
    cuda.context_pop(&(void *){NULL});
    return result == NV_SUCCESS ? finished : result;
}

/* Half by the driver, and half by our kernel. */
static int fetch(struct side to, struct side from, uint64_t *out_words) {
    int result = cuda.context_push(to.gpu->context);
    if (result != NV_SUCCESS)
        return result;
    uint64_t half = to.gpu->gather_function ? PROBE_SIZE / 2 : 0;
    struct cuda_gather gather = {0};
    cuda_gather_add(&gather, &(struct yoke_strip){to.address, from.address, half, .rows = 1}, 1);
    result = cuda.enable_peer_access(from.gpu->context, 0);
    if (result == NV_SUCCESS || result == NV_ERROR_PEER_ACCESS_ALREADY_ENABLED)
        result =
            cuda.copy_within(to.address + half, from.address + half, PROBE_SIZE - half, to.gpu->small_stream);
    if (result == NV_SUCCESS && half)
        result = cuda_write_gather(to.gpu, to.gpu->small_stream, &gather);
    if (result == NV_SUCCESS)
        result = cuda.download(out_words, to.address, PROBE_SIZE, to.gpu->small_stream);
    int finished = cuda.stream_wait(to.gpu->small_stream);
    cuda.context_pop(&(void *){NULL});
    return result == NV_SUCCESS ? finished : result;
}

static void clear_out(struct side side) {
    if (!side.address || cuda.context_push(side.gpu->context) != NV_SUCCESS)
        return;
    cuda.release(side.address);
    cuda.context_pop(&(void *){NULL});
}

/* With a wrong IOMMU setting, such copies succeed and bring other bytes. */
static bool copies_truly(const struct cuda_gpu *gpu, const struct cuda_gpu *other) {
    uint64_t *sent = calloc(2, PROBE_SIZE);
    if (!sent)
        return false;
    uint64_t *seen = sent + PROBE_WORDS;
    for (uint64_t i = 0, seed = gpu->number * YOKE_MAX_MEMBERS + other->number; i < PROBE_WORDS; i++)
        sent[i] = yoke_random(&seed);
    struct side to = {gpu, 0};
    struct side from = {other, 0};
    bool has_run = stock(&from, sent) == NV_SUCCESS && stock(&to, seen) == NV_SUCCESS &&
                   fetch(to, from, seen) == NV_SUCCESS;
    bool is_true = has_run && memcmp(sent, seen, PROBE_SIZE) == 0;
    if (has_run && !is_true)
        cuda_services->log(YOKE_LOG_ERROR,
                           "a copy from GPU %d to GPU %d brought wrong bytes, so theirs go through the host: "
                           "see to the node's IOMMU and ACS settings",
                           other->handle, gpu->handle);
    clear_out(to);
    clear_out(from);
    free(sent);
    return is_true;
}

static bool can_read(const struct cuda_gpu *gpu, const struct cuda_gpu *other) {
    int can = 0;
    return cuda.can_access_peer(&can, gpu->handle, other->handle) == NV_SUCCESS && can;
}

static void meet(struct cuda_gpu *gpu, const struct cuda_gpu *other) {
    if (other == gpu || other->handle >= 64 || gpu->shuns_peers || other->shuns_peers)
        return;
    bool is_same_card = other->handle == gpu->handle;
    if (!is_same_card && !can_read(gpu, other))
        return;
    cuda_load_gather(gpu);
    if (!is_same_card && copies_truly(gpu, other))
        gpu->peers |= UINT64_C(1) << other->handle;
}

/* Of two that start at once, at least one sees the other. */
void cuda_meet_peers(struct cuda_gpu *gpu) {
    for (struct cuda_gpu *other = cuda_gpus; other && gpu->start_result == NV_SUCCESS; other = other->next)
        if (other->has_started && other->start_result == NV_SUCCESS) {
            meet(gpu, other);
            meet(other, gpu);
        }
}

/* Within a card each byte is read and written. Between two, NVLink shows only when a copy has been timed. */
double cuda_peer_speed(struct yoke_device *device, struct yoke_device *other) {
    const struct cuda_gpu *gpu = (struct cuda_gpu *)device;
    const struct cuda_gpu *peer = (struct cuda_gpu *)other;
    if (gpu->shuns_peers || peer->shuns_peers)
        return 0;
    if (gpu->handle == peer->handle)
        return device->caps.bytes_per_ns / 2;
    return peer->handle < 64 && gpu->peers >> peer->handle & 1 ? device->caps.link_bytes_per_ns : 0;
}
