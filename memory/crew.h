/* Copies and fills of host memory, on all the cores that the process has. */
#pragma once

#include "devices/device.h"

/* The caller takes part. If the crew is busy with another task, the caller does this one alone. */
void yoke_crew_run(yoke_gang_task *task, void *context);

void yoke_crew_copy(const struct yoke_copy *copy);
void yoke_crew_fill(const struct yoke_fill *fill);

/* Below this, one core is done before others could be woken. */
enum { YOKE_CREW_THRESHOLD = 512 << 10 };
