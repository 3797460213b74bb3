#include "scheduler/execute/merge.h"

#include <string.h>

#include "core/base/arithmetic.h"
#include "scheduler/execute/preparation.h"

/* A device keeps twins in a ring of this size, or this share of its memory. One launch takes half at most, so
 * that its own do not meet. Larger ones save fewer merges from the host, as few launches gain by them. */
enum { LARGEST_RING = 32 << 20, RING_DIVISOR = 64, TWIN_ALIGNMENT = 64 };

/* One node's part in the merge of one store. A store has one for each node, in their order. */
struct stake {
    unsigned use;
    struct yoke_region written; /* The bytes of the overlap that it may write, */
    struct yoke_region owned;   /* and those that it merges. */
    uint64_t twin;              /* The address that byte 0 would have. */
    uint64_t block;             /* The host's: the twin, and then room for one device's bytes. */
};

static struct {
    struct yoke_store *store; /* It has no valid bytes, and may be evicted. */
    uint64_t next;
} rings[YOKE_MAX_NODES];

static uint64_t ring_size(const struct yoke_node *node) {
    return yoke_min(LARGEST_RING, node->capacity / RING_DIVISOR);
}

static struct yoke_store *store_of(const struct yoke_placement *placement, const struct stake *stake) {
    return yoke_store_of(placement->launch, &placement->whole->uses[stake->use]);
}

static struct yoke_range extent_of(const struct stake *stake) {
    struct yoke_range hull = yoke_region_hull(&stake->owned);
    return (struct yoke_range){hull.begin / TWIN_ALIGNMENT * TWIN_ALIGNMENT,
                               yoke_round_up(hull.end, TWIN_ALIGNMENT)};
}

bool yoke_may_merge_among(yoke_members members, uint64_t size) {
    YOKE_FOR_MEMBERS (member, members) {
        if (!member->node->device || !member->device->can_merge || size > ring_size(member->node) / 2)
            return false;
        YOKE_FOR_MEMBERS (other, members & ~(1U << member->index))
            if (yoke_node_peer_speed(member->node, other->node) == 0)
                return false;
    }
    return true;
}

/* No launch waits for a ring, or evicts for one. `taken` is what this launch has of it. */
static bool take_from_ring(struct yoke_task *task, struct yoke_node *node, struct stake *stake,
                           uint64_t *taken) {
    struct yoke_range extent = extent_of(stake);
    *taken += yoke_length(extent);
    if (*taken > ring_size(node) / 2)
        return false;
    struct yoke_store **ring = &rings[node->index].store;
    if (!*ring && !(*ring = yoke_store_create(ring_size(node), NULL)))
        return false;
    uint64_t address = (*ring)->replicas[node->index].address;
    if (!address) {
        yoke_plan_spare_allocation(task, *ring, node);
        return false;
    }
    uint64_t *next = &rings[node->index].next;
    *next = *next + yoke_length(extent) > ring_size(node) ? 0 : *next;
    stake->twin = address + *next - extent.begin;
    *next += yoke_length(extent);
    return true;
}

/* `stakes` are one store's. False, with nothing owned, if some twin has no room. */
static bool own_among_peers(struct yoke_task *task, struct stake *stakes, uint64_t *taken) {
    bool fits = true;
    for (unsigned i = 1; i < yoke_node_count(); i++) {
        yoke_region_unite(&stakes[i].owned, &stakes[i].written);
        for (unsigned earlier = 1; earlier < i && stakes[i].owned.count; earlier++)
            yoke_region_subtract(&stakes[i].owned, &stakes[earlier].written);
        fits &= !stakes[i].owned.failed &&
                (!stakes[i].owned.count || take_from_ring(task, yoke_node_at(i), &stakes[i], &taken[i]));
    }
    for (unsigned i = 1; !fits && i < yoke_node_count(); i++)
        yoke_region_finish(&stakes[i].owned);
    return fits;
}

static cl_int own_on_host(const struct yoke_placement *placement, struct stake *stake,
                          const struct yoke_region *overlap) {
    yoke_region_unite(&stake->owned, overlap);
    if (stake->owned.failed)
        return CL_OUT_OF_HOST_MEMORY;
    struct yoke_range extent = extent_of(stake);
    uint64_t block = 0;
    if (yoke_node_allocate(yoke_host_node(), 2 * yoke_length(extent), &block, &(bool){false}) != CL_SUCCESS)
        return yoke_fail(CL_MEM_OBJECT_ALLOCATION_FAILURE, "host: no room to merge a buffer of %llu bytes",
                         (unsigned long long)store_of(placement, stake)->size);
    stake->block = block;
    stake->twin = block - extent.begin;
    return CL_SUCCESS;
}

static cl_int add_stakes(const struct yoke_placement *placement, unsigned use,
                         const struct yoke_region *overlap, uint64_t *taken, struct yoke_bytes *all) {
    size_t size = yoke_node_count() * sizeof(struct stake);
    struct stake *stakes = overlap->failed ? NULL : (struct stake *)yoke_bytes_extend(all, size);
    if (!stakes)
        return CL_OUT_OF_HOST_MEMORY;
    bool has_failed = false;
    for (unsigned i = 0; i < yoke_node_count(); i++) {
        stakes[i] = (struct stake){.use = use};
        struct yoke_region written = {0};
        if (i)
            yoke_add_written(placement, use, yoke_node_at(i), &written);
        yoke_region_add_common(&stakes[i].written, &written, overlap);
        has_failed |= written.failed || stakes[i].written.failed;
        yoke_region_finish(&written);
    }
    if (has_failed)
        return CL_OUT_OF_HOST_MEMORY;
    return yoke_may_merge_among(yoke_members_of(&placement->plan), 0) &&
                   own_among_peers(&placement->launch->task, stakes, taken)
               ? CL_SUCCESS
               : own_on_host(placement, stakes, overlap);
}

cl_int yoke_find_stakes(const struct yoke_placement *placement, struct yoke_bytes *out_stakes) {
    if (placement->plan.part_count == 1)
        return CL_SUCCESS;
    uint64_t taken[YOKE_MAX_NODES] = {0};
    cl_int status = CL_SUCCESS;
    for (unsigned use = 0; status == CL_SUCCESS && use < placement->whole->use_count; use++) {
        struct yoke_region overlap = {0};
        yoke_find_overlap(placement, use, &overlap);
        if (overlap.count || overlap.failed)
            status = add_stakes(placement, use, &overlap, taken, out_stakes);
        yoke_region_finish(&overlap);
    }
    return status;
}

cl_int yoke_plan_twins(const struct yoke_placement *placement, const struct yoke_bytes *stakes) {
    struct yoke_task *task = &placement->launch->task;
    struct yoke_task_mover mover = yoke_mover_for(task, false);
    cl_int status = CL_SUCCESS;
    for (size_t at = 0; at < stakes->size / sizeof(struct stake); at++) {
        struct stake *stake = (struct stake *)stakes->data + at;
        struct yoke_store *store = store_of(placement, stake);
        struct yoke_node *node = yoke_node_at((unsigned)(at % yoke_node_count()));
        if (status == CL_SUCCESS && (stake->written.count || stake->owned.count))
            status = node->device ? yoke_store_gather(store, node, &stake->written, &mover.base)
                                  : yoke_bring_to_host(task, store, &stake->owned, true, false);
        if (status == CL_SUCCESS)
            status = yoke_move_region(&mover.base, node, stake->twin, node,
                                      store->replicas[node->index].address, &stake->owned);
    }
    return status;
}

/* An owner reads a peer's replica in place. The host has the bytes copied beside its twin. */
static cl_int merge_into(const struct yoke_placement *placement, const struct stake *owner,
                         struct yoke_node *to, const struct stake *other, struct yoke_node *from) {
    struct yoke_task_mover mover = yoke_mover_for(&placement->launch->task, true);
    const struct yoke_store *store = store_of(placement, owner);
    const struct yoke_store_use *use = &placement->whole->uses[owner->use];
    uint64_t to_base = store->replicas[to->index].address;
    uint64_t from_base = store->replicas[from->index].address;
    struct yoke_region common = {0};
    yoke_region_add_common(&common, &owner->owned, &other->written);
    cl_int status = CL_SUCCESS;
    if (!to->device) {
        uint64_t landing = owner->twin + yoke_length(extent_of(owner));
        status = yoke_move_region(&mover.base, to, landing, from, from_base, &common);
        from = to;
        from_base = landing;
    }
    struct yoke_merging how = {.twin_distance = owner->twin - to_base,
                               .merge = use->merge,
                               .width = (unsigned)yoke_min(use->write_width, sizeof(uint64_t))};
    if (status == CL_SUCCESS)
        status = yoke_plan_merging(mover.task, to, to_base, from, from_base, &common, how);
    yoke_region_finish(&common);
    return status;
}

static void release_block(struct yoke_step *step, cl_int status) {
    (void)status;
    struct yoke_range block;
    memcpy(&block, step->data.data, sizeof block);
    yoke_node_release(yoke_host_node(), block.begin, yoke_length(block));
}

cl_int yoke_plan_merges(const struct yoke_placement *placement, struct yoke_bytes *stakes, cl_int status) {
    for (size_t at = 0; at < stakes->size / sizeof(struct stake); at++) {
        struct stake *stake = (struct stake *)stakes->data + at;
        struct yoke_node *node = yoke_node_at((unsigned)(at % yoke_node_count()));
        for (unsigned i = node->index + 1;
             status == CL_SUCCESS && stake->owned.count && i < yoke_node_count(); i++)
            status = merge_into(placement, stake, node, stake + (i - node->index), yoke_node_at(i));
        if (status == CL_SUCCESS && stake->owned.count)
            status = yoke_store_claim(store_of(placement, stake), node, &stake->owned);
        if (stake->block) {
            struct yoke_range block = {stake->block, stake->block + 2 * yoke_length(extent_of(stake))};
            yoke_plan_fence(&placement->launch->task, node, block, release_block,
                            (struct yoke_slice){(const char *)&block, sizeof block});
        }
        yoke_region_finish(&stake->written);
        yoke_region_finish(&stake->owned);
    }
    yoke_bytes_finish(stakes);
    return status;
}
