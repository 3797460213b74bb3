/* The footprints of a kernel's launches in their stores, and a cache of them. Under the scheduler's lock. */
#pragma once

#include "scheduler/footprint/evaluator.h"
#include "scheduler/plan/launch.h"

/* What a box needs of, and does to, one store. */
struct yoke_store_use {
    uint32_t argument;         /* The first that names the store. */
    struct yoke_region needed; /* Must be valid first: read, or written but perhaps not everywhere. */
    struct yoke_region written;
    enum yoke_merge merge;
    unsigned write_width; /* 0 if its arguments write in ways that no one merge suits. */
};

struct yoke_footprint {
    struct yoke_box box;
    struct yoke_footprint *next;
    unsigned use_count;
    struct yoke_store_use uses[];
};

/* Launches that touch the same bytes of their buffers: the same sizes, aliasing, and arguments that matter.
 */
struct yoke_shape {
    struct yoke_bytes key;
    struct yoke_footprint *footprints;
    double operations; /* Of a work-item; 0 until they have been counted. */
    bool is_examined;
    unsigned cuttable;    /* Dimensions in which halves write disjoint bytes, as bits. */
    unsigned best_cut;    /* One of those or, if there are none, one with several groups. */
    uint64_t granules[3]; /* By dimension, once examined: cuts fall on multiples of so many rows. */
    uint64_t narrowing;   /* The first uses, as bits, of which a half in that dimension touches about half. */
    struct yoke_shape *next;
    uint64_t pitches[]; /* By argument: those that their stores had. */
};

enum { YOKE_SHAPE_BUCKETS = 64 };

/* Those of one kernel. */
struct yoke_shapes {
    struct yoke_shape *buckets[YOKE_SHAPE_BUCKETS]; /* By a hash of the key. The most recent first. */
    uint64_t boxes_held;                            /* By the footprints made since all were last dropped. */
    struct yoke_bytes key;                          /* Scratch. */
    struct yoke_footprint *bindings;                /* Scratch, whose regions own no memory. */
    bool is_reserved;                               /* A launch is holding on to footprints. */
    unsigned char *relevant; /* By byte of the block: the bits that footprints depend on. */
};

/* These two need no lock. False if there is no memory. */
bool yoke_shapes_init(struct yoke_shapes *shapes, const struct yoke_kernel_facts *facts);
void yoke_shapes_finish(struct yoke_shapes *shapes);

/* These return NULL if there is no memory. Footprints stay valid until the next call of yoke_shape_of. */
struct yoke_shape *yoke_shape_of(const struct yoke_launch *launch);
const struct yoke_footprint *yoke_footprint_of(const struct yoke_launch *launch, struct yoke_shape *shape,
                                               const struct yoke_box *box);

static inline struct yoke_store *yoke_store_of(const struct yoke_launch *launch,
                                               const struct yoke_store_use *use) {
    return launch->bindings[use->argument].store;
}

/* The smallest range that holds all that it touches. */
struct yoke_range yoke_use_hull(const struct yoke_store_use *use);

/* NOLINTBEGIN(bugprone-macro-parentheses): one argument is a name to declare. */
#define YOKE_FOR_USES(use, footprint)                                                                        \
    for (const struct yoke_store_use *use = (footprint)->uses;                                               \
         (use) < (footprint)->uses + (footprint)->use_count; (use)++)
/* NOLINTEND(bugprone-macro-parentheses) */
