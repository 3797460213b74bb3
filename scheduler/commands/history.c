#include "scheduler/commands/history.h"

#include <stdlib.h>

#include "scheduler/commands/learning.h"

static size_t estimates_size(void) {
    return yoke_estimate_count(yoke_machine.member_count) * sizeof(struct yoke_estimate);
}

struct yoke_history *yoke_history_create(const struct yoke_kernel_facts *facts, struct yoke_slice source) {
    struct yoke_knowledge *knowledge = calloc(1, sizeof *knowledge + estimates_size());
    if (!knowledge || !yoke_shapes_init(&knowledge->history.shapes, facts)) {
        free(knowledge);
        return NULL;
    }
    knowledge->history.kernel = (struct yoke_reported_kernel){.facts = facts, .source = source};
    knowledge->model.estimates = (struct yoke_estimate *)(knowledge + 1);
    return &knowledge->history;
}

void yoke_history_destroy(struct yoke_history *history) {
    if (!history)
        return;
    yoke_shapes_finish(&history->shapes);
    for (unsigned i = 0; i < YOKE_SIZE_CLASSES; i++)
        yoke_store_set_leave((struct yoke_store_set *)((struct yoke_knowledge *)history)->sizes[i].set, 0);
    free(history);
}

/* Contention depends on the kernel, so it is not kept for other runs. */
static const size_t saved_link_size = YOKE_CONTENDED * sizeof(struct yoke_estimate);

/* The kernel's estimates, then each link's. */
void yoke_history_save(const struct yoke_history *history, struct yoke_bytes *out_saved) {
    yoke_scheduler_lock();
    yoke_bytes_append(out_saved, ((const struct yoke_knowledge *)history)->model.estimates, estimates_size());
    for (unsigned i = 0; i < yoke_node_count(); i++)
        yoke_bytes_append(out_saved, yoke_node_model()->links[i].estimates, saved_link_size);
    yoke_scheduler_unlock();
}

void yoke_history_restore(struct yoke_history *history, struct yoke_slice saved) {
    if (saved.size != estimates_size() + yoke_node_count() * saved_link_size)
        return;
    yoke_scheduler_lock();
    yoke_recall_kernel(yoke_node_model(), &((struct yoke_knowledge *)history)->model, saved.data);
    for (unsigned i = 0; i < yoke_node_count(); i++)
        yoke_recall_estimates(yoke_node_model()->links[i].estimates,
                              saved.data + estimates_size() + i * saved_link_size, YOKE_CONTENDED);
    yoke_scheduler_unlock();
}

void yoke_history_note_new_code(struct yoke_history *history, const struct yoke_member *member) {
    if (!yoke_machine_has_choices())
        return;
    yoke_scheduler_lock();
    yoke_doubt_kernel(yoke_node_model(), &((struct yoke_knowledge *)history)->model, member->index);
    yoke_scheduler_unlock();
}
