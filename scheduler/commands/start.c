#include "scheduler/commands/start.h"

#include <stdlib.h>

#include "core/base/account.h"
#include "core/base/clock.h"
#include "core/base/lock.h"
#include "scheduler/execute/moves.h"

/* Gigabytes cross a link in this time. A prefetch that takes longer is behind other commands, which may be
 * waiting for the program. */
enum { LONGEST_WAIT_NS = 250000000 };

struct yoke_prefetch {
    struct yoke_task task;
    struct yoke_store *store; /* Held. */
    struct yoke_node *node;
    TAILQ_ENTRY(yoke_prefetch) link;
};

/* Nothing is taken under it. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
/* All are changed under lock. */
static _Atomic yoke_members begun;
static yoke_members busy;         /* Starting, or beginning the prefetches that waited for that. */
static _Atomic uint64_t starting; /* Nodes, as bits. */
static TAILQ_HEAD(, yoke_prefetch) waiting = TAILQ_HEAD_INITIALIZER(waiting);
static unsigned under_way;

void yoke_start_members(yoke_members members) {
    YOKE_FOR_MEMBERS (member, members) {
        if (!member->device->module->warm_up)
            continue;
        yoke_members bit = 1U << member->index;
        yoke_lock(&lock, YOKE_LEAF_LOCK);
        if (!(begun & bit) && member->node->device) {
            starting |= UINT64_C(1) << member->node->index;
            busy |= bit;
        }
        begun |= bit;
        yoke_unlock(&lock, YOKE_LEAF_LOCK);
        member->device->module->warm_up(member->device);
    }
}

yoke_members yoke_first_to_start(yoke_members members) {
    enum yoke_policy policy = yoke_machine.settings->policy;
    yoke_members gpus = members & yoke_machine.gpus;
    return policy == YOKE_POLICY_SPLIT || policy == YOKE_POLICY_RANDOM ? members
                                                                       : members & ~(gpus & (gpus - 1));
}

yoke_members yoke_started_among(yoke_members members) {
    return yoke_first_to_start(members) | (members & begun);
}

bool yoke_is_starting(const struct yoke_node *node) {
    return starting >> node->index & 1;
}

/* By now a kernel or a map may have shown where the store belongs, or its room may have been taken. */
static cl_int plan(struct yoke_task *task) {
    const struct yoke_prefetch *prefetch = (struct yoke_prefetch *)task;
    struct yoke_store *store = prefetch->store;
    if (store->access.home || store->has_been_mapped || store->tenancy.space || store->is_reserved ||
        !yoke_store_covers(store, prefetch->node, (struct yoke_range){0, store->size}))
        return CL_SUCCESS;
    struct yoke_task_mover mover = yoke_mover_for(task, false);
    struct yoke_region whole = yoke_store_whole(store);
    store->has_spare_on_host = true;
    return yoke_store_gather(store, prefetch->node, &whole, &mover.base);
}

static void destroy(struct yoke_prefetch *prefetch) {
    yoke_store_release(prefetch->store);
    free(prefetch->task.reason);
    free(prefetch);
}

static void conclude(struct yoke_task *task) {
    destroy((struct yoke_prefetch *)task);
    yoke_lock(&lock, YOKE_LEAF_LOCK);
    under_way--;
    pthread_cond_broadcast(&changed);
    yoke_unlock(&lock, YOKE_LEAF_LOCK);
}

/* It has been counted as under way. */
static void begin(struct yoke_prefetch *prefetch) {
    uint64_t address = 0;
    if (prefetch->node->device->is_lost ||
        yoke_store_address(prefetch->store, prefetch->node, &address) != CL_SUCCESS) {
        conclude(&prefetch->task);
        return;
    }
    static struct yoke_task_queue queue;
    yoke_graph_add(&queue, &prefetch->task);
    yoke_graph_run();
}

void yoke_prefetch(struct yoke_store *store, yoke_members members, bool has_content) {
    if (!(members & yoke_machine.gpus))
        return;
    struct yoke_node *node = yoke_node_for_new(members, store->size);
    struct yoke_prefetch *prefetch =
        node->device && (has_content || yoke_is_starting(node)) ? malloc(sizeof *prefetch) : NULL;
    if (!prefetch)
        return;
    *prefetch = (struct yoke_prefetch){{.plan = plan, .done = conclude}, .store = store, .node = node};
    store->holds++;
    yoke_lock(&lock, YOKE_LEAF_LOCK);
    bool waits = yoke_is_starting(node);
    if (waits) {
        TAILQ_INSERT_TAIL(&waiting, prefetch, link);
        store->prefetch = prefetch;
    }
    under_way += !waits;
    yoke_unlock(&lock, YOKE_LEAF_LOCK);
    if (!waits)
        begin(prefetch);
}

static void unlist_locked(struct yoke_prefetch *prefetch) {
    TAILQ_REMOVE(&waiting, prefetch, link);
    prefetch->store->prefetch = NULL;
}

void yoke_prefetch_cancel(struct yoke_store *store) {
    if (!store->prefetch)
        return;
    yoke_lock(&lock, YOKE_LEAF_LOCK);
    struct yoke_prefetch *prefetch = store->prefetch;
    if (prefetch)
        unlist_locked(prefetch);
    yoke_unlock(&lock, YOKE_LEAF_LOCK);
    if (prefetch)
        destroy(prefetch);
}

static struct yoke_prefetch *take_ready_locked(void) {
    struct yoke_prefetch *prefetch = TAILQ_FIRST(&waiting);
    while (prefetch && yoke_is_starting(prefetch->node))
        prefetch = TAILQ_NEXT(prefetch, link);
    if (prefetch) {
        unlist_locked(prefetch);
        under_way++;
    }
    return prefetch;
}

/* A write that saw the node as starting was planned before these prefetches are. */
void yoke_member_started(struct yoke_device *device) {
    YOKE_ACCOUNT(YOKE_IN_START_UP);
    const struct yoke_member *member = yoke_machine.members;
    while (member->device != device)
        member++;
    yoke_lock(&lock, YOKE_LEAF_LOCK);
    starting &= ~(UINT64_C(1) << member->node->index);
    for (struct yoke_prefetch *prefetch; (prefetch = take_ready_locked());) {
        yoke_unlock(&lock, YOKE_LEAF_LOCK);
        begin(prefetch);
        yoke_lock(&lock, YOKE_LEAF_LOCK);
    }
    busy &= ~(1U << member->index);
    pthread_cond_broadcast(&changed);
    yoke_unlock(&lock, YOKE_LEAF_LOCK);
}

void yoke_await_start(yoke_members members) {
    YOKE_ACCOUNT(YOKE_IN_START_UP);
    yoke_lock(&lock, YOKE_LEAF_LOCK);
    while (busy & members)
        pthread_cond_wait(&changed, &lock);
    uint64_t ns = yoke_now_ns() + LONGEST_WAIT_NS;
    struct timespec deadline = {(time_t)(ns / 1000000000), (long)(ns % 1000000000)};
    while (under_way && pthread_cond_clockwait(&changed, &lock, CLOCK_MONOTONIC, &deadline) == 0)
        continue;
    yoke_unlock(&lock, YOKE_LEAF_LOCK);
}
