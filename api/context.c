#include "api/api.h"

typedef void(CL_CALLBACK *context_callback)(const char *, const void *, size_t, void *);

static cl_int check_properties(const cl_context_properties *properties) {
    unsigned platforms = 0;
    unsigned syncs = 0;
    for (; properties && properties[0]; properties += 2) {
        if (properties[0] == CL_CONTEXT_PLATFORM && platforms++ == 0) {
            if (properties[1] != (cl_context_properties)yoke_platform())
                return CL_INVALID_PLATFORM;
        } else if (properties[0] != CL_CONTEXT_INTEROP_USER_SYNC || syncs++ ||
                   (properties[1] != CL_TRUE && properties[1] != CL_FALSE)) {
            return CL_INVALID_PROPERTY;
        }
    }
    return CL_SUCCESS;
}

cl_context clCreateContext(const cl_context_properties *properties, cl_uint count,
                           const cl_device_id *devices, context_callback notify, void *user_data,
                           cl_int *out_status) {
    YOKE_ACCOUNT_CALL(YOKE_IN_START_UP);
    cl_int status = check_properties(properties);
    if (status == CL_SUCCESS && (!count || !devices || (user_data && !notify)))
        status = CL_INVALID_VALUE;
    for (cl_uint i = 0; status == CL_SUCCESS && i < count; i++)
        if (!yoke_device_from_handle(devices[i]))
            status = CL_INVALID_DEVICE;
    if (status == CL_SUCCESS)
        status = yoke_refuse_if_forked();
    if (status != CL_SUCCESS)
        return yoke_return(NULL, status, out_status);
    struct yoke_context *context =
        yoke_context_create((struct yoke_cl_device *const *)devices, count, yoke_property_list(properties));
    if (context) {
        context->notify = notify;
        context->user_data = user_data;
    }
    return yoke_return_created(context, out_status);
}

cl_context clCreateContextFromType(const cl_context_properties *properties, cl_device_type type,
                                   context_callback notify, void *user_data, cl_int *out_status) {
    struct yoke_cl_device *devices[YOKE_MAX_MEMBERS + 1];
    cl_uint count = 0;
    cl_int status = user_data && !notify ? CL_INVALID_VALUE : check_properties(properties);
    if (status == CL_SUCCESS)
        status = yoke_devices_of_type(type, devices, &count);
    if (status != CL_SUCCESS)
        return yoke_return(NULL, status, out_status);
    return clCreateContext(properties, count, (cl_device_id *)devices, notify, user_data, out_status);
}

YOKE_COUNTED(Context, cl_context, YOKE_CONTEXT, CL_INVALID_CONTEXT)

cl_int clGetContextInfo(cl_context handle, cl_context_info name, size_t room, void *value, size_t *out_size) {
    struct yoke_info query = {room, value, out_size};
    const struct yoke_context *context = yoke_context_from_handle(handle);
    if (!context)
        return CL_INVALID_CONTEXT;
    switch (name) {
    case CL_CONTEXT_REFERENCE_COUNT: return yoke_answer_uint(query, context->object.references);
    case CL_CONTEXT_NUM_DEVICES: return yoke_answer_uint(query, context->device_count);
    case CL_CONTEXT_DEVICES:
        return yoke_answer(query, (const void *)context->devices,
                           context->device_count * sizeof(cl_device_id));
    case CL_CONTEXT_PROPERTIES: return yoke_answer(query, context->properties.data, context->properties.size);
    default: return CL_INVALID_VALUE;
    }
}

cl_int clSetContextDestructorCallback(cl_context handle, void(CL_CALLBACK *notify)(cl_context, void *),
                                      void *user_data) {
    struct yoke_context *context = yoke_context_from_handle(handle);
    if (!context)
        return CL_INVALID_CONTEXT;
    return notify ? yoke_farewell_add(&context->farewells,
                                      (struct yoke_farewell){.context = notify, .user_data = user_data})
                  : CL_INVALID_VALUE;
}
