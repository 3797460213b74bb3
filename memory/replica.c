/* A store's memory: its replicas' allocation, pinning and eviction. */
#include <sched.h>
#include <stdlib.h>

#include "core/base/arithmetic.h"
#include "core/base/lock.h"
#include "memory/fills.h"
#include "memory/store.h"

/* From here on a copy is long enough to gain from pinning. */
enum { SMALLEST_PINNED = 64 << 10 };
/* Pinning costs about as much as copying twice, so a replica is pinned when it has crossed that often. */
enum { CROSSINGS_TO_PIN = 2 };

struct yoke_store *yoke_store_create(uint64_t size, void *host_memory) {
    struct yoke_store *store = calloc(1, sizeof *store + yoke_node_count() * sizeof *store->replicas);
    if (!store)
        return NULL;
    static _Atomic uint64_t store_count;
    store->serial = ++store_count;
    store->size = size;
    store->holds = 1;
    store->keeps_host_replica = store->borrows_host_memory = host_memory;
    store->replicas[0].address = (uintptr_t)host_memory;
    *(host_memory ? &store->replicas[0].valid : &store->unwritten) = yoke_store_whole(store);
    return store;
}

static void unlist_locked(struct yoke_node *node, struct yoke_replica *replica) {
    if (replica->link.tqe_prev)
        TAILQ_REMOVE(&node->residents, replica, link);
    replica->link.tqe_prev = NULL;
}

static void list_locked(struct yoke_node *node, struct yoke_replica *replica) {
    replica->listed_at = replica->used_at;
    TAILQ_INSERT_TAIL(&node->residents, replica, link);
}

static void end_backup_locked(struct yoke_store *store) {
    if (store->has_backup)
        yoke_host_node()->backed_up -= yoke_block_size(store->size);
    store->has_backup = false;
    unlist_locked(yoke_host_node(), &store->replicas[0]);
}

static void keep_host_replica(struct yoke_store *store) {
    if (store->keeps_host_replica)
        return;
    yoke_lock(&yoke_host_node()->lock, YOKE_NODE_LOCK);
    end_backup_locked(store);
    store->keeps_host_replica = true;
    yoke_unlock(&yoke_host_node()->lock, YOKE_NODE_LOCK);
}

static struct yoke_vacancy take_replica(struct yoke_store *store, struct yoke_node *node) {
    struct yoke_vacancy vacancy = {node, atomic_exchange(&store->replicas[node->index].address, 0),
                                   store->size, 0};
    struct yoke_range extent = store->replicas[node->index].extent;
    if (node->device && vacancy.address)
        vacancy = (struct yoke_vacancy){node, vacancy.address + extent.begin, extent.end - extent.begin, 0};
    vacancy.address = !node->device && store->view ? store->view : vacancy.address; /* It is only unpinned. */
    for (unsigned i = 1; !node->device && i < yoke_node_count(); i++)
        vacancy.reachers |= (uint64_t)atomic_exchange(&store->replicas[i].reaches_host, false) << i;
    yoke_region_finish(&store->replicas[node->index].valid);
    return vacancy;
}

static void unpin(struct yoke_vacancy vacancy) {
    YOKE_ASSERT_UNLOCKED();
    for (unsigned i = 1; i < yoke_node_count(); i++)
        if (vacancy.reachers >> i & 1)
            yoke_node_at(i)->device->module->forget_host_memory(yoke_node_at(i)->device, vacancy.address);
}

void yoke_vacancy_release(struct yoke_vacancy vacancy) {
    unpin(vacancy);
    if (vacancy.address)
        yoke_node_release(vacancy.node, vacancy.address, vacancy.size);
}

void yoke_store_set_leave(struct yoke_store_set *set, uint64_t bytes) {
    if (!set)
        return;
    set->bytes -= bytes;
    if (!--set->holds)
        free(set);
}

void yoke_store_release(struct yoke_store *store) {
    if (!store || --store->holds)
        return;
    for (unsigned i = 0; i < yoke_node_count(); i++) {
        struct yoke_node *node = yoke_node_at(i);
        struct yoke_vacancy vacancy = take_replica(store, node);
        (node->device || !store->borrows_host_memory ? yoke_vacancy_release : unpin)(vacancy);
        /* Only now: while it is listed, a search for room knows that some is about to come. */
        if (vacancy.address && node->device) {
            yoke_lock(&node->lock, YOKE_NODE_LOCK);
            unlist_locked(node, &store->replicas[i]);
            yoke_unlock(&node->lock, YOKE_NODE_LOCK);
        } else if (vacancy.address) {
            keep_host_replica(store);
        }
        yoke_region_finish(&store->replicas[i].wanted);
        yoke_region_finish(&store->replicas[i].received);
    }
    yoke_store_set_leave(store->access.set, store->size);
    yoke_fills_finish(store);
    yoke_region_finish(&store->unwritten);
    yoke_region_finish(&store->poisoned);
    if (store->farewell)
        store->farewell(store->owner);
    free(store);
}

static void adopt_locked(struct yoke_store *store, struct yoke_node *node, uint64_t address,
                         struct yoke_range extent) {
    struct yoke_replica *replica = &store->replicas[node->index];
    replica->extent = extent;
    replica->address = address - extent.begin;
    if (node->device || !store->keeps_host_replica)
        list_locked(node, replica);
    if (!node->device && !store->keeps_host_replica) {
        store->has_backup = true;
        node->backed_up += yoke_block_size(store->size);
    }
}

cl_int yoke_store_allocate(struct yoke_store *store, struct yoke_node *node, struct yoke_range extent) {
    struct yoke_replica *replica = &store->replicas[node->index];
    if (replica->address)
        return CL_SUCCESS;
    uint64_t fresh = 0;
    bool is_zero = false;
    cl_int status = yoke_node_allocate(node, extent.end - extent.begin, &fresh, &is_zero);
    if (status != CL_SUCCESS)
        return status;
    yoke_lock(&node->lock, YOKE_NODE_LOCK);
    bool is_first = !replica->address;
    if (is_first) {
        replica->was_zero = is_zero;
        adopt_locked(store, node, fresh, extent);
    }
    yoke_unlock(&node->lock, YOKE_NODE_LOCK);
    if (!is_first)
        yoke_node_release(node, fresh, extent.end - extent.begin);
    return CL_SUCCESS;
}

cl_int yoke_store_address(struct yoke_store *store, struct yoke_node *node, uint64_t *out_address) {
    if (!node->device)
        keep_host_replica(store);
    cl_int status = yoke_store_allocate(store, node, (struct yoke_range){0, store->size});
    if (status == CL_SUCCESS)
        *out_address = store->replicas[node->index].address;
    return status;
}

uint64_t yoke_store_backup_address(struct yoke_store *store) {
    yoke_store_allocate(store, yoke_host_node(), (struct yoke_range){0, store->size});
    return store->replicas[0].address;
}

static bool hold_unless_going(struct yoke_store *store) {
    for (unsigned holds = store->holds; holds;)
        if (atomic_compare_exchange_weak(&store->holds, &holds, holds + 1))
            return true;
    return false;
}

/* One that has been used since it was listed goes to the back, so a use costs no more than a store. */
static struct yoke_store *find_victim(struct yoke_node *node, uint64_t now, bool *out_one_is_going) {
    struct yoke_store *victim = NULL;
    *out_one_is_going = false;
    yoke_lock(&node->lock, YOKE_NODE_LOCK);
    for (struct yoke_replica *replica = TAILQ_FIRST(&node->residents), *next; replica && !victim;
         replica = next) {
        next = TAILQ_NEXT(replica, link);
        struct yoke_store *store = YOKE_OWNER(replica - node->index, struct yoke_store, replicas);
        if (replica->used_at == now || store->keepers || (!node->device && store->is_being_pinned))
            continue;
        if (replica->used_at > replica->listed_at && next) {
            unlist_locked(node, replica);
            list_locked(node, replica);
        } else if (hold_unless_going(store)) {
            unlist_locked(node, replica);
            victim = store;
        } else {
            *out_one_is_going = true;
        }
    }
    yoke_unlock(&node->lock, YOKE_NODE_LOCK);
    return victim;
}

struct yoke_store *yoke_store_choose_victim(struct yoke_node *node, uint64_t now) {
    for (bool one_is_going;; sched_yield()) {
        struct yoke_store *victim = find_victim(node, now, &one_is_going);
        if (victim || !one_is_going)
            return victim;
    }
}

bool yoke_store_make_victim(struct yoke_store *store, struct yoke_node *node) {
    if (store->keepers)
        return false;
    store->holds++;
    yoke_lock(&node->lock, YOKE_NODE_LOCK);
    unlist_locked(node, &store->replicas[node->index]);
    yoke_unlock(&node->lock, YOKE_NODE_LOCK);
    return true;
}

struct yoke_vacancy yoke_store_vacate(struct yoke_store *store, struct yoke_node *node) {
    if (node->device) {
        if (store->access.home == node)
            store->access.home = yoke_host_node();
        return take_replica(store, node);
    }
    struct yoke_vacancy vacancy = {0};
    yoke_lock(&node->lock, YOKE_NODE_LOCK);
    if (store->has_backup) {
        end_backup_locked(store);
        vacancy = take_replica(store, node);
        store->access.crossed = 0;
    }
    yoke_unlock(&node->lock, YOKE_NODE_LOCK);
    return vacancy;
}

bool yoke_store_is_reached(const struct yoke_store *store, const struct yoke_node *node) {
    return !node->device || !node->device->module->reach_host_memory ||
           store->replicas[node->index].reaches_host;
}

cl_int yoke_store_reach(struct yoke_store *store, struct yoke_node *node) {
    if (yoke_store_is_reached(store, node))
        return CL_SUCCESS;
    YOKE_ASSERT_UNLOCKED();
    yoke_preparation_count++;
    uint64_t padding = !store->borrows_host_memory || store->borrows_padding ? YOKE_PADDING : 0;
    cl_int status = node->device->module->reach_host_memory(
        node->device, yoke_store_address_in_place(store) - padding, store->size + 2 * padding);
    if (status == CL_SUCCESS && atomic_exchange(&store->replicas[node->index].reaches_host, true))
        node->device->module->forget_host_memory(node->device, yoke_store_address_in_place(store));
    return status == YOKE_REACHED_FOR_NOW ? CL_SUCCESS : status;
}

bool yoke_store_can_pin(const struct yoke_store *store) {
    return !store->borrows_host_memory && store->size >= SMALLEST_PINNED;
}

void yoke_store_pin(struct yoke_store *store, struct yoke_node *node) {
    if (yoke_store_can_pin(store))
        yoke_store_reach(store, node);
}

/* One attempt is made, as the count passes the mark: a failure would only be repeated. */
void yoke_store_count_crossing(struct yoke_store *store, struct yoke_node *far, uint64_t bytes,
                               struct yoke_mover *mover) {
    uint64_t mark = store->access.is_mapped ? 0 : CROSSINGS_TO_PIN * store->size;
    if (store->access.crossed != UINT64_MAX && (store->access.crossed += bytes) > mark) {
        store->access.crossed = UINT64_MAX;
        if (yoke_store_can_pin(store) && !yoke_store_is_reached(store, far))
            mover->pin(mover, store, far);
    }
}
