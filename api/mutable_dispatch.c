/* Launches in command buffers: recording, updating and asking about them. */
#include <stdlib.h>

#include "api/record.h"
#include "core/base/lock.h"

YOKE_HANDLE(recorded_command, yoke_recorded_command, yoke_khr_mutable_command, YOKE_RECORDED_COMMAND)

static struct yoke_kernel *require_copy(struct yoke_enqueue *enqueue, const struct yoke_kernel *kernel) {
    struct yoke_kernel *copy = NULL;
    if (enqueue->status == CL_SUCCESS)
        yoke_note(enqueue, yoke_kernel_clone(kernel, &copy));
    return copy;
}

/* Consumes `copy`. NULL on any failure so far. */
static struct yoke_recorded_launch *require_launch(struct yoke_enqueue *enqueue, struct yoke_kernel *copy,
                                                   struct yoke_range_shape shape, bool has_local_size) {
    if (enqueue->status != CL_SUCCESS ||
        !yoke_note(enqueue, yoke_kernel_check_local_memory(copy, enqueue->queue->device))) {
        yoke_release(copy);
        return NULL;
    }
    struct yoke_recorded_launch *launch = yoke_recorded_launch_create(copy, shape, has_local_size);
    yoke_require(enqueue, launch, CL_OUT_OF_HOST_MEMORY);
    return launch;
}

cl_int yoke_clCommandNDRangeKernelKHR(YOKE_RECORD_PARAMETERS, cl_kernel handle, cl_uint dimensions,
                                      const size_t *offset, const size_t *global, const size_t *local,
                                      YOKE_SYNC_PARAMETERS) {
    YOKE_ACCOUNT_CALL(YOKE_IN_HOST);
    struct yoke_enqueue enqueue = YOKE_RECORD_OPEN(CL_COMMAND_NDRANGE_KERNEL);
    const struct yoke_command_buffer *buffer = enqueue.recording.buffer;
    struct yoke_bits_property given[] = {
        {.name = YOKE_KHR_MUTABLE_DISPATCH_UPDATABLE_FIELDS,
         .known = YOKE_UPDATABLE_FIELDS,
         .value = YOKE_UPDATABLE_FIELDS},
        {.name = YOKE_KHR_MUTABLE_DISPATCH_ASSERTS,
         .known = YOKE_KHR_MUTABLE_DISPATCH_ASSERT_NO_ADDITIONAL_WORK_GROUPS}};
    if (!yoke_require(&enqueue, yoke_read_bits_properties(properties, given, YOKE_COUNT(given)),
                      CL_INVALID_VALUE) ||
        !yoke_require(&enqueue, local || !(buffer->needs_local_sizes || given[1].value), CL_INVALID_VALUE))
        return enqueue.status;
    struct yoke_kernel *kernel = yoke_require_kernel(&enqueue, handle);
    if (!kernel)
        return enqueue.status;
    bool may_defer = buffer->is_mutable && given[0].value & YOKE_KHR_MUTABLE_DISPATCH_ARGUMENTS;
    struct yoke_range_shape shape =
        yoke_require_launch(&enqueue, kernel, may_defer, dimensions, offset, global, local);
    struct yoke_recorded_command *command = yoke_record_command(&enqueue);
    if (command) {
        struct yoke_slice list = yoke_property_list(properties);
        yoke_bytes_append(&command->property_list, list.data, list.size);
        command->kernel = yoke_retain(kernel);
        command->updatable_fields = given[0].value;
        command->launch = require_launch(&enqueue, require_copy(&enqueue, kernel), shape, local);
    }
    cl_int status = yoke_record(&enqueue, command);
    if (status == CL_SUCCESS && out_command)
        *out_command = (yoke_khr_mutable_command)command;
    return status;
}

static void check_config(struct yoke_enqueue *enqueue, const struct yoke_command_buffer *buffer,
                         const struct yoke_khr_dispatch_config *config) {
    const struct yoke_recorded_command *command = yoke_recorded_command_from_handle(config->command);
    if (!yoke_require(enqueue, command && command->buffer == buffer, YOKE_KHR_INVALID_MUTABLE_COMMAND))
        return;
    cl_bitfield fields =
        (config->offset ? YOKE_KHR_MUTABLE_DISPATCH_GLOBAL_OFFSET : 0) |
        (config->global ? YOKE_KHR_MUTABLE_DISPATCH_GLOBAL_SIZE : 0) |
        (config->local ? YOKE_KHR_MUTABLE_DISPATCH_LOCAL_SIZE : 0) |
        (config->argument_count || config->pointer_count ? YOKE_KHR_MUTABLE_DISPATCH_ARGUMENTS : 0) |
        (config->exec_info_count ? YOKE_KHR_MUTABLE_DISPATCH_EXEC_INFO : 0);
    yoke_require(enqueue, !(fields & ~command->updatable_fields), CL_INVALID_OPERATION);
    yoke_require(enqueue,
                 !config->argument_count == !config->arguments &&
                     !config->pointer_count == !config->pointers &&
                     !config->exec_info_count == !config->exec_infos,
                 CL_INVALID_VALUE);
}

static void apply_settings(struct yoke_enqueue *enqueue, cl_kernel copy,
                           const struct yoke_khr_dispatch_config *config) {
    for (cl_uint i = 0; i < config->argument_count; i++) {
        const struct yoke_khr_setting *setting = &config->arguments[i];
        yoke_note(enqueue, clSetKernelArg(copy, setting->index, setting->size, setting->value));
    }
    for (cl_uint i = 0; i < config->pointer_count; i++)
        yoke_note(enqueue,
                  clSetKernelArgSVMPointer(copy, config->pointers[i].index, config->pointers[i].value));
    for (cl_uint i = 0; i < config->exec_info_count; i++) {
        const struct yoke_khr_setting *setting = &config->exec_infos[i];
        yoke_note(enqueue, clSetKernelExecInfo(copy, setting->index, setting->size, setting->value));
    }
}

/* A size that Yoke chooses always is. */
static bool is_uniform(const struct yoke_range_shape *shape) {
    for (unsigned d = 0; d < 3; d++)
        if (shape->local[d] && shape->global[d] % shape->local[d])
            return false;
    return true;
}

/* NULL on failure. */
static struct yoke_recorded_launch *revise(struct yoke_enqueue *enqueue,
                                           const struct yoke_recorded_launch *former,
                                           const struct yoke_khr_dispatch_config *config) {
    const struct yoke_range_shape *old = &former->shape;
    yoke_require(enqueue, !config->dimensions || config->dimensions == old->dimensions, CL_INVALID_OPERATION);
    struct yoke_kernel *copy = require_copy(enqueue, former->kernel);
    if (!copy)
        return NULL;
    apply_settings(enqueue, (cl_kernel)copy, config);
    const size_t *local = config->local ? config->local : former->has_local_size ? old->local : NULL;
    struct yoke_range_shape shape = yoke_require_launch(enqueue, copy, true, old->dimensions,
                                                        config->offset ? config->offset : old->offset,
                                                        config->global ? config->global : old->global, local);
    yoke_require(enqueue, is_uniform(&shape) == is_uniform(old), CL_INVALID_OPERATION);
    return require_launch(enqueue, copy, shape, local);
}

/* All or none. A later config sees what an earlier one did to the same command. Leaves in `spare` the
 * launches that no command has any more: releasing them can call the program back. */
static void update(struct yoke_enqueue *enqueue, struct yoke_command_buffer *buffer, cl_uint count,
                   const struct yoke_khr_dispatch_config *const *configs,
                   struct yoke_recorded_launch **spare) {
    yoke_lock(&buffer->lock, YOKE_QUEUE_LOCK);
    cl_uint done = 0;
    for (; done < count; done++) {
        struct yoke_recorded_command *command = (struct yoke_recorded_command *)configs[done]->command;
        if (!(spare[done] = revise(enqueue, command->launch, configs[done])))
            break;
        yoke_recorded_command_swap_locked(command, &spare[done]);
    }
    while (enqueue->status != CL_SUCCESS && done--)
        yoke_recorded_command_swap_locked((struct yoke_recorded_command *)configs[done]->command,
                                          &spare[done]);
    yoke_unlock(&buffer->lock, YOKE_QUEUE_LOCK);
}

cl_int yoke_clUpdateMutableCommandsKHR(yoke_khr_command_buffer handle, cl_uint count, const cl_uint *types,
                                       const void **configs) {
    YOKE_ACCOUNT_CALL(YOKE_IN_HOST);
    struct yoke_command_buffer *buffer = yoke_command_buffer_from_handle(handle);
    if (!buffer)
        return YOKE_KHR_INVALID_COMMAND_BUFFER;
    if (!buffer->is_mutable || !yoke_command_buffer_state(buffer).is_finalised)
        return CL_INVALID_OPERATION;
    if (!count != !types || !count != !configs)
        return CL_INVALID_VALUE;
    struct yoke_enqueue enqueue = {.queue = buffer->queue};
    for (cl_uint i = 0; i < count; i++)
        if (yoke_require(&enqueue, configs[i] && types[i] == YOKE_KHR_STRUCTURE_TYPE_MUTABLE_DISPATCH_CONFIG,
                         CL_INVALID_VALUE))
            check_config(&enqueue, buffer, configs[i]);
    if (enqueue.status != CL_SUCCESS || !count)
        return enqueue.status;
    struct yoke_recorded_launch **spare = (struct yoke_recorded_launch **)calloc(count, sizeof(void *));
    if (yoke_require(&enqueue, spare, CL_OUT_OF_HOST_MEMORY))
        update(&enqueue, buffer, count, (const struct yoke_khr_dispatch_config *const *)configs, spare);
    for (cl_uint i = 0; spare && i < count; i++)
        yoke_release(spare[i]);
    free((void *)spare);
    return yoke_enqueue_close(&enqueue);
}

cl_int yoke_clGetMutableCommandInfoKHR(yoke_khr_mutable_command handle, cl_uint name, size_t room,
                                       void *value, size_t *out_size) {
    struct yoke_info query = {room, value, out_size};
    const struct yoke_recorded_command *command = yoke_recorded_command_from_handle(handle);
    if (!command)
        return YOKE_KHR_INVALID_MUTABLE_COMMAND;
    yoke_lock(&command->buffer->lock, YOKE_QUEUE_LOCK);
    struct yoke_range_shape shape = command->launch->shape;
    bool has_local_size = command->launch->has_local_size;
    yoke_unlock(&command->buffer->lock, YOKE_QUEUE_LOCK);
    size_t size = shape.dimensions * sizeof(size_t);
    switch (name) {
    case YOKE_KHR_MUTABLE_COMMAND_COMMAND_QUEUE: return yoke_answer_pointer(query, command->buffer->queue);
    case YOKE_KHR_MUTABLE_COMMAND_COMMAND_BUFFER: return yoke_answer_pointer(query, command->buffer);
    case YOKE_KHR_MUTABLE_COMMAND_COMMAND_TYPE: return yoke_answer_uint(query, command->type);
    case YOKE_KHR_MUTABLE_COMMAND_PROPERTIES_ARRAY:
        return yoke_answer(query, command->property_list.data, command->property_list.size);
    case YOKE_KHR_MUTABLE_DISPATCH_KERNEL: return yoke_answer_pointer(query, command->kernel);
    case YOKE_KHR_MUTABLE_DISPATCH_DIMENSIONS: return yoke_answer_uint(query, shape.dimensions);
    case YOKE_KHR_MUTABLE_DISPATCH_GLOBAL_WORK_OFFSET: return yoke_answer(query, shape.offset, size);
    case YOKE_KHR_MUTABLE_DISPATCH_GLOBAL_WORK_SIZE: return yoke_answer(query, shape.global, size);
    case YOKE_KHR_MUTABLE_DISPATCH_LOCAL_WORK_SIZE:
        return yoke_answer(query, has_local_size ? shape.local : (const uint64_t[3]){0}, size);
    default: return CL_INVALID_VALUE;
    }
}
