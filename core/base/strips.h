/* Copies as rectangles of bytes: building lists of them, and cutting them up for several threads. */
#pragma once

#include "core/base/bytes.h"
#include "core/base/region.h"

/* `rows` runs of `width` bytes. With more than one row, both pitches are at least the width. */
struct yoke_strip {
    uint64_t to, from;
    uint64_t width, rows;
    uint64_t to_pitch, from_pitch;
};

/* Adds a run to an array of strips, as part of the last strip if it continues that. */
void yoke_strips_add(struct yoke_bytes *strips, uint64_t to, uint64_t from, uint64_t size);

/* The smallest range that holds all that some strips write, or all that they read. */
struct yoke_range yoke_strips_hull(const struct yoke_strip *strips, size_t count, bool of_written);

/* Both ends are host memory. One that `streams` is part of far more than the caches hold, and bypasses them.
 */
void yoke_strip_copy(const struct yoke_strip *strip, bool streams);

/* Strips that several threads move, a chunk at a time. One lock of the caller's guards a queue and its
 * parcels. */
struct yoke_parcel {
    const struct yoke_strip *strip, *end; /* Borrowed. Those that are left. */
    uint64_t chunk_size;                  /* At most. */
    uint64_t turn;                        /* The lowest goes first, and of equals the earliest. */
    uint64_t row, column;
    unsigned moving; /* Chunks. */
    struct yoke_parcel *next;
};

/* The parcel has at least one strip, and zeros from `row` on. */
void yoke_parcels_add(struct yoke_parcel **queue, struct yoke_parcel *parcel);
/* Takes the next chunk of the queue's first parcel, which leaves the queue with its last. */
struct yoke_strip yoke_parcels_take(struct yoke_parcel **queue);
/* Notes that a chunk has been moved. True if that was the last. */
bool yoke_parcel_arrive(struct yoke_parcel *parcel);
