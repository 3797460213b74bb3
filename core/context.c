#include "core/context.h"

#include <stdlib.h>

#include "core/base/arithmetic.h"
#include "core/gl/share.h"
#include "core/platform.h"
#include "scheduler/commands/start.h"

static void destroy(struct yoke_object *object) {
    struct yoke_context *context = (struct yoke_context *)object;
    yoke_farewells_call(context->farewells, object, YOKE_CONTEXT);
    yoke_gl_share_destroy(context->gl);
    for (unsigned i = 0; i < context->device_count; i++)
        yoke_release(context->devices[i]);
    yoke_bytes_finish(&context->properties);
    free(context);
}

struct yoke_context *yoke_context_create(struct yoke_cl_device *const *devices, size_t count,
                                         struct yoke_slice properties) {
    static _Atomic uint64_t context_count;
    yoke_platform_note_context();
    struct yoke_context *context = calloc(1, sizeof *context + count * sizeof(void *));
    if (!context)
        return NULL;
    yoke_object_init(&context->object, YOKE_CONTEXT, destroy);
    yoke_space_init(&context->space);
    context->serial = ++context_count;
    for (size_t i = 0; i < count; i++)
        if (yoke_context_index_of(context, devices[i]) < 0) {
            context->devices[context->device_count++] = yoke_retain(devices[i]);
            context->members |= devices[i]->members;
        }
    for (unsigned i = 0; i < context->device_count; i++)
        yoke_start_members(yoke_first_to_start(context->devices[i]->members));
    yoke_bytes_append(&context->properties, properties.data, properties.size);
    if (!context->properties.failed)
        return context;
    destroy(&context->object);
    return NULL;
}

int yoke_context_index_of(const struct yoke_context *context, const void *device) {
    for (unsigned i = 0; i < context->device_count; i++)
        if (context->devices[i] == device)
            return (int)i;
    return -1;
}

uint64_t yoke_context_largest_buffer(const struct yoke_context *context) {
    uint64_t largest = 0;
    for (unsigned i = 0; i < context->device_count; i++)
        largest = yoke_max(largest, yoke_largest_buffer(context->devices[i]));
    return largest;
}

void yoke_context_tell(const struct yoke_context *context, cl_int status, const char *reason) {
    if (!reason)
        reason = status == CL_OUT_OF_HOST_MEMORY ? "the host is out of memory"
                                                 : "a command that this one depends on has failed";
    if (context->notify)
        context->notify(reason, NULL, 0, context->user_data);
}
