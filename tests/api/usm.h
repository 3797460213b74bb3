/* The entry points of cl_intel_unified_shared_memory, which no loader exports. */
#pragma once

#include <CL/cl_ext.h>

#include "tests/api/fixture.h"

#define USM(name) ((cl##name##INTEL_fn)clGetExtensionFunctionAddressForPlatform(platform, "cl" #name "INTEL"))

static inline void *allocate(cl_unified_shared_memory_type_intel type, size_t size) {
    return type == CL_MEM_TYPE_HOST_INTEL     ? CREATE(USM(HostMemAlloc), context, NULL, size, 0)
           : type == CL_MEM_TYPE_DEVICE_INTEL ? CREATE(USM(DeviceMemAlloc), context, device, NULL, size, 0)
                                              : CREATE(USM(SharedMemAlloc), context, device, NULL, size, 0);
}

/* As a SYCL lambda is given: to[i] = 3 * from[i + shift] + extra[i % 2]. */
struct captures {
    cl_uint *to;
    cl_uint extra[2];
    const cl_uint *from;
    cl_int shift;
};

#define CAPTURING_KERNEL                                                                                     \
    SOURCE(                                                                                                  \
        typedef struct {                                                                                     \
            global uint *to;                                                                                 \
            uint extra[2];                                                                                   \
            ulong from;                                                                                      \
            int shift;                                                                                       \
        } captures;                                                                                          \
        kernel void k(captures c) {                                                                          \
            int i = get_global_id(0);                                                                        \
            c.to[i] = 3 * ((global uint *)c.from)[i + c.shift] + c.extra[i % 2];                             \
        })
