/* An NDRange as a task: placed, perhaps split, and given its data. */
#pragma once

#include "memory/store.h"
#include "scheduler/graph.h"
#include "scheduler/machine.h"

/* The part of a store that a buffer argument names. */
struct yoke_binding {
    struct yoke_store *store; /* Borrowed. NULL for any other argument, and for a NULL buffer. */
    uint64_t offset, size;
};

/* What the scheduler has learned about one kernel. */
struct yoke_history;

/* `facts` outlives it. NULL if there is no memory. Neither needs the graph's lock. */
struct yoke_history *yoke_history_create(const struct yoke_kernel_facts *facts);
void yoke_history_destroy(struct yoke_history *history);

/* Everything here is borrowed until the task is done. */
struct yoke_launch {
    struct yoke_task task;
    struct yoke_history *history;
    const struct yoke_kernel_facts *facts;
    const struct yoke_launch_record *block; /* Complete, but for addresses and first_group. */
    const struct yoke_binding *bindings;    /* By argument. */
    uint64_t local_size;                    /* Of the arguments. */
    yoke_members members;                   /* Those that may run it. */
    struct yoke_device *engine;             /* If set, a part of the one member, which runs it. */
    struct yoke_store *const *reached;      /* Those that it uses in place, through the host's pointers. */
    size_t reached_count;
    struct yoke_store *printed; /* If it prints; on the host when the task is done. */
    /* The member's code for this launch. Called with no lock held; it may wait for the compiler. */
    cl_int (*load)(struct yoke_launch *launch, const struct yoke_member *member, void **out_kernel);
};

cl_int yoke_launch_plan(struct yoke_task *task);
