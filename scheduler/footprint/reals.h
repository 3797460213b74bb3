/* Bounds on the floats that a kernel computes on the way to an image's coordinates. They hold on every
 * member, whatever the calling thread's floating-point mode. */
#pragma once

#include "scheduler/footprint/evaluator.h"

struct yoke_reals {
    double low, high; /* Both included, and both floats. */
};

/* False if the node may be any float, NaN included. */
bool yoke_reals_read(struct yoke_evaluator *evaluator, uint32_t node, struct yoke_reals *out_reals);
/* What these may become when they are rounded to floats. */
struct yoke_reals yoke_reals_rounded(double low, double high);
