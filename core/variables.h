/* A program's program-scope variables on one device. They hold pointers to each other, so kernels use them in
 * place in host memory, as they do linked structures in shared virtual memory. */
#pragma once

#include "core/object.h"
#include "memory/store.h"

struct yoke_variable_block {
    struct yoke_object object; /* Never a handle. */
    char *pages;
    struct yoke_store *store;
};

/* `image` is the compiler's yoke_variables. NULL if there is no memory. */
struct yoke_variable_block *yoke_variable_block_create(struct yoke_slice image);
