/* What the compiler found out about one kernel. The members are open. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "core/routine.h"

/* `source` may be empty, and the work-group size all 0. */
json_t *yoke_explain_kernel(const struct yoke_routine *routine, struct yoke_slice source,
                            const uint32_t group[3]);
/* All but its name. */
void yoke_explanation_print(const json_t *kernel, FILE *file);
