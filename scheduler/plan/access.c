#include "scheduler/plan/access.h"

enum { MUCH_TRAFFIC = 1 << 20 };

void yoke_recurrence_note(struct yoke_recurrence *recurrence, uint64_t bytes, bool is_queued) {
    if (recurrence->since)
        *recurrence = (struct yoke_recurrence){.period = recurrence->since};
    recurrence->bytes += bytes;
    recurrence->is_queued = is_queued;
}

static bool is_much_each_time(const struct yoke_recurrence *recurrence) {
    return recurrence->period == 1 && !recurrence->since && recurrence->bytes >= MUCH_TRAFFIC;
}

struct yoke_feeding yoke_feeding_of(const struct yoke_launch *launch,
                                    const struct yoke_footprint *footprint) {
    struct yoke_feeding feeding = {0};
    YOKE_FOR_USES (use, footprint) {
        const struct yoke_store *store = yoke_store_of(launch, use);
        bool comes = is_much_each_time(&store->access.writing);
        feeding.is_mapped |= store->access.is_mapped && store->size >= MUCH_TRAFFIC;
        feeding.is_copied_each_time |=
            comes || (use->written.count && is_much_each_time(&store->access.reading));
        feeding.is_queued |= comes && store->access.writing.is_queued;
    }
    feeding.is_copied_each_time &= !feeding.is_mapped;
    return feeding;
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
