#include "core/queue.h"

#include <stdlib.h>

#include "core/base/arithmetic.h"
#include "core/base/clock.h"
#include "core/base/lock.h"
#include "core/ndrange.h"
#include "core/platform.h"
#include "scheduler/report/document.h"

struct yoke_dependency {
    struct yoke_waiter waiter;
    struct yoke_command *command;
    struct yoke_event *event; /* Retained until it has told us. */
};

/* A device replays nothing that ends sooner. */
enum { LONG_RUN = 48 };

static _Thread_local bool has_reserved;

static void run_graph(void) {
    if (!has_reserved)
        yoke_graph_run();
}

static void destroy(struct yoke_object *object) {
    struct yoke_queue *queue = (struct yoke_queue *)object;
    yoke_window_finish(&queue->window);
    yoke_bytes_finish(&queue->property_list);
    yoke_release(queue->context);
    free(queue);
}

struct yoke_queue *yoke_queue_create(struct yoke_context *context, struct yoke_cl_device *device,
                                     cl_command_queue_properties properties,
                                     struct yoke_slice property_list) {
    struct yoke_queue *queue = malloc(sizeof *queue);
    if (!queue)
        return NULL;
    *queue = (struct yoke_queue){.context = yoke_retain(context),
                                 .device = device,
                                 .properties = properties,
                                 .awaited_serial = UINT64_MAX,
                                 .unreserved = PTHREAD_COND_INITIALIZER,
                                 .lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP};
    yoke_object_init(&queue->object, YOKE_QUEUE, destroy);
    TAILQ_INIT(&queue->commands);
    yoke_window_init(&queue->window, device->members);
    yoke_bytes_append(&queue->property_list, property_list.data, property_list.size);
    if (!queue->property_list.failed)
        return queue;
    destroy(&queue->object);
    return NULL;
}

static bool is_in_order(const struct yoke_queue *queue) {
    return !(queue->properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
}

/* A command counts as running once its queue puts nothing before it. Asking the device would slow launches.
 */
static cl_int status_in_graph_locked(const struct yoke_command *command) {
    const struct yoke_queue *queue = command->event->queue;
    return !command->is_doomed && (!is_in_order(queue) || command == TAILQ_FIRST(&queue->commands))
               ? CL_RUNNING
               : CL_SUBMITTED;
}

static bool follows_failure_locked(const struct yoke_command *command) {
    for (size_t i = 0; i < command->predecessor_count; i++)
        if (command->dependencies[i].event->is_doomed ||
            yoke_event_status(command->dependencies[i].event) < 0)
            return true;
    return false;
}

static void enter_locked(struct yoke_command *command) {
    command->has_entered = true;
    if (follows_failure_locked(command))
        command->is_doomed = true;
    for (const struct yoke_command *part = command->first_part; part; part = part->next_part)
        command->task.plan = follows_failure_locked(part) ? NULL : command->task.plan;
    command->event->is_doomed = command->is_doomed;
    if (command->is_doomed)
        command->task.status = CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
    if (command->event->is_profiled)
        command->event->times[YOKE_TIME_SUBMITTED] = yoke_now_ns();
    yoke_event_set_status(command->event, status_in_graph_locked(command));
    yoke_graph_add(&command->event->queue->tasks, &command->task);
}

static void task_done(struct yoke_task *task);
static void ring(struct yoke_worker *worker, struct yoke_job *alarm);

static struct yoke_worker timer = {.name = "yoke-timer", .run = ring};

/* Puts the launch that stands for those that have been let go, if there is one, in front of them. */
static void insert_fused_locked(struct yoke_queue *queue, struct yoke_command *fused) {
    if (!fused)
        return;
    fused->serial = fused->first_part->serial;
    fused->task.done = task_done;
    fused->event->is_private = fused->is_ready = true;
    TAILQ_INSERT_BEFORE(fused->first_part, fused, link);
    queue->next_to_enter = queue->next_to_enter == fused->first_part ? fused : queue->next_to_enter;
}

/* Holding back is free while earlier commands keep the device busy. */
static bool holds_idly_locked(const struct yoke_queue *queue) {
    return queue->window.first_held && queue->window.first_held == TAILQ_FIRST(&queue->commands);
}

static void set_alarm_locked(struct yoke_queue *queue) {
    if (queue->is_alarm_set || !holds_idly_locked(queue))
        return;
    queue->is_alarm_set = yoke_worker_post(&timer, &queue->alarm);
    if (queue->is_alarm_set)
        yoke_retain(queue);
    else
        insert_fused_locked(queue, yoke_window_close(&queue->window));
}

/* `candidate`, which may be NULL, has just become ready or the oldest. */
static void admit_locked(struct yoke_queue *queue, struct yoke_command *candidate) {
    struct yoke_command *oldest = TAILQ_FIRST(&queue->commands);
    if (!is_in_order(queue)) {
        if (candidate && candidate->is_ready && !candidate->has_entered &&
            (!candidate->follows_all || candidate == oldest))
            enter_locked(candidate);
        return;
    }
    set_alarm_locked(queue);
    for (struct yoke_command *next; (next = queue->next_to_enter) && next->is_ready &&
                                    !queue->is_monopolised && next != queue->window.first_held &&
                                    (!next->runs_alone || next == oldest);) {
        queue->is_monopolised = next->runs_alone;
        queue->next_to_enter = TAILQ_NEXT(next, link);
        enter_locked(next);
    }
}

static void flush_locked(struct yoke_queue *queue) {
    insert_fused_locked(queue, yoke_window_close(&queue->window));
    admit_locked(queue, NULL);
}

/* The counts are only a hint, and need no lock. */
static void end_run(struct yoke_queue *queue) {
    unsigned length = atomic_load_explicit(&queue->run_length, memory_order_relaxed);
    if (!length)
        return;
    atomic_store_explicit(&queue->last_run_length, length, memory_order_relaxed);
    atomic_store_explicit(&queue->run_length, 0, memory_order_relaxed);
}

static void count_in_run(struct yoke_queue *queue, struct yoke_command *command) {
    if (!yoke_ndrange_of(command) || command->task.is_profiled ||
        yoke_machine.settings->sequences == YOKE_SEQUENCES_OFF) {
        end_run(queue);
        return;
    }
    unsigned length = atomic_load_explicit(&queue->run_length, memory_order_relaxed);
    atomic_store_explicit(&queue->run_length, length + (length < LONG_RUN), memory_order_relaxed);
    command->launch.is_in_long_run = length == LONG_RUN || queue->last_run_length == LONG_RUN;
}

void yoke_queue_flush(struct yoke_queue *queue) {
    if (queue->window.first_serial == UINT64_MAX || yoke_is_forked())
        return;
    yoke_lock(&queue->lock, YOKE_QUEUE_LOCK);
    flush_locked(queue);
    yoke_unlock(&queue->lock, YOKE_QUEUE_LOCK);
    run_graph();
}

void yoke_queue_flush_for(const struct yoke_event *event) {
    if (event->queue)
        end_run(event->queue);
    if (event->queue && event->serial >= event->queue->window.first_serial)
        yoke_queue_flush(event->queue);
}

static void ring(struct yoke_worker *worker, struct yoke_job *alarm) {
    (void)worker;
    struct yoke_queue *queue = YOKE_OWNER(alarm, struct yoke_queue, alarm);
    uint64_t deadline = queue->window.deadline;
    yoke_nap(deadline - yoke_min(deadline, yoke_now_ns()));
    yoke_lock(&queue->lock, YOKE_QUEUE_LOCK);
    queue->is_alarm_set = false;
    if (holds_idly_locked(queue) && yoke_now_ns() >= queue->window.deadline)
        flush_locked(queue);
    else
        admit_locked(queue, NULL);
    yoke_unlock(&queue->lock, YOKE_QUEUE_LOCK);
    run_graph();
    yoke_release(queue);
}

static void unblock(struct yoke_command *command) {
    if (--command->blockers)
        return;
    /* Once it has entered, the command may end and take the queue with it. */
    struct yoke_queue *queue = yoke_retain(command->event->queue);
    yoke_lock(&queue->lock, YOKE_QUEUE_LOCK);
    command->is_ready = true;
    admit_locked(queue, command);
    yoke_unlock(&queue->lock, YOKE_QUEUE_LOCK);
    yoke_release(queue);
    run_graph();
}

static void dependency_ended(struct yoke_waiter *waiter, cl_int status) {
    struct yoke_dependency *dependency = (struct yoke_dependency *)waiter;
    struct yoke_command *command = dependency->command;
    if (dependency->event->last_step)
        atomic_store_explicit(&command->task.awaited_step, dependency->event->last_step,
                              memory_order_relaxed);
    yoke_release(dependency->event);
    if (status < 0)
        command->is_doomed = true;
    unblock(command);
}

static void complete(struct yoke_queue *queue, struct yoke_command *command) {
    struct yoke_event *event = command->event;
    for (size_t i = 0; i < command->predecessor_count; i++) {
        if (yoke_event_status(command->dependencies[i].event) < 0) {
            command->is_doomed = true;
            command->task.status = CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
        }
        yoke_release(command->dependencies[i].event);
    }
    event->times[YOKE_TIME_STARTED] =
        yoke_max(yoke_max(command->task.started, event->times[YOKE_TIME_SUBMITTED]), queue->last_ended);
    event->times[YOKE_TIME_ENDED] = yoke_max(command->task.ended, event->times[YOKE_TIME_STARTED]);
    if (event->is_profiled && is_in_order(queue))
        queue->last_ended = event->times[YOKE_TIME_ENDED];
    event->last_step = command->task.last_step ? command->task.last_step : command->task.awaited_step;
    yoke_command_conclude(command);
    cl_int status = command->first_part && !command->task.has_timed_step ? CL_SUCCESS : command->task.status;
    for (struct yoke_command *part = command->first_part; part; part = part->next_part)
        part->fused_status = status;
    if (status != CL_SUCCESS && !command->is_doomed) {
        queue->failure = status;
        yoke_context_tell(queue->context, status, command->task.reason);
    }
    yoke_event_set_status(event, status == CL_SUCCESS ? command->fused_status : status);
}

static struct yoke_command *take_completable_locked(struct yoke_queue *queue) {
    struct yoke_command *command = is_in_order(queue) ? TAILQ_FIRST(&queue->commands) : queue->ended;
    if (command && !is_in_order(queue))
        queue->ended = command->next_ended;
    return command && command->has_ended ? command : NULL;
}

static void task_done(struct yoke_task *task) {
    struct yoke_command *command = (struct yoke_command *)task;
    struct yoke_queue *queue = yoke_retain(command->event->queue);
    yoke_lock(&queue->lock, YOKE_QUEUE_LOCK);
    command->has_ended = true;
    if (!is_in_order(queue)) {
        command->next_ended = queue->ended;
        queue->ended = command;
    }
    while (!queue->is_completing && (command = take_completable_locked(queue))) {
        queue->is_completing = true;
        yoke_unlock(&queue->lock, YOKE_QUEUE_LOCK);
        complete(queue, command);
        yoke_lock(&queue->lock, YOKE_QUEUE_LOCK);
        queue->is_completing = false;
        TAILQ_REMOVE(&queue->commands, command, link);
        queue->is_monopolised &= !command->runs_alone;
        queue->barrier = queue->barrier == command ? NULL : queue->barrier;
        yoke_command_destroy(command); /* Only the event is left, and that calls nothing back. */
        struct yoke_command *oldest = TAILQ_FIRST(&queue->commands);
        if (oldest && oldest->has_entered && !oldest->has_ended && is_in_order(queue))
            yoke_event_set_status(oldest->event, status_in_graph_locked(oldest));
        admit_locked(queue, oldest);
        queue->oldest_serial = oldest ? oldest->serial : queue->next_serial;
        if (queue->oldest_serial >= queue->awaited_serial) {
            queue->awaited_serial = UINT64_MAX;
            yoke_signal_advance(&queue->progress);
        }
    }
    yoke_unlock(&queue->lock, YOKE_QUEUE_LOCK);
    yoke_release(queue);
}

static void depend(struct yoke_command *command, size_t index, struct yoke_event *event) {
    yoke_queue_flush_for(event);
    command->blockers++;
    command->dependencies[index] = (struct yoke_dependency){{.notify = dependency_ended}, command, event};
    yoke_event_add_waiter(event, &command->dependencies[index].waiter);
}

static void lock_to_add(struct yoke_queue *queue) {
    yoke_lock(&queue->lock, YOKE_QUEUE_LOCK);
    while (queue->is_reserved && !has_reserved)
        pthread_cond_wait(&queue->unreserved, &queue->lock);
}

void yoke_queue_reserve(struct yoke_queue *queue) {
    lock_to_add(queue);
    queue->is_reserved = has_reserved = true;
    yoke_unlock(&queue->lock, YOKE_QUEUE_LOCK);
}

void yoke_queue_unreserve(struct yoke_queue *queue) {
    yoke_lock(&queue->lock, YOKE_QUEUE_LOCK);
    queue->is_reserved = has_reserved = false;
    pthread_cond_broadcast(&queue->unreserved);
    yoke_unlock(&queue->lock, YOKE_QUEUE_LOCK);
    run_graph();
}

/* Returns the event, retained, of a barrier that the command has to follow, or NULL. */
static struct yoke_event *append(struct yoke_queue *queue, struct yoke_command *command) {
    lock_to_add(queue);
    struct yoke_event *barrier = queue->barrier ? yoke_retain(queue->barrier->event) : NULL;
    command->serial = command->event->serial = queue->next_serial++;
    TAILQ_INSERT_TAIL(&queue->commands, command, link);
    if (is_in_order(queue) && !queue->next_to_enter)
        queue->next_to_enter = command;
    if (is_in_order(queue)) {
        insert_fused_locked(queue, yoke_window_add(&queue->window, command, queue->oldest_serial));
    }
    if (!is_in_order(queue) && command->precedes_all)
        queue->barrier = command;
    admit_locked(queue, command);
    yoke_unlock(&queue->lock, YOKE_QUEUE_LOCK);
    return barrier;
}

/* Events of its own in-order queue can only pass on a failure. Returns whether there are no others. */
static bool take_predecessors(const struct yoke_queue *queue, struct yoke_command *command,
                              struct yoke_wait_list waits) {
    for (size_t i = 0; is_in_order(queue) && i < waits.count; i++)
        if (waits.events[i]->queue == queue)
            command->dependencies[command->predecessor_count++].event = yoke_retain(waits.events[i]);
    return is_in_order(queue) && command->predecessor_count == waits.count;
}

static void add_after(struct yoke_queue *queue, struct yoke_command *command, struct yoke_wait_list waits) {
    command->blockers = 1;
    struct yoke_event *barrier = append(queue, command);
    if (barrier)
        depend(command, waits.count, barrier);
    for (size_t i = 0, others = 0; i < waits.count; i++)
        if (waits.events[i]->queue != queue || !is_in_order(queue))
            depend(command, waits.count - ++others, yoke_retain(waits.events[i]));
    unblock(command);
    run_graph(); /* It may have let go of launches before it. */
}

cl_int yoke_queue_add(struct yoke_queue *queue, struct yoke_command *command, struct yoke_wait_list waits,
                      bool blocks, cl_event *out_event) {
    cl_int status = yoke_refuse_if_forked();
    if (status == CL_SUCCESS && (waits.count || !is_in_order(queue)) &&
        !(command->dependencies = calloc(waits.count + 1, sizeof *command->dependencies)))
        status = CL_OUT_OF_HOST_MEMORY;
    if (status != CL_SUCCESS) {
        yoke_command_destroy(command);
        return status;
    }
    struct yoke_event *event = command->event;
    struct yoke_event *kept = blocks || out_event ? yoke_retain(event) : NULL;
    event->is_private = !out_event && is_in_order(queue);
    event->is_profiled = out_event && queue->properties & CL_QUEUE_PROFILING_ENABLE;
    event->times[YOKE_TIME_QUEUED] = event->is_profiled ? yoke_now_ns() : 0;
    /* The times that the program can see do not overlap. */
    if (event->is_profiled && is_in_order(queue))
        command->task.lane = queue;
    command->task.done = task_done;
    command->task.is_profiled = event->is_profiled;
    count_in_run(queue, command);
    command->is_ready = take_predecessors(queue, command, waits);
    if (command->is_ready) {
        append(queue, command);
        run_graph();
    } else {
        add_after(queue, command, waits);
    }
    if (yoke_machine.settings->sequences == YOKE_SEQUENCES_ALWAYS && !has_reserved)
        yoke_await_fusions();

    /* What a blocking call brings back is not to be trusted after an earlier failure either. */
    if (blocks) {
        yoke_queue_flush_for(event);
        status = yoke_event_wait(event);
        yoke_documents_update(true);
        cl_int earlier = atomic_exchange(&queue->failure, CL_SUCCESS);
        status = status == CL_SUCCESS ? earlier : status;
    }
    if (out_event && status == CL_SUCCESS)
        *out_event = (cl_event)event;
    else
        yoke_release(kept);
    return status;
}

cl_int yoke_queue_finish(struct yoke_queue *queue) {
    if (yoke_is_forked())
        return yoke_refuse_if_forked();
    end_run(queue);
    yoke_queue_flush(queue);
    yoke_lock(&queue->lock, YOKE_QUEUE_LOCK);
    uint64_t end = queue->next_serial;
    while (queue->oldest_serial < end) {
        queue->awaited_serial = yoke_min(queue->awaited_serial, end);
        uint32_t seen = queue->progress.value;
        yoke_unlock(&queue->lock, YOKE_QUEUE_LOCK);
        yoke_graph_wait(&queue->progress, seen);
        yoke_lock(&queue->lock, YOKE_QUEUE_LOCK);
    }
    yoke_unlock(&queue->lock, YOKE_QUEUE_LOCK);
    yoke_documents_update(true);
    return atomic_exchange(&queue->failure, CL_SUCCESS);
}
