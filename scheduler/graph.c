#include "scheduler/graph.h"

#include <sched.h>
#include <stdlib.h>

#include "core/base/arithmetic.h"
#include "core/base/clock.h"
#include "scheduler/report.h"
#include "scheduler/trace.h"

/* Tasks that are planned and unfinished at once. More keeps devices busier and overlaps more; fewer keeps
 * planning cheap and lets what is learned act sooner. */
enum { WINDOW = 32 };
/* Waking a sleeper adds up to 60 us to a wait. After this long that hardly matters, and the core is better
 * free. */
enum { GPU_PATIENCE_NS = 5000000 };
/* Offering the core to others would add a tenth to a shorter wait. */
enum { UNYIELDING_NS = 30000 };

/* Addresses that an unfinished step touches. */
struct span {
    struct yoke_range addresses;
    struct yoke_step *step;
    const struct yoke_node *node;
};

struct yoke_follower {
    struct yoke_step *step;
    bool follows_issue; /* Not the end: the device keeps the two in order. */
    bool inherits;      /* A failure. */
};

struct task_list {
    struct yoke_task *first, *last;
};

/* Held briefly, and by threads that hand work to each other: spinning beats sleeping. */
static pthread_mutex_t lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
static struct task_list waiting, finished;
static struct yoke_step *first_ready, *last_ready;
static struct yoke_step *first_failed;       /* Those that wait for their turn to end. */
static const struct yoke_task *last_planned; /* Only to compare. */
static unsigned planned_count;
static unsigned open_count; /* Those, and one that is being planned. */
static uint64_t busy_ns, busy_since;
static uint64_t task_count, step_count, ended_count, failure_count, failed_task_count;
static bool is_postponed;
/* Set if the latest work went to a GPU alone, so that the cores have nothing better to do than watch it. */
static struct yoke_device *_Atomic watched;
static _Thread_local bool is_running;
static struct yoke_bytes spans[2]; /* Those that are read, and those that are written. */

bool yoke_graph_poll(void) {
    struct yoke_device *device = atomic_load_explicit(&watched, memory_order_acquire);
    /* From within a task's `done`, this thread could end steps but not go on from them. */
    if (!device || is_running)
        return false;
    if (device->module->poll)
        device->module->poll(device);
    return true;
}

uint32_t yoke_graph_wait(struct yoke_signal *signal, uint32_t seen) {
    for (uint64_t since = 0; signal->value == seen && yoke_graph_poll() && signal->value == seen;) {
        uint64_t now = yoke_now_ns();
        since = since ? since : now;
        if (now - since > GPU_PATIENCE_NS)
            break;
        if (now - since > UNYIELDING_NS)
            sched_yield();
    }
    uint32_t value = signal->value;
    return value == seen ? yoke_signal_wait(signal, seen) : value;
}

void yoke_graph_lock(void) {
    pthread_mutex_lock(&lock);
}

void yoke_graph_unlock(void) {
    pthread_mutex_unlock(&lock);
}

static void push(struct task_list *list, struct yoke_task *task) {
    task->next = NULL;
    *(list->first ? &list->last->next : &list->first) = task;
    list->last = task;
}

static void unblock_locked(struct yoke_step *step) {
    if (--step->blockers)
        return;
    *(first_ready ? &last_ready->next : &first_ready) = step;
    last_ready = step;
}

static void unblock_followers_locked(struct yoke_step *step, bool at_issue, cl_int status) {
    struct yoke_follower *followers = (struct yoke_follower *)step->followers.data;
    for (size_t i = 0; i < step->followers.size / sizeof *followers; i++)
        if (followers[i].step && (followers[i].follows_issue || !at_issue)) {
            if (status != CL_SUCCESS && followers[i].inherits)
                followers[i].step->inherited = status;
            unblock_locked(followers[i].step);
            followers[i].step = NULL;
        }
}

static void drop_hold_locked(struct yoke_step *step) {
    if (--step->holds)
        return;
    yoke_bytes_finish(&step->data);
    yoke_bytes_finish(&step->followers);
    free(step);
}

static void open_locked(struct yoke_task *task) {
    task->unfinished = 1;
    if (!open_count++)
        busy_since = yoke_now_ns();
}

uint64_t yoke_graph_busy_ns(void) {
    return busy_ns + (open_count ? yoke_now_ns() - busy_since : 0);
}

void yoke_task_forget_failure(struct yoke_task *task) {
    free(task->reason);
    task->reason = NULL;
    task->status = CL_SUCCESS;
    task->started = task->ended = 0;
    task->learn = NULL;
}

static bool start_over_locked(struct yoke_task *task) {
    bool (*starts_over)(struct yoke_task *) = task->starts_over;
    task->starts_over = NULL;
    if (task != last_planned || !starts_over(task))
        return false;
    yoke_task_forget_failure(task);
    planned_count--;
    task->next = waiting.first;
    waiting.last = waiting.first ? waiting.last : task;
    waiting.first = task;
    return true;
}

static void count_down_locked(struct yoke_task *task, cl_int status) {
    if (task->status == CL_SUCCESS && status != CL_SUCCESS) {
        task->status = status;
        if (!task->reason && status != CL_OUT_OF_HOST_MEMORY)
            task->reason = yoke_take_reason();
    }
    if (task->plan_more && task->unfinished == 1 && task->status == CL_SUCCESS) {
        cl_int (*plan_more)(struct yoke_task *) = task->plan_more;
        task->plan_more = NULL;
        count_down_locked(task, plan_more(task));
        return;
    }
    if (task->starts_over && task->unfinished == 1 && start_over_locked(task))
        return;
    if (--task->unfinished)
        return;
    if (task->learn && task->status == CL_SUCCESS)
        task->learn(task);
    if (task->spoil && task->has_timed_step && task->status != CL_SUCCESS)
        task->spoil(task);
    if (!task->ended)
        task->started = task->ended = yoke_now_ns();
    planned_count--;
    ended_count++;
    failed_task_count += task->status != CL_SUCCESS;
    if (!--open_count)
        busy_ns += yoke_now_ns() - busy_since;
    push(&finished, task);
}

static struct span *first_span(bool is_written) {
    return (struct span *)spans[is_written].data;
}

static struct span *end_of_spans(bool is_written) {
    return spans[is_written].size ? (struct span *)(spans[is_written].data + spans[is_written].size)
                                  : first_span(is_written);
}

/* The last takes its place. */
static void drop_span(bool is_written, struct span *span) {
    span->step->span_counts[is_written]--;
    *span = end_of_spans(is_written)[-1];
    spans[is_written].size -= sizeof *span;
}

static void end_locked(struct yoke_step *step, cl_int status) {
    for (int is_written = 0; is_written < 2; is_written++)
        for (struct span *span = first_span(is_written); step->span_counts[is_written];)
            if (span->step == step)
                drop_span(is_written, span);
            else
                span++;
    struct yoke_task *task = step->task;
    if (step->is_timed && step->work.ended) {
        task->started = task->ended ? yoke_min(task->started, step->work.started) : step->work.started;
        task->ended = yoke_max(task->ended, step->work.ended);
    }
    if (step->work.ended) {
        task->first_started =
            task->last_ended ? yoke_min(task->first_started, step->work.started) : step->work.started;
        task->last_ended = yoke_max(task->last_ended, step->work.ended);
    }
    task->last_step = step->serial;
    if (yoke_trace_is_on)
        yoke_trace_step(step, status);
    if (step->learn)
        step->learn(step, status);
    is_postponed = false;
    failure_count += status != CL_SUCCESS && (step->lacked_memory || yoke_step_may_have_run(step));
    unblock_followers_locked(step, false, step->spares_followers ? CL_SUCCESS : status);
    count_down_locked(task, status);
    drop_hold_locked(step);
}

static void end_failed_locked(void) {
    for (struct yoke_step **link = &first_failed, *step; (step = *link);) {
        if (step->device->ended_count < yoke_min(step->turn, step->device->taken_count)) {
            link = &step->next;
            continue;
        }
        *link = step->next;
        end_locked(step, step->failure);
    }
}

/* A step in order has waited only for its predecessors' issue, and others now wait for it in their place. So
 * it does not end before they have, even if its device never took it. */
static void end_untaken_locked(struct yoke_step *step, cl_int status) {
    if (!step->is_in_order) {
        end_locked(step, status);
        return;
    }
    if (!step->task->reason && step->inherited == CL_SUCCESS && status != CL_OUT_OF_HOST_MEMORY)
        step->task->reason = yoke_take_reason();
    step->failure = status;
    step->turn = step->device->taken_count;
    step->next = first_failed;
    first_failed = step;
    end_failed_locked();
}

static void issue_locked(struct yoke_step *step) {
    first_ready = step->next;
    if (step->lacked_memory || step->inherited != CL_SUCCESS || !step->issue) {
        end_untaken_locked(step, step->lacked_memory ? CL_OUT_OF_HOST_MEMORY : step->inherited);
        return;
    }
    step->work.is_attended = step->device && step->device->caps.type == CL_DEVICE_TYPE_GPU &&
                             !step->work.is_shared && !step->is_pipelined;
    atomic_store_explicit(&watched, step->work.is_attended ? step->device : NULL, memory_order_release);
    if (step->is_in_order)
        step->device->taken_count++;
    step->holds++; /* It may end before `issue` returns. */
    yoke_graph_unlock();
    cl_int status = step->issue(step);
    yoke_graph_lock();
    if (status == CL_SUCCESS) {
        step->is_issued = true;
        unblock_followers_locked(step, true, status);
        if (step->accepted && step->holds > 1) {
            step->accepted(step);
            is_postponed = false;
        }
    } else {
        if (step->is_in_order)
            step->device->taken_count--;
        end_untaken_locked(step, status);
    }
    drop_hold_locked(step); /* NOLINT(clang-analyzer-unix.Malloc): the hold above kept it. */
}

static void plan_locked(struct yoke_task *task) {
    YOKE_ACCOUNT_TASK(task);
    bool has_begun = task->unfinished;
    last_planned = task;
    if (!has_begun)
        open_locked(task);
    cl_int status = task->plan && (has_begun || task->status == CL_SUCCESS) ? task->plan(task) : CL_SUCCESS;
    is_postponed = status == YOKE_PLAN_LATER;
    if (is_postponed)
        return;
    waiting.first = task->next;
    planned_count++;
    count_down_locked(task, status);
}

void yoke_graph_plan_aside(struct yoke_task *task) {
    open_locked(task);
    planned_count++;
    count_down_locked(task, task->plan(task));
}

void yoke_graph_retry(void) {
    yoke_graph_lock();
    is_postponed = false;
    yoke_graph_unlock();
}

/* Unlocks. Work that ends at once comes back in here: a loop, not recursion, however long the chain. */
static void run_locked(void) {
    bool was_running = is_running;
    is_running = true;
    while (!was_running) {
        if (first_ready) {
            issue_locked(first_ready);
        } else if (finished.first) {
            struct yoke_task *task = finished.first;
            finished.first = task->next;
            yoke_graph_unlock();
            task->done(task);
            yoke_graph_lock();
        } else if (waiting.first && planned_count < WINDOW && !is_postponed) {
            plan_locked(waiting.first);
        } else {
            break;
        }
    }
    is_running = was_running;
    yoke_graph_unlock();
}

void yoke_graph_run(void) {
    yoke_graph_lock();
    bool was_postponed = is_postponed;
    run_locked();
    /* Otherwise another thread would see the awaited step end, and be left with all that is queued behind it.
     */
    if (was_postponed)
        yoke_graph_poll();
}

void yoke_graph_add(struct yoke_task *task) {
    yoke_graph_lock();
    task->serial = ++task_count;
    push(&waiting, task);
    yoke_graph_unlock();
}

static void work_done(struct yoke_work *work, cl_int status) {
    yoke_graph_lock();
    struct yoke_step *step = (struct yoke_step *)work;
    YOKE_ACCOUNT_END(step);
    if (step->is_in_order)
        step->device->ended_count++;
    end_locked(step, status);
    if (first_failed)
        end_failed_locked();
    run_locked();
}

struct yoke_step *yoke_step_create_with(struct yoke_task *task, cl_int (*issue)(struct yoke_step *step),
                                        size_t room) {
    struct yoke_step *step = malloc(sizeof *step + room);
    if (!step)
        return NULL;
    *step = (struct yoke_step){.work.done = work_done,
                               .issue = issue,
                               .task = task,
                               .serial = ++step_count,
                               .causes = {atomic_load_explicit(&task->awaited_step, memory_order_relaxed)},
                               .blockers = 1,
                               .holds = 1};
    task->unfinished++;
    return step;
}

/* Keeps the latest few, the latest first. */
static void note_cause(struct yoke_step *step, uint64_t serial) {
    for (uint64_t *cause = step->causes; cause < step->causes + YOKE_MOST_CAUSES && *cause != serial;
         cause++) {
        uint64_t lesser = yoke_min(*cause, serial);
        *cause = yoke_max(*cause, serial);
        serial = lesser;
    }
}

/* `node` has the bytes that they share, and is NULL for a lane. */
static void follow(struct yoke_step *step, struct yoke_step *earlier, const struct yoke_node *node,
                   bool inherits) {
    if (yoke_trace_is_on)
        note_cause(step, earlier->serial);
    /* A module may read or write the host's end of a copy outside that order. */
    bool is_on_device = !node || node->device == step->device || (step->is_piece && earlier->is_piece);
    struct yoke_follower follower = {
        step, step->is_in_order && earlier->is_in_order && step->device == earlier->device && is_on_device,
        inherits};
    const struct yoke_bytes *known = &earlier->followers;
    struct yoke_follower *last = known->size ? (struct yoke_follower *)(known->data + known->size) - 1 : NULL;
    if (last && last->step == step)
        *last = (struct yoke_follower){step, last->follows_issue && follower.follows_issue,
                                       last->inherits || inherits};
    if ((follower.follows_issue && earlier->is_issued) || (last && last->step == step))
        return;
    yoke_bytes_append(&earlier->followers, &follower, sizeof follower);
    step->lacked_memory |= earlier->followers.failed;
    step->blockers += !earlier->followers.failed;
}

/* A launch's groups may run in any order, and none really reads what another writes, though their spans
 * (which are hulls of estimates) may say so. A piece waits only for the steps that bring its data, and for
 * fences. */
static bool is_harmless(const struct yoke_step *step, const struct span *span, bool is_written) {
    return span->step == step || (span->step->task == step->task &&
                                  (!span->node || (step->is_piece && (span->step->is_piece || !is_written))));
}

static void follow_spans(const struct span *own, bool covers, bool of_written) {
    struct yoke_step *step = own->step;
    for (struct span *first = first_span(of_written), *span = end_of_spans(of_written); span != first;) {
        struct yoke_range other = (--span)->addresses;
        if (other.begin >= own->addresses.end || own->addresses.begin >= other.end ||
            span->node != own->node || is_harmless(step, span, of_written))
            continue;
        follow(step, span->step, own->node, of_written && own->node);
        if (covers && own->addresses.begin <= other.begin && other.end <= own->addresses.end)
            drop_span(of_written, span);
    }
}

void yoke_step_touches(struct yoke_step *step, const struct yoke_node *node, struct yoke_range addresses,
                       bool writes) {
    if (addresses.begin == addresses.end)
        return;
    struct span own = {addresses, step, node};
    /* Whoever would have to wait for a span that this write covers now waits for this step instead. Not so
     * the steps of its own task that ignore it. */
    bool covers = writes && !step->has_siblings && (node || step->is_piece);
    follow_spans(&own, covers, true);
    if (writes)
        follow_spans(&own, covers, false);
    struct span *kept = (struct span *)yoke_bytes_extend(&spans[writes], sizeof own);
    if (kept)
        *kept = own;
    step->span_counts[writes] += kept != NULL;
    step->lacked_memory |= !kept;
    spans[writes].failed = false;
}

void yoke_step_follows(struct yoke_step *step, const struct yoke_node *node, struct yoke_range addresses) {
    for (int of_written = 0; of_written < 2; of_written++)
        follow_spans(&(struct span){addresses, step, node}, false, of_written);
}

void yoke_step_keep_lane(struct yoke_step *step) {
    uintptr_t lane = (uintptr_t)step->task->lane;
    if (lane)
        yoke_step_touches(step, NULL, (struct yoke_range){lane, lane + 1}, true);
}

cl_int yoke_step_commit(struct yoke_step *step) {
    step->lacked_memory |= step->data.failed;
    step->task->has_timed_step |= step->is_timed;
    unblock_locked(step);
    return step->lacked_memory ? CL_OUT_OF_HOST_MEMORY : CL_SUCCESS;
}

void yoke_step_defer(struct yoke_step *step) {
    step->blockers++;
}

void yoke_step_resume(struct yoke_step *step, cl_int status) {
    if (status != CL_SUCCESS)
        step->inherited = status;
    unblock_locked(step);
}

uint64_t yoke_graph_ended_count(void) {
    return ended_count;
}

uint64_t yoke_graph_failed_count(void) {
    return failed_task_count;
}

uint64_t yoke_graph_failure_count(void) {
    return failure_count;
}

cl_int yoke_plan_fence(struct yoke_task *task, const struct yoke_node *node, struct yoke_range addresses,
                       void (*then)(struct yoke_step *step, cl_int status), struct yoke_slice data) {
    struct yoke_step *step = yoke_step_create(task, NULL);
    if (!step)
        return CL_OUT_OF_HOST_MEMORY;
    if (data.size)
        yoke_bytes_append(&step->data, data.data, data.size);
    step->learn = step->data.failed ? NULL : then;
    yoke_step_touches(step, node, addresses, true);
    return yoke_step_commit(step);
}

bool yoke_graph_has_long_work(const struct yoke_device *device) {
    for (const struct span *span = first_span(true), *end = end_of_spans(true); span != end; span++)
        if (span->step->device == device && span->step->is_in_order && !span->step->work.is_brief)
            return true;
    return false;
}

uint64_t yoke_graph_being_written(const struct yoke_node *node, struct yoke_range addresses, bool by_pieces) {
    uint64_t size = 0;
    for (const struct span *span = first_span(true), *past = end_of_spans(true); span != past; span++) {
        uint64_t begin = yoke_max(addresses.begin, span->addresses.begin);
        uint64_t end = yoke_min(addresses.end, span->addresses.end);
        if (span->node == node && span->step->is_piece == by_pieces && begin < end)
            size += end - begin;
    }
    return yoke_min(size, addresses.end - addresses.begin);
}
