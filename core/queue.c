#include "core/queue.h"

#include <stdlib.h>

#include "core/base/arithmetic.h"
#include "core/base/clock.h"
#include "core/base/lock.h"
#include "core/platform.h"
#include "scheduler/report/document.h"

struct yoke_dependency {
    struct yoke_waiter waiter;
    struct yoke_command *command;
    struct yoke_event *event; /* Retained until it has told us. */
};

static void destroy(struct yoke_object *object) {
    struct yoke_queue *queue = (struct yoke_queue *)object;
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
                                 .lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP};
    yoke_object_init(&queue->object, YOKE_QUEUE, destroy);
    TAILQ_INIT(&queue->commands);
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

static void enter_locked(struct yoke_command *command) {
    command->has_entered = true;
    for (size_t i = 0; i < command->predecessor_count; i++)
        if (command->dependencies[i].event->is_doomed ||
            yoke_event_status(command->dependencies[i].event) < 0)
            command->is_doomed = true;
    command->event->is_doomed = command->is_doomed;
    if (command->is_doomed)
        command->task.status = CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
    if (command->event->is_profiled)
        command->event->times[YOKE_TIME_SUBMITTED] = yoke_now_ns();
    yoke_event_set_status(command->event, status_in_graph_locked(command));
    yoke_graph_add(&command->event->queue->tasks, &command->task);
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
    for (struct yoke_command *next; (next = queue->next_to_enter) && next->is_ready && !queue->is_held &&
                                    (!next->runs_alone || next == oldest);) {
        queue->is_held = next->runs_alone;
        queue->next_to_enter = TAILQ_NEXT(next, link);
        enter_locked(next);
    }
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
    yoke_graph_run();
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
    if (command->task.status != CL_SUCCESS && !command->is_doomed) {
        queue->failure = command->task.status;
        yoke_context_tell(queue->context, command->task.status, command->task.reason);
    }
    yoke_event_set_status(event, command->task.status);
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
        queue->is_held &= !command->runs_alone;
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
    command->blockers++;
    command->dependencies[index] = (struct yoke_dependency){{.notify = dependency_ended}, command, event};
    yoke_event_add_waiter(event, &command->dependencies[index].waiter);
}

/* Returns the event, retained, of a barrier that the command has to follow, or NULL. */
static struct yoke_event *append(struct yoke_queue *queue, struct yoke_command *command) {
    yoke_lock(&queue->lock, YOKE_QUEUE_LOCK);
    struct yoke_event *barrier = queue->barrier ? yoke_retain(queue->barrier->event) : NULL;
    command->serial = queue->next_serial++;
    TAILQ_INSERT_TAIL(&queue->commands, command, link);
    if (is_in_order(queue) && !queue->next_to_enter)
        queue->next_to_enter = command;
    if (!is_in_order(queue) && command->precedes_all)
        queue->barrier = command;
    if (command->is_ready)
        admit_locked(queue, command);
    yoke_unlock(&queue->lock, YOKE_QUEUE_LOCK);
    return barrier;
}

static void add_after(struct yoke_queue *queue, struct yoke_command *command, struct yoke_wait_list waits) {
    command->blockers = 1;
    struct yoke_event *barrier = append(queue, command);
    if (barrier)
        depend(command, waits.count, barrier);
    for (size_t i = 0, others = 0; i < waits.count; i++) {
        struct yoke_event *awaited = yoke_retain(waits.events[i]);
        if (awaited->queue == queue && is_in_order(queue))
            command->dependencies[command->predecessor_count++].event = awaited;
        else
            depend(command, waits.count - ++others, awaited);
    }
    unblock(command);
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
    if (command->dependencies) {
        add_after(queue, command, waits);
    } else {
        command->is_ready = true;
        append(queue, command);
        yoke_graph_run();
    }

    /* What a blocking call brings back is not to be trusted after an earlier failure either. */
    if (blocks) {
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
