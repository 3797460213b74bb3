/* Shared virtual memory and unified shared memory. An allocation is a buffer with a fixed host address, which
 * its context finds by any pointer into it. Kernels that only index it get it moved like any buffer; those
 * that follow pointers use it in place. */
#pragma once

#include "core/memory_object.h"
#include "memory/host.h"

enum { YOKE_SVM_ALIGNMENT = YOKE_PAGE_SIZE };

/* NULL if there is no memory. */
void *yoke_svm_allocate(struct yoke_context *context, cl_svm_mem_flags flags, uint64_t size);
/* A host allocation stays on the host. So does any other that the host may touch, unless it can be paged. */
void *yoke_usm_allocate(struct yoke_context *context, struct yoke_usm usm, uint64_t size);
/* A buffer whose address kernels may be given. */
cl_int yoke_buffer_create_with_address(const struct yoke_memory_request *request, uint64_t size,
                                       struct yoke_memory **out_buffer);
/* Commands that use the allocation keep it until they end. Any other pointer is ignored. */
void yoke_svm_free(struct yoke_context *context, const void *pointer);

/* The allocation that holds `pointer`. Retained, or NULL. */
struct yoke_memory *yoke_svm_find(struct yoke_context *context, const void *pointer);
/* The same, if that is unified shared memory. */
struct yoke_memory *yoke_usm_find(struct yoke_context *context, const void *pointer);

static inline uint64_t yoke_svm_offset(const struct yoke_memory *allocation, const void *pointer) {
    return (uintptr_t)pointer - (uintptr_t)allocation->host_pointer;
}
