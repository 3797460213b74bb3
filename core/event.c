#include "core/event.h"

#include <stdlib.h>

#include "core/base/account.h"
#include "core/base/lock.h"
#include "scheduler/graph/graph.h"

struct yoke_callback {
    struct yoke_job job;
    struct yoke_callback *next;
    struct yoke_event *event; /* Retained once the callback is due. */
    cl_int status;
    yoke_event_callback function;
    void *user_data;
};

static void destroy(struct yoke_object *object) {
    struct yoke_event *event = (struct yoke_event *)object;
    for (struct yoke_callback *callback; (callback = event->callbacks); free(callback))
        event->callbacks = callback->next;
    if (event->type == CL_COMMAND_USER && yoke_event_status(event) > CL_COMPLETE)
        event->context->unset_events--;
    yoke_release(event->queue ? (void *)event->queue : event->context);
    free(event);
}

struct yoke_event *yoke_event_create(struct yoke_context *context, struct yoke_queue *queue,
                                     cl_command_type type) {
    struct yoke_event *event = malloc(sizeof *event);
    if (!event)
        return NULL;
    *event = (struct yoke_event){.context = queue ? context : yoke_retain(context),
                                 .queue = yoke_retain(queue),
                                 .type = type,
                                 .status.value = queue ? CL_QUEUED : CL_SUBMITTED};
    yoke_object_init(&event->object, YOKE_EVENT, destroy);
    if (type == CL_COMMAND_USER)
        context->unset_events++;
    return event;
}

static void call(struct yoke_worker *worker, struct yoke_job *job) {
    (void)worker;
    struct yoke_callback *callback = YOKE_OWNER(job, struct yoke_callback, job);
    callback->function((cl_event)callback->event, callback->status, callback->user_data);
    yoke_release(callback->event);
    free(callback);
}

/* Callbacks have a thread of their own, so that one which is slow, or calls the API, holds up no device. */
static struct yoke_worker caller = {.name = "yoke-callbacks", .run = call};

static void make_due(struct yoke_callback *callback, struct yoke_event *event, cl_int status) {
    callback->event = yoke_retain(event);
    callback->status = status < 0 ? status : callback->status;
}

/* Removes those that `status` has reached, and returns them in the order they were added. */
static struct yoke_callback *take_due_locked(struct yoke_event *event, cl_int status) {
    struct yoke_callback *due = NULL;
    for (struct yoke_callback **link = &event->callbacks, *callback; (callback = *link);) {
        if (callback->status < status) {
            link = &callback->next;
            continue;
        }
        *link = callback->next;
        callback->next = due;
        due = callback;
        make_due(callback, event, status);
    }
    return due;
}

static void notify_in_order(struct yoke_waiter *latest, cl_int status) {
    struct yoke_waiter *first = NULL;
    for (struct yoke_waiter *next; latest; first = latest, latest = next) {
        next = latest->next;
        latest->next = first;
    }
    for (struct yoke_waiter *next; first; first = next) {
        next = first->next;
        first->notify(first, status);
    }
}

bool yoke_event_set_status(struct yoke_event *event, cl_int status) {
    if (event->is_private) {
        if (status <= CL_COMPLETE)
            yoke_signal_set(&event->status, (uint32_t)status);
        return true;
    }
    yoke_lock(&event->lock, YOKE_OBJECT_LOCK);
    if (yoke_event_status(event) <= CL_COMPLETE) {
        yoke_unlock(&event->lock, YOKE_OBJECT_LOCK);
        return false;
    }
    if (event->type == CL_COMMAND_USER)
        event->context->unset_events--;
    yoke_signal_set(&event->status, (uint32_t)status);
    struct yoke_callback *due = take_due_locked(event, status);
    struct yoke_waiter *waiters = status <= CL_COMPLETE ? event->waiters : NULL;
    yoke_unlock(&event->lock, YOKE_OBJECT_LOCK);

    for (struct yoke_callback *next; due; due = next) {
        next = due->next;
        /* The thread was there when the callback was added. A user event's run on the thread that set it. */
        if (event->type != CL_COMMAND_USER)
            yoke_worker_post(&caller, &due->job);
        else
            call(NULL, &due->job);
    }
    notify_in_order(waiters, status);
    return true;
}

cl_int yoke_event_wait(struct yoke_event *event) {
    YOKE_ACCOUNT(YOKE_IN_WAIT);
    cl_int status = yoke_event_status(event);
    while (status > CL_COMPLETE)
        status = (cl_int)yoke_graph_wait(&event->status, (uint32_t)status);
    return status;
}

void yoke_event_add_waiter(struct yoke_event *event, struct yoke_waiter *waiter) {
    yoke_lock(&event->lock, YOKE_OBJECT_LOCK);
    cl_int status = yoke_event_status(event);
    if (status > CL_COMPLETE) {
        waiter->next = event->waiters;
        event->waiters = waiter;
    }
    yoke_unlock(&event->lock, YOKE_OBJECT_LOCK);
    if (status <= CL_COMPLETE)
        waiter->notify(waiter, status);
}

cl_int yoke_event_add_callback(struct yoke_event *event, cl_int status, yoke_event_callback function,
                               void *user_data) {
    struct yoke_callback *callback = yoke_worker_start(&caller) ? malloc(sizeof *callback) : NULL;
    if (!callback)
        return CL_OUT_OF_HOST_MEMORY;
    yoke_lock(&event->lock, YOKE_OBJECT_LOCK);
    cl_int now = yoke_event_status(event);
    *callback = (struct yoke_callback){
        .next = event->callbacks, .status = status, .function = function, .user_data = user_data};
    if (now > status)
        event->callbacks = callback;
    yoke_unlock(&event->lock, YOKE_OBJECT_LOCK);
    if (now <= status) {
        make_due(callback, event, now);
        call(NULL, &callback->job);
    }
    return CL_SUCCESS;
}
