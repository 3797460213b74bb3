#include "api/enqueue.h"
#include "core/native.h"
#include "core/ndrange.h"
#include "scheduler/report/report.h"

static void check_local_size(struct yoke_enqueue *enqueue, const struct yoke_kernel_facts *facts,
                             struct yoke_range_shape *shape, const size_t *local) {
    const struct yoke_caps *caps = &enqueue->queue->device->caps;
    const size_t row[] = {(size_t)facts->required_sub_groups * YOKE_SUB_GROUP_SIZE, 1, 1};
    if (!local && !facts->required_size[0] && !facts->required_sub_groups)
        return;
    local = local || facts->required_size[0] ? local : row;
    for (unsigned d = 0; d < 3; d++) {
        uint64_t size = d < shape->dimensions ? (local ? local[d] : facts->required_size[d]) : 1;
        shape->local[d] = size;
        yoke_require(enqueue, size && (!facts->required_size[d] || size == facts->required_size[d]),
                     CL_INVALID_WORK_GROUP_SIZE);
    }
    for (unsigned d = 0; d < 3; d++)
        yoke_require(enqueue, shape->local[d] <= caps->max_item_sizes[d], CL_INVALID_WORK_ITEM_SIZE);
    if (!yoke_require(enqueue, yoke_product(shape->local) <= YOKE_MAX_GROUP_SIZE, CL_INVALID_WORK_GROUP_SIZE))
        return;
    yoke_require(enqueue,
                 !facts->required_sub_groups ||
                     yoke_divide_up(yoke_product(shape->local), YOKE_SUB_GROUP_SIZE) ==
                         facts->required_sub_groups,
                 CL_INVALID_WORK_GROUP_SIZE);
    for (unsigned d = 0; d < 3; d++)
        yoke_require(enqueue,
                     facts->traits & YOKE_TRAIT_NON_UNIFORM || shape->global[d] % shape->local[d] == 0,
                     CL_INVALID_WORK_GROUP_SIZE);
}

static void check_range(struct yoke_enqueue *enqueue, struct yoke_range_shape *shape, const size_t *offset,
                        const size_t *global) {
    uint64_t total = 1;
    for (unsigned d = 0; d < shape->dimensions; d++) {
        shape->global[d] = global ? global[d] : 0;
        shape->offset[d] = offset ? offset[d] : 0;
        yoke_require(enqueue, !__builtin_mul_overflow(total, shape->global[d], &total),
                     CL_INVALID_GLOBAL_WORK_SIZE);
        yoke_require(enqueue, shape->offset[d] <= SIZE_MAX - shape->global[d], CL_INVALID_GLOBAL_OFFSET);
    }
}

static void check_arguments(struct yoke_enqueue *enqueue, const struct yoke_kernel *kernel, bool may_defer) {
    for (uint32_t i = 0; i < kernel->facts->declared_count; i++) {
        const struct yoke_argument *argument = &kernel->arguments[i];
        yoke_require(enqueue, argument->is_set || may_defer, CL_INVALID_KERNEL_ARGS);
        if (argument->memory)
            yoke_require(enqueue, yoke_from_handle(argument->memory, YOKE_MEMORY), CL_INVALID_MEM_OBJECT);
    }
}

struct yoke_kernel *yoke_require_kernel(struct yoke_enqueue *enqueue, cl_kernel handle) {
    struct yoke_kernel *kernel = yoke_kernel_from_handle(handle);
    bool is_valid =
        yoke_require(enqueue, kernel, CL_INVALID_KERNEL) &&
        yoke_require(enqueue, kernel->program->context == enqueue->queue->context, CL_INVALID_CONTEXT) &&
        yoke_require(enqueue, yoke_kernel_routine(kernel, enqueue->queue->device),
                     CL_INVALID_PROGRAM_EXECUTABLE);
    return is_valid ? kernel : NULL;
}

struct yoke_range_shape yoke_require_launch(struct yoke_enqueue *enqueue, const struct yoke_kernel *kernel,
                                            bool may_defer, cl_uint dimensions, const size_t *offset,
                                            const size_t *global, const size_t *local) {
    struct yoke_range_shape shape = {dimensions, .global = {1, 1, 1}};
    if (!yoke_require(enqueue, dimensions >= 1 && dimensions <= 3, CL_INVALID_WORK_DIMENSION))
        return shape;
    check_arguments(enqueue, kernel, may_defer);
    check_range(enqueue, &shape, offset, global);
    check_local_size(enqueue, yoke_kernel_routine(kernel, enqueue->queue->device)->facts, &shape, local);
    return shape;
}

static cl_int launch(struct yoke_enqueue *enqueue, cl_kernel handle, cl_uint dimensions, const size_t *offset,
                     const size_t *global, const size_t *local) {
    struct yoke_kernel *kernel = yoke_require_kernel(enqueue, handle);
    if (!kernel)
        return enqueue->status;
    YOKE_ACCOUNT_LAUNCH(&yoke_kernel_routine(kernel, enqueue->queue->device)->history->kernel);
    struct yoke_range_shape shape =
        yoke_require_launch(enqueue, kernel, false, dimensions, offset, global, local);
    struct yoke_command *command = NULL;
    if (enqueue->status == CL_SUCCESS)
        yoke_note(enqueue, yoke_ndrange_create(enqueue->queue, kernel, shape, enqueue->type, &command));
    return yoke_submit(enqueue, command);
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                              const size_t *offset, const size_t *global, const size_t *local,
                              YOKE_EVENT_PARAMETERS) {
    struct yoke_enqueue enqueue = yoke_enqueue_open(queue, CL_COMMAND_NDRANGE_KERNEL, YOKE_EVENTS);
    return launch(&enqueue, kernel, dimensions, offset, global, local);
}

/* OpenCL 3.1's clGetKernelSuggestedLocalWorkSize is the same function. */
cl_int clGetKernelSuggestedLocalWorkSizeKHR(cl_command_queue queue, cl_kernel handle, cl_uint dimensions,
                                            const size_t *offset, const size_t *global, size_t *out_local) {
    struct yoke_enqueue enqueue = yoke_enqueue_open(queue, CL_COMMAND_NDRANGE_KERNEL, 0, NULL, NULL);
    const struct yoke_kernel *kernel = yoke_require_kernel(&enqueue, handle);
    if (!kernel)
        return enqueue.status;
    struct yoke_range_shape shape =
        yoke_require_launch(&enqueue, kernel, false, dimensions, offset, global, NULL);
    if (!yoke_require(&enqueue, yoke_product(shape.global), CL_INVALID_GLOBAL_WORK_SIZE) ||
        !yoke_require(&enqueue, out_local, CL_INVALID_VALUE))
        return enqueue.status;
    yoke_choose_local_size(&enqueue.queue->device->caps, &shape);
    for (cl_uint d = 0; d < dimensions; d++)
        out_local[d] = shape.local[d];
    return CL_SUCCESS;
}

cl_int clEnqueueTask(cl_command_queue queue, cl_kernel kernel, YOKE_EVENT_PARAMETERS) {
    const size_t one = 1;
    struct yoke_enqueue enqueue = yoke_enqueue_open(queue, CL_COMMAND_TASK, YOKE_EVENTS);
    return launch(&enqueue, kernel, 1, NULL, &one, &one);
}

cl_int clEnqueueNativeKernel(cl_command_queue queue, void(CL_CALLBACK *function)(void *), void *arguments,
                             size_t size, cl_uint count, const cl_mem *buffers, const void **places,
                             YOKE_EVENT_PARAMETERS) {
    struct yoke_enqueue enqueue = yoke_enqueue_open(queue, CL_COMMAND_NATIVE_KERNEL, YOKE_EVENTS);
    if (!yoke_require(&enqueue, function && !arguments == !size && !count == !buffers && !count == !places,
                      CL_INVALID_VALUE))
        return enqueue.status;
    for (cl_uint i = 0; i < count; i++) {
        yoke_require(&enqueue,
                     size >= sizeof(void *) &&
                         (uintptr_t)places[i] - (uintptr_t)arguments <= size - sizeof(void *),
                     CL_INVALID_VALUE);
        yoke_require_buffer(&enqueue, buffers[i]);
    }
    struct yoke_native_call call = {
        function, {arguments, size}, (struct yoke_memory *const *)buffers, places, count};
    struct yoke_command *command = NULL;
    if (enqueue.status == CL_SUCCESS)
        yoke_note(&enqueue, yoke_native_create(enqueue.queue, &call, &command));
    return yoke_submit(&enqueue, command);
}
