/* The scheduler's lock. It guards the graph, the validity of stores, the performance model and the report.
 * docs/architecture.md has the order of all locks. */
#pragma once

#include <stdbool.h>

void yoke_scheduler_lock(void);
void yoke_scheduler_unlock(void);
/* Whether this thread holds it. For assertions. */
bool yoke_scheduler_is_locked(void);
