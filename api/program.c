/* Creating, building, compiling and linking programs. Each is done by the time its call returns. */
#include <stdlib.h>
#include <string.h>

#include "api/api.h"
#include "core/binary.h"
#include "core/il.h"

typedef void(CL_CALLBACK *program_callback)(cl_program, void *);

static struct yoke_device_list list_of(cl_uint count, const cl_device_id *devices) {
    return (struct yoke_device_list){(struct yoke_cl_device *const *)devices, count};
}

static cl_int check_devices(const struct yoke_context *context, cl_uint count, const cl_device_id *devices) {
    if (!context)
        return CL_INVALID_CONTEXT;
    if (!count != !devices)
        return CL_INVALID_VALUE;
    for (cl_uint i = 0; i < count; i++)
        if (yoke_context_index_of(context, devices[i]) < 0)
            return CL_INVALID_DEVICE;
    return CL_SUCCESS;
}

cl_program clCreateProgramWithSource(cl_context handle, cl_uint count, const char **texts,
                                     const size_t *lengths, cl_int *out_status) {
    YOKE_ACCOUNT_CALL(YOKE_IN_HOST);
    struct yoke_context *context = yoke_context_from_handle(handle);
    cl_int status = !context ? CL_INVALID_CONTEXT : count && texts ? CL_SUCCESS : CL_INVALID_VALUE;
    for (cl_uint i = 0; status == CL_SUCCESS && i < count; i++)
        status = texts[i] ? CL_SUCCESS : CL_INVALID_VALUE;
    if (status != CL_SUCCESS)
        return yoke_return(NULL, status, out_status);
    struct yoke_program *program = yoke_program_create(context, list_of(0, NULL));
    for (cl_uint i = 0; program && i < count; i++) {
        size_t length = lengths && lengths[i] ? lengths[i] : strlen(texts[i]);
        while (length && !texts[i][length - 1]) /* A counted NUL. */
            length--;
        yoke_bytes_append(&program->source, texts[i], length);
    }
    if (program && program->source.failed) {
        yoke_release(program);
        program = NULL;
    }
    return yoke_return_created(program, out_status);
}

cl_program clCreateProgramWithIL(cl_context handle, const void *il, size_t size, cl_int *out_status) {
    YOKE_ACCOUNT_CALL(YOKE_IN_HOST);
    struct yoke_context *context = yoke_context_from_handle(handle);
    if (!context || !il || !size)
        return yoke_return(NULL, context ? CL_INVALID_VALUE : CL_INVALID_CONTEXT, out_status);
    /* Any other damage is left to the build, which has a log to tell of it. */
    if (!yoke_is_il((struct yoke_slice){il, size})) {
        yoke_log(YOKE_LOG_ERROR, "clCreateProgramWithIL was given %zu bytes that are not SPIR-V", size);
        return yoke_return(NULL, CL_INVALID_VALUE, out_status);
    }
    struct yoke_program *program = yoke_program_create(context, list_of(0, NULL));
    if (program)
        yoke_bytes_append(&program->il, il, size);
    if (program && program->il.failed) {
        yoke_release(program);
        program = NULL;
    }
    return yoke_return_created(program, out_status);
}

cl_int clSetProgramSpecializationConstant(cl_program handle, cl_uint id, size_t size, const void *value) {
    struct yoke_program *program = yoke_program_from_handle(handle);
    if (!program || !program->il.data)
        return CL_INVALID_PROGRAM;
    size_t own_size = yoke_il_constant_size(yoke_slice_of(&program->il), id);
    if (!own_size || !value || size != own_size)
        return own_size ? CL_INVALID_VALUE : CL_INVALID_SPEC_ID;
    return yoke_program_specialise(program, id, (struct yoke_slice){value, size}) ? CL_SUCCESS
                                                                                  : CL_OUT_OF_HOST_MEMORY;
}

static cl_int check_binary(const unsigned char *binary, size_t length) {
    if (!binary || !length)
        return CL_INVALID_VALUE;
    cl_program_binary_type type = 0;
    struct yoke_slice object;
    const char *flaw = yoke_binary_read((struct yoke_slice){(const char *)binary, length}, &type, &object);
    /* Only a warning: programs that cache binaries expect this now and then, and build from source again. */
    if (flaw)
        yoke_log(YOKE_LOG_WARN, "a program binary cannot be used: %s", flaw);
    return flaw ? CL_INVALID_BINARY : CL_SUCCESS;
}

cl_program clCreateProgramWithBinary(cl_context handle, cl_uint count, const cl_device_id *devices,
                                     const size_t *lengths, const unsigned char **binaries,
                                     cl_int *out_binary_status, cl_int *out_status) {
    YOKE_ACCOUNT_CALL(YOKE_IN_HOST);
    struct yoke_context *context = yoke_context_from_handle(handle);
    cl_int status = check_devices(context, count, devices);
    if (status != CL_SUCCESS || !count || !lengths || !binaries)
        return yoke_return(NULL, status != CL_SUCCESS ? status : CL_INVALID_VALUE, out_status);
    for (cl_uint i = 0; i < count; i++) {
        cl_int own = check_binary(binaries[i], lengths[i]);
        status = status == CL_SUCCESS || own == CL_INVALID_VALUE ? own : status;
        if (out_binary_status)
            out_binary_status[i] = own;
    }
    if (status != CL_SUCCESS)
        return yoke_return(NULL, status, out_status);
    struct yoke_program *program = yoke_program_create(context, list_of(count, devices));
    for (cl_uint i = 0; program && i < count; i++) {
        struct yoke_program_entry *entry = yoke_program_entry(program, devices[i]);
        if (!entry->build && !(entry->build = yoke_build_from_binary(
                                   (struct yoke_slice){(const char *)binaries[i], lengths[i]}))) {
            yoke_release(program);
            program = NULL;
        }
    }
    return yoke_return_created(program, out_status);
}

/* No device has built-in kernels, so no name is valid. */
cl_program clCreateProgramWithBuiltInKernels(cl_context handle, cl_uint count, const cl_device_id *devices,
                                             const char *names, cl_int *out_status) {
    (void)names;
    cl_int status = check_devices(yoke_context_from_handle(handle), count, devices);
    return yoke_return(NULL, status != CL_SUCCESS ? status : CL_INVALID_VALUE, out_status);
}

YOKE_COUNTED(Program, cl_program, YOKE_PROGRAM, CL_INVALID_PROGRAM)

/* One call of clBuildProgram, clCompileProgram or clLinkProgram. */
struct job {
    struct yoke_program *program;
    const char *options;
    program_callback notify;
    void *user_data;
    struct yoke_header *headers;
    struct yoke_program *const *inputs;
    size_t count; /* Of either. */
};

static cl_int check_job(const struct job *job, cl_uint count, const cl_device_id *devices) {
    if (!job->program)
        return CL_INVALID_PROGRAM;
    if (!count != !devices || (job->user_data && !job->notify))
        return CL_INVALID_VALUE;
    for (cl_uint i = 0; i < count; i++)
        if (!yoke_program_entry(job->program, devices[i]))
            return CL_INVALID_DEVICE;
    return CL_SUCCESS;
}

static cl_int conclude(const struct job *job, cl_int status) {
    YOKE_ACCOUNT(YOKE_IN_PROGRAM);
    if (job->notify && status != CL_INVALID_OPERATION)
        job->notify((cl_program)job->program, job->user_data);
    return status;
}

static struct yoke_build *build_one(void *context, struct yoke_program_entry *entry,
                                    struct yoke_build *previous) {
    (void)entry;
    const struct job *job = context;
    if (job->program->il.data)
        return yoke_program_translate(job->program, CL_PROGRAM_BINARY_TYPE_EXECUTABLE, job->options);
    return yoke_build_executable(yoke_slice_of(&job->program->source),
                                 job->program->source.data ? NULL : previous, job->options);
}

cl_int clBuildProgram(cl_program handle, cl_uint count, const cl_device_id *devices, const char *options,
                      program_callback notify, void *user_data) {
    YOKE_ACCOUNT_CALL(YOKE_IN_COMPILER);
    struct job job = {yoke_program_from_handle(handle), options, notify, .user_data = user_data};
    cl_int status = check_job(&job, count, devices);
    if (status != CL_SUCCESS)
        return status;
    if (job.program->is_linked)
        return CL_INVALID_OPERATION;
    return conclude(&job, yoke_program_rebuild(job.program, list_of(count, devices), build_one, &job,
                                               job.program->source.data || job.program->il.data,
                                               CL_INVALID_BUILD_OPTIONS, CL_BUILD_PROGRAM_FAILURE));
}

static struct yoke_build *compile_one(void *context, struct yoke_program_entry *entry,
                                      struct yoke_build *previous) {
    (void)entry;
    (void)previous;
    const struct job *job = context;
    if (job->program->il.data)
        return yoke_program_translate(job->program, CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT, job->options);
    return yoke_build_compile(yoke_slice_of(&job->program->source), job->options, job->headers, job->count);
}

static cl_int collect_headers(struct job *job, const cl_program *programs, const char **names) {
    if (!job->count != !programs || !job->count != !names)
        return CL_INVALID_VALUE;
    job->headers = calloc(job->count + 1, sizeof *job->headers);
    if (!job->headers)
        return CL_OUT_OF_HOST_MEMORY;
    for (size_t i = 0; i < job->count; i++) {
        const struct yoke_program *header = yoke_program_from_handle(programs[i]);
        if (!header || !names[i])
            return header ? CL_INVALID_VALUE : CL_INVALID_PROGRAM;
        job->headers[i] = (struct yoke_header){yoke_slice_of_text(names[i]), yoke_slice_of(&header->source)};
    }
    return CL_SUCCESS;
}

cl_int clCompileProgram(cl_program handle, cl_uint count, const cl_device_id *devices, const char *options,
                        cl_uint header_count, const cl_program *headers, const char **header_names,
                        program_callback notify, void *user_data) {
    YOKE_ACCOUNT_CALL(YOKE_IN_COMPILER);
    struct job job = {yoke_program_from_handle(handle), options, notify, user_data, .count = header_count};
    cl_int status = check_job(&job, count, devices);
    /* The specification has SPIR-V ignore the headers. */
    if (status == CL_SUCCESS && !job.program->il.data)
        status = collect_headers(&job, headers, header_names);
    if (status == CL_SUCCESS && !job.program->source.data && !job.program->il.data)
        status = CL_INVALID_OPERATION;
    if (status == CL_SUCCESS)
        status =
            conclude(&job, yoke_program_rebuild(job.program, list_of(count, devices), compile_one, &job, true,
                                                CL_INVALID_COMPILER_OPTIONS, CL_COMPILE_PROGRAM_FAILURE));
    free(job.headers);
    return status;
}

/* The input's object or library for a device. Retained, or NULL. */
static struct yoke_build *linkable(struct yoke_program *input, const struct yoke_cl_device *device) {
    const struct yoke_program_entry *entry = yoke_program_entry(input, device);
    struct yoke_build *build = entry ? yoke_program_build_of(input, entry) : NULL;
    if (build && (build->type == CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT ||
                  build->type == CL_PROGRAM_BINARY_TYPE_LIBRARY))
        return build;
    yoke_release(build);
    return NULL;
}

static struct yoke_build *link_one(void *context, struct yoke_program_entry *entry,
                                   struct yoke_build *previous) {
    (void)previous;
    const struct job *job = context;
    struct yoke_build **inputs = (struct yoke_build **)calloc(job->count, sizeof(void *));
    size_t count = 0;
    while (inputs && count < job->count && (inputs[count] = linkable(job->inputs[count], entry->device)))
        count++;
    struct yoke_build *build =
        inputs && count == job->count ? yoke_build_link(inputs, count, job->options) : NULL;
    while (count)
        yoke_release(inputs[--count]);
    free((void *)inputs);
    return build;
}

/* A device is linked for if every input has something for it, and skipped if none has. */
static cl_int choose_linked_devices(const struct job *job, struct yoke_bytes *out_devices) {
    for (unsigned i = 0; i < job->program->entry_count; i++) {
        size_t having = 0;
        for (size_t j = 0; j < job->count; j++) {
            struct yoke_build *build = linkable(job->inputs[j], job->program->entries[i].device);
            having += build != NULL;
            yoke_release(build);
        }
        if (having && having < job->count)
            return CL_INVALID_OPERATION;
        if (having)
            yoke_bytes_append(out_devices, (const void *)&job->program->entries[i].device, sizeof(void *));
    }
    return out_devices->failed ? CL_OUT_OF_HOST_MEMORY
           : out_devices->size ? CL_SUCCESS
                               : CL_INVALID_OPERATION;
}

cl_program clLinkProgram(cl_context handle, cl_uint count, const cl_device_id *devices, const char *options,
                         cl_uint input_count, const cl_program *inputs, program_callback notify,
                         void *user_data, cl_int *out_status) {
    YOKE_ACCOUNT_CALL(YOKE_IN_COMPILER);
    struct yoke_context *context = yoke_context_from_handle(handle);
    cl_int status = check_devices(context, count, devices);
    if (status == CL_SUCCESS && (!input_count || !inputs || (user_data && !notify)))
        status = CL_INVALID_VALUE;
    for (cl_uint i = 0; status == CL_SUCCESS && i < input_count; i++)
        status = yoke_program_from_handle(inputs[i]) ? CL_SUCCESS : CL_INVALID_PROGRAM;
    if (status != CL_SUCCESS)
        return yoke_return(NULL, status, out_status);
    struct job job = {yoke_program_create(context, list_of(count, devices)),
                      options,
                      notify,
                      user_data,
                      .inputs = (struct yoke_program *const *)inputs,
                      .count = input_count};
    if (!job.program)
        return yoke_return_created(NULL, out_status);
    job.program->is_linked = true;
    struct yoke_bytes linked = {0};
    status = choose_linked_devices(&job, &linked);
    if (status == CL_SUCCESS)
        status = yoke_program_rebuild(
            job.program, list_of((cl_uint)(linked.size / sizeof(void *)), (cl_device_id *)linked.data),
            link_one, &job, false, CL_INVALID_LINKER_OPTIONS, CL_LINK_PROGRAM_FAILURE);
    yoke_bytes_finish(&linked);
    /* A link that failed still gives a program, for its log. */
    if (status != CL_SUCCESS && status != CL_LINK_PROGRAM_FAILURE) {
        yoke_release(job.program);
        return yoke_return(NULL, status, out_status);
    }
    yoke_return(NULL, conclude(&job, status), out_status);
    return (cl_program)job.program;
}
