#include "scheduler/model/history.h"

#include <stdlib.h>
#include <string.h>

#include "scheduler/lock.h"
#include "scheduler/model/link.h"

static size_t models_size(void) {
    return 2 * sizeof(struct yoke_model) * YOKE_SIZE_CLASSES * yoke_machine.member_count;
}

/* The kernel's models, then each link's speeds. */
struct yoke_history *yoke_history_create(const struct yoke_kernel_facts *facts, struct yoke_slice source) {
    struct yoke_history *history = calloc(1, sizeof *history + models_size());
    if (!history || !yoke_shapes_init(&history->shapes, facts)) {
        free(history);
        return NULL;
    }
    history->kernel = (struct yoke_reported_kernel){facts, source, NULL};
    history->models = (struct yoke_model *)(history + 1);
    history->last_choice = UINT_MAX;
    return history;
}

void yoke_history_destroy(struct yoke_history *history) {
    if (history)
        yoke_shapes_finish(&history->shapes);
    free(history);
}

uint64_t yoke_history_spent_ns(const struct yoke_history *history, const struct yoke_member *member) {
    return atomic_load_explicit(&history->spent_ns[member->index], memory_order_relaxed);
}

void yoke_history_save(const struct yoke_history *history, struct yoke_bytes *out_saved) {
    yoke_scheduler_lock();
    yoke_bytes_append(out_saved, history->models, models_size());
    yoke_links_save(out_saved);
    yoke_scheduler_unlock();
}

void yoke_history_restore(struct yoke_history *history, struct yoke_slice saved) {
    if (saved.size != models_size() + yoke_links_saved_size())
        return;
    yoke_scheduler_lock();
    if (!history->is_measured)
        memcpy(history->models, saved.data, models_size());
    history->is_measured = true;
    yoke_links_restore(saved.data + models_size());
    yoke_scheduler_unlock();
}
