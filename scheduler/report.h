/* YOKE_REPORT: what ran where, what moved and where the time went, written as JSON. Counted under
 * the graph's lock. */
#pragma once

#include "core/base/account.h"
#include "scheduler/launch.h"

/* Before the devices are opened, which is the first thing timed. */
void yoke_report_start_clock(const struct yoke_settings *settings);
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

/* Scopes, as core/base/account.h has them, whose time goes on a kernel's bill. */

/* For an entry point that launches the kernel. Takes the graph's lock. */
#define YOKE_ACCOUNT_LAUNCH(history) YOKE_SCOPE(yoke_report_enter_launch(history))
/* These begin with the graph's lock held, and may end without it. The first is for planning any task. */
#define YOKE_ACCOUNT_TASK(task) YOKE_SCOPE(yoke_report_enter_task(task))
#define YOKE_ACCOUNT_ISSUE(step) YOKE_SCOPE(yoke_report_enter_issue(step))
/* For what follows a step's end. It also records when the step ran, so each step has one. */
#define YOKE_ACCOUNT_END(step) YOKE_SCOPE(yoke_report_enter_end(step))

struct yoke_scope yoke_report_enter_launch(struct yoke_history *history);
struct yoke_scope yoke_report_enter_task(const struct yoke_task *task);
struct yoke_scope yoke_report_enter_issue(const struct yoke_step *step);
struct yoke_scope yoke_report_enter_end(const struct yoke_step *step);
