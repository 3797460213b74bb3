/* Compares a plan's outputs with what the host expects. */
#pragma once

#include "bench/harness/outcome.h"
#include "bench/harness/plan.h"

/* Fills the host's copy of every output with a pattern that no check accepts. */
void poison_outputs(struct plan *plan);

void check_outputs(const struct plan *plan, struct outcome *outcome);
/* Of all their bits. */
uint64_t digest_outputs(const struct plan *plan);
