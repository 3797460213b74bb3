#include "core/native.h"

#include <string.h>

#include "core/base/clock.h"
#include "scheduler/execute/moves.h"

struct native {
    void(CL_CALLBACK *function)(void *);
    bool has_arguments;
    _Alignas(max_align_t) char arguments[];
};

static void call_function(struct yoke_worker *worker, struct yoke_job *job) {
    (void)worker;
    struct yoke_step *step = YOKE_OWNER(job, struct yoke_step, work.job);
    struct native *native = ((struct yoke_command *)step->task)->subject;
    step->work.started = yoke_now_ns();
    native->function(native->has_arguments ? native->arguments : NULL);
    step->work.ended = yoke_now_ns();
    step->work.done(&step->work, CL_SUCCESS);
}

static cl_int issue(struct yoke_step *step) {
    static struct yoke_worker worker = {.name = "yoke-native", .run = call_function};
    return yoke_worker_post(&worker, &step->work.job) ? CL_SUCCESS : CL_OUT_OF_RESOURCES;
}

static struct yoke_range extent_of(const struct yoke_memory *buffer) {
    return (struct yoke_range){buffer->binding.offset, buffer->binding.offset + buffer->binding.size};
}

static cl_int plan(struct yoke_task *task) {
    const struct yoke_command *command = (struct yoke_command *)task;
    struct yoke_memory *const *buffers = (struct yoke_memory *const *)command->kept;
    for (size_t i = 0; i < command->kept_count; i++) {
        struct yoke_range extent = extent_of(buffers[i]);
        struct yoke_region bytes = yoke_region_of(extent);
        cl_int status = yoke_space_note_use(task, buffers[i]->binding.store);
        if (status == CL_SUCCESS)
            status = yoke_check_bytes(task, buffers[i]->binding.store, &bytes);
        if (status == CL_SUCCESS)
            status = yoke_bring_to_host(task, buffers[i]->binding.store, &bytes, true, true);
        if (status != CL_SUCCESS)
            return status;
    }
    struct yoke_step *step = yoke_step_create(task, issue);
    if (!step)
        return CL_OUT_OF_HOST_MEMORY;
    step->is_timed = true;
    for (size_t i = 0; i < command->kept_count; i++)
        yoke_step_touches_store(step, buffers[i]->binding.store, yoke_host_node(), extent_of(buffers[i]),
                                true);
    return yoke_step_commit(step);
}

cl_int yoke_native_create(struct yoke_queue *queue, const struct yoke_native_call *call,
                          struct yoke_command **out_command) {
    struct yoke_command *command = yoke_command_create(queue, CL_COMMAND_NATIVE_KERNEL, call->buffer_count,
                                                       sizeof(struct native) + call->arguments.size);
    if (!command)
        return CL_OUT_OF_HOST_MEMORY;
    struct native *native = command->subject;
    *native = (struct native){call->function, call->arguments.size > 0};
    if (native->has_arguments)
        memcpy(native->arguments, call->arguments.data, call->arguments.size);
    for (size_t i = 0; i < call->buffer_count; i++) {
        uint64_t address = 0;
        cl_int status = yoke_store_address(call->buffers[i]->binding.store, yoke_host_node(), &address);
        if (status != CL_SUCCESS) {
            yoke_command_destroy(command);
            return status;
        }
        address += call->buffers[i]->binding.offset;
        memcpy(native->arguments + ((const char *)call->places[i] - call->arguments.data), &address,
               sizeof address);
        yoke_command_keep(command, call->buffers[i]);
    }
    command->task.plan = plan;
    command->runs_alone = true;
    *out_command = command;
    return CL_SUCCESS;
}
