/* Copies between OpenGL's objects and the memory of the GPU that OpenGL runs on, which stay on the card. They
 * pass through a buffer of Yoke's own: the GPU's driver then holds none of the program's objects, which may
 * be deleted or given new storage at any time, and needs to know none of their formats. All of this runs on a
 * share's thread. */
#pragma once

#include "core/gl/objects.h"
#include "scheduler/machine.h"

struct yoke_gl_staging {
    const struct yoke_member *member; /* NULL if OpenGL runs on none. Set once. */
    cl_GLuint buffer;
    uint64_t size;
    void *import; /* The member's, of that buffer; or NULL. */
};

/* Looks for OpenGL's GPU among `members`. */
void yoke_gl_staging_init(struct yoke_gl_staging *staging, const struct yoke_gl *gl, yoke_members members);
void yoke_gl_staging_finish(struct yoke_gl_staging *staging, const struct yoke_gl *gl);

/* As yoke_gl_copy, for bytes at an address of the member's. */
cl_int yoke_gl_staging_copy(struct yoke_gl_staging *staging, const struct yoke_gl *gl,
                            const struct yoke_gl_object *object, const struct yoke_gl_content *content,
                            struct yoke_range addresses, bool is_to_gl);
