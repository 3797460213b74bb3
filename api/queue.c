#include "api/api.h"

static const cl_command_queue_properties offered =
    CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE;

static cl_command_queue create(cl_context handle, cl_device_id device, cl_command_queue_properties properties,
                               struct yoke_slice property_list, cl_int status, cl_int *out_status) {
    struct yoke_context *context = yoke_context_from_handle(handle);
    if (!context)
        status = CL_INVALID_CONTEXT;
    else if (yoke_context_index_of(context, device) < 0)
        status = CL_INVALID_DEVICE;
    else if (status == CL_SUCCESS && properties & ~offered)
        status = CL_INVALID_VALUE;
    if (status != CL_SUCCESS)
        return yoke_return(NULL, status, out_status);
    return yoke_return_created(
        yoke_queue_create(context, yoke_device_from_handle(device), properties, property_list), out_status);
}

cl_command_queue clCreateCommandQueue(cl_context context, cl_device_id device,
                                      cl_command_queue_properties properties, cl_int *out_status) {
    return create(context, device, properties, (struct yoke_slice){0}, CL_SUCCESS, out_status);
}

cl_command_queue clCreateCommandQueueWithProperties(cl_context context, cl_device_id device,
                                                    const cl_queue_properties *list, cl_int *out_status) {
    const cl_command_queue_properties on_device = CL_QUEUE_ON_DEVICE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
    cl_command_queue_properties properties = 0;
    cl_int status = CL_SUCCESS;
    unsigned given = 0;
    for (const cl_queue_properties *pair = list; pair && pair[0]; pair += 2) {
        if (pair[0] == CL_QUEUE_PROPERTIES && given++ == 0)
            properties = pair[1];
        else
            status = CL_INVALID_VALUE;
    }
    /* Well formed, but there are no queues on the device. */
    if ((properties & on_device) == on_device &&
        !(properties & ~(offered | on_device | CL_QUEUE_ON_DEVICE_DEFAULT)))
        status = CL_INVALID_QUEUE_PROPERTIES;
    return create(context, device, properties, yoke_property_list(list), status, out_status);
}

YOKE_COUNTED(CommandQueue, cl_command_queue, YOKE_QUEUE, CL_INVALID_COMMAND_QUEUE)

cl_int clGetCommandQueueInfo(cl_command_queue handle, cl_command_queue_info name, size_t room, void *value,
                             size_t *out_size) {
    struct yoke_info query = {room, value, out_size};
    const struct yoke_queue *queue = yoke_queue_from_handle(handle);
    if (!queue)
        return CL_INVALID_COMMAND_QUEUE;
    switch (name) {
    case CL_QUEUE_CONTEXT: return yoke_answer_pointer(query, queue->context);
    case CL_QUEUE_DEVICE: return yoke_answer_pointer(query, queue->device);
    case CL_QUEUE_REFERENCE_COUNT: return yoke_answer_uint(query, queue->object.references);
    case CL_QUEUE_PROPERTIES: return yoke_answer_ulong(query, queue->properties);
    case CL_QUEUE_PROPERTIES_ARRAY:
        return yoke_answer(query, queue->property_list.data, queue->property_list.size);
    case CL_QUEUE_DEVICE_DEFAULT: return yoke_answer_pointer(query, NULL);
    case CL_QUEUE_SIZE: return CL_INVALID_COMMAND_QUEUE; /* Only a queue on the device has one. */
    default: return CL_INVALID_VALUE;
    }
}

/* OpenCL 1.0's; not thread-safe by its own definition. The order can only change while the queue is empty. */
cl_int clSetCommandQueueProperty(cl_command_queue handle, cl_command_queue_properties properties,
                                 cl_bool enable, cl_command_queue_properties *out_old) {
    struct yoke_queue *queue = yoke_queue_from_handle(handle);
    if (!queue)
        return CL_INVALID_COMMAND_QUEUE;
    if (properties & ~offered)
        return CL_INVALID_VALUE;
    if (out_old)
        *out_old = queue->properties;
    cl_command_queue_properties wanted =
        enable ? queue->properties | properties : queue->properties & ~properties;
    YOKE_ACCOUNT_CALL(YOKE_IN_WAIT);
    cl_int status = (wanted ^ queue->properties) & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE
                        ? yoke_queue_finish(queue)
                        : CL_SUCCESS;
    queue->properties = wanted;
    return status;
}

cl_int clFlush(cl_command_queue handle) {
    YOKE_ACCOUNT_CALL(YOKE_IN_HOST);
    struct yoke_queue *queue = yoke_queue_from_handle(handle);
    if (queue)
        yoke_queue_flush(queue);
    return queue ? CL_SUCCESS : CL_INVALID_COMMAND_QUEUE;
}

cl_int clFinish(cl_command_queue handle) {
    YOKE_ACCOUNT_CALL(YOKE_IN_WAIT);
    struct yoke_queue *queue = yoke_queue_from_handle(handle);
    return queue ? yoke_queue_finish(queue) : CL_INVALID_COMMAND_QUEUE;
}
