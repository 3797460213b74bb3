#include "core/command_buffer.h"

#include <assert.h>
#include <stdlib.h>

#include "core/base/arithmetic.h"
#include "core/base/lock.h"

static void destroy_launch(struct yoke_object *object) {
    struct yoke_recorded_launch *launch = (struct yoke_recorded_launch *)object;
    for (uint32_t i = 0; i < launch->kernel->facts->declared_count; i++)
        yoke_release(launch->kernel->arguments[i].memory);
    yoke_release(launch->kernel);
    free(launch);
}

struct yoke_recorded_launch *yoke_recorded_launch_create(struct yoke_kernel *kernel,
                                                         struct yoke_range_shape shape, bool has_local_size) {
    struct yoke_recorded_launch *launch = malloc(sizeof *launch);
    if (!launch) {
        yoke_release(kernel);
        return NULL;
    }
    *launch =
        (struct yoke_recorded_launch){.kernel = kernel, .shape = shape, .has_local_size = has_local_size};
    yoke_object_init(&launch->object, YOKE_RELEASED, destroy_launch);
    for (uint32_t i = 0; i < kernel->facts->declared_count; i++) {
        yoke_retain(kernel->arguments[i].memory);
        launch->lacks_arguments |= !kernel->arguments[i].is_set;
    }
    return launch;
}

static void destroy_command(struct yoke_object *object) {
    struct yoke_recorded_command *command = (struct yoke_recorded_command *)object;
    yoke_release(command->to);
    yoke_release(command->from);
    yoke_release(command->launch);
    yoke_release(command->kernel);
    yoke_bytes_finish(&command->property_list);
    yoke_bytes_finish(&command->predecessors);
    free(command);
}

struct yoke_recorded_command *yoke_recorded_command_create(cl_command_type type) {
    struct yoke_recorded_command *command = calloc(1, sizeof *command);
    if (command) {
        yoke_object_init(&command->object, YOKE_RECORDED_COMMAND, destroy_command);
        command->type = type;
    }
    return command;
}

static void destroy_buffer(struct yoke_object *object) {
    struct yoke_command_buffer *buffer = (struct yoke_command_buffer *)object;
    for (size_t i = 0; i < buffer->count; i++)
        yoke_release(yoke_recorded_command(buffer, i));
    yoke_bytes_finish(&buffer->commands);
    yoke_bytes_finish(&buffer->property_list);
    yoke_release(buffer->queue);
    free(buffer);
}

struct yoke_command_buffer *yoke_command_buffer_create(struct yoke_queue *queue,
                                                       struct yoke_slice property_list) {
    struct yoke_command_buffer *buffer = malloc(sizeof *buffer);
    if (!buffer)
        return NULL;
    *buffer = (struct yoke_command_buffer){.queue = yoke_retain(queue), .lock = PTHREAD_MUTEX_INITIALIZER};
    yoke_object_init(&buffer->object, YOKE_COMMAND_BUFFER, destroy_buffer);
    yoke_bytes_append(&buffer->property_list, property_list.data, property_list.size);
    if (!buffer->property_list.failed)
        return buffer;
    destroy_buffer(&buffer->object);
    return NULL;
}

static void follow(struct yoke_recorded_command *command, cl_uint index) {
    yoke_bytes_append(&command->predecessors, &index, sizeof index);
}

/* The order is settled here, by the queue that records: the one that runs the buffer may be of the other
 * kind. */
static void order_locked(const struct yoke_command_buffer *buffer, struct yoke_recorded_command *command,
                         struct yoke_sync_points waits) {
    if (!(buffer->queue->properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)) {
        if (buffer->count)
            follow(command, buffer->count - 1);
        return;
    }
    if (command->type == CL_COMMAND_BARRIER && !waits.count)
        for (cl_uint i = buffer->after_full_barrier; i < buffer->count; i++)
            follow(command, i);
    if (buffer->after_barrier)
        follow(command, buffer->after_barrier - 1);
    for (cl_uint i = 0; i < waits.count; i++) {
        assert(waits.points[i] && waits.points[i] <= buffer->count);
        follow(command, waits.points[i] - 1);
    }
}

static cl_int add_locked(struct yoke_command_buffer *buffer, struct yoke_recorded_command *command,
                         struct yoke_sync_points waits) {
    if (buffer->is_finalised)
        return CL_INVALID_OPERATION;
    order_locked(buffer, command, waits);
    if (command->predecessors.failed || command->property_list.failed)
        return CL_OUT_OF_HOST_MEMORY;
    yoke_bytes_append(&buffer->commands, (const void *)&command, sizeof(void *));
    if (buffer->commands.failed) {
        buffer->commands.failed = false; /* What it held is whole. */
        return CL_OUT_OF_HOST_MEMORY;
    }
    command->buffer = buffer;
    buffer->count++;
    buffer->most_predecessors =
        yoke_max(buffer->most_predecessors, command->predecessors.size / sizeof(cl_uint));
    buffer->lacking_count += command->launch && command->launch->lacks_arguments;
    if (command->type == CL_COMMAND_BARRIER) {
        buffer->after_barrier = buffer->count;
        buffer->after_full_barrier = waits.count ? buffer->after_full_barrier : buffer->count;
    }
    return CL_SUCCESS;
}

cl_int yoke_command_buffer_add(struct yoke_command_buffer *buffer, struct yoke_recorded_command *command,
                               struct yoke_sync_points waits, cl_uint *out_point) {
    yoke_lock(&buffer->lock, YOKE_QUEUE_LOCK);
    cl_int status = add_locked(buffer, command, waits);
    if (status == CL_SUCCESS && out_point)
        *out_point = buffer->count;
    yoke_unlock(&buffer->lock, YOKE_QUEUE_LOCK);
    if (status != CL_SUCCESS)
        yoke_release(command);
    return status;
}

bool yoke_command_buffer_finalise(struct yoke_command_buffer *buffer) {
    yoke_lock(&buffer->lock, YOKE_QUEUE_LOCK);
    bool was_recording = !buffer->is_finalised;
    buffer->is_finalised = true;
    yoke_unlock(&buffer->lock, YOKE_QUEUE_LOCK);
    return was_recording;
}

struct yoke_command_buffer_state yoke_command_buffer_state(struct yoke_command_buffer *buffer) {
    yoke_lock(&buffer->lock, YOKE_QUEUE_LOCK);
    struct yoke_command_buffer_state state = {buffer->count, buffer->is_finalised, buffer->lacking_count > 0};
    yoke_unlock(&buffer->lock, YOKE_QUEUE_LOCK);
    return state;
}

void yoke_recorded_command_swap_locked(struct yoke_recorded_command *command,
                                       struct yoke_recorded_launch **launch) {
    struct yoke_recorded_launch *former = command->launch;
    command->launch = *launch;
    command->buffer->lacking_count += command->launch->lacks_arguments - former->lacks_arguments;
    *launch = former;
}
