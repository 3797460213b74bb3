#include "api/memory.h"

cl_mem clCreateBufferWithProperties(cl_context handle, const cl_mem_properties *properties,
                                    cl_mem_flags flags, size_t size, void *host_pointer, cl_int *out_status) {
    struct yoke_context *context = yoke_context_from_handle(handle);
    cl_int status = context ? yoke_check_flags(flags) : CL_INVALID_CONTEXT;
    if (status == CL_SUCCESS && properties && properties[0])
        status = CL_INVALID_PROPERTY;
    if (status == CL_SUCCESS && (!size || size > yoke_context_largest_buffer(context)))
        status = CL_INVALID_BUFFER_SIZE;
    if (status == CL_SUCCESS)
        status = yoke_check_host_pointer(flags, host_pointer);
    struct yoke_memory *buffer = NULL;
    if (status == CL_SUCCESS)
        status = yoke_buffer_create(context, flags ? flags : CL_MEM_READ_WRITE, size, host_pointer,
                                    yoke_property_list(properties), &buffer);
    return yoke_return(buffer, status, out_status);
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *host_pointer,
                      cl_int *out_status) {
    return clCreateBufferWithProperties(context, NULL, flags, size, host_pointer, out_status);
}

static cl_int check_region(const struct yoke_memory *parent, const cl_buffer_region *region) {
    if (!region || region->origin > parent->binding.size ||
        region->size > parent->binding.size - region->origin)
        return CL_INVALID_VALUE;
    if (!region->size)
        return CL_INVALID_BUFFER_SIZE;
    return region->origin % YOKE_LOCAL_ALIGNMENT ? CL_MISALIGNED_SUB_BUFFER_OFFSET : CL_SUCCESS;
}

cl_mem clCreateSubBuffer(cl_mem handle, cl_mem_flags flags, cl_buffer_create_type type,
                         const void *information, cl_int *out_status) {
    struct yoke_memory *parent = yoke_memory_from_handle(handle);
    if (!parent || parent->type != CL_MEM_OBJECT_BUFFER || parent->parent)
        return yoke_return(NULL, CL_INVALID_MEM_OBJECT, out_status);
    const cl_buffer_region *region = information;
    cl_int status = yoke_inherit_flags(parent, &flags);
    if (status == CL_SUCCESS)
        status = type == CL_BUFFER_CREATE_TYPE_REGION ? check_region(parent, region) : CL_INVALID_VALUE;
    if (status != CL_SUCCESS)
        return yoke_return(NULL, status, out_status);
    return yoke_return_created(yoke_sub_buffer_create(parent, flags, region->origin, region->size),
                               out_status);
}
