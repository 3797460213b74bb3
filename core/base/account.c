#include "core/base/account.h"

#include <pthread.h>

#include "core/base/arithmetic.h"
#include "core/base/clock.h"
#include "core/base/lock.h"

_Atomic bool yoke_is_accounting;

/* Guards the timeline and all bills. The clock is read under it, so that times come in order. */
static pthread_mutex_t lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
static struct yoke_timeline timeline;

static _Thread_local struct thread {
    struct yoke_scope scope;
    uint64_t unbilled_since;
} thread;

void yoke_account_stop(void) {
    yoke_is_accounting = false;
}

void yoke_account_start(void) {
    timeline.settled_until = yoke_now_ns();
    yoke_is_accounting = true;
}

static void charge_locked(struct yoke_scope scope, uint64_t ns) {
    switch (scope.doing.activity) {
    case YOKE_IN_HOST:
    case YOKE_IN_CPU_LAUNCH: scope.bill->host_ns += ns; break;
    case YOKE_IN_START_UP:
    case YOKE_IN_COMPILER:
    case YOKE_IN_CODE_WAIT: scope.bill->code_ns += ns; break;
    default: break;
    }
}

static struct yoke_scope turn_to(struct yoke_scope next) {
    struct thread *self = &thread;
    struct yoke_scope last = self->scope;
    bool is_same = last.doing.role == next.doing.role && last.doing.activity == next.doing.activity;
    if ((is_same && last.bill == next.bill) || !yoke_account_is_on())
        return last;
    yoke_lock(&lock, YOKE_LEAF_LOCK);
    uint64_t now = yoke_now_ns();
    if (last.bill)
        charge_locked(last, now - self->unbilled_since);
    if (!is_same)
        yoke_timeline_turn(&timeline, now, last.doing, next.doing);
    yoke_unlock(&lock, YOKE_LEAF_LOCK);
    *self = (struct thread){next, now};
    return last;
}

struct yoke_scope yoke_account_enter_billed(enum yoke_role role, enum yoke_activity activity,
                                            struct yoke_bill *bill) {
    return turn_to((struct yoke_scope){{yoke_max(role, thread.scope.doing.role), activity}, bill});
}

struct yoke_scope yoke_account_enter(enum yoke_role role, enum yoke_activity activity) {
    return yoke_account_enter_billed(role, activity, thread.scope.bill);
}

void yoke_account_return(struct yoke_scope outer) {
    turn_to(outer);
}

enum yoke_activity yoke_account_switch(enum yoke_activity activity) {
    return yoke_account_enter(YOKE_FOR_LATER, activity).doing.activity;
}

void yoke_account_work(enum yoke_activity activity, struct yoke_range interval) {
    yoke_lock(&lock, YOKE_LEAF_LOCK);
    uint64_t now = yoke_now_ns();
    yoke_timeline_add(&timeline, now, activity, interval);
    yoke_unlock(&lock, YOKE_LEAF_LOCK);
    /* A piece that ran on this thread is no cost of launching it. */
    if (thread.scope.doing.activity == YOKE_IN_CPU_LAUNCH && interval.begin >= thread.unbilled_since)
        thread.unbilled_since = yoke_min(thread.unbilled_since + (interval.end - interval.begin), now);
}

struct yoke_times yoke_account_read(void) {
    static struct yoke_timeline copy; /* Work that is under way has yet to claim its part of the time. */
    yoke_lock(&lock, YOKE_LEAF_LOCK);
    yoke_timeline_copy(&copy, &timeline);
    struct yoke_times times = yoke_timeline_settle(&copy, yoke_now_ns());
    yoke_timeline_finish(&copy);
    yoke_unlock(&lock, YOKE_LEAF_LOCK);
    return times;
}

struct yoke_bill yoke_account_read_bill(const struct yoke_bill *bill) {
    yoke_lock(&lock, YOKE_LEAF_LOCK);
    struct yoke_bill copy = *bill;
    yoke_unlock(&lock, YOKE_LEAF_LOCK);
    return copy;
}
