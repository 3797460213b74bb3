/* Native kernels: a function of the program's, run as a command with buffers in place on the host. */
#pragma once

#include "core/memory_object.h"
#include "core/queue.h"

struct yoke_native_call {
    void(CL_CALLBACK *function)(void *);
    struct yoke_slice arguments;
    struct yoke_memory *const *buffers;
    const void *const *places; /* For each buffer, where in `arguments` its address goes. */
    size_t buffer_count;
};

/* Copies the arguments. */
cl_int yoke_native_create(struct yoke_queue *queue, const struct yoke_native_call *call,
                          struct yoke_command **out_command);
