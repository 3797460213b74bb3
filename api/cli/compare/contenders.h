/* What `yoke compare` runs a program on, and what it shows of them. A contender is an object, as --json gives
 * it.
 */
#pragma once

#include <jansson.h>

/* Yoke's auto device, each member, and the vendors other than Yoke. The members are open. */
json_t *yoke_contenders_list(const json_t *vendors);
/* The auto device over 1, 2, 4... of the GPUs alone. Empty unless there are several. */
json_t *yoke_contenders_for_scaling(void);
/* Of the runs that they have had. */
void yoke_contenders_take_medians(json_t *contenders);
/* An object with those two lists, as `contenders` and `scaling`. */
void yoke_comparison_print(json_t *comparison);
