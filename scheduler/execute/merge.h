/* Splits whose parts may write the same bytes. Each memory starts from the same bytes there. One node owns
 * each of them: it keeps a twin, and afterwards merges into its replica what the others have changed. Among
 * peers that is the first that may write the byte, and otherwise the host. */
#pragma once

#include "scheduler/execute/moves.h"
#include "scheduler/plan/placement.h"

/* Whether the members could merge so many bytes among themselves. */
bool yoke_may_merge_among(yoke_members members, uint64_t size);

/* Fills `out_stakes`, which stays empty if nothing is to be merged. yoke_plan_merges is due whatever this
 * returns. */
cl_int yoke_find_stakes(const struct yoke_placement *placement, struct yoke_bytes *out_stakes);
/* Before any piece, each of which then has to wait for all that reads what it writes. */
cl_int yoke_plan_twins(const struct yoke_placement *placement, const struct yoke_bytes *stakes);
/* Consumes `stakes`. It only lets go of them unless `status`, which it passes on, is CL_SUCCESS. */
cl_int yoke_plan_merges(const struct yoke_placement *placement, struct yoke_bytes *stakes, cl_int status);
