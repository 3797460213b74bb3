#include "scheduler/execute/space.h"

#include <assert.h>

#include "core/base/arithmetic.h"
#include "scheduler/execute/moves.h"
#include "scheduler/execute/paging.h"

void yoke_space_init(struct yoke_address_space *space) {
    *space = (struct yoke_address_space){0};
    TAILQ_INIT(&space->settled);
    TAILQ_INIT(&space->used);
    TAILQ_INIT(&space->released);
    TAILQ_INIT(&space->visits);
}

void yoke_space_add(struct yoke_address_space *space, struct yoke_store *store) {
    if (store->tenancy.space)
        return;
    yoke_scheduler_lock();
    if (!store->tenancy.space) {
        TAILQ_INSERT_TAIL(&space->used, store, tenancy.link);
        store->tenancy.is_listed = store->tenancy.is_used = true;
        store->tenancy.follows = space->planned_count;
        store->tenancy.space = space;
        space->largest_size = yoke_max(space->largest_size, store->size);
    }
    yoke_scheduler_unlock();
}

static void unlist(struct yoke_store *store) {
    struct yoke_address_space *space = store->tenancy.space;
    if (store->tenancy.is_listed)
        TAILQ_REMOVE(store->tenancy.is_used ? &space->used : &space->settled, store, tenancy.link);
    store->tenancy.is_listed = false;
}

static void relist(struct yoke_store *store, bool is_used) {
    struct yoke_address_space *space = store->tenancy.space;
    unlist(store);
    TAILQ_INSERT_TAIL(is_used ? &space->used : &space->settled, store, tenancy.link);
    store->tenancy.is_listed = true;
    store->tenancy.is_used = is_used;
}

static void keep_for_visits(struct yoke_address_space *space, struct yoke_store *store) {
    store->tenancy.kept_until = space->enqueued_count;
    TAILQ_INSERT_TAIL(&space->released, store, tenancy.released_link);
}

/* Unlocks. A released store stays listed for the visits before its release, and then alive for those that
 * may have found it listed. */
static void let_go_locked(struct yoke_address_space *space) {
    struct yoke_store_list gone = TAILQ_HEAD_INITIALIZER(gone);
    const struct yoke_visit *oldest = TAILQ_FIRST(&space->visits);
    for (struct yoke_store *store; (store = TAILQ_FIRST(&space->released)) &&
                                   (!oldest || store->tenancy.kept_until < oldest->serial);) {
        TAILQ_REMOVE(&space->released, store, tenancy.released_link);
        if (store->tenancy.is_listed)
            keep_for_visits(space, store);
        else
            TAILQ_INSERT_TAIL(&gone, store, tenancy.released_link);
        unlist(store);
    }
    yoke_scheduler_unlock();
    for (struct yoke_store *store = TAILQ_FIRST(&gone), *next; store; store = next) {
        next = TAILQ_NEXT(store, tenancy.released_link);
        yoke_store_release(store);
    }
}

void yoke_space_release(struct yoke_store *store) {
    struct yoke_address_space *space = store->tenancy.space;
    if (!space) {
        yoke_store_release(store);
        return;
    }
    yoke_scheduler_lock();
    keep_for_visits(space, store);
    let_go_locked(space);
}

void yoke_visit_begin(struct yoke_visit *visit, struct yoke_address_space *space) {
    *visit = (struct yoke_visit){0};
    if (!space->largest_size)
        return;
    yoke_scheduler_lock();
    if (!TAILQ_EMPTY(&space->settled) || !TAILQ_EMPTY(&space->used)) {
        *visit = (struct yoke_visit){space, .serial = ++space->enqueued_count};
        TAILQ_INSERT_TAIL(&space->visits, visit, link);
    }
    yoke_scheduler_unlock();
}

void yoke_visit_end(struct yoke_visit *visit) {
    if (!visit->space)
        return;
    yoke_scheduler_lock();
    TAILQ_REMOVE(&visit->space->visits, visit, link);
    let_go_locked(visit->space);
}

/* The space's own address stands for all its bytes: visits write it. */
static struct yoke_range token_of(const struct yoke_address_space *space) {
    return (struct yoke_range){(uintptr_t)space, (uintptr_t)space + 1};
}

static struct yoke_range host_addresses_of(const struct yoke_store *store) {
    return (struct yoke_range){store->replicas[0].address, store->replicas[0].address + store->size};
}

void yoke_step_visits(struct yoke_step *step, const struct yoke_address_space *space) {
    yoke_step_touches(step, yoke_host_node(), token_of(space), true);
}

bool yoke_space_has_reserved(const struct yoke_address_space *space) {
    const struct yoke_store *store = TAILQ_FIRST(&space->used);
    while (store && !store->is_reserved)
        store = TAILQ_NEXT(store, tenancy.link);
    return store || space->is_reserved;
}

/* A step that stands for the visits so far, to all that will touch this store. */
static cl_int follow_visits(struct yoke_task *task, struct yoke_store *store) {
    const struct yoke_address_space *space = store->tenancy.space;
    if (store->tenancy.follows == space->planned_count || TAILQ_EMPTY(&space->visits))
        return CL_SUCCESS;
    struct yoke_step *step = yoke_step_create(task, NULL);
    if (!step)
        return CL_OUT_OF_HOST_MEMORY;
    yoke_step_touches(step, yoke_host_node(), token_of(space), false);
    yoke_step_touches(step, yoke_host_node(), host_addresses_of(store), true);
    cl_int status = yoke_step_commit(step);
    store->tenancy.follows = status == CL_SUCCESS ? space->planned_count : 0;
    return status;
}

cl_int yoke_space_note_use(struct yoke_task *task, struct yoke_store *store) {
    if (yoke_store_is_reserved(store))
        return YOKE_PLAN_LATER;
    if (!store || !store->tenancy.space)
        return CL_SUCCESS;
    assert(store->tenancy.is_listed);
    if (!store->tenancy.is_used)
        relist(store, true);
    cl_int status = follow_visits(task, store);
    return status == CL_SUCCESS ? yoke_paging_shut(task, store) : status;
}

void yoke_space_list_unreached(struct yoke_address_space *space, const struct yoke_node *node,
                               struct yoke_bytes *out_stores) {
    for (struct yoke_store *store = TAILQ_FIRST(&space->settled), *next;
         store && !(space->reachers >> node->index & 1); store = next) {
        next = TAILQ_NEXT(store, tenancy.link);
        if (!yoke_store_is_reached(store, node))
            relist(store, true);
    }
    space->reachers |= UINT64_C(1) << node->index;
    for (struct yoke_store *store = TAILQ_FIRST(&space->used); store; store = TAILQ_NEXT(store, tenancy.link))
        if (!yoke_store_is_reached(store, node))
            yoke_bytes_append(out_stores, (const void *)&store, sizeof(void *));
}

cl_int yoke_space_settle(struct yoke_address_space *space, struct yoke_task *task) {
    /* A command that failed after it was settled may have poisoned any of them. */
    uint64_t failure_count = yoke_graph_failure_count() + yoke_graph_failed_count();
    while (space->failure_count != failure_count && !TAILQ_EMPTY(&space->settled))
        relist(TAILQ_FIRST(&space->settled), true);
    space->failure_count = failure_count;
    cl_int status = CL_SUCCESS;
    for (struct yoke_store *store = TAILQ_FIRST(&space->used); store && status == CL_SUCCESS;
         store = TAILQ_NEXT(store, tenancy.link)) {
        struct yoke_region whole = yoke_store_whole(store);
        status = yoke_check_bytes(task, store, &whole);
        if (status == CL_SUCCESS)
            status = yoke_bring_to_host(task, store, &whole, true, true);
        if (status == CL_SUCCESS)
            status = yoke_paging_open(task, store);
    }
    if (status != CL_SUCCESS)
        return status;
    space->planned_count++;
    if (TAILQ_EMPTY(&space->used))
        return CL_SUCCESS;
    /* It stands for all that has touched them, to this visit and later ones. */
    struct yoke_step *step = yoke_step_create(task, NULL);
    if (!step)
        return CL_OUT_OF_HOST_MEMORY;
    for (struct yoke_store *store = TAILQ_FIRST(&space->used); store; store = TAILQ_NEXT(store, tenancy.link))
        yoke_step_follows(step, yoke_host_node(), host_addresses_of(store));
    yoke_step_visits(step, space);
    status = yoke_step_commit(step);
    for (struct yoke_store *store; status == CL_SUCCESS && (store = TAILQ_FIRST(&space->used));) {
        for (unsigned i = 1; i < yoke_node_count(); i++)
            space->reachers &= ~((uint64_t)!yoke_store_is_reached(store, yoke_node_at(i)) << i);
        relist(store, false);
    }
    return status;
}
