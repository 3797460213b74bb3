/* What the entry points share. They check everything, so that core/ can trust what it is given.
 * One that does more than read or set a value has a YOKE_ACCOUNT_CALL, or the report takes its time for the
 * program's. */
#pragma once

#include <CL/cl_ext.h>

#include "api/query.h"
#include "core/base/account.h"
#include "core/base/arithmetic.h"
#include "core/kernel.h"
#include "core/platform.h"
#include "core/queue.h"
#include "core/sampler.h"

/* Each gives the object behind a handle, or NULL if it is not one of that kind. */
#define YOKE_HANDLE(name, type, handle_type, kind)                                                           \
    static inline struct type *yoke_##name##_from_handle(handle_type handle) {                               \
        return yoke_from_handle(handle, kind);                                                               \
    }
YOKE_HANDLE(device, yoke_cl_device, cl_device_id, YOKE_DEVICE)
YOKE_HANDLE(context, yoke_context, cl_context, YOKE_CONTEXT)
YOKE_HANDLE(queue, yoke_queue, cl_command_queue, YOKE_QUEUE)
YOKE_HANDLE(event, yoke_event, cl_event, YOKE_EVENT)
YOKE_HANDLE(memory, yoke_memory, cl_mem, YOKE_MEMORY)
YOKE_HANDLE(program, yoke_program, cl_program, YOKE_PROGRAM)
YOKE_HANDLE(kernel, yoke_kernel, cl_kernel, YOKE_KERNEL)
YOKE_HANDLE(sampler, yoke_sampler, cl_sampler, YOKE_SAMPLER)

/* Defines clRetain<name> and clRelease<name>. */
#define YOKE_COUNTED(name, handle_type, kind, error)                                                         \
    cl_int clRetain##name(handle_type handle) {                                                              \
        return yoke_retain(yoke_from_handle(handle, kind)) ? CL_SUCCESS : (error);                           \
    }                                                                                                        \
    cl_int clRelease##name(handle_type handle) {                                                             \
        YOKE_ACCOUNT_CALL(YOKE_IN_HOST);                                                                     \
        void *object = yoke_from_handle(handle, kind);                                                       \
        yoke_release(object);                                                                                \
        return object ? CL_SUCCESS : (error);                                                                \
    }

/* The end of an entry point that returns a handle: NULL unless `status` is CL_SUCCESS. */
static inline void *yoke_return(void *object, cl_int status, cl_int *out_status) {
    if (out_status)
        *out_status = status;
    return status == CL_SUCCESS ? object : NULL;
}

/* The same, for an object whose creation can only lack memory. */
static inline void *yoke_return_created(void *object, cl_int *out_status) {
    return yoke_return(object, object ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY, out_status);
}

/* A list of pairs that ends with a 0, that included. Empty for NULL. */
static inline struct yoke_slice yoke_property_list(const void *list) {
    const uint64_t *words = list;
    size_t count = 0;
    while (words && words[count])
        count += 2;
    return (struct yoke_slice){list, words ? (count + 1) * sizeof *words : 0};
}

/* NULL stands for the one platform too. */
bool yoke_is_platform(cl_platform_id platform);
/* The platform's listed devices of a type. `out_devices` has room for all that it lists. */
cl_int yoke_devices_of_type(cl_device_type type, struct yoke_cl_device **out_devices, cl_uint *out_count);
/* The answer to CL_DEVICE_EXTENSIONS or CL_PLATFORM_EXTENSIONS, or their forms with versions. */
/* Those of the platform if `caps` is NULL. */
cl_int yoke_answer_extensions(struct yoke_info query, const struct yoke_caps *caps, bool with_versions);
