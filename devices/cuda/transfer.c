/* Copies. The driver stages pageable memory on one thread, at a seventh of the link's speed; so a large copy
 * is cut into chunks that the crew's threads move through pinned memory of their own. */
#include <string.h>

#include "core/base/arithmetic.h"
#include "core/base/clock.h"
#include "core/base/strips.h"
#include "devices/cuda/gpu.h"

/* Large enough for the link's full speed, small enough to stay in cache between the two copies. */
enum { SLOT_SIZE = 1 << 20 };
/* Below this, the driver's own staging is faster than waking the crew. */
enum { SMALLEST_STAGED = 2 << 20 };
/* Below this, the caller is done sooner than another thread would have heard of it. */
enum { SMALLEST_HANDED_OVER = 512 << 10 };

static struct cuda_plane plane(bool is_device, uint64_t address, uint64_t pitch) {
    if (is_device)
        return (struct cuda_plane){.memory_type = NV_MEMORYTYPE_DEVICE, .device = address, .pitch = pitch};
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

struct staging {
    struct cuda_lane *lane;
    enum yoke_direction direction;
    struct yoke_chunks chunks;
    _Atomic int result;
};

static int provide_stage(struct cuda_stage *stage) {
    int result = stage->stream ? NV_SUCCESS : cuda.stream_create(&stage->stream, NV_STREAM_NON_BLOCKING);
    for (int slot = 0; result == NV_SUCCESS && slot < 2; slot++)
        if (!stage->moved[slot])
            result = cuda.event_create(&stage->moved[slot], NV_EVENT_DISABLE_TIMING);
    if (result == NV_SUCCESS && !stage->slots)
        result = cuda.allocate_pinned((void **)&stage->slots, 2UL * SLOT_SIZE, 0);
    return result;
}

/* A chunk's two hops: between its source and the slot, and between the slot and its destination. */
static void route(const struct yoke_strip *chunk, const char *slot, struct yoke_strip *out_in,
                  struct yoke_strip *out_out) {
    *out_in = *out_out = *chunk;
    out_in->to = out_out->from = (uintptr_t)slot;
    out_in->to_pitch = out_out->from_pitch = chunk->width;
}

static int move_chunks(struct staging *staging, const struct cuda_stage *stage) {
    struct yoke_strip arriving[2] = {0}; /* Downloads that are still to be copied out of each slot. */
    int result = NV_SUCCESS;
    for (unsigned slot = 0, idle = 0; result == NV_SUCCESS && idle < 2; slot ^= 1) {
        result = cuda.event_wait(stage->moved[slot]);
        if (result != NV_SUCCESS)
            break;
        yoke_strip_copy(&arriving[slot]);
        arriving[slot].rows = 0;
        struct yoke_strip chunk;
        if (!yoke_chunks_take(&staging->chunks, &chunk)) {
            idle++;
            continue;
        }
        struct yoke_strip in;
        struct yoke_strip out;
        route(&chunk, stage->slots + (size_t)slot * SLOT_SIZE, &in, &out);
        if (staging->direction == YOKE_UPLOAD)
            yoke_strip_copy(&in);
        else
            arriving[slot] = out;
        result = cuda_queue_strip(stage->stream, staging->direction,
                                  staging->direction == YOKE_UPLOAD ? &out : &in);
        if (result == NV_SUCCESS)
            result = cuda.event_record(stage->moved[slot], stage->stream);
    }
    return result;
}

static void take_part(void *context, unsigned seat) {
    struct staging *staging = context;
    int result = cuda_enter(staging->lane->gpu);
    if (result == NV_SUCCESS) {
        result = provide_stage(&staging->lane->stages[seat]);
        if (result == NV_SUCCESS)
            result = move_chunks(staging, &staging->lane->stages[seat]);
        cuda_leave();
    }
    if (result != NV_SUCCESS)
        staging->result = result;
}

static int copy_staged(struct cuda_lane *lane, const struct yoke_copy *copy) {
    struct staging staging = {.lane = lane, .direction = copy->direction};
    yoke_chunks_init(&staging.chunks, copy->strips, copy->strip_count, SLOT_SIZE);
    cuda_services->in_parallel(take_part, &staging);
    return staging.result;
}

static int copy_directly(struct cuda_lane *lane, const struct yoke_copy *copy) {
    int result = cuda_enter(lane->gpu);
    if (result != NV_SUCCESS)
        return result;
    for (size_t i = 0; result == NV_SUCCESS && i < copy->strip_count; i++)
        result = cuda_queue_strip(lane->stream, copy->direction, &copy->strips[i]);
    int finished = cuda.stream_wait(lane->stream);
    cuda_leave();
    return result != NV_SUCCESS ? result : finished;
}

static void run_copy(struct cuda_lane *lane, struct yoke_copy *copy) {
    copy->work.started = yoke_now_ns();
    bool is_staged = copy->direction != YOKE_WITHIN && copy->size >= SMALLEST_STAGED;
    int result = is_staged ? copy_staged(lane, copy) : copy_directly(lane, copy);
    copy->work.ended = yoke_now_ns();
    copy->work.done(&copy->work, cuda_status(lane->gpu, result, "copying"));
}

static void run_job(struct yoke_worker *worker, struct yoke_job *job) {
    run_copy(YOKE_OWNER(worker, struct cuda_lane, worker), YOKE_OWNER(job, struct yoke_copy, work.job));
}

void cuda_transfer_init(struct cuda_gpu *gpu) {
    for (size_t i = 0; i < YOKE_COUNT(gpu->lanes); i++)
        gpu->lanes[i] = (struct cuda_lane){.worker = {.name = "yoke-cuda-copy", .run = run_job}, .gpu = gpu};
}

cl_int cuda_copy(struct yoke_device *device, struct yoke_copy *copy) {
    struct cuda_lane *lane = &((struct cuda_gpu *)device)->lanes[copy->direction];
    if (copy->size < SMALLEST_HANDED_OVER || !yoke_worker_post(&lane->worker, &copy->work.job))
        run_copy(lane, copy);
    return CL_SUCCESS;
}
