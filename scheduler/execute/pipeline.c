#include "scheduler/execute/pipeline.h"

#include "core/base/arithmetic.h"
#include "scheduler/execute/merge.h"
#include "scheduler/execute/piece.h"
#include "scheduler/model/cost.h"

/* A chunk has at least this many times the work-items that fill the device, so that little of it runs part
 * full. */
enum { FEWEST_FILLINGS = 8 };
/* And its bytes take this long to cross, which dwarfs the cost of its steps. */
#define SHORTEST_CROSSING_NS 150000.0

struct chunks {
    unsigned count;
    bool is_non_temporal;
    bool has_twins;
    const struct yoke_footprint *footprints[YOKE_MOST_PIPELINE_PARTS];
};

static uint64_t bytes_in_transit(const struct yoke_launch *launch, const struct yoke_part *part) {
    uint64_t bytes = 0;
    YOKE_FOR_USES (use, part->footprint) {
        const struct yoke_store *store = yoke_store_of(launch, use);
        const struct yoke_access_pattern *access = &store->access;
        if (store->size < YOKE_PIPELINE_PART)
            continue;
        bytes += yoke_store_missing(store, part->member->node, &use->needed);
        uint64_t base = store->replicas[part->member->node->index].address;
        struct yoke_range hull = yoke_region_hull(&use->needed);
        if (access->writing.is_queued && !access->writing.since)
            bytes += yoke_graph_being_written(part->member->node,
                                              (struct yoke_range){base + hull.begin, base + hull.end}, false);
        if (yoke_is_due(&access->reading) && (access->is_mapped || access->reading.is_queued))
            bytes += yoke_min(access->reading.bytes, yoke_region_size(&use->written));
    }
    return bytes;
}

/* Estimates need not shrink with the box, and the other parts were checked against this one's. */
static bool writes_within(const struct yoke_footprint *chunk, const struct yoke_footprint *part) {
    for (unsigned i = 0; chunk && i < part->use_count; i++)
        if (yoke_region_common_size(&chunk->uses[i].written, &part->uses[i].written) !=
            yoke_region_size(&chunk->uses[i].written))
            return false;
    return chunk;
}

static void cut_into_chunks(struct yoke_placement *placement, const struct yoke_part *part,
                            struct chunks *out_chunks) {
    const struct yoke_launch *launch = placement->launch;
    *out_chunks = (struct chunks){1, .footprints = {part->footprint}};
    uint64_t bytes =
        part->member->node->device && !launch->task.is_profiled ? bytes_in_transit(launch, part) : 0;
    out_chunks->is_non_temporal = bytes >= YOKE_NON_TEMPORAL_SIZE;
    if (bytes < 2UL * YOKE_PIPELINE_PART || !yoke_can_slice(placement))
        return;
    unsigned dimension = placement->shape->best_cut;
    struct yoke_box box = part->footprint->box;
    const struct yoke_caps *caps = &part->member->device->caps;
    uint64_t fewest =
        FEWEST_FILLINGS *
        yoke_max(caps->filling_items / yoke_product(launch->block->enqueued_size), caps->compute_units);
    uint64_t count = yoke_min(
        yoke_min((uint64_t)(yoke_link_ns(part->member->node, bytes, YOKE_PIPELINED) / SHORTEST_CROSSING_NS),
                 YOKE_MOST_PIPELINE_PARTS),
        yoke_min(yoke_product(box.count) / fewest, box.count[dimension]));
    struct chunks chunks = {(unsigned)count, .is_non_temporal = out_chunks->is_non_temporal};
    for (uint64_t i = 0, first = 0; count > 1 && i < count; i++) {
        uint64_t length = (box.count[dimension] - first) / (count - i);
        chunks.footprints[i] = yoke_footprint_of_chunk(launch, placement->shape, box, dimension,
                                                       box.first[dimension] + first, length);
        if (!writes_within(chunks.footprints[i], part->footprint))
            return;
        first += length;
    }
    if (count > 1)
        *out_chunks = chunks;
}

static cl_int plan_chunks(const struct yoke_placement *placement, const struct yoke_part *part,
                          const struct chunks *chunks, bool of_inputs) {
    struct yoke_launch *launch = placement->launch;
    struct yoke_task_mover mover = yoke_mover_for(&launch->task, false);
    mover.is_pipelined = chunks->count > 1;
    mover.is_contended = placement->part_count > 1;
    mover.is_non_temporal = chunks->is_non_temporal;
    cl_int status = CL_SUCCESS;
    for (unsigned i = 0; status == CL_SUCCESS && i < chunks->count; i++) {
        struct yoke_piece_request request = {part->member, chunks->footprints[i],
                                             .has_siblings = placement->part_count > 1 || chunks->count > 1,
                                             .is_shared = placement->part_count > 1};
        mover.position = (double)i / chunks->count;
        status = of_inputs ? yoke_plan_inputs(launch, &request, &mover) : yoke_plan_piece(launch, &request);
        if (status == CL_SUCCESS && !of_inputs && request.has_siblings && !chunks->has_twins)
            status = yoke_plan_outputs(launch, &request, &mover);
    }
    return status;
}

cl_int yoke_plan_parts(struct yoke_placement *placement) {
    if (placement->is_resident)
        return yoke_plan_piece(
            placement->launch,
            &(struct yoke_piece_request){placement->parts[0].member, .footprint = placement->whole});
    struct yoke_bytes twins = {0};
    cl_int status = yoke_plan_twins(placement, &twins);
    struct chunks chunks[YOKE_MAX_MEMBERS];
    for (unsigned i = 0; i < placement->part_count; i++) {
        if (twins.size)
            chunks[i] = (struct chunks){1, .has_twins = true, .footprints = {placement->parts[i].footprint}};
        else
            cut_into_chunks(placement, &placement->parts[i], &chunks[i]);
    }
    /* Every piece gets its inputs before any claims its outputs. */
    for (unsigned i = 0; status == CL_SUCCESS && i < 2 * placement->part_count; i++)
        status = plan_chunks(placement, &placement->parts[i % placement->part_count],
                             &chunks[i % placement->part_count], i < placement->part_count);
    return yoke_plan_merges(placement, &twins, status);
}
