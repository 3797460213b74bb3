/* How a measurement ended. The first trouble sticks, so later steps can be written without a test each. */
#pragma once

#include <stdbool.h>

#include "bench/harness/process.h"

enum status { STATUS_OK, STATUS_SKIPPED, STATUS_WRONG, STATUS_ERROR, STATUS_COUNT };

struct outcome {
    enum status status;
    char reason[REASON_SIZE];
};

static inline bool going_well(const struct outcome *outcome) {
    return outcome->status == STATUS_OK;
}

const char *status_name(enum status status);

void conclude(struct outcome *outcome, enum status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* As an object with "status" and "reason", to which callers add their figures. */
json_t *outcome_to_json(const struct outcome *outcome);
void outcome_from_json(struct outcome *outcome, const json_t *object);
