/* How far a plan has got, and its next chunk. Pure functions of numbers. */
#pragma once

#include "scheduler/plan/plan.h"

struct yoke_progress_of_part {
    struct yoke_range left; /* Of its own rows. */
    uint64_t taken, retired;
    uint64_t latest[YOKE_MOST_DEPTH]; /* The sizes of its chunks, the latest first. */
    double row_ns;                    /* As seen so far. */
};

struct yoke_plan_progress {
    double elapsed_ns;
    struct yoke_progress_of_part parts[YOKE_MAX_MEMBERS];
};

/* Some rows of a part's own. */
struct yoke_offer {
    unsigned owner;
    bool is_from_end;
    uint64_t count;
};

void yoke_progress_init(struct yoke_plan_progress *progress, const struct yoke_plan *plan);
/* `in_flight` is by part. */
void yoke_progress_update(struct yoke_plan_progress *progress, const struct yoke_plan *plan,
                          const uint8_t *in_flight, double elapsed_ns);
uint64_t yoke_rows_left(const struct yoke_plan_progress *progress, const struct yoke_plan *plan);

/* What the part should take now. The count is 0 if it has nothing left, or the others would end sooner
 * without it; but while rows are left, it is not 0 for some part. */
struct yoke_offer yoke_next_chunk(const struct yoke_plan_progress *progress, const struct yoke_plan *plan,
                                  unsigned part);
struct yoke_range yoke_rows_of(const struct yoke_plan_progress *progress, struct yoke_offer offer);
/* The count may have been lowered. */
void yoke_take_chunk(struct yoke_plan_progress *progress, unsigned part, struct yoke_offer offer);
