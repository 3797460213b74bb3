/* YOKE_REPORT: what ran where and what moved, written as JSON at exit. Counted under the graph's lock. */
#pragma once

#include "scheduler/launch.h"

void yoke_report_init(void);
/* Whether a report or a trace is to be written. Needs no lock. */
bool yoke_report_is_wanted(void);

/* `why_whole` is static. */
void yoke_report_launch(const struct yoke_launch *launch, const char *why_whole);
void yoke_report_groups(struct yoke_history *history, const struct yoke_member *member, uint64_t groups);
void yoke_report_time(struct yoke_history *history, const struct yoke_member *member,
                      const struct yoke_work *piece);
void yoke_report_transfer(const struct yoke_node *from, const struct yoke_node *to, uint64_t bytes);
/* Of the latest code made for a CPU; `reason` is empty if that is vectorised. Takes the graph's lock. */
void yoke_report_scalar(struct yoke_history *history, struct yoke_slice reason, struct yoke_slice file,
                        uint32_t line);

/* The kernel's name as JSON, which lasts as long as the process. */
const char *yoke_report_quoted_name(struct yoke_history *history);
