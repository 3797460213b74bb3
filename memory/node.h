/* A memory node: the host's memory, or that of one member which has its own. Any thread may call. */
#pragma once

#include <sys/queue.h>

#include "devices/device.h"

enum { YOKE_MAX_NODES = YOKE_MAX_MEMBERS + 1, YOKE_POOL_SLOTS = 64 };

/* On each side of a block. Real kernels read a little outside their buffers, and get away with it on vendors'
 * drivers. */
enum { YOKE_PADDING = 1024 };

struct yoke_block {
    uint64_t address, size;
    unsigned age; /* In a pool: the calls to yoke_node_trim that it has been there for. */
};

struct yoke_node {
    unsigned index; /* 0 for the host. */
    const char *name;
    struct yoke_device *device; /* NULL for the host. */
    uint64_t capacity;

    pthread_mutex_t lock;
    _Atomic uint64_t used, pooled;           /* Changed under lock. `used` includes `pooled`. */
    struct yoke_block pool[YOKE_POOL_SLOTS]; /* Guarded by lock. Released blocks, the oldest first. */
    unsigned pool_count;
    unsigned freeing_count; /* Guarded by lock. Blocks on their way from the pool to the system. */
    pthread_cond_t freed;
    _Atomic uint64_t release_count; /* Changed under lock, whenever there is more room. */
    uint64_t most_live; /* Guarded by lock. Of `used` less `pooled`, since the pool was last left to empty. */
    TAILQ_HEAD(, yoke_replica) residents; /* Guarded by lock. Those to evict first come first. */
    _Atomic uint64_t backed_up; /* Changed under lock. The part of `used` that makes way for anything else. */
};

/* How often memory has been allocated afresh or pinned, which takes long and is seldom repeated. */
extern _Atomic uint64_t yoke_preparation_count;

/* Nodes are added while the platform starts, the host first. `name` is kept. */
struct yoke_node *yoke_node_add(const char *name, struct yoke_device *device, uint64_t capacity);
unsigned yoke_node_count(void);
struct yoke_node *yoke_node_at(unsigned index);

static inline struct yoke_node *yoke_host_node(void) {
    return yoke_node_at(0);
}

/* As a module's `peer_speed`, for any two nodes. */
double yoke_node_peer_speed(const struct yoke_node *node, const struct yoke_node *other);

/* Makes the memory of CPU members with their own start as garbage, so that a missing transfer shows. */
void yoke_nodes_fill_with_garbage(void);

/* What a block for this many bytes takes of a node's capacity. */
uint64_t yoke_block_size(uint64_t size);

/* `out_is_zero` says whether the block is known to hold only zeros. A device's node may call the
 * driver, so no lock may be held. That also goes for the next two. */
cl_int yoke_node_allocate(struct yoke_node *node, uint64_t size, uint64_t *out_address, bool *out_is_zero);
void yoke_node_release(struct yoke_node *node, uint64_t address, uint64_t size);
/* Frees the blocks that have been in the pool for some calls of this. */
void yoke_node_trim(struct yoke_node *node);
