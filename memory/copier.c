#include "memory/copier.h"

#include <semaphore.h>
#include <string.h>

#include "core/base/account.h"
#include "core/base/arithmetic.h"
#include "core/base/clock.h"
#include "core/base/lock.h"
#include "memory/copy_pool.h"

/* Up to this, the copy pool takes so long to wake that the caller is worth having in it. */
enum { LARGEST_HELPED = 4 << 20 };
/* Small enough to share out evenly, and to get back to a link soon; large enough that taking one costs
 * nothing beside copying it. */
enum { SMALLEST_CHUNK = 128 << 10, LARGEST_CHUNK = 1 << 20, CHUNKS = 32 };

typedef void chunk_mover(const struct yoke_copy *area, const struct yoke_strip *chunk);

static pthread_mutex_t lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
static struct yoke_parcel *queue; /* Guarded by lock. */
static _Atomic bool has_work;

static void conclude(struct yoke_copy *area) {
    area->work.ended = yoke_now_ns();
    area->work.done(&area->work, CL_SUCCESS);
}

static enum yoke_progress advance(struct yoke_progress_callback *callback) {
    (void)callback;
    if (!has_work)
        return YOKE_IDLE;
    yoke_lock(&lock, YOKE_LEAF_LOCK);
    if (!queue) {
        yoke_unlock(&lock, YOKE_LEAF_LOCK);
        return YOKE_IDLE;
    }
    struct yoke_copy *area = YOKE_OWNER(queue, struct yoke_copy, parcel);
    struct yoke_strip chunk = yoke_parcels_take(&queue);
    has_work = queue;
    area->work.started = area->work.started ? area->work.started : yoke_now_ns();
    yoke_unlock(&lock, YOKE_LEAF_LOCK);

    ((chunk_mover *)area->work.scratch[0])(area, &chunk);

    yoke_lock(&lock, YOKE_LEAF_LOCK);
    bool is_done = yoke_parcel_arrive(&area->parcel);
    yoke_unlock(&lock, YOKE_LEAF_LOCK);
    if (is_done)
        conclude(area);
    return YOKE_PROGRESSED;
}

void yoke_copier_init(void) {
    static struct yoke_progress_callback callback = {.advance = advance};
    yoke_copy_pool_enlist(&callback);
}

static cl_int take(struct yoke_copy *area, chunk_mover *move, bool is_aside) {
    uint64_t size = area->size;
    if (size < (is_aside ? SMALLEST_CHUNK : YOKE_SMALLEST_SHARED_COPY) || !yoke_copy_pool_hire()) {
        area->work.started = yoke_now_ns();
        for (size_t i = 0; i < area->strip_count; i++)
            move(area, &area->strips[i]);
        conclude(area);
        return CL_SUCCESS;
    }
    area->work.started = 0;
    area->work.scratch[0] = (void *)move;
    area->parcel = (struct yoke_parcel){
        .strip = area->strips,
        .end = area->strips + area->strip_count,
        .chunk_size = area->is_non_temporal
                          ? LARGEST_CHUNK
                          : yoke_min(yoke_round_up(size / CHUNKS, SMALLEST_CHUNK), LARGEST_CHUNK),
        .turn = area->turn};
    bool is_non_temporal = area->is_non_temporal; /* It may be over, and freed, once it is added. */
    yoke_lock(&lock, YOKE_LEAF_LOCK);
    yoke_parcels_add(&queue, &area->parcel);
    has_work = true;
    yoke_unlock(&lock, YOKE_LEAF_LOCK);
    uint64_t workers = size / (is_aside ? SMALLEST_CHUNK : YOKE_SMALLEST_SHARED_COPY);
    yoke_copy_pool_rouse((unsigned)yoke_min(is_non_temporal ? UINT16_MAX : workers, UINT16_MAX));
    for (uint64_t left = size <= LARGEST_HELPED && !is_non_temporal && !is_aside ? size / SMALLEST_CHUNK : 0;
         left && advance(NULL) == YOKE_PROGRESSED; left--)
        continue;
    return CL_SUCCESS;
}

static void copy_chunk(const struct yoke_copy *area, const struct yoke_strip *chunk) {
    yoke_strip_copy(chunk, area->is_non_temporal);
}

cl_int yoke_copier_copy(struct yoke_copy *copy) {
    return take(copy, copy_chunk, false);
}

cl_int yoke_copier_copy_aside(struct yoke_copy *copy) {
    return take(copy, copy_chunk, true);
}

static void fill_chunk(const struct yoke_copy *area, const struct yoke_strip *chunk) {
    const struct yoke_fill *fill = (const struct yoke_fill *)area;
    char block[16384];
    uint64_t size = fill->pattern_size;
    memcpy(block, fill->pattern, size);
    for (; size < yoke_min(sizeof block, chunk->width); size *= 2)
        memcpy(block + size, block, size);
    for (uint64_t row = 0; row < chunk->rows; row++) {
        struct yoke_strip blocks = {
            chunk->to + row * chunk->to_pitch, (uintptr_t)block, size, chunk->width / size, size, 0};
        yoke_strip_copy(&blocks, area->is_non_temporal);
        memcpy(yoke_pointer(blocks.to + blocks.rows * size), block, chunk->width % size);
    }
}

cl_int yoke_copier_fill(struct yoke_fill *fill) {
    return take(&fill->area, fill_chunk, false);
}

/* `sign` is the highest bit of a unit. */
static uint64_t merged(enum yoke_merge merge, uint64_t ours, uint64_t theirs, uint64_t twin, uint64_t sign) {
    switch (merge) {
    case YOKE_MERGE_CHANGES: break;
    case YOKE_MERGE_ADD: return ours + theirs - twin;
    case YOKE_MERGE_XOR: return ours ^ theirs ^ twin;
    case YOKE_MERGE_AND: return ours & theirs;
    case YOKE_MERGE_OR: return ours | theirs;
    case YOKE_MERGE_MINIMUM: return yoke_min(ours ^ sign, theirs ^ sign) ^ sign;
    case YOKE_MERGE_MAXIMUM: return yoke_max(ours ^ sign, theirs ^ sign) ^ sign;
    case YOKE_MERGE_UNSIGNED_MINIMUM: return yoke_min(ours, theirs);
    case YOKE_MERGE_UNSIGNED_MAXIMUM: return yoke_max(ours, theirs);
    }
    return theirs == twin ? ours : theirs;
}

/* Inlined for each width, so that its units are moved by single instructions. */
/* Through a variable of its own width: bytes copied into a wider one would stall the load of that. */
static inline uint64_t load_unit(const char *at, unsigned width) {
    union {
        uint8_t one;
        uint16_t two;
        uint32_t four;
        uint64_t eight;
    } unit;
    memcpy(&unit, at, width);
    return width == 1 ? unit.one : width == 2 ? unit.two : width == 4 ? unit.four : unit.eight;
}

__attribute__((always_inline)) static inline void merge_row(const struct yoke_merging *merging, char *to,
                                                            const char *from, uint64_t size, unsigned width) {
    const char *twin = yoke_pointer((uintptr_t)to + merging->twin_distance);
    enum yoke_merge merge = merging->merge;
    for (uint64_t at = 0; at + width <= size; at += width) {
        uint64_t result = merged(merge, load_unit(to + at, width), load_unit(from + at, width),
                                 load_unit(twin + at, width), UINT64_C(1) << (8 * width - 1));
        memcpy(to + at, &result, width);
    }
}

static void merge_chunk(const struct yoke_copy *area, const struct yoke_strip *chunk) {
    const struct yoke_merging *merging = (const struct yoke_merging *)area;
    for (uint64_t row = 0; row < chunk->rows; row++) {
        char *to = yoke_pointer(chunk->to + row * chunk->to_pitch);
        const char *from = yoke_pointer(chunk->from + row * chunk->from_pitch);
        switch (merging->width) {
        case 1: merge_row(merging, to, from, chunk->width, 1); break;
        case 2: merge_row(merging, to, from, chunk->width, 2); break;
        case 4: merge_row(merging, to, from, chunk->width, 4); break;
        default: merge_row(merging, to, from, chunk->width, 8);
        }
    }
}

cl_int yoke_copier_merge(struct yoke_merging *merging) {
    return take(&merging->area, merge_chunk, false);
}

struct awaited {
    struct yoke_copy copy;
    sem_t has_ended;
};

static void wake_caller(struct yoke_work *work, cl_int status) {
    (void)status;
    sem_post(&((struct awaited *)work)->has_ended);
}

void yoke_copier_copy_now(const struct yoke_strip *strips, size_t count, uint64_t size) {
    YOKE_ACCOUNT(YOKE_IN_TRANSFER);
    struct awaited awaited = {.copy = {.work.done = wake_caller,
                                       .strips = strips,
                                       .strip_count = count,
                                       .size = size,
                                       .is_non_temporal = size >= YOKE_NON_TEMPORAL_SIZE}};
    sem_init(&awaited.has_ended, 0, 0);
    yoke_copier_copy(&awaited.copy);
    while (sem_wait(&awaited.has_ended) != 0)
        continue;
    sem_destroy(&awaited.has_ended);
}
