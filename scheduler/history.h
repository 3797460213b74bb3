/* What is kept about a kernel between launches: costs, its last split, and footprints. Under the graph's
 * lock. */
#pragma once

#include "scheduler/evaluator.h"
#include "scheduler/launch.h"
#include "scheduler/policy.h"

/* What a box needs of, and does to, one store. */
struct yoke_store_use {
    uint32_t argument;         /* The first that names the store. */
    struct yoke_ranges needed; /* Must be valid first: read, or written but perhaps not everywhere. */
    struct yoke_ranges written;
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
    bool is_examined;
    unsigned cuttable;    /* Dimensions in which halves write disjoint bytes, as bits. */
    unsigned best_cut;    /* One of those. */
    uint32_t overlapping; /* If there is none: an argument whose writes overlap. */
    struct yoke_shape *next;
};

struct yoke_history {
    const struct yoke_kernel_facts *facts;
    unsigned char *relevant;   /* By byte of the block: 0xff if footprints depend on it. */
    struct yoke_shape *shapes; /* The most recent first. */
    struct yoke_bytes key;     /* Scratch. */

    double ns_per_item[YOKE_MAX_MEMBERS]; /* 0 until measured. */
    unsigned running;                     /* Pieces. */
    uint64_t piece_counts[YOKE_MAX_MEMBERS];
    bool is_measured;
    double regret;
    struct yoke_shares last_split; /* All 0 if the last launch was whole. */
    double split_upkeep_ns;        /* What repeating a split costs in moves. */
    struct yoke_tally *tally;      /* The report's. */
};

/* These return NULL if there is no memory. Footprints stay valid until the next call of yoke_shape_of. */
struct yoke_shape *yoke_shape_of(const struct yoke_launch *launch);
const struct yoke_footprint *yoke_footprint_of(const struct yoke_launch *launch, struct yoke_shape *shape,
                                               const struct yoke_box *box);
