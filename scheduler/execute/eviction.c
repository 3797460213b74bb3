#include "scheduler/execute/eviction.h"

#include <stdlib.h>

#include "core/base/arithmetic.h"
#include "core/base/clock.h"
#include "core/base/grant.h"
#include "scheduler/execute/paging.h"
#include "scheduler/execute/preparation.h"
#include "scheduler/execute/reservation.h"
#include "scheduler/execute/space.h"
#include "scheduler/execute/stream.h"
#include "scheduler/plan/extents.h"

/* Backups take at most this share of what the job has left. The program may grow between two looks. */
enum { BACKUP_DIVISOR = 3, LOOK_PERIOD_NS = 50000000 };

/* Ticks once for each search for room. */
static uint64_t now;
static _Atomic unsigned evictions; /* Under way. */

struct eviction {
    struct yoke_task task;
    struct yoke_store *store; /* Held. */
    struct yoke_node *node;
    struct yoke_vacancy vacancy;
};

static cl_int plan_eviction(struct yoke_task *task) {
    struct eviction *eviction = (struct eviction *)task;
    struct yoke_store *store = eviction->store;
    const struct yoke_replica *replica = &store->replicas[eviction->node->index];
    cl_int status = CL_SUCCESS;
    /* A backup that has become the only copy ceases to be one by this. */
    if (replica->valid.count && (eviction->node->device || !yoke_store_can_spare_host(store)))
        status = yoke_bring_to_host(task, store, &replica->valid, true, false);
    if (status == CL_SUCCESS)
        status = yoke_plan_fence(task, eviction->node,
                                 (struct yoke_range){replica->address, replica->address + store->size}, NULL,
                                 (struct yoke_slice){0});
    if (status == CL_SUCCESS)
        eviction->vacancy = yoke_store_vacate(store, eviction->node);
    return status;
}

static void conclude_eviction(struct yoke_task *task) {
    struct eviction *eviction = (struct eviction *)task;
    yoke_vacancy_release(eviction->vacancy);
    yoke_store_release(eviction->store);
    free(task->reason);
    free(eviction);
    evictions--;
    yoke_graph_retry();
}

/* Takes over the hold on `victim`. Returns the bytes that it will free. */
static uint64_t evict_store(struct eviction *eviction, struct yoke_store *victim, struct yoke_node *node) {
    *eviction = (struct eviction){{.plan = plan_eviction, .done = conclude_eviction}, victim, node, {0}};
    uint64_t size = yoke_block_size(yoke_length(victim->replicas[node->index].extent));
    evictions++;
    yoke_graph_plan_aside(&eviction->task);
    return size;
}

static void evict(struct yoke_node *node, uint64_t size) {
    for (uint64_t freed = 0; freed < size;) {
        struct eviction *eviction = malloc(sizeof *eviction);
        struct yoke_store *victim = eviction ? yoke_store_choose_victim(node, now) : NULL;
        if (!victim) {
            free(eviction);
            return;
        }
        freed += evict_store(eviction, victim, node);
    }
}

/* A replica that lacks some of the offsets makes way for another. False if it is still there. */
static bool evict_unless_it_covers(struct yoke_store *store, struct yoke_node *node,
                                   struct yoke_range offsets) {
    if (!yoke_is_partial(store, node) || yoke_store_covers(store, node, offsets))
        return true;
    struct eviction *eviction = malloc(sizeof *eviction);
    if (eviction && yoke_store_make_victim(store, node))
        evict_store(eviction, store, node);
    else
        free(eviction);
    return !store->replicas[node->index].address;
}

/* By how much the backups would be too many with `more` bytes. The program's own memory counts too, and is
 * looked at now and then. */
static uint64_t excess_of_backups(uint64_t more) {
    static uint64_t looked_at;
    static uint64_t own_memory;
    struct yoke_node *host = yoke_host_node();
    uint64_t time = yoke_now_ns();
    uint64_t used = host->used;
    if (!looked_at || time - looked_at > LOOK_PERIOD_NS) {
        uint64_t resident = yoke_resident_memory();
        own_memory = resident - yoke_min(resident, used);
        looked_at = time;
    }
    uint64_t backups = host->backed_up + more;
    uint64_t others = own_memory + used - yoke_min(used, host->pooled + host->backed_up);
    uint64_t room = (host->capacity - yoke_min(host->capacity, others)) / BACKUP_DIVISOR;
    return backups - yoke_min(backups, room);
}

void yoke_trim_backups(void) {
    if (!yoke_host_node()->backed_up)
        return;
    now++;
    evict(yoke_host_node(), excess_of_backups(0));
}

uint64_t yoke_find_backup(struct yoke_store *store) {
    store->replicas[0].used_at = ++now;
    uint64_t excess = store->replicas[0].address ? 0 : excess_of_backups(yoke_block_size(store->size));
    if (excess > yoke_host_node()->backed_up)
        return 0;
    evict(yoke_host_node(), excess);
    return yoke_store_backup_address(store);
}

/* `evictions` is read before an attempt: an eviction may end at any time, and the room that it leaves must
 * not be missed. */
static cl_int allocate_on_host(struct yoke_store *store) {
    bool was_evicting = evictions;
    cl_int status = yoke_store_address(store, yoke_host_node(), &(uint64_t){0});
    return status == CL_MEM_OBJECT_ALLOCATION_FAILURE && was_evicting ? YOKE_PLAN_LATER : status;
}

static cl_int allocate_or_evict(struct yoke_task *task, struct yoke_store *store, struct yoke_node *node,
                                struct yoke_range extent) {
    bool was_evicting = evictions;
    cl_int status = yoke_plan_allocation(task, store, node, extent);
    if (status != CL_MEM_OBJECT_ALLOCATION_FAILURE)
        return status;
    if (!was_evicting && !yoke_has_room_since_refusal(task, node))
        evict(node, yoke_block_size(yoke_length(extent)));
    bool may_get_room = was_evicting || evictions || yoke_are_replicas_reserved() || yoke_is_allocating(node);
    /* The search for victims waits for any buffer that another thread is releasing. */
    bool has_room = yoke_has_room_since_refusal(task, node);
    yoke_forget_refusal(task);
    return has_room       ? yoke_plan_allocation(task, store, node, extent)
           : may_get_room ? YOKE_PLAN_LATER
                          : status;
}

static cl_int allocate(const struct yoke_placement *placement, struct yoke_store *store,
                       struct yoke_node *node, struct yoke_extents extents) {
    if (!evict_unless_it_covers(store, node, extents.least))
        return CL_MEM_OBJECT_ALLOCATION_FAILURE;
    if (yoke_is_room_awaited(node) && !store->replicas[node->index].address)
        return YOKE_PLAN_LATER;
    cl_int status = node->device ? allocate_or_evict(&placement->launch->task, store, node, extents.wanted)
                                 : allocate_on_host(store);
    YOKE_FOR_MEMBERS (
        member, status == YOKE_PLAN_LATER ? yoke_members_of(&placement->plan) & ~yoke_machine.on_host : 0)
        placement->launch->awaited_room |= UINT64_C(1) << member->node->index;
    return status;
}

/* Once for each launch and node, as the program's own CUDA code may unpin what it has pinned. */
static cl_int reach(struct yoke_launch *launch, struct yoke_node *node) {
    if (launch->reachers >> node->index & 1)
        return launch->unreachers >> node->index & 1 ? CL_OUT_OF_RESOURCES : CL_SUCCESS;
    struct yoke_bytes stores = {0};
    for (size_t i = 0; i < launch->reached_count; i++)
        if (!yoke_store_is_reached(launch->reached[i], node))
            yoke_bytes_append(&stores, (const void *)&launch->reached[i], sizeof(void *));
    if (launch->visit.space)
        yoke_space_list_unreached(launch->visit.space, node, &stores);
    if (!stores.size && !stores.failed)
        return CL_SUCCESS;
    /* A driver that pinned a shut view would wait, under its own locks, for a copy that needs them. */
    cl_int status = CL_SUCCESS;
    for (size_t i = 0; status == CL_SUCCESS && i < stores.size / sizeof(void *); i++)
        status = yoke_paging_open(&launch->task, ((struct yoke_store **)stores.data)[i]);
    if (status == CL_SUCCESS)
        status = yoke_plan_reaching(&launch->task, &stores, node, &launch->unreachers);
    else
        yoke_bytes_finish(&stores);
    launch->reachers |= (uint64_t)(status == YOKE_PLAN_LATER) << node->index;
    return status;
}

/* Marks each store that the member needs as in use, or allocates it. */
static cl_int visit(const struct yoke_placement *placement, unsigned part, bool allocates) {
    const struct yoke_member *member = yoke_part_member(placement, part);
    const struct yoke_launch *launch = placement->launch;
    uint64_t windowed = placement->plan.parts[part].windowed;
    struct yoke_store *arena =
        placement->streamers >> member->index & 1 ? yoke_stream_arena(member->node) : NULL;
    if (!arena && placement->streamers >> member->index & 1)
        return CL_OUT_OF_HOST_MEMORY;
    /* A launch that prints is never streamed. */
    struct yoke_store *extra = arena ? arena : launch->printed;
    cl_int status = CL_SUCCESS;
    for (unsigned i = 0; status == CL_SUCCESS && i < placement->whole->use_count + (extra != NULL); i++) {
        struct yoke_store *store =
            i < placement->whole->use_count ? yoke_store_of(launch, &placement->whole->uses[i]) : extra;
        struct yoke_node *node = yoke_is_among(windowed, i) ? yoke_host_node() : member->node;
        atomic_store_explicit(&store->replicas[node->index].used_at, now, memory_order_relaxed);
        struct yoke_extents whole = {{0, store->size}, {0, store->size}};
        if (allocates)
            status = allocate(placement, store, node,
                              store == extra ? whole : yoke_extents_of(placement, part, i));
    }
    return allocates && status == CL_SUCCESS ? reach(placement->launch, member->node) : status;
}

cl_int yoke_make_room(const struct yoke_placement *placement, const struct yoke_member **out_member) {
    now++;
    const struct yoke_launch *launch = placement->launch;
    bool has_room = placement->is_resident && yoke_part_member(placement, 0)->node->device &&
                    !launch->printed && !yoke_works_in_place(launch);
    unsigned count = placement->plan.part_count;
    cl_int status = CL_SUCCESS;
    for (unsigned i = 0; status == CL_SUCCESS && i < (has_room ? 1 : 2 * count); i++) {
        *out_member = yoke_part_member(placement, i % count);
        status = visit(placement, i % count, i >= count);
    }
    return status;
}
