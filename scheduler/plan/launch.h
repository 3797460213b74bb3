/* An NDRange as a task. */
#pragma once

#include "memory/store.h"
#include "scheduler/graph/graph.h"
#include "scheduler/machine.h"
#include "scheduler/plan/plan.h"

/* The part of a store that a buffer argument names. */
struct yoke_binding {
    struct yoke_store *store; /* Borrowed. NULL for any other argument, and for a NULL buffer. */
    uint64_t offset, size;
};

/* From when a launch is enqueued until it is over. */
struct yoke_visit {
    struct yoke_address_space *space; /* NULL if the launch is none. */
    uint64_t serial;
    TAILQ_ENTRY(yoke_visit) link;
};

/* Everything here is borrowed until the task is done. */
struct yoke_launch {
    struct yoke_task task;
    struct yoke_history *history;
    struct yoke_shapes *shapes; /* The history's. */
    const struct yoke_kernel_facts *facts;
    const struct yoke_launch_record *block; /* Complete, but for addresses and first_group. */
    const struct yoke_binding *bindings;    /* By argument. */
    uint64_t local_size;                    /* Of the arguments. */
    uint64_t tenant;                        /* For its pieces. */
    yoke_members members;                   /* Those that may run it. */
    yoke_members loaded;                    /* Those that had its code when that was last asked. */
    bool is_in_long_run;        /* The program queues so many without a wait that they can be replayed. */
    bool approximates;          /* Only GPUs give its bits, so others run it only if none of those can. */
    struct yoke_device *engine; /* If set, a part of the one member, which runs it. */
    struct yoke_store *const *reached; /* Those that it uses in place, through the host's pointers. */
    size_t reached_count;
    struct yoke_visit visit;    /* If it can reach more by following pointers. */
    struct yoke_store *printed; /* If it prints; on the host when the task is done. */
    /* For bounds tests: what that buffer has from byte 128 on, before any call. */
    struct yoke_print_prelude {
        uint64_t *words;                 /* NULL if there is none. */
        uint64_t word_count, zero_count; /* The first is a multiple of 16, and zeros follow those. */
    } checks;
    /* Sets the piece's kernel. Called with no lock held; it may wait for the compiler. A piece with no block
     * is only a trial. */
    cl_int (*load)(struct yoke_launch *launch, const struct yoke_member *member, struct yoke_piece *piece);
    /* Those that have its code by now. Called with the lock held, unless all had. */
    yoke_members (*find_loaded)(const struct yoke_launch *launch);

    /* The scheduler's, and 0 at first. */
    struct yoke_execution *execution; /* While it is being planned in several goes. */
    struct yoke_probation *probation; /* While it may still be taken back. */
    struct yoke_reservation {
        bool is_held, has_begun;
        yoke_members streamers;
    } reservation;         /* See execute/reservation.h. */
    uint64_t awaited_room; /* While it waits for room: its members' nodes, as bits. They are reserved too. */
    uint64_t reachers, unreachers; /* Nodes that have tried to reach its memory in place; and have failed. */
    bool has_run;                  /* A piece may have changed its buffers. */
    uint8_t in_flight[YOKE_MAX_MEMBERS]; /* Chunks, by part. */
    yoke_members workers;                /* Those that have been given a piece. */
    double operations;                   /* Of a work-item, by estimate; 0 if there are no choices to make. */
    unsigned size_class;
    struct yoke_receipt receipt;
    uint64_t placed_at_ns; /* Of a trial, by yoke_graph_busy_ns. */
};

static inline bool yoke_works_in_place(const struct yoke_launch *launch) {
    return launch->reached_count || launch->visit.space;
}

/* Whether the kernel uses an address that is neither NULL nor in any buffer, and so could be anywhere. */
static inline bool yoke_is_stray(const struct yoke_launch *launch, uint32_t argument) {
    const struct yoke_argument_facts *facts = yoke_facts_argument(launch->facts, argument);
    return facts->use && !launch->bindings[argument].store &&
           *(const yoke_address *)((const char *)launch->block + facts->offset);
}
