/* Finds room for a launch's buffers on its members, by sending others back to the host if need be. */
#pragma once

#include "scheduler/placement.h"

/* CL_SUCCESS; YOKE_PLAN_LATER while stores are being evicted; or a failure, and the member that has no room.
 */
cl_int yoke_make_room(const struct yoke_placement *placement, const struct yoke_member **out_member);
