/* The commands that only move bytes, as tasks. */
#pragma once

#include "memory/store.h"
#include "scheduler/graph/graph.h"
#include "scheduler/machine.h"

enum yoke_transfer_kind {
    YOKE_TRANSFER_COPY,    /* `from` to `to`. */
    YOKE_TRANSFER_FILL,    /* `to`. */
    YOKE_TRANSFER_MAP,     /* `to`, for the host to use in place. */
    YOKE_TRANSFER_UNMAP,   /* `to`, which the host has written. */
    YOKE_TRANSFER_MIGRATE, /* `to`, to where `members` will want it. */
};

/* Where a box of bytes lies. */
struct yoke_place {
    struct yoke_store *store; /* Borrowed. NULL for the program's memory: `offset` is then an address. */
    uint64_t offset, row_pitch, slice_pitch;
};

struct yoke_transfer {
    struct yoke_task task;
    enum yoke_transfer_kind kind;
    yoke_members members; /* Of the queue's device; none to migrate to the host. */
    struct yoke_place to, from;
    uint64_t region[3]; /* Bytes, rows, slices. */
    bool keeps_content; /* Of a map or a migration. */
    bool writes;        /* Of a map. */
    bool blocks;
    bool is_queued; /* The call did not wait for it, and the program does not time it. */
    size_t pattern_size;
    unsigned char pattern[YOKE_MAX_PATTERN];
};

cl_int yoke_transfer_plan(struct yoke_task *task);

/* Whether a copy would write a byte that it reads. Needs no lock. */
bool yoke_transfer_overlaps(const struct yoke_transfer *copy);
