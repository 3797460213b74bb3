/* Copies as rectangles of bytes: building lists of them, and cutting them up for several threads. */
#pragma once

#include <pthread.h>

#include "core/base/bytes.h"

/* `rows` runs of `width` bytes. With more than one row, both pitches are at least the width. */
struct yoke_strip {
    uint64_t to, from;
    uint64_t width, rows;
    uint64_t to_pitch, from_pitch;
};

/* Adds a run to an array of strips, as part of the last strip if it continues that. */
void yoke_strips_add(struct yoke_bytes *strips, uint64_t to, uint64_t from, uint64_t size);

/* Both ends are host memory. */
void yoke_strip_copy(const struct yoke_strip *strip);

struct yoke_chunks {
    pthread_mutex_t lock;
    const struct yoke_strip *strip, *end; /* Borrowed. */
    uint64_t row, column, chunk_size;
};

void yoke_chunks_init(struct yoke_chunks *chunks, const struct yoke_strip *strips, size_t count,
                      uint64_t chunk_size);
/* The next part of at most chunk_size bytes. False when none is left. Any thread may call. */
bool yoke_chunks_take(struct yoke_chunks *chunks, struct yoke_strip *out_chunk);
