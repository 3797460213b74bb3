#include "scheduler/stream.h"

#include "core/base/arithmetic.h"
#include "memory/host.h"

/* Larger windows would only lengthen the start and end of the pipeline. */
enum { LARGEST_ARENA = 384 << 20, ARENA_DIVISOR = 2, MOST_WINDOWED = 64 };

static struct {
    struct yoke_store *store;
    unsigned turns;
} arenas[YOKE_MAX_NODES];

static uint64_t room_of(const struct yoke_node *node) {
    return yoke_min(node->capacity / ARENA_DIVISOR, LARGEST_ARENA) / YOKE_STREAM_DEPTH /
           YOKE_BUFFER_ALIGNMENT * YOKE_BUFFER_ALIGNMENT;
}

struct yoke_store *yoke_stream_arena(const struct yoke_node *node) {
    if (!arenas[node->index].store)
        arenas[node->index].store = yoke_store_create(YOKE_STREAM_DEPTH * room_of(node), NULL);
    return arenas[node->index].store;
}

/* Gives each window's base as if the first began at 0, and returns their size. They keep their stores'
 * alignment, and the padding after each also lies before the next. */
static uint64_t lay_out(const struct yoke_footprint *footprint, uint64_t windowed,
                        uint64_t out_bases[MOST_WINDOWED]) {
    uint64_t size = 0;
    for (unsigned i = 0; i < MOST_WINDOWED && windowed >> i; i++) {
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
    uint64_t bases[MOST_WINDOWED];
    return footprint && lay_out(footprint, placement->shape->narrowing, bases) <= room_of(member->node);
}

uint64_t yoke_stream_slab_size(struct yoke_placement *placement, const struct yoke_member *member) {
    const struct yoke_footprint *whole = placement->whole;
    uint64_t size = yoke_block_size(YOKE_STREAM_DEPTH * room_of(member->node));
    for (unsigned i = 0; i < whole->use_count; i++)
        if (!yoke_is_windowed(placement->shape->narrowing, i))
            size += yoke_block_size(yoke_store_of(placement->launch, &whole->uses[i])->size);
    if (size > member->node->capacity)
        return 0;
    unsigned dimension = placement->shape->best_cut;
    uint64_t groups = whole->box.count[dimension];
    for (uint64_t count = groups / 2; count; count /= 2) {
        bool fits = true;
        for (uint64_t place = 0; fits && place <= 2; place++)
            fits = yoke_stream_fits(placement, member,
                                    yoke_footprint_of_slab(placement->launch, placement->shape, whole->box,
                                                           dimension, (groups - count) / 2 * place, count));
        if (fits)
            return count;
    }
    return 0;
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
                     arenas[node->index].turns++ % YOKE_STREAM_DEPTH * room_of(node);
    uint64_t windows[MOST_WINDOWED] = {0};
    uint64_t size = lay_out(request.footprint, windowed, windows);
    for (unsigned i = 0; i < MOST_WINDOWED; i++)
        windows[i] += start;
    request.windowed = windowed;
    request.windows = windows;

    struct yoke_task_mover mover = yoke_mover_for(&launch->task, false);
    mover.is_pipelined = mover.is_vast = true;
    mover.is_contended = request.is_shared;
    yoke_moves_next_round();
    /* The slab that last had this room may still be on its way down. */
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
