#include "core/base/gang.h"

enum { DOOR_OPEN = 1U << 30 };

static bool enter(struct yoke_gang *gang) {
    uint32_t door = atomic_load(&gang->door);
    while (door & DOOR_OPEN)
        if (atomic_compare_exchange_weak(&gang->door, &door, door + 1))
            return true;
    return false;
}

void yoke_gang_serve(struct yoke_gang *gang, unsigned seat) {
    for (uint32_t seen = 0;;) {
        seen = yoke_signal_watch(&gang->opened, seen, gang->patience_ns);
        if (!enter(gang))
            continue;
        gang->task(gang->context, seat);
        if (atomic_fetch_sub(&gang->door, 1) == 1)
            yoke_signal_advance(&gang->left);
    }
}

void yoke_gang_lead(struct yoke_gang *gang, yoke_gang_task *task, void *context) {
    gang->task = task;
    gang->context = context;
    atomic_store(&gang->door, DOOR_OPEN);
    yoke_signal_advance(&gang->opened);
    task(context, 0);
    uint32_t seen = atomic_load(&gang->left.value);
    atomic_fetch_sub(&gang->door, DOOR_OPEN);
    while (atomic_load(&gang->door))
        seen = yoke_signal_watch(&gang->left, seen, gang->patience_ns);
}
