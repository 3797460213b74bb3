/* YOKE_TRACE: each step as a slice of Chrome's trace format, with an arrow from each that it waited for.
 * Steps are kept in binary. Under the graph's lock. */
#pragma once

#include "scheduler/graph.h"

extern bool yoke_trace_is_on;

void yoke_trace_init(void);
/* The step has ended. */
void yoke_trace_step(const struct yoke_step *step, cl_int status);
