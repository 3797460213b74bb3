/* The address space of a context: the stores that a kernel which follows pointers can reach, in place on the
 * host. They are its shared virtual memory, and the buffers whose address a kernel has left in memory.
 *
 * Such a launch, a visit, is ordered against every command on any of them. It costs only as much as there are
 * stores that other commands have used since the last visit. The scheduler's lock guards all of this. */
#pragma once

#include "memory/store.h"
#include "scheduler/plan/launch.h"

struct yoke_address_space {
    TAILQ_HEAD(yoke_store_list, yoke_store) settled, used; /* Since the last visit. */
    struct yoke_store_list released;        /* Those that visits keep, by their `kept_until`. */
    TAILQ_HEAD(, yoke_visit) visits;        /* By serial. */
    uint64_t enqueued_count, planned_count; /* Of visits. */
    uint64_t failure_count;                 /* The graph's, at the last. */
    uint64_t reachers;                      /* Nodes, as bits, that can use all the settled stores. */
    bool is_reserved;                       /* A visit is half planned. */
    _Atomic uint64_t largest_size;          /* Of the stores that it has had. */
};

/* These five are called with no lock held. */

void yoke_space_init(struct yoke_address_space *space);
/* The store has its host replica. It may have been added before. */
void yoke_space_add(struct yoke_address_space *space, struct yoke_store *store);
/* As yoke_store_release, for the owner of any store. The visits that have been enqueued keep it. */
void yoke_space_release(struct yoke_store *store);
/* If the space is empty, the launch is no visit. */
void yoke_visit_begin(struct yoke_visit *visit, struct yoke_address_space *space);
void yoke_visit_end(struct yoke_visit *visit);

/* Whether a launch that is half planned can reach the store, which may be NULL. */
static inline bool yoke_store_is_reserved(const struct yoke_store *store) {
    return store && (store->is_reserved || (store->tenancy.space && store->tenancy.space->is_reserved));
}

/* The same for any of its stores. */
bool yoke_space_has_reserved(const struct yoke_address_space *space);

/* Due before a task plans anything on any store, which may be NULL. YOKE_PLAN_LATER while that is reserved.
 */
cl_int yoke_space_note_use(struct yoke_task *task, struct yoke_store *store);

/* The three stages of planning a visit: for each node that it is to run on, once, and for each piece. */
void yoke_space_list_unreached(struct yoke_address_space *space, const struct yoke_node *node,
                               struct yoke_bytes *out_stores);
cl_int yoke_space_settle(struct yoke_address_space *space, struct yoke_task *task);
void yoke_step_visits(struct yoke_step *step, const struct yoke_address_space *space);
