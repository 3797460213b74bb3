#include "memory/store.h"

#include <stdlib.h>

#include "core/base/arithmetic.h"
#include "memory/crew.h"

/* Room for a few column-wise splits. Every command on a store costs time in proportion to its fragments. */
enum { MOST_FRAGMENTS = 1 << 15 };

static cl_int status_of(const struct yoke_ranges *set) {
    return set->failed ? CL_OUT_OF_HOST_MEMORY : CL_SUCCESS;
}

struct yoke_store *yoke_store_create(uint64_t size, void *host_memory) {
    struct yoke_store *store = calloc(1, sizeof *store + yoke_node_count() * sizeof *store->replicas);
    if (!store)
        return NULL;
    store->size = size;
    store->borrows_host_memory = host_memory;
    store->replicas[0].address = (uintptr_t)host_memory;
    /* With nowhere else to be, the bytes are valid here for good, and never fragment. */
    if (host_memory || yoke_node_count() == 1)
        yoke_ranges_add(&store->replicas[0].valid, 0, size);
    if (!store->replicas[0].valid.failed)
        return store;
    yoke_store_destroy(store);
    return NULL;
}

void yoke_store_destroy(struct yoke_store *store) {
    for (unsigned i = 0; store && i < yoke_node_count(); i++) {
        struct yoke_replica *replica = &store->replicas[i];
        struct yoke_device *device = yoke_node_at(i)->device;
        if (replica->reaches_host)
            device->module->forget_host_memory(device, store->replicas[0].address);
        if (replica->address && (i > 0 || !store->borrows_host_memory))
            yoke_node_release(yoke_node_at(i), replica->address, store->size);
        yoke_ranges_finish(&replica->valid);
    }
    free(store);
}

cl_int yoke_store_address(struct yoke_store *store, struct yoke_node *node, uint64_t *out_address) {
    struct yoke_replica *replica = &store->replicas[node->index];
    if (!replica->address) {
        uint64_t fresh = 0;
        uint64_t none = 0;
        cl_int status = yoke_node_allocate(node, store->size, &fresh);
        if (status != CL_SUCCESS)
            return status;
        if (!atomic_compare_exchange_strong(&replica->address, &none, fresh))
            yoke_node_release(node, fresh, store->size);
    }
    *out_address = replica->address;
    return CL_SUCCESS;
}

cl_int yoke_store_initialise(struct yoke_store *store, struct yoke_strip *strips, size_t count) {
    uint64_t base = 0;
    cl_int status = yoke_store_address(store, yoke_host_node(), &base);
    if (status != CL_SUCCESS)
        return status;
    for (size_t i = 0; i < count; i++)
        strips[i].to += base;
    yoke_crew_copy(&(struct yoke_copy){.strips = strips, .strip_count = count, .size = store->size});
    yoke_ranges_add(&store->replicas[0].valid, 0, store->size);
    return status_of(&store->replicas[0].valid);
}

cl_int yoke_store_reach(struct yoke_store *store, struct yoke_node *node) {
    if (!node->device || !node->device->module->reach_host_memory ||
        store->replicas[node->index].reaches_host)
        return CL_SUCCESS;
    cl_int status =
        node->device->module->reach_host_memory(node->device, store->replicas[0].address, store->size);
    store->replicas[node->index].reaches_host = status == CL_SUCCESS;
    return status;
}

static cl_int replicate(struct yoke_store *store, struct yoke_node *to, struct yoke_node *from,
                        const struct yoke_ranges *ranges, struct yoke_mover *mover) {
    uint64_t address = 0;
    cl_int status = ranges->count ? yoke_store_address(store, to, &address) : CL_SUCCESS;
    if (status != CL_SUCCESS || !ranges->count || ranges->failed)
        return status != CL_SUCCESS ? status : status_of(ranges);
    struct yoke_bytes strips = {0};
    for (const struct yoke_range *range = ranges->items; range < ranges->items + ranges->count; range++)
        yoke_strips_add(&strips, address + range->begin, store->replicas[from->index].address + range->begin,
                        range->end - range->begin);
    status = mover->move(mover, to, from, &strips);
    if (status != CL_SUCCESS)
        return status;
    yoke_ranges_unite(&store->replicas[to->index].valid, ranges);
    return status_of(&store->replicas[to->index].valid);
}

/* Copies to `to` what it lacks of `wanted` and `from` has. */
static cl_int pull(struct yoke_store *store, struct yoke_node *to, struct yoke_node *from,
                   const struct yoke_ranges *wanted, struct yoke_mover *mover) {
    struct yoke_ranges offered = {0};
    yoke_ranges_add_common(&offered, wanted, &store->replicas[from->index].valid);
    yoke_ranges_subtract(&offered, &store->replicas[to->index].valid);
    cl_int status = replicate(store, to, from, &offered, mover);
    yoke_ranges_finish(&offered);
    return status;
}

cl_int yoke_store_gather(struct yoke_store *store, struct yoke_node *node, const struct yoke_ranges *wanted,
                         struct yoke_mover *mover) {
    const struct yoke_ranges *valid = &store->replicas[node->index].valid;
    if (yoke_ranges_common_size(wanted, valid) == yoke_ranges_size(wanted))
        return status_of(wanted);
    struct yoke_ranges missing = {0};
    yoke_ranges_unite(&missing, wanted);
    yoke_ranges_subtract(&missing, valid);
    /* Between two devices, bytes go by way of the host. */
    cl_int status = CL_SUCCESS;
    for (unsigned i = 1; status == CL_SUCCESS && i < yoke_node_count(); i++)
        if (i != node->index)
            status = pull(store, yoke_host_node(), yoke_node_at(i), &missing, mover);
    if (status == CL_SUCCESS && node->device)
        status = pull(store, node, yoke_host_node(), &missing, mover);
    yoke_ranges_finish(&missing);
    return status;
}

cl_int yoke_store_claim(struct yoke_store *store, struct yoke_node *node, const struct yoke_ranges *written) {
    bool failed = false;
    for (unsigned i = 0; written->count && i < yoke_node_count(); i++) {
        struct yoke_ranges *valid = &store->replicas[i].valid;
        if (i == node->index)
            yoke_ranges_unite(valid, written);
        else if (valid->count)
            yoke_ranges_subtract(valid, written);
        failed |= valid->failed;
    }
    return failed ? CL_OUT_OF_HOST_MEMORY : CL_SUCCESS;
}

cl_int yoke_store_tidy(struct yoke_store *store, struct yoke_mover *mover) {
    size_t fragments = 0;
    for (unsigned i = 0; i < yoke_node_count(); i++)
        fragments += store->replicas[i].valid.count;
    if (fragments <= MOST_FRAGMENTS)
        return CL_SUCCESS;
    struct yoke_ranges whole = yoke_ranges_view(&(struct yoke_range){0, store->size});
    cl_int status = yoke_store_gather(store, yoke_host_node(), &whole, mover);
    return status == CL_SUCCESS ? yoke_store_claim(store, yoke_host_node(), &whole) : status;
}

uint64_t yoke_store_missing(const struct yoke_store *store, const struct yoke_node *node,
                            const struct yoke_ranges *wanted) {
    uint64_t lacking =
        yoke_ranges_size(wanted) - yoke_ranges_common_size(wanted, &store->replicas[node->index].valid);
    uint64_t elsewhere = 0;
    for (unsigned i = 0; lacking && i < yoke_node_count(); i++)
        if (i != node->index)
            elsewhere += yoke_ranges_common_size(wanted, &store->replicas[i].valid);
    return yoke_min(lacking, elsewhere);
}

struct yoke_node *yoke_store_holder(const struct yoke_store *store, const struct yoke_ranges *wanted) {
    struct yoke_node *holder = store->habits.home ? store->habits.home : yoke_host_node();
    uint64_t most = yoke_ranges_common_size(wanted, &store->replicas[holder->index].valid);
    for (unsigned i = 0; i < yoke_node_count(); i++) {
        uint64_t held = yoke_ranges_common_size(wanted, &store->replicas[i].valid);
        if (held > most) {
            most = held;
            holder = yoke_node_at(i);
        }
    }
    return holder;
}

struct yoke_node *yoke_store_locate(const struct yoke_store *store, uint64_t position, uint64_t *out_until) {
    *out_until = UINT64_MAX;
    for (unsigned i = 0; i < yoke_node_count(); i++) {
        uint64_t until = 0;
        bool holds = yoke_ranges_holds(&store->replicas[i].valid, position, &until);
        *out_until = yoke_min(*out_until, until);
        if (holds)
            return yoke_node_at(i);
    }
    return yoke_host_node(); /* Never written: as good there as anywhere. */
}
