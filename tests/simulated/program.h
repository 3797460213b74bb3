/* Runs a scenario's program through the real scheduler, on the simulated node. */
#pragma once

#include "core/base/settings.h"
#include "tests/simulated/scenario.h"

/* Once, before any run. */
void compile_kernels(void);
/* The nanoseconds of all rounds, on a device of these members. It runs in a process of its own. */
double run_program(const struct scenario *scenario, const struct yoke_settings *settings, uint32_t members);
