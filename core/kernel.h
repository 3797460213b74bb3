/* A kernel object: a routine for each device that has one, and the arguments that have been set. */
#pragma once

#include "core/memory_object.h"
#include "core/program.h"

struct yoke_argument {
    bool is_set;
    struct yoke_memory *memory; /* Not retained. NULL for a NULL buffer. */
    const void *pointer;        /* Into shared virtual memory, in place of `memory`. */
    uint64_t local_size;
};

struct yoke_kernel {
    struct yoke_object object;
    struct yoke_program *program;          /* Retained. It cannot be rebuilt while it has kernels. */
    const struct yoke_kernel_facts *facts; /* Of the first routine; the others take the same arguments. */
    bool has_argument_info;
    struct yoke_argument *arguments;
    char *block;                     /* With the values of the arguments that are passed by value. */
    struct yoke_routine *routines[]; /* By the program's entry. Borrowed from program; may be NULL. */
};

cl_int yoke_kernel_create(struct yoke_program *program, const char *name, struct yoke_kernel **out_kernel);
/* Returns when a launch would have no start-up or compiling left to wait for. */
void yoke_kernel_await(const struct yoke_kernel *kernel);
/* With the same arguments set. */
cl_int yoke_kernel_clone(const struct yoke_kernel *source, struct yoke_kernel **out_kernel);

/* These give NULL if the kernel was not built for the device, or one that it is a sub-device of. */
const struct yoke_program_entry *yoke_kernel_entry(const struct yoke_kernel *kernel,
                                                   const struct yoke_cl_device *device);
struct yoke_routine *yoke_kernel_routine(const struct yoke_kernel *kernel,
                                         const struct yoke_cl_device *device);
/* The local memory that its arguments take. If `block` is given, their offsets are written to it. */
uint64_t yoke_kernel_place_locals(const struct yoke_kernel *kernel, char *block);
/* CL_OUT_OF_RESOURCES, with a reason, if it needs more than a device that it was built for has. */
cl_int yoke_kernel_check_local_memory(const struct yoke_kernel *kernel, const struct yoke_cl_device *device);
