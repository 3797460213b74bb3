/* YOKE_REPORT: what ran where and what moved, written as JSON at exit. Counted under the graph's lock. */
#pragma once

#include "memory/node.h"

struct yoke_history;
struct yoke_placement;

/* `path` is kept; empty turns the report off. */
void yoke_report_init(const char *path);
void yoke_report_launch(struct yoke_history *history, const struct yoke_placement *placement);
void yoke_report_transfer(const struct yoke_node *from, const struct yoke_node *to, uint64_t bytes);
