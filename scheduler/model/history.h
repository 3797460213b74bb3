/* What is kept about a kernel between launches: costs, its last split, and footprints. Under the scheduler's
 * lock. */
#pragma once

#include "scheduler/model/iterations.h"
#include "scheduler/plan/shapes.h"
#include "scheduler/report/report.h"

/* How a kernel's time on a member compares with the guess. Launches of very different sizes are kept apart,
 * as caches and overheads make them different things. So are a CPU's whole launches and its shared ones, in
 * which it competes for memory. */
struct yoke_model {
    float factor;
    float excess; /* Of the mean over the factor, which follows the quicker pieces. */
    uint16_t samples;
    bool is_on_trial; /* Then the factor is a hopeful one, for the next sample to replace. */
    bool was_reset;
};

enum { YOKE_SIZE_CLASSES = 12 };

struct yoke_history {
    struct yoke_reported_kernel kernel;
    struct yoke_shapes shapes;
    double item_bytes; /* Of a work-item, in the latest footprint. */
    bool has_had_footprint;
    struct yoke_model *models; /* By class of size, member, and whether the launch is shared. */
    _Atomic uint64_t spent_ns[YOKE_MAX_MEMBERS];
    uint64_t piece_counts[YOKE_MAX_MEMBERS];
    /* By member: self-scheduled chunks that no model has been learned from yet. */
    struct yoke_chunk_sum {
        float ns, guessed_ns;
    } sums[YOKE_MAX_MEMBERS];
    unsigned running;               /* Pieces. */
    yoke_members tried, unloadable; /* Asked to load the kernel; and failed to load or start it. */
    yoke_members proven;            /* Have accepted a piece of it. */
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
    struct yoke_trial_clock {
        double ns, due_ns;
    } weighed,  /* The sum of those for all long launches. */
        fed[2]; /* For those on data from the host, by whether it is mapped: the CPU's chances differ. */
    const struct yoke_shape *last_shape; /* Only to compare. */
    int last_class;                      /* Of size. */
    const char *last_reason;
    unsigned repeats, repeats_left;     /* Launches that may take the last choice without weighing it. */
    float upkeep_ns[YOKE_CHOICE_COUNT]; /* By choice: what repeating it has cost in moves. */
    struct yoke_iterations iterations;
    bool has_queued_iterations;
};

/* The times of its pieces have proved hard to foresee. */
static inline bool yoke_is_irregular(const struct yoke_history *history) {
    return history->surprises >= 6;
}

/* `facts` and `source`, which may be empty, outlive it. NULL if there is no memory. Neither needs the
 * scheduler's lock. */
struct yoke_history *yoke_history_create(const struct yoke_kernel_facts *facts, struct yoke_slice source);
void yoke_history_destroy(struct yoke_history *history);

/* How long its pieces have run on a member, less what any would take on a GPU. Needs no lock. */
uint64_t yoke_history_spent_ns(const struct yoke_history *history, const struct yoke_member *member);
/* What is worth keeping for another run on the same members. Both take the scheduler's lock. */
void yoke_history_save(const struct yoke_history *history, struct yoke_bytes *out_saved);
void yoke_history_restore(struct yoke_history *history, struct yoke_slice saved);
