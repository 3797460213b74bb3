#include "memory/store.h"

#include <sched.h>
#include <stdlib.h>

#include "core/base/arithmetic.h"
#include "memory/copier.h"

/* On one node. It is room for a split of a few dozen arrays in one buffer, with their halos. Every command on
 * a store costs time in proportion to its boxes. */
enum { MOST_BOXES = 96 };
/* From here on a copy is long enough to gain from pinning. */
enum { SMALLEST_PINNED = 64 << 10 };
/* Pinning costs about as much as copying twice, so a replica is pinned when it has crossed that often. */
enum { CROSSINGS_TO_PIN = 2 };

static cl_int status_of(const struct yoke_region *set) {
    return set->failed ? CL_OUT_OF_HOST_MEMORY : CL_SUCCESS;
}

struct yoke_store *yoke_store_create(uint64_t size, void *host_memory) {
    struct yoke_store *store = calloc(1, sizeof *store + yoke_node_count() * sizeof *store->replicas);
    if (!store)
        return NULL;
    store->size = size;
    store->holds = 1;
    store->borrows_host_memory = host_memory;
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

void yoke_store_release(struct yoke_store *store) {
    if (!store || --store->holds)
        return;
    /* The host's replica goes last, as devices may reach it. */
    for (unsigned i = yoke_node_count(); i--;) {
        struct yoke_replica *replica = &store->replicas[i];
        struct yoke_node *node = yoke_node_at(i);
        if (replica->reaches_host)
            node->device->module->forget_host_memory(node->device, store->replicas[0].address);
        if (replica->address && (node->device || !store->borrows_host_memory))
            yoke_node_release(node, replica->address, store->size);
        /* Only now: while it is listed, a search for room knows that some is about to come. */
        if (replica->address && node->device) {
            pthread_mutex_lock(&node->lock);
            unlist_locked(node, replica);
            pthread_mutex_unlock(&node->lock);
        }

        yoke_region_finish(&replica->valid);
        yoke_region_finish(&replica->wanted);
    }
    yoke_region_finish(&store->unwritten);
    yoke_region_finish(&store->spoiled);
    if (store->farewell)
        store->farewell(store->owner);
    free(store);
}

cl_int yoke_store_address(struct yoke_store *store, struct yoke_node *node, uint64_t *out_address) {
    struct yoke_replica *replica = &store->replicas[node->index];
    if (!replica->address) {
        uint64_t fresh = 0;
        uint64_t none = 0;
        bool is_zero = false;
        cl_int status = yoke_node_allocate(node, store->size, &fresh, &is_zero);
        if (status != CL_SUCCESS)
            return status;
        if (!atomic_compare_exchange_strong(&replica->address, &none, fresh)) {
            yoke_node_release(node, fresh, store->size);
        } else if (!node->device) {
            replica->was_zero = is_zero;
        } else {
            pthread_mutex_lock(&node->lock);
            list_locked(node, replica);
            pthread_mutex_unlock(&node->lock);
        }
    }
    *out_address = replica->address;
    return CL_SUCCESS;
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
    pthread_mutex_lock(&node->lock);
    for (struct yoke_replica *replica = TAILQ_FIRST(&node->residents), *next; replica && !victim;
         replica = next) {
        next = TAILQ_NEXT(replica, link);
        struct yoke_store *store = YOKE_OWNER(replica - node->index, struct yoke_store, replicas);
        if (replica->used_at == now)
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
    pthread_mutex_unlock(&node->lock);
    return victim;
}

struct yoke_store *yoke_store_choose_victim(struct yoke_node *node, uint64_t now) {
    for (bool one_is_going;; sched_yield()) {
        struct yoke_store *victim = find_victim(node, now, &one_is_going);
        if (victim || !one_is_going)
            return victim;
    }
}

uint64_t yoke_store_vacate(struct yoke_store *store, struct yoke_node *node) {
    yoke_region_finish(&store->replicas[node->index].valid);
    if (store->habits.home == node)
        store->habits.home = yoke_host_node();
    return atomic_exchange(&store->replicas[node->index].address, 0);
}

cl_int yoke_store_initialise(struct yoke_store *store, struct yoke_strip *strips, size_t count) {
    uint64_t base = 0;
    cl_int status = yoke_store_address(store, yoke_host_node(), &base);
    if (status != CL_SUCCESS)
        return status;
    for (size_t i = 0; i < count; i++)
        strips[i].to += base;
    yoke_copier_copy_now(strips, count, store->size);
    yoke_region_finish(&store->unwritten);
    yoke_region_add(&store->replicas[0].valid, 0, store->size);
    return status_of(&store->replicas[0].valid);
}

cl_int yoke_store_reach(struct yoke_store *store, struct yoke_node *node) {
    if (!node->device || !node->device->module->reach_host_memory ||
        store->replicas[node->index].reaches_host)
        return CL_SUCCESS;
    uint64_t padding = !store->borrows_host_memory || store->borrows_padding ? YOKE_PADDING : 0;
    cl_int status = node->device->module->reach_host_memory(
        node->device, store->replicas[0].address - padding, store->size + 2 * padding);
    if (status == CL_SUCCESS && atomic_exchange(&store->replicas[node->index].reaches_host, true))
        node->device->module->forget_host_memory(node->device, store->replicas[0].address);
    return status;
}

bool yoke_store_can_pin(const struct yoke_store *store) {
    return !store->borrows_host_memory && store->size >= SMALLEST_PINNED;
}

void yoke_store_pin(struct yoke_store *store, struct yoke_node *node) {
    if (yoke_store_can_pin(store))
        yoke_store_reach(store, node);
}

static struct yoke_bytes strips_of(const struct yoke_region *ranges, uint64_t to_base, uint64_t from_base) {
    struct yoke_bytes strips = {0};
    for (size_t i = 0; i < ranges->count; i++) {
        struct yoke_runs runs = yoke_region_at(ranges, i);
        struct yoke_strip strip = {
            to_base + runs.start, from_base + runs.start, runs.width, runs.count, runs.pitch, runs.pitch};
        if (runs.count == 1)
            yoke_strips_add(&strips, strip.to, strip.from, strip.width);
        else
            yoke_bytes_append(&strips, &strip, sizeof strip);
    }
    return strips;
}

cl_int yoke_move_region(struct yoke_mover *mover, struct yoke_node *to, uint64_t to_base,
                        struct yoke_node *from, uint64_t from_base, const struct yoke_region *ranges) {
    if (!ranges->count || ranges->failed)
        return status_of(ranges);
    struct yoke_bytes strips = strips_of(ranges, to_base, from_base);
    return mover->move(mover, to, from, &strips);
}

cl_int yoke_store_share(struct yoke_store *store, struct yoke_node *node, const struct yoke_region *ranges) {
    yoke_region_unite(&store->replicas[node->index].valid, ranges);
    return status_of(&store->replicas[node->index].valid);
}

/* One attempt is made, as the count passes the mark: a failure would only be repeated. */
void yoke_store_count_crossing(struct yoke_store *store, struct yoke_node *far, uint64_t bytes) {
    uint64_t mark = store->habits.is_mapped ? 0 : CROSSINGS_TO_PIN * store->size;
    if (store->habits.crossed != UINT64_MAX && (store->habits.crossed += bytes) > mark) {
        store->habits.crossed = UINT64_MAX;
        yoke_store_pin(store, far);
    }
}

static cl_int replicate(struct yoke_store *store, struct yoke_node *to, struct yoke_node *from,
                        const struct yoke_region *ranges, struct yoke_mover *mover) {
    if (!ranges->count)
        return status_of(ranges);
    uint64_t address = 0;
    cl_int status = yoke_store_address(store, to, &address);
    if (status == CL_SUCCESS && (!to->device || !from->device))
        yoke_store_count_crossing(store, to->device ? to : from, yoke_region_size(ranges));
    mover->replicated = store;
    if (status == CL_SUCCESS)
        status = yoke_move_region(mover, to, address, from, store->replicas[from->index].address, ranges);
    mover->replicated = NULL;
    return status == CL_SUCCESS ? yoke_store_share(store, to, ranges) : status;
}

static bool reaches(const struct yoke_node *node, const struct yoke_node *other) {
    const struct yoke_module *module = node->device ? node->device->module : NULL;
    return module && module == other->device->module && module->reaches &&
           module->reaches(node->device, other->device);
}

/* Copies to `to` what it lacks of `wanted` and `from` has. */
static cl_int pull(struct yoke_store *store, struct yoke_node *to, struct yoke_node *from,
                   const struct yoke_region *wanted, struct yoke_mover *mover) {
    struct yoke_region offered = {0};
    yoke_region_add_common(&offered, wanted, &store->replicas[from->index].valid);
    yoke_region_subtract(&offered, &store->replicas[to->index].valid);
    cl_int status = replicate(store, to, from, &offered, mover);
    yoke_region_finish(&offered);
    return status;
}

/* Each store finds out for itself, when it next needs to know where its bytes are. */
static void withdraw_lost(struct yoke_store *store) {
    for (unsigned i = 1; i < yoke_node_count(); i++) {
        const struct yoke_node *node = yoke_node_at(i);
        if (!node->device->is_lost || !store->replicas[i].valid.count)
            continue;
        yoke_store_retract(store, node, (struct yoke_runs){0, store->size, 1, 0});
        if (store->habits.home == node)
            store->habits.home = yoke_host_node();
    }
}

cl_int yoke_store_clear(struct yoke_store *store, struct yoke_node *node, const struct yoke_region *wanted,
                        struct yoke_mover *mover) {
    const struct yoke_replica *replica = &store->replicas[node->index];
    struct yoke_region ranges = {0};
    yoke_region_add_common(&ranges, wanted, &store->unwritten);
    yoke_region_subtract(&ranges, &replica->valid);
    uint64_t base = 0;
    cl_int status =
        ranges.count && !ranges.failed ? yoke_store_address(store, node, &base) : status_of(&ranges);
    if (base && !replica->was_zero) {
        struct yoke_bytes strips = strips_of(&ranges, base, base);
        mover->replicated = store;
        status = mover->clear(mover, node, &strips);
        mover->replicated = NULL;
    }
    if (base && status == CL_SUCCESS)
        status = yoke_store_share(store, node, &ranges);
    yoke_region_finish(&ranges);
    return status;
}

cl_int yoke_store_gather(struct yoke_store *store, struct yoke_node *node, const struct yoke_region *wanted,
                         struct yoke_mover *mover) {
    const struct yoke_region *valid = &store->replicas[node->index].valid;
    store->has_spare_on_host &= node->device != NULL;
    if (yoke_region_common_size(wanted, valid) == yoke_region_size(wanted))
        return status_of(wanted);
    withdraw_lost(store);
    cl_int status =
        store->unwritten.count ? yoke_store_clear(store, node, wanted, mover) : status_of(&store->unwritten);
    struct yoke_region missing = {0};
    yoke_region_unite(&missing, wanted);
    yoke_region_subtract(&missing, valid);
    /* Between two devices that do not reach each other, bytes go by way of the host. */
    for (unsigned i = 1; status == CL_SUCCESS && i < yoke_node_count(); i++) {
        struct yoke_node *other = yoke_node_at(i);
        if (other == node || !yoke_region_common_size(&missing, &store->replicas[i].valid))
            continue;
        status = pull(store, reaches(node, other) ? node : yoke_host_node(), other, &missing, mover);
        yoke_region_subtract(&missing, valid);
    }
    if (status == CL_SUCCESS && node->device)
        status = pull(store, node, yoke_host_node(), &missing, mover);
    yoke_region_finish(&missing);
    return status;
}

static cl_int keep_only_on(struct yoke_store *store, struct yoke_node *node,
                           const struct yoke_region *written) {
    store->has_spare_on_host &= node->device != NULL;
    if (store->unwritten.count)
        yoke_region_subtract(&store->unwritten, written);
    bool failed = store->unwritten.failed;
    for (unsigned i = 0; written->count && i < yoke_node_count(); i++) {
        struct yoke_region *valid = &store->replicas[i].valid;
        if (i == node->index)
            yoke_region_unite(valid, written);
        else if (valid->count)
            yoke_region_subtract(valid, written);
        failed |= valid->failed;
    }
    return failed ? CL_OUT_OF_HOST_MEMORY : CL_SUCCESS;
}

cl_int yoke_store_claim(struct yoke_store *store, struct yoke_node *node, const struct yoke_region *written) {
    if (store->spoiled.count)
        yoke_region_subtract(&store->spoiled, written);
    return keep_only_on(store, node, written);
}

void yoke_store_spoil(struct yoke_store *store, struct yoke_range offsets) {
    yoke_region_add(&store->spoiled, offsets.begin, offsets.end);
}

/* Whoever else still has them can be asked again. */
void yoke_store_retract(struct yoke_store *store, const struct yoke_node *node, struct yoke_runs offsets) {
    struct yoke_region view = {0};
    yoke_region_add_runs(&view, offsets);
    struct yoke_region lost = {0};
    yoke_region_add_common(&lost, &view, &store->replicas[node->index].valid);
    yoke_region_subtract(&store->replicas[node->index].valid, &view);
    for (unsigned i = 0; i < yoke_node_count(); i++)
        yoke_region_subtract(&lost, &store->replicas[i].valid);
    yoke_region_subtract(&lost, &store->unwritten);
    yoke_region_unite(&store->spoiled, &lost);
    yoke_region_finish(&lost);
    yoke_region_finish(&view);
}

cl_int yoke_store_check(struct yoke_store *store, const struct yoke_region *wanted) {
    withdraw_lost(store);
    bool is_spoiled = store->spoiled.failed
                          ? wanted->count
                          : store->spoiled.count && yoke_region_common_size(wanted, &store->spoiled);
    return is_spoiled
               ? yoke_fail(
                     CL_OUT_OF_RESOURCES,
                     "a command needs bytes that were lost with a device, or when an earlier one failed")
               : CL_SUCCESS;
}

cl_int yoke_store_coalesce(struct yoke_store *store, struct yoke_mover *mover) {
    size_t boxes = store->unwritten.count;
    for (unsigned i = 0; i < yoke_node_count(); i++)
        boxes = yoke_max(boxes, store->replicas[i].valid.count);
    if (boxes <= MOST_BOXES)
        return CL_SUCCESS;
    struct yoke_region whole = yoke_store_whole(store);
    struct yoke_node *node = yoke_store_holder(store, &whole);
    /* What the program may be writing in place has to stay valid there, or a later copy would land on it. */
    if (store->has_been_mapped || store->borrows_host_memory || (node->device && node->device->is_lost))
        node = yoke_host_node();
    uint64_t address = 0;
    cl_int status = yoke_store_address(store, node, &address);
    if (status == CL_SUCCESS)
        status = yoke_store_gather(store, node, &whole, mover);
    return status == CL_SUCCESS ? keep_only_on(store, node, &whole) : status;
}

uint64_t yoke_store_pitch(const struct yoke_store *store) {
    uint64_t pitch = 0;
    for (unsigned i = 0; !pitch && i < yoke_node_count(); i++)
        pitch = store->replicas[i].valid.pitch;
    return pitch;
}

uint64_t yoke_store_missing(const struct yoke_store *store, const struct yoke_node *node,
                            const struct yoke_region *wanted) {
    uint64_t lacking =
        yoke_region_size(wanted) - yoke_region_common_size(wanted, &store->replicas[node->index].valid);
    uint64_t elsewhere = 0;
    for (unsigned i = 0; lacking && i < yoke_node_count(); i++)
        if (i != node->index)
            elsewhere += yoke_region_common_size(wanted, &store->replicas[i].valid);
    if (elsewhere && store->unwritten.count)
        lacking =
            yoke_min(lacking, yoke_region_size(wanted) - yoke_region_common_size(wanted, &store->unwritten));
    return yoke_min(lacking, elsewhere);
}

struct yoke_node *yoke_store_holder(const struct yoke_store *store, const struct yoke_region *wanted) {
    struct yoke_node *holder = store->habits.home ? store->habits.home : yoke_host_node();
    uint64_t most = yoke_region_common_size(wanted, &store->replicas[holder->index].valid);
    for (unsigned i = 0; i < yoke_node_count(); i++) {
        uint64_t held = yoke_region_common_size(wanted, &store->replicas[i].valid);
        if (held > most) {
            most = held;
            holder = yoke_node_at(i);
        }
    }
    return holder;
}

struct yoke_node *yoke_store_locate(const struct yoke_store *store, uint64_t position, uint64_t *out_until) {
    *out_until = UINT64_MAX;
    if (store->unwritten.count && yoke_region_holds(&store->unwritten, position, out_until))
        return NULL;
    for (unsigned i = 0; i < yoke_node_count(); i++) {
        uint64_t until = 0;
        bool holds = yoke_region_holds(&store->replicas[i].valid, position, &until);
        *out_until = yoke_min(*out_until, until);
        if (holds)
            return yoke_node_at(i);
    }
    return NULL;
}
