#include "core/playback.h"

#include <stdlib.h>

#include "core/base/arithmetic.h"
#include "core/base/lock.h"
#include "core/platform.h"
#include "scheduler/report/report.h"

struct playback {
    struct yoke_command_buffer *buffer;
    struct yoke_queue *queue;
    bool is_in_order, is_profiled;
    struct yoke_wait_list waits; /* Without those that have succeeded. */
    struct yoke_event **room;    /* For one command's wait list. */
    struct yoke_command *marker; /* It keeps the commands' events. NULL if nothing needs them. */
    struct item {
        struct yoke_recorded_launch *launch; /* Retained, or NULL. */
        struct yoke_command *command;        /* Until it is added. NULL for a barrier in an in-order queue. */
        struct yoke_event *event;            /* Borrowed from marker. */
    } *items;
};

static void span_times(uint64_t *times, struct yoke_event *const *events, size_t count) {
    bool is_first = true;
    for (size_t i = 0; i < count; i++) {
        if (events[i]->type == CL_COMMAND_BARRIER)
            continue;
        for (int t = 0; t < YOKE_TIME_COUNT; t++) {
            uint64_t own = events[i]->times[t];
            times[t] = is_first               ? own
                       : t == YOKE_TIME_ENDED ? yoke_max(times[t], own)
                                              : yoke_min(times[t], own);
        }
        is_first = false;
    }
}

/* Gives the marker's event the outcome and the times of the commands, which are all complete. */
static void conclude(struct yoke_command *marker) {
    if (!marker->has_ended)
        return;
    struct yoke_event *const *events = (struct yoke_event *const *)marker->kept;
    cl_int *status = &marker->task.status;
    for (size_t i = 0; i < marker->kept_count; i++) {
        cl_int own = yoke_event_status(events[i]);
        /* The first cause, rather than a failure that was only passed on. */
        if (own < 0 && (*status == CL_SUCCESS || *status == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)) {
            *status = own;
            marker->is_doomed = true; /* The queue has reported it once. */
        }
    }
    if (marker->event->is_profiled)
        span_times(marker->event->times, events, marker->kept_count);
}

static cl_int make_command(const struct playback *playback, const struct yoke_recorded_command *recorded,
                           struct item *item) {
    struct yoke_queue *queue = playback->queue;
    if (item->launch) {
        struct yoke_kernel *kernel = item->launch->kernel;
        YOKE_ACCOUNT_LAUNCH(&yoke_kernel_routine(kernel, queue->device)->history->kernel);
        return yoke_ndrange_create(queue, kernel, item->launch->shape, recorded->type, &item->command);
    }
    if (recorded->type == CL_COMMAND_BARRIER && playback->is_in_order)
        return CL_SUCCESS;
    struct yoke_command *command = item->command = yoke_command_create(queue, recorded->type, 2, 0);
    if (!command)
        return CL_OUT_OF_HOST_MEMORY;
    if (recorded->type != CL_COMMAND_BARRIER) {
        command->transfer = recorded->transfer;
        command->transfer.is_queued = !playback->is_profiled;
        yoke_command_keep(command, recorded->to);
        yoke_command_keep(command, recorded->from);
    }
    return CL_SUCCESS;
}

/* All are made before any is added, so one that cannot be made keeps the others from running. */
static cl_int make_commands(struct playback *playback) {
    struct yoke_command_buffer *buffer = playback->buffer;
    yoke_lock(&buffer->lock, YOKE_QUEUE_LOCK);
    for (size_t i = 0; i < buffer->count; i++)
        playback->items[i].launch = yoke_retain(yoke_recorded_command(buffer, i)->launch);
    yoke_unlock(&buffer->lock, YOKE_QUEUE_LOCK);
    for (size_t i = 0; i < buffer->count; i++) {
        struct item *item = &playback->items[i];
        cl_int status = make_command(playback, yoke_recorded_command(buffer, i), item);
        if (status != CL_SUCCESS)
            return status;
        if (playback->marker && item->command) {
            item->event = item->command->event;
            yoke_command_keep(playback->marker, item->event);
        }
    }
    return CL_SUCCESS;
}

/* An in-order queue passes no failure from a command to the next, so there each waits for the whole list. */
static struct yoke_wait_list waits_of(const struct playback *playback, size_t index) {
    const struct yoke_bytes *predecessors = &yoke_recorded_command(playback->buffer, index)->predecessors;
    size_t count = predecessors->size / sizeof(cl_uint);
    if (playback->is_in_order || !count)
        return playback->waits;
    for (size_t i = 0; i < count; i++)
        playback->room[i] = playback->items[((const cl_uint *)predecessors->data)[i]].event;
    return (struct yoke_wait_list){playback->room, count};
}

static cl_int add_commands(struct playback *playback, cl_event *out_event) {
    for (size_t i = 0; i < playback->buffer->count; i++) {
        struct yoke_command *command = playback->items[i].command;
        if (!command)
            continue;
        playback->items[i].command = NULL;
        /* The queue times only a command whose event is asked for. */
        cl_event timed = NULL;
        cl_int status = yoke_queue_add(playback->queue, command, waits_of(playback, i), false,
                                       playback->is_profiled ? &timed : NULL);
        yoke_release(timed);
        if (status != CL_SUCCESS)
            return status;
    }
    struct yoke_command *marker = playback->marker;
    if (!marker)
        return CL_SUCCESS;
    playback->marker = NULL;
    struct yoke_wait_list waits = playback->waits;
    if (!playback->is_in_order && marker->kept_count)
        waits = (struct yoke_wait_list){(struct yoke_event *const *)marker->kept, marker->kept_count};
    marker->conclude = conclude;
    return yoke_queue_add(playback->queue, marker, waits, false, out_event);
}

static cl_int init(struct playback *playback, cl_command_type type, struct yoke_wait_list waits,
                   bool has_event) {
    const struct yoke_command_buffer *buffer = playback->buffer;
    cl_command_queue_properties properties = playback->queue->properties;
    playback->is_in_order = !(properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    playback->is_profiled = has_event && properties & CL_QUEUE_PROFILING_ENABLE;
    playback->items = calloc(1, (buffer->count + 1UL) * sizeof *playback->items +
                                    (waits.count + buffer->most_predecessors) * sizeof(void *));
    if (!playback->items)
        return CL_OUT_OF_HOST_MEMORY;
    struct yoke_event **pending = (struct yoke_event **)(playback->items + buffer->count);
    playback->room = pending + waits.count;
    playback->waits.events = pending;
    for (size_t i = 0; i < waits.count; i++)
        if (yoke_event_status(waits.events[i]) != CL_COMPLETE)
            pending[playback->waits.count++] = waits.events[i];
    /* With no command to do so, the marker also holds the queue up for the wait list. */
    if (!has_event && playback->is_in_order && !playback->waits.count)
        return CL_SUCCESS;
    playback->marker = yoke_command_create(playback->queue, type, buffer->count, 0);
    return playback->marker ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY;
}

static void finish(struct playback *playback) {
    for (size_t i = 0; playback->items && i < playback->buffer->count; i++) {
        if (playback->items[i].command)
            yoke_command_destroy(playback->items[i].command);
        yoke_release(playback->items[i].launch);
    }
    if (playback->marker)
        yoke_command_destroy(playback->marker);
    free(playback->items);
}

cl_int yoke_play_back(struct yoke_command_buffer *buffer, struct yoke_queue *queue, cl_command_type type,
                      struct yoke_wait_list waits, cl_event *out_event) {
    if (yoke_is_forked())
        return yoke_refuse_if_forked();
    struct playback playback = {.buffer = buffer, .queue = queue};
    cl_int status = init(&playback, type, waits, out_event);
    if (status == CL_SUCCESS)
        status = make_commands(&playback);
    if (status == CL_SUCCESS) {
        yoke_queue_reserve(queue);
        status = add_commands(&playback, out_event);
        yoke_queue_unreserve(queue);
    }
    finish(&playback);
    return status;
}
