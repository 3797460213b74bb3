/* The functions of OpenGL that sharing uses. They are looked up at run time. */
#pragma once

#define GL_GLEXT_PROTOTYPES
#include <GL/gl.h>

/* clang-format off */
#define YOKE_GL_FUNCTIONS(X) \
    X(BindBuffer) X(BindRenderbuffer) X(BindTexture) X(BufferData) X(BufferSubData) X(ClientWaitSync) \
    X(CopyBufferSubData) X(CopyImageSubData) X(DeleteBuffers) X(DeleteSync) X(DeleteTextures) X(FenceSync) \
    X(Finish) X(Flush) X(GenBuffers) X(GenTextures) X(GetBufferParameteri64v) X(GetBufferSubData) X(GetError) \
    X(GetIntegerv) X(GetRenderbufferParameteriv) X(GetTexImage) X(GetTexLevelParameteriv) X(IsBuffer) \
    X(IsRenderbuffer) X(IsSync) X(IsTexture) X(PixelStorei) X(TexImage2D) X(TexParameteri) X(TexSubImage1D) \
    X(TexSubImage2D) X(TexSubImage3D) X(WaitSync)
/* clang-format on */

struct yoke_gl {
#define YOKE_GL_FIELD(name) __typeof__(gl##name) *name; /* NOLINT(bugprone-macro-parentheses): a name. */
    YOKE_GL_FUNCTIONS(YOKE_GL_FIELD)
    int version; /* Times ten. */
};
