#include "core/gl/staging.h"

#include "core/base/arithmetic.h"
#include "core/base/log.h"
#include "core/gl/functions.h"

enum { SMALLEST_SIZE = 1 << 20 };

void yoke_gl_staging_finish(struct yoke_gl_staging *staging, const struct yoke_gl *gl) {
    if (staging->import)
        staging->member->device->module->forget_gl_buffer(staging->member->device, staging->import);
    if (staging->buffer)
        gl->DeleteBuffers(1, &staging->buffer);
    staging->import = NULL;
    staging->buffer = 0;
}

static bool make_room(struct yoke_gl_staging *staging, const struct yoke_gl *gl, uint64_t size) {
    if (staging->import && size <= staging->size)
        return true;
    yoke_gl_staging_finish(staging, gl);
    staging->size = yoke_max(size, SMALLEST_SIZE);
    gl->GenBuffers(1, &staging->buffer);
    gl->BindBuffer(GL_COPY_WRITE_BUFFER, staging->buffer);
    gl->BufferData(GL_COPY_WRITE_BUFFER, (GLsizeiptr)staging->size, NULL, GL_DYNAMIC_COPY);
    gl->BindBuffer(GL_COPY_WRITE_BUFFER, 0);
    struct yoke_device *device = staging->member->device;
    staging->import = gl->GetError() ? NULL : device->module->import_gl_buffer(device, staging->buffer);
    return staging->import;
}

void yoke_gl_staging_init(struct yoke_gl_staging *staging, const struct yoke_gl *gl, yoke_members members) {
    YOKE_FOR_MEMBERS (member, members) {
        staging->member = member;
        if (member->device->module->import_gl_buffer && make_room(staging, gl, 0))
            return;
    }
    yoke_gl_staging_finish(staging, gl);
    staging->member = NULL;
}

cl_int yoke_gl_staging_copy(struct yoke_gl_staging *staging, const struct yoke_gl *gl,
                            const struct yoke_gl_object *object, const struct yoke_gl_content *content,
                            struct yoke_range addresses, bool is_to_gl) {
    struct yoke_device *device = staging->member->device;
    uint64_t size = addresses.end - addresses.begin;
    if (!make_room(staging, gl, size))
        return yoke_fail(CL_OUT_OF_RESOURCES, "OpenGL: %s has no room for a copy of object %u",
                         staging->member->name, object->name);
    struct yoke_gl_bytes bytes = {.buffer = staging->buffer, .size = size};
    cl_int status = is_to_gl ? CL_SUCCESS : yoke_gl_copy(gl, object, content, bytes, false);
    if (status == CL_SUCCESS)
        status = device->module->copy_gl_buffer(device, staging->import, addresses, is_to_gl);
    return status == CL_SUCCESS && is_to_gl ? yoke_gl_copy(gl, object, content, bytes, true) : status;
}
