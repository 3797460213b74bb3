/* Buffers whose address a kernel has left in memory. From then on they are treated as shared virtual memory
 * is: kernels that see addresses use them in place on the host, and can reach all of their context's. */
#pragma once

#include "core/memory_object.h"

/* Fixes the address of the buffer or, for a sub-buffer, that of its parent. */
cl_int yoke_escape_note(struct yoke_memory *buffer);
/* Due when any memory object goes. */
void yoke_escape_forget(struct yoke_memory *memory);
/* Appends a retained pointer to each. */
void yoke_escape_list(struct yoke_context *context, struct yoke_bytes *out_buffers);
