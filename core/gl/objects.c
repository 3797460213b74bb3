/* Nothing is left bound, since that would keep an object that the program deletes, and hide its changes. */
#include "core/gl/objects.h"

#include "core/base/log.h"
#include "core/gl/functions.h"

/* The first with glCopyImageSubData, and with textures over part of a buffer. */
enum { VERSION_4_3 = 43 };

static bool is_face(GLenum target) {
    return target >= GL_TEXTURE_CUBE_MAP_POSITIVE_X && target <= GL_TEXTURE_CUBE_MAP_NEGATIVE_Z;
}

cl_gl_object_type yoke_gl_type_of_target(cl_GLenum target) {
    switch (target) {
    case GL_TEXTURE_1D: return CL_GL_OBJECT_TEXTURE1D;
    case GL_TEXTURE_1D_ARRAY: return CL_GL_OBJECT_TEXTURE1D_ARRAY;
    case GL_TEXTURE_BUFFER: return CL_GL_OBJECT_TEXTURE_BUFFER;
    case GL_TEXTURE_2D:
    case GL_TEXTURE_RECTANGLE: return CL_GL_OBJECT_TEXTURE2D;
    case GL_TEXTURE_2D_ARRAY: return CL_GL_OBJECT_TEXTURE2D_ARRAY;
    case GL_TEXTURE_3D: return CL_GL_OBJECT_TEXTURE3D;
    default: return is_face(target) ? CL_GL_OBJECT_TEXTURE2D : 0;
    }
}

static cl_mem_object_type memory_type_of(cl_gl_object_type type) {
    switch (type) {
    case CL_GL_OBJECT_BUFFER: return CL_MEM_OBJECT_BUFFER;
    case CL_GL_OBJECT_TEXTURE1D: return CL_MEM_OBJECT_IMAGE1D;
    case CL_GL_OBJECT_TEXTURE1D_ARRAY: return CL_MEM_OBJECT_IMAGE1D_ARRAY;
    case CL_GL_OBJECT_TEXTURE_BUFFER: return CL_MEM_OBJECT_IMAGE1D_BUFFER;
    case CL_GL_OBJECT_TEXTURE2D_ARRAY: return CL_MEM_OBJECT_IMAGE2D_ARRAY;
    case CL_GL_OBJECT_TEXTURE3D: return CL_MEM_OBJECT_IMAGE3D;
    default: return CL_MEM_OBJECT_IMAGE2D;
    }
}

/* The first since the last call. */
static GLenum take_error(const struct yoke_gl *gl) {
    GLenum first = gl->GetError();
    for (GLenum next = first; next != GL_NO_ERROR && next != GL_CONTEXT_LOST;)
        next = gl->GetError();
    return first;
}

static void bind_texture(const struct yoke_gl *gl, GLenum target, GLuint name) {
    gl->BindTexture(is_face(target) ? GL_TEXTURE_CUBE_MAP : target, name);
}

static cl_int describe_buffer(const struct yoke_gl *gl, GLuint name, struct yoke_gl_content *content) {
    if (!gl->IsBuffer(name))
        return yoke_fail(CL_INVALID_GL_OBJECT, "OpenGL: %u is no buffer", name);
    GLint64 size = 0;
    gl->BindBuffer(GL_COPY_READ_BUFFER, name);
    gl->GetBufferParameteri64v(GL_COPY_READ_BUFFER, GL_BUFFER_SIZE, &size);
    gl->BindBuffer(GL_COPY_READ_BUFFER, 0);
    content->buffer = name;
    content->size[0] = (uint64_t)size;
    return CL_SUCCESS;
}

static GLuint ask_level(const struct yoke_gl *gl, const struct yoke_gl_object *texture, GLenum name) {
    GLint answer = 0;
    gl->GetTexLevelParameteriv(texture->target, texture->level, name, &answer);
    return (GLuint)answer;
}

static cl_int describe_texture(const struct yoke_gl *gl, const struct yoke_gl_object *texture,
                               struct yoke_gl_content *content) {
    if (!gl->IsTexture(texture->name))
        return yoke_fail(CL_INVALID_GL_OBJECT, "OpenGL: %u is no texture", texture->name);
    bind_texture(gl, texture->target, texture->name);
    if (take_error(gl))
        return yoke_fail(CL_INVALID_GL_OBJECT, "OpenGL: the target of texture %u is not 0x%x", texture->name,
                         texture->target);
    content->internal_format = ask_level(gl, texture, GL_TEXTURE_INTERNAL_FORMAT);
    content->size[0] = ask_level(gl, texture, GL_TEXTURE_WIDTH);
    if (texture->type == CL_GL_OBJECT_TEXTURE_BUFFER) {
        content->buffer = ask_level(gl, texture, GL_TEXTURE_BUFFER_DATA_STORE_BINDING);
        content->offset = gl->version >= VERSION_4_3 ? ask_level(gl, texture, GL_TEXTURE_BUFFER_OFFSET) : 0;
    } else if (texture->type == CL_GL_OBJECT_TEXTURE1D_ARRAY) {
        content->size[2] = ask_level(gl, texture, GL_TEXTURE_HEIGHT);
    } else {
        content->size[1] = ask_level(gl, texture, GL_TEXTURE_HEIGHT);
        content->size[2] = ask_level(gl, texture, GL_TEXTURE_DEPTH);
    }
    bind_texture(gl, texture->target, 0);
    if (take_error(gl))
        return yoke_fail(CL_INVALID_MIP_LEVEL, "OpenGL: texture %u cannot have a level %d", texture->name,
                         texture->level);
    /* OpenGL keeps a texture's buffer, but not its name. */
    if (texture->type == CL_GL_OBJECT_TEXTURE_BUFFER && !gl->IsBuffer(content->buffer))
        return yoke_fail(CL_INVALID_GL_OBJECT, "OpenGL: texture %u has no buffer that has a name",
                         texture->name);
    return CL_SUCCESS;
}

static GLuint ask_renderbuffer(const struct yoke_gl *gl, GLenum name) {
    GLint answer = 0;
    gl->GetRenderbufferParameteriv(GL_RENDERBUFFER, name, &answer);
    return (GLuint)answer;
}

static cl_int describe_renderbuffer(const struct yoke_gl *gl, GLuint name, struct yoke_gl_content *content) {
    if (!gl->IsRenderbuffer(name))
        return yoke_fail(CL_INVALID_GL_OBJECT, "OpenGL: %u is no renderbuffer", name);
    if (gl->version < VERSION_4_3)
        return yoke_fail(CL_INVALID_OPERATION, "OpenGL: sharing a renderbuffer needs version 4.3 or later");
    gl->BindRenderbuffer(GL_RENDERBUFFER, name);
    content->internal_format = ask_renderbuffer(gl, GL_RENDERBUFFER_INTERNAL_FORMAT);
    content->size[0] = ask_renderbuffer(gl, GL_RENDERBUFFER_WIDTH);
    content->size[1] = ask_renderbuffer(gl, GL_RENDERBUFFER_HEIGHT);
    bool has_samples = ask_renderbuffer(gl, GL_RENDERBUFFER_SAMPLES);
    gl->BindRenderbuffer(GL_RENDERBUFFER, 0);
    return has_samples ? yoke_fail(CL_INVALID_OPERATION, "OpenGL: renderbuffer %u is multisampled", name)
                       : CL_SUCCESS;
}

cl_int yoke_gl_describe(const struct yoke_gl *gl, const struct yoke_gl_object *object,
                        struct yoke_gl_content *out_content) {
    *out_content = (struct yoke_gl_content){.type = memory_type_of(object->type), .size = {0, 1, 1}};
    take_error(gl);
    cl_int status = object->type == CL_GL_OBJECT_BUFFER ? describe_buffer(gl, object->name, out_content)
                    : object->type == CL_GL_OBJECT_RENDERBUFFER
                        ? describe_renderbuffer(gl, object->name, out_content)
                        : describe_texture(gl, object, out_content);
    if (status != CL_SUCCESS)
        return status;
    if (!out_content->size[0] || !out_content->size[1] || !out_content->size[2])
        return yoke_fail(CL_INVALID_GL_OBJECT, "OpenGL: object %u has no storage, or none at that level",
                         object->name);
    if (object->type != CL_GL_OBJECT_BUFFER &&
        !yoke_gl_format_of(out_content->internal_format, &out_content->format))
        return yoke_fail(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
                         "OpenGL: images have no format like 0x%x, that of object %u",
                         out_content->internal_format, object->name);
    return CL_SUCCESS;
}

static void copy_buffer(const struct yoke_gl *gl, const struct yoke_gl_content *content, void *bytes,
                        GLsizeiptr size, bool is_to_gl) {
    GLintptr offset = (GLintptr)content->offset;
    gl->BindBuffer(GL_COPY_WRITE_BUFFER, content->buffer);
    if (is_to_gl)
        gl->BufferSubData(GL_COPY_WRITE_BUFFER, offset, size, bytes);
    else
        gl->GetBufferSubData(GL_COPY_WRITE_BUFFER, offset, size, bytes);
    /* Immutable storage may take bytes only from another buffer. */
    if (is_to_gl && take_error(gl)) {
        GLuint staging = 0;
        gl->GenBuffers(1, &staging);
        gl->BindBuffer(GL_COPY_READ_BUFFER, staging);
        gl->BufferData(GL_COPY_READ_BUFFER, size, bytes, GL_STREAM_COPY);
        gl->CopyBufferSubData(GL_COPY_READ_BUFFER, GL_COPY_WRITE_BUFFER, 0, offset, size);
        gl->DeleteBuffers(1, &staging);
    }
    gl->BindBuffer(GL_COPY_WRITE_BUFFER, 0);
}

static void copy_between_buffers(const struct yoke_gl *gl, const struct yoke_gl_content *content,
                                 struct yoke_gl_bytes other, bool is_to_gl) {
    GLintptr offset = (GLintptr)content->offset;
    gl->BindBuffer(GL_COPY_READ_BUFFER, is_to_gl ? other.buffer : content->buffer);
    gl->BindBuffer(GL_COPY_WRITE_BUFFER, is_to_gl ? content->buffer : other.buffer);
    gl->CopyBufferSubData(GL_COPY_READ_BUFFER, GL_COPY_WRITE_BUFFER, is_to_gl ? 0 : offset,
                          is_to_gl ? offset : 0, (GLsizeiptr)other.size);
    gl->BindBuffer(GL_COPY_READ_BUFFER, 0);
    gl->BindBuffer(GL_COPY_WRITE_BUFFER, 0);
}

static void copy_texture(const struct yoke_gl *gl, const struct yoke_gl_object *texture,
                         const struct yoke_gl_content *content, void *bytes, bool is_to_gl) {
    GLenum target = texture->target;
    GLint level = texture->level;
    GLenum layout = content->format.layout;
    GLenum type = content->format.type;
    GLsizei width = (GLsizei)content->size[0];
    GLsizei height = (GLsizei)content->size[1];
    GLsizei depth = (GLsizei)content->size[2];
    bind_texture(gl, target, texture->name);
    if (!is_to_gl)
        gl->GetTexImage(target, level, layout, type, bytes);
    else if (target == GL_TEXTURE_1D)
        gl->TexSubImage1D(target, level, 0, width, layout, type, bytes);
    else if (target == GL_TEXTURE_3D || target == GL_TEXTURE_2D_ARRAY)
        gl->TexSubImage3D(target, level, 0, 0, 0, width, height, depth, layout, type, bytes);
    else
        gl->TexSubImage2D(target, level, 0, 0, width, height * depth, layout, type, bytes);
    bind_texture(gl, target, 0);
}

/* By way of a texture, as drawing and glReadPixels may convert the values. */
static void copy_renderbuffer(const struct yoke_gl *gl, GLuint name, const struct yoke_gl_content *content,
                              void *bytes, bool is_to_gl) {
    GLsizei width = (GLsizei)content->size[0];
    GLsizei height = (GLsizei)content->size[1];
    GLuint texture = 0;
    gl->GenTextures(1, &texture);
    gl->BindTexture(GL_TEXTURE_2D, texture);
    gl->TexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
    gl->TexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
    gl->TexImage2D(GL_TEXTURE_2D, 0, (GLint)content->internal_format, width, height, 0,
                   content->format.layout, content->format.type, is_to_gl ? bytes : NULL);
    if (is_to_gl) {
        gl->CopyImageSubData(texture, GL_TEXTURE_2D, 0, 0, 0, 0, name, GL_RENDERBUFFER, 0, 0, 0, 0, width,
                             height, 1);
    } else {
        gl->CopyImageSubData(name, GL_RENDERBUFFER, 0, 0, 0, 0, texture, GL_TEXTURE_2D, 0, 0, 0, 0, width,
                             height, 1);
        gl->GetTexImage(GL_TEXTURE_2D, 0, content->format.layout, content->format.type, bytes);
    }
    gl->DeleteTextures(1, &texture);
}

cl_int yoke_gl_copy(const struct yoke_gl *gl, const struct yoke_gl_object *object,
                    const struct yoke_gl_content *content, struct yoke_gl_bytes bytes, bool is_to_gl) {
    /* With a buffer bound, the address of pixels is an offset in that. */
    GLenum pixels = is_to_gl ? GL_PIXEL_UNPACK_BUFFER : GL_PIXEL_PACK_BUFFER;
    gl->BindBuffer(pixels, bytes.buffer);
    if (content->buffer && bytes.buffer)
        copy_between_buffers(gl, content, bytes, is_to_gl);
    else if (content->buffer)
        copy_buffer(gl, content, bytes.host, (GLsizeiptr)bytes.size, is_to_gl);
    else if (object->type == CL_GL_OBJECT_RENDERBUFFER)
        copy_renderbuffer(gl, object->name, content, bytes.host, is_to_gl);
    else
        copy_texture(gl, object, content, bytes.host, is_to_gl);
    gl->BindBuffer(pixels, 0);
    if (is_to_gl)
        gl->Finish();
    GLenum error = take_error(gl);
    return error ? yoke_fail(error == GL_OUT_OF_MEMORY ? CL_OUT_OF_RESOURCES : CL_INVALID_GL_OBJECT,
                             "OpenGL: error 0x%x in a copy %s object %u, which may be mapped", error,
                             is_to_gl ? "to" : "from", object->name)
                 : CL_SUCCESS;
}
