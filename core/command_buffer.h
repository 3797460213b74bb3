/* A command buffer: launches, transfers and barriers that have been checked and kept, with the order among
 * them. Once it is finalised the list is fixed, and only a launch can be replaced by another of its kernel.
 * core/playback.h enqueues it. */
#pragma once

#include "core/ndrange.h"

/* Never changes, so an enqueue that has retained one is safe from updates. */
struct yoke_recorded_launch {
    struct yoke_object object;  /* Never a handle. */
    struct yoke_kernel *kernel; /* Retained, as are its memory objects. A copy that the program never sees. */
    struct yoke_range_shape shape;
    bool has_local_size; /* From the program, not from the kernel's attribute. */
    bool lacks_arguments;
};

/* A launch, a transfer or a barrier. */
struct yoke_recorded_command {
    struct yoke_object object;
    struct yoke_command_buffer *buffer; /* Its owner. */
    cl_command_type type;

    struct yoke_transfer transfer;
    struct yoke_memory *to, *from; /* Retained. May be NULL. */

    struct yoke_kernel *kernel;          /* Retained. The program's. */
    struct yoke_recorded_launch *launch; /* Retained. Guarded by the buffer's lock. */
    cl_bitfield updatable_fields;
    struct yoke_bytes property_list; /* As the program gave it. */

    struct yoke_bytes predecessors; /* Of cl_uint: the indices of the commands that it waits for. */
};

struct yoke_command_buffer {
    struct yoke_object object;
    struct yoke_queue *queue;        /* Retained. */
    struct yoke_bytes property_list; /* As the program gave it. */
    bool is_mutable, needs_local_sizes;

    pthread_mutex_t lock; /* Ranks as a queue's. */
    /* All guarded by lock. The first three are constant once it is finalised. */
    struct yoke_bytes commands; /* Of struct yoke_recorded_command *. */
    cl_uint count;
    size_t most_predecessors;
    cl_uint after_barrier;      /* The index that follows the last barrier's, or 0. */
    cl_uint after_full_barrier; /* The same, of those that wait for all commands before them. */
    cl_uint lacking_count;      /* Of launches that lack arguments. */
    bool is_finalised;
};

/* Sync points name commands by their index plus one. */
struct yoke_sync_points {
    const cl_uint *points;
    cl_uint count;
};

struct yoke_command_buffer_state {
    cl_uint count;
    bool is_finalised, lacks_arguments;
};

/* These three give NULL if there is no memory. */
struct yoke_command_buffer *yoke_command_buffer_create(struct yoke_queue *queue,
                                                       struct yoke_slice property_list);
/* For the caller to fill in and add. */
struct yoke_recorded_command *yoke_recorded_command_create(cl_command_type type);
/* Consumes `kernel`, a copy whose arguments no longer change. */
struct yoke_recorded_launch *yoke_recorded_launch_create(struct yoke_kernel *kernel,
                                                         struct yoke_range_shape shape, bool has_local_size);

/* Consumes `command`. CL_INVALID_OPERATION if the buffer is finalised. `out_point` may be NULL. */
cl_int yoke_command_buffer_add(struct yoke_command_buffer *buffer, struct yoke_recorded_command *command,
                               struct yoke_sync_points waits, cl_uint *out_point);
/* False if it already was. */
bool yoke_command_buffer_finalise(struct yoke_command_buffer *buffer);
struct yoke_command_buffer_state yoke_command_buffer_state(struct yoke_command_buffer *buffer);

/* Exchanges the command's launch with `*launch`, references and all. */
void yoke_recorded_command_swap_locked(struct yoke_recorded_command *command,
                                       struct yoke_recorded_launch **launch);

static inline struct yoke_recorded_command *yoke_recorded_command(const struct yoke_command_buffer *buffer,
                                                                  size_t index) {
    return ((struct yoke_recorded_command *const *)buffer->commands.data)[index];
}
