/* OpenGL's buffers, textures and renderbuffers: what each holds, and copies of that as plain bytes.
 * What takes `gl` runs on a share's thread. */
#pragma once

#include "core/gl/formats.h"

struct yoke_gl;

/* As the program names it. */
struct yoke_gl_object {
    cl_gl_object_type type; /* 0 for a memory object that is none. */
    cl_GLuint name;
    cl_GLenum target; /* Of a texture, as is the level. */
    cl_GLint level;
};

/* The bytes have nothing between rows or slices. */
struct yoke_gl_content {
    cl_mem_object_type type;
    struct yoke_gl_format format; /* Of an image. */
    uint64_t size[3];             /* In pixels, with layers as slices; or a buffer's bytes. */
    cl_GLenum internal_format;
    cl_GLuint buffer; /* If the bytes are a buffer's. */
    uint64_t offset;  /* In that. */
};

/* The other end of a copy: the start of a buffer, or else the host's memory. */
struct yoke_gl_bytes {
    cl_GLuint buffer;
    void *host;
    uint64_t size;
};

/* 0 if no image can be made from a texture of that target. */
cl_gl_object_type yoke_gl_type_of_target(cl_GLenum target);

cl_int yoke_gl_describe(const struct yoke_gl *gl, const struct yoke_gl_object *object,
                        struct yoke_gl_content *out_content);
/* `content` is what the object holds now. A copy to it ends with glFinish. */
cl_int yoke_gl_copy(const struct yoke_gl *gl, const struct yoke_gl_object *object,
                    const struct yoke_gl_content *content, struct yoke_gl_bytes bytes, bool is_to_gl);
