/* What started this process as one of a job's ranks, and the other ranks on its node. */
#pragma once

#include "core/base/grant.h"

/* The number in a variable; 0 if it is not set, or no number. */
uint64_t yoke_number_in(const char *variable);

/* Among the ranks on this node. One of one, outside a job. */
struct yoke_portion yoke_local_rank(void);
bool yoke_is_launched_by_srun(void);

/* Fills in what the launcher and the other ranks show. The processors are already there. */
void yoke_look_at_launcher(struct yoke_surroundings *surroundings);
