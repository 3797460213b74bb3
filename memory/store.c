/* Which of a store's bytes are valid where, and the copies that change that. */
#include "memory/store.h"

#include <assert.h>

#include "core/base/arithmetic.h"
#include "memory/copier.h"
#include "memory/fills.h"

/* On one node. It is room for a split of a few dozen arrays in one buffer, with their halos. Every command on
 * a store costs time in proportion to its boxes. */
enum { MOST_BOXES = 96 };

static cl_int status_of(const struct yoke_region *set) {
    return set->failed ? CL_OUT_OF_HOST_MEMORY : CL_SUCCESS;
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

static cl_int replicate(struct yoke_store *store, struct yoke_node *to, struct yoke_node *from,
                        const struct yoke_region *ranges, struct yoke_mover *mover) {
    if (!ranges->count)
        return status_of(ranges);
    uint64_t address = 0;
    cl_int status = yoke_store_address(store, to, &address);
    assert(status != CL_SUCCESS || yoke_store_covers(store, to, yoke_region_hull(ranges)));
    if (status == CL_SUCCESS && (!to->device || !from->device))
        yoke_store_count_crossing(store, to->device ? to : from, yoke_region_size(ranges), mover);
    mover->replicated = store;
    if (status == CL_SUCCESS)
        status = yoke_move_region(mover, to, address, from, store->replicas[from->index].address, ranges);
    mover->replicated = NULL;
    return status == CL_SUCCESS ? yoke_store_share(store, to, ranges) : status;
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

/* Takes from `missing` what `from` had before the exchange. So each byte comes straight from its owner, and
 * no GPU has to pass on what all the others need. */
static cl_int pull_in_exchange(struct yoke_store *store, struct yoke_node *to, struct yoke_node *from,
                               struct yoke_region *missing, struct yoke_mover *mover) {
    const struct yoke_replica *source = &store->replicas[from->index];
    struct yoke_replica *replica = &store->replicas[to->index];
    struct yoke_region offered = {0};
    yoke_region_add_common(&offered, missing, &source->valid);
    if (source->exchange == mover->exchange)
        yoke_region_subtract(&offered, &source->received);
    if (replica->exchange != mover->exchange)
        yoke_region_finish(&replica->received);
    replica->exchange = mover->exchange;
    yoke_region_unite(&replica->received, &offered);
    mover->is_exchanging = true;
    cl_int status = replicate(store, to, from, &offered, mover);
    mover->is_exchanging = false;
    yoke_region_subtract(missing, &offered);
    yoke_region_finish(&offered);
    return status;
}

/* Each store finds out for itself, when it next needs to know where its bytes are. */
static cl_int withdraw_lost(struct yoke_store *store, struct yoke_mover *mover) {
    cl_int status = CL_SUCCESS;
    for (unsigned i = 1; status == CL_SUCCESS && i < yoke_node_count(); i++) {
        const struct yoke_node *node = yoke_node_at(i);
        if (!node->device->is_lost || !store->replicas[i].valid.count)
            continue;
        status = yoke_fills_repeat_on_host(store, mover);
        yoke_store_retract(store, node, (struct yoke_runs){0, store->size, 1, 0});
        if (store->access.home == node)
            store->access.home = yoke_host_node();
    }
    return status;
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
        status = mover->fill(mover, node, &strips, (struct yoke_slice){"", 1});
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
    cl_int status = withdraw_lost(store, mover);
    if (status == CL_SUCCESS)
        status = store->unwritten.count ? yoke_store_clear(store, node, wanted, mover)
                                        : status_of(&store->unwritten);
    struct yoke_region missing = {0};
    yoke_region_unite(&missing, wanted);
    yoke_region_subtract(&missing, valid);
    for (unsigned i = 1; status == CL_SUCCESS && mover->exchange && missing.count && i < yoke_node_count();
         i++)
        if (i != node->index && yoke_node_peer_speed(node, yoke_node_at(i)) > 0)
            status = pull_in_exchange(store, node, yoke_node_at(i), &missing, mover);
    /* Between two devices that do not reach each other, bytes go by way of the host. */
    for (unsigned i = 1; status == CL_SUCCESS && missing.count && i < yoke_node_count(); i++) {
        struct yoke_node *other = yoke_node_at(i);
        if (other == node || !yoke_region_common_size(&missing, &store->replicas[i].valid))
            continue;
        status = pull(store, yoke_node_peer_speed(node, other) > 0 ? node : yoke_host_node(), other, &missing,
                      mover);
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
    if (store->poisoned.count)
        yoke_region_subtract(&store->poisoned, written);
    if (store->fills)
        yoke_fills_forget(store, written);
    return keep_only_on(store, node, written);
}

void yoke_store_poison(struct yoke_store *store, struct yoke_range offsets) {
    yoke_region_add(&store->poisoned, offsets.begin, offsets.end);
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
    yoke_region_unite(&store->poisoned, &lost);
    yoke_region_finish(&lost);
    yoke_region_finish(&view);
}

cl_int yoke_store_check(struct yoke_store *store, const struct yoke_region *wanted,
                        struct yoke_mover *mover) {
    cl_int status = withdraw_lost(store, mover);
    bool is_poisoned = store->poisoned.failed
                           ? wanted->count
                           : store->poisoned.count && yoke_region_common_size(wanted, &store->poisoned);
    return is_poisoned
               ? yoke_fail(
                     CL_OUT_OF_RESOURCES,
                     "a command needs bytes that were lost with a device, or when an earlier one failed")
               : status;
}

cl_int yoke_store_coalesce(struct yoke_store *store, struct yoke_mover *mover) {
    size_t boxes = yoke_max(store->unwritten.count, yoke_fills_box_count(store));
    for (unsigned i = 0; i < yoke_node_count(); i++)
        boxes = yoke_max(boxes, store->replicas[i].valid.count);
    if (boxes <= MOST_BOXES)
        return CL_SUCCESS;
    struct yoke_region whole = yoke_store_whole(store);
    struct yoke_node *node = yoke_store_holder(store, &whole);
    cl_int status = yoke_fills_repeat_on_host(store, mover);
    /* What the program may be writing in place has to stay valid there, or a later copy would land on it. */
    if (store->has_been_mapped || store->borrows_host_memory || (node->device && node->device->is_lost) ||
        yoke_is_partial(store, node))
        node = yoke_host_node();
    bool is_backed_up = node->device && store->replicas[0].valid.count &&
                        !yoke_store_missing(store, yoke_host_node(), &whole);
    uint64_t address = 0;
    if (status == CL_SUCCESS)
        status = yoke_store_address(store, node, &address);
    if (status == CL_SUCCESS && is_backed_up)
        status = yoke_store_gather(store, yoke_host_node(), &whole, mover);
    if (status == CL_SUCCESS)
        status = yoke_store_gather(store, node, &whole, mover);
    if (status == CL_SUCCESS)
        status = keep_only_on(store, node, &whole);
    store->has_spare_on_host |= is_backed_up;
    return status == CL_SUCCESS && is_backed_up ? yoke_store_share(store, yoke_host_node(), &whole) : status;
}

bool yoke_store_can_spare_host(const struct yoke_store *store) {
    struct yoke_region sole = {0};
    yoke_region_unite(&sole, &store->replicas[0].valid);
    for (unsigned i = 1; i < yoke_node_count(); i++)
        if (!yoke_node_at(i)->device->is_lost)
            yoke_region_subtract(&sole, &store->replicas[i].valid);
    bool can = !sole.count && !sole.failed;
    yoke_region_finish(&sole);
    return can;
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
    for (unsigned i = 0; elsewhere < lacking && i < yoke_node_count(); i++)
        if (i != node->index)
            elsewhere += yoke_region_common_size(wanted, &store->replicas[i].valid);
    if (elsewhere && store->unwritten.count)
        lacking =
            yoke_min(lacking, yoke_region_size(wanted) - yoke_region_common_size(wanted, &store->unwritten));
    return yoke_min(lacking, elsewhere);
}

uint64_t yoke_store_on_peers(const struct yoke_store *store, const struct yoke_node *node,
                             const struct yoke_region *wanted) {
    struct yoke_region offered = {0};
    for (unsigned i = 1; i < yoke_node_count(); i++)
        if (i != node->index && yoke_node_peer_speed(node, yoke_node_at(i)) > 0)
            yoke_region_add_common(&offered, wanted, &store->replicas[i].valid);
    yoke_region_subtract(&offered, &store->replicas[node->index].valid);
    uint64_t size = yoke_region_size(&offered);
    yoke_region_finish(&offered);
    return size;
}

struct yoke_node *yoke_store_holder(const struct yoke_store *store, const struct yoke_region *wanted) {
    struct yoke_node *holder = store->access.home ? store->access.home : yoke_host_node();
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
