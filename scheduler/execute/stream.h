/* Runs a launch on a member that cannot hold its buffers: chunk by chunk, through windows in one arena. The
 * windowed stores stay on the host. */
#pragma once

#include "scheduler/execute/piece.h"
#include "scheduler/plan/windows.h"

/* A store that only ever has a replica on the node, and no content. NULL if there is no memory. */
struct yoke_store *yoke_stream_arena(const struct yoke_node *node);
/* The arena, and the host's replicas of the windowed stores, have been allocated. */
cl_int yoke_open_windows(struct yoke_launch *launch, struct yoke_chunk *chunk,
                         uint64_t out_windows[YOKE_MOST_WINDOWED]);
/* Before its piece, and after. */
cl_int yoke_stream_in(const struct yoke_launch *launch, struct yoke_chunk *chunk);
cl_int yoke_stream_out(const struct yoke_launch *launch, struct yoke_chunk *chunk);
