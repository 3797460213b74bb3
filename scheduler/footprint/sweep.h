/* How a piece's accesses move through its buffers, row of work-groups by row. */
#pragma once

#include "devices/device.h"

/* `sizes` are by argument, and the block has addresses. `out_sweep` has room for two spans of each argument.
 * It gets none if there is no memory. */
void yoke_sweep_find(const struct yoke_kernel_facts *facts, const struct yoke_piece *piece,
                     const uint64_t *sizes, struct yoke_sweep *out_sweep);
