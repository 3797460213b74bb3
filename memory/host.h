/* Host memory for buffers, apart from the program's own heap and backed by huge pages. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { YOKE_BUFFER_ALIGNMENT = 512, YOKE_PAGE_SIZE = 4096 };

/* NULL if there is none. */
void *yoke_host_allocate(uint64_t size);
void yoke_host_release(void *memory, uint64_t size);
/* Gives the system the pages of what has been released. */
void yoke_host_purge(void);
/* Whether an allocation of this size starts as zeros. */
bool yoke_host_zeroes(uint64_t size);

/* For what kernels use in place: whole pages of zeros, which a GPU can map, with one more on each side. NULL
 * if there are none. */
void *yoke_pages_allocate(uint64_t size);
void yoke_pages_release(void *pages); /* It may be NULL. */
