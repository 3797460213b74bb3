#include "api/memory.h"

cl_mem clCreatePipe(cl_context context, cl_mem_flags flags, cl_uint packet_size, cl_uint capacity,
                    const cl_pipe_properties *properties, cl_int *out_status) {
    YOKE_ACCOUNT_CALL(YOKE_IN_HOST);
    const cl_mem_flags allowed = CL_MEM_READ_WRITE | CL_MEM_HOST_NO_ACCESS;
    struct yoke_memory_request request;
    cl_int status = yoke_check_request(context, NULL, flags ? flags : allowed, NULL, &request);
    if (status == CL_SUCCESS && (flags & ~allowed || (properties && properties[0])))
        status = CL_INVALID_VALUE;
    if (status == CL_SUCCESS && (!packet_size || packet_size > YOKE_MAX_PACKET_SIZE || !capacity))
        status = CL_INVALID_PIPE_SIZE;
    request.property_list = yoke_property_list(properties);
    struct yoke_memory *pipe = NULL;
    if (status == CL_SUCCESS)
        status = yoke_pipe_create(&request, packet_size, capacity, &pipe);
    return yoke_return(pipe, status, out_status);
}

cl_int clGetPipeInfo(cl_mem handle, cl_pipe_info name, size_t room, void *value, size_t *out_size) {
    struct yoke_info query = {room, value, out_size};
    const struct yoke_memory *pipe = yoke_memory_from_handle(handle);
    if (!pipe || pipe->type != CL_MEM_OBJECT_PIPE)
        return CL_INVALID_MEM_OBJECT;
    switch (name) {
    case CL_PIPE_PACKET_SIZE: return yoke_answer_uint(query, pipe->packet_size);
    case CL_PIPE_MAX_PACKETS:
        return yoke_answer_uint(query, (pipe->binding.size - YOKE_PIPE_HEADER_SIZE) / pipe->packet_size);
    case CL_PIPE_PROPERTIES: return yoke_answer(query, pipe->property_list.data, pipe->property_list.size);
    default: return CL_INVALID_VALUE;
    }
}
