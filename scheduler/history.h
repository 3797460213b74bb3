/* What is kept about a kernel between launches: costs, its last split, and footprints. Under the graph's
 * lock. */
#pragma once

#include "scheduler/evaluator.h"
#include "scheduler/laps.h"
#include "scheduler/launch.h"
#include "scheduler/policy.h"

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
    unsigned cuttable;  /* Dimensions in which halves write disjoint bytes, as bits. */
    unsigned best_cut;  /* One of those or, if there are none, one with several groups. */
    uint64_t narrowing; /* The first uses, as bits, of which a half in that dimension touches about half. */
    struct yoke_shape *next;
    uint64_t pitches[]; /* By argument: those that their stores had. */
};

/* How a kernel's time on a member compares with the guess. Launches of very different sizes are kept apart,
 * as caches and overheads make them different things. So are a CPU's whole launches and its shared ones, in
 * which it competes for memory. */
struct yoke_pace {
    float factor;
    float excess; /* Of the mean over the factor, which follows the quicker pieces. */
    uint16_t samples;
    bool is_doubted; /* Then the factor is a hopeful one, for the next sample to replace. */
    bool was_forgiven;
};

enum { YOKE_SIZE_CLASSES = 12, YOKE_SHAPE_BUCKETS = 64 };

struct yoke_history {
    const struct yoke_kernel_facts *facts;
    struct yoke_slice source; /* Of its program, if the report wants it. */
    unsigned char *relevant;  /* By byte of the block: 0xff if footprints depend on it. */
    struct yoke_shape *shapes[YOKE_SHAPE_BUCKETS]; /* By a hash of the key. The most recent first. */
    uint64_t boxes_held;                           /* By the footprints made since all were last dropped. */
    struct yoke_bytes key;                         /* Scratch. */

    struct yoke_footprint *bindings; /* Scratch, which owns no memory. */
    double item_bytes;               /* Of a work-item, in the latest footprint. */
    bool has_had_footprint;
    struct yoke_pace *paces; /* By class of size, member, and whether the launch is shared. */
    _Atomic uint64_t spent_ns[YOKE_MAX_MEMBERS];
    uint64_t piece_counts[YOKE_MAX_MEMBERS];
    /* By member: dealt slabs that no pace has been learned from yet. */
    struct yoke_slab_sum {
        float ns, guessed_ns;
    } sums[YOKE_MAX_MEMBERS];
    unsigned running;               /* Pieces. */
    yoke_members tried, unloadable; /* Asked to load the kernel; and failed to. */
    unsigned
        surprises; /* Grows when split launches' pieces take times far from those expected, and else falls. */
    bool is_measured;

    /* The adaptive policy's. */
    double regret, regret_per_repeat;
    struct yoke_shares last_split;
    unsigned last_choice;
    unsigned stay;     /* Launches since it changed. */
    double split_drag; /* How much longer than foreseen split launches have taken, as a fraction. */
    double last_ns;    /* The price of the last choice. */
    struct yoke_doubt_clock {
        double ns, due_ns;
    } weighed,  /* The sum of those for all long launches. */
        fed[2]; /* For those on data from the host, by whether it is mapped: the CPU's chances differ. */
    const struct yoke_shape *last_shape; /* Only to compare. */
    int last_class;                      /* Of size. */
    const char *last_reason;
    unsigned repeats, repeats_left;     /* Launches that may take the last choice without weighing it. */
    float upkeep_ns[YOKE_CHOICE_COUNT]; /* By choice: what repeating it has cost in moves. */
    struct yoke_laps laps;
    bool has_queued_laps;
    struct yoke_tally *tally; /* The report's. */
};

/* These return NULL if there is no memory. Footprints stay valid until the next call of yoke_shape_of. */
struct yoke_shape *yoke_shape_of(const struct yoke_launch *launch);
const struct yoke_footprint *yoke_footprint_of(const struct yoke_launch *launch, struct yoke_shape *shape,
                                               const struct yoke_box *box);
/* That of some slabs of `box` in one dimension. */
const struct yoke_footprint *yoke_footprint_of_slab(const struct yoke_launch *launch,
                                                    struct yoke_shape *shape, struct yoke_box box,
                                                    unsigned dimension, uint64_t first, uint64_t count);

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

/* The times of its pieces have proved hard to foresee. */
static inline bool yoke_is_irregular(const struct yoke_history *history) {
    return history->surprises >= 6;
}
