/* Steps that copy or fill, on whichever engine reaches the memory. For use while a task is planned. */
#pragma once

#include "memory/store.h"
#include "scheduler/plan/access.h"

struct yoke_task_mover {
    struct yoke_mover base;
    struct yoke_task *task;
    bool is_timed;
    bool is_queued;       /* Nobody waits for its uploads yet, so a launch may start on their first parts. */
    bool is_pipelined;    /* Its copies run beside the pieces that they serve. */
    bool is_contended;    /* Beside other members' pieces. */
    bool shares_cores;    /* And a CPU has one of the parts. */
    bool is_crowded;      /* They share the cores with other copies, and so say little about a link. */
    bool is_aside;        /* Those within the host are left to the copy pool, as the program goes on. */
    bool is_non_temporal; /* However small each is. */
    double position;      /* From 0 to 1: how far through the launch they are needed. */
};

/* Copies that are planned from now on are less urgent than all before. */
void yoke_moves_next_round(void);

/* Its `move` also takes copies within one node. */
struct yoke_task_mover yoke_mover_for(struct yoke_task *task, bool is_timed);

/* Consumes `strips`. */
cl_int yoke_plan_fill(struct yoke_task_mover *mover, struct yoke_node *node, struct yoke_bytes *strips,
                      struct yoke_slice pattern);

/* As yoke_move_region, within the host or from a peer, but it merges. `how` gives the rest. */
cl_int yoke_plan_merging(struct yoke_task *task, struct yoke_node *to, uint64_t to_base,
                         struct yoke_node *from, uint64_t from_base, const struct yoke_region *ranges,
                         struct yoke_merging how);

/* See yoke_store_check. */
cl_int yoke_check_bytes(struct yoke_task *task, struct yoke_store *store, const struct yoke_region *wanted);
/* Readies bytes for use in place on the host. Those that it `writes` are taken at once, so that no later
 * gather can land on them. The step that uses them still has to say that it touches them. */
cl_int yoke_bring_to_host(struct yoke_task *task, struct yoke_store *store, const struct yoke_region *ranges,
                          bool keeps_content, bool writes);
void yoke_step_touches_store(struct yoke_step *step, const struct yoke_store *store,
                             const struct yoke_node *node, struct yoke_range offsets, bool writes);
