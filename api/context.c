#include "api/api.h"
#include "core/gl/share.h"

typedef void(CL_CALLBACK *context_callback)(const char *, const void *, size_t, void *);

static cl_int check_property(const cl_context_properties *property, struct yoke_gl_context *gl) {
    void *value = yoke_pointer((uint64_t)property[1]);
    switch (property[0]) {
    case CL_CONTEXT_PLATFORM: return value == yoke_platform() ? CL_SUCCESS : CL_INVALID_PLATFORM;
    case CL_CONTEXT_INTEROP_USER_SYNC:
        return property[1] == CL_TRUE || property[1] == CL_FALSE ? CL_SUCCESS : CL_INVALID_PROPERTY;
    case CL_GL_CONTEXT_KHR: gl->original = value; return CL_SUCCESS;
    case CL_EGL_DISPLAY_KHR:
    case CL_GLX_DISPLAY_KHR:
        if (value && gl->display)
            return yoke_fail(CL_INVALID_OPERATION,
                             "OpenGL: a context cannot have displays of both EGL and GLX");
        if (value) {
            gl->display = value;
            gl->system = property[0] == CL_EGL_DISPLAY_KHR ? &yoke_egl : &yoke_glx;
        }
        return CL_SUCCESS;
    case CL_WGL_HDC_KHR:
    case CL_CGL_SHAREGROUP_KHR:
        return value ? yoke_fail(CL_INVALID_OPERATION, "OpenGL: only EGL and GLX contexts can be shared")
                     : CL_SUCCESS;
    default: return CL_INVALID_PROPERTY;
    }
}

/* `out_gl` names no context of OpenGL if the properties do not. */
static cl_int check_properties(const cl_context_properties *properties, struct yoke_gl_context *out_gl) {
    *out_gl = (struct yoke_gl_context){0};
    for (const cl_context_properties *each = properties; each && *each; each += 2) {
        for (const cl_context_properties *earlier = properties; earlier < each; earlier += 2)
            if (*earlier == *each)
                return CL_INVALID_PROPERTY;
        cl_int status = check_property(each, out_gl);
        if (status != CL_SUCCESS)
            return status;
    }
    if (!out_gl->original == !out_gl->display)
        return CL_SUCCESS;
    return yoke_fail(CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR,
                     "OpenGL: CL_GL_CONTEXT_KHR goes with CL_EGL_DISPLAY_KHR or CL_GLX_DISPLAY_KHR, and one "
                     "is missing or NULL");
}

cl_context clCreateContext(const cl_context_properties *properties, cl_uint count,
                           const cl_device_id *devices, context_callback notify, void *user_data,
                           cl_int *out_status) {
    YOKE_ACCOUNT_CALL(YOKE_IN_START_UP);
    struct yoke_gl_context gl;
    cl_int status = check_properties(properties, &gl);
    if (status == CL_SUCCESS && (!count || !devices || (user_data && !notify)))
        status = CL_INVALID_VALUE;
    for (cl_uint i = 0; status == CL_SUCCESS && i < count; i++)
        if (!yoke_device_from_handle(devices[i]))
            status = CL_INVALID_DEVICE;
    if (status == CL_SUCCESS)
        status = yoke_refuse_if_forked();
    yoke_members members = 0;
    for (cl_uint i = 0; status == CL_SUCCESS && i < count; i++)
        members |= yoke_device_from_handle(devices[i])->members;
    struct yoke_gl_share *share = NULL;
    if (status == CL_SUCCESS && gl.original)
        status = yoke_gl_share_create(gl, members, &share);
    if (status != CL_SUCCESS)
        return yoke_return(NULL, status, out_status);
    struct yoke_context *context =
        yoke_context_create((struct yoke_cl_device *const *)devices, count, yoke_property_list(properties));
    if (context) {
        context->notify = notify;
        context->user_data = user_data;
        context->gl = share;
    } else {
        yoke_gl_share_destroy(share);
    }
    return yoke_return_created(context, out_status);
}

cl_context clCreateContextFromType(const cl_context_properties *properties, cl_device_type type,
                                   context_callback notify, void *user_data, cl_int *out_status) {
    struct yoke_cl_device *devices[YOKE_MAX_MEMBERS + 1];
    cl_uint count = 0;
    cl_int status =
        user_data && !notify ? CL_INVALID_VALUE : check_properties(properties, &(struct yoke_gl_context){0});
    if (status == CL_SUCCESS)
        status = yoke_devices_of_type(type, devices, &count);
    if (status != CL_SUCCESS)
        return yoke_return(NULL, status, out_status);
    return clCreateContext(properties, count, (cl_device_id *)devices, notify, user_data, out_status);
}

/* Sharing goes through the host, so every device can do it. */
cl_int clGetGLContextInfoKHR(const cl_context_properties *properties, cl_gl_context_info name, size_t room,
                             void *value, size_t *out_size) {
    YOKE_ACCOUNT_CALL(YOKE_IN_START_UP);
    bool wants_all = name == CL_DEVICES_FOR_GL_CONTEXT_KHR;
    struct yoke_gl_context gl;
    cl_int status = check_properties(properties, &gl);
    if (status == CL_INVALID_PROPERTY || (!wants_all && name != CL_CURRENT_DEVICE_FOR_GL_CONTEXT_KHR))
        return CL_INVALID_VALUE;
    if (status == CL_SUCCESS)
        status = gl.original ? yoke_refuse_if_forked() : CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR;
    struct yoke_gl_share *trial = NULL;
    if (status == CL_SUCCESS)
        status = yoke_gl_share_create(gl, 0, &trial);
    yoke_gl_share_destroy(trial);
    struct yoke_cl_device *devices[YOKE_MAX_MEMBERS + 1];
    cl_uint count = 0;
    if (status == CL_SUCCESS)
        status =
            yoke_devices_of_type(wants_all ? CL_DEVICE_TYPE_ALL : CL_DEVICE_TYPE_DEFAULT, devices, &count);
    if (status != CL_SUCCESS && status != CL_DEVICE_NOT_FOUND)
        return status;
    return yoke_answer((struct yoke_info){room, value, out_size}, (const void *)devices,
                       count * sizeof(cl_device_id));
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
