/* The sweep of a launch's piece, by which a CPU tiles it. */
#pragma once

#include "scheduler/plan/launch.h"

/* The room that `piece->sweep` has to point to. */
size_t yoke_sweep_size(const struct yoke_kernel_facts *facts);
/* Needs the addresses in the piece's block. */
void yoke_give_sweep(const struct yoke_launch *launch, struct yoke_piece *piece);
