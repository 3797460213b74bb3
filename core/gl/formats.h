/* The formats of OpenGL's textures and renderbuffers that are also formats of images. */
#pragma once

#include <CL/cl_gl.h>
#include <stdbool.h>

struct yoke_gl_format {
    cl_image_format image;
    cl_GLenum layout, type; /* What OpenGL's transfers call the same bytes. */
};

/* False if images have nothing like the internal format. */
bool yoke_gl_format_of(cl_GLenum internal, struct yoke_gl_format *out_format);
