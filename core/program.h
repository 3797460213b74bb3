/* A program: its source, and a build for each of its devices. */
#pragma once

#include "core/build.h"
#include "core/context.h"
#include "core/variables.h"

struct yoke_program_entry {
    struct yoke_cl_device *device;         /* Borrowed from context. */
    struct yoke_build *build;              /* Retained; may be NULL. Guarded by the program's lock. */
    struct yoke_variable_block *variables; /* Retained; may be NULL. Changes with the build. */
    bool is_building;                      /* Guarded by the program's lock. */
};

struct yoke_program {
    struct yoke_object object;
    struct yoke_context *context; /* Retained. */
    struct yoke_bytes source;     /* No data unless it was made from source. */
    struct yoke_bytes il;         /* Likewise, from SPIR-V. */
    struct yoke_bytes constants;  /* Guarded by lock. As yoke_translate takes them. */
    bool is_linked;               /* It was made by clLinkProgram. */
    _Atomic unsigned kernel_count;
    pthread_mutex_t lock;
    unsigned entry_count;
    struct yoke_program_entry entries[];
};

struct yoke_device_list {
    struct yoke_cl_device *const *devices;
    size_t count; /* 0 stands for all. */
};

/* `devices` are the context's. NULL if there is no memory. */
struct yoke_program *yoke_program_create(struct yoke_context *context, struct yoke_device_list devices);
/* NULL if the device is not the program's. */
struct yoke_program_entry *yoke_program_entry(struct yoke_program *program, const void *device);
/* Retained, or NULL. */
struct yoke_build *yoke_program_build_of(struct yoke_program *program,
                                         const struct yoke_program_entry *entry);
/* The first build that has kernels. Retained, or NULL. */
struct yoke_build *yoke_program_executable(struct yoke_program *program);

/* `value` has the size of that constant of the program's module. False if there is no memory. */
bool yoke_program_specialise(struct yoke_program *program, uint32_t id, struct yoke_slice value);
/* Of its module, with the constants as they are now. NULL if there is no memory. */
struct yoke_build *yoke_program_translate(struct yoke_program *program, cl_program_binary_type type,
                                          const char *options);

/* Makes the build for one device, which had `previous`. NULL if there is no memory. */
typedef struct yoke_build *yoke_builder(void *context, struct yoke_program_entry *entry,
                                        struct yoke_build *previous);

/* Gives each of `devices` a new build. If `is_shared`, the first serves all. Returns CL_SUCCESS, an error
 * that kept it from starting, or one of the two given. */
cl_int yoke_program_rebuild(struct yoke_program *program, struct yoke_device_list devices,
                            yoke_builder *builder, void *context, bool is_shared, cl_int on_bad_options,
                            cl_int on_failure);
