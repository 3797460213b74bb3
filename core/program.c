#include "core/program.h"

#include <stdlib.h>

#include "core/base/lock.h"
#include "core/platform.h"

static void destroy(struct yoke_object *object) {
    struct yoke_program *program = (struct yoke_program *)object;
    for (unsigned i = 0; i < program->entry_count; i++) {
        yoke_release(program->entries[i].build);
        yoke_release(program->entries[i].variables);
    }
    yoke_bytes_finish(&program->source);
    yoke_bytes_finish(&program->il);
    yoke_bytes_finish(&program->constants);
    yoke_release(program->context);
    free(program);
}

struct yoke_program *yoke_program_create(struct yoke_context *context, struct yoke_device_list devices) {
    if (!devices.count)
        devices = (struct yoke_device_list){context->devices, context->device_count};
    struct yoke_program *program = calloc(1, sizeof *program + devices.count * sizeof *program->entries);
    if (!program)
        return NULL;
    yoke_object_init(&program->object, YOKE_PROGRAM, destroy);
    program->context = yoke_retain(context);
    for (size_t i = 0; i < devices.count; i++)
        if (!yoke_program_entry(program, devices.devices[i]))
            program->entries[program->entry_count++].device = devices.devices[i];
    return program;
}

struct yoke_program_entry *yoke_program_entry(struct yoke_program *program, const void *device) {
    for (unsigned i = 0; i < program->entry_count; i++)
        if (program->entries[i].device == device)
            return &program->entries[i];
    return NULL;
}

struct yoke_build *yoke_program_build_of(struct yoke_program *program,
                                         const struct yoke_program_entry *entry) {
    yoke_lock(&program->lock, YOKE_OBJECT_LOCK);
    struct yoke_build *build = yoke_retain(entry->build);
    yoke_unlock(&program->lock, YOKE_OBJECT_LOCK);
    return build;
}

struct yoke_build *yoke_program_executable(struct yoke_program *program) {
    for (unsigned i = 0; i < program->entry_count; i++) {
        struct yoke_build *build = yoke_program_build_of(program, &program->entries[i]);
        if (yoke_build_is_executable(build))
            return build;
        yoke_release(build);
    }
    return NULL;
}

bool yoke_program_specialise(struct yoke_program *program, uint32_t id, struct yoke_slice value) {
    struct yoke_bytes next = {0};
    yoke_put_number(&next, id);
    yoke_put_field(&next, value);
    yoke_lock(&program->lock, YOKE_OBJECT_LOCK);
    struct yoke_slice rest = yoke_slice_of(&program->constants);
    for (uint64_t other = 0; yoke_take_number(&rest, &other) && yoke_take_field(&rest, &value);) {
        if (other == id)
            continue;
        yoke_put_number(&next, other);
        yoke_put_field(&next, value);
    }
    bool is_set = !next.failed;
    yoke_bytes_finish(is_set ? &program->constants : &next);
    if (is_set)
        program->constants = next;
    yoke_unlock(&program->lock, YOKE_OBJECT_LOCK);
    return is_set;
}

struct yoke_build *yoke_program_translate(struct yoke_program *program, cl_program_binary_type type,
                                          const char *options) {
    struct yoke_bytes constants = {0};
    yoke_lock(&program->lock, YOKE_OBJECT_LOCK);
    yoke_bytes_append(&constants, program->constants.data, program->constants.size);
    yoke_unlock(&program->lock, YOKE_OBJECT_LOCK);
    struct yoke_build *build = constants.failed ? NULL
                                                : yoke_build_translate(type, yoke_slice_of(&program->il),
                                                                       yoke_slice_of(&constants), options);
    yoke_bytes_finish(&constants);
    return build;
}

/* A device stands for its sub-devices too. */
static bool is_listed(struct yoke_device_list devices, const struct yoke_program_entry *entry) {
    for (size_t i = 0; i < devices.count; i++)
        for (const struct yoke_cl_device *device = entry->device; device; device = device->parent)
            if (devices.devices[i] == device)
                return true;
    return !devices.count;
}

static bool begin_building(struct yoke_program *program, struct yoke_device_list devices) {
    yoke_lock(&program->lock, YOKE_OBJECT_LOCK);
    bool is_free = !program->kernel_count;
    for (unsigned i = 0; i < program->entry_count; i++)
        is_free &= !(program->entries[i].is_building && is_listed(devices, &program->entries[i]));
    for (unsigned i = 0; is_free && i < program->entry_count; i++)
        program->entries[i].is_building |= is_listed(devices, &program->entries[i]);
    yoke_unlock(&program->lock, YOKE_OBJECT_LOCK);
    return is_free;
}

/* Consumes `build` and `variables`; if there is no build the entry keeps what it had. */
static void end_building(struct yoke_program *program, struct yoke_program_entry *entry,
                         struct yoke_build *build, struct yoke_variable_block *variables) {
    for (size_t i = 0; build && !yoke_build_is_library_sized(build) && i < build->routine_count; i++)
        yoke_routine_prepare(build->routines[i], entry->device->members);
    yoke_lock(&program->lock, YOKE_OBJECT_LOCK);
    struct yoke_program_entry previous = {0};
    if (build) {
        previous = *entry;
        entry->build = build;
        entry->variables = variables;
    }
    entry->is_building = false;
    yoke_unlock(&program->lock, YOKE_OBJECT_LOCK);
    yoke_release(previous.build);
    yoke_release(previous.variables);
}

cl_int yoke_program_rebuild(struct yoke_program *program, struct yoke_device_list devices,
                            yoke_builder *builder, void *context, bool is_shared, cl_int on_bad_options,
                            cl_int on_failure) {
    if (yoke_is_forked())
        return yoke_refuse_if_forked();
    if (!begin_building(program, devices))
        return CL_INVALID_OPERATION;
    cl_int status = CL_SUCCESS;
    struct yoke_build *shared = NULL;
    for (struct yoke_program_entry *entry = program->entries; entry < program->entries + program->entry_count;
         entry++) {
        if (!is_listed(devices, entry))
            continue;
        struct yoke_build *build = shared ? yoke_retain(shared) : builder(context, entry, entry->build);
        if (is_shared && !shared)
            shared = yoke_retain(build);
        if (!(entry->device->members & yoke_machine.gpus))
            build = yoke_build_without_gpu(build);
        struct yoke_variable_block *variables = NULL;
        if (build && build->variables.size &&
            !(variables = yoke_variable_block_create(yoke_slice_of(&build->variables)))) {
            yoke_release(build);
            build = NULL;
        }
        if (!build)
            status = CL_OUT_OF_HOST_MEMORY;
        else if (build->status == CL_BUILD_ERROR)
            status = build->has_bad_options ? on_bad_options : on_failure;
        end_building(program, entry, build, variables);
    }
    yoke_release(shared);
    return status;
}
