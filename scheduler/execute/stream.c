#include "scheduler/execute/stream.h"

#include "core/base/arithmetic.h"

static struct {
    struct yoke_store *store;
    unsigned turns;
} arenas[YOKE_MAX_NODES];

struct yoke_store *yoke_stream_arena(const struct yoke_node *node) {
    if (!arenas[node->index].store)
        arenas[node->index].store = yoke_store_create(YOKE_STREAM_DEPTH * yoke_window_room(node), NULL);
    return arenas[node->index].store;
}

static cl_int cross(const struct yoke_launch *launch, struct yoke_chunk *chunk, bool is_up) {
    struct yoke_task_mover *mover = &chunk->mover;
    mover->is_timed = !is_up;
    struct yoke_node *node = chunk->member->node;
    struct yoke_node *host = yoke_host_node();
    cl_int status = CL_SUCCESS;
    for (unsigned i = 0; status == CL_SUCCESS && i < chunk->footprint->use_count; i++) {
        const struct yoke_store_use *use = &chunk->footprint->uses[i];
        struct yoke_store *store = yoke_store_of(launch, use);
        if (!yoke_is_among(chunk->part->windowed, i))
            continue;
        yoke_store_count_crossing(store, node, yoke_region_size(is_up ? &use->needed : &use->written),
                                  &mover->base);
        status = is_up ? yoke_move_region(&mover->base, node, chunk->windows[i], host,
                                          store->replicas[0].address, &use->needed)
                       : yoke_move_region(&mover->base, host, store->replicas[0].address, node,
                                          chunk->windows[i], &use->written);
        if (status == CL_SUCCESS && !is_up)
            status = yoke_store_claim(store, host, &use->written);
    }
    return status;
}

cl_int yoke_open_windows(struct yoke_launch *launch, struct yoke_chunk *chunk,
                         uint64_t out_windows[YOKE_MOST_WINDOWED]) {
    struct yoke_node *node = chunk->member->node;
    uint64_t start = arenas[node->index].store->replicas[node->index].address +
                     arenas[node->index].turns++ % YOKE_STREAM_DEPTH * yoke_window_room(node);
    uint64_t size = yoke_lay_out_windows(chunk->footprint, chunk->part->windowed, out_windows);
    for (uint64_t left = chunk->part->windowed; left; left &= left - 1)
        out_windows[__builtin_ctzll(left)] += start;
    chunk->windows = out_windows;
    /* The chunk that last had this room may still be on its way down. */
    return yoke_plan_fence(&launch->task, node, (struct yoke_range){start, start + size}, NULL,
                           (struct yoke_slice){0});
}

cl_int yoke_stream_in(const struct yoke_launch *launch, struct yoke_chunk *chunk) {
    return cross(launch, chunk, true);
}

cl_int yoke_stream_out(const struct yoke_launch *launch, struct yoke_chunk *chunk) {
    return cross(launch, chunk, false);
}
