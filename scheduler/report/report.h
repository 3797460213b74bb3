/* YOKE_REPORT: what ran where, what moved and where the time went, written as JSON. Counted under
 * the scheduler's lock. */
#pragma once

#include "core/base/account.h"
#include "scheduler/machine.h"

/* Before the devices are opened, which is the first thing timed. */
void yoke_report_start_clock(const struct yoke_settings *settings);
void yoke_report_init(void);
/* For a program that asks, at any time. These two take the lock. */
void yoke_report_start(void);
/* The caller frees it. NULL if there is no memory. */
char *yoke_report_text(void);

/* One kernel of one program. Its owner sets the first two, which outlive it; the source may be empty. */
struct yoke_reported_kernel {
    const struct yoke_kernel_facts *facts;
    struct yoke_slice source;
    struct yoke_tally *tally;
    bool is_checked; /* It has bounds tests, which use the print buffer. */
};

/* `why_whole` is static. */
void yoke_report_launch(struct yoke_reported_kernel *kernel, yoke_members workers, uint64_t moved,
                        const char *why_whole);
void yoke_report_groups(struct yoke_reported_kernel *kernel, const struct yoke_member *member,
                        uint64_t groups);
void yoke_report_time(struct yoke_reported_kernel *kernel, const struct yoke_member *member,
                      const struct yoke_piece *piece);
/* Why a launch was not fused with the one before it, whose results it used. `reason` is static, or NULL if it
 * could be. */
void yoke_report_unfused(struct yoke_reported_kernel *kernel, const char *reason);
void yoke_report_link_time(const struct yoke_node *from, const struct yoke_node *to,
                           const struct yoke_work *copy);
void yoke_report_transfer(const struct yoke_node *from, const struct yoke_node *to, uint64_t bytes);
/* Of the latest code made for a CPU; `reason` is empty if that is vectorised. Takes the scheduler's lock. */
void yoke_report_scalar(struct yoke_reported_kernel *kernel, struct yoke_slice reason, struct yoke_slice file,
                        uint32_t line);

/* It is out of bounds, as `deed` says. Takes the scheduler's lock. */
void yoke_report_stray(struct yoke_reported_kernel *kernel, struct yoke_slice deed, struct yoke_slice file,
                       uint32_t line);

/* The kernel's name as JSON, which lasts as long as the process. */
const char *yoke_report_quoted_name(struct yoke_reported_kernel *kernel);

/* A scope, as core/base/account.h has them, for an entry point that launches the kernel. Takes the lock. */
#define YOKE_ACCOUNT_LAUNCH(kernel) YOKE_SCOPE(yoke_report_enter_launch(kernel))
struct yoke_scope yoke_report_enter_launch(struct yoke_reported_kernel *kernel);
/* That for work on behalf of a command, whose kernel may be NULL. */
struct yoke_scope yoke_report_enter_command(struct yoke_reported_kernel *kernel, enum yoke_activity activity);
