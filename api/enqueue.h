/* What every clEnqueue* does. An entry point opens an `enqueue`, checks into it, and submits it: the first
 * failure sticks and makes the later calls do nothing, so the checks read as a list. */
#pragma once

#include "api/command_buffer_khr.h"
#include "api/memory.h"
#include "core/command_buffer.h"

/* The last parameters of every clEnqueue*, and the same passed on. */
#define YOKE_EVENT_PARAMETERS cl_uint wait_count, const cl_event *waits, cl_event *out_event
#define YOKE_EVENTS wait_count, waits, out_event

struct yoke_enqueue {
    cl_int status;
    struct yoke_queue *queue;
    cl_command_type type;
    struct yoke_wait_list waits;
    cl_event *out_event;
    bool blocks;
    /* With a buffer, the command is recorded there instead: see api/record.h. */
    struct yoke_recording {
        struct yoke_command_buffer *buffer;
        struct yoke_sync_points waits;
        cl_uint *out_point;
    } recording;
};

struct yoke_enqueue yoke_enqueue_open(cl_command_queue queue, cl_command_type type, YOKE_EVENT_PARAMETERS);

/* These return whether all is still well. */
static inline bool yoke_note(struct yoke_enqueue *enqueue, cl_int status) {
    enqueue->status = enqueue->status == CL_SUCCESS ? status : enqueue->status;
    return enqueue->status == CL_SUCCESS;
}

static inline bool yoke_require(struct yoke_enqueue *enqueue, bool condition, cl_int otherwise) {
    return yoke_note(enqueue, condition ? CL_SUCCESS : otherwise) && condition;
}

/* A memory object of the queue's context; NULL on any failure so far. */
struct yoke_memory *yoke_require_memory(struct yoke_enqueue *enqueue, cl_mem handle);
struct yoke_memory *yoke_require_buffer(struct yoke_enqueue *enqueue, cl_mem handle);

/* A kernel that the queue can run; NULL on any failure so far. */
struct yoke_kernel *yoke_require_kernel(struct yoke_enqueue *enqueue, cl_kernel handle);
/* Checks the arguments and the range of such a kernel. `may_defer` lets arguments be unset. */
struct yoke_range_shape yoke_require_launch(struct yoke_enqueue *enqueue, const struct yoke_kernel *kernel,
                                            bool may_defer, cl_uint dimensions, const size_t *offset,
                                            const size_t *global, const size_t *local);

/* Returns the status, after telling the context of a lack of resources. */
cl_int yoke_enqueue_close(const struct yoke_enqueue *enqueue);

/* As yoke_command_create; NULL on any failure so far. */
struct yoke_command *yoke_enqueue_command(struct yoke_enqueue *enqueue, size_t kept_limit, size_t storage);
/* These return what the entry point returns. `command` is consumed, and is NULL only after a failure. */
cl_int yoke_submit(struct yoke_enqueue *enqueue, struct yoke_command *command);
/* Keeps `to` and `from`, which may be NULL. */
cl_int yoke_submit_transfer(struct yoke_enqueue *enqueue, const struct yoke_transfer *transfer,
                            struct yoke_memory *to, struct yoke_memory *from);
/* Maps the place and region of `mapping`. */
void *yoke_submit_map(struct yoke_enqueue *enqueue, struct yoke_memory *memory, cl_map_flags flags,
                      struct yoke_mapping mapping, cl_int *out_status);

cl_int yoke_submit_unmap(struct yoke_enqueue *enqueue, struct yoke_memory *memory,
                         const struct yoke_mapping *mapping);

/* A command to which yoke_migrate adds up to `count` parts of memory objects. NULL on any failure so far. */
struct yoke_command *yoke_enqueue_migration(struct yoke_enqueue *enqueue, size_t count,
                                            cl_mem_migration_flags flags);
void yoke_migrate(struct yoke_command *command, struct yoke_memory *memory, struct yoke_binding part);

/* Whether a fill's pattern is one, and divides every number whose bits are in `extents`. */
static inline bool yoke_is_pattern(const void *pattern, size_t size, uint64_t extents) {
    return pattern && size && size <= YOKE_MAX_PATTERN && !((size | extents) & (size - 1));
}
