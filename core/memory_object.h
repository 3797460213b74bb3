/* A buffer, or a sub-buffer: a view of one store. */
#pragma once

#include "core/context.h"
#include "scheduler/launch.h"
#include "scheduler/transfer.h"

/* What the program has mapped, as the transfer that ends it will need it. */
struct yoke_mapping {
    void *pointer;
    struct yoke_place place;
    uint64_t region[3];
    bool writes;
    struct yoke_mapping *next;
};

struct yoke_memory {
    struct yoke_object object;
    struct yoke_context *context; /* Retained. */
    struct yoke_memory *parent;   /* Retained. NULL if the object owns its store. */
    cl_mem_object_type type;
    cl_mem_flags flags;
    struct yoke_binding binding;
    void *host_pointer;              /* With CL_MEM_USE_HOST_PTR. */
    struct yoke_bytes property_list; /* As the program gave it. */
    _Atomic(struct yoke_farewell *) farewells;

    pthread_mutex_t lock;
    struct yoke_mapping *mappings; /* Guarded by lock. */
    _Atomic cl_uint map_count;
};

cl_int yoke_buffer_create(struct yoke_context *context, cl_mem_flags flags, uint64_t size, void *host_pointer,
                          struct yoke_slice property_list, struct yoke_memory **out_buffer);
/* `flags` are complete, with what it inherits. NULL if there is no memory. */
struct yoke_memory *yoke_sub_buffer_create(struct yoke_memory *parent, cl_mem_flags flags, uint64_t offset,
                                           uint64_t size);

/* Records a map of `mapping`'s place and region, and fills in its pointer. */
cl_int yoke_memory_map(struct yoke_memory *memory, struct yoke_mapping *mapping);
/* Forgets one map of `pointer`. False if there is none. */
bool yoke_memory_unmap(struct yoke_memory *memory, const void *pointer, struct yoke_mapping *out_mapping);
