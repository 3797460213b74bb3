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

static cl_int cross(const struct yoke_launch *launch, const struct yoke_piece_request *request,
                    struct yoke_task_mover *mover, bool is_up) {
    struct yoke_node *node = request->member->node;
    struct yoke_node *host = yoke_host_node();
    cl_int status = CL_SUCCESS;
    for (unsigned i = 0; status == CL_SUCCESS && i < request->footprint->use_count; i++) {
        const struct yoke_store_use *use = &request->footprint->uses[i];
        struct yoke_store *store = yoke_store_of(launch, use);
        if (!yoke_is_windowed(request->windowed, i))
            continue;
        yoke_store_count_crossing(store, node, yoke_region_size(is_up ? &use->needed : &use->written));
        status = is_up ? yoke_move_region(&mover->base, node, request->windows[i], host,
                                          store->replicas[0].address, &use->needed)
                       : yoke_move_region(&mover->base, host, store->replicas[0].address, node,
                                          request->windows[i], &use->written);
        if (status == CL_SUCCESS && !is_up)
            status = yoke_store_claim(store, host, &use->written);
    }
    return status;
}

cl_int yoke_plan_streamed(const struct yoke_placement *placement, struct yoke_piece_request request) {
    struct yoke_launch *launch = placement->launch;
    struct yoke_node *node = request.member->node;
    uint64_t windowed = placement->shape->narrowing;
    uint64_t start = arenas[node->index].store->replicas[node->index].address +
                     arenas[node->index].turns++ % YOKE_STREAM_DEPTH * yoke_window_room(node);
    uint64_t windows[YOKE_MOST_WINDOWED] = {0};
    uint64_t size = yoke_lay_out_windows(request.footprint, windowed, windows);
    for (unsigned i = 0; i < YOKE_MOST_WINDOWED; i++)
        windows[i] += start;
    request.windowed = windowed;
    request.windows = windows;

    struct yoke_task_mover mover = yoke_mover_for(&launch->task, false);
    mover.is_pipelined = mover.is_non_temporal = true;
    mover.is_contended = request.is_shared;
    yoke_moves_next_round();
    /* The chunk that last had this room may still be on its way down. */
    cl_int status = yoke_plan_fence(&launch->task, node, (struct yoke_range){start, start + size}, NULL,
                                    (struct yoke_slice){0});
    if (status == CL_SUCCESS)
        status = yoke_plan_inputs(launch, &request, &mover);
    if (status == CL_SUCCESS)
        status = cross(launch, &request, &mover, true);
    if (status == CL_SUCCESS)
        status = yoke_plan_piece(launch, &request);
    mover.is_timed = true;
    return status == CL_SUCCESS ? cross(launch, &request, &mover, false) : status;
}
