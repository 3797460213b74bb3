#include <string.h>

#include "api/api.h"
#include "core/image.h"

cl_kernel clCreateKernel(cl_program handle, const char *name, cl_int *out_status) {
    YOKE_ACCOUNT_CALL(YOKE_IN_HOST);
    struct yoke_program *program = yoke_program_from_handle(handle);
    struct yoke_kernel *kernel = NULL;
    cl_int status = !program ? CL_INVALID_PROGRAM
                    : name   ? yoke_kernel_create(program, name, &kernel)
                             : CL_INVALID_VALUE;
    if (status == CL_SUCCESS)
        yoke_kernel_await(kernel);
    return yoke_return(kernel, status, out_status);
}

static cl_int create_all(struct yoke_program *program, const struct yoke_build *build,
                         cl_kernel *out_kernels) {
    for (size_t i = 0; i < build->routine_count; i++) {
        const struct yoke_kernel_facts *facts = build->routines[i]->facts;
        struct yoke_kernel *kernel = NULL;
        cl_int status = yoke_kernel_create(program, yoke_facts_text(facts, facts->name), &kernel);
        out_kernels[i] = (cl_kernel)kernel;
        if (status == CL_SUCCESS)
            continue;
        for (; i--; out_kernels[i] = NULL)
            yoke_release(out_kernels[i]);
        return status;
    }
    for (size_t i = 0; i < build->routine_count; i++)
        yoke_kernel_await((struct yoke_kernel *)out_kernels[i]);
    return CL_SUCCESS;
}

cl_int clCreateKernelsInProgram(cl_program handle, cl_uint room, cl_kernel *out_kernels, cl_uint *out_count) {
    YOKE_ACCOUNT_CALL(YOKE_IN_HOST);
    struct yoke_program *program = yoke_program_from_handle(handle);
    if (!program)
        return CL_INVALID_PROGRAM;
    struct yoke_build *build = yoke_program_executable(program);
    if (!build)
        return CL_INVALID_PROGRAM_EXECUTABLE;
    cl_int status = CL_SUCCESS;
    if (out_kernels)
        status = room < build->routine_count ? CL_INVALID_VALUE : create_all(program, build, out_kernels);
    if (out_count && status == CL_SUCCESS)
        *out_count = (cl_uint)build->routine_count;
    yoke_release(build);
    return status;
}

cl_kernel clCloneKernel(cl_kernel handle, cl_int *out_status) {
    YOKE_ACCOUNT_CALL(YOKE_IN_HOST);
    const struct yoke_kernel *source = yoke_kernel_from_handle(handle);
    struct yoke_kernel *kernel = NULL;
    cl_int status = source ? yoke_kernel_clone(source, &kernel) : CL_INVALID_KERNEL;
    return yoke_return(kernel, status, out_status);
}

YOKE_COUNTED(Kernel, cl_kernel, YOKE_KERNEL, CL_INVALID_KERNEL)

/* The handle that an argument's value is. */
static cl_int read_handle(size_t size, const void *value, void **out_handle) {
    *out_handle = NULL;
    if (size != sizeof(void *))
        return CL_INVALID_ARG_SIZE;
    if (value)
        memcpy((void *)out_handle, value, size);
    return CL_SUCCESS;
}

static cl_int set_image(struct yoke_kernel *kernel, const struct yoke_argument_facts *facts,
                        const struct yoke_memory *image) {
    cl_channel_order order = image->image.format.image_channel_order;
    bool writes = facts->access_qualifier != CL_KERNEL_ARG_ACCESS_READ_ONLY;
    if (image->type != facts->image_type || (facts->is_depth && order != CL_DEPTH))
        return CL_INVALID_MEM_OBJECT;
    if (image->flags & (writes ? CL_MEM_READ_ONLY : CL_MEM_WRITE_ONLY) || (writes && yoke_is_srgb(order)))
        return CL_INVALID_ARG_VALUE;
    struct yoke_image_record record = yoke_image_record_of(&image->image);
    memcpy(kernel->block + facts->offset, &record, sizeof record);
    return CL_SUCCESS;
}

static cl_int set_memory(struct yoke_kernel *kernel, const struct yoke_argument_facts *facts, size_t size,
                         const void *value, struct yoke_argument *argument) {
    void *handle = NULL;
    cl_int status = read_handle(size, value, &handle);
    if (status != CL_SUCCESS || (!handle && facts->kind == YOKE_ARGUMENT_BUFFER))
        return status;
    const struct yoke_memory *memory = argument->memory = yoke_memory_from_handle(handle);
    if (!memory || memory->context != kernel->program->context)
        return value ? CL_INVALID_MEM_OBJECT : CL_INVALID_ARG_VALUE;
    if (facts->kind == YOKE_ARGUMENT_IMAGE)
        return set_image(kernel, facts, memory);
    return memory->type == (facts->kind == YOKE_ARGUMENT_PIPE ? CL_MEM_OBJECT_PIPE : CL_MEM_OBJECT_BUFFER)
               ? CL_SUCCESS
               : CL_INVALID_MEM_OBJECT;
}

static cl_int set_sampler(struct yoke_kernel *kernel, const struct yoke_argument_facts *facts, size_t size,
                          const void *value) {
    void *handle = NULL;
    cl_int status = read_handle(size, value, &handle);
    const struct yoke_sampler *sampler = yoke_sampler_from_handle(handle);
    if (!sampler || sampler->context != kernel->program->context)
        return status == CL_SUCCESS ? CL_INVALID_SAMPLER : status;
    uint64_t bits = yoke_sampler_bits(sampler);
    memcpy(kernel->block + facts->offset, &bits, sizeof bits);
    return CL_SUCCESS;
}

static cl_int set_argument(struct yoke_kernel *kernel, const struct yoke_argument_facts *facts, size_t size,
                           const void *value, struct yoke_argument *argument) {
    switch ((enum yoke_argument_kind)facts->kind) {
    case YOKE_ARGUMENT_BUFFER:
    case YOKE_ARGUMENT_IMAGE:
    case YOKE_ARGUMENT_PIPE: return set_memory(kernel, facts, size, value, argument);
    case YOKE_ARGUMENT_SAMPLER: return set_sampler(kernel, facts, size, value);
    case YOKE_ARGUMENT_LOCAL: argument->local_size = size; return value ? CL_INVALID_ARG_VALUE : CL_SUCCESS;
    case YOKE_ARGUMENT_VALUE: break;
    }
    if (!value || size != facts->size)
        return value ? CL_INVALID_ARG_SIZE : CL_INVALID_ARG_VALUE;
    memcpy(kernel->block + facts->offset, value, size);
    return CL_SUCCESS;
}

cl_int clSetKernelArg(cl_kernel handle, cl_uint index, size_t size, const void *value) {
    struct yoke_kernel *kernel = yoke_kernel_from_handle(handle);
    if (!kernel)
        return CL_INVALID_KERNEL;
    if (index >= kernel->facts->declared_count)
        return CL_INVALID_ARG_INDEX;
    struct yoke_argument argument = {.is_set = true};
    cl_int status = set_argument(kernel, yoke_facts_argument(kernel->facts, index), size, value, &argument);
    if (status == CL_SUCCESS)
        kernel->arguments[index] = argument;
    return status;
}

cl_int clGetKernelInfo(cl_kernel handle, cl_kernel_info name, size_t room, void *value, size_t *out_size) {
    struct yoke_info query = {room, value, out_size};
    const struct yoke_kernel *kernel = yoke_kernel_from_handle(handle);
    if (!kernel)
        return CL_INVALID_KERNEL;
    const struct yoke_kernel_facts *facts = kernel->facts;
    switch (name) {
    case CL_KERNEL_FUNCTION_NAME: return yoke_answer_text(query, yoke_facts_text(facts, facts->name));
    case CL_KERNEL_NUM_ARGS: return yoke_answer_uint(query, facts->declared_count);
    case CL_KERNEL_REFERENCE_COUNT: return yoke_answer_uint(query, kernel->object.references);
    case CL_KERNEL_CONTEXT: return yoke_answer_pointer(query, kernel->program->context);
    case CL_KERNEL_PROGRAM: return yoke_answer_pointer(query, kernel->program);
    case CL_KERNEL_ATTRIBUTES: return yoke_answer_text(query, yoke_facts_text(facts, facts->attributes));
    default: return CL_INVALID_VALUE;
    }
}

cl_int clGetKernelArgInfo(cl_kernel handle, cl_uint index, cl_kernel_arg_info name, size_t room, void *value,
                          size_t *out_size) {
    struct yoke_info query = {room, value, out_size};
    const struct yoke_kernel *kernel = yoke_kernel_from_handle(handle);
    if (!kernel)
        return CL_INVALID_KERNEL;
    if (index >= kernel->facts->declared_count)
        return CL_INVALID_ARG_INDEX;
    if (!kernel->has_argument_info)
        return CL_KERNEL_ARG_INFO_NOT_AVAILABLE;
    const struct yoke_argument_facts *argument = yoke_facts_argument(kernel->facts, index);
    switch (name) {
    case CL_KERNEL_ARG_ADDRESS_QUALIFIER: return yoke_answer_uint(query, argument->address_qualifier);
    case CL_KERNEL_ARG_ACCESS_QUALIFIER: return yoke_answer_uint(query, argument->access_qualifier);
    case CL_KERNEL_ARG_TYPE_NAME:
        return yoke_answer_text(query, yoke_facts_text(kernel->facts, argument->type_name));
    case CL_KERNEL_ARG_TYPE_QUALIFIER: return yoke_answer_ulong(query, argument->type_qualifiers);
    case CL_KERNEL_ARG_NAME: return yoke_answer_text(query, yoke_facts_text(kernel->facts, argument->name));
    default: return CL_INVALID_VALUE;
    }
}

cl_int clGetKernelWorkGroupInfo(cl_kernel handle, cl_device_id device_handle, cl_kernel_work_group_info name,
                                size_t room, void *value, size_t *out_size) {
    struct yoke_info query = {room, value, out_size};
    const struct yoke_kernel *kernel = yoke_kernel_from_handle(handle);
    if (!kernel)
        return CL_INVALID_KERNEL;
    const struct yoke_cl_device *device = !device_handle && kernel->program->entry_count == 1
                                              ? kernel->program->entries[0].device
                                              : yoke_device_from_handle(device_handle);
    const struct yoke_routine *routine = yoke_kernel_routine(kernel, device);
    if (!device || !routine)
        return CL_INVALID_DEVICE;
    const struct yoke_kernel_facts *facts = routine->facts;
    const uint64_t required[] = {facts->required_size[0], facts->required_size[1], facts->required_size[2]};
    switch (name) {
    case CL_KERNEL_WORK_GROUP_SIZE:
        return yoke_answer_ulong(query, required[0] ? yoke_min(yoke_product(required), YOKE_MAX_GROUP_SIZE)
                                                    : YOKE_MAX_GROUP_SIZE);
    case CL_KERNEL_COMPILE_WORK_GROUP_SIZE: return yoke_answer(query, required, sizeof required);
    case CL_KERNEL_LOCAL_MEM_SIZE:
        return yoke_answer_ulong(query, facts->local_size + yoke_kernel_place_locals(kernel, NULL));
    case CL_KERNEL_PRIVATE_MEM_SIZE: return yoke_answer_ulong(query, facts->private_size);
    case CL_KERNEL_SPILL_MEM_SIZE_INTEL:
        return yoke_answer_ulong(query, 0); /* Which also stands for unknown. */
    case CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE:
        return yoke_answer_ulong(query, device->caps.group_multiple);
    default: return CL_INVALID_VALUE;
    }
}

/* `input` is a local size of one to three dimensions. */
static cl_int answer_sub_groups(struct yoke_info query, cl_kernel_sub_group_info name, size_t input_size,
                                const size_t *input) {
    if (!input || !input_size || input_size % sizeof *input || input_size > 3 * sizeof *input)
        return CL_INVALID_VALUE;
    uint64_t items = 1;
    for (size_t d = 0; d < input_size / sizeof *input; d++)
        items *= input[d];
    return yoke_answer_ulong(query, name == CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE
                                        ? yoke_divide_up(items, YOKE_SUB_GROUP_SIZE)
                                        : YOKE_SUB_GROUP_SIZE);
}

/* The room for the answer says how many dimensions it has. All are 0 if no local size gives that count. */
static cl_int answer_local_size(struct yoke_info query, const uint64_t required[3], size_t input_size,
                                const size_t *count) {
    size_t size = query.value ? query.room : 3 * sizeof *count;
    if (!count || input_size != sizeof *count || !size || size % sizeof *count || size > 3 * sizeof *count)
        return CL_INVALID_VALUE;
    const uint64_t chosen[] = {*count * YOKE_SUB_GROUP_SIZE, 1, 1};
    const uint64_t *local = required[0] ? required : chosen;
    bool is_possible = *count && *count <= YOKE_MAX_GROUP_SIZE / YOKE_SUB_GROUP_SIZE &&
                       yoke_divide_up(yoke_product(local), YOKE_SUB_GROUP_SIZE) == *count;
    return yoke_answer(query, is_possible ? local : (const uint64_t[3]){0}, size);
}

cl_int clGetKernelSubGroupInfo(cl_kernel handle, cl_device_id device, cl_kernel_sub_group_info name,
                               size_t input_size, const void *input, size_t room, void *value,
                               size_t *out_size) {
    struct yoke_info query = {room, value, out_size};
    uint64_t required[3];
    cl_int status = clGetKernelWorkGroupInfo(handle, device, CL_KERNEL_COMPILE_WORK_GROUP_SIZE,
                                             sizeof required, required, NULL);
    if (status != CL_SUCCESS)
        return status;
    switch (name) {
    case CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE:
    case CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE: return answer_sub_groups(query, name, input_size, input);
    case CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT:
        return answer_local_size(query, required, input_size, input);
    case CL_KERNEL_MAX_NUM_SUB_GROUPS:
        return yoke_answer_ulong(
            query,
            yoke_divide_up(required[0] ? yoke_product(required) : YOKE_MAX_GROUP_SIZE, YOKE_SUB_GROUP_SIZE));
    case CL_KERNEL_COMPILE_NUM_SUB_GROUPS:
        return yoke_answer_ulong(query, yoke_kernel_from_handle(handle)->facts->required_sub_groups);
    case CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL:
        return yoke_answer_ulong(query, yoke_kernel_from_handle(handle)->facts->traits &
                                                YOKE_TRAIT_NAMES_SUB_GROUP_SIZE
                                            ? YOKE_SUB_GROUP_SIZE
                                            : 0);
    default: return CL_INVALID_VALUE;
    }
}

cl_int clGetKernelSubGroupInfoKHR(cl_kernel kernel, cl_device_id device, cl_kernel_sub_group_info name,
                                  size_t input_size, const void *input, size_t room, void *value,
                                  size_t *out_size) {
    return clGetKernelSubGroupInfo(kernel, device, name, input_size, input, room, value, out_size);
}
