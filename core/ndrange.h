/* Makes the command that runs a kernel over a range, with its arguments as they are now. */
#pragma once

#include "core/kernel.h"
#include "core/queue.h"

/* Unused dimensions have a size of 1. A local size of 0 leaves the choice to Yoke. */
struct yoke_range_shape {
    unsigned dimensions;
    uint64_t offset[3], global[3], local[3];
};

/* Unless it has one. */
void yoke_choose_local_size(const struct yoke_caps *caps, struct yoke_range_shape *shape);

/* The `subject` of such a command. Its block and the stores that it reaches follow. */
struct yoke_ndrange {
    struct yoke_routine *routine;
    unsigned variant;
    _Alignas(16) struct yoke_binding bindings[];
};

/* NULL if the command is no launch. */
struct yoke_ndrange *yoke_ndrange_of(const struct yoke_command *command);

/* What a launch has for an argument, or NULL. */
static inline struct yoke_memory *yoke_ndrange_memory(const struct yoke_command *command, uint32_t argument) {
    return command->kept[1 + argument];
}

/* A launch of the routine with the range, members and local memory of `like`, and its arguments all zero. The
 * caller sets those, and keeps their memory objects. NULL if there is no memory. */
struct yoke_command *yoke_ndrange_create_like(const struct yoke_command *like, struct yoke_routine *routine);
bool yoke_bindings_overlap(const struct yoke_binding *one, const struct yoke_binding *other);

/* The kernel has a routine for the queue's device, and all its arguments. */
cl_int yoke_ndrange_create(struct yoke_queue *queue, struct yoke_kernel *kernel,
                           struct yoke_range_shape shape, cl_command_type type,
                           struct yoke_command **out_command);
