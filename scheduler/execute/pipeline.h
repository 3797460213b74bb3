/* Plans a launch whose parts are settled, all at once. A part on a device whose bytes are on their way there,
 * or will be wanted back at once, is cut into chunks, so that the link and the device work at the same time.
 */
#pragma once

#include "scheduler/plan/placement.h"

cl_int yoke_plan_parts(struct yoke_placement *placement);
