/* What shared virtual memory has in common with the extensions that also name memory by pointers. */
#pragma once

#include "api/enqueue.h"
#include "core/svm.h"

/* These return what the entry point returns. */
cl_int yoke_submit_pointer_copy(struct yoke_enqueue *enqueue, void *to, const void *from, size_t size);
cl_int yoke_submit_pointer_fill(struct yoke_enqueue *enqueue, void *pointer, const void *pattern,
                                size_t pattern_size, size_t size);

/* clang-format off */
#define YOKE_USM_ENTRY_POINTS(X) \
    X(clHostMemAllocINTEL) X(clDeviceMemAllocINTEL) X(clSharedMemAllocINTEL) X(clMemFreeINTEL) \
    X(clMemBlockingFreeINTEL) X(clGetMemAllocInfoINTEL) X(clSetKernelArgMemPointerINTEL) \
    X(clEnqueueMemFillINTEL) X(clEnqueueMemsetINTEL) X(clEnqueueMemcpyINTEL) X(clEnqueueMigrateMemINTEL) \
    X(clEnqueueMemAdviseINTEL)
/* clang-format on */

/* cl_ext_buffer_device_address, which Debian 12's headers lack. */
enum { YOKE_MEM_DEVICE_PRIVATE_ADDRESS = 0x5000, YOKE_MEM_DEVICE_ADDRESS, YOKE_KERNEL_EXEC_INFO_DEVICE_PTRS };
cl_int yoke_clSetKernelArgDevicePointerEXT(cl_kernel kernel, cl_uint index, cl_ulong address);
