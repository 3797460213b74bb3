/* cl_khr_gl_sharing and cl_khr_gl_event, but for their contexts. */
#include "api/enqueue.h"
#include "core/gl/fence.h"
#include "core/gl/memory.h"

static struct yoke_context *sharing_context(cl_context handle) {
    struct yoke_context *context = yoke_context_from_handle(handle);
    return context && context->gl ? context : NULL;
}

static cl_mem create(cl_context handle, cl_mem_flags flags, struct yoke_gl_object object,
                     cl_int *out_status) {
    YOKE_ACCOUNT_CALL(YOKE_IN_HOST);
    struct yoke_memory_request request;
    struct yoke_memory *memory = NULL;
    cl_int status = sharing_context(handle) ? yoke_check_request(handle, NULL, flags, NULL, &request)
                                            : CL_INVALID_CONTEXT;
    if (status == CL_SUCCESS && (flags & ~(cl_mem_flags)YOKE_DEVICE_ACCESS || !object.type))
        status = CL_INVALID_VALUE;
    if (status == CL_SUCCESS)
        status = yoke_gl_memory_create(&request, object, &memory);
    return yoke_return(memory, status, out_status);
}

cl_mem clCreateFromGLBuffer(cl_context context, cl_mem_flags flags, cl_GLuint buffer, cl_int *out_status) {
    return create(context, flags, (struct yoke_gl_object){.type = CL_GL_OBJECT_BUFFER, .name = buffer},
                  out_status);
}

cl_mem clCreateFromGLRenderbuffer(cl_context context, cl_mem_flags flags, cl_GLuint buffer,
                                  cl_int *out_status) {
    return create(context, flags, (struct yoke_gl_object){.type = CL_GL_OBJECT_RENDERBUFFER, .name = buffer},
                  out_status);
}

cl_mem clCreateFromGLTexture(cl_context context, cl_mem_flags flags, cl_GLenum target, cl_GLint level,
                             cl_GLuint texture, cl_int *out_status) {
    return create(context, flags,
                  (struct yoke_gl_object){yoke_gl_type_of_target(target), texture, target, level},
                  out_status);
}

cl_mem clCreateFromGLTexture2D(cl_context context, cl_mem_flags flags, cl_GLenum target, cl_GLint level,
                               cl_GLuint texture, cl_int *out_status) {
    bool suits = yoke_gl_type_of_target(target) == CL_GL_OBJECT_TEXTURE2D;
    return clCreateFromGLTexture(context, flags, suits ? target : 0, level, texture, out_status);
}

cl_mem clCreateFromGLTexture3D(cl_context context, cl_mem_flags flags, cl_GLenum target, cl_GLint level,
                               cl_GLuint texture, cl_int *out_status) {
    bool suits = yoke_gl_type_of_target(target) == CL_GL_OBJECT_TEXTURE3D;
    return clCreateFromGLTexture(context, flags, suits ? target : 0, level, texture, out_status);
}

cl_int clGetGLObjectInfo(cl_mem handle, cl_gl_object_type *out_type, cl_GLuint *out_name) {
    const struct yoke_memory *memory = yoke_memory_from_handle(handle);
    if (!memory || !memory->gl.type)
        return memory ? CL_INVALID_GL_OBJECT : CL_INVALID_MEM_OBJECT;
    if (out_type)
        *out_type = memory->gl.type;
    if (out_name)
        *out_name = memory->gl.name;
    return CL_SUCCESS;
}

cl_int clGetGLTextureInfo(cl_mem handle, cl_gl_texture_info name, size_t room, void *value,
                          size_t *out_size) {
    struct yoke_info query = {room, value, out_size};
    const struct yoke_memory *memory = yoke_memory_from_handle(handle);
    if (!memory || !memory->gl.target)
        return memory ? CL_INVALID_GL_OBJECT : CL_INVALID_MEM_OBJECT;
    if (!value && !out_size)
        return CL_INVALID_VALUE;
    switch (name) {
    case CL_GL_TEXTURE_TARGET: return yoke_answer_uint(query, memory->gl.target);
    case CL_GL_MIPMAP_LEVEL: return yoke_answer_int(query, memory->gl.level);
    default: return CL_INVALID_VALUE;
    }
}

/* With a context of OpenGL current, its earlier commands come before an acquisition, and its later ones after
 * a release. Only waiting can see to that, which must not be for an event that this thread has yet to set. */
static cl_int exchange(struct yoke_enqueue enqueue, cl_uint count, const cl_mem *handles) {
    YOKE_ACCOUNT_CALL(YOKE_IN_HOST);
    if (!yoke_require(&enqueue, !count == !handles, CL_INVALID_VALUE) ||
        !yoke_require(&enqueue, enqueue.queue->context->gl, CL_INVALID_CONTEXT))
        return enqueue.status;
    const struct yoke_context *context = enqueue.queue->context;
    struct yoke_command *command = yoke_enqueue_command(&enqueue, count, yoke_gl_exchange_size(count));
    for (cl_uint i = 0; command && i < count; i++) {
        struct yoke_memory *memory = yoke_require_memory(&enqueue, handles[i]);
        if (memory && yoke_require(&enqueue, memory->gl.type, CL_INVALID_GL_OBJECT))
            yoke_command_keep(command, memory);
    }
    if (enqueue.status == CL_SUCCESS)
        yoke_gl_exchange_init(command);
    if (enqueue.status != CL_SUCCESS || !count)
        return yoke_submit(&enqueue, command);
    if (enqueue.type == CL_COMMAND_ACQUIRE_GL_OBJECTS)
        yoke_gl_drain_current(context->gl, true);
    else
        enqueue.blocks = !context->unset_events && yoke_gl_is_current(context->gl);
    return yoke_submit(&enqueue, command);
}

cl_int clEnqueueAcquireGLObjects(cl_command_queue queue, cl_uint count, const cl_mem *handles,
                                 YOKE_EVENT_PARAMETERS) {
    return exchange(yoke_enqueue_open(queue, CL_COMMAND_ACQUIRE_GL_OBJECTS, YOKE_EVENTS), count, handles);
}

cl_int clEnqueueReleaseGLObjects(cl_command_queue queue, cl_uint count, const cl_mem *handles,
                                 YOKE_EVENT_PARAMETERS) {
    return exchange(yoke_enqueue_open(queue, CL_COMMAND_RELEASE_GL_OBJECTS, YOKE_EVENTS), count, handles);
}

cl_event clCreateEventFromGLsyncKHR(cl_context handle, cl_GLsync sync, cl_int *out_status) {
    YOKE_ACCOUNT_CALL(YOKE_IN_HOST);
    struct yoke_context *context = sharing_context(handle);
    struct yoke_event *event = NULL;
    cl_int status = context ? yoke_gl_event_create(context, sync, &event) : CL_INVALID_CONTEXT;
    return yoke_return(event, status, out_status);
}
