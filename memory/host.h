/* Host memory for buffers, apart from the program's own heap and backed by huge pages. */
#pragma once

#include <stdint.h>

enum { YOKE_BUFFER_ALIGNMENT = 512 };

/* NULL if there is none. */
void *yoke_host_allocate(uint64_t size);
void yoke_host_release(void *memory, uint64_t size);
