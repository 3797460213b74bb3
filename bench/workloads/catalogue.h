/* Every workload, by name. To add one, write its file in bench/kernels and a line in its family's table. */
#pragma once

#include "bench/harness/plan.h"

/* Each ends with a NULL name. */
extern const struct workload streaming_workloads[], arithmetic_workloads[], dense_workloads[],
    stencil_workloads[], image_workloads[], cooperative_workloads[], sparse_workloads[], textbook_workloads[];

/* Not in the catalogue: simple kernels, of which the fastest show what the hardware can do. */
extern const struct workload limit_workloads[];
enum { FMA_CHAINS = 12 }; /* As in limits.cl. */

/* Nor are these. Their sizes divide by ten, to show how a launch's cost grows with the data. */
extern const struct workload growth_workloads[];
/* Nor are these, in which the time is between the kernels. */
extern const struct workload sequence_workloads[];
/* Nor is this, whose size is its count of launches. */
extern const struct workload alternating_kernels;

/* The applications come after the others. NULL past the last. */
const struct workload *workload_at(size_t index);

/* These quit on a name that they do not know. */
const struct workload *workload_named(const char *name);
enum size_class size_named(const char *name);

const char *size_name(enum size_class size);
