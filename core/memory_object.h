/* A buffer, an image or a pipe: a view of one store. */
#pragma once

#include <CL/cl_ext.h>

#include "core/context.h"
#include "core/gl/objects.h"
#include "scheduler/commands/launch.h"
#include "scheduler/commands/transfer.h"

/* What the program has mapped, as the transfer that ends it will need it. */
struct yoke_mapping {
    void *pointer;
    struct yoke_place place;
    uint64_t region[3];
    bool writes;
    struct yoke_mapping *next; /* An earlier one of the same pointer. */
};

/* An array's layers are its slices, also in one dimension. */
struct yoke_image {
    cl_image_format format;
    uint64_t size[3]; /* In pixels. */
    uint64_t row_pitch, slice_pitch;
};

/* What the program said of an allocation of unified shared memory. */
struct yoke_usm {
    cl_unified_shared_memory_type_intel type; /* 0 for any other memory. */
    cl_device_id device;                      /* Only to be told back. */
    cl_mem_alloc_flags_intel flags;
};

enum { YOKE_MAX_PACKET_SIZE = 1 << 16 };

struct yoke_memory {
    struct yoke_object object;
    struct yoke_context *context; /* Retained. */
    struct yoke_memory *parent;   /* Retained. NULL if the object owns its store. */
    cl_mem_object_type type;
    cl_mem_flags flags;
    struct yoke_binding binding;
    struct yoke_image image;
    struct yoke_gl_object gl; /* The one of OpenGL's that it stands for. */
    cl_uint packet_size;      /* Of a pipe. */
    bool is_shared;           /* Its store is shared virtual memory. */
    bool has_device_address;  /* Which is its host replica's. */
    struct yoke_usm usm;
    void *host_pointer;              /* With CL_MEM_USE_HOST_PTR. */
    struct yoke_bytes property_list; /* As the program gave it. */
    _Atomic(struct yoke_farewell *) farewells;

    pthread_mutex_t lock;
    void *mappings; /* Guarded by lock. A search tree, by pointer. */
    _Atomic cl_uint map_count;
};

struct yoke_memory_request {
    struct yoke_context *context;
    cl_mem_flags flags;
    void *host_pointer;
    struct yoke_slice property_list;
};

/* With a store of its own, which is the host's memory under CL_MEM_USE_HOST_PTR and otherwise empty. */
cl_int yoke_memory_create(const struct yoke_memory_request *request, cl_mem_object_type type, uint64_t size,
                          struct yoke_memory **out_memory);
/* The request's flags are complete, with what the view inherits. */
cl_int yoke_memory_create_view(const struct yoke_memory_request *request, cl_mem_object_type type,
                               struct yoke_memory *parent, uint64_t offset, uint64_t size,
                               struct yoke_memory **out_memory);
/* For a new object that has its content, if any: unless its flags place it on the host, sends it ahead. */
void yoke_memory_prefetch(const struct yoke_memory *memory);
cl_int yoke_buffer_create(const struct yoke_memory_request *request, uint64_t size,
                          struct yoke_memory **out_buffer);
cl_int yoke_pipe_create(const struct yoke_memory_request *request, cl_uint packet_size, cl_uint capacity,
                        struct yoke_memory **out_pipe);

/* The memory object that the program made this one from, or NULL. Shared virtual memory is none. */
static inline struct yoke_memory *yoke_memory_origin(const struct yoke_memory *memory) {
    return memory->parent && memory->parent->is_shared && !memory->parent->parent ? NULL : memory->parent;
}

static inline bool yoke_is_within(const struct yoke_memory *memory, uint64_t offset, uint64_t size) {
    return offset <= memory->binding.size && size <= memory->binding.size - offset;
}

/* Records a map of `mapping`'s place and region, and fills in its pointer. */
cl_int yoke_memory_map(struct yoke_memory *memory, struct yoke_mapping *mapping);
/* Forgets one map of `pointer`. False if there is none. */
bool yoke_memory_unmap(struct yoke_memory *memory, const void *pointer, struct yoke_mapping *out_mapping);
