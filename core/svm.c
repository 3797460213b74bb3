#include "core/svm.h"

#include <search.h>

#include "core/base/lock.h"

/* Allocations do not overlap, so a range that meets one is equal to it. */
static int compare(const void *a, const void *b) {
    const struct yoke_memory *one = a;
    const struct yoke_memory *other = b;
    uintptr_t start = (uintptr_t)one->host_pointer;
    uintptr_t other_start = (uintptr_t)other->host_pointer;
    return (start >= other_start + other->binding.size) - (other_start >= start + one->binding.size);
}

static void free_pages(cl_mem allocation, void *pages) {
    (void)allocation;
    yoke_pages_release(pages);
}

void *yoke_svm_allocate(struct yoke_context *context, cl_svm_mem_flags flags, uint64_t size) {
    void *pages = yoke_pages_allocate(size);
    struct yoke_memory_request request = {context, flags | CL_MEM_USE_HOST_PTR, .host_pointer = pages};
    struct yoke_memory *allocation = NULL;
    if (!pages || yoke_memory_create(&request, CL_MEM_OBJECT_BUFFER, size, &allocation) != CL_SUCCESS ||
        yoke_farewell_add(&allocation->farewells,
                          (struct yoke_farewell){.memory = free_pages, .user_data = pages}) != CL_SUCCESS) {
        yoke_release(allocation);
        yoke_pages_release(pages);
        return NULL;
    }
    allocation->is_shared = allocation->binding.store->borrows_padding = true;
    allocation->binding.store->stays_on_host = flags & CL_MEM_SVM_FINE_GRAIN_BUFFER;
    yoke_space_add(&context->space, allocation->binding.store);
    yoke_lock(&context->lock, YOKE_OBJECT_LOCK);
    bool is_listed = tsearch(allocation, &context->allocations, compare);
    yoke_unlock(&context->lock, YOKE_OBJECT_LOCK);
    if (!is_listed)
        yoke_release(allocation);
    return is_listed ? pages : NULL;
}

static struct yoke_memory *find_locked(struct yoke_context *context, const void *pointer) {
    struct yoke_memory key = {.host_pointer = (void *)pointer, .binding.size = 1};
    struct yoke_memory **found = (struct yoke_memory **)tfind(&key, &context->allocations, compare);
    return found ? *found : NULL;
}

struct yoke_memory *yoke_svm_find(struct yoke_context *context, const void *pointer) {
    yoke_lock(&context->lock, YOKE_OBJECT_LOCK);
    struct yoke_memory *allocation = yoke_retain(find_locked(context, pointer));
    yoke_unlock(&context->lock, YOKE_OBJECT_LOCK);
    return allocation;
}

void yoke_svm_free(struct yoke_context *context, const void *pointer) {
    yoke_lock(&context->lock, YOKE_OBJECT_LOCK);
    struct yoke_memory *allocation = find_locked(context, pointer);
    if (allocation && allocation->host_pointer == pointer)
        tdelete(allocation, &context->allocations, compare);
    else
        allocation = NULL;
    yoke_unlock(&context->lock, YOKE_OBJECT_LOCK);
    yoke_release(allocation);
}
