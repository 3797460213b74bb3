/* What the processes of one run did: their reports, added up by kernel name. */
#pragma once

#include <jansson.h>

/* Has the programs that are started from now on leave their reports in the scratch folder. */
void yoke_summary_request(void);
/* Ends the request, and takes the reports away. The result is shaped like one, with a count of `processes`.
 */
json_t *yoke_summary_collect(void);

/* These make tables, as api/cli/table.h has them. */
json_t *yoke_summary_kernels(const json_t *summary);
json_t *yoke_summary_transfers(const json_t *summary);
