/* Large copies to and from the host. The driver stages pageable memory on one thread, at a seventh of the
 * link's speed. Here all copies are cut into chunks that the crew moves through a small fleet of pinned
 * slots, in both directions at once and with no pause between one copy and the next. */
#include "core/base/arithmetic.h"
#include "core/base/clock.h"
#include "devices/cuda/gpu.h"

/* A copy that fills few slots is cut finer, so that its two hops still overlap. */
enum { SMALLEST_CHUNK = 128 << 10, FEWEST_CHUNKS = 16 };
/* Pinned memory needs no slot's memory. A few such chunks keep the link busy; more would hold up urgent
 * copies. */
enum { PINNED_CHUNK = 8 << 20, MOST_LOAD = CUDA_FLEET * CUDA_SLOT_SIZE };
/* Up to this, the crew takes so long to wake that the caller is worth having in it. */
enum { LARGEST_HELPED = 4 << 20 };

static struct cuda_gpu *gpu_of(struct cuda_ferry *ferry) {
    return YOKE_OWNER(ferry, struct cuda_gpu, ferry);
}

static uint64_t size_of(const struct yoke_strip *chunk) {
    return chunk->width * chunk->rows;
}

/* A copy keeps whether it is staged, and its first failure, in its scratch. */
enum { IS_STAGED, RESULT };

static void retire(struct cuda_ferry *ferry, struct cuda_slot *slot, int result) {
    struct yoke_copy *copy = slot->copy;
    struct cuda_way *way = &ferry->ways[copy->direction];
    pthread_mutex_lock(&ferry->lock);
    way->load -= size_of(&slot->chunk);
    slot->next = way->idle;
    way->idle = slot;
    if (!copy->work.scratch[RESULT])
        copy->work.scratch[RESULT] = yoke_pointer((unsigned)result);
    bool is_done = yoke_parcel_arrive(&copy->parcel);
    pthread_mutex_unlock(&ferry->lock);
    if (!is_done)
        return;
    ferry->staged_copies -= copy->work.scratch[IS_STAGED] != NULL;
    ferry->copies--;
    copy->work.ended = yoke_now_ns();
    copy->work.done(&copy->work,
                    cuda_status(gpu_of(ferry), (int)(uintptr_t)copy->work.scratch[RESULT], "copying"));
}

/* Needs the GPU's context. */
static int send(struct cuda_slot *slot, void *stream) {
    enum yoke_direction direction = slot->copy->direction;
    int result = slot->crossed ? NV_SUCCESS : cuda.event_create(&slot->crossed, NV_EVENT_DISABLE_TIMING);
    /* Without pinned memory the driver stages the chunk itself. */
    if (slot->is_staged && !slot->memory &&
        cuda.allocate_pinned((void **)&slot->memory, CUDA_SLOT_SIZE, NV_MEMHOSTALLOC_PORTABLE) !=
            NV_SUCCESS) {
        slot->memory = NULL;
        slot->is_staged = false;
    }
    struct yoke_strip hop = slot->is_staged ? cuda_hop_into(slot->memory, slot->chunk) : slot->chunk;
    if (slot->is_staged && direction == YOKE_UPLOAD) {
        yoke_strip_copy(&hop, false);
        hop = cuda_hop_out_of(slot->memory, slot->chunk);
    }
    if (result == NV_SUCCESS)
        result = cuda_queue_strip(stream, direction, &hop);
    if (result == NV_SUCCESS)
        result = cuda.event_record(slot->crossed, stream);
    if (result != NV_SUCCESS)
        cuda.stream_wait(stream); /* What did get queued must not outlive the failure. */
    return result;
}

/* Puts the next chunk on the link, if there is one and room for it. */
static bool depart(struct cuda_ferry *ferry, struct cuda_way *way) {
    pthread_mutex_lock(&ferry->lock);
    struct cuda_slot *slot = way->waiting && way->load < MOST_LOAD ? way->idle : NULL;
    void *const *stream = &way->streams[way->departures % CUDA_STREAMS_EACH_WAY];
    if (slot) {
        way->idle = slot->next;
        way->departures++;
        slot->copy = YOKE_OWNER(way->waiting, struct yoke_copy, parcel);
        slot->chunk = yoke_parcels_take(&way->waiting);
        slot->is_staged = slot->copy->work.scratch[IS_STAGED];
        slot->next = NULL;
        way->load += size_of(&slot->chunk);
        if (!slot->copy->work.started)
            slot->copy->work.started = yoke_now_ns();
    }
    pthread_mutex_unlock(&ferry->lock);
    if (!slot)
        return false;
    int result = cuda_enter(gpu_of(ferry));
    if (result == NV_SUCCESS) {
        result = send(slot, *stream);
        cuda_leave();
    }
    if (result != NV_SUCCESS) {
        retire(ferry, slot, result);
        return true;
    }
    pthread_mutex_lock(&ferry->lock);
    *(way->first_crossing ? &way->last_crossing->next : &way->first_crossing) = slot;
    way->last_crossing = slot;
    pthread_mutex_unlock(&ferry->lock);
    return true;
}

/* Takes the first slot off the link if it has crossed, or failed to. Only the polling thread calls. */
static struct cuda_slot *take_crossed(struct cuda_ferry *ferry, struct cuda_way *way, int *out_result) {
    pthread_mutex_lock(&ferry->lock);
    struct cuda_slot *slot = way->first_crossing;
    pthread_mutex_unlock(&ferry->lock);
    if (!slot)
        return NULL;
    *out_result = cuda_enter(gpu_of(ferry));
    if (*out_result == NV_SUCCESS) {
        *out_result = cuda.event_query(slot->crossed);
        cuda_leave();
    }
    if (*out_result == NV_ERROR_NOT_READY)
        return NULL;
    pthread_mutex_lock(&ferry->lock);
    way->first_crossing = slot->next;
    pthread_mutex_unlock(&ferry->lock);
    return slot;
}

/* One thread at a time asks, as the driver would only make the others wait for its lock. */
static enum yoke_progress poll_link(struct cuda_ferry *ferry) {
    if (ferry->is_polled || atomic_exchange(&ferry->is_polled, true))
        return ferry->staged_copies ? YOKE_WAITING : YOKE_IDLE;
    struct cuda_slot *slots[2];
    int results[2] = {NV_SUCCESS, NV_SUCCESS};
    for (int direction = 0; direction < 2; direction++)
        slots[direction] = take_crossed(ferry, &ferry->ways[direction], &results[direction]);
    ferry->is_polled = false;
    for (int direction = 0; direction < 2; direction++) {
        struct cuda_slot *slot = slots[direction];
        if (slot && direction == YOKE_DOWNLOAD && slot->is_staged && results[direction] == NV_SUCCESS) {
            struct yoke_strip hop = cuda_hop_out_of(slot->memory, slot->chunk);
            yoke_strip_copy(&hop, slot->copy->is_vast);
        }
        if (slot)
            retire(ferry, slot, results[direction]);
    }
    return slots[0] || slots[1] ? YOKE_PROGRESSED : YOKE_WAITING;
}

static enum yoke_progress advance(struct yoke_errand *errand) {
    struct cuda_ferry *ferry = (struct cuda_ferry *)errand;
    if (!ferry->copies)
        return YOKE_IDLE;
    /* Sending for a download takes no time; and what has crossed is seen before a long copy into a slot. */
    if (depart(ferry, &ferry->ways[YOKE_DOWNLOAD]))
        return YOKE_PROGRESSED;
    enum yoke_progress progress = poll_link(ferry);
    return depart(ferry, &ferry->ways[YOKE_UPLOAD]) ? YOKE_PROGRESSED : progress;
}

void cuda_ferry_init(struct cuda_gpu *gpu) {
    struct cuda_ferry *ferry = &gpu->ferry;
    *ferry = (struct cuda_ferry){.errand.advance = advance, .lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP};
    for (struct cuda_way *way = ferry->ways; way < ferry->ways + YOKE_COUNT(ferry->ways); way++)
        for (struct cuda_slot *slot = way->slots; slot < way->slots + CUDA_FLEET; slot++) {
            slot->next = way->idle;
            way->idle = slot;
        }
    cuda_services->enlist(&ferry->errand);
}

void cuda_ferry_take(struct cuda_gpu *gpu, struct yoke_copy *copy, bool is_staged) {
    struct cuda_ferry *ferry = &gpu->ferry;
    uint64_t size = copy->size;
    uint64_t chunk_size = copy->is_vast
                              ? CUDA_SLOT_SIZE
                              : yoke_min(yoke_round_up(size / FEWEST_CHUNKS, SMALLEST_CHUNK), CUDA_SLOT_SIZE);
    copy->parcel = (struct yoke_parcel){.strip = copy->strips,
                                        .end = copy->strips + copy->strip_count,
                                        .chunk_size = is_staged ? chunk_size : PINNED_CHUNK,
                                        .turn = copy->turn};
    copy->work.started = 0;
    copy->work.scratch[IS_STAGED] = is_staged ? copy : NULL;
    copy->work.scratch[RESULT] = NULL;
    bool helps = size <= LARGEST_HELPED && !copy->is_vast;
    struct cuda_way *way = &ferry->ways[copy->direction];
    ferry->staged_copies += is_staged;
    ferry->copies++;
    pthread_mutex_lock(&ferry->lock);
    yoke_parcels_add(&way->waiting, &copy->parcel);
    pthread_mutex_unlock(&ferry->lock);
    cuda_services->rouse();
    for (uint64_t left = helps ? size / chunk_size : 0; left && depart(ferry, way); left--)
        continue;
}
