/* The kernels that a run launched, as they were built: from core/journal.h, not from compiling again. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

/* Has the programs that are started from now on note them in the scratch folder. */
void yoke_run_kernels_request(void);
/* An array in the order of the summary's kernels, which is empty unless it `explains`. That opens the
 * members. Sources go into `folder`, unless it is NULL. NULL, after a complaint, if one cannot be saved. */
json_t *yoke_run_kernels_collect(const json_t *summary, bool explains, const char *folder);
/* All but its name. */
void yoke_run_kernel_print(const json_t *kernel, FILE *file);
