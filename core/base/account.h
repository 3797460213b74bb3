/* Accounts for where the process's time goes. A scope says what its thread is doing until the end of the
 * block; the innermost one counts. Unless a report is wanted, a scope only tests a flag.
 *
 * Any lock may be held. A module has its own copy of core/base/, in which nothing is counted. */
#pragma once

#include <stdatomic.h>

#include "core/base/timeline.h"

/* The time that threads have spent on behalf of one kernel. Read it with yoke_account_read_bill. */
struct yoke_bill {
    uint64_t host_ns, code_ns; /* The second is start-up and compiling. */
};

struct yoke_scope {
    struct yoke_doing doing;
    struct yoke_bill *bill; /* May be NULL. It lasts as long as the process. */
};

/* Keeps the thread's role and its bill. */
#define YOKE_ACCOUNT(activity) YOKE_SCOPE(yoke_account_enter(YOKE_FOR_LATER, activity))
/* For an entry point: the program is held up. */
#define YOKE_ACCOUNT_CALL(activity) YOKE_SCOPE(yoke_account_enter(YOKE_FOR_CALLER, activity))

/* `entry` is evaluated only if time is being counted. It gives the scope to go back to. */
#define YOKE_SCOPE(entry) YOKE_SCOPE_AT(__LINE__, entry)
#define YOKE_SCOPE_AT(line, entry) YOKE_SCOPE_NAMED(line, entry)
#define YOKE_SCOPE_NAMED(line, entry)                                                                        \
    struct yoke_scope scope_##line __attribute__((cleanup(yoke_scope_end), unused)) =                        \
        yoke_account_is_on() ? (entry) : (struct yoke_scope) {                                               \
        .doing.role = YOKE_ROLE_COUNT                                                                        \
    }

extern __attribute__((visibility("hidden"))) _Atomic bool yoke_is_accounting;

static inline bool yoke_account_is_on(void) {
    return __builtin_expect(atomic_load_explicit(&yoke_is_accounting, memory_order_relaxed), false);
}

/* Once, before any scope that is to count. */
void yoke_account_start(void);
/* For a forked child, whose parent may have held the lock. */
void yoke_account_stop(void);

/* These two return the scope that the thread was in. Its role is never lowered. */
struct yoke_scope yoke_account_enter(enum yoke_role role, enum yoke_activity activity);
struct yoke_scope yoke_account_enter_billed(enum yoke_role role, enum yoke_activity activity,
                                            struct yoke_bill *bill);
void yoke_account_return(struct yoke_scope outer);

static inline void yoke_scope_end(const struct yoke_scope *outer) {
    if (__builtin_expect(outer->doing.role != YOKE_ROLE_COUNT, false))
        yoke_account_return(*outer);
}

/* For code that cannot have a scope, such as a module's: sets the thread's activity, and returns the one to
 * set again afterwards. It may be called whether time is being counted or not. */
enum yoke_activity yoke_account_switch(enum yoke_activity activity);

/* A kernel or a transfer has ended. Call it on the thread that heard so, before that enters another scope. */
void yoke_account_work(enum yoke_activity activity, struct yoke_range interval);

/* From the start until now. */
struct yoke_times yoke_account_read(void);
struct yoke_bill yoke_account_read_bill(const struct yoke_bill *bill);
