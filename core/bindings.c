#include "core/bindings.h"

#include <string.h>

#include "core/base/arithmetic.h"
#include "core/svm.h"
#include "scheduler/footprint/evaluator.h"

static char *slot_of(const struct yoke_launch *launch, uint32_t argument) {
    return (char *)launch->block + yoke_facts_argument(launch->facts, argument)->offset;
}

/* NULL for any other kind of argument. */
static const char *take_pointer(const struct yoke_launch *launch, const struct yoke_kernel *kernel,
                                uint32_t index) {
    const struct yoke_argument_facts *facts = yoke_facts_argument(launch->facts, index);
    const char *pointer = kernel->arguments[index].pointer;
    if (index < launch->facts->declared_count)
        return pointer;
    uint32_t offset = yoke_facts_argument(launch->facts, facts->holder)->offset + facts->held_at;
    memcpy((void *)&pointer, kernel->block + offset, sizeof pointer);
    /* Hot code is made for the words that launches have in common, which an address must not be among. */
    if (facts->is_moved)
        memset((char *)launch->block + offset, 0, sizeof pointer);
    return pointer;
}

/* Footprints end at an argument's start, so a binding in the middle of an allocation holds nothing before it.
 */
static bool may_look_back(const struct yoke_launch *launch, uint32_t argument) {
    struct yoke_box box = {0};
    memcpy(box.count, launch->block->group_count, sizeof box.count);
    if (!yoke_product(box.count))
        return false;
    struct yoke_evaluator evaluator;
    bool may = !yoke_evaluator_init(&evaluator, launch->facts, launch->block, &box);
    const struct yoke_access *accesses = yoke_facts_at(launch->facts, launch->facts->accesses);
    for (uint32_t i = 0; !may && i < launch->facts->access_count; i++) {
        struct yoke_linear offset;
        may = accesses[i].argument == argument && yoke_evaluator_assume(&evaluator, accesses[i].guard) &&
              (!yoke_evaluator_read(&evaluator, accesses[i].offset, true, &offset) || offset.bounds.low < 0);
    }
    yoke_evaluator_finish(&evaluator);
    return may;
}

/* Returns the memory that it names, retained, or NULL. A pointer is left in the block. */
static struct yoke_memory *bind(struct yoke_command *command, const struct yoke_kernel *kernel,
                                uint32_t index) {
    struct yoke_binding *binding = &yoke_ndrange_of(command)->bindings[index];
    const char *pointer = take_pointer(&command->launch, kernel, index);
    struct yoke_memory *memory = pointer ? yoke_svm_find(kernel->program->context, pointer)
                                         : yoke_retain(kernel->arguments[index].memory);
    /* The end of an array is compared with pointers into it. Allocations are never adjacent. */
    if (pointer && !memory)
        memory = yoke_svm_find(kernel->program->context, pointer - 1);
    uint64_t skipped = pointer && memory ? yoke_svm_offset(memory, pointer) : 0;
    *binding = memory ? (struct yoke_binding){memory->binding.store, memory->binding.offset + skipped,
                                              memory->binding.size - skipped}
                      : (struct yoke_binding){0};
    if (pointer && !memory)
        memcpy(slot_of(&command->launch, index), (const void *)&pointer, sizeof pointer);
    return memory;
}

/* Members that share the host's memory find a store there however it is bound. */
static bool is_needed_in_place(const struct yoke_command *command, uint32_t index) {
    const struct yoke_launch *launch = &command->launch;
    const struct yoke_binding *binding = &launch->bindings[index];
    if (!binding->store || !binding->store->tenancy.space)
        return false;
    return (binding->store->stays_on_host && launch->members & ~yoke_machine.on_host) || !binding->size ||
           (binding->offset != yoke_ndrange_memory(command, index)->binding.offset &&
            may_look_back(launch, index));
}

static bool is_reached(const struct yoke_launch *launch, const struct yoke_store *store) {
    for (size_t i = 0; i < launch->reached_count; i++)
        if (launch->reached[i] == store)
            return true;
    return false;
}

uint64_t yoke_bind_arguments(struct yoke_command *command, const struct yoke_kernel *kernel) {
    struct yoke_launch *launch = &command->launch;
    bool visits = launch->facts->traits & YOKE_TRAIT_SEES_ADDRESSES;
    uint64_t largest_size = 0;
    for (uint32_t i = 0; i < launch->facts->argument_count; i++) {
        struct yoke_memory *memory = bind(command, kernel, i);
        yoke_command_adopt(command, memory);
        largest_size = yoke_max(largest_size, memory ? memory->binding.size : 0);
        /* Such a pointer may be the address of a buffer that an earlier kernel has left in memory. */
        visits |= yoke_is_stray(launch, i);
        if (!is_reached(launch, launch->bindings[i].store) && is_needed_in_place(command, i)) {
            ((struct yoke_store **)launch->reached)[launch->reached_count++] = launch->bindings[i].store;
            /* Only a visit opens the program's view. */
            visits |= launch->bindings[i].store->paging != NULL;
        }
    }
    if (visits)
        yoke_visit_begin(&launch->visit, &kernel->program->context->space);
    for (uint32_t i = 0; yoke_works_in_place(launch) && i < launch->facts->argument_count; i++) {
        struct yoke_binding *binding = &yoke_ndrange_of(command)->bindings[i];
        if (!binding->store || !(launch->visit.space ? binding->store->tenancy.space != NULL
                                                     : is_reached(launch, binding->store)))
            continue;
        uint64_t address = yoke_store_address_in_place(binding->store) + binding->offset;
        memcpy(slot_of(launch, i), &address, sizeof address);
        *binding = (struct yoke_binding){0};
    }
    if (!launch->visit.space)
        return largest_size;
    launch->reached_count = 0;
    return yoke_max(largest_size, launch->visit.space->largest_size);
}
