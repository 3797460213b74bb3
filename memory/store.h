/* The bytes of one memory object: a replica on each node that has needed them, and which bytes are valid
 * where.
 *
 * Validity is that of the future in which every command planned so far has run; ordering the work that gets
 * there is the scheduler's job. Except where noted, callers hold the scheduler's lock. */
#pragma once

#include "core/base/ranges.h"
#include "memory/node.h"

struct yoke_replica {
    _Atomic uint64_t address; /* 0 until allocated. */
    struct yoke_ranges valid;
    bool reaches_host; /* The node's device can use the host's replica in place. */
};

/* What the host has been doing with a store: the scheduler's guide to where it is best kept. */
struct yoke_habits {
    struct yoke_node *home; /* Where kernels last used it; NULL if none has. */
    bool is_mapped;         /* The host last used it in place, not by copying. */
    uint64_t host_wrote;    /* Bytes, since a kernel last used it. */
    uint64_t host_read;     /* Bytes, since a kernel last wrote it. */
};

struct yoke_store {
    uint64_t size;
    bool borrows_host_memory;
    bool stays_on_host; /* The program may use it there at any time. */
    struct yoke_habits habits;
    struct yoke_replica replicas[]; /* By node. */
};

/* Carries out, later and in order, the copies that a store asks for. One end of each is the host. */
struct yoke_mover {
    /* Consumes `strips`, an array of yoke_strip. */
    cl_int (*move)(struct yoke_mover *mover, struct yoke_node *to, struct yoke_node *from,
                   struct yoke_bytes *strips);
};

/* These need no lock. `host_memory`, if given, is the host's replica and holds the content. */
struct yoke_store *yoke_store_create(uint64_t size, void *host_memory);
void yoke_store_destroy(struct yoke_store *store);
/* Gives a store that no command has seen its content. The strips' `to` are offsets, and are changed. */
cl_int yoke_store_initialise(struct yoke_store *store, struct yoke_strip *strips, size_t count);
/* Allocates the replica if there is none. */
cl_int yoke_store_address(struct yoke_store *store, struct yoke_node *node, uint64_t *out_address);

/* Lets the node's device use the host's replica at its own address. That has to be whole pages of its own. */
cl_int yoke_store_reach(struct yoke_store *store, struct yoke_node *node);

/* Makes `wanted` valid on `node`. Bytes that were never written are not moved. */
cl_int yoke_store_gather(struct yoke_store *store, struct yoke_node *node, const struct yoke_ranges *wanted,
                         struct yoke_mover *mover);
/* `written` becomes valid on `node` alone. */
cl_int yoke_store_claim(struct yoke_store *store, struct yoke_node *node, const struct yoke_ranges *written);
/* Brings everything home if validity has broken into too many fragments. */
cl_int yoke_store_tidy(struct yoke_store *store, struct yoke_mover *mover);

/* Roughly how many bytes yoke_store_gather would move. */
uint64_t yoke_store_missing(const struct yoke_store *store, const struct yoke_node *node,
                            const struct yoke_ranges *wanted);
/* The node that has the most of `wanted`. */
struct yoke_node *yoke_store_holder(const struct yoke_store *store, const struct yoke_ranges *wanted);
/* A node from which to read the bytes from `position` up to `out_until`. */
struct yoke_node *yoke_store_locate(const struct yoke_store *store, uint64_t position, uint64_t *out_until);
