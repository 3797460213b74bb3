/* Runs a launch on a member that cannot hold its buffers: chunk by chunk, through windows in one arena. The
 * windowed stores stay on the host. */
#pragma once

#include "scheduler/execute/piece.h"
#include "scheduler/plan/windows.h"

/* A store that only ever has a replica on the node, and no content. NULL if there is no memory. */
struct yoke_store *yoke_stream_arena(const struct yoke_node *node);
/* The arena, and the host's replicas of the windowed stores, have been allocated. */
cl_int yoke_plan_streamed(const struct yoke_placement *placement, struct yoke_piece_request request);
