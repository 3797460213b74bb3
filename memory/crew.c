#include "memory/crew.h"

#include <string.h>

#include "core/base/arithmetic.h"

/* Small enough to share out evenly; large enough that taking one costs nothing beside copying it. */
enum { SMALLEST_CHUNK = 128 << 10, CHUNKS_PER_TASK = 32, FILL_CHUNK = 1 << 20, FILL_BLOCK = 4096 };

static struct yoke_gang gang;
static atomic_flag is_busy = ATOMIC_FLAG_INIT;

static void *help(void *seat) {
    yoke_gang_serve(&gang, (unsigned)(uintptr_t)seat);
}

static void hire(void) {
    cpu_set_t processors;
    yoke_process_affinity(&processors);
    for (uint64_t seat = 1; seat < yoke_min((uint64_t)CPU_COUNT(&processors), YOKE_CREW_SEATS); seat++)
        yoke_thread_start("yoke-crew", help, yoke_pointer(seat), NULL);
}

void yoke_crew_run(yoke_gang_task *task, void *context) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (atomic_flag_test_and_set(&is_busy)) {
        task(context, 0);
        return;
    }
    pthread_once(&once, hire);
    yoke_gang_lead(&gang, task, context);
    atomic_flag_clear(&is_busy);
}

static void run_if_large(yoke_gang_task *task, void *context, uint64_t size) {
    if (size < YOKE_CREW_THRESHOLD)
        task(context, 0);
    else
        yoke_crew_run(task, context);
}

static void copy_chunks(void *chunks, unsigned seat) {
    (void)seat;
    for (struct yoke_strip chunk; yoke_chunks_take(chunks, &chunk);)
        yoke_strip_copy(&chunk);
}

void yoke_crew_copy(const struct yoke_copy *copy) {
    struct yoke_chunks chunks;
    uint64_t chunk_size = yoke_round_up(copy->size / CHUNKS_PER_TASK + 1, SMALLEST_CHUNK);
    yoke_chunks_init(&chunks, copy->strips, copy->strip_count, chunk_size);
    run_if_large(copy_chunks, &chunks, copy->size);
}

struct filling {
    struct yoke_chunks chunks;
    char block[FILL_BLOCK];
};

static void fill_chunks(void *context, unsigned seat) {
    (void)seat;
    struct filling *filling = context;
    for (struct yoke_strip chunk; yoke_chunks_take(&filling->chunks, &chunk);)
        for (uint64_t row = 0; row < chunk.rows; row++)
            for (uint64_t at = 0; at < chunk.width; at += FILL_BLOCK)
                memcpy(yoke_pointer(chunk.to + row * chunk.to_pitch + at), filling->block,
                       yoke_min(FILL_BLOCK, chunk.width - at));
}

void yoke_crew_fill(const struct yoke_fill *fill) {
    struct filling filling;
    yoke_chunks_init(&filling.chunks, fill->strips, fill->strip_count, FILL_CHUNK);
    for (size_t at = 0; at < yoke_min(FILL_BLOCK, fill->size); at += fill->pattern_size)
        memcpy(filling.block + at, fill->pattern, fill->pattern_size);
    run_if_large(fill_chunks, &filling, fill->size);
}
