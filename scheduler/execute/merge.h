/* Splits whose parts may write the same bytes. Each memory starts from the same bytes there, the host keeps a
 * twin of them, and afterwards what each device has changed is merged into the host's replica. */
#pragma once

#include "scheduler/execute/moves.h"
#include "scheduler/plan/placement.h"

/* One store's merge, from before the pieces are planned until after. */
struct yoke_twin {
    unsigned use;
    struct yoke_region overlap;
    struct yoke_block block; /* On the host: the twin, and then room for one device's bytes. */
};

/* Appends a yoke_twin for each store that needs one. yoke_plan_merges is due whatever this returns. */
cl_int yoke_plan_twins(const struct yoke_placement *placement, struct yoke_bytes *out_twins);
/* Consumes `twins`. It only lets go of them unless `status`, which it passes on, is CL_SUCCESS. */
cl_int yoke_plan_merges(const struct yoke_placement *placement, struct yoke_bytes *twins, cl_int status);
