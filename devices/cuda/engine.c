/* Large copies to and from the host. The driver stages pageable memory on one thread, at a seventh of the
 * link's speed. Here all copies are cut into chunks that the copy pool moves through a small ring of pinned
 * slots, in both directions at once and with no pause between one copy and the next. */
#include "core/base/arithmetic.h"
#include "core/base/clock.h"
#include "devices/cuda/gpu.h"

/* A copy that fills few slots is cut finer, so that its two hops still overlap. */
enum { SMALLEST_CHUNK = 256 << 10, FEWEST_CHUNKS = 16, CALLERS_CHUNKS = 4 };
/* Pinned memory needs no slot's memory. A few such chunks keep the link busy; more would hold up urgent
 * copies. */
enum { PINNED_CHUNK = 8 << 20 };
/* Bytes on their way in one direction, and bytes of a copy for each thread that is woken to make it. */
enum { MOST_LOAD = CUDA_RING_SLOTS * CUDA_SLOT_SIZE, BYTES_PER_WORKER = 512 << 10 };
/* A submitter that has only pinned chunks to watch naps after this long, and so gets out of the way of
 * kernels.
 */
enum { LONGEST_WATCH_NS = 60000 };

static struct cuda_gpu *gpu_of(struct cuda_engine *engine) {
    return YOKE_OWNER(engine, struct cuda_gpu, engine);
}

static uint64_t size_of(const struct yoke_strip *chunk) {
    return chunk->width * chunk->rows;
}

/* A copy keeps whether it is staged, and its first failure, in its scratch. */
enum { IS_STAGED, RESULT };

static void join(struct cuda_line *line, struct cuda_slot *slot) {
    slot->next = NULL;
    if (line->first)
        line->last->next = slot; /* NOLINT(clang-analyzer-core.NullDereference): set with the first. */
    else
        line->first = slot;
    line->last = slot;
}

static struct cuda_slot *leave(struct cuda_line *line) {
    struct cuda_slot *slot = line->first;
    line->first = slot ? slot->next : NULL;
    return slot;
}

static void join_shared(struct cuda_engine *engine, struct cuda_line *line, struct cuda_slot *slot) {
    pthread_mutex_lock(&engine->lock);
    join(line, slot);
    pthread_mutex_unlock(&engine->lock);
}

static struct cuda_slot *leave_shared(struct cuda_engine *engine, struct cuda_line *line) {
    if (!line->first)
        return NULL;
    pthread_mutex_lock(&engine->lock);
    struct cuda_slot *slot = leave(line);
    pthread_mutex_unlock(&engine->lock);
    return slot;
}

static void update_room_locked(struct cuda_way *way) {
    way->has_room = way->waiting && way->idle && way->load < MOST_LOAD;
}

static void retire(struct cuda_engine *engine, struct cuda_slot *slot) {
    struct yoke_copy *copy = slot->copy;
    struct cuda_way *way = &engine->ways[copy->direction];
    cuda_staging_return(slot->memory);
    pthread_mutex_lock(&engine->lock);
    if (!copy->work.scratch[RESULT])
        copy->work.scratch[RESULT] = yoke_pointer((unsigned)slot->result);
    way->load -= size_of(&slot->chunk);
    slot->next = way->idle;
    way->idle = slot;
    update_room_locked(way);
    bool is_done = yoke_parcel_arrive(&copy->parcel);
    pthread_mutex_unlock(&engine->lock);
    if (!is_done)
        return;
    engine->staged_copies -= copy->work.scratch[IS_STAGED] != NULL;
    engine->copies--;
    copy->work.ended = yoke_now_ns();
    copy->work.done(&copy->work,
                    cuda_status(gpu_of(engine), (int)(uintptr_t)copy->work.scratch[RESULT], "copying"));
}

/* Gives the next chunk a slot, if there is one and room for it, and makes it ready for the link. */
static bool board(struct cuda_engine *engine, enum yoke_direction direction) {
    struct cuda_way *way = &engine->ways[direction];
    if (!way->has_room)
        return false;
    pthread_mutex_lock(&engine->lock);
    struct cuda_slot *slot = way->has_room ? way->idle : NULL;
    if (slot) {
        way->idle = slot->next;
        slot->copy = YOKE_OWNER(way->waiting, struct yoke_copy, parcel);
        slot->chunk = yoke_parcels_take(&way->waiting);
        way->load += size_of(&slot->chunk);
        update_room_locked(way);
        if (!slot->copy->work.started)
            slot->copy->work.started = yoke_now_ns();
    }
    pthread_mutex_unlock(&engine->lock);
    if (!slot)
        return false;
    slot->memory = slot->copy->work.scratch[IS_STAGED] ? cuda_staging_take(gpu_of(engine)) : NULL;
    if (slot->memory && direction == YOKE_UPLOAD) {
        struct yoke_strip hop = cuda_hop_into(slot->memory, slot->chunk);
        yoke_strip_copy(&hop, false);
    }
    join_shared(engine, &way->ready, slot);
    return true;
}

static bool unload(struct cuda_engine *engine) {
    struct cuda_slot *slot = leave_shared(engine, &engine->landed);
    if (!slot)
        return false;
    struct yoke_strip hop = cuda_hop_out_of(slot->memory, slot->chunk);
    yoke_strip_copy(&hop, slot->copy->is_non_temporal);
    retire(engine, slot);
    return true;
}

static int send(struct cuda_slot *slot, void *stream) {
    enum yoke_direction direction = slot->copy->direction;
    struct yoke_strip hop = slot->chunk;
    if (slot->memory)
        hop = (direction == YOKE_UPLOAD ? cuda_hop_out_of : cuda_hop_into)(slot->memory, hop);
    int result = slot->crossed ? NV_SUCCESS : cuda.event_create(&slot->crossed, NV_EVENT_DISABLE_TIMING);
    if (result == NV_SUCCESS)
        result = cuda_queue_strip(stream, direction, &hop);
    if (result == NV_SUCCESS)
        result = cuda.event_record(slot->crossed, stream);
    if (result != NV_SUCCESS)
        cuda.stream_wait(stream); /* What did get queued must not outlive the failure. */
    return result;
}

/* `entry` is the result of cuda_enter. Slots that are done with go to `finished`. True if any has moved. */
static bool steer(struct cuda_engine *engine, struct cuda_way *way, int entry, struct cuda_line *finished) {
    bool has_moved = false;
    for (struct cuda_slot *slot; (slot = way->crossing.first); has_moved = true) {
        slot->result = entry == NV_SUCCESS ? cuda.event_query(slot->crossed) : entry;
        if (slot->result == NV_ERROR_NOT_READY)
            break;
        leave(&way->crossing);
        if (slot->result == NV_SUCCESS && slot->memory && slot->copy->direction == YOKE_DOWNLOAD)
            join_shared(engine, &engine->landed, slot);
        else
            join(finished, slot);
    }
    for (struct cuda_slot *slot; (slot = leave_shared(engine, &way->ready)); has_moved = true) {
        slot->result =
            entry == NV_SUCCESS ? send(slot, way->streams[way->departures++ % CUDA_STREAMS_EACH_WAY]) : entry;
        join(slot->result == NV_SUCCESS ? &way->crossing : finished, slot);
    }
    return has_moved;
}

static enum yoke_progress submitter(struct cuda_engine *engine, enum cuda_submitter own) {
    enum cuda_submitter other = engine->submitter;
    if (other || !atomic_compare_exchange_strong(&engine->submitter, &other, own))
        return engine->staged_copies ? YOKE_WAITING : other == CUDA_CALLER ? YOKE_DOZING : YOKE_IDLE;
    struct cuda_line finished = {0};
    int entry = cuda_enter(gpu_of(engine));
    bool has_moved = steer(engine, &engine->ways[YOKE_UPLOAD], entry, &finished);
    has_moved |= steer(engine, &engine->ways[YOKE_DOWNLOAD], entry, &finished);
    if (entry == NV_SUCCESS)
        cuda_leave();
    uint64_t now = yoke_now_ns();
    engine->last_moved = has_moved ? now : engine->last_moved;
    bool dozes = !engine->staged_copies && now - engine->last_moved > LONGEST_WATCH_NS;
    engine->submitter = CUDA_NOBODY;
    for (struct cuda_slot *slot; (slot = leave(&finished));)
        retire(engine, slot);
    return has_moved ? YOKE_PROGRESSED : dozes ? YOKE_DOZING : YOKE_WAITING;
}

static enum yoke_progress advance(struct yoke_progress_callback *callback) {
    struct cuda_engine *engine = (struct cuda_engine *)callback;
    if (!engine->copies)
        return YOKE_IDLE;
    /* Sending for a download takes no time; and the link is seen to before a long copy into or out of a slot.
     */
    bool has_boarded = board(engine, YOKE_DOWNLOAD);
    enum yoke_progress progress = submitter(engine, CUDA_WORKER);
    bool has_copied = unload(engine);
    has_copied |= board(engine, YOKE_UPLOAD);
    return has_boarded || has_copied ? YOKE_PROGRESSED : progress;
}

void cuda_engine_poll(struct cuda_gpu *gpu) {
    if (gpu->engine.copies && !gpu->engine.staged_copies)
        submitter(&gpu->engine, CUDA_CALLER);
}

void cuda_engine_init(struct cuda_gpu *gpu) {
    struct cuda_engine *engine = &gpu->engine;
    *engine =
        (struct cuda_engine){.callback.advance = advance, .lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP};
    for (struct cuda_way *way = engine->ways; way < engine->ways + YOKE_COUNT(engine->ways); way++)
        for (struct cuda_slot *slot = way->slots; slot < way->slots + CUDA_RING_SLOTS; slot++) {
            slot->next = way->idle;
            way->idle = slot;
        }
    cuda_services->enlist(&engine->callback);
}

void cuda_engine_take(struct cuda_gpu *gpu, struct yoke_copy *copy, bool is_staged) {
    struct cuda_engine *engine = &gpu->engine;
    uint64_t size = copy->size;
    uint64_t chunk_size = copy->is_non_temporal
                              ? CUDA_SLOT_SIZE
                              : yoke_min(yoke_round_up(size / FEWEST_CHUNKS, SMALLEST_CHUNK), CUDA_SLOT_SIZE);
    copy->parcel = (struct yoke_parcel){.strip = copy->strips,
                                        .end = copy->strips + copy->strip_count,
                                        .chunk_size = is_staged ? chunk_size : PINNED_CHUNK,
                                        .turn = copy->turn};
    copy->work.started = 0;
    copy->work.scratch[IS_STAGED] = is_staged ? copy : NULL;
    copy->work.scratch[RESULT] = NULL;
    uint64_t workers = copy->is_non_temporal ? CUDA_RING_SLOTS : size / BYTES_PER_WORKER + 1;
    /* The copy may be over, and freed, once it is added. */
    enum yoke_direction direction = copy->direction;
    bool is_only_watched = !is_staged && copy->work.is_shared;
    struct cuda_way *way = &engine->ways[direction];
    engine->staged_copies += is_staged;
    engine->copies++;
    pthread_mutex_lock(&engine->lock);
    yoke_parcels_add(&way->waiting, &copy->parcel);
    update_room_locked(way);
    pthread_mutex_unlock(&engine->lock);
    if (is_only_watched) {
        cuda_services->post_lookout();
        return;
    }
    /* The copy pool takes a while to wake, and waking it takes longer than starting a pinned chunk. */
    if (is_staged)
        cuda_services->rouse((unsigned)yoke_min(workers, CUDA_RING_SLOTS));
    for (int i = 0; i < CALLERS_CHUNKS; i++)
        if (board(engine, direction))
            submitter(engine, CUDA_CALLER);
    if (!is_staged)
        cuda_services->rouse(1);
}
