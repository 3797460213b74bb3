#include "core/escape.h"

cl_int yoke_escape_note(struct yoke_memory *buffer) {
    while (buffer->parent)
        buffer = buffer->parent;
    if (buffer->is_shared)
        return CL_SUCCESS;
    uint64_t address = 0;
    cl_int status = yoke_store_address(buffer->binding.store, yoke_host_node(), &address);
    if (status != CL_SUCCESS)
        return yoke_fail(status, "host: no room for a buffer of %llu bytes",
                         (unsigned long long)buffer->binding.size);
    pthread_mutex_lock(&buffer->context->lock);
    if (!buffer->has_escaped)
        LIST_INSERT_HEAD(&buffer->context->escaped, buffer, escape_link);
    buffer->has_escaped = true;
    pthread_mutex_unlock(&buffer->context->lock);
    return CL_SUCCESS;
}

void yoke_escape_forget(struct yoke_memory *memory) {
    if (!memory->has_escaped)
        return;
    pthread_mutex_lock(&memory->context->lock);
    LIST_REMOVE(memory, escape_link);
    pthread_mutex_unlock(&memory->context->lock);
}

static bool retain_unless_going(struct yoke_object *object) {
    for (cl_uint references = object->references; references;)
        if (atomic_compare_exchange_weak(&object->references, &references, references + 1))
            return true;
    return false;
}

void yoke_escape_list(struct yoke_context *context, struct yoke_bytes *out_buffers) {
    pthread_mutex_lock(&context->lock);
    for (struct yoke_memory *buffer = LIST_FIRST(&context->escaped); buffer;
         buffer = LIST_NEXT(buffer, escape_link)) {
        /* The room comes first, because nothing may be released under the lock. */
        yoke_bytes_append(out_buffers, (const void *)&buffer, sizeof(void *));
        if (!out_buffers->failed && !retain_unless_going(&buffer->object))
            out_buffers->size -= sizeof(void *);
    }
    pthread_mutex_unlock(&context->lock);
}
