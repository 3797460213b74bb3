#include "scheduler/execute/self_schedule.h"

#include <math.h>

#include "core/base/arithmetic.h"
#include "scheduler/execute/stream.h"
#include "scheduler/model/cost.h"

/* A shorter piece would be mostly the pause before the next. */
#define SHORTEST_CHUNK_NS 100000.0
/* After some light chunks, that time may seem to hold the whole launch. It holds at most one part in this
 * many. */
enum { FEWEST_PIECES = 16 };

/* A member whose link is the limit has this many chunks of this length on their way in, through or out. More
 * keep the link busier; fewer commit less to it near the end. */
enum { FEEDING_DEPTH = 4 };
#define FED_CHUNK_NS 300000.0

static bool streams(const struct yoke_placement *placement, unsigned part) {
    return placement->streamers >> placement->parts[part].member->index & 1;
}

static bool is_fed(const struct yoke_placement *placement, unsigned part) {
    return placement->passes_through && placement->parts[part].member->node->device &&
           !streams(placement, part);
}

static unsigned depth_of(const struct yoke_placement *placement, unsigned part) {
    return streams(placement, part) ? YOKE_STREAM_DEPTH : is_fed(placement, part) ? FEEDING_DEPTH : 1;
}

bool yoke_is_self_scheduled(const struct yoke_placement *placement) {
    for (unsigned i = 0; i < placement->part_count; i++)
        if (streams(placement, i))
            return true;
    return placement->is_dynamic;
}

static void begin(struct yoke_schedule *schedule) {
    struct yoke_placement *placement = &schedule->placement;
    unsigned dimension = placement->shape->best_cut;
    for (unsigned i = 0; i < placement->part_count; i++) {
        const struct yoke_box *box =
            placement->is_dynamic ? &placement->whole->box : &placement->parts[i].footprint->box;
        schedule->left[i] =
            (struct yoke_range){box->first[dimension], box->first[dimension] + box->count[dimension]};
        schedule->chunk_sizes[i] = streams(placement, i)
                                       ? yoke_stream_chunk_size(placement, placement->parts[i].member)
                                       : UINT64_MAX;
    }
    schedule->has_begun = true;
}

/* The more links there are, the sooner a launch is over, and the more its start and end count. */
static double shortest_chunk_ns(const struct yoke_placement *placement, unsigned taker) {
    unsigned links = 0;
    for (unsigned i = 0; i < placement->part_count; i++)
        links += is_fed(placement, i);
    return is_fed(placement, taker) ? fmax(FED_CHUNK_NS / links, SHORTEST_CHUNK_NS) : SHORTEST_CHUNK_NS;
}

static uint64_t fair_count(const struct yoke_schedule *schedule, unsigned taker) {
    const struct yoke_placement *placement = &schedule->placement;
    const struct yoke_member *member = placement->parts[taker].member;
    const struct yoke_launch *launch = placement->launch;
    uint64_t chunks = placement->whole->box.count[placement->shape->best_cut];
    struct yoke_table table = {.chunks_left = schedule->left[0].end - schedule->left[0].begin};
    for (unsigned i = 0; i < placement->part_count; i++) {
        /* Were each link to leave the last chunks to the others, all would. */
        if (i != taker && is_fed(placement, taker) && is_fed(placement, i))
            continue;
        const struct yoke_member *rival = placement->parts[i].member;
        struct yoke_cost cost =
            yoke_cost_of(launch, rival, placement->whole, yoke_windowed_uses(placement, rival), true);
        table.chunk_ns[rival->index] =
            yoke_span_of(placement->passes_through ? &cost.steady : &cost.now, 1) / (double)chunks;
    }
    const struct yoke_caps *caps = &member->device->caps;
    uint64_t filling =
        yoke_max(caps->filling_items / yoke_product(launch->block->enqueued_size), caps->compute_units);
    uint64_t worthwhile = (uint64_t)(shortest_chunk_ns(placement, taker) / table.chunk_ns[member->index]);
    uint64_t fewest =
        yoke_max(yoke_divide_up(filling, yoke_product(placement->whole->box.count) / chunks),
                 launch->sums_chunks ? yoke_min(worthwhile, chunks / FEWEST_PIECES) : worthwhile);
    if (is_fed(placement, taker))
        return yoke_min(fewest, yoke_next_chunk(&table, member->index, YOKE_SPEED_GUESSED,
                                                fewest * (launch->running[member->index] + 1U)));
    /* Beside a link, the surprises are mostly noise on the memory bus. */
    enum yoke_caution caution = yoke_is_irregular(launch->history) && !placement->passes_through
                                    ? YOKE_SPEED_IRREGULAR
                                    : YOKE_SPEED_KNOWN;
    return yoke_next_chunk(&table, member->index,
                           yoke_cost_samples(launch, member, true) ? caution : YOKE_SPEED_GUESSED, fewest);
}

static void note_return(struct yoke_step *step, cl_int status) {
    (void)status;
    ((struct yoke_launch *)step->task)->running[*(unsigned *)step->data.data]--;
}

/* The chunk counts as running until its largest result is home. */
static cl_int plan_fed(struct yoke_launch *launch, struct yoke_piece_request request, double position) {
    struct yoke_range last = {0};
    YOKE_FOR_USES (use, request.footprint) {
        const struct yoke_store *store = yoke_store_of(launch, use);
        struct yoke_range hull = yoke_region_hull(&use->written);
        uint64_t base = store->replicas[yoke_host_node()->index].address;
        if (store->size >= YOKE_PIPELINE_PART && hull.end - hull.begin > last.end - last.begin)
            last = (struct yoke_range){base + hull.begin, base + hull.end};
    }
    request.is_self_scheduled = !last.end;
    struct yoke_task_mover mover = yoke_mover_for(&launch->task, false);
    mover.is_pipelined = mover.is_contended = mover.is_non_temporal = true;
    mover.position = position;
    cl_int status = yoke_plan_inputs(launch, &request, &mover);
    if (status == CL_SUCCESS)
        status = yoke_plan_piece(launch, &request);
    if (status == CL_SUCCESS)
        status = yoke_plan_outputs(launch, &request, &mover);
    if (status != CL_SUCCESS || request.is_self_scheduled)
        return status;
    launch->running[request.member->index]++;
    return yoke_plan_fence(
        &launch->task, yoke_host_node(), last, note_return,
        (struct yoke_slice){(const char *)&request.member->index, sizeof request.member->index});
}

/* Neighbours in a dynamic launch take from opposite ends, so that two members each get one run of chunks. */
static cl_int take_chunk(struct yoke_schedule *schedule, unsigned part, struct yoke_range *left,
                         uint64_t count) {
    struct yoke_placement *placement = &schedule->placement;
    struct yoke_launch *launch = placement->launch;
    struct yoke_piece_request request = {placement->parts[part].member, .has_siblings = true,
                                         .is_shared = placement->part_count > 1, .is_self_scheduled = true};
    bool from_end = placement->is_dynamic && part % 2;
    for (;; count /= 2) {
        if (!count)
            return yoke_fail(CL_MEM_OBJECT_ALLOCATION_FAILURE,
                             "%s: no room for the bytes of one row of work-groups", request.member->name);
        request.footprint = yoke_footprint_of_chunk(launch, placement->shape, placement->whole->box,
                                                    placement->shape->best_cut,
                                                    from_end ? left->end - count : left->begin, count);
        if (!request.footprint)
            return CL_OUT_OF_HOST_MEMORY;
        if (!streams(placement, part) || yoke_stream_fits(placement, request.member, request.footprint))
            break;
    }
    *left = from_end ? (struct yoke_range){left->begin, left->end - count}
                     : (struct yoke_range){left->begin + count, left->end};
    if (streams(placement, part))
        return yoke_plan_streamed(placement, request);
    if (is_fed(placement, part))
        return plan_fed(launch, request,
                        1 - (double)(left->end - left->begin) /
                                (double)placement->whole->box.count[placement->shape->best_cut]);
    struct yoke_task_mover mover = yoke_mover_for(&launch->task, false);
    cl_int status = yoke_plan_inputs(launch, &request, &mover);
    return status == CL_SUCCESS ? yoke_plan_piece(launch, &request) : status;
}

cl_int yoke_plan_chunks(struct yoke_schedule *schedule) {
    const struct yoke_placement *placement = &schedule->placement;
    const struct yoke_launch *launch = placement->launch;
    if (!schedule->has_begun)
        begin(schedule);
    cl_int status = launch->task.status;
    bool is_done = true;
    for (unsigned i = 0; status == CL_SUCCESS && i < placement->part_count; i++) {
        const struct yoke_member *member = placement->parts[i].member;
        struct yoke_range *left = &schedule->left[placement->is_dynamic ? 0 : i];
        while (status == CL_SUCCESS && left->begin < left->end &&
               launch->running[member->index] < depth_of(placement, i)) {
            uint64_t count = placement->is_dynamic ? fair_count(schedule, i) : left->end - left->begin;
            if (!count)
                break;
            status = take_chunk(schedule, i, left, yoke_min(count, schedule->chunk_sizes[i]));
        }
    }
    for (unsigned i = 0; i < (placement->is_dynamic ? 1 : placement->part_count); i++)
        is_done &= schedule->left[i].begin == schedule->left[i].end;
    return status != CL_SUCCESS || is_done ? status : YOKE_PLAN_LATER;
}
