/* The steps that all commands share, and the commands that apply to any memory object or to none. */
#include "api/enqueue.h"

#include <stdlib.h>
#include <string.h>

#include "api/record.h"
#include "core/svm.h"
#include "scheduler/execute/paging.h"

struct yoke_enqueue yoke_enqueue_open(cl_command_queue queue, cl_command_type type, YOKE_EVENT_PARAMETERS) {
    struct yoke_enqueue enqueue = {.queue = yoke_queue_from_handle(queue),
                                   .type = type,
                                   .waits = {(struct yoke_event *const *)waits, wait_count},
                                   .out_event = out_event};
    if (!yoke_require(&enqueue, enqueue.queue, CL_INVALID_COMMAND_QUEUE) ||
        !yoke_require(&enqueue, !wait_count == !waits, CL_INVALID_EVENT_WAIT_LIST))
        return enqueue;
    for (cl_uint i = 0; i < wait_count; i++) {
        const struct yoke_event *event = yoke_event_from_handle(waits[i]);
        if (yoke_require(&enqueue, event, CL_INVALID_EVENT_WAIT_LIST))
            yoke_require(&enqueue, event->context == enqueue.queue->context, CL_INVALID_CONTEXT);
    }
    return enqueue;
}

struct yoke_memory *yoke_require_memory(struct yoke_enqueue *enqueue, cl_mem handle) {
    struct yoke_memory *memory = yoke_memory_from_handle(handle);
    bool is_valid = yoke_require(enqueue, memory, CL_INVALID_MEM_OBJECT) &&
                    yoke_require(enqueue, memory->context == enqueue->queue->context, CL_INVALID_CONTEXT);
    return is_valid ? memory : NULL;
}

struct yoke_memory *yoke_require_buffer(struct yoke_enqueue *enqueue, cl_mem handle) {
    struct yoke_memory *memory = yoke_require_memory(enqueue, handle);
    return memory && yoke_require(enqueue, memory->type == CL_MEM_OBJECT_BUFFER, CL_INVALID_MEM_OBJECT)
               ? memory
               : NULL;
}

struct yoke_command *yoke_enqueue_command(struct yoke_enqueue *enqueue, size_t kept_limit, size_t storage) {
    if (enqueue->status != CL_SUCCESS)
        return NULL;
    struct yoke_command *command = yoke_command_create(enqueue->queue, enqueue->type, kept_limit, storage);
    yoke_require(enqueue, command, CL_OUT_OF_HOST_MEMORY);
    return command;
}

cl_int yoke_enqueue_close(const struct yoke_enqueue *enqueue) {
    if (enqueue->status == CL_OUT_OF_RESOURCES || enqueue->status == CL_OUT_OF_HOST_MEMORY ||
        enqueue->status == CL_MEM_OBJECT_ALLOCATION_FAILURE) {
        char *reason = enqueue->status == CL_OUT_OF_HOST_MEMORY ? NULL : yoke_take_reason();
        yoke_context_tell(enqueue->queue->context, enqueue->status, reason);
        free(reason);
    }
    return enqueue->status;
}

cl_int yoke_submit(struct yoke_enqueue *enqueue, struct yoke_command *command) {
    YOKE_ACCOUNT_CALL(YOKE_IN_HOST);
    if (enqueue->status == CL_SUCCESS)
        return yoke_queue_add(enqueue->queue, command, enqueue->waits, enqueue->blocks, enqueue->out_event);
    if (command)
        yoke_command_destroy(command);
    return yoke_enqueue_close(enqueue);
}

static void copy_transfer(const struct yoke_enqueue *enqueue, const struct yoke_transfer *transfer,
                          struct yoke_transfer *out_transfer) {
    *out_transfer = *transfer;
    out_transfer->members = enqueue->queue->device->members;
    out_transfer->task.plan = yoke_transfer_plan;
}

static cl_int record_transfer(struct yoke_enqueue *enqueue, const struct yoke_transfer *transfer,
                              struct yoke_memory *to, struct yoke_memory *from) {
    YOKE_ACCOUNT_CALL(YOKE_IN_HOST);
    struct yoke_recorded_command *command = yoke_record_command(enqueue);
    if (command) {
        copy_transfer(enqueue, transfer, &command->transfer);
        command->to = yoke_retain(to);
        command->from = yoke_retain(from);
    }
    return yoke_record(enqueue, command);
}

static cl_int submit_transfer(struct yoke_enqueue *enqueue, const struct yoke_transfer *transfer,
                              struct yoke_memory *to, struct yoke_memory *from) {
    if (enqueue->recording.buffer)
        return record_transfer(enqueue, transfer, to, from);
    struct yoke_command *command = yoke_enqueue_command(enqueue, 2, 0);
    if (command) {
        copy_transfer(enqueue, transfer, &command->transfer);
        yoke_command_keep(command, to);
        yoke_command_keep(command, from);
        command->transfer.blocks = enqueue->blocks;
        command->transfer.is_queued =
            !enqueue->blocks &&
            !(enqueue->out_event && enqueue->queue->properties & CL_QUEUE_PROFILING_ENABLE);
    }
    return yoke_submit(enqueue, command);
}

/* Where the program gives unified shared memory as its own, the place becomes one in that allocation, which
 * is returned retained. */
static struct yoke_memory *find_allocation(struct yoke_enqueue *enqueue, const uint64_t region[3],
                                           struct yoke_place *place) {
    const void *pointer = place->store || !yoke_product(region) ? NULL : yoke_pointer(place->offset);
    struct yoke_memory *allocation = pointer ? yoke_usm_find(enqueue->queue->context, pointer) : NULL;
    if (!allocation) {
        yoke_paging_touch(pointer);
        return NULL;
    }
    place->store = allocation->binding.store;
    place->offset = yoke_svm_offset(allocation, pointer);
    uint64_t extent = (region[2] - 1) * place->slice_pitch + (region[1] - 1) * place->row_pitch + region[0];
    yoke_require(enqueue, yoke_is_within(allocation, place->offset, extent), CL_INVALID_VALUE);
    return allocation;
}

cl_int yoke_submit_transfer(struct yoke_enqueue *enqueue, const struct yoke_transfer *transfer,
                            struct yoke_memory *to, struct yoke_memory *from) {
    if (enqueue->status != CL_SUCCESS || transfer->kind > YOKE_TRANSFER_FILL)
        return submit_transfer(enqueue, transfer, to, from);
    struct yoke_transfer resolved = *transfer;
    struct yoke_memory *destination = find_allocation(enqueue, resolved.region, &resolved.to);
    struct yoke_memory *source = find_allocation(enqueue, resolved.region, &resolved.from);
    cl_int status =
        submit_transfer(enqueue, &resolved, destination ? destination : to, source ? source : from);
    yoke_release(destination);
    yoke_release(source);
    return status;
}

void *yoke_submit_map(struct yoke_enqueue *enqueue, struct yoke_memory *memory, cl_map_flags flags,
                      struct yoke_mapping mapping, cl_int *out_status) {
    YOKE_ACCOUNT_CALL(YOKE_IN_HOST);
    const cl_map_flags plain = CL_MAP_READ | CL_MAP_WRITE;
    bool discards = flags == CL_MAP_WRITE_INVALIDATE_REGION;
    mapping.writes = flags != CL_MAP_READ;
    if (!yoke_require(enqueue, discards || !(flags & ~plain), CL_INVALID_VALUE) ||
        !yoke_note(enqueue, yoke_check_host_access(memory, flags & CL_MAP_READ, flags && mapping.writes)) ||
        !yoke_note(enqueue, yoke_memory_map(memory, &mapping)))
        return yoke_return(NULL, enqueue->status, out_status);
    struct yoke_transfer transfer = {
        .kind = YOKE_TRANSFER_MAP, .to = mapping.place, .keeps_content = !discards, .writes = mapping.writes};
    memcpy(transfer.region, mapping.region, sizeof transfer.region);
    cl_int status = yoke_submit_transfer(enqueue, &transfer, memory, NULL);
    if (status != CL_SUCCESS)
        yoke_memory_unmap(memory, mapping.pointer, &mapping);
    return yoke_return(mapping.pointer, status, out_status);
}

cl_int yoke_submit_unmap(struct yoke_enqueue *enqueue, struct yoke_memory *memory,
                         const struct yoke_mapping *mapping) {
    struct yoke_transfer transfer = {.kind = YOKE_TRANSFER_UNMAP, .to = mapping->place};
    if (mapping->writes)
        memcpy(transfer.region, mapping->region, sizeof transfer.region);
    return yoke_submit_transfer(enqueue, &transfer, memory, NULL);
}

cl_int clEnqueueUnmapMemObject(cl_command_queue queue, cl_mem handle, void *pointer, YOKE_EVENT_PARAMETERS) {
    struct yoke_enqueue enqueue = yoke_enqueue_open(queue, CL_COMMAND_UNMAP_MEM_OBJECT, YOKE_EVENTS);
    struct yoke_memory *memory = yoke_require_memory(&enqueue, handle);
    struct yoke_mapping mapping;
    if (!memory || !yoke_require(&enqueue, yoke_memory_unmap(memory, pointer, &mapping), CL_INVALID_VALUE))
        return enqueue.status;
    return yoke_submit_unmap(&enqueue, memory, &mapping);
}

/* The command's transfer serves for each of its parts in turn. */
static cl_int plan_migration(struct yoke_task *task) {
    struct yoke_command *command = (struct yoke_command *)task;
    const struct yoke_binding *parts = command->subject;
    cl_int status = CL_SUCCESS;
    for (size_t i = 0; status == CL_SUCCESS && i < command->kept_count; i++) {
        command->transfer.to = (struct yoke_place){.store = parts[i].store, .offset = parts[i].offset};
        command->transfer.region[0] = parts[i].size;
        status = yoke_transfer_plan(task);
    }
    return status;
}

struct yoke_command *yoke_enqueue_migration(struct yoke_enqueue *enqueue, size_t count,
                                            cl_mem_migration_flags flags) {
    const cl_mem_migration_flags known = CL_MIGRATE_MEM_OBJECT_HOST | CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED;
    yoke_require(enqueue, !(flags & ~known), CL_INVALID_VALUE);
    struct yoke_command *command = yoke_enqueue_command(enqueue, count, count * sizeof(struct yoke_binding));
    if (command)
        command->transfer = (struct yoke_transfer){
            .task.plan = plan_migration,
            .kind = YOKE_TRANSFER_MIGRATE,
            .members = flags & CL_MIGRATE_MEM_OBJECT_HOST ? 0 : enqueue->queue->device->members,
            .region = {0, 1, 1},
            .keeps_content = !(flags & CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED)};
    return command;
}

void yoke_migrate(struct yoke_command *command, struct yoke_memory *memory, struct yoke_binding part) {
    ((struct yoke_binding *)command->subject)[command->kept_count] = part;
    yoke_command_keep(command, memory);
}

cl_int clEnqueueMigrateMemObjects(cl_command_queue queue, cl_uint count, const cl_mem *handles,
                                  cl_mem_migration_flags flags, YOKE_EVENT_PARAMETERS) {
    struct yoke_enqueue enqueue = yoke_enqueue_open(queue, CL_COMMAND_MIGRATE_MEM_OBJECTS, YOKE_EVENTS);
    if (!yoke_require(&enqueue, count && handles, CL_INVALID_VALUE))
        return enqueue.status;
    struct yoke_command *command = yoke_enqueue_migration(&enqueue, count, flags);
    for (cl_uint i = 0; command && i < count; i++) {
        struct yoke_memory *memory = yoke_require_memory(&enqueue, handles[i]);
        if (memory)
            yoke_migrate(command, memory, memory->binding);
    }
    return yoke_submit(&enqueue, command);
}

static cl_int synchronise(cl_command_queue queue, cl_command_type type, YOKE_EVENT_PARAMETERS) {
    struct yoke_enqueue enqueue = yoke_enqueue_open(queue, type, YOKE_EVENTS);
    if (enqueue.status == CL_SUCCESS && !wait_count && !out_event &&
        !(enqueue.queue->properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE))
        return yoke_refuse_if_forked();
    struct yoke_command *command = yoke_enqueue_command(&enqueue, 0, 0);
    if (command) {
        command->follows_all = !wait_count;
        command->precedes_all = type == CL_COMMAND_BARRIER;
    }
    return yoke_submit(&enqueue, command);
}

cl_int clEnqueueMarkerWithWaitList(cl_command_queue queue, YOKE_EVENT_PARAMETERS) {
    return synchronise(queue, CL_COMMAND_MARKER, YOKE_EVENTS);
}

cl_int clEnqueueBarrierWithWaitList(cl_command_queue queue, YOKE_EVENT_PARAMETERS) {
    return synchronise(queue, CL_COMMAND_BARRIER, YOKE_EVENTS);
}

cl_int clEnqueueMarker(cl_command_queue queue, cl_event *out_event) {
    if (!out_event && yoke_queue_from_handle(queue))
        return CL_INVALID_VALUE;
    return synchronise(queue, CL_COMMAND_MARKER, 0, NULL, out_event);
}

cl_int clEnqueueBarrier(cl_command_queue queue) {
    return synchronise(queue, CL_COMMAND_BARRIER, 0, NULL, NULL);
}

cl_int clEnqueueWaitForEvents(cl_command_queue queue, cl_uint wait_count, const cl_event *waits) {
    if ((!wait_count || !waits) && yoke_queue_from_handle(queue))
        return CL_INVALID_VALUE;
    cl_int status = synchronise(queue, CL_COMMAND_BARRIER, wait_count, waits, NULL);
    return status == CL_INVALID_EVENT_WAIT_LIST ? CL_INVALID_EVENT : status;
}
