/* An NDRange as a task: placed, perhaps split, and given its data. */
#pragma once

#include "memory/store.h"
#include "scheduler/graph.h"
#include "scheduler/machine.h"
#include "scheduler/space.h"

/* The part of a store that a buffer argument names. */
struct yoke_binding {
    struct yoke_store *store; /* Borrowed. NULL for any other argument, and for a NULL buffer. */
    uint64_t offset, size;
};

/* What the scheduler has learned about one kernel. */
struct yoke_history;

/* `facts` and `source`, which may be empty, outlive it. NULL if there is no memory. Neither needs the graph's
 * lock. */
struct yoke_history *yoke_history_create(const struct yoke_kernel_facts *facts, struct yoke_slice source);
void yoke_history_destroy(struct yoke_history *history);

/* How long its pieces have run on a member, less what any would take on a GPU. Needs no lock. */
uint64_t yoke_history_spent_ns(const struct yoke_history *history, const struct yoke_member *member);
/* What is worth keeping for another run on the same members. Both take the graph's lock. */
void yoke_history_save(const struct yoke_history *history, struct yoke_bytes *out_saved);
void yoke_history_restore(struct yoke_history *history, struct yoke_slice saved);

/* Everything here is borrowed until the task is done. */
struct yoke_launch {
    struct yoke_task task;
    struct yoke_history *history;
    const struct yoke_kernel_facts *facts;
    const struct yoke_launch_record *block; /* Complete, but for addresses and first_group. */
    const struct yoke_binding *bindings;    /* By argument. */
    uint64_t local_size;                    /* Of the arguments. */
    uint64_t tenant;                        /* For its pieces. */
    yoke_members members;                   /* Those that may run it. */
    yoke_members loaded;                    /* Those that had its code when it was enqueued. */
    bool approximates;          /* Only GPUs give its bits, so others run it only if none of those can. */
    struct yoke_device *engine; /* If set, a part of the one member, which runs it. */
    struct yoke_store *const *reached; /* Those that it uses in place, through the host's pointers. */
    size_t reached_count;
    struct yoke_visit visit;    /* If it can reach more by following pointers. */
    struct yoke_store *printed; /* If it prints; on the host when the task is done. */
    /* Sets the piece's kernel. Called with no lock held; it may wait for the compiler. A piece with no block
     * is only a trial. */
    cl_int (*load)(struct yoke_launch *launch, const struct yoke_member *member, struct yoke_piece *piece);

    /* The scheduler's, and 0 at first. */
    struct yoke_dealing *dealing;      /* While it is being planned in several goes. */
    struct yoke_probation *probation;  /* While it may still be taken back. */
    bool has_run;                      /* A piece may have changed its buffers. */
    uint8_t running[YOKE_MAX_MEMBERS]; /* Pieces that have been dealt and have not ended. */
    yoke_members workers;              /* Those that have been given a piece. */
    bool sums_slabs;                   /* It is dealt out because its work may be uneven. */
    yoke_members settled;              /* Then: those whose paces were known before it. */
    double foreseen_ns;
    double operations, bytes; /* Of a work-item, by estimate; 0 if there are no choices to make. */
};

static inline bool yoke_works_in_place(const struct yoke_launch *launch) {
    return launch->reached_count || launch->visit.space;
}

cl_int yoke_launch_plan(struct yoke_task *task);
