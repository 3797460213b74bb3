/* Only what runs is measured. Ever more rarely, this lowers the prices of what does not, so that it is tried.
 * Under the graph's lock. */
#pragma once

#include "scheduler/placement.h"

void yoke_raise_doubts(struct yoke_placement *placement, bool is_mapped);
