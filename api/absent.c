/* The entry points of what Yoke does not offer, with the errors that the specification gives for that. */
#include "api/absent.h"

#include <CL/cl_egl.h>

#include "api/api.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters): the signatures are Khronos's. */

cl_int yoke_absent_status(void) {
    return CL_INVALID_OPERATION;
}

void *yoke_absent_object(void) {
    return NULL;
}

static void *refuse_in(cl_context context, cl_int *out_status) {
    return yoke_return(NULL, yoke_context_from_handle(context) ? CL_INVALID_OPERATION : CL_INVALID_CONTEXT,
                       out_status);
}

#define EVENTS cl_uint wait_count, const cl_event *waits, cl_event *out_event

/* EGL's images and fences. */

#define SHARING(name)                                                                                        \
    cl_int name(cl_command_queue queue, cl_uint count, const cl_mem *objects, EVENTS) {                      \
        return yoke_queue_from_handle(queue) ? CL_INVALID_OPERATION : CL_INVALID_COMMAND_QUEUE;              \
    }
SHARING(clEnqueueAcquireEGLObjectsKHR)
SHARING(clEnqueueReleaseEGLObjectsKHR)

cl_mem clCreateFromEGLImageKHR(cl_context context, CLeglDisplayKHR display, CLeglImageKHR image,
                               cl_mem_flags flags, const cl_egl_image_properties_khr *properties,
                               cl_int *out_status) {
    return refuse_in(context, out_status);
}

cl_event clCreateEventFromEGLSyncKHR(cl_context context, CLeglSyncKHR sync, CLeglDisplayKHR display,
                                     cl_int *out_status) {
    return refuse_in(context, out_status);
}

/* Program-scope destructors and device-side enqueue. */

cl_int clSetProgramReleaseCallback(cl_program program, void(CL_CALLBACK *notify)(cl_program, void *),
                                   void *user_data) {
    return yoke_program_from_handle(program) ? CL_INVALID_OPERATION : CL_INVALID_PROGRAM;
}

cl_int clSetDefaultDeviceCommandQueue(cl_context context, cl_device_id device, cl_command_queue queue) {
    return yoke_context_from_handle(context) ? CL_INVALID_OPERATION : CL_INVALID_CONTEXT;
}

/* cl_ext_device_fission, which OpenCL 1.2 replaced. */

cl_int clCreateSubDevicesEXT(cl_device_id device, const cl_device_partition_property_ext *properties,
                             cl_uint room, cl_device_id *out_devices, cl_uint *out_count) {
    return CL_INVALID_OPERATION;
}

cl_int clRetainDeviceEXT(cl_device_id device) {
    return CL_INVALID_OPERATION;
}

cl_int clReleaseDeviceEXT(cl_device_id device) {
    return CL_INVALID_OPERATION;
}

/* NOLINTEND(misc-unused-parameters) */
