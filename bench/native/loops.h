/* Kernels written by hand in C. Each takes the arguments of its workload's launch, and works on the host's
 * copies of the buffers, from item `first` to just before `end`. */
#pragma once

#include "bench/harness/plan.h"

typedef void native_loop(const struct argument arguments[], size_t first, size_t end);

/* The range is a multiple of 16 items. */
native_loop fma_loop;
/* Adds up the range of the first argument, a multiple of 64 words, into one word of the second. */
native_loop read_loop;
/* An item is a row. */
native_loop mandelbrot_loop;
native_loop nbody_loop, hashing_loop;
