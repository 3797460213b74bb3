/* How the chunks of a streamed launch fit into the arena of a member that cannot hold its buffers. */
#pragma once

#include "scheduler/plan/placement.h"

/* One chunk goes up while another runs and a third comes down. */
enum { YOKE_STREAM_DEPTH = 3 };
enum { YOKE_MOST_WINDOWED = 64 };

/* For the windows of one chunk. */
uint64_t yoke_window_room(const struct yoke_node *node);
/* Gives each window's base as if the first began at 0, and returns their size. They keep their stores'
 * alignment, and the padding after each also lies before the next. */
uint64_t yoke_lay_out_windows(const struct yoke_footprint *footprint, uint64_t windowed,
                              uint64_t out_bases[YOKE_MOST_WINDOWED]);
/* The most groups along the best cut whose bytes fit a window; 0 if none do, or the rest leaves no room. */
uint64_t yoke_stream_chunk_size(struct yoke_placement *placement, const struct yoke_member *member);
/* Whether the footprint's windows fit. */
bool yoke_stream_fits(const struct yoke_placement *placement, const struct yoke_member *member,
                      const struct yoke_footprint *footprint);
