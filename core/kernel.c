#include "core/kernel.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/arithmetic.h"
#include "core/base/lock.h"

static void destroy(struct yoke_object *object) {
    struct yoke_kernel *kernel = (struct yoke_kernel *)object;
    kernel->program->kernel_count--;
    yoke_release(kernel->program);
    free(kernel->arguments);
    free(kernel->block);
    free(kernel);
}

static bool take_same_arguments(const struct yoke_kernel_facts *a, const struct yoke_kernel_facts *b) {
    bool same = a->argument_count == b->argument_count && a->declared_count == b->declared_count;
    for (uint32_t i = 0; same && i < a->argument_count; i++) {
        const struct yoke_argument_facts *one = yoke_facts_argument(a, i);
        const struct yoke_argument_facts *other = yoke_facts_argument(b, i);
        same = one->kind == other->kind && one->offset == other->offset && one->size == other->size;
    }
    return same;
}

static cl_int find_routines_locked(struct yoke_kernel *kernel, const char *name) {
    const struct yoke_program *program = kernel->program;
    bool is_built = false;
    bool differs = false;
    for (unsigned i = 0; i < program->entry_count; i++) {
        const struct yoke_build *build = program->entries[i].build;
        if (program->entries[i].is_building || !yoke_build_is_executable(build))
            continue;
        is_built = true;
        struct yoke_routine *routine = kernel->routines[i] = yoke_build_find(build, name);
        if (routine && !kernel->facts) {
            kernel->facts = routine->facts;
            kernel->has_argument_info =
                build->is_from_source && routine->facts->traits & YOKE_TRAIT_ARGUMENT_INFO;
        }
        differs |= !routine || !take_same_arguments(kernel->facts, routine->facts);
    }
    if (!kernel->facts)
        return is_built ? CL_INVALID_KERNEL_NAME : CL_INVALID_PROGRAM_EXECUTABLE;
    return differs ? CL_INVALID_KERNEL_DEFINITION : CL_SUCCESS;
}

static bool make_room_for_arguments(struct yoke_kernel *kernel) {
    kernel->arguments = calloc(kernel->facts->argument_count + 1, sizeof *kernel->arguments);
    kernel->block = calloc(1, kernel->facts->block_size);
    return kernel->arguments && kernel->block;
}

cl_int yoke_kernel_create(struct yoke_program *program, const char *name, struct yoke_kernel **out_kernel) {
    struct yoke_kernel *kernel = calloc(1, sizeof *kernel + program->entry_count * sizeof(void *));
    if (!kernel)
        return CL_OUT_OF_HOST_MEMORY;
    yoke_object_init(&kernel->object, YOKE_KERNEL, destroy);
    kernel->program = yoke_retain(program);
    yoke_lock(&program->lock, YOKE_OBJECT_LOCK);
    program->kernel_count++;
    cl_int status = find_routines_locked(kernel, name);
    yoke_unlock(&program->lock, YOKE_OBJECT_LOCK);
    if (status == CL_SUCCESS && !make_room_for_arguments(kernel))
        status = CL_OUT_OF_HOST_MEMORY;
    if (status != CL_SUCCESS) {
        destroy(&kernel->object);
        return status;
    }
    for (unsigned i = 0; i < program->entry_count; i++)
        if (kernel->routines[i])
            yoke_routine_prepare(kernel->routines[i], program->entries[i].device->members);
    *out_kernel = kernel;
    return CL_SUCCESS;
}

void yoke_kernel_await(const struct yoke_kernel *kernel) {
    for (unsigned i = 0; i < kernel->program->entry_count; i++) {
        const struct yoke_program_entry *entry = &kernel->program->entries[i];
        /* Some programs create every kernel of a library, and a CPU's code takes longest to make. */
        if (kernel->routines[i] &&
            (entry->device->members & yoke_machine.gpus || !yoke_build_is_library_sized(entry->build)))
            yoke_routine_await(kernel->routines[i], entry->device->members);
    }
}

cl_int yoke_kernel_clone(const struct yoke_kernel *source, struct yoke_kernel **out_kernel) {
    size_t size = sizeof *source + source->program->entry_count * sizeof(void *);
    struct yoke_kernel *kernel = calloc(1, size);
    if (!kernel)
        return CL_OUT_OF_HOST_MEMORY;
    yoke_object_init(&kernel->object, YOKE_KERNEL, destroy);
    kernel->program = yoke_retain(source->program);
    kernel->program->kernel_count++; /* No lock: the source already keeps it from being rebuilt. */
    kernel->facts = source->facts;
    kernel->has_argument_info = source->has_argument_info;
    memcpy((void *)kernel->routines, (const void *)source->routines, size - sizeof *source);
    if (!make_room_for_arguments(kernel)) {
        destroy(&kernel->object);
        return CL_OUT_OF_HOST_MEMORY;
    }
    memcpy(kernel->arguments, source->arguments, kernel->facts->argument_count * sizeof *source->arguments);
    memcpy(kernel->block, source->block, kernel->facts->block_size);
    *out_kernel = kernel;
    return CL_SUCCESS;
}

const struct yoke_program_entry *yoke_kernel_entry(const struct yoke_kernel *kernel,
                                                   const struct yoke_cl_device *device) {
    const struct yoke_program_entry *entry = NULL;
    for (; device && !entry; device = device->parent)
        entry = yoke_program_entry(kernel->program, device);
    return entry;
}

struct yoke_routine *yoke_kernel_routine(const struct yoke_kernel *kernel,
                                         const struct yoke_cl_device *device) {
    const struct yoke_program_entry *entry = yoke_kernel_entry(kernel, device);
    return entry ? kernel->routines[entry - kernel->program->entries] : NULL;
}

uint64_t yoke_kernel_place_locals(const struct yoke_kernel *kernel, char *block) {
    uint64_t total = 0;
    for (uint32_t i = 0; i < kernel->facts->argument_count; i++) {
        /* Capped, so that the sum cannot wrap; anything near the cap is refused. */
        uint64_t size = yoke_min(kernel->arguments[i].local_size, UINT32_MAX);
        if (!size)
            continue;
        /* An array's size is a multiple of its elements' alignment, so this wastes no more than it must. */
        total = yoke_round_up(total, yoke_max(yoke_min(size & -size, YOKE_LOCAL_ALIGNMENT), 16));
        if (block)
            memcpy(block + yoke_facts_argument(kernel->facts, i)->offset, &total, sizeof total);
        total += size;
    }
    return total;
}

cl_int yoke_kernel_check_local_memory(const struct yoke_kernel *kernel, const struct yoke_cl_device *device) {
    const struct yoke_kernel_facts *facts = yoke_kernel_routine(kernel, device)->facts;
    uint64_t size = facts->local_size + yoke_kernel_place_locals(kernel, NULL);
    if (size <= device->caps.local_memory_size)
        return CL_SUCCESS;
    return yoke_fail(CL_OUT_OF_RESOURCES,
                     "the kernel %.200s needs %llu bytes of local memory, and the device has %llu",
                     yoke_facts_text(facts, facts->name), (unsigned long long)size,
                     (unsigned long long)device->caps.local_memory_size);
}
