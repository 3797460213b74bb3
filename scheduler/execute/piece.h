/* The steps that run a box of a launch's groups on one member. For use while the launch is planned. */
#pragma once

#include "scheduler/execute/moves.h"
#include "scheduler/plan/placement.h"

struct yoke_piece_request {
    const struct yoke_member *member;
    const struct yoke_footprint *footprint;
    bool has_siblings;      /* Other pieces of the launch may run meanwhile. */
    bool is_shared;         /* On other members. */
    bool is_self_scheduled; /* It counts among the launch's `running`. */
    uint64_t windowed;      /* The uses, as bits, for which it has a window in place of a replica. */
    /* For those: the address that the store's byte 0 would have, if all of it were around the window. */
    const uint64_t *windows;
};

/* Makes what it needs valid on its member. */
cl_int yoke_plan_inputs(const struct yoke_launch *launch, const struct yoke_piece_request *request,
                        struct yoke_task_mover *mover);
/* What it writes in replicas becomes valid there alone. */
cl_int yoke_plan_piece(struct yoke_launch *launch, const struct yoke_piece_request *request);
/* Brings home, after the piece, those of its results that the host is about to map. */
cl_int yoke_plan_outputs(const struct yoke_launch *launch, const struct yoke_piece_request *request,
                         struct yoke_task_mover *mover);
