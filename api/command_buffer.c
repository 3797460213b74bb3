/* Command buffers as objects. The commands that record into one are beside those that enqueue the same. */
#include "api/record.h"
#include "core/playback.h"

yoke_khr_command_buffer yoke_clCreateCommandBufferKHR(cl_uint queue_count, const cl_command_queue *queues,
                                                      const cl_properties *properties, cl_int *out_status) {
    if (queue_count != 1 || !queues)
        return yoke_return(NULL, CL_INVALID_VALUE, out_status);
    struct yoke_queue *queue = yoke_queue_from_handle(queues[0]);
    if (!queue)
        return yoke_return(NULL, CL_INVALID_COMMAND_QUEUE, out_status);
    /* Every enqueue has commands of its own, so simultaneous use needs nothing more. */
    struct yoke_bits_property given[] = {
        {.name = YOKE_KHR_COMMAND_BUFFER_FLAGS,
         .known = YOKE_KHR_COMMAND_BUFFER_SIMULTANEOUS_USE | YOKE_KHR_COMMAND_BUFFER_MUTABLE},
        {.name = YOKE_KHR_COMMAND_BUFFER_MUTABLE_DISPATCH_ASSERTS,
         .known = YOKE_KHR_MUTABLE_DISPATCH_ASSERT_NO_ADDITIONAL_WORK_GROUPS}};
    if (!yoke_read_bits_properties(properties, given, YOKE_COUNT(given)))
        return yoke_return(NULL, CL_INVALID_VALUE, out_status);
    struct yoke_command_buffer *buffer = yoke_command_buffer_create(queue, yoke_property_list(properties));
    if (buffer) {
        buffer->is_mutable = given[0].value & YOKE_KHR_COMMAND_BUFFER_MUTABLE;
        buffer->needs_local_sizes = given[1].value;
    }
    return yoke_return_created(buffer, out_status);
}

cl_int yoke_clRetainCommandBufferKHR(yoke_khr_command_buffer handle) {
    return yoke_retain(yoke_command_buffer_from_handle(handle)) ? CL_SUCCESS
                                                                : YOKE_KHR_INVALID_COMMAND_BUFFER;
}

cl_int yoke_clReleaseCommandBufferKHR(yoke_khr_command_buffer handle) {
    YOKE_ACCOUNT_CALL(YOKE_IN_HOST);
    struct yoke_command_buffer *buffer = yoke_command_buffer_from_handle(handle);
    yoke_release(buffer);
    return buffer ? CL_SUCCESS : YOKE_KHR_INVALID_COMMAND_BUFFER;
}

cl_int yoke_clFinalizeCommandBufferKHR(yoke_khr_command_buffer handle) {
    struct yoke_command_buffer *buffer = yoke_command_buffer_from_handle(handle);
    if (!buffer)
        return YOKE_KHR_INVALID_COMMAND_BUFFER;
    return yoke_command_buffer_finalise(buffer) ? CL_SUCCESS : CL_INVALID_OPERATION;
}

static cl_uint state_of(struct yoke_command_buffer *buffer) {
    struct yoke_command_buffer_state state = yoke_command_buffer_state(buffer);
    if (!state.is_finalised)
        return YOKE_KHR_COMMAND_BUFFER_STATE_RECORDING;
    return state.lacks_arguments ? YOKE_KHR_COMMAND_BUFFER_STATE_FINALIZED
                                 : YOKE_KHR_COMMAND_BUFFER_STATE_EXECUTABLE;
}

cl_int yoke_clEnqueueCommandBufferKHR(cl_uint queue_count, cl_command_queue *queues,
                                      yoke_khr_command_buffer handle, YOKE_EVENT_PARAMETERS) {
    YOKE_ACCOUNT_CALL(YOKE_IN_HOST);
    struct yoke_command_buffer *buffer = yoke_command_buffer_from_handle(handle);
    if (!buffer)
        return YOKE_KHR_INVALID_COMMAND_BUFFER;
    if (queue_count != (queues ? 1 : 0))
        return CL_INVALID_VALUE;
    struct yoke_enqueue enqueue = yoke_enqueue_open(queues ? queues[0] : (cl_command_queue)buffer->queue,
                                                    YOKE_KHR_COMMAND_COMMAND_BUFFER, YOKE_EVENTS);
    if (enqueue.status == CL_SUCCESS &&
        yoke_require(&enqueue, enqueue.queue->device == buffer->queue->device, CL_INVALID_DEVICE) &&
        yoke_require(&enqueue, enqueue.queue->context == buffer->queue->context, CL_INVALID_CONTEXT) &&
        yoke_require(&enqueue, state_of(buffer) == YOKE_KHR_COMMAND_BUFFER_STATE_EXECUTABLE,
                     CL_INVALID_OPERATION))
        yoke_note(&enqueue, yoke_play_back(buffer, enqueue.queue, enqueue.type, enqueue.waits, out_event));
    return yoke_enqueue_close(&enqueue);
}

cl_int yoke_clGetCommandBufferInfoKHR(yoke_khr_command_buffer handle, cl_uint name, size_t room, void *value,
                                      size_t *out_size) {
    struct yoke_info query = {room, value, out_size};
    struct yoke_command_buffer *buffer = yoke_command_buffer_from_handle(handle);
    if (!buffer)
        return YOKE_KHR_INVALID_COMMAND_BUFFER;
    switch (name) {
    case YOKE_KHR_COMMAND_BUFFER_QUEUES: return yoke_answer_pointer(query, buffer->queue);
    case YOKE_KHR_COMMAND_BUFFER_NUM_QUEUES: return yoke_answer_uint(query, 1);
    case YOKE_KHR_COMMAND_BUFFER_REFERENCE_COUNT: return yoke_answer_uint(query, buffer->object.references);
    case YOKE_KHR_COMMAND_BUFFER_STATE: return yoke_answer_uint(query, state_of(buffer));
    case YOKE_KHR_COMMAND_BUFFER_PROPERTIES_ARRAY:
        return yoke_answer(query, buffer->property_list.data, buffer->property_list.size);
    case YOKE_KHR_COMMAND_BUFFER_CONTEXT: return yoke_answer_pointer(query, buffer->queue->context);
    default: return CL_INVALID_VALUE;
    }
}
