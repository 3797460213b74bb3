#include "core/base/strips.h"

#include <emmintrin.h>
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

struct yoke_range yoke_strips_hull(const struct yoke_strip *strips, size_t count, bool of_written) {
    struct yoke_range hull = {UINT64_MAX, 0};
    for (const struct yoke_strip *strip = strips; strip < strips + count; strip++) {
        uint64_t start = of_written ? strip->to : strip->from;
        uint64_t pitch = of_written ? strip->to_pitch : strip->from_pitch;
        hull.begin = yoke_min(hull.begin, start);
        hull.end = yoke_max(hull.end, start + (strip->rows - 1) * pitch + strip->width);
    }
    return hull;
}

enum { LINE = 64, PAGE = 4096, PAGES_AT_ONCE = 4, BLOCK = PAGE * PAGES_AT_ONCE };

static inline void stream_line(char *to, const char *from) {
#pragma GCC unroll 4
    for (size_t at = 0; at < LINE; at += sizeof(__m128i))
        _mm_stream_si128((__m128i *)(to + at), _mm_loadu_si128((const __m128i *)(from + at)));
}

/* The processor prefetches within a page, so several pages at a time keep more reads in flight. */
static void stream(char *to, const char *from, uint64_t size) {
    uint64_t at = yoke_min(-(uintptr_t)to % LINE, size);
    memcpy(to, from, at);
    for (; at + BLOCK <= size; at += BLOCK)
        for (uint64_t line = at; line < at + PAGE; line += LINE)
#pragma GCC unroll 4
            for (uint64_t place = line; place < line + BLOCK; place += PAGE) {
                _mm_prefetch(yoke_pointer((uintptr_t)from + place + BLOCK), _MM_HINT_T1);
                stream_line(to + place, from + place);
            }
    for (; at + LINE <= size; at += LINE)
        stream_line(to + at, from + at);
    memcpy(to + at, from + at, size - at);
}

void yoke_strip_copy(const struct yoke_strip *strip, bool streams) {
    enum { NARROWEST_STREAMED = 1024 };
    for (uint64_t row = 0; row < strip->rows; row++) {
        uint64_t to = strip->to + row * strip->to_pitch;
        uint64_t from = strip->from + row * strip->from_pitch;
        /* A program may read a CL_MEM_USE_HOST_PTR buffer into its own host pointer. */
        if (streams && strip->width >= NARROWEST_STREAMED &&
            yoke_max(to, from) - yoke_min(to, from) >= strip->width)
            stream(yoke_pointer(to), yoke_pointer(from), strip->width);
        else
            memmove(yoke_pointer(to), yoke_pointer(from), strip->width);
    }
    if (streams)
        _mm_sfence();
}

void yoke_parcels_add(struct yoke_parcel **queue, struct yoke_parcel *parcel) {
    while (*queue && (*queue)->turn <= parcel->turn)
        queue = &(*queue)->next;
    parcel->next = *queue;
    *queue = parcel;
}

struct yoke_strip yoke_parcels_take(struct yoke_parcel **queue) {
    struct yoke_parcel *parcel = *queue;
    const struct yoke_strip *strip = parcel->strip;
    struct yoke_strip chunk = *strip;
    chunk.to += parcel->row * strip->to_pitch + parcel->column;
    chunk.from += parcel->row * strip->from_pitch + parcel->column;
    chunk.width = yoke_min(strip->width - parcel->column, parcel->chunk_size);
    chunk.rows = yoke_max(yoke_min(parcel->chunk_size / strip->width, strip->rows - parcel->row), 1);
    parcel->column = (parcel->column + chunk.width) % strip->width;
    parcel->row = (parcel->row + (parcel->column ? 0 : chunk.rows)) % strip->rows;
    parcel->strip += !parcel->column && !parcel->row;
    parcel->moving++;
    if (parcel->strip == parcel->end)
        *queue = parcel->next;
    return chunk;
}

bool yoke_parcel_arrive(struct yoke_parcel *parcel) {
    return --parcel->moving == 0 && parcel->strip == parcel->end;
}
