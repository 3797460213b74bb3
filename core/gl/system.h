/* A window system: what makes OpenGL's contexts. Its library is opened at run time, and stays open. */
#pragma once

#include <CL/cl_gl.h>
#include <stdbool.h>

/* A context of Yoke's own, which shares its objects with one of the program's. */
struct yoke_gl_context {
    const struct yoke_gl_system *system;
    void *display, *original; /* The program's. */
    void *own;
    unsigned long surface;
    /* Called by a thread of the program's that is about to close a display, if using it later would crash. */
    void (*on_closing)(void *display);
};

struct yoke_gl_system {
    /* Makes `own`, current on this thread. `leave` is due either way. */
    cl_int (*enter)(struct yoke_gl_context *context);
    void (*leave)(struct yoke_gl_context *context);
    /* These two need an `enter` to have succeeded. */
    void *(*find)(const char *function);
    bool (*has_current)(void); /* Whether the calling thread has a context. */
};

extern const struct yoke_gl_system yoke_egl, yoke_glx;
