/* What the processes of one run did: their reports, added up by kernel name. */
#pragma once

#include <jansson.h>

/* Has the programs that are started from now on leave their reports in the scratch folder. */
void yoke_summary_request(void);
/* Of those reports as they are now. The result is shaped like one, with a count of `processes`. */
json_t *yoke_summary_collect(void);
/* Removes those reports, and asks for no more. */
void yoke_summary_forget(void);

/* Tables, as api/cli/table.h has them, in order under their titles. */
json_t *yoke_summary_tables(const json_t *summary, double run_seconds, size_t most_kernels);
/* Those, with the longest kernels. */
void yoke_summary_print(const json_t *summary, double run_seconds, FILE *file);
