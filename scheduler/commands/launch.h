/* Takes a launch: has it placed, finds it room, and has its steps planned. */
#pragma once

#include "scheduler/plan/launch.h"

/* Makes a task of one whose history is set. */
void yoke_launch_init(struct yoke_launch *launch);
