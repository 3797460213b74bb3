/* cl_intel_unified_shared_memory. Its commands are those of shared virtual memory, on the same allocations.
 */
#include "api/svm.h"

static cl_int check_properties(const cl_mem_properties_intel *properties, struct yoke_usm *usm) {
    const cl_mem_alloc_flags_intel placements =
        CL_MEM_ALLOC_INITIAL_PLACEMENT_DEVICE_INTEL | CL_MEM_ALLOC_INITIAL_PLACEMENT_HOST_INTEL;
    if (!properties || !properties[0])
        return CL_SUCCESS;
    if (properties[0] != CL_MEM_ALLOC_FLAGS_INTEL || properties[2])
        return CL_INVALID_PROPERTY;
    usm->flags = properties[1];
    cl_mem_alloc_flags_intel known =
        CL_MEM_ALLOC_WRITE_COMBINED_INTEL | (usm->type == CL_MEM_TYPE_SHARED_INTEL ? placements : 0);
    return usm->flags & ~known || (usm->flags & placements) == placements ? CL_INVALID_PROPERTY : CL_SUCCESS;
}

/* A device of the context's stands for its sub-devices too. */
static bool has_device(const struct yoke_context *context, cl_device_id handle) {
    const struct yoke_cl_device *device = yoke_device_from_handle(handle);
    while (device && yoke_context_index_of(context, device) < 0)
        device = device->parent;
    return device;
}

static void *allocate(cl_context handle, struct yoke_usm usm, const cl_mem_properties_intel *properties,
                      size_t size, cl_uint alignment, cl_int *out_status) {
    YOKE_ACCOUNT_CALL(YOKE_IN_HOST);
    struct yoke_context *context = yoke_context_from_handle(handle);
    if (!context)
        return yoke_return(NULL, CL_INVALID_CONTEXT, out_status);
    cl_int status = check_properties(properties, &usm);
    if ((usm.device || usm.type == CL_MEM_TYPE_DEVICE_INTEL) && !has_device(context, usm.device))
        status = CL_INVALID_DEVICE;
    else if (alignment & (alignment - 1) || alignment > YOKE_SVM_ALIGNMENT)
        status = CL_INVALID_VALUE;
    else if (!size || size > yoke_context_largest_buffer(context))
        status = CL_INVALID_BUFFER_SIZE;
    return status == CL_SUCCESS ? yoke_return_created(yoke_usm_allocate(context, usm, size), out_status)
                                : yoke_return(NULL, status, out_status);
}

void *clHostMemAllocINTEL(cl_context context, const cl_mem_properties_intel *properties, size_t size,
                          cl_uint alignment, cl_int *out_status) {
    return allocate(context, (struct yoke_usm){.type = CL_MEM_TYPE_HOST_INTEL}, properties, size, alignment,
                    out_status);
}

void *clDeviceMemAllocINTEL(cl_context context, cl_device_id device,
                            const cl_mem_properties_intel *properties, size_t size, cl_uint alignment,
                            cl_int *out_status) {
    return allocate(context, (struct yoke_usm){CL_MEM_TYPE_DEVICE_INTEL, .device = device}, properties, size,
                    alignment, out_status);
}

void *clSharedMemAllocINTEL(cl_context context, cl_device_id device,
                            const cl_mem_properties_intel *properties, size_t size, cl_uint alignment,
                            cl_int *out_status) {
    return allocate(context, (struct yoke_usm){CL_MEM_TYPE_SHARED_INTEL, .device = device}, properties, size,
                    alignment, out_status);
}

cl_int clMemFreeINTEL(cl_context handle, void *pointer) {
    YOKE_ACCOUNT_CALL(YOKE_IN_HOST);
    struct yoke_context *context = yoke_context_from_handle(handle);
    if (!context)
        return CL_INVALID_CONTEXT;
    struct yoke_memory *allocation = yoke_usm_find(context, pointer);
    bool is_valid = allocation ? allocation->host_pointer == pointer : !pointer;
    if (is_valid)
        yoke_svm_free(context, pointer);
    yoke_release(allocation);
    return is_valid ? CL_SUCCESS : CL_INVALID_VALUE;
}

/* There is nothing to wait for: the commands that can use an allocation keep it until they end. */
cl_int clMemBlockingFreeINTEL(cl_context context, void *pointer) {
    return clMemFreeINTEL(context, pointer);
}

static cl_int answer_allocation(struct yoke_info query, const struct yoke_memory *allocation,
                                cl_mem_info_intel name) {
    switch (name) {
    case CL_MEM_ALLOC_TYPE_INTEL: return yoke_answer_uint(query, allocation->usm.type);
    case CL_MEM_ALLOC_BASE_PTR_INTEL: return yoke_answer_pointer(query, allocation->host_pointer);
    case CL_MEM_ALLOC_SIZE_INTEL: return yoke_answer_ulong(query, allocation->binding.size);
    case CL_MEM_ALLOC_DEVICE_INTEL: return yoke_answer_pointer(query, allocation->usm.device);
    case CL_MEM_ALLOC_FLAGS_INTEL: return yoke_answer_ulong(query, allocation->usm.flags);
    default: return CL_INVALID_VALUE;
    }
}

cl_int clGetMemAllocInfoINTEL(cl_context handle, const void *pointer, cl_mem_info_intel name, size_t room,
                              void *value, size_t *out_size) {
    static const struct yoke_memory unknown = {.usm.type = CL_MEM_TYPE_UNKNOWN_INTEL};
    struct yoke_context *context = yoke_context_from_handle(handle);
    if (!context)
        return CL_INVALID_CONTEXT;
    struct yoke_memory *allocation = yoke_usm_find(context, pointer);
    cl_int status = answer_allocation((struct yoke_info){room, value, out_size},
                                      allocation ? allocation : &unknown, name);
    yoke_release(allocation);
    return status;
}

cl_int clSetKernelArgMemPointerINTEL(cl_kernel kernel, cl_uint index, const void *pointer) {
    return clSetKernelArgSVMPointer(kernel, index, pointer);
}

cl_int clEnqueueMemFillINTEL(cl_command_queue queue, void *pointer, const void *pattern, size_t pattern_size,
                             size_t size, YOKE_EVENT_PARAMETERS) {
    struct yoke_enqueue enqueue = yoke_enqueue_open(queue, CL_COMMAND_MEMFILL_INTEL, YOKE_EVENTS);
    return yoke_submit_pointer_fill(&enqueue, pointer, pattern, pattern_size, size);
}

cl_int clEnqueueMemsetINTEL(cl_command_queue queue, void *pointer, cl_int value, size_t size,
                            YOKE_EVENT_PARAMETERS) {
    return clEnqueueMemFillINTEL(queue, pointer, &(unsigned char){(unsigned char)value}, 1, size,
                                 YOKE_EVENTS);
}

cl_int clEnqueueMemcpyINTEL(cl_command_queue queue, cl_bool blocks, void *to, const void *from, size_t size,
                            YOKE_EVENT_PARAMETERS) {
    struct yoke_enqueue enqueue = yoke_enqueue_open(queue, CL_COMMAND_MEMCPY_INTEL, YOKE_EVENTS);
    enqueue.blocks = blocks;
    return yoke_submit_pointer_copy(&enqueue, to, from, size);
}

/* Only a hint, so it does nothing for bytes that are in no allocation. */
cl_int clEnqueueMigrateMemINTEL(cl_command_queue queue, const void *pointer, size_t size,
                                cl_mem_migration_flags flags, YOKE_EVENT_PARAMETERS) {
    struct yoke_enqueue enqueue = yoke_enqueue_open(queue, CL_COMMAND_MIGRATEMEM_INTEL, YOKE_EVENTS);
    struct yoke_command *command = yoke_enqueue_migration(&enqueue, 1, flags);
    struct yoke_memory *allocation = command ? yoke_usm_find(enqueue.queue->context, pointer) : NULL;
    if (allocation) {
        uint64_t offset = yoke_svm_offset(allocation, pointer);
        yoke_migrate(command, allocation,
                     (struct yoke_binding){allocation->binding.store, offset,
                                           yoke_min(size, allocation->binding.size - offset)});
    }
    yoke_release(allocation);
    return yoke_submit(&enqueue, command);
}

/* The extension defines no advice but 0, which is none. */
cl_int clEnqueueMemAdviseINTEL(cl_command_queue queue, const void *pointer, size_t size,
                               cl_mem_advice_intel advice, YOKE_EVENT_PARAMETERS) {
    (void)pointer;
    (void)size;
    struct yoke_enqueue enqueue = yoke_enqueue_open(queue, CL_COMMAND_MEMADVISE_INTEL, YOKE_EVENTS);
    yoke_require(&enqueue, !advice, CL_INVALID_VALUE);
    return yoke_submit(&enqueue, yoke_enqueue_command(&enqueue, 0, 0));
}
