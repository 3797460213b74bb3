/* YOKE_REPORT: what ran where and what moved, written as JSON at exit. Counted under the graph's lock. */
#pragma once

#include "scheduler/machine.h"

struct yoke_history;

/* `path` is kept; empty turns the report off. */
void yoke_report_init(const char *path);
/* `why_whole` is static. */
void yoke_report_launch(struct yoke_history *history, bool is_split, const char *why_whole);
void yoke_report_groups(struct yoke_history *history, const struct yoke_member *member, uint64_t groups);
void yoke_report_transfer(const struct yoke_node *from, const struct yoke_node *to, uint64_t bytes);
