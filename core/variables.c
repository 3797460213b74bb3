#include "core/variables.h"

#include <stdlib.h>
#include <string.h>

#include "memory/host.h"

static void destroy(struct yoke_object *object) {
    struct yoke_variable_block *block = (struct yoke_variable_block *)object;
    yoke_store_release(block->store);
    yoke_pages_release(block->pages);
    free(block);
}

struct yoke_variable_block *yoke_variable_block_create(struct yoke_slice image) {
    struct yoke_variable_block *block = calloc(1, sizeof *block);
    if (!block)
        return NULL;
    yoke_object_init(&block->object, YOKE_RELEASED, destroy);
    const struct yoke_variables *header = (const struct yoke_variables *)image.data;
    const uint64_t *pointers = (const uint64_t *)(header + 1);
    block->pages = yoke_pages_allocate(header->size);
    block->store = block->pages ? yoke_store_create(header->size, block->pages) : NULL;
    if (!block->store) {
        destroy(&block->object);
        return NULL;
    }
    block->store->borrows_padding = true;
    memcpy(block->pages, pointers + header->pointer_count, header->size);
    for (uint64_t i = 0; i < header->pointer_count; i++) {
        uint64_t address = 0;
        memcpy(&address, block->pages + pointers[i], sizeof address);
        address += (uintptr_t)block->pages;
        memcpy(block->pages + pointers[i], &address, sizeof address);
    }
    return block;
}
