#include "scheduler/plan/access.h"

void yoke_recurrence_note(struct yoke_recurrence *recurrence, uint64_t bytes, bool is_queued) {
    if (recurrence->since)
        *recurrence = (struct yoke_recurrence){.period = recurrence->since};
    recurrence->bytes += bytes;
    recurrence->is_queued = is_queued;
}

void yoke_access_note_launch(struct yoke_access_pattern *access, bool reads, bool writes) {
    access->writing.since += access->writing.since < INT32_MAX;
    access->reading.since += writes && access->reading.since < INT32_MAX;
    access->changing.since += reads && access->changing.since < INT32_MAX;
    if (writes)
        yoke_recurrence_note(&access->changing, 1, false);
}

/* Of small stores, and of large ones. */
static struct yoke_node *_Atomic latest_homes[2];

void yoke_expect_new_stores_like(const struct yoke_store *store) {
    atomic_store_explicit(&latest_homes[store->size >= YOKE_PIPELINE_PART], store->access.home,
                          memory_order_relaxed);
}

struct yoke_node *yoke_node_for_new(yoke_members members, uint64_t size) {
    struct yoke_node *latest =
        atomic_load_explicit(&latest_homes[size >= YOKE_PIPELINE_PART], memory_order_relaxed);
    YOKE_FOR_MEMBERS (member, members)
        if (member->node == latest || yoke_is_one_member(members))
            return member->node;
    return members & yoke_machine.gpus ? yoke_first_member(members & yoke_machine.gpus)->node
                                       : yoke_host_node();
}
