#include "memory/node.h"

#include <string.h>

#include "core/base/arithmetic.h"
#include "core/base/lock.h"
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

double yoke_node_peer_speed(const struct yoke_node *node, const struct yoke_node *other) {
    const struct yoke_module *module = node->device && other->device ? node->device->module : NULL;
    return module && module == other->device->module && module->peer_speed
               ? module->peer_speed(node->device, other->device)
               : 0;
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
    return block;
}

/* Unlocks meanwhile. The room counts as pooled until it has been given back. */
static void free_oldest_locked(struct yoke_node *node) {
    struct yoke_block block = take_pooled_locked(node, 0);
    node->freeing_count++;
    yoke_unlock(&node->lock, YOKE_NODE_LOCK);
    if (node->device) {
        YOKE_ASSERT_UNLOCKED();
        node->device->module->release(node->device, block.address, block.size);
    } else {
        yoke_host_release(yoke_pointer(block.address), block.size);
    }
    yoke_lock(&node->lock, YOKE_NODE_LOCK);
    node->used -= block.size;
    node->pooled -= block.size;
    node->freeing_count--;
    node->release_count++;
    pthread_cond_broadcast(&node->freed);
}

/* Unlocks meanwhile, with the room counted as used. */
static cl_int allocate_new_locked(struct yoke_node *node, uint64_t size, uint64_t *out_address) {
    if (node->used + size > node->capacity + node->backed_up + 2UL * YOKE_PADDING)
        return CL_MEM_OBJECT_ALLOCATION_FAILURE;
    yoke_preparation_count++;
    node->used += size;
    yoke_unlock(&node->lock, YOKE_NODE_LOCK);
    cl_int status = CL_SUCCESS;
    if (node->device) {
        YOKE_ASSERT_UNLOCKED();
        status = node->device->module->allocate(node->device, size, out_address);
    } else if (!(*out_address = (uintptr_t)yoke_host_allocate(size))) {
        status = CL_MEM_OBJECT_ALLOCATION_FAILURE;
    }
    yoke_lock(&node->lock, YOKE_NODE_LOCK);
    node->used -= status == CL_SUCCESS ? 0 : size;
    return status;
}

static bool reuse_locked(struct yoke_node *node, uint64_t size, uint64_t *out_address) {
    for (unsigned slot = node->pool_count; slot--;)
        if (node->pool[slot].size == size) {
            *out_address = take_pooled_locked(node, slot).address;
            node->pooled -= size;
            return true;
        }
    return false;
}

static cl_int allocate_locked(struct yoke_node *node, uint64_t size, uint64_t *out_address) {
    for (;;) {
        uint64_t releases = node->release_count;
        cl_int status = allocate_new_locked(node, size, out_address);
        if (status != CL_MEM_OBJECT_ALLOCATION_FAILURE)
            return status;
        if (node->pool_count)
            free_oldest_locked(node);
        else if (node->freeing_count)
            pthread_cond_wait(&node->freed, &node->lock);
        else if (releases == node->release_count)
            return status;
    }
}

cl_int yoke_node_allocate(struct yoke_node *node, uint64_t size, uint64_t *out_address, bool *out_is_zero) {
    yoke_lock(&node->lock, YOKE_NODE_LOCK);
    bool is_reused = reuse_locked(node, yoke_block_size(size), out_address);
    cl_int status = is_reused ? CL_SUCCESS : allocate_locked(node, yoke_block_size(size), out_address);
    node->most_live = yoke_max(node->most_live, node->used - node->pooled);
    yoke_unlock(&node->lock, YOKE_NODE_LOCK);
    if (status != CL_SUCCESS)
        return status;
    *out_is_zero = !is_reused && !node->device && yoke_host_zeroes(yoke_block_size(size));
    *out_address += YOKE_PADDING;
    if (fills_with_garbage && node->device && node->device->caps.type == CL_DEVICE_TYPE_CPU)
        memset(yoke_pointer(*out_address), GARBAGE, yoke_min(size, MOST_GARBAGE));
    return CL_SUCCESS;
}

static uint64_t bytes_in_pool_locked(const struct yoke_node *node) {
    uint64_t bytes = 0;
    for (unsigned slot = 0; slot < node->pool_count; slot++)
        bytes += node->pool[slot].size;
    return bytes;
}

void yoke_node_release(struct yoke_node *node, uint64_t address, uint64_t size) {
    yoke_lock(&node->lock, YOKE_NODE_LOCK);
    while (node->pool_count == YOKE_POOL_SLOTS)
        free_oldest_locked(node);
    node->pool[node->pool_count++] = (struct yoke_block){address - YOKE_PADDING, yoke_block_size(size), 0};
    node->pooled += yoke_block_size(size);
    node->release_count++;
    while (bytes_in_pool_locked(node) > yoke_min(node->capacity / POOL_DIVISOR, node->most_live))
        free_oldest_locked(node);
    yoke_unlock(&node->lock, YOKE_NODE_LOCK);
}

void yoke_node_trim(struct yoke_node *node) {
    yoke_lock(&node->lock, YOKE_NODE_LOCK);
    for (unsigned slot = 0; slot < node->pool_count; slot++)
        node->pool[slot].age++;
    bool frees = node->pool_count && node->pool[0].age > OLDEST_POOLED;
    while (node->pool_count && node->pool[0].age > OLDEST_POOLED)
        free_oldest_locked(node);
    if (frees && !node->pool_count)
        node->most_live = node->used;
    yoke_unlock(&node->lock, YOKE_NODE_LOCK);
    if (frees)
        yoke_host_purge();
}
