#include "api/svm.h"

cl_mem clCreateBufferWithProperties(cl_context context, const cl_mem_properties *properties,
                                    cl_mem_flags flags, size_t size, void *host_pointer, cl_int *out_status) {
    YOKE_ACCOUNT_CALL(YOKE_IN_HOST);
    struct yoke_memory_request request;
    bool names_address = properties && properties[0] == YOKE_MEM_DEVICE_PRIVATE_ADDRESS;
    cl_int status = yoke_check_request(context, names_address ? properties + 2 : properties,
                                       flags ? flags : CL_MEM_READ_WRITE, host_pointer, &request);
    request.property_list = yoke_property_list(properties);
    if (status == CL_SUCCESS && (!size || size > yoke_context_largest_buffer(request.context)))
        status = CL_INVALID_BUFFER_SIZE;
    if (status == CL_SUCCESS)
        status = yoke_check_host_pointer(flags, host_pointer);
    struct yoke_memory *buffer = NULL;
    if (status == CL_SUCCESS)
        status = (names_address && properties[1] ? yoke_buffer_create_with_address
                                                 : yoke_buffer_create)(&request, size, &buffer);
    return yoke_return(buffer, status, out_status);
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *host_pointer,
                      cl_int *out_status) {
    return clCreateBufferWithProperties(context, NULL, flags, size, host_pointer, out_status);
}

static cl_int check_region(const struct yoke_memory *parent, const cl_buffer_region *region) {
    if (!region || !yoke_is_within(parent, region->origin, region->size))
        return CL_INVALID_VALUE;
    if (!region->size)
        return CL_INVALID_BUFFER_SIZE;
    return region->origin % YOKE_LOCAL_ALIGNMENT ? CL_MISALIGNED_SUB_BUFFER_OFFSET : CL_SUCCESS;
}

cl_mem clCreateSubBuffer(cl_mem handle, cl_mem_flags flags, cl_buffer_create_type type,
                         const void *information, cl_int *out_status) {
    YOKE_ACCOUNT_CALL(YOKE_IN_HOST);
    struct yoke_memory *parent = yoke_memory_from_handle(handle);
    if (!parent || parent->type != CL_MEM_OBJECT_BUFFER || yoke_memory_origin(parent))
        return yoke_return(NULL, CL_INVALID_MEM_OBJECT, out_status);
    const cl_buffer_region *region = information;
    struct yoke_memory_request request = {parent->context, .flags = flags};
    cl_int status = yoke_inherit_flags(parent, &request.flags);
    if (status == CL_SUCCESS)
        status = type == CL_BUFFER_CREATE_TYPE_REGION ? check_region(parent, region) : CL_INVALID_VALUE;
    struct yoke_memory *buffer = NULL;
    if (status == CL_SUCCESS)
        status = yoke_memory_create_view(&request, CL_MEM_OBJECT_BUFFER, parent, region->origin, region->size,
                                         &buffer);
    return yoke_return(buffer, status, out_status);
}
