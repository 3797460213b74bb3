/* Accesses outside their bounds. Footprints are examined as a launch is enqueued, in proof.c. With
 * YOKE_CHECK=all, a launch that they do not clear runs its routine's twin, which has tests compiled in. */
#pragma once

#include <CL/cl.h>
#include <stdatomic.h>

#include "compiler/abi.h"
#include "core/base/bytes.h"

struct yoke_command;
struct yoke_kernel;
struct yoke_routine;

/* A part of each routine. Zero at first. */
struct yoke_checks {
    _Atomic uint64_t cleared[16]; /* Hashes of launches that may run. The low bit is set if on the twin. */
    _Atomic uint64_t examined, due_at;
    _Atomic bool has_warned;
    struct yoke_routine *twin; /* Retained. May be NULL. */

    /* Of a twin. */
    struct yoke_bytes table; /* As compiler/protocol.h describes it. */
    bool tests_more;         /* Than buffers, which are all that footprints know of. */
    uint64_t site_count;
    _Atomic bool *told; /* By site. */
};

/* Fails, with a reason, if the launch provably writes beyond a buffer's padding. */
cl_int yoke_checks_examine(const struct yoke_command *command, bool *out_needs_twin);

/* Gives the routines of an object their twins, if they are wanted. Appends to `log` and returns false if it
 * cannot. */
bool yoke_checks_link(struct yoke_slice object, struct yoke_routine **routines, size_t count,
                      struct yoke_bytes *log);
void yoke_checks_finish(struct yoke_checks *checks);
/* These two are for a launch of a twin: before it is submitted, and when its print buffer is home. The first
 * gives it that buffer, and is false if there is no memory. */
bool yoke_checks_equip(struct yoke_command *command, const struct yoke_kernel *kernel);
void yoke_checks_collect(const struct yoke_command *command, char *buffer);

/* For the files here. */

/* Appends what a message calls the argument. */
void yoke_name_argument(const struct yoke_kernel_facts *facts, uint32_t index, struct yoke_bytes *text);
/* Logs that the kernel does `deed` at a line, and has the report list it. Returns `status`. */
cl_int yoke_tell_stray(struct yoke_routine *routine, const struct yoke_bytes *deed, struct yoke_slice file,
                       uint32_t line, cl_int status);
