/* What a program has for a device: a binary it was given, or the outcome of compiling, linking or both.
 * A build never changes once it is made, and devices that were built together share one. */
#pragma once

#include "compiler/client.h"
#include "core/routine.h"

struct yoke_build {
    struct yoke_object object; /* Never a handle. */
    cl_build_status status;
    bool has_bad_options;
    bool is_from_source; /* Or from SPIR-V. */
    cl_program_binary_type type;
    struct yoke_bytes options, log;
    struct yoke_bytes binary;
    struct yoke_slice code;         /* The object; borrowed from binary. */
    struct yoke_bytes variables;    /* Of an executable: a yoke_variables, or nothing. */
    struct yoke_routine **routines; /* Retained. Of an executable. */
    size_t routine_count;
    struct yoke_routine **by_name; /* The same, sorted. */
};

/* These return NULL if there is no memory. */

/* `binary` has passed yoke_binary_read. */
struct yoke_build *yoke_build_from_binary(struct yoke_slice binary);
struct yoke_build *yoke_build_compile(struct yoke_slice source, const char *options,
                                      const struct yoke_header *headers, size_t header_count);
/* From SPIR-V: an object or an executable. `constants` is as yoke_translate takes it. */
struct yoke_build *yoke_build_translate(cl_program_binary_type type, struct yoke_slice module,
                                        struct yoke_slice constants, const char *options);
/* An executable, or a library if the options say so. */
struct yoke_build *yoke_build_link(struct yoke_build *const *inputs, size_t count, const char *options);
/* clBuildProgram: from `source` or, if `given` is not NULL, from its binary. */
struct yoke_build *yoke_build_executable(struct yoke_slice source, const struct yoke_build *given,
                                         const char *options);

/* Consumes `build`. The same, or a failed one if it has inline PTX, for a device that has no GPU. */
struct yoke_build *yoke_build_without_gpu(struct yoke_build *build);

/* Of so many kernels few will run, so each is prepared only when it is created. */
static inline bool yoke_build_is_library_sized(const struct yoke_build *build) {
    return build->routine_count > 8;
}

bool yoke_build_is_executable(const struct yoke_build *build);
/* NULL if it has no kernel of that name. */
struct yoke_routine *yoke_build_find(const struct yoke_build *build, const char *name);
