/* Cuts the parts of any policy's plan into chunks. */
#pragma once

#include "scheduler/plan/plan.h"
#include "scheduler/policy/model.h"

/* Into how many chunks a part with this share is cut, if it is not stolen from. */
double yoke_pipeline_length(const struct yoke_processor *processor, const struct yoke_effort *effort,
                            double share, double crossing_ns);

/* `in_transit` is how many of the part's bytes cross its link around the launch, and could do so while it
 * runs. A part that is streamed has its depth and its largest chunk already. */
void yoke_size_chunks(const struct yoke_node_model *node, const struct yoke_effort *effort,
                      const struct yoke_plan *plan, struct yoke_part *part, double in_transit);
