#include "core/ndrange.h"

#include <string.h>

#include "core/base/arithmetic.h"
#include "core/print.h"

/* A group of this size keeps a GPU's multiprocessors full, and is long enough for a CPU's vectors. */
enum { CHOSEN_GROUP_SIZE = 256, GROUPS_PER_UNIT = 4 };

/* What the command carries. Its bindings and then its block follow. */
struct ndrange {
    struct yoke_routine *routine;
    unsigned variant;
    _Alignas(16) struct yoke_binding bindings[];
};

/* The largest divisor up to `limit` that is a multiple of `multiple` or, failing that, any. */
static uint64_t best_divisor(uint64_t number, uint64_t limit, uint64_t multiple) {
    for (uint64_t size = limit / multiple * multiple; size; size -= multiple)
        if (number % size == 0)
            return size;
    return best_divisor(number, limit, 1);
}

/* Chosen once, for every member: a kernel can see it. */
static void choose_local_size(const struct yoke_caps *caps, struct yoke_range_shape *shape) {
    uint64_t plenty = yoke_product(shape->global) / GROUPS_PER_UNIT / caps->compute_units;
    uint64_t budget = yoke_max(yoke_min(plenty, CHOSEN_GROUP_SIZE), caps->group_multiple);
    for (unsigned d = 0; d < 3; d++) {
        uint64_t size = yoke_max(shape->global[d], 1);
        shape->local[d] = best_divisor(size, yoke_min(yoke_min(budget, size), caps->max_item_sizes[d]),
                                       d ? 1 : caps->group_multiple);
        budget /= shape->local[d];
    }
}

static cl_int load(struct yoke_launch *launch, const struct yoke_member *member, void **out_kernel) {
    const struct ndrange *ndrange = ((struct yoke_command *)launch)->subject;
    return yoke_routine_code(ndrange->routine, member, ndrange->variant,
                             yoke_product(launch->block->local_size), out_kernel);
}

static void flush_printed(struct yoke_command *command) {
    struct yoke_store *printed = command->launch.printed;
    if (command->task.status == CL_SUCCESS && printed->replicas[0].address)
        yoke_print_flush(command->launch.facts, yoke_pointer(printed->replicas[0].address));
    yoke_store_destroy(printed);
}

static void write_record(struct yoke_launch_record *record, const struct yoke_range_shape *shape,
                         unsigned *variant) {
    record->work_dim = shape->dimensions;
    for (unsigned d = 0; d < 3; d++) {
        record->global_size[d] = shape->global[d];
        record->global_offset[d] = shape->offset[d];
        record->local_size[d] = shape->local[d];
        record->group_count[d] = shape->global[d] / shape->local[d];
        if (shape->offset[d] + shape->global[d] >= YOKE_NARROW_LIMIT)
            *variant |= YOKE_VARIANT_WIDE;
    }
}

static void bind_arguments(struct yoke_command *command, const struct yoke_kernel *kernel) {
    struct ndrange *ndrange = command->subject;
    for (uint32_t i = 0; i < kernel->facts->argument_count; i++) {
        struct yoke_memory *memory = kernel->arguments[i].memory;
        ndrange->bindings[i] = memory ? memory->binding : (struct yoke_binding){0};
        yoke_command_keep(command, memory);
        if (ndrange->bindings[i].size >= YOKE_NARROW_LIMIT)
            ndrange->variant |= YOKE_VARIANT_WIDE;
    }
}

cl_int yoke_ndrange_create(struct yoke_queue *queue, struct yoke_kernel *kernel,
                           struct yoke_range_shape shape, cl_command_type type,
                           struct yoke_command **out_command) {
    struct yoke_routine *routine = yoke_kernel_routine(kernel, queue->device);
    const struct yoke_kernel_facts *facts = routine->facts;
    uint64_t local_size = facts->local_size + yoke_kernel_place_locals(kernel, NULL);
    if (local_size > queue->device->caps.local_memory_size)
        return yoke_fail(CL_OUT_OF_RESOURCES,
                         "the kernel %.200s needs %llu bytes of local memory, and the device has %llu",
                         yoke_facts_text(facts, facts->name), (unsigned long long)local_size,
                         (unsigned long long)queue->device->caps.local_memory_size);
    if (!shape.local[0])
        choose_local_size(&queue->device->caps, &shape);

    size_t head = sizeof(struct ndrange) + facts->argument_count * sizeof(struct yoke_binding);
    struct yoke_command *command =
        yoke_command_create(queue, type, facts->argument_count + 1, head + facts->block_size);
    if (!command)
        return CL_OUT_OF_HOST_MEMORY;
    /* The routine, not the kernel: a program can be rebuilt as soon as its kernels are released. */
    yoke_command_keep(command, routine);
    struct ndrange *ndrange = command->subject;
    *ndrange = (struct ndrange){.routine = routine};
    char *block = memcpy((char *)ndrange + head, kernel->block, facts->block_size);
    write_record((struct yoke_launch_record *)block, &shape, &ndrange->variant);
    bind_arguments(command, kernel);
    command->launch = (struct yoke_launch){.task.plan = yoke_launch_plan,
                                           .history = routine->history,
                                           .facts = facts,
                                           .block = (struct yoke_launch_record *)block,
                                           .bindings = ndrange->bindings,
                                           .local_size = yoke_kernel_place_locals(kernel, block),
                                           .members = queue->device->members,
                                           .load = load};
    if (facts->traits & YOKE_TRAIT_PRINTS) {
        command->launch.printed = yoke_store_create(YOKE_PRINT_BUFFER_SIZE, NULL);
        if (!command->launch.printed) {
            yoke_command_destroy(command);
            return CL_OUT_OF_HOST_MEMORY;
        }
        command->conclude = flush_printed;
        command->runs_alone = true;
    }
    *out_command = command;
    return CL_SUCCESS;
}
