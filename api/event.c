#include "api/api.h"
#include "scheduler/report/document.h"

cl_event clCreateUserEvent(cl_context handle, cl_int *out_status) {
    struct yoke_context *context = yoke_context_from_handle(handle);
    if (!context)
        return yoke_return(NULL, CL_INVALID_CONTEXT, out_status);
    return yoke_return_created(yoke_event_create(context, NULL, CL_COMMAND_USER), out_status);
}

cl_int clSetUserEventStatus(cl_event handle, cl_int status) {
    YOKE_ACCOUNT_CALL(YOKE_IN_HOST);
    struct yoke_event *event = yoke_event_from_handle(handle);
    if (!event || event->type != CL_COMMAND_USER)
        return CL_INVALID_EVENT;
    if (status > CL_COMPLETE)
        return CL_INVALID_VALUE;
    yoke_retain(event); /* A callback may release it. */
    bool was_pending = yoke_event_set_status(event, status);
    yoke_release(event);
    return was_pending ? CL_SUCCESS : CL_INVALID_OPERATION;
}

YOKE_COUNTED(Event, cl_event, YOKE_EVENT, CL_INVALID_EVENT)

cl_int clWaitForEvents(cl_uint count, const cl_event *handles) {
    YOKE_ACCOUNT_CALL(YOKE_IN_WAIT);
    if (!count || !handles)
        return CL_INVALID_VALUE;
    for (cl_uint i = 0; i < count; i++) {
        const struct yoke_event *event = yoke_event_from_handle(handles[i]);
        if (!event)
            return CL_INVALID_EVENT;
        if (event->context != yoke_event_from_handle(handles[0])->context)
            return CL_INVALID_CONTEXT;
    }
    if (yoke_is_forked())
        return yoke_refuse_if_forked();
    for (cl_uint i = 0; i < count; i++)
        yoke_queue_flush_for(yoke_event_from_handle(handles[i]));
    cl_int status = CL_SUCCESS;
    for (cl_uint i = 0; i < count; i++) {
        struct yoke_event *event = yoke_retain(handles[i]);
        if (yoke_event_wait(event) < 0)
            status = CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
        yoke_release(event);
    }
    yoke_documents_update(true);
    return status;
}

cl_int clSetEventCallback(cl_event handle, cl_int status, yoke_event_callback function, void *user_data) {
    struct yoke_event *event = yoke_event_from_handle(handle);
    if (!event)
        return CL_INVALID_EVENT;
    if (!function || status < CL_COMPLETE || status > CL_SUBMITTED)
        return CL_INVALID_VALUE;
    yoke_queue_flush_for(event);
    return yoke_event_add_callback(event, status, function, user_data);
}

cl_int clGetEventInfo(cl_event handle, cl_event_info name, size_t room, void *value, size_t *out_size) {
    struct yoke_info query = {room, value, out_size};
    const struct yoke_event *event = yoke_event_from_handle(handle);
    if (!event)
        return CL_INVALID_EVENT;
    switch (name) {
    case CL_EVENT_COMMAND_QUEUE: return yoke_answer_pointer(query, event->queue);
    case CL_EVENT_CONTEXT: return yoke_answer_pointer(query, event->context);
    case CL_EVENT_COMMAND_TYPE: return yoke_answer_uint(query, event->type);
    case CL_EVENT_COMMAND_EXECUTION_STATUS:
        yoke_queue_flush_for(event);
        if (yoke_event_status(event) > CL_COMPLETE && !yoke_is_forked())
            yoke_graph_poll();
        return yoke_answer_int(query, yoke_event_status(event));
    case CL_EVENT_REFERENCE_COUNT: return yoke_answer_uint(query, event->object.references);
    default: return CL_INVALID_VALUE;
    }
}

cl_int clGetEventProfilingInfo(cl_event handle, cl_profiling_info name, size_t room, void *value,
                               size_t *out_size) {
    const struct yoke_event *event = yoke_event_from_handle(handle);
    if (!event)
        return CL_INVALID_EVENT;
    if (!event->is_profiled || yoke_event_status(event) != CL_COMPLETE)
        return CL_PROFILING_INFO_NOT_AVAILABLE;
    if (name < CL_PROFILING_COMMAND_QUEUED || name > CL_PROFILING_COMMAND_COMPLETE)
        return CL_INVALID_VALUE;
    /* With no child kernels, a command is complete when it ends. */
    return yoke_answer_ulong((struct yoke_info){room, value, out_size},
                             event->times[yoke_min(name - CL_PROFILING_COMMAND_QUEUED, YOKE_TIME_ENDED)]);
}
