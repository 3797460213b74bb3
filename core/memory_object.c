#include "core/memory_object.h"

#include <stdlib.h>

#include "core/base/arithmetic.h"
#include "core/platform.h"

static void destroy(struct yoke_object *object) {
    struct yoke_memory *memory = (struct yoke_memory *)object;
    /* In a forked child, the pools' locks may be held by threads that are gone. */
    if (!memory->parent && !yoke_is_forked())
        yoke_store_destroy(memory->binding.store);
    yoke_farewells_call(memory->farewells, object, YOKE_MEMORY);
    for (struct yoke_mapping *mapping; (mapping = memory->mappings); free(mapping))
        memory->mappings = mapping->next;
    yoke_bytes_finish(&memory->property_list);
    yoke_release(memory->parent);
    yoke_release(memory->context);
    free(memory);
}

static struct yoke_memory *create(struct yoke_context *context, cl_mem_flags flags) {
    struct yoke_memory *memory = malloc(sizeof *memory);
    if (!memory)
        return NULL;
    *memory =
        (struct yoke_memory){.context = yoke_retain(context), .type = CL_MEM_OBJECT_BUFFER, .flags = flags};
    yoke_object_init(&memory->object, YOKE_MEMORY, destroy);
    return memory;
}

cl_int yoke_buffer_create(struct yoke_context *context, cl_mem_flags flags, uint64_t size, void *host_pointer,
                          struct yoke_slice property_list, struct yoke_memory **out_buffer) {
    if (yoke_is_forked())
        return yoke_refuse_if_forked();
    struct yoke_memory *buffer = create(context, flags);
    if (!buffer)
        return CL_OUT_OF_HOST_MEMORY;
    buffer->host_pointer = flags & CL_MEM_USE_HOST_PTR ? host_pointer : NULL;
    buffer->binding = (struct yoke_binding){yoke_store_create(size, buffer->host_pointer), 0, size};
    yoke_bytes_append(&buffer->property_list, property_list.data, property_list.size);
    cl_int status =
        buffer->binding.store && !buffer->property_list.failed ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY;
    if (status == CL_SUCCESS && flags & CL_MEM_COPY_HOST_PTR)
        status = yoke_store_initialise(buffer->binding.store, host_pointer);
    if (status == CL_SUCCESS)
        *out_buffer = buffer;
    else
        destroy(&buffer->object);
    return status;
}

struct yoke_memory *yoke_sub_buffer_create(struct yoke_memory *parent, cl_mem_flags flags, uint64_t offset,
                                           uint64_t size) {
    struct yoke_memory *buffer = create(parent->context, flags);
    if (!buffer)
        return NULL;
    buffer->parent = yoke_retain(parent);
    buffer->binding = (struct yoke_binding){parent->binding.store, parent->binding.offset + offset, size};
    buffer->host_pointer = parent->host_pointer ? (char *)parent->host_pointer + offset : NULL;
    return buffer;
}

cl_int yoke_memory_map(struct yoke_memory *memory, struct yoke_mapping *mapping) {
    uint64_t base = 0;
    if (yoke_store_address(memory->binding.store, yoke_host_node(), &base) != CL_SUCCESS)
        return yoke_fail(CL_MAP_FAILURE, "host: no room to map a buffer of %llu bytes",
                         (unsigned long long)memory->binding.store->size);
    struct yoke_mapping *kept = malloc(sizeof *kept);
    if (!kept)
        return CL_OUT_OF_HOST_MEMORY;
    mapping->pointer = yoke_pointer(base + mapping->place.offset);
    *kept = *mapping;
    pthread_mutex_lock(&memory->lock);
    kept->next = memory->mappings;
    memory->mappings = kept;
    memory->map_count++;
    pthread_mutex_unlock(&memory->lock);
    return CL_SUCCESS;
}

bool yoke_memory_unmap(struct yoke_memory *memory, const void *pointer, struct yoke_mapping *out_mapping) {
    pthread_mutex_lock(&memory->lock);
    struct yoke_mapping **link = &memory->mappings;
    while (*link && (*link)->pointer != pointer)
        link = &(*link)->next;
    struct yoke_mapping *found = *link;
    if (found) {
        *out_mapping = *found;
        *link = found->next;
        memory->map_count--;
    }
    pthread_mutex_unlock(&memory->lock);
    bool was_mapped = found;
    free(found);
    return was_mapped;
}
