/* Copies: which way each goes, and the small ones, which the caller makes itself. */
#include "core/base/arithmetic.h"
#include "core/base/clock.h"
#include "devices/cuda/gpu.h"

/* Below the first, the caller is done sooner than the crew would have woken. For the parts of a vast transfer
 * the crew is awake, and only those below the second are not worth handing over. */
enum { SMALLEST_HANDED_OVER = 2 << 20, BOUNCE_SIZE = 384 << 10 };

/* A copy on the compute stream holds up kernels, so it is brief. The driver takes pageable bytes without
 * waiting for the stream only up to the second. */
enum { LARGEST_ORDERED = 2 << 20, LARGEST_ORDERED_PAGEABLE = 64 << 10 };

static struct cuda_plane plane(bool is_device, uint64_t address, uint64_t pitch) {
    if (is_device)
        return (struct cuda_plane){.memory_type = NV_MEMORYTYPE_UNIFIED, .device = address, .pitch = pitch};
    return (struct cuda_plane){
        .memory_type = NV_MEMORYTYPE_HOST, .host = yoke_pointer(address), .pitch = pitch};
}

static int queue_row(void *stream, enum yoke_direction direction, uint64_t to, uint64_t from, uint64_t size) {
    if (direction == YOKE_UPLOAD)
        return cuda.upload(to, yoke_pointer(from), size, stream);
    if (direction == YOKE_DOWNLOAD)
        return cuda.download(yoke_pointer(to), from, size, stream);
    return cuda.copy_within(to, from, size, stream);
}

int cuda_queue_strip(void *stream, enum yoke_direction direction, const struct yoke_strip *strip) {
    if (strip->rows > 1 && yoke_max(strip->to_pitch, strip->from_pitch) <= INT32_MAX) {
        struct cuda_copy_2d copy = {plane(direction != YOKE_UPLOAD, strip->from, strip->from_pitch),
                                    plane(direction != YOKE_DOWNLOAD, strip->to, strip->to_pitch),
                                    strip->width, strip->rows};
        return cuda.copy_2d(&copy, stream);
    }
    int result = NV_SUCCESS;
    for (uint64_t row = 0; result == NV_SUCCESS && row < strip->rows; row++)
        result = queue_row(stream, direction, strip->to + row * strip->to_pitch,
                           strip->from + row * strip->from_pitch, strip->width);
    return result;
}

struct yoke_strip cuda_hop_into(const char *memory, struct yoke_strip strip) {
    strip.to = (uintptr_t)memory;
    strip.to_pitch = strip.width;
    return strip;
}

struct yoke_strip cuda_hop_out_of(const char *memory, struct yoke_strip strip) {
    strip.from = (uintptr_t)memory;
    strip.from_pitch = strip.width;
    return strip;
}

/* The driver's own way down to pageable memory takes half as long again as one through a slot, and waits. */
static int write_copy(void *stream, struct yoke_work *work) {
    const struct yoke_copy *copy = (struct yoke_copy *)work;
    bool bounces = copy->direction == YOKE_DOWNLOAD && copy->size <= BOUNCE_SIZE && !cuda_is_pinned(copy);
    const char *landing = work->scratch[CUDA_LANDING] = bounces ? cuda_staging_provide() : NULL;
    int result = NV_SUCCESS;
    for (const struct yoke_strip *strip = copy->strips;
         result == NV_SUCCESS && strip < copy->strips + copy->strip_count; strip++) {
        struct yoke_strip hop = landing ? cuda_hop_into(landing, *strip) : *strip;
        result = cuda_queue_strip(stream, copy->direction, &hop);
        landing = landing ? landing + strip->width * strip->rows : NULL;
    }
    return result;
}

void cuda_land(struct yoke_work *download, bool has_arrived) {
    const struct yoke_copy *copy = (struct yoke_copy *)download;
    const char *next = download->scratch[CUDA_LANDING];
    for (size_t i = 0; next && has_arrived && i < copy->strip_count; i++) {
        struct yoke_strip hop = cuda_hop_out_of(next, copy->strips[i]);
        yoke_strip_copy(&hop, false);
        next += hop.width * hop.rows;
    }
    cuda_staging_return(download->scratch[CUDA_LANDING]);
}

static int copy_and_wait(struct cuda_gpu *gpu, struct yoke_copy *copy) {
    int result = cuda_enter(gpu);
    if (result != NV_SUCCESS)
        return result;
    result = write_copy(gpu->small_stream, &copy->work);
    int finished = cuda.stream_wait(gpu->small_stream);
    cuda_leave();
    result = result == NV_SUCCESS ? finished : result;
    cuda_land(&copy->work, result == NV_SUCCESS);
    return result;
}

bool cuda_orders(struct yoke_device *device, const struct yoke_copy *copy) {
    (void)device;
    return copy->direction == YOKE_WITHIN || copy->size <= LARGEST_ORDERED_PAGEABLE ||
           (copy->size <= LARGEST_ORDERED && cuda_is_pinned(copy));
}

cl_int cuda_copy(struct yoke_device *device, struct yoke_copy *copy) {
    struct cuda_gpu *gpu = (struct cuda_gpu *)device;
    if (copy->direction == YOKE_WITHIN || copy->is_in_order)
        return cuda_submit(device, &copy->work, write_copy, "copying");
    bool is_pinned = cuda_is_pinned(copy);
    /* In a shared launch the caller may be a CPU member, with work of its own. */
    bool is_eager = is_pinned ? copy->work.is_shared : copy->is_vast;
    if (copy->size >= (is_eager ? BOUNCE_SIZE : SMALLEST_HANDED_OVER) && cuda_services->hire()) {
        cuda_ferry_take(gpu, copy, !is_pinned);
        return CL_SUCCESS;
    }
    copy->work.started = yoke_now_ns();
    int result = copy_and_wait(gpu, copy);
    copy->work.ended = yoke_now_ns();
    copy->work.done(&copy->work, cuda_status(gpu, result, "copying"));
    return CL_SUCCESS;
}
