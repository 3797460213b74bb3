/* Memory objects that stand for OpenGL's. Each has a store of its own, which is filled when the program
 * acquires it and copied back when it releases it. Their context has a share. */
#pragma once

#include "core/gl/share.h"
#include "core/memory_object.h"
#include "core/queue.h"

cl_int yoke_gl_memory_create(const struct yoke_memory_request *request, struct yoke_gl_object object,
                             struct yoke_memory **out_memory);

/* Turns a new command, which keeps such objects and no others, into their acquisition or release, by its
 * type. Its storage is of that size. */
size_t yoke_gl_exchange_size(size_t object_count);
void yoke_gl_exchange_init(struct yoke_command *command);
