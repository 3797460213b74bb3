#include <string.h>

#include "api/api.h"

#include "core/base/lock.h"

static cl_int answer_per_device(struct yoke_info query, struct yoke_program *program, cl_program_info name) {
    struct yoke_bytes answer = {0};
    for (const struct yoke_program_entry *entry = program->entries;
         entry < program->entries + program->entry_count; entry++) {
        struct yoke_build *build = yoke_program_build_of(program, entry);
        yoke_put_number(&answer, name == CL_PROGRAM_DEVICES ? (uintptr_t)entry->device
                                 : build                    ? build->binary.size
                                                            : 0);
        yoke_release(build);
    }
    return yoke_answer_built(query, &answer);
}

/* Here the program's array says where to write, and is not itself written. */
static cl_int answer_binaries(struct yoke_info query, struct yoke_program *program) {
    size_t size = program->entry_count * sizeof(unsigned char *);
    if (query.value && query.room < size)
        return CL_INVALID_VALUE;
    unsigned char **destinations = (unsigned char **)query.value;
    for (unsigned i = 0; destinations && i < program->entry_count; i++) {
        struct yoke_build *build = yoke_program_build_of(program, &program->entries[i]);
        if (destinations[i] && build && build->binary.size)
            memcpy(destinations[i], build->binary.data, build->binary.size);
        if (destinations[i] && build && build->is_from_source && build->routine_count)
            yoke_source_remember(build->routines[0]->source, build->code);
        yoke_release(build);
    }
    return yoke_answer((struct yoke_info){.out_size = query.out_size}, NULL, size);
}

static cl_int answer_kernels(struct yoke_info query, struct yoke_program *program, cl_program_info name) {
    struct yoke_build *build = yoke_program_executable(program);
    if (!build)
        return CL_INVALID_PROGRAM_EXECUTABLE;
    struct yoke_bytes answer = {0};
    if (name == CL_PROGRAM_NUM_KERNELS) {
        yoke_put_number(&answer, build->routine_count);
    } else {
        for (size_t i = 0; i < build->routine_count; i++)
            yoke_bytes_print(&answer, "%s%s", i ? ";" : "",
                             yoke_facts_text(build->routines[i]->facts, build->routines[i]->facts->name));
        yoke_bytes_append(&answer, "", 1);
    }
    yoke_release(build);
    return yoke_answer_built(query, &answer);
}

cl_int clGetProgramInfo(cl_program handle, cl_program_info name, size_t room, void *value, size_t *out_size) {
    struct yoke_info query = {room, value, out_size};
    struct yoke_program *program = yoke_program_from_handle(handle);
    if (!program)
        return CL_INVALID_PROGRAM;
    switch (name) {
    case CL_PROGRAM_REFERENCE_COUNT: return yoke_answer_uint(query, program->object.references);
    case CL_PROGRAM_CONTEXT: return yoke_answer_pointer(query, program->context);
    case CL_PROGRAM_NUM_DEVICES: return yoke_answer_uint(query, program->entry_count);
    case CL_PROGRAM_SOURCE: return yoke_answer_text(query, program->source.data);
    case CL_PROGRAM_IL: return yoke_answer(query, program->il.data, program->il.size);
    case CL_PROGRAM_DEVICES:
    case CL_PROGRAM_BINARY_SIZES: return answer_per_device(query, program, name);
    case CL_PROGRAM_BINARIES: return answer_binaries(query, program);
    case CL_PROGRAM_NUM_KERNELS:
    case CL_PROGRAM_KERNEL_NAMES: return answer_kernels(query, program, name);
    case CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT:
    case CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT: return yoke_answer_uint(query, CL_FALSE);
    default: return CL_INVALID_VALUE;
    }
}

static cl_int answer_build(struct yoke_info query, const struct yoke_build *build, bool is_building,
                           cl_program_build_info name) {
    switch (name) {
    case CL_PROGRAM_BUILD_STATUS:
        return yoke_answer_int(query, is_building ? CL_BUILD_IN_PROGRESS : build->status);
    case CL_PROGRAM_BUILD_OPTIONS: return yoke_answer_text(query, build->options.data);
    case CL_PROGRAM_BUILD_LOG: return yoke_answer_text(query, build->log.data);
    case CL_PROGRAM_BINARY_TYPE:
        return yoke_answer_uint(query,
                                build->status == CL_BUILD_ERROR ? CL_PROGRAM_BINARY_TYPE_NONE : build->type);
    case CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE:
        return yoke_answer_ulong(
            query, build->variables.size ? ((const struct yoke_variables *)build->variables.data)->size : 0);
    default: return CL_INVALID_VALUE;
    }
}

cl_int clGetProgramBuildInfo(cl_program handle, cl_device_id device, cl_program_build_info name, size_t room,
                             void *value, size_t *out_size) {
    static const struct yoke_build none = {.status = CL_BUILD_NONE};
    struct yoke_program *program = yoke_program_from_handle(handle);
    if (!program)
        return CL_INVALID_PROGRAM;
    const struct yoke_program_entry *entry = yoke_program_entry(program, device);
    if (!entry)
        return CL_INVALID_DEVICE;
    yoke_lock(&program->lock, YOKE_OBJECT_LOCK);
    cl_int status = answer_build((struct yoke_info){room, value, out_size},
                                 entry->build ? entry->build : &none, entry->is_building, name);
    yoke_unlock(&program->lock, YOKE_OBJECT_LOCK);
    return status;
}
