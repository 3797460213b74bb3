/* What a launch makes of its pointers, given as arguments or within them. One that points into an allocation
 * is a binding like a buffer's, unless the kernel has to use the allocation where the host has it. */
#pragma once

#include "core/ndrange.h"

/* Keeps a memory object, or NULL, for each argument, and sets the launch's bindings, its visit, the stores
 * that it reaches and the addresses of those in its block. The block has its record and the arguments'
 * values. Returns the size of the largest store that the kernel can touch. */
uint64_t yoke_bind_arguments(struct yoke_command *command, const struct yoke_kernel *kernel);
