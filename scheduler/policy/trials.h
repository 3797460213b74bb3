/* Only what runs is measured. Ever more rarely, this lowers the prices of what does not, so that it is tried.
 * Under the scheduler's lock. */
#pragma once

#include "scheduler/plan/placement.h"

void yoke_start_trials(struct yoke_placement *placement, bool is_mapped);
