/* One self-contained HTML page about a run: a timeline from its traces, and the summary's tables. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

/* Has the programs that are started from now on leave their traces in the scratch folder. */
void yoke_page_request(void);
/* False, with errno set, if it cannot. A `program` of no words gives no heading. The summary may have
 * the kernels of api/cli/run/kernels.h, as `explained`. */
bool yoke_page_write(const char *path, char **program, double seconds, const json_t *summary);
