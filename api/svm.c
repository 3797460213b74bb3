#include "api/svm.h"

#include <string.h>

#include "api/record.h"

static bool is_offered(const struct yoke_context *context, cl_svm_mem_flags flags) {
    const cl_svm_mem_flags fine = CL_MEM_SVM_FINE_GRAIN_BUFFER | CL_MEM_SVM_ATOMICS;
    bool is_valid = !(flags & ~(YOKE_DEVICE_ACCESS | fine)) &&
                    yoke_check_flags(flags & ~fine) == CL_SUCCESS && (flags & fine) != CL_MEM_SVM_ATOMICS;
    for (unsigned i = 0; flags & fine && i < context->device_count; i++)
        is_valid &= context->devices[i]->caps.shares_host_memory;
    return is_valid;
}

void *clSVMAlloc(cl_context handle, cl_svm_mem_flags flags, size_t size, cl_uint alignment) {
    YOKE_ACCOUNT_CALL(YOKE_IN_HOST);
    struct yoke_context *context = yoke_context_from_handle(handle);
    if (!context || !is_offered(context, flags) || !size || size > yoke_context_largest_buffer(context) ||
        alignment & (alignment - 1) || alignment > YOKE_SVM_ALIGNMENT)
        return NULL;
    return yoke_svm_allocate(context, flags, size);
}

void clSVMFree(cl_context handle, void *pointer) {
    YOKE_ACCOUNT_CALL(YOKE_IN_HOST);
    struct yoke_context *context = yoke_context_from_handle(handle);
    if (context)
        yoke_svm_free(context, pointer);
}

typedef void(CL_CALLBACK *free_callback)(cl_command_queue, cl_uint, void *[], void *);

struct freeing {
    free_callback function;
    void *user_data;
    cl_uint count;
    void *pointers[];
};

static void free_pointers(struct yoke_command *command) {
    struct freeing *freeing = command->subject;
    if (!command->has_ended || command->task.status != CL_SUCCESS)
        return;
    if (freeing->function)
        freeing->function((cl_command_queue)command->event->queue, freeing->count, freeing->pointers,
                          freeing->user_data);
    for (cl_uint i = 0; !freeing->function && i < freeing->count; i++)
        yoke_svm_free(command->event->context, freeing->pointers[i]);
}

cl_int clEnqueueSVMFree(cl_command_queue queue, cl_uint count, void *pointers[], free_callback function,
                        void *user_data, YOKE_EVENT_PARAMETERS) {
    struct yoke_enqueue enqueue = yoke_enqueue_open(queue, CL_COMMAND_SVM_FREE, YOKE_EVENTS);
    yoke_require(&enqueue, !count == !pointers, CL_INVALID_VALUE);
    struct yoke_command *command =
        yoke_enqueue_command(&enqueue, 0, sizeof(struct freeing) + count * sizeof(void *));
    if (command) {
        struct freeing *freeing = command->subject;
        *freeing = (struct freeing){function, user_data, count};
        for (cl_uint i = 0; pointers && i < count; i++)
            freeing->pointers[i] = pointers[i];
        command->conclude = free_pointers;
    }
    return yoke_submit(&enqueue, command);
}

/* Finds `size` bytes at `pointer` in an allocation, which it returns retained, or else in the program's
 * memory. */
static struct yoke_memory *locate(struct yoke_enqueue *enqueue, const void *pointer, size_t size,
                                  struct yoke_place *out_place) {
    struct yoke_memory *allocation = yoke_require(enqueue, pointer, CL_INVALID_VALUE)
                                         ? yoke_svm_find(enqueue->queue->context, pointer)
                                         : NULL;
    *out_place = (struct yoke_place){.offset = (uintptr_t)pointer};
    if (allocation) {
        *out_place = (struct yoke_place){.store = allocation->binding.store,
                                         .offset = yoke_svm_offset(allocation, pointer)};
        yoke_require(enqueue, yoke_is_within(allocation, out_place->offset, size), CL_INVALID_VALUE);
    }
    return allocation;
}

/* Consumes `to` and `from`. */
static cl_int submit(struct yoke_enqueue *enqueue, const struct yoke_transfer *transfer,
                     struct yoke_memory *to, struct yoke_memory *from) {
    cl_int status = yoke_submit_transfer(enqueue, transfer, to, from);
    yoke_release(to);
    yoke_release(from);
    return status;
}

cl_int yoke_submit_pointer_copy(struct yoke_enqueue *enqueue, void *to, const void *from, size_t size) {
    struct yoke_transfer copy = {.kind = YOKE_TRANSFER_COPY, .region = {size, 1, 1}};
    struct yoke_memory *destination = locate(enqueue, to, size, &copy.to);
    struct yoke_memory *source = locate(enqueue, from, size, &copy.from);
    yoke_require(enqueue, !yoke_transfer_overlaps(&copy), CL_MEM_COPY_OVERLAP);
    return submit(enqueue, &copy, destination, source);
}

cl_int clEnqueueSVMMemcpy(cl_command_queue queue, cl_bool blocks, void *to, const void *from, size_t size,
                          YOKE_EVENT_PARAMETERS) {
    struct yoke_enqueue enqueue = yoke_enqueue_open(queue, CL_COMMAND_SVM_MEMCPY, YOKE_EVENTS);
    enqueue.blocks = blocks;
    return yoke_submit_pointer_copy(&enqueue, to, from, size);
}

cl_int yoke_clCommandSVMMemcpyKHR(YOKE_RECORD_PARAMETERS, void *to, const void *from, size_t size,
                                  YOKE_SYNC_PARAMETERS) {
    struct yoke_enqueue enqueue = YOKE_RECORD_OPEN(CL_COMMAND_SVM_MEMCPY);
    return yoke_submit_pointer_copy(&enqueue, to, from, size);
}

cl_int yoke_submit_pointer_fill(struct yoke_enqueue *enqueue, void *pointer, const void *pattern,
                                size_t pattern_size, size_t size) {
    if (!yoke_require(enqueue, yoke_is_pattern(pattern, pattern_size, (uintptr_t)pointer | size),
                      CL_INVALID_VALUE))
        return enqueue->status;
    struct yoke_transfer fill = {
        .kind = YOKE_TRANSFER_FILL, .region = {size, 1, 1}, .pattern_size = pattern_size};
    memcpy(fill.pattern, pattern, pattern_size);
    return submit(enqueue, &fill, locate(enqueue, pointer, size, &fill.to), NULL);
}

cl_int clEnqueueSVMMemFill(cl_command_queue queue, void *pointer, const void *pattern, size_t pattern_size,
                           size_t size, YOKE_EVENT_PARAMETERS) {
    struct yoke_enqueue enqueue = yoke_enqueue_open(queue, CL_COMMAND_SVM_MEMFILL, YOKE_EVENTS);
    return yoke_submit_pointer_fill(&enqueue, pointer, pattern, pattern_size, size);
}

cl_int yoke_clCommandSVMMemFillKHR(YOKE_RECORD_PARAMETERS, void *pointer, const void *pattern,
                                   size_t pattern_size, size_t size, YOKE_SYNC_PARAMETERS) {
    struct yoke_enqueue enqueue = YOKE_RECORD_OPEN(CL_COMMAND_SVM_MEMFILL);
    return yoke_submit_pointer_fill(&enqueue, pointer, pattern, pattern_size, size);
}

cl_int clEnqueueSVMMap(cl_command_queue queue, cl_bool blocks, cl_map_flags flags, void *pointer, size_t size,
                       YOKE_EVENT_PARAMETERS) {
    struct yoke_enqueue enqueue = yoke_enqueue_open(queue, CL_COMMAND_SVM_MAP, YOKE_EVENTS);
    enqueue.blocks = blocks;
    struct yoke_mapping mapping = {.region = {size, 1, 1}};
    struct yoke_memory *allocation = locate(&enqueue, pointer, size, &mapping.place);
    if (yoke_require(&enqueue, allocation && size, CL_INVALID_VALUE))
        yoke_submit_map(&enqueue, allocation, flags, mapping, &enqueue.status);
    yoke_release(allocation);
    return enqueue.status;
}

cl_int clEnqueueSVMUnmap(cl_command_queue queue, void *pointer, YOKE_EVENT_PARAMETERS) {
    struct yoke_enqueue enqueue = yoke_enqueue_open(queue, CL_COMMAND_SVM_UNMAP, YOKE_EVENTS);
    struct yoke_place place;
    struct yoke_memory *allocation = locate(&enqueue, pointer, 0, &place);
    /* The specification has no error for a pointer that is not mapped. */
    struct yoke_mapping mapping = {0};
    if (yoke_require(&enqueue, allocation, CL_INVALID_VALUE))
        yoke_memory_unmap(allocation, pointer, &mapping);
    cl_int status = yoke_submit_unmap(&enqueue, allocation, &mapping);
    yoke_release(allocation);
    return status;
}

cl_int clEnqueueSVMMigrateMem(cl_command_queue queue, cl_uint count, const void **pointers,
                              const size_t *sizes, cl_mem_migration_flags flags, YOKE_EVENT_PARAMETERS) {
    struct yoke_enqueue enqueue = yoke_enqueue_open(queue, CL_COMMAND_SVM_MIGRATE_MEM, YOKE_EVENTS);
    yoke_require(&enqueue, count && pointers, CL_INVALID_VALUE);
    struct yoke_command *command = yoke_enqueue_migration(&enqueue, count, flags);
    for (cl_uint i = 0; command && i < count; i++) {
        size_t size = sizes ? sizes[i] : 0;
        struct yoke_place place;
        struct yoke_memory *allocation = locate(&enqueue, pointers[i], size, &place);
        if (yoke_require(&enqueue, allocation, CL_INVALID_VALUE))
            yoke_migrate(command, allocation,
                         size ? (struct yoke_binding){place.store, place.offset, size} : allocation->binding);
        yoke_release(allocation);
    }
    return yoke_submit(&enqueue, command);
}

cl_int clSetKernelArgSVMPointer(cl_kernel handle, cl_uint index, const void *pointer) {
    struct yoke_kernel *kernel = yoke_kernel_from_handle(handle);
    if (!kernel)
        return CL_INVALID_KERNEL;
    if (index >= kernel->facts->declared_count)
        return CL_INVALID_ARG_INDEX;
    if (yoke_facts_argument(kernel->facts, index)->kind != YOKE_ARGUMENT_BUFFER)
        return CL_INVALID_ARG_VALUE;
    kernel->arguments[index] = (struct yoke_argument){.is_set = true, .pointer = pointer};
    return CL_SUCCESS;
}

cl_int yoke_clSetKernelArgDevicePointerEXT(cl_kernel kernel, cl_uint index, cl_ulong address) {
    cl_int status = clSetKernelArgSVMPointer(kernel, index, yoke_pointer(address));
    return status == CL_INVALID_ARG_VALUE ? CL_INVALID_ARG_INDEX : status; /* As this extension has it. */
}

/* Yoke sees whether a kernel follows pointers, and one that does can reach every allocation of its context.
 * So lists and flags add nothing. */
cl_int clSetKernelExecInfo(cl_kernel kernel, cl_kernel_exec_info name, size_t size, const void *value) {
    if (!yoke_kernel_from_handle(kernel))
        return CL_INVALID_KERNEL;
    if (name == CL_KERNEL_EXEC_INFO_SVM_PTRS || name == CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL ||
        name == YOKE_KERNEL_EXEC_INFO_DEVICE_PTRS)
        return size % sizeof(void *) || (size && !value) ? CL_INVALID_VALUE : CL_SUCCESS;
    if (name >= CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL &&
        name <= CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL)
        return size == sizeof(cl_bool) && value ? CL_SUCCESS : CL_INVALID_VALUE;
    if (name != CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM || size != sizeof(cl_bool) || !value)
        return CL_INVALID_VALUE;
    return *(const cl_bool *)value ? CL_INVALID_OPERATION : CL_SUCCESS;
}
