/* Makes the command that runs a kernel over a range, with its arguments as they are now. */
#pragma once

#include "core/kernel.h"
#include "core/queue.h"

/* Unused dimensions have a size of 1. A local size of 0 leaves the choice to Yoke. */
struct yoke_range_shape {
    unsigned dimensions;
    uint64_t offset[3], global[3], local[3];
};

/* The kernel has a routine for the queue's device, and all its arguments. */
cl_int yoke_ndrange_create(struct yoke_queue *queue, struct yoke_kernel *kernel,
                           struct yoke_range_shape shape, cl_command_type type,
                           struct yoke_command **out_command);
