/* Copies: which way each goes, and the small ones, which the caller makes itself. */
#include "core/base/arithmetic.h"
#include "core/base/clock.h"
#include "devices/cuda/gpu.h"

/* Up to the first, the caller is done sooner than the copy pool would have woken, and a copy on the compute
 * stream holds up no kernel for long. For the parts of a large transfer the copy pool is awake, and only
 * those up to the second are not worth handing over. */
enum { LARGEST_SHORT = CUDA_SLOT_SIZE, LARGEST_SHORT_PART = 384 << 10 };

/* The driver sends so few pageable bytes along with the command. With more, or down, its own staging is
 * slower than a slot, and waits for the stream. */
enum { LARGEST_UNSTAGED = 4 << 10 };

static struct cuda_plane plane(bool is_device, uint64_t address, uint64_t pitch) {
    if (is_device)
        return (struct cuda_plane){.memory_type = NV_MEMORYTYPE_UNIFIED, .device = address, .pitch = pitch};
    return (struct cuda_plane){
        .memory_type = NV_MEMORYTYPE_HOST, .host = yoke_pointer(address), .pitch = pitch};
}

static int queue_bytes(void *stream, enum yoke_direction direction, uint64_t to, uint64_t from,
                       uint64_t size) {
    if (direction == YOKE_UPLOAD)
        return cuda.upload(to, yoke_pointer(from), size, stream);
    if (direction == YOKE_DOWNLOAD)
        return cuda.download(yoke_pointer(to), from, size, stream);
    return cuda.copy_within(to, from, size, stream);
}

/* The driver refuses host memory of which only a part is registered. Halving finds the border. */
static int queue_row(void *stream, enum yoke_direction direction, uint64_t to, uint64_t from, uint64_t size) {
    int result = queue_bytes(stream, direction, to, from, size);
    uint64_t half = size / 2;
    if (result != NV_ERROR_INVALID_VALUE || direction == YOKE_WITHIN || !half)
        return result;
    result = queue_row(stream, direction, to, from, half);
    return result == NV_SUCCESS ? queue_row(stream, direction, to + half, from + half, size - half) : result;
}

/* Between device addresses the driver may refuse any pitch that is not of its own choosing. */
int cuda_queue_strip(void *stream, enum yoke_direction direction, const struct yoke_strip *strip) {
    if (strip->rows > 1 && yoke_max(strip->to_pitch, strip->from_pitch) <= INT32_MAX) {
        struct cuda_copy_2d copy = {plane(direction != YOKE_UPLOAD, strip->from, strip->from_pitch),
                                    plane(direction != YOKE_DOWNLOAD, strip->to, strip->to_pitch),
                                    strip->width, strip->rows};
        int result = cuda.copy_2d(&copy, stream);
        if (result != NV_ERROR_INVALID_VALUE)
            return result;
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

/* Copies between the host's end of the strips and the slot, in which they lie one after another. */
static void pass_through(const struct yoke_copy *copy, const char *slot) {
    for (size_t i = 0; slot && i < copy->strip_count; i++) {
        struct yoke_strip hop =
            (copy->direction == YOKE_UPLOAD ? cuda_hop_into : cuda_hop_out_of)(slot, copy->strips[i]);
        yoke_strip_copy(&hop, false);
        slot += hop.width * hop.rows;
    }
}

static int write_copy(void *stream, struct yoke_work *work) {
    const struct yoke_copy *copy = (struct yoke_copy *)work;
    /* One that is timed speaks for those that are gathered. */
    const struct cuda_gpu *gpu = copy->exchange ? cuda_gpu_with_stream(stream) : NULL;
    if (gpu && gpu->gather_function) {
        struct cuda_gather gather = {0};
        if (cuda_gather_add(&gather, copy->strips, copy->strip_count))
            return cuda_write_gather(gpu, stream, &gather);
    }
    const char *slot = work->scratch[CUDA_STAGING];
    int result = NV_SUCCESS;
    for (size_t i = 0; result == NV_SUCCESS && i < copy->strip_count; i++) {
        struct yoke_strip hop = copy->strips[i];
        if (slot) {
            hop = (copy->direction == YOKE_UPLOAD ? cuda_hop_out_of : cuda_hop_into)(slot, hop);
            slot += hop.width * hop.rows;
        }
        result = cuda_queue_strip(stream, copy->direction, &hop);
    }
    return result;
}

void cuda_unstage(struct yoke_work *work, bool has_crossed) {
    const struct yoke_copy *copy = (struct yoke_copy *)work;
    if (has_crossed && copy->direction == YOKE_DOWNLOAD)
        pass_through(copy, work->scratch[CUDA_STAGING]);
    cuda_staging_return(work->scratch[CUDA_STAGING]);
}

bool cuda_orders(struct yoke_device *device, const struct yoke_copy *copy) {
    (void)device;
    return copy->direction == YOKE_WITHIN || (!copy->is_non_temporal && copy->size <= LARGEST_SHORT);
}

static bool takes_slot(const struct yoke_copy *copy) {
    if (copy->direction == YOKE_DOWNLOAD)
        return copy->size <= CUDA_SLOT_SIZE;
    /* The driver overlaps its own two hops of a longer one, but then events would not time the link alone. */
    return copy->size > LARGEST_UNSTAGED &&
           copy->size <= (copy->work.may_skip_times ? LARGEST_SHORT_PART : CUDA_SLOT_SIZE);
}

cl_int cuda_copy(struct yoke_device *device, struct yoke_copy *copy) {
    struct cuda_gpu *gpu = (struct cuda_gpu *)device;
    if (cuda_hold_copy(gpu, copy))
        return CL_SUCCESS;
    bool is_on_stream = copy->direction == YOKE_WITHIN || copy->is_in_order;
    bool is_pageable =
        copy->direction != YOKE_WITHIN &&
        !cuda_is_pinned(yoke_strips_hull(copy->strips, copy->strip_count, copy->direction == YOKE_DOWNLOAD));
    /* In a shared launch the caller may be a CPU member, with work of its own. */
    bool is_eager = is_pageable ? copy->is_non_temporal : copy->work.is_shared;
    if (!is_on_stream && copy->size > (is_eager ? LARGEST_SHORT_PART : LARGEST_SHORT) &&
        cuda_services->hire()) {
        cuda_engine_take(gpu, copy, is_pageable);
        return CL_SUCCESS;
    }
    copy->work.scratch[CUDA_STAGING] = is_pageable && takes_slot(copy) ? cuda_staging_take(gpu) : NULL;
    if (copy->direction == YOKE_UPLOAD)
        pass_through(copy, copy->work.scratch[CUDA_STAGING]);
    /* With nothing to follow, a download is sooner done on a stream that only copies. */
    if (is_on_stream && (copy->direction != YOKE_DOWNLOAD || gpu->first_unfinished)) {
        cl_int status = cuda_submit(device, &copy->work, write_copy, "copying");
        if (status != CL_SUCCESS)
            cuda_unstage(&copy->work, false);
        return status;
    }
    int result = cuda_run_aside(gpu, &copy->work, write_copy);
    cuda_unstage(&copy->work, result == NV_SUCCESS);
    if (copy->work.may_skip_times)
        copy->work.ended = yoke_now_ns();
    copy->work.done(&copy->work, cuda_status(gpu, result, "copying"));
    return CL_SUCCESS;
}
