#include "scheduler/execute/merge.h"

#include "core/base/arithmetic.h"

static struct yoke_store *store_of(const struct yoke_placement *placement, const struct yoke_twin *twin) {
    return yoke_store_of(placement->launch, &placement->whole->uses[twin->use]);
}

/* The part of the overlap that a node may write. */
static struct yoke_region stake_of(const struct yoke_placement *placement, const struct yoke_twin *twin,
                                   const struct yoke_node *node) {
    struct yoke_region written = {0};
    struct yoke_region stake = {0};
    yoke_add_written(placement, twin->use, node, &written);
    yoke_region_add_common(&stake, &written, &twin->overlap);
    yoke_region_finish(&written);
    return stake;
}

static cl_int plan_twin(const struct yoke_placement *placement, struct yoke_twin *twin) {
    struct yoke_task *task = &placement->launch->task;
    struct yoke_task_mover mover = yoke_mover_for(task, false);
    struct yoke_store *store = store_of(placement, twin);
    struct yoke_node *host = yoke_host_node();
    struct yoke_range hull = yoke_region_hull(&twin->overlap);
    uint64_t size = 2 * yoke_round_up(hull.end - hull.begin, 64);
    if (yoke_node_allocate(host, size, &twin->block.address, &(bool){false}) != CL_SUCCESS)
        return yoke_fail(CL_MEM_OBJECT_ALLOCATION_FAILURE, "host: no room to merge a buffer of %llu bytes",
                         (unsigned long long)store->size);
    twin->block.size = size;
    cl_int status = yoke_bring_to_host(task, store, &twin->overlap, true, false);
    if (status == CL_SUCCESS)
        status = yoke_move_region(&mover.base, host, twin->block.address - hull.begin, host,
                                  store->replicas[0].address, &twin->overlap);
    for (unsigned i = 1; status == CL_SUCCESS && i < yoke_node_count(); i++) {
        struct yoke_region stake = stake_of(placement, twin, yoke_node_at(i));
        status = yoke_store_gather(store, yoke_node_at(i), &stake, &mover.base);
        yoke_region_finish(&stake);
    }
    /* No piece may change the bytes while they are still being copied elsewhere. */
    for (unsigned i = 0; status == CL_SUCCESS && i < yoke_node_count(); i++) {
        uint64_t base = store->replicas[i].address;
        if (base)
            status = yoke_plan_fence(task, yoke_node_at(i),
                                     (struct yoke_range){base + hull.begin, base + hull.end}, NULL,
                                     (struct yoke_slice){0});
    }
    return status;
}

cl_int yoke_plan_twins(const struct yoke_placement *placement, struct yoke_bytes *out_twins) {
    cl_int status = CL_SUCCESS;
    for (unsigned use = 0;
         status == CL_SUCCESS && placement->plan.part_count > 1 && use < placement->whole->use_count; use++) {
        struct yoke_twin twin = {.use = use};
        yoke_find_overlap(placement, use, &twin.overlap);
        if (!twin.overlap.count && !twin.overlap.failed)
            continue;
        struct yoke_twin *kept =
            twin.overlap.failed ? NULL : (struct yoke_twin *)yoke_bytes_extend(out_twins, sizeof twin);
        if (!kept) {
            yoke_region_finish(&twin.overlap);
            return CL_OUT_OF_HOST_MEMORY;
        }
        *kept = twin;
        status = plan_twin(placement, kept);
    }
    return status;
}

static cl_int plan_merge(const struct yoke_placement *placement, const struct yoke_twin *twin) {
    struct yoke_task_mover mover = yoke_mover_for(&placement->launch->task, true);
    struct yoke_store *store = store_of(placement, twin);
    const struct yoke_store_use *use = &placement->whole->uses[twin->use];
    uint64_t landing = twin->block.address + twin->block.size / 2 - yoke_region_hull(&twin->overlap).begin;
    struct yoke_merging how = {
        .twin_distance = -(twin->block.size / 2), .merge = use->merge, .width = use->write_width};
    cl_int status = CL_SUCCESS;
    for (unsigned i = 1; status == CL_SUCCESS && i < yoke_node_count(); i++) {
        struct yoke_region stake = stake_of(placement, twin, yoke_node_at(i));
        status = yoke_move_region(&mover.base, yoke_host_node(), landing, yoke_node_at(i),
                                  store->replicas[i].address, &stake);
        if (status == CL_SUCCESS)
            status = yoke_plan_merging(mover.task, store->replicas[0].address, landing, &stake, how);
        yoke_region_finish(&stake);
    }
    return status == CL_SUCCESS ? yoke_store_claim(store, yoke_host_node(), &twin->overlap) : status;
}

static void release_block(struct yoke_step *step, cl_int status) {
    (void)status;
    const struct yoke_block *block = (const struct yoke_block *)step->data.data;
    yoke_node_release(yoke_host_node(), block->address, block->size);
}

cl_int yoke_plan_merges(const struct yoke_placement *placement, struct yoke_bytes *twins, cl_int status) {
    struct yoke_twin *twin = (struct yoke_twin *)twins->data;
    for (size_t left = twins->size / sizeof *twin; left; left--, twin++) {
        if (status == CL_SUCCESS)
            status = plan_merge(placement, twin);
        struct yoke_range addresses = {twin->block.address, twin->block.address + twin->block.size};
        if (twin->block.size)
            yoke_plan_fence(&placement->launch->task, yoke_host_node(), addresses, release_block,
                            (struct yoke_slice){(const char *)&twin->block, sizeof twin->block});
        yoke_region_finish(&twin->overlap);
    }
    yoke_bytes_finish(twins);
    return status;
}
