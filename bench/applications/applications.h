/* Whole programs, with work on the host between their kernels. Each is a workload with a `steer` function,
 * and needs no optional feature, since its first run is set up before there is a device to ask. */
#pragma once

#include "bench/harness/plan.h"

extern const struct workload conjugate_gradients, shallow_water, clustering, batch_pricing,
    independent_kernels, tiny_launches;
