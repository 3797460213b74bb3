/* Copies, fills and merges of host memory: small ones on the caller's thread, and large ones on the copy
 * pool's. Each takes work as a module's hook does, and always succeeds. */
#pragma once

#include "devices/device.h"

/* Below this, one core is done before others could be woken. */
enum { YOKE_SMALLEST_SHARED_COPY = 512 << 10 };
/* From this size on, a transfer would only push other data out of the caches. */
enum { YOKE_NON_TEMPORAL_SIZE = 32 << 20 };

/* Before any device is opened. */
void yoke_copier_init(void);

cl_int yoke_copier_copy(struct yoke_copy *copy);
/* For a caller that has more to do meanwhile. */
cl_int yoke_copier_copy_aside(struct yoke_copy *copy);
cl_int yoke_copier_fill(struct yoke_fill *fill);
cl_int yoke_copier_merge(struct yoke_merging *merging);
/* Returns when the strips have been copied. */
void yoke_copier_copy_now(const struct yoke_strip *strips, size_t count, uint64_t size);
