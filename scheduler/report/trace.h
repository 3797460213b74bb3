/* YOKE_TRACE: each step as a slice of Chrome's trace format, with an arrow from each that it waited for.
 * Steps are kept in binary. Under the scheduler's lock. */
#pragma once

#include "scheduler/machine.h"

extern bool yoke_trace_is_on;

void yoke_trace_init(void);
/* For a program that asks, at any time. These two take the lock. False if there is no room. */
bool yoke_trace_start(void);
/* With the steps that ended from `since` on. The caller frees it. NULL if there is no memory. */
char *yoke_trace_text(uint64_t since);

enum { YOKE_MOST_CAUSES = 3 };

/* A step that has ended. Serials count from 1. */
struct yoke_trace_event {
    uint64_t serial, command;
    const uint64_t *causes; /* The latest that it waited for, or 0. */
    uint64_t started, ended;
    bool has_failed;
    enum yoke_joining joining;
    const char *quoted_name; /* As JSON that lasts; NULL if it only waited, and the rest is not set. */
    uint64_t amount;         /* Work-groups or bytes. */
    const struct yoke_member *member;             /* Of a piece. */
    const struct yoke_node *source, *destination; /* Otherwise. */
};

void yoke_trace_record(const struct yoke_trace_event *step);
