#include "core/ndrange.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/arithmetic.h"
#include "core/bindings.h"
#include "core/hot.h"
#include "core/journal.h"
#include "core/print.h"
#include "scheduler/commands/start.h"
#include "scheduler/execute/printing.h"

/* A group of this size keeps a GPU's multiprocessors full, and is long enough for a CPU's vectors. */
enum { CHOSEN_GROUP_SIZE = 256, GROUPS_PER_UNIT = 4 };

/* The largest divisor up to `limit` that is a multiple of `multiple` or, failing that, any. */
static uint64_t best_divisor(uint64_t number, uint64_t limit, uint64_t multiple) {
    for (uint64_t size = limit / multiple * multiple; size; size -= multiple)
        if (number % size == 0)
            return size;
    return best_divisor(number, limit, 1);
}

/* Chosen once, for every member: a kernel can see it. */
void yoke_choose_local_size(const struct yoke_caps *caps, struct yoke_range_shape *shape) {
    if (shape->local[0])
        return;
    uint64_t plenty = yoke_product(shape->global) / GROUPS_PER_UNIT / caps->compute_units;
    uint64_t budget = yoke_max(yoke_min(plenty, CHOSEN_GROUP_SIZE), caps->group_multiple);
    for (unsigned d = 0; d < 3; d++) {
        uint64_t size = yoke_max(shape->global[d], 1);
        shape->local[d] = best_divisor(size, yoke_min(yoke_min(budget, size), caps->max_item_sizes[d]),
                                       d ? 1 : caps->group_multiple);
        budget /= shape->local[d];
    }
}

/* Two buffers may have been made over the same memory of the host's. */
bool yoke_bindings_overlap(const struct yoke_binding *one, const struct yoke_binding *other) {
    uint64_t starts[] = {one->store->replicas[0].address, other->store->replicas[0].address};
    if (one->store == other->store)
        starts[1] = starts[0];
    else if (!starts[0] || !starts[1])
        return false;
    uint64_t distance = (starts[1] + other->offset) - (starts[0] + one->offset);
    return distance < one->size || -distance < other->size;
}

static bool are_apart(const struct yoke_launch *launch) {
    const struct yoke_kernel_facts *facts = launch->facts;
    if (launch->reached_count || facts->traits & YOKE_TRAIT_SEES_ADDRESSES)
        return false;
    for (uint32_t i = 0; i < facts->argument_count; i++) {
        const struct yoke_argument_facts *argument = yoke_facts_argument(facts, i);
        if (yoke_is_stray(launch, i))
            return false;
        for (uint32_t j = 0; argument->use && launch->bindings[i].store && j < i; j++) {
            uint32_t use = yoke_facts_argument(facts, j)->use;
            if (use && (use | argument->use) & YOKE_USE_WRITE && launch->bindings[j].store &&
                yoke_bindings_overlap(&launch->bindings[i], &launch->bindings[j]))
                return false;
        }
    }
    return true;
}

/* Whether most of the bytes of its buffers were made to be used in place on the host. */
static bool works_on_host(const struct yoke_kernel *kernel) {
    int64_t lead = 0;
    for (uint32_t i = 0; i < kernel->facts->argument_count; i++) {
        const struct yoke_memory *memory = kernel->arguments[i].memory;
        if (memory)
            lead += (memory->flags & (CL_MEM_ALLOC_HOST_PTR | CL_MEM_USE_HOST_PTR) ? 1 : -1) *
                    (int64_t)memory->binding.size;
    }
    return lead > 0;
}

/* A GPU's approximations are not a CPU's, and where the work goes must not show in the results. Either the
 * GPUs do without, or the launch does without the CPU. Nothing that is measured may decide which. */
static void settle_maths(struct yoke_command *command, const struct yoke_kernel *kernel) {
    struct yoke_launch *launch = &command->launch;
    if (!(launch->facts->traits & YOKE_TRAIT_APPROXIMATES) ||
        yoke_machine.settings->math == YOKE_MATH_EXACT || !(launch->members & yoke_machine.gpus) ||
        !(launch->members & ~yoke_machine.gpus))
        return;
    if (works_on_host(kernel) &&
        !yoke_is_compute_bound(launch, yoke_first_member(launch->members & yoke_machine.gpus)))
        ((struct yoke_ndrange *)command->subject)->variant |= YOKE_VARIANT_EXACT;
    else
        launch->approximates = true;
}

/* A texture's cache does not see the launch's own writes. */
static void bind_textures(const struct yoke_launch *launch, struct yoke_device *device, char *block) {
    for (uint32_t i = 0; i < launch->facts->argument_count; i++) {
        const struct yoke_argument_facts *argument = yoke_facts_argument(launch->facts, i);
        if (argument->kind != YOKE_ARGUMENT_IMAGE || (argument->use & ~YOKE_USE_CERTAIN) != YOKE_USE_READ)
            continue;
        struct yoke_image_record *image = (struct yoke_image_record *)(block + argument->offset);
        uint64_t texture = image->type & YOKE_TEXTURE ? 0 : device->module->texture_of(device, image);
        if (texture) {
            image->data = texture;
            image->type |= YOKE_TEXTURE;
        }
    }
}

static cl_int load(struct yoke_launch *launch, const struct yoke_member *member, struct yoke_piece *piece) {
    const struct yoke_ndrange *ndrange = ((struct yoke_command *)launch)->subject;
    struct yoke_routine *routine = ndrange->routine;
    unsigned variant = yoke_variant_for(member, ndrange->variant);
    if (piece->block && member->device->module->texture_of && variant & YOKE_VARIANT_APART)
        bind_textures(launch, member->device, (char *)piece->block);
    if (piece->block && yoke_is_warm(routine, member))
        piece->kernel = yoke_hot_code(routine, member, variant, piece->block);
    return piece->kernel ? CL_SUCCESS
                         : yoke_routine_code(routine, member, variant,
                                             yoke_product(launch->block->local_size), &piece->kernel);
}

static yoke_members find_loaded(const struct yoke_launch *launch) {
    const struct yoke_ndrange *ndrange = ((const struct yoke_command *)launch)->subject;
    return yoke_routine_having(ndrange->routine, ndrange->variant, launch->members);
}

static void conclude(struct yoke_command *command) {
    const struct yoke_ndrange *ndrange = command->subject;
    /* Its time may justify starting more members, for launches that are already queued. A fused one has had
     * no other chance to ask for their code. */
    if (command->launch.loaded != command->launch.members && ndrange->routine->latest != command)
        yoke_routine_loaded(ndrange->routine, ndrange->variant, command->launch.members);
    yoke_routine_keep_costs(ndrange->routine);
    yoke_visit_end(&command->launch.visit);
    struct yoke_store *printed = command->launch.printed;
    char *buffer =
        printed && command->task.status == CL_SUCCESS ? yoke_pointer(printed->replicas[0].address) : NULL;
    if (buffer && command->launch.checks.words)
        yoke_checks_collect(command, buffer);
    if (buffer && command->launch.facts->format_count)
        yoke_print_flush(command->launch.facts, (struct yoke_slice){buffer, printed->size});
    free(command->launch.checks.words);
    if (printed)
        yoke_store_release(printed);
}

static void write_record(struct yoke_launch_record *record, const struct yoke_range_shape *shape,
                         unsigned *variant) {
    record->work_dim = shape->dimensions;
    for (unsigned d = 0; d < 3; d++) {
        record->global_size[d] = shape->global[d];
        record->global_offset[d] = shape->offset[d];
        record->local_size[d] = record->enqueued_size[d] = shape->local[d];
        record->group_count[d] = yoke_divide_up(shape->global[d], shape->local[d]);
        if (shape->offset[d] + shape->global[d] >= YOKE_NARROW_LIMIT)
            *variant |= YOKE_VARIANT_WIDE;
    }
}

/* A buffer whose address the kernel may leave in memory is from then on like shared virtual memory. */
static cl_int note_escapes(const struct yoke_kernel *kernel, const struct yoke_kernel_facts *facts) {
    for (uint32_t i = 0; facts->traits & YOKE_TRAIT_SEES_ADDRESSES && i < facts->argument_count; i++) {
        const struct yoke_memory *buffer = kernel->arguments[i].memory;
        if (!buffer || !yoke_facts_argument(facts, i)->escapes)
            continue;
        uint64_t address = 0;
        cl_int status = yoke_store_address(buffer->binding.store, yoke_host_node(), &address);
        if (status != CL_SUCCESS)
            return yoke_fail(status, "host: no room for a buffer of %llu bytes",
                             (unsigned long long)buffer->binding.store->size);
        yoke_space_add(&buffer->context->space, buffer->binding.store);
    }
    return CL_SUCCESS;
}

/* Its block is not set. */
static struct yoke_command *create_bare(struct yoke_queue *queue, struct yoke_routine *routine,
                                        cl_command_type type) {
    const struct yoke_kernel_facts *facts = routine->facts;
    size_t head =
        yoke_round_up(sizeof(struct yoke_ndrange) + facts->argument_count * sizeof(struct yoke_binding), 16);
    struct yoke_command *command =
        yoke_command_create(queue, type, facts->argument_count + 2,
                            head + facts->block_size + (facts->argument_count + 1) * sizeof(void *));
    if (!command)
        return NULL;
    /* The routine, not the kernel: a program can be rebuilt as soon as its kernels are released. */
    yoke_command_keep(command, routine);
    command->conclude = conclude;
    struct yoke_ndrange *ndrange = command->subject;
    *ndrange = (struct yoke_ndrange){.routine = routine};
    char *block = (char *)ndrange + head;
    command->launch = (struct yoke_launch){.history = routine->history,
                                           .facts = facts,
                                           .block = (struct yoke_launch_record *)block,
                                           .bindings = ndrange->bindings,
                                           .tenant = queue->context->serial,
                                           .members = queue->device->members,
                                           .engine = queue->device->engine,
                                           .reached = (struct yoke_store **)(block + facts->block_size),
                                           .load = load,
                                           .find_loaded = find_loaded};
    yoke_launch_init(&command->launch);
    return command;
}

struct yoke_ndrange *yoke_ndrange_of(const struct yoke_command *command) {
    return command->conclude == conclude ? command->subject : NULL;
}

struct yoke_command *yoke_ndrange_create_like(const struct yoke_command *like, struct yoke_routine *routine) {
    struct yoke_command *command = create_bare(like->event->queue, routine, like->event->type);
    if (!command)
        return NULL;
    struct yoke_launch_record *record = memset((void *)command->launch.block, 0, routine->facts->block_size);
    *record = *like->launch.block;
    memset(((struct yoke_ndrange *)command->subject)->bindings, 0,
           routine->facts->argument_count * sizeof(struct yoke_binding));
    command->launch.local_size = like->launch.local_size;
    return command;
}

static struct yoke_command *create(struct yoke_queue *queue, const struct yoke_kernel *kernel,
                                   const struct yoke_range_shape *shape, cl_command_type type,
                                   struct yoke_routine *routine) {
    const struct yoke_kernel_facts *facts = routine->facts;
    struct yoke_command *command = create_bare(queue, routine, type);
    if (!command)
        return NULL;
    struct yoke_ndrange *ndrange = command->subject;
    char *block = memcpy((void *)command->launch.block, kernel->block, facts->block_size);
    struct yoke_store **stores = (struct yoke_store **)command->launch.reached;
    command->launch.local_size = yoke_kernel_place_locals(kernel, block);
    write_record((struct yoke_launch_record *)block, shape, &ndrange->variant);
    ndrange->variant |= yoke_bind_arguments(command, kernel) >= YOKE_NARROW_LIMIT ? YOKE_VARIANT_WIDE : 0;
    if (facts->traits & YOKE_TRAIT_USES_VARIABLES) {
        struct yoke_variable_block *variables = yoke_kernel_entry(kernel, queue->device)->variables;
        yoke_command_keep(command, variables);
        stores[command->launch.reached_count++] = variables->store;
        ((struct yoke_launch_record *)block)->variables = (uintptr_t)variables->pages;
    }
    ndrange->variant |= are_apart(&command->launch) ? YOKE_VARIANT_APART : 0;
    settle_maths(command, kernel);
    yoke_members unprepared =
        command->launch.members & ~yoke_first_to_start(command->launch.members) & ~routine->posted;
    if (unprepared && !routine->first_ns)
        yoke_routine_expect(
            routine, command->launch.members,
            1 + (uint64_t)fmin(yoke_guess_alone_ns(&command->launch, yoke_first_member(unprepared)),
                               (double)INT64_MAX));
    atomic_store_explicit(&routine->latest, command, memory_order_relaxed);
    command->launch.loaded = yoke_routine_loaded(routine, ndrange->variant, command->launch.members);
    return command;
}

cl_int yoke_ndrange_create(struct yoke_queue *queue, struct yoke_kernel *kernel,
                           struct yoke_range_shape shape, cl_command_type type,
                           struct yoke_command **out_command) {
    struct yoke_routine *routine = yoke_kernel_routine(kernel, queue->device);
    const struct yoke_kernel_facts *facts = routine->facts;
    cl_int status = yoke_kernel_check_local_memory(kernel, queue->device);
    if (status != CL_SUCCESS)
        return status;
    bool is_chosen = !shape.local[0];
    yoke_choose_local_size(&queue->device->caps, &shape);

    status = note_escapes(kernel, facts);
    struct yoke_command *command = status == CL_SUCCESS ? create(queue, kernel, &shape, type, routine) : NULL;
    if (!command)
        return status == CL_SUCCESS ? CL_OUT_OF_HOST_MEMORY : status;
    bool needs_twin = false;
    if (yoke_machine.settings->check != YOKE_CHECK_OFF)
        status = yoke_checks_examine(command, &needs_twin);
    if (status == CL_SUCCESS && needs_twin) {
        yoke_command_destroy(command);
        if (!(command = create(queue, kernel, &shape, type, routine->checks.twin)))
            return CL_OUT_OF_HOST_MEMORY;
        status = yoke_checks_equip(command, kernel) ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY;
    } else if (status == CL_SUCCESS && facts->traits & YOKE_TRAIT_PRINTS) {
        command->launch.printed = yoke_print_buffer_create(command->launch.members);
        status = command->launch.printed ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY;
    }
    if (status != CL_SUCCESS) {
        yoke_command_destroy(command);
        return status;
    }
    command->runs_alone = command->launch.printed;
    if (*yoke_machine.settings->journal)
        yoke_journal_note(routine, &shape, is_chosen);
    *out_command = command;
    return CL_SUCCESS;
}
