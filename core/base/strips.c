#include "core/base/strips.h"

#include <string.h>

#include "core/base/arithmetic.h"

static bool extend(struct yoke_strip *last, uint64_t to, uint64_t from, uint64_t size) {
    if (last->rows == 1 && to == last->to + last->width && from == last->from + last->width) {
        last->width += size;
        return true;
    }
    if (size != last->width || to < last->to + size || from < last->from + size)
        return false;
    if (last->rows == 1) {
        last->to_pitch = to - last->to;
        last->from_pitch = from - last->from;
    }
    bool continues =
        to == last->to + last->rows * last->to_pitch && from == last->from + last->rows * last->from_pitch;
    last->rows += continues;
    return continues;
}

void yoke_strips_add(struct yoke_bytes *strips, uint64_t to, uint64_t from, uint64_t size) {
    struct yoke_strip strip = {.to = to, .from = from, .width = size, .rows = 1};
    if (!strips->size || !extend((struct yoke_strip *)(strips->data + strips->size) - 1, to, from, size))
        yoke_bytes_append(strips, &strip, sizeof strip);
}

void yoke_strip_copy(const struct yoke_strip *strip) {
    /* A program may read a CL_MEM_USE_HOST_PTR buffer into its own host pointer. */
    for (uint64_t row = 0; row < strip->rows; row++)
        memmove(yoke_pointer(strip->to + row * strip->to_pitch),
                yoke_pointer(strip->from + row * strip->from_pitch), strip->width);
}

void yoke_chunks_init(struct yoke_chunks *chunks, const struct yoke_strip *strips, size_t count,
                      uint64_t chunk_size) {
    *chunks = (struct yoke_chunks){.strip = strips, .end = strips + count, .chunk_size = chunk_size};
}

bool yoke_chunks_take(struct yoke_chunks *chunks, struct yoke_strip *out_chunk) {
    pthread_mutex_lock(&chunks->lock);
    const struct yoke_strip *strip = chunks->strip;
    if (strip != chunks->end) {
        *out_chunk = *strip;
        out_chunk->to += chunks->row * strip->to_pitch + chunks->column;
        out_chunk->from += chunks->row * strip->from_pitch + chunks->column;
        out_chunk->width = yoke_min(strip->width - chunks->column, chunks->chunk_size);
        out_chunk->rows = yoke_max(yoke_min(chunks->chunk_size / strip->width, strip->rows - chunks->row), 1);
        chunks->column = (chunks->column + out_chunk->width) % strip->width;
        chunks->row = (chunks->row + (chunks->column ? 0 : out_chunk->rows)) % strip->rows;
        chunks->strip += !chunks->column && !chunks->row;
    }
    pthread_mutex_unlock(&chunks->lock);
    return strip != chunks->end;
}
