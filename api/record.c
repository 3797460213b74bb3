#include "api/record.h"

struct yoke_enqueue yoke_record_open(cl_command_type type, YOKE_RECORD_PARAMETERS, YOKE_SYNC_PARAMETERS) {
    struct yoke_command_buffer *buffer = yoke_command_buffer_from_handle(command_buffer);
    struct yoke_enqueue enqueue = {.type = type, .recording = {buffer, {points, point_count}, out_point}};
    if (!yoke_require(&enqueue, buffer, YOKE_KHR_INVALID_COMMAND_BUFFER))
        return enqueue;
    enqueue.queue = buffer->queue;
    struct yoke_command_buffer_state state = yoke_command_buffer_state(buffer);
    yoke_require(&enqueue, !queue, CL_INVALID_COMMAND_QUEUE);
    yoke_require(&enqueue, !state.is_finalised, CL_INVALID_OPERATION);
    yoke_require(&enqueue,
                 type == CL_COMMAND_NDRANGE_KERNEL || (!out_command && !(properties && *properties)),
                 CL_INVALID_VALUE);
    yoke_require(&enqueue, !point_count == !points, YOKE_KHR_INVALID_SYNC_POINT_WAIT_LIST);
    for (cl_uint i = 0; points && i < point_count; i++)
        yoke_require(&enqueue, points[i] && points[i] <= state.count, YOKE_KHR_INVALID_SYNC_POINT_WAIT_LIST);
    return enqueue;
}

struct yoke_recorded_command *yoke_record_command(struct yoke_enqueue *enqueue) {
    if (enqueue->status != CL_SUCCESS)
        return NULL;
    struct yoke_recorded_command *command = yoke_recorded_command_create(enqueue->type);
    yoke_require(enqueue, command, CL_OUT_OF_HOST_MEMORY);
    return command;
}

cl_int yoke_record(struct yoke_enqueue *enqueue, struct yoke_recorded_command *command) {
    const struct yoke_recording *recording = &enqueue->recording;
    if (enqueue->status == CL_SUCCESS)
        yoke_note(enqueue, yoke_command_buffer_add(recording->buffer, command, recording->waits,
                                                   recording->out_point));
    else
        yoke_release(command);
    return yoke_enqueue_close(enqueue);
}

bool yoke_read_bits_properties(const cl_properties *list, struct yoke_bits_property *properties,
                               size_t count) {
    for (; list && list[0]; list += 2) {
        struct yoke_bits_property *property = properties;
        while (property < properties + count && property->name != list[0])
            property++;
        if (property == properties + count || property->is_given || list[1] & ~property->known)
            return false;
        property->value = list[1];
        property->is_given = true;
    }
    return true;
}

cl_int yoke_clCommandBarrierWithWaitListKHR(YOKE_RECORD_PARAMETERS, YOKE_SYNC_PARAMETERS) {
    struct yoke_enqueue enqueue = YOKE_RECORD_OPEN(CL_COMMAND_BARRIER);
    return yoke_record(&enqueue, yoke_record_command(&enqueue));
}
