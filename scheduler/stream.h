/* Runs a launch on a member that cannot hold its buffers: slab by slab, through windows in one arena. The
 * windowed stores stay on the host. */
#pragma once

#include "scheduler/piece.h"

/* One slab goes up while another runs and a third comes down. */
enum { YOKE_STREAM_DEPTH = 3 };

/* The most groups along the best cut whose bytes fit a window; 0 if none do, or the rest leaves no room. */
uint64_t yoke_stream_slab_size(struct yoke_placement *placement, const struct yoke_member *member);
/* A store that only ever has a replica on the node, and no content. NULL if there is no memory. */
struct yoke_store *yoke_stream_arena(const struct yoke_node *node);
/* Whether the request's windows fit. */
bool yoke_stream_fits(const struct yoke_placement *placement, const struct yoke_member *member,
                      const struct yoke_footprint *footprint);
/* The arena, and the host's replicas of the windowed stores, have been allocated. */
cl_int yoke_plan_streamed(const struct yoke_placement *placement, struct yoke_piece_request request);
