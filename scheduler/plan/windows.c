#include "scheduler/plan/windows.h"

#include "core/base/arithmetic.h"
#include "memory/host.h"

/* Larger windows would only lengthen the start and end of the pipeline. */
enum { LARGEST_ARENA = 384 << 20, ARENA_DIVISOR = 2 };

uint64_t yoke_window_room(const struct yoke_node *node) {
    return yoke_min(node->capacity / ARENA_DIVISOR, LARGEST_ARENA) / YOKE_STREAM_DEPTH /
           YOKE_BUFFER_ALIGNMENT * YOKE_BUFFER_ALIGNMENT;
}

uint64_t yoke_lay_out_windows(const struct yoke_footprint *footprint, uint64_t windowed,
                              uint64_t out_bases[YOKE_MOST_WINDOWED]) {
    uint64_t size = 0;
    for (unsigned i = 0; i < YOKE_MOST_WINDOWED && windowed >> i; i++) {
        if (!(windowed >> i & 1))
            continue;
        struct yoke_range hull = yoke_use_hull(&footprint->uses[i]);
        hull.begin -= hull.begin % YOKE_BUFFER_ALIGNMENT;
        out_bases[i] = size - hull.begin;
        size += yoke_block_size(hull.end - hull.begin) - YOKE_PADDING;
    }
    return size;
}

bool yoke_stream_fits(const struct yoke_placement *placement, const struct yoke_member *member,
                      const struct yoke_footprint *footprint) {
    uint64_t bases[YOKE_MOST_WINDOWED];
    return footprint && yoke_lay_out_windows(footprint, placement->shape->narrowing, bases) <=
                            yoke_window_room(member->node);
}

uint64_t yoke_stream_chunk_size(struct yoke_placement *placement, const struct yoke_member *member) {
    const struct yoke_footprint *whole = placement->whole;
    uint64_t size = yoke_block_size(YOKE_STREAM_DEPTH * yoke_window_room(member->node));
    for (unsigned i = 0; i < whole->use_count; i++)
        if (!yoke_is_among(placement->shape->narrowing, i))
            size += yoke_block_size(yoke_store_of(placement->launch, &whole->uses[i])->size);
    if (size > member->node->capacity)
        return 0;
    unsigned dimension = placement->shape->best_cut;
    uint64_t groups = whole->box.count[dimension];
    for (uint64_t count = groups / 2; count; count /= 2) {
        bool fits = true;
        for (uint64_t place = 0; fits && place <= 2; place++) {
            uint64_t first = (groups - count) / 2 * place;
            fits = yoke_stream_fits(
                placement, member,
                yoke_footprint_of_rows(placement, dimension, (struct yoke_range){first, first + count}));
        }
        if (fits)
            return count;
    }
    return 0;
}
