/* The rules for cl_mem_flags, which every kind of memory object follows. */
#pragma once

#include "api/api.h"

#define YOKE_DEVICE_ACCESS (CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY)
#define YOKE_HOST_ACCESS (CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS)
#define YOKE_HOST_STORAGE (CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR)

cl_int yoke_check_flags(cl_mem_flags flags);
/* Checks what every kind of memory object is created with, but for the host pointer. */
cl_int yoke_check_request(cl_context context, const cl_mem_properties *properties, cl_mem_flags flags,
                          void *host_pointer, struct yoke_memory_request *out_request);
/* For a new object with storage of its own. */
cl_int yoke_check_host_pointer(cl_mem_flags flags, const void *host_pointer);
/* For a view of `parent`: checks `flags` against the parent's, and adds what it inherits. */
cl_int yoke_inherit_flags(const struct yoke_memory *parent, cl_mem_flags *flags);
cl_int yoke_check_host_access(const struct yoke_memory *memory, bool reads, bool writes);

/* Whether an image of this type has a slice pitch. */
bool yoke_has_slices(cl_mem_object_type type);
