#include "bench/harness/outcome.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

const char *status_name(enum status status) {
    static const char *const names[STATUS_COUNT] = {"ok", "skipped", "wrong", "error"};
    return names[status];
}

void conclude(struct outcome *outcome, enum status status, const char *format, ...) {
    if (!going_well(outcome))
        return;
    outcome->status = status;
    va_list values;
    va_start(values, format);
    vsnprintf(outcome->reason, sizeof outcome->reason, format, values);
    va_end(values);
}

json_t *outcome_to_json(const struct outcome *outcome) {
    return json_pack("{s:s, s:s?}", "status", status_name(outcome->status), "reason",
                     going_well(outcome) ? NULL : outcome->reason);
}

void outcome_from_json(struct outcome *outcome, const json_t *object) {
    enum status status = STATUS_OK;
    while (status != STATUS_ERROR && strcmp(text_at(object, "status"), status_name(status)) != 0)
        status++;
    conclude(outcome, status, "%s", text_at(object, "reason"));
}
