/* What the host has been doing with stores, and so is expected to do next. Under the scheduler's lock. */
#pragma once

#include "scheduler/plan/shapes.h"

/* Transfers that move less than two of these are not cut up to overlap. A part should dwarf the
 * cost of a step and fill a link; more parts leave less time with only one engine at work. */
enum { YOKE_PIPELINE_PART = 4 << 20, YOKE_MOST_PIPELINE_PARTS = 32 };

/* Whether the host is expected to do that right after the next launch that counts. */
static inline bool yoke_is_due(const struct yoke_recurrence *recurrence) {
    return recurrence->bytes && recurrence->since + 1 == recurrence->period;
}

/* Whether the host will map most of the store after this launch has written it, and before any other does. */
static inline bool yoke_is_fetched(const struct yoke_launch *launch, const struct yoke_store *store) {
    return store->access.is_mapped && yoke_is_due(&store->access.reading) &&
           store->access.reading.bytes >= store->size / 2 && !launch->task.is_profiled;
}

void yoke_access_note_launch(struct yoke_access_pattern *access, bool reads, bool writes);
void yoke_recurrence_note(struct yoke_recurrence *recurrence, uint64_t bytes, bool is_queued);

/* Where a store that no kernel has used yet is expected to be: where others of about its size last were or,
 * with nothing known, on a GPU. Needs no lock. */
struct yoke_node *yoke_node_for_new(yoke_members members, uint64_t size);
/* A kernel has just used the store. */
void yoke_expect_new_stores_like(const struct yoke_store *store);
