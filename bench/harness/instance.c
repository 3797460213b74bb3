#include "bench/harness/instance.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>

#include "bench/harness/check.h"

enum { KERNEL_NAME_SIZE = 128 };
enum direction { TO_DEVICE, TO_HOST };

static size_t kernel_index(const struct instance *instance, const char *name) {
    size_t index = 0;
    while (index < instance->kernel_count && strcmp(instance->kernels[index].name, name) != 0)
        index++;
    return index;
}

void instance_init(struct instance *instance, const struct device *device, const struct workload *workload,
                   enum size_class size) {
    *instance = (struct instance){.device = device, .workload = workload};
    device_require(device, workload->needs, &instance->outcome);
    if (!going_well(&instance->outcome))
        return;
    plan_init(&instance->plan, workload, size);
    poison_outputs(&instance->plan);
    for (size_t i = 0; i < instance->plan.launch_count; i++) {
        const char *name = instance->plan.launches[i].kernel;
        if (kernel_index(instance, name) == instance->kernel_count) {
            assert(instance->kernel_count < MAX_KERNELS);
            instance->kernels[instance->kernel_count++].name = name;
        }
    }
}

static void create_kernels(struct instance *instance, const char *salt) {
    const struct workload *workload = instance->workload;
    char names[MAX_KERNELS][KERNEL_NAME_SIZE], prelude[(2 * MAX_KERNELS + 1) * KERNEL_NAME_SIZE] = "";
    size_t length = 0;
    if (workload->type)
        length = snprintf(prelude, sizeof prelude, "#define TYPE %s\n", workload->type);
    for (size_t i = 0; i < instance->kernel_count; i++) {
        snprintf(names[i], sizeof names[i], "%s%s", instance->kernels[i].name, salt);
        if (*salt)
            length += snprintf(prelude + length, sizeof prelude - length, "#define %s %s\n",
                               instance->kernels[i].name, names[i]);
    }
    const char *file = workload->file ? workload->file : workload->name;
    instance->program = device_build(instance->device, prelude, file, &instance->outcome);
    for (size_t i = 0; i < instance->kernel_count; i++)
        CREATE(&instance->outcome, instance->kernels[i].handle, clCreateKernel, instance->program, names[i]);
}

static void create_memory(struct instance *instance, size_t index) {
    const struct buffer *buffer = &instance->plan.buffers[index];
    cl_context context = instance->device->context;
    cl_mem_flags flags = buffer->input.any && !buffer->output.any ? CL_MEM_READ_ONLY : CL_MEM_READ_WRITE;
    if (!buffer->image_side) {
        CREATE(&instance->outcome, instance->memory[index], clCreateBuffer, context, flags, buffer->size,
               NULL);
        return;
    }
    cl_image_format format = {CL_RGBA, CL_UNORM_INT8};
    cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D,
                           .image_width = buffer->image_side,
                           .image_height = buffer->image_side};
    CREATE(&instance->outcome, instance->memory[index], clCreateImage, context,
           buffer->output.any ? CL_MEM_WRITE_ONLY : flags, &format, &shape, NULL);
}

void instance_build(struct instance *instance, const char *salt) {
    create_kernels(instance, salt);
    for (size_t i = 0; i < instance->plan.buffer_count; i++)
        create_memory(instance, i);
}

void instance_finish(struct instance *instance) {
    /* After a failure, queued commands may still point into the plan's memory. */
    clFinish(instance->device->queue);
    for (size_t i = 0; i < instance->plan.buffer_count; i++)
        if (instance->memory[i])
            clReleaseMemObject(instance->memory[i]);
    for (size_t i = 0; i < instance->kernel_count; i++)
        if (instance->kernels[i].handle)
            clReleaseKernel(instance->kernels[i].handle);
    if (instance->program)
        clReleaseProgram(instance->program);
    plan_finish(&instance->plan);
}

static void transfer(struct instance *instance, size_t index, enum direction direction, void *host,
                     cl_bool blocking) {
    const struct buffer *buffer = &instance->plan.buffers[index];
    struct outcome *outcome = &instance->outcome;
    cl_command_queue queue = instance->device->queue;
    cl_mem memory = instance->memory[index];
    const size_t origin[3] = {0}, region[3] = {buffer->image_side, buffer->image_side, 1};
    if (buffer->image_side && direction == TO_DEVICE)
        CALL(outcome, clEnqueueWriteImage, queue, memory, blocking, origin, region, 0, 0, host, 0, NULL,
             NULL);
    else if (buffer->image_side)
        CALL(outcome, clEnqueueReadImage, queue, memory, blocking, origin, region, 0, 0, host, 0, NULL, NULL);
    else if (direction == TO_DEVICE)
        CALL(outcome, clEnqueueWriteBuffer, queue, memory, blocking, 0, buffer->size, host, 0, NULL, NULL);
    else
        CALL(outcome, clEnqueueReadBuffer, queue, memory, blocking, 0, buffer->size, host, 0, NULL, NULL);
}

static void transfer_all(struct instance *instance, enum direction direction, cl_bool blocking) {
    for (size_t i = 0; i < instance->plan.buffer_count; i++) {
        const struct buffer *buffer = &instance->plan.buffers[i];
        void *host = direction == TO_DEVICE ? buffer->input.any : buffer->output.any;
        if (host)
            transfer(instance, i, direction, host, blocking);
    }
}

static void enqueue(struct instance *instance, const struct launch *launch) {
    struct outcome *outcome = &instance->outcome;
    cl_kernel kernel = instance->kernels[kernel_index(instance, launch->kernel)].handle;
    for (cl_uint i = 0; i < launch->argument_count; i++) {
        const struct argument *argument = &launch->arguments[i];
        if (argument->buffer)
            CALL(outcome, clSetKernelArg, kernel, i, sizeof(cl_mem),
                 &instance->memory[argument->buffer - instance->plan.buffers]);
        else
            CALL(outcome, clSetKernelArg, kernel, i, argument->size,
                 argument->local ? NULL : &argument->scalar);
    }
    const size_t *global = launch->global.sizes, *local = launch->local.sizes;
    cl_uint dimensions = global[2] ? 3 : global[1] ? 2 : 1;
    CALL(outcome, clEnqueueNDRangeKernel, instance->device->queue, kernel, dimensions, NULL, global,
         local[0] ? local : NULL, 0, NULL, NULL);
}

void instance_reset(struct instance *instance) {
    poison_outputs(&instance->plan);
    for (size_t i = 0; i < instance->plan.buffer_count; i++) {
        const struct buffer *buffer = &instance->plan.buffers[i];
        void *host = buffer->input.any ? buffer->input.any : buffer->output.any;
        if (host)
            transfer(instance, i, TO_DEVICE, host, CL_TRUE);
    }
}

double instance_run(struct instance *instance, enum flow flow) {
    cl_bool blocking = flow == FLOW_BLOCKING;
    double start = now();
    if (flow != FLOW_RESIDENT)
        transfer_all(instance, TO_DEVICE, blocking);
    for (size_t i = 0; i < instance->plan.launch_count; i++)
        enqueue(instance, &instance->plan.launches[i]);
    if (flow == FLOW_QUEUED)
        transfer_all(instance, TO_HOST, CL_FALSE);
    CALL(&instance->outcome, clFinish, instance->device->queue);
    if (flow == FLOW_BLOCKING)
        instance_download(instance);
    return now() - start;
}

void instance_download(struct instance *instance) {
    transfer_all(instance, TO_HOST, CL_TRUE);
}

void instance_check(struct instance *instance) {
    if (going_well(&instance->outcome))
        check_outputs(&instance->plan, &instance->outcome);
}
