/* Tells the report and the trace what steps do. Called with the lock held; the scopes may end without it. */
#pragma once

#include "scheduler/graph/task.h"

/* Scopes, as core/base/account.h has them. The second also records when the step ran, so each step has one.
 */
#define YOKE_ACCOUNT_ISSUE(step) YOKE_SCOPE(yoke_step_enter_issue(step))
#define YOKE_ACCOUNT_END(step) YOKE_SCOPE(yoke_step_enter_end(step))

struct yoke_scope yoke_step_enter_issue(const struct yoke_step *step);
struct yoke_scope yoke_step_enter_end(const struct yoke_step *step);
void yoke_step_trace(const struct yoke_step *step, cl_int status);
