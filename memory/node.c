#include "memory/node.h"

#include <string.h>

#include "core/base/arithmetic.h"
#include "memory/host.h"

/* The tests' buffers are smaller than this, and a print buffer would take long. */
enum { GARBAGE = 0xa5, MOST_GARBAGE = 64 << 20 };
/* Released blocks may keep this share of a node, and no more than the program has had alive, for this many
 * trims. Reuse saves page faults, and a GPU's synchronous free. */
enum { POOL_DIVISOR = 16, OLDEST_POOLED = 10 };

_Atomic uint64_t yoke_preparation_count;
static struct yoke_node nodes[YOKE_MAX_NODES];
static unsigned node_count;
static bool fills_with_garbage;

struct yoke_node *yoke_node_add(const char *name, struct yoke_device *device, uint64_t capacity) {
    nodes[node_count] =
        (struct yoke_node){.index = node_count, .name = name, .device = device, .capacity = capacity};
    TAILQ_INIT(&nodes[node_count].residents);
    return &nodes[node_count++];
}

unsigned yoke_node_count(void) {
    return node_count;
}

struct yoke_node *yoke_node_at(unsigned index) {
    return &nodes[index];
}

void yoke_nodes_fill_with_garbage(void) {
    fills_with_garbage = true;
}

uint64_t yoke_block_size(uint64_t size) {
    return yoke_round_up(size, YOKE_BUFFER_ALIGNMENT) + 2UL * YOKE_PADDING;
}

static struct yoke_block take_pooled_locked(struct yoke_node *node, unsigned slot) {
    struct yoke_block block = node->pool[slot];
    memmove(&node->pool[slot], &node->pool[slot + 1], (--node->pool_count - slot) * sizeof block);
    node->pooled -= block.size;
    return block;
}

static void free_oldest_locked(struct yoke_node *node) {
    struct yoke_block block = take_pooled_locked(node, 0);
    node->used -= block.size;
    if (node->device)
        node->device->module->release(node->device, block.address, block.size);
    else
        yoke_host_release(yoke_pointer(block.address), block.size);
}

static cl_int allocate_new(struct yoke_node *node, uint64_t size, uint64_t *out_address) {
    if (node->used + size > node->capacity + node->backed_up + 2UL * YOKE_PADDING)
        return CL_MEM_OBJECT_ALLOCATION_FAILURE;
    yoke_preparation_count++;
    if (node->device)
        return node->device->module->allocate(node->device, size, out_address);
    *out_address = (uintptr_t)yoke_host_allocate(size);
    return *out_address ? CL_SUCCESS : CL_MEM_OBJECT_ALLOCATION_FAILURE;
}

static cl_int allocate_locked(struct yoke_node *node, uint64_t size, uint64_t *out_address,
                              bool *out_is_zero) {
    *out_is_zero = false;
    for (unsigned slot = node->pool_count; slot--;)
        if (node->pool[slot].size == size) {
            *out_address = take_pooled_locked(node, slot).address;
            return CL_SUCCESS;
        }
    cl_int status = CL_SUCCESS;
    while ((status = allocate_new(node, size, out_address)) == CL_MEM_OBJECT_ALLOCATION_FAILURE &&
           node->pool_count)
        free_oldest_locked(node);
    *out_is_zero = !node->device && yoke_host_zeroes(size);
    node->used += status == CL_SUCCESS ? size : 0;
    return status;
}

cl_int yoke_node_allocate(struct yoke_node *node, uint64_t size, uint64_t *out_address, bool *out_is_zero) {
    pthread_mutex_lock(&node->lock);
    cl_int status = allocate_locked(node, yoke_block_size(size), out_address, out_is_zero);
    node->most_live = yoke_max(node->most_live, node->used - node->pooled);
    pthread_mutex_unlock(&node->lock);
    if (status != CL_SUCCESS)
        return status;
    *out_address += YOKE_PADDING;
    if (fills_with_garbage && node->device && node->device->caps.type == CL_DEVICE_TYPE_CPU)
        memset(yoke_pointer(*out_address), GARBAGE, yoke_min(size, MOST_GARBAGE));
    return CL_SUCCESS;
}

void yoke_node_release(struct yoke_node *node, uint64_t address, uint64_t size) {
    pthread_mutex_lock(&node->lock);
    if (node->pool_count == YOKE_POOL_SLOTS)
        free_oldest_locked(node);
    node->pool[node->pool_count++] = (struct yoke_block){address - YOKE_PADDING, yoke_block_size(size), 0};
    node->pooled += yoke_block_size(size);
    while (node->pooled > yoke_min(node->capacity / POOL_DIVISOR, node->most_live))
        free_oldest_locked(node);
    pthread_mutex_unlock(&node->lock);
}

void yoke_node_trim(struct yoke_node *node) {
    pthread_mutex_lock(&node->lock);
    for (unsigned slot = 0; slot < node->pool_count; slot++)
        node->pool[slot].age++;
    bool frees = node->pool_count && node->pool[0].age > OLDEST_POOLED;
    while (node->pool_count && node->pool[0].age > OLDEST_POOLED)
        free_oldest_locked(node);
    if (frees && !node->pool_count)
        node->most_live = node->used;
    pthread_mutex_unlock(&node->lock);
    if (frees)
        yoke_host_purge();
}
