#include "core/svm.h"

#include <search.h>
#include <string.h>
#include <sys/mman.h>

#include "core/base/arithmetic.h"
#include "core/base/lock.h"
#include "core/platform.h"
#include "scheduler/execute/paging.h"

/* From here on it is mostly whole huge pages. */
enum { SMALLEST_HUGE = 4 << 20 };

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

static void free_paging(cl_mem allocation, void *paging) {
    (void)allocation;
    if (!yoke_is_forked())
        yoke_paging_destroy(paging);
}

/* Consumes `paging`, which may be NULL. NULL if there is no memory. */
static struct yoke_memory *create(struct yoke_context *context, cl_mem_flags flags, uint64_t size,
                                  struct yoke_paging *paging) {
    void *pages = paging ? yoke_paging_memory(paging) : yoke_pages_allocate(size);
    struct yoke_farewell farewell = {.memory = paging ? free_paging : free_pages,
                                     .user_data = paging ? paging : pages};
    struct yoke_memory_request request = {context, flags | CL_MEM_USE_HOST_PTR, .host_pointer = pages};
    struct yoke_memory *allocation = NULL;
    if (!pages || yoke_memory_create(&request, CL_MEM_OBJECT_BUFFER, size, &allocation) != CL_SUCCESS ||
        yoke_farewell_add(&allocation->farewells, farewell) != CL_SUCCESS) {
        yoke_release(allocation);
        farewell.memory(NULL, farewell.user_data);
        return NULL;
    }
    struct yoke_store *store = allocation->binding.store;
    allocation->is_shared = store->borrows_padding = true;
    if (paging)
        yoke_paging_attach(paging, store);
    else if (size >= SMALLEST_HUGE)
        madvise(pages, size, MADV_HUGEPAGE);
    allocation->host_pointer = yoke_pointer(yoke_store_address_in_place(store));
    return allocation;
}

/* Consumes the allocation, which may be NULL, and returns its address. */
static void *publish(struct yoke_memory *allocation) {
    if (!allocation)
        return NULL;
    struct yoke_context *context = allocation->context;
    void *address = allocation->host_pointer;
    yoke_space_add(&context->space, allocation->binding.store);
    yoke_lock(&context->lock, YOKE_OBJECT_LOCK);
    bool is_listed = tsearch(allocation, &context->allocations, compare);
    yoke_unlock(&context->lock, YOKE_OBJECT_LOCK);
    if (!is_listed)
        yoke_release(allocation);
    return is_listed ? address : NULL;
}

void *yoke_svm_allocate(struct yoke_context *context, cl_svm_mem_flags flags, uint64_t size) {
    struct yoke_memory *allocation = create(context, flags, size, NULL);
    if (allocation)
        allocation->binding.store->stays_on_host = flags & CL_MEM_SVM_FINE_GRAIN_BUFFER;
    return publish(allocation);
}

/* The host cannot write it unseen, so a device may make its own zeros rather than be sent them. */
static void declare_unwritten(struct yoke_store *store) {
    store->unwritten = yoke_store_whole(store);
    yoke_region_finish(&store->replicas[0].valid);
    store->replicas[0].was_zero = true;
}

/* Libraries such as oneMKL run on the host for a device that says it is a CPU, whatever the allocation. */
static bool is_for_host_too(const struct yoke_context *context, struct yoke_usm usm) {
    bool is_for_host = usm.type != CL_MEM_TYPE_DEVICE_INTEL;
    for (unsigned i = 0; i < context->device_count; i++)
        is_for_host |= context->devices[i]->caps.type == CL_DEVICE_TYPE_CPU;
    return is_for_host;
}

void *yoke_usm_allocate(struct yoke_context *context, struct yoke_usm usm, uint64_t size) {
    bool is_for_host = is_for_host_too(context, usm);
    bool is_paged = is_for_host && usm.type != CL_MEM_TYPE_HOST_INTEL &&
                    context->members & ~yoke_machine.on_host && !yoke_is_forked();
    struct yoke_memory *allocation =
        create(context, CL_MEM_READ_WRITE, size, is_paged ? yoke_paging_create(size) : NULL);
    if (!allocation)
        return NULL;
    allocation->usm = usm;
    context->has_usm = true;
    allocation->binding.store->stays_on_host = is_for_host && !allocation->binding.store->paging;
    if (!is_for_host)
        declare_unwritten(allocation->binding.store);
    return publish(allocation);
}

static void free_allocation(cl_mem buffer, void *address) {
    if (!yoke_is_forked())
        yoke_svm_free(((struct yoke_memory *)buffer)->context, address);
}

/* A view of an allocation that lasts as long as it does. */
static cl_int create_over_allocation(const struct yoke_memory_request *request, uint64_t size,
                                     struct yoke_memory **out_buffer) {
    void *address = yoke_svm_allocate(request->context, 0, size);
    if (!address)
        return CL_OUT_OF_HOST_MEMORY;
    if (request->flags & CL_MEM_COPY_HOST_PTR)
        memcpy(address, request->host_pointer, size);
    struct yoke_memory *allocation = yoke_svm_find(request->context, address);
    struct yoke_memory *buffer = NULL;
    cl_int status = yoke_memory_create_view(request, CL_MEM_OBJECT_BUFFER, allocation, 0, size, &buffer);
    yoke_release(allocation);
    if (status == CL_SUCCESS)
        status = yoke_farewell_add(&buffer->farewells,
                                   (struct yoke_farewell){.memory = free_allocation, .user_data = address});
    if (status != CL_SUCCESS) {
        yoke_release(buffer);
        yoke_svm_free(request->context, address);
        return status;
    }
    buffer->is_shared = false;
    buffer->host_pointer = NULL;
    *out_buffer = buffer;
    return CL_SUCCESS;
}

/* Several buffers may lie over the program's own memory, so that is no allocation: kernels follow pointers
 * into it. */
cl_int yoke_buffer_create_with_address(const struct yoke_memory_request *request, uint64_t size,
                                       struct yoke_memory **out_buffer) {
    cl_int status = (request->flags & CL_MEM_USE_HOST_PTR ? yoke_buffer_create : create_over_allocation)(
        request, size, out_buffer);
    if (status != CL_SUCCESS)
        return status;
    (*out_buffer)->has_device_address = true;
    yoke_space_add(&request->context->space, (*out_buffer)->binding.store);
    return CL_SUCCESS;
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

struct yoke_memory *yoke_usm_find(struct yoke_context *context, const void *pointer) {
    struct yoke_memory *allocation = context->has_usm ? yoke_svm_find(context, pointer) : NULL;
    if (allocation && allocation->usm.type)
        return allocation;
    yoke_release(allocation);
    return NULL;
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
