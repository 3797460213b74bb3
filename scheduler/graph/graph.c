#include "scheduler/graph/graph.h"

#include <assert.h>
#include <sched.h>
#include <stdlib.h>

#include "core/base/arithmetic.h"
#include "core/base/clock.h"
#include "core/base/lock.h"
#include "scheduler/graph/events.h"
#include "scheduler/report/document.h"

/* Tasks of a queue that are planned and unfinished at once. More keeps devices busier and overlaps more;
 * fewer keeps planning cheap and lets what is learned act sooner. Past the second in all, each queue has one.
 */
enum { WINDOW = 80, MOST_OPEN = 256 };
/* Waking a sleeper adds up to 60 us to a wait. After this long that hardly matters, and the core is better
 * free. */
enum { GPU_PATIENCE_NS = 5000000 };
/* Offering the core to others would add a tenth to a shorter wait. */
enum { UNYIELDING_NS = 30000 };

/* A thread that is ahead of its device looks for ended work after adding so many tasks. */
enum { TASKS_PER_POLL = 8 };

struct queue_list {
    struct yoke_task_queue *first, *last;
};

/* What a thread has made ready, it does itself. Another that took it might wait there for the compiler, on
 * behalf of work that it has nothing to do with. */
static _Thread_local struct runner {
    bool is_running;
    unsigned tasks_ahead; /* That it has added to full windows since it last polled. */
    struct yoke_step *first_ready, *last_ready;
    struct yoke_task_list finished;
    struct queue_list plannable;
} runner;

/* Queues whose first task has asked to be planned later, and those for which it is time. They keep their
 * order, so two that want the same room do not take it from each other in turn. */
static struct queue_list postponed, resumed;
static struct yoke_step *first_failed;       /* Those that wait for their turn to end. */
static const struct yoke_task *last_planned; /* Only to compare. */
static unsigned open_count;                  /* Of tasks whose planning has begun, and that have not ended. */
static uint64_t busy_ns, busy_since;
static uint64_t task_count, step_count, failure_count, failed_task_count;
/* Devices that wait for each other pass on the bytes of a failed step before anyone has seen it fail. So from
 * such a failure until no task is left, all that a GPU ends in order fails. */
static bool are_devices_linked;
static cl_int linked_failure;
/* Set if the latest work went to a GPU alone, so that the cores have nothing better to do than watch it. */
static struct yoke_device *_Atomic watched;

bool yoke_graph_poll(void) {
    struct yoke_device *device = atomic_load_explicit(&watched, memory_order_acquire);
    /* From within a task's `done`, this thread could end steps but not go on from them. */
    if (!device || runner.is_running)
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

static void push(struct yoke_task_list *list, struct yoke_task *task) {
    task->next = NULL;
    *(list->first ? &list->last->next : &list->first) = task;
    list->last = task;
}

static void push_queue(struct queue_list *list, struct yoke_task_queue *queue) {
    queue->is_listed = true;
    queue->next = NULL;
    *(list->first ? &list->last->next : &list->first) = queue;
    list->last = queue;
}

static void offer_locked(struct yoke_task_queue *queue) {
    bool has_room = !queue->planned_count || (queue->planned_count < WINDOW && open_count < MOST_OPEN);
    if (queue->waiting.first && has_room && !queue->is_listed)
        push_queue(&runner.plannable, queue);
}

static void resume_postponed_locked(void) {
    if (!postponed.first)
        return;
    postponed.last->next = resumed.first;
    resumed = (struct queue_list){postponed.first, resumed.first ? resumed.last : postponed.last};
    postponed.first = NULL;
}

static void unblock_locked(struct yoke_step *step) {
    assert(step->blockers);
    if (--step->blockers)
        return;
    struct runner *own = &runner;
    *(own->first_ready ? &own->last_ready->next : &own->first_ready) = step;
    own->last_ready = step;
}

static void unblock_followers_locked(struct yoke_step *step, bool at_issue, cl_int status) {
    struct yoke_follower *followers = (struct yoke_follower *)step->followers.data;
    for (size_t i = 0; i < step->followers.size / sizeof *followers; i++)
        if (followers[i].step && (followers[i].follows_issue || !at_issue)) {
            if (status != CL_SUCCESS && followers[i].inherits)
                followers[i].step->inherited = status;
            if (at_issue)
                yoke_step_awaits(followers[i].step, step);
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
}

static bool start_over_locked(struct yoke_task *task) {
    bool (*starts_over)(struct yoke_task *) = task->starts_over;
    task->starts_over = NULL;
    if (task != last_planned || !starts_over(task))
        return false;
    yoke_task_forget_failure(task);
    struct yoke_task_list *waiting = &task->queue->waiting;
    task->next = waiting->first;
    *waiting = (struct yoke_task_list){task, waiting->first ? waiting->last : task};
    task->queue->planned_count--;
    offer_locked(task->queue);
    return true;
}

static void count_down_locked(struct yoke_task *task, cl_int status) {
    assert(task->unfinished && status <= CL_SUCCESS);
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
    if (task->poison && task->has_timed_step && task->status != CL_SUCCESS)
        task->poison(task);
    if (!task->ended)
        task->started = task->ended = yoke_now_ns();
    yoke_documents_note_change();
    failed_task_count += task->status != CL_SUCCESS;
    if (!--open_count) {
        busy_ns += yoke_now_ns() - busy_since;
        are_devices_linked = false;
        linked_failure = CL_SUCCESS;
    }
    if (task->queue) {
        task->queue->planned_count--;
        offer_locked(task->queue);
    }
    push(&runner.finished, task);
}

static void end_locked(struct yoke_step *step, cl_int status) {
    assert(!step->blockers);
    yoke_order_forget(step);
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
    task->pause = task->pause == step ? NULL : task->pause;
    if (yoke_trace_is_on)
        yoke_step_trace(step, status);
    if (step->learn)
        step->learn(step, status);
    if (task->note_step && status == CL_SUCCESS)
        task->note_step(step);
    resume_postponed_locked();
    failure_count += status != CL_SUCCESS && (step->lacked_memory || yoke_step_may_have_run(step));
    unblock_followers_locked(step, false, step->spares_followers ? CL_SUCCESS : status);
    count_down_locked(task, status);
    drop_hold_locked(step);
}

static bool has_ended_turn(struct yoke_ticket turn) {
    return !turn.device || turn.device->ended_count >= yoke_min(turn.number, turn.device->taken_count);
}

static void end_failed_locked(void) {
    for (struct yoke_step **link = &first_failed, *step; (step = *link);) {
        bool is_due = has_ended_turn((struct yoke_ticket){step->device, step->turn});
        for (unsigned i = 0; i < YOKE_MOST_AWAITED; i++)
            is_due &= has_ended_turn(step->awaited[i]);
        if (!is_due) {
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
    for (unsigned i = 0; i < YOKE_MOST_AWAITED && step->awaited[i].device; i++)
        step->awaited[i].number = step->awaited[i].device->taken_count;
    step->next = first_failed;
    first_failed = step;
    end_failed_locked();
}

static void issue_locked(struct yoke_step *step) {
    if (step->lacked_memory || step->inherited != CL_SUCCESS || !step->issue) {
        end_untaken_locked(step, step->lacked_memory ? CL_OUT_OF_HOST_MEMORY : step->inherited);
        return;
    }
    step->work.is_attended = step->device && step->device->caps.type == CL_DEVICE_TYPE_GPU &&
                             !step->work.is_shared && !step->is_pipelined;
    /* A backup is made beside the GPU's work, which still wants watching. */
    if (step->device || step->is_timed)
        atomic_store_explicit(&watched, step->work.is_attended ? step->device : NULL, memory_order_release);
    if (step->is_in_order)
        step->device->taken_count++;
    are_devices_linked |= step->awaited[0].device != NULL;
    step->holds++; /* It may end before `issue` returns. */
    yoke_scheduler_unlock();
    YOKE_ASSERT_UNLOCKED();
    cl_int status = CL_SUCCESS;
    for (unsigned i = 0; status == CL_SUCCESS && i < YOKE_MOST_AWAITED && step->awaited[i].device; i++)
        status = step->awaited[i].number ? step->device->module->await(step->device, step->awaited[i])
                                         : CL_SUCCESS;
    status = status == CL_SUCCESS ? step->issue(step) : status;
    yoke_scheduler_lock();
    if (status == CL_SUCCESS) {
        step->is_issued = true;
        unblock_followers_locked(step, true, status);
        if (step->accepted && step->holds > 1) {
            step->accepted(step);
            resume_postponed_locked();
        }
    } else {
        if (step->is_in_order)
            step->device->taken_count--;
        end_untaken_locked(step, status);
    }
    drop_hold_locked(step); /* NOLINT(clang-analyzer-unix.Malloc): the hold above kept it. */
}

/* Takes the first of the list. */
static void plan_locked(struct queue_list *list) {
    struct yoke_task_queue *queue = list->first;
    struct yoke_task *task = queue->waiting.first;
    list->first = queue->next;
    if (task->pause) {
        push_queue(&postponed, queue);
        return;
    }
    YOKE_SCOPE(yoke_report_enter_command(task->kernel, YOKE_IN_HOST));
    bool has_begun = task->unfinished;
    last_planned = task;
    if (!has_begun)
        open_locked(task);
    cl_int status = task->plan && (has_begun || task->status == CL_SUCCESS) ? task->plan(task) : CL_SUCCESS;
    if (status == YOKE_PLAN_LATER) {
        push_queue(&postponed, queue);
        return;
    }
    if (has_begun)
        resume_postponed_locked();
    queue->waiting.first = task->next;
    queue->planned_count++;
    queue->is_listed = false;
    yoke_order_close(task);
    count_down_locked(task, status);
    offer_locked(queue);
}

void yoke_graph_plan_aside(struct yoke_task *task) {
    open_locked(task);
    cl_int status = task->plan(task);
    yoke_order_close(task);
    count_down_locked(task, status);
}

void yoke_graph_retry(void) {
    yoke_scheduler_lock();
    resume_postponed_locked();
    yoke_scheduler_unlock();
}

/* Unlocks. Work that ends at once comes back in here: a loop, not recursion, however long the chain. */
static void run_locked(void) {
    struct runner *own = &runner;
    bool was_running = own->is_running;
    own->is_running = true;
    while (!was_running) {
        if (own->first_ready) {
            struct yoke_step *step = own->first_ready;
            own->first_ready = step->next;
            issue_locked(step);
        } else if (own->finished.first) {
            struct yoke_task *task = own->finished.first;
            own->finished.first = task->next;
            yoke_scheduler_unlock();
            YOKE_ASSERT_UNLOCKED();
            task->done(task);
            yoke_scheduler_lock();
        } else if (own->plannable.first || resumed.first) {
            plan_locked(own->plannable.first ? &own->plannable : &resumed);
        } else {
            break;
        }
    }
    own->is_running = was_running;
    yoke_scheduler_unlock();
}

void yoke_graph_run(void) {
    yoke_scheduler_lock();
    bool is_ahead = postponed.first || (runner.tasks_ahead >= TASKS_PER_POLL);
    runner.tasks_ahead %= TASKS_PER_POLL;
    run_locked();
    /* Otherwise another thread would see the awaited step end, and be left with all that is queued behind it.
     */
    if (is_ahead)
        yoke_graph_poll();
}

void yoke_graph_add(struct yoke_task_queue *queue, struct yoke_task *task) {
    yoke_scheduler_lock();
    task->serial = ++task_count;
    task->queue = queue;
    push(&queue->waiting, task);
    offer_locked(queue);
    runner.tasks_ahead += queue->planned_count >= WINDOW;
    yoke_scheduler_unlock();
}

static void work_done(struct yoke_work *work, cl_int status) {
    yoke_scheduler_lock();
    struct yoke_step *step = (struct yoke_step *)work;
    YOKE_ACCOUNT_END(step);
    if (step->is_in_order)
        step->device->ended_count++;
    if (step->is_in_order && are_devices_linked && step->device->module->await)
        status = linked_failure = status == CL_SUCCESS ? linked_failure : status;
    end_locked(step, status);
    if (first_failed)
        end_failed_locked();
    run_locked();
}

struct yoke_step *yoke_step_create_with(struct yoke_task *task, cl_int (*issue)(struct yoke_step *step),
                                        size_t room) {
    assert(yoke_scheduler_is_locked() && task->unfinished);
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

cl_int yoke_step_commit(struct yoke_step *step) {
    step->lacked_memory |= step->data.failed;
    step->task->has_timed_step |= step->is_timed;
    unblock_locked(step);
    return step->lacked_memory ? CL_OUT_OF_HOST_MEMORY : CL_SUCCESS;
}

cl_int yoke_plan_after(struct yoke_step *step) {
    if (!step)
        return CL_OUT_OF_HOST_MEMORY;
    step->task->pause = step;
    unblock_locked(step);
    return YOKE_PLAN_LATER;
}

void yoke_step_defer(struct yoke_step *step) {
    step->blockers++;
}

void yoke_step_resume(struct yoke_step *step, cl_int status) {
    if (status != CL_SUCCESS)
        step->inherited = status;
    unblock_locked(step);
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
