/* Events that stand for OpenGL's fences. */
#pragma once

#include <CL/cl_gl.h>

#include "core/event.h"

/* The context has a share. */
cl_int yoke_gl_event_create(struct yoke_context *context, cl_GLsync sync, struct yoke_event **out_event);
