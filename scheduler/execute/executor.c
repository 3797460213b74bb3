#include "scheduler/execute/executor.h"

#include <assert.h>
#include <string.h>

#include "core/base/arithmetic.h"
#include "scheduler/execute/merge.h"
#include "scheduler/execute/stream.h"

static uint64_t exchanges;

/* The footprint is NULL if there is no memory. */
static struct yoke_chunk chunk_of(struct yoke_placement *placement, unsigned index, struct yoke_range rows) {
    const struct yoke_plan *plan = &placement->plan;
    const struct yoke_part *part = &plan->parts[index];
    bool is_all = rows.begin == part->own.begin && rows.end == part->own.end;
    struct yoke_chunk chunk = {part, yoke_part_member(placement, index),
                               is_all ? placement->footprints[index]
                                      : yoke_footprint_of_rows(placement, plan->axis, rows),
                               yoke_mover_for(&placement->launch->task, false),
                               .has_siblings = plan->part_count > 1 || !is_all || part->depth};
    chunk.mover.is_pipelined = part->is_pipelined;
    chunk.mover.is_contended = plan->part_count > 1;
    chunk.mover.shares_cores = chunk.mover.is_contended && yoke_members_of(plan) & ~yoke_machine.gpus;
    chunk.mover.is_non_temporal = part->is_non_temporal;
    return chunk;
}

static cl_int gather(const struct yoke_launch *launch, struct yoke_chunk *chunk) {
    cl_int status = CL_SUCCESS;
    for (unsigned i = 0; status == CL_SUCCESS && i < chunk->footprint->use_count; i++) {
        const struct yoke_store_use *use = &chunk->footprint->uses[i];
        status = yoke_store_gather(yoke_store_of(launch, use),
                                   yoke_is_among(chunk->part->windowed, i) ? yoke_host_node()
                                                                           : chunk->member->node,
                                   &use->needed, &chunk->mover.base);
    }
    return status == CL_SUCCESS && chunk->part->windowed ? yoke_stream_in(launch, chunk) : status;
}

static void retire(struct yoke_step *step, cl_int status) {
    (void)status;
    uint8_t *in_flight = NULL;
    memcpy((void *)&in_flight, step->data.data, sizeof in_flight);
    --*in_flight;
}

/* The host's addresses of the largest result that is written back. */
static struct yoke_range last_result(const struct yoke_launch *launch, const struct yoke_chunk *chunk) {
    struct yoke_range last = {0};
    for (unsigned i = 0; i < chunk->footprint->use_count; i++) {
        uint64_t base = yoke_store_of(launch, &chunk->footprint->uses[i])->replicas[0].address;
        struct yoke_range hull = yoke_region_hull(&chunk->footprint->uses[i].written);
        if (yoke_is_among(chunk->part->write_back, i) && yoke_length(hull) > yoke_length(last))
            last = (struct yoke_range){base + hull.begin, base + hull.end};
    }
    return last;
}

/* A chunk that counts as `in_flight` does so until its results are home. */
static cl_int launch_and_write_back(struct yoke_launch *launch, struct yoke_chunk *chunk,
                                    uint8_t *in_flight) {
    struct yoke_range last = in_flight ? last_result(launch, chunk) : (struct yoke_range){0};
    chunk->in_flight = last.end ? NULL : in_flight;
    cl_int status = yoke_plan_piece(launch, chunk);
    for (unsigned i = 0; status == CL_SUCCESS && chunk->part->write_back && i < chunk->footprint->use_count;
         i++) {
        const struct yoke_store_use *use = &chunk->footprint->uses[i];
        if (yoke_is_among(chunk->part->write_back, i))
            status = yoke_store_gather(yoke_store_of(launch, use), yoke_host_node(), &use->written,
                                       &chunk->mover.base);
    }
    if (status == CL_SUCCESS && chunk->part->windowed)
        status = yoke_stream_out(launch, chunk);
    if (status != CL_SUCCESS || !last.end)
        return status;
    ++*in_flight;
    return yoke_plan_fence(&launch->task, yoke_host_node(), last, retire,
                           (struct yoke_slice){(const char *)&in_flight, sizeof in_flight});
}

static struct yoke_range rows_from(const struct yoke_part *part, uint64_t begin) {
    return (struct yoke_range){begin, begin + yoke_min(part->max_chunk, part->own.end - begin)};
}

/* Estimates need not shrink with the box, and the other parts were checked against this one's. */
static bool chunks_write_within(struct yoke_placement *placement, unsigned index) {
    const struct yoke_part *part = &placement->plan.parts[index];
    for (uint64_t row = part->own.begin; row < part->own.end; row += part->max_chunk) {
        const struct yoke_footprint *chunk = chunk_of(placement, index, rows_from(part, row)).footprint;
        for (unsigned i = 0; chunk && i < chunk->use_count; i++)
            if (yoke_region_common_size(&chunk->uses[i].written,
                                        &placement->footprints[index]->uses[i].written) !=
                yoke_region_size(&chunk->uses[i].written))
                return false;
        if (!chunk)
            return false;
    }
    return true;
}

/* Every chunk gets its inputs before any claims its outputs, so all run side by side. That is right as the
 * parts write disjoint bytes, or have twins. */
static cl_int take_all(struct yoke_placement *placement) {
    struct yoke_plan *plan = &placement->plan;
    struct yoke_bytes stakes = {0};
    cl_int status = yoke_find_stakes(placement, &stakes);
    for (unsigned i = 0; i < plan->part_count; i++) {
        struct yoke_part *part = &plan->parts[i];
        part->is_pipelined = part->is_pipelined && !stakes.size && chunks_write_within(placement, i);
        part->max_chunk = part->is_pipelined ? part->max_chunk : yoke_length(part->own);
        part->write_back = stakes.size ? 0 : part->write_back;
    }
    exchanges++;
    for (int launches = placement->is_resident; launches < 2; launches++) {
        if (launches && stakes.size && status == CL_SUCCESS)
            status = yoke_plan_twins(placement, &stakes);
        for (unsigned i = 0; i < plan->part_count; i++) {
            const struct yoke_part *part = &plan->parts[i];
            for (uint64_t row = part->own.begin; status == CL_SUCCESS && row < part->own.end;
                 row += part->max_chunk) {
                struct yoke_chunk chunk = chunk_of(placement, i, rows_from(part, row));
                chunk.mover.position = (double)(row - part->own.begin) / (double)yoke_length(part->own);
                chunk.is_merged = stakes.size;
                chunk.mover.base.exchange = launches ? 0 : exchanges;
                status = launches ? launch_and_write_back(placement->launch, &chunk, NULL)
                                  : gather(placement->launch, &chunk);
            }
        }
    }
    return yoke_plan_merges(placement, &stakes, status);
}

/* The chunk gets its inputs after those before it have claimed their outputs, as if each were a launch of its
 * own. So chunks need not write disjoint bytes to be right, only to run side by side. */
static cl_int take_one(struct yoke_execution *execution, unsigned part, struct yoke_offer offer) {
    struct yoke_placement *placement = &execution->placement;
    struct yoke_launch *launch = placement->launch;
    assert(launch);
    struct yoke_chunk chunk = chunk_of(placement, part, yoke_rows_of(&execution->progress, offer));
    if (!chunk.footprint)
        return CL_OUT_OF_HOST_MEMORY;
    if (chunk.part->windowed && !yoke_stream_fits(placement, chunk.member, chunk.footprint))
        return (offer.count /= 2)
                   ? take_one(execution, part, offer)
                   : yoke_fail(CL_MEM_OBJECT_ALLOCATION_FAILURE,
                               "%s: no room for the bytes of one row of work-groups", chunk.member->name);
    yoke_take_chunk(&execution->progress, part, offer);
    yoke_moves_next_round();
    chunk.mover.base.exchange = ++exchanges;
    uint64_t windows[YOKE_MOST_WINDOWED];
    cl_int status = chunk.part->windowed ? yoke_open_windows(launch, &chunk, windows) : CL_SUCCESS;
    if (status == CL_SUCCESS)
        status = gather(launch, &chunk);
    return status == CL_SUCCESS ? launch_and_write_back(launch, &chunk, &launch->in_flight[part]) : status;
}

static cl_int take_some(struct yoke_execution *execution) {
    const struct yoke_plan *plan = &execution->placement.plan;
    const struct yoke_launch *launch = execution->placement.launch;
    struct yoke_plan_progress *progress = &execution->progress;
    if (!execution->has_begun)
        yoke_progress_init(progress, plan);
    execution->has_begun = true;
    cl_int status = launch->task.status;
    if (status == CL_SUCCESS)
        yoke_progress_update(progress, plan, launch->in_flight,
                             (double)(launch->task.last_ended - launch->task.first_started));
    for (bool has_taken = true; has_taken;) {
        has_taken = false;
        for (unsigned i = 0; status == CL_SUCCESS && i < plan->part_count; i++) {
            struct yoke_offer offer = launch->in_flight[i] < plan->parts[i].depth
                                          ? yoke_next_chunk(progress, plan, i)
                                          : (struct yoke_offer){0};
            status = offer.count ? take_one(execution, i, offer) : CL_SUCCESS;
            has_taken |= offer.count > 0;
        }
    }
    if (status != CL_SUCCESS || !yoke_rows_left(progress, plan))
        return status;
    assert(launch->task.unfinished > 1);
    return YOKE_PLAN_LATER;
}

cl_int yoke_execute(struct yoke_placement *placement) {
    return yoke_takes_several_goes(&placement->plan) ? take_some(placement->launch->execution)
                                                     : take_all(placement);
}
