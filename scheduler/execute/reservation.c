#include "scheduler/execute/reservation.h"

#include <assert.h>

#include "scheduler/execute/space.h"
#include "scheduler/execute/stream.h"

static unsigned begun_count;
static int room_waiters[YOKE_MAX_NODES];

static size_t store_count(const struct yoke_launch *launch) {
    return launch->facts->argument_count + launch->reached_count + 1;
}

/* May be NULL. */
static struct yoke_store *store_at(const struct yoke_launch *launch, size_t index) {
    if (index < launch->facts->argument_count)
        return launch->bindings[index].store;
    index -= launch->facts->argument_count;
    return index < launch->reached_count ? launch->reached[index] : launch->printed;
}

bool yoke_is_held_back(const struct yoke_launch *launch) {
    assert(!launch->reservation.is_held);
    for (size_t i = 0; i < store_count(launch); i++)
        if (yoke_store_is_reserved(store_at(launch, i)))
            return true;
    return launch->shapes->is_reserved ||
           (launch->visit.space && yoke_space_has_reserved(launch->visit.space));
}

static void mark(struct yoke_launch *launch, bool is_held) {
    struct yoke_reservation *reservation = &launch->reservation;
    int change = reservation->has_begun ? (is_held ? 1 : -1) : 0;
    begun_count += (unsigned)change;
    for (size_t i = 0; i < store_count(launch); i++) {
        struct yoke_store *store = store_at(launch, i);
        if (store) {
            store->is_reserved = is_held;
            store->keepers += change;
        }
    }
    YOKE_FOR_MEMBERS (member, change ? reservation->streamers : 0)
        yoke_stream_arena(member->node)->keepers += change;
    for (uint64_t nodes = launch->awaited_room; nodes; nodes &= nodes - 1)
        room_waiters[__builtin_ctzll(nodes)] += is_held ? 1 : -1;
    if (launch->visit.space)
        launch->visit.space->is_reserved = is_held;
    reservation->is_held = launch->shapes->is_reserved = is_held;
}

void yoke_reserve(struct yoke_launch *launch, bool has_begun, yoke_members streamers) {
    assert(!launch->shapes->is_reserved);
    launch->reservation = (struct yoke_reservation){.has_begun = has_begun, .streamers = streamers};
    mark(launch, true);
}

void yoke_unreserve(struct yoke_launch *launch) {
    if (launch->reservation.is_held)
        mark(launch, false);
    launch->awaited_room = 0;
}

bool yoke_are_replicas_reserved(void) {
    return begun_count;
}

bool yoke_is_room_awaited(const struct yoke_node *node) {
    return room_waiters[node->index];
}
