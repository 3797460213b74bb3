#include "core/memory_object.h"

#include <search.h>
#include <stdlib.h>

#include "core/base/arithmetic.h"
#include "core/base/lock.h"
#include "core/platform.h"
#include "core/svm.h"
#include "scheduler/commands/start.h"

static int compare_pointers(const void *a, const void *b) {
    uintptr_t one = (uintptr_t)((const struct yoke_mapping *)a)->pointer;
    uintptr_t other = (uintptr_t)((const struct yoke_mapping *)b)->pointer;
    return (one > other) - (one < other);
}

static void free_mappings(void *latest) {
    for (struct yoke_mapping *mapping = latest, *next; mapping; mapping = next) {
        next = mapping->next;
        free(mapping);
    }
}

static void finish(void *owner) {
    struct yoke_memory *memory = owner;
    yoke_farewells_call(memory->farewells, &memory->object, YOKE_MEMORY);
    tdestroy(memory->mappings, free_mappings);
    yoke_bytes_finish(&memory->property_list);
    yoke_release(memory->parent);
    yoke_release(memory->context);
    free(memory);
}

static void destroy(struct yoke_object *object) {
    struct yoke_memory *memory = (struct yoke_memory *)object;
    /* In a forked child, the pools' locks may be held by threads that are gone. */
    if (memory->parent || yoke_is_forked()) {
        finish(memory);
        return;
    }
    yoke_prefetch_cancel(memory->binding.store);
    /* An eviction may still be writing to the program's memory. */
    memory->binding.store->farewell = finish;
    memory->binding.store->owner = memory;
    yoke_space_release(memory->binding.store);
}

/* `memory` has its kind, size and parent or store, and is consumed. */
static cl_int adopt(const struct yoke_memory_request *request, struct yoke_memory memory,
                    struct yoke_memory **out_memory) {
    struct yoke_memory *made = memory.binding.store ? malloc(sizeof *made) : NULL;
    if (!made) {
        yoke_store_release(memory.parent ? NULL : memory.binding.store);
        return CL_OUT_OF_HOST_MEMORY;
    }
    *made = memory;
    yoke_object_init(&made->object, YOKE_MEMORY, destroy);
    made->context = yoke_retain(request->context);
    made->flags = request->flags;
    yoke_retain(made->parent);
    yoke_bytes_append(&made->property_list, request->property_list.data, request->property_list.size);
    if (made->property_list.failed) {
        destroy(&made->object);
        return CL_OUT_OF_HOST_MEMORY;
    }
    *out_memory = made;
    return CL_SUCCESS;
}

cl_int yoke_memory_create(const struct yoke_memory_request *request, cl_mem_object_type type, uint64_t size,
                          struct yoke_memory **out_memory) {
    if (yoke_is_forked())
        return yoke_refuse_if_forked();
    void *borrowed = request->flags & CL_MEM_USE_HOST_PTR ? request->host_pointer : NULL;
    return adopt(request,
                 (struct yoke_memory){.type = type,
                                      .binding = {yoke_store_create(size, borrowed), 0, size},
                                      .host_pointer = borrowed},
                 out_memory);
}

cl_int yoke_memory_create_view(const struct yoke_memory_request *request, cl_mem_object_type type,
                               struct yoke_memory *parent, uint64_t offset, uint64_t size,
                               struct yoke_memory **out_memory) {
    return adopt(request,
                 (struct yoke_memory){
                     .type = type,
                     .parent = parent,
                     .is_shared = parent->is_shared,
                     .has_device_address = parent->has_device_address,
                     .binding = {parent->binding.store, parent->binding.offset + offset, size},
                     .host_pointer = parent->host_pointer ? (char *)parent->host_pointer + offset : NULL},
                 out_memory);
}

void yoke_memory_prefetch(const struct yoke_memory *memory) {
    if (!(memory->flags & (CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR)))
        yoke_prefetch(memory->binding.store, memory->context->members, memory->flags & CL_MEM_COPY_HOST_PTR);
}

/* Creates an object that starts with `content`, if that has data. */
static cl_int create_with(const struct yoke_memory_request *request, cl_mem_object_type type, uint64_t size,
                          struct yoke_slice content, struct yoke_memory **out_memory) {
    cl_int status = yoke_memory_create(request, type, size, out_memory);
    if (status != CL_SUCCESS)
        return status;
    if (content.data)
        status = yoke_store_initialise(
            (*out_memory)->binding.store,
            &(struct yoke_strip){.from = (uintptr_t)content.data, .width = content.size, .rows = 1}, 1);
    if (status == CL_SUCCESS)
        yoke_memory_prefetch(*out_memory);
    else
        yoke_release(*out_memory);
    return status;
}

cl_int yoke_buffer_create(const struct yoke_memory_request *request, uint64_t size,
                          struct yoke_memory **out_buffer) {
    struct yoke_memory *allocation =
        request->flags & CL_MEM_USE_HOST_PTR ? yoke_svm_find(request->context, request->host_pointer) : NULL;
    if (!allocation)
        return create_with(
            request, CL_MEM_OBJECT_BUFFER, size,
            (struct yoke_slice){request->flags & CL_MEM_COPY_HOST_PTR ? request->host_pointer : NULL, size},
            out_buffer);
    uint64_t offset = yoke_svm_offset(allocation, request->host_pointer);
    cl_int status =
        yoke_is_within(allocation, offset, size)
            ? yoke_memory_create_view(request, CL_MEM_OBJECT_BUFFER, allocation, offset, size, out_buffer)
            : CL_INVALID_BUFFER_SIZE;
    yoke_release(allocation);
    return status;
}

cl_int yoke_pipe_create(const struct yoke_memory_request *request, cl_uint packet_size, cl_uint capacity,
                        struct yoke_memory **out_pipe) {
    struct yoke_pipe_header header = {.capacity = capacity};
    cl_int status =
        create_with(request, CL_MEM_OBJECT_PIPE, YOKE_PIPE_HEADER_SIZE + (uint64_t)packet_size * capacity,
                    (struct yoke_slice){(const char *)&header, sizeof header}, out_pipe);
    if (status == CL_SUCCESS)
        (*out_pipe)->packet_size = packet_size;
    return status;
}

cl_int yoke_memory_map(struct yoke_memory *memory, struct yoke_mapping *mapping) {
    if (yoke_store_address(memory->binding.store, yoke_host_node(), &(uint64_t){0}) != CL_SUCCESS)
        return yoke_fail(CL_MAP_FAILURE, "host: no room to map a buffer of %llu bytes",
                         (unsigned long long)memory->binding.store->size);
    /* Programs map such a buffer to have pinned memory for their other transfers. */
    YOKE_FOR_MEMBERS (
        member, memory->flags & CL_MEM_ALLOC_HOST_PTR ? yoke_started_among(memory->context->members) : 0)
        yoke_store_pin(memory->binding.store, member->node);
    struct yoke_mapping *kept = malloc(sizeof *kept);
    if (!kept)
        return CL_OUT_OF_HOST_MEMORY;
    mapping->pointer =
        yoke_pointer(yoke_store_address_in_place(memory->binding.store) + mapping->place.offset);
    *kept = *mapping;
    yoke_lock(&memory->lock, YOKE_OBJECT_LOCK);
    struct yoke_mapping **latest = (struct yoke_mapping **)tsearch(kept, &memory->mappings, compare_pointers);
    if (latest) {
        kept->next = *latest == kept ? NULL : *latest;
        *latest = kept;
        memory->map_count++;
    }
    yoke_unlock(&memory->lock, YOKE_OBJECT_LOCK);
    if (!latest)
        free(kept);
    return latest ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY;
}

bool yoke_memory_unmap(struct yoke_memory *memory, const void *pointer, struct yoke_mapping *out_mapping) {
    yoke_lock(&memory->lock, YOKE_OBJECT_LOCK);
    struct yoke_mapping **latest = (struct yoke_mapping **)tfind(
        &(struct yoke_mapping){.pointer = (void *)pointer}, &memory->mappings, compare_pointers);
    struct yoke_mapping *found = latest ? *latest : NULL;
    if (found) {
        *out_mapping = *found;
        if (found->next)
            *latest = found->next;
        else
            tdelete(found, &memory->mappings, compare_pointers);
        memory->map_count--;
    }
    yoke_unlock(&memory->lock, YOKE_OBJECT_LOCK);
    bool was_mapped = found;
    free(found);
    return was_mapped;
}
