#include "core/gl/fence.h"

#include <stdlib.h>

#include "core/base/log.h"
#include "core/gl/functions.h"
#include "core/gl/share.h"

struct fence {
    struct yoke_gl_job job;
    GLsync sync;
    struct yoke_event *event; /* Retained. */
};

/* Puts a fence of our own behind the program's, which it may delete at any time. */
static cl_int follow(const struct yoke_gl *gl, void *subject) {
    struct fence *fence = subject;
    if (!gl->IsSync(fence->sync))
        return yoke_fail(CL_INVALID_GL_OBJECT, "OpenGL: that is no sync object of the shared context");
    gl->WaitSync(fence->sync, 0, GL_TIMEOUT_IGNORED);
    fence->sync = gl->FenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
    return fence->sync ? CL_SUCCESS : yoke_fail(CL_OUT_OF_RESOURCES, "OpenGL: it gives no fence");
}

static cl_int await(const struct yoke_gl *gl, void *subject) {
    const struct fence *fence = subject;
    GLenum result = GL_TIMEOUT_EXPIRED;
    while (result == GL_TIMEOUT_EXPIRED)
        result = gl->ClientWaitSync(fence->sync, GL_SYNC_FLUSH_COMMANDS_BIT, INT32_MAX);
    gl->DeleteSync(fence->sync);
    return result == GL_WAIT_FAILED
               ? yoke_fail(CL_INVALID_GL_OBJECT, "OpenGL: the wait for a fence has failed")
               : CL_SUCCESS;
}

static void settle(struct yoke_gl_job *job, cl_int status) {
    struct fence *fence = job->subject;
    yoke_event_set_status(fence->event, status);
    yoke_release(fence->event);
    free(fence);
}

cl_int yoke_gl_event_create(struct yoke_context *context, cl_GLsync sync, struct yoke_event **out_event) {
    struct fence *fence = malloc(sizeof *fence);
    struct yoke_event *event =
        fence ? yoke_event_create(context, NULL, CL_COMMAND_GL_FENCE_SYNC_OBJECT_KHR) : NULL;
    cl_int status = CL_OUT_OF_HOST_MEMORY;
    if (event) {
        *fence = (struct fence){{.run = await, .done = settle, .subject = fence}, (GLsync)sync, event};
        yoke_gl_drain_current(context->gl, false);
        status = yoke_gl_call(context->gl, follow, fence);
    }
    if (status != CL_SUCCESS) {
        yoke_release(event);
        free(fence);
        return status;
    }
    *out_event = yoke_retain(event);
    yoke_gl_post(context->gl, &fence->job);
    return CL_SUCCESS;
}
