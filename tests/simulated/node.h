/* Devices that only keep time, in place of the modules, the host's copier and the clock. It shares no code
 * with the policy's model of a node. */
#pragma once

#include "core/base/settings.h"
#include "tests/simulated/scenario.h"

/* What the node has to know of a launch. The piece's `kernel` points to it. */
struct launched {
    unsigned kernel, round;
};

/* Once. Both are kept. */
void node_start(const struct scenario *scenario, const struct yoke_settings *settings);
uint64_t node_now_ns(void);
/* The program's thread is busy for this long. */
void node_spend(double ns);
/* Until no work is left. */
void node_finish(void);
