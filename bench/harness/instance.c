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
    if (!workload->n[size])
        conclude(&instance->outcome, STATUS_SKIPPED, "it has no such size");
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
    cl_mem_flags flags =
        buffer->input.any && !buffer->output.any && !buffer->updated ? CL_MEM_READ_ONLY : CL_MEM_READ_WRITE;
    if (!buffer->image_size[0]) {
        CREATE(&instance->outcome, instance->memory[index], clCreateBuffer, context,
               flags | (instance->pinned ? CL_MEM_ALLOC_HOST_PTR : 0), buffer->size, NULL);
        return;
    }
    cl_image_format format = {CL_RGBA, buffer->element == BYTES ? CL_UNORM_INT8 : CL_FLOAT};
    cl_image_desc shape = {.image_type =
                               buffer->image_size[2] ? CL_MEM_OBJECT_IMAGE3D : CL_MEM_OBJECT_IMAGE2D,
                           .image_width = buffer->image_size[0],
                           .image_height = buffer->image_size[1],
                           .image_depth = buffer->image_size[2]};
    CREATE(&instance->outcome, instance->memory[index], clCreateImage, context,
           buffer->output.any ? CL_MEM_WRITE_ONLY : flags, &format, &shape, NULL);
}

static void create_missing_memory(struct instance *instance) {
    for (size_t i = 0; i < instance->plan.buffer_count; i++)
        if (!instance->memory[i] && !instance->plan.buffers[i].host_only)
            create_memory(instance, i);
}

static void release_memory(struct instance *instance) {
    for (size_t i = 0; i < instance->plan.buffer_count; i++) {
        if (instance->memory[i])
            clReleaseMemObject(instance->memory[i]);
        instance->memory[i] = NULL;
    }
}

static void release_kernels(struct instance *instance) {
    for (size_t i = 0; i < instance->kernel_count; i++)
        if (instance->kernels[i].handle)
            clReleaseKernel(instance->kernels[i].handle);
    if (instance->program)
        clReleaseProgram(instance->program);
}

void instance_build(struct instance *instance, const char *salt) {
    release_kernels(instance);
    create_kernels(instance, salt);
    create_missing_memory(instance);
}

void instance_finish(struct instance *instance) {
    /* After a failure, queued commands may still point into the plan's memory. */
    clFinish(instance->device->queue);
    release_memory(instance);
    release_kernels(instance);
    plan_finish(&instance->plan);
}

static void transfer(struct instance *instance, size_t index, enum direction direction, void *host,
                     cl_bool blocking) {
    const struct buffer *buffer = &instance->plan.buffers[index];
    struct outcome *outcome = &instance->outcome;
    cl_command_queue queue = instance->device->queue;
    cl_mem memory = instance->memory[index];
    const size_t *size = buffer->image_size;
    const size_t origin[3] = {0}, region[3] = {size[0], size[1], size[2] ? size[2] : 1};
    if (size[0] && direction == TO_DEVICE)
        CALL(outcome, clEnqueueWriteImage, queue, memory, blocking, origin, region, 0, 0, host, 0, NULL,
             NULL);
    else if (size[0])
        CALL(outcome, clEnqueueReadImage, queue, memory, blocking, origin, region, 0, 0, host, 0, NULL, NULL);
    else if (direction == TO_DEVICE)
        CALL(outcome, clEnqueueWriteBuffer, queue, memory, blocking, 0, buffer->size, host, 0, NULL, NULL);
    else
        CALL(outcome, clEnqueueReadBuffer, queue, memory, blocking, 0, buffer->size, host, 0, NULL, NULL);
}

void instance_write(struct instance *instance, const struct buffer *buffer, const void *host) {
    transfer(instance, buffer - instance->plan.buffers, TO_DEVICE, (void *)host, CL_TRUE);
}

void instance_read(struct instance *instance, const struct buffer *buffer, void *host) {
    transfer(instance, buffer - instance->plan.buffers, TO_HOST, host, CL_TRUE);
}

/* NULL unless the buffer travels that way. */
static void *host_side(const struct buffer *buffer, enum direction direction) {
    if (buffer->host_only)
        return NULL;
    return direction == TO_DEVICE ? buffer->input.any : buffer->output.any;
}

static void transfer_all(struct instance *instance, enum direction direction, cl_bool blocking) {
    for (size_t i = 0; i < instance->plan.buffer_count; i++) {
        void *host = host_side(&instance->plan.buffers[i], direction);
        if (host)
            transfer(instance, i, direction, host, blocking);
    }
}

/* Maps all the inputs or all the outputs, and unmaps them. Returns the seconds spent between on producing or
 * consuming the data: no command is under way then, so leaving them out hides none of the runtime's work. */
static double map_all(struct instance *instance, enum direction direction) {
    const struct plan *plan = &instance->plan;
    cl_command_queue queue = instance->device->queue;
    void *mapped[MAX_BUFFERS] = {0};
    for (size_t i = 0; i < plan->buffer_count; i++)
        if (host_side(&plan->buffers[i], direction))
            CREATE(&instance->outcome, mapped[i], clEnqueueMapBuffer, queue, instance->memory[i], CL_TRUE,
                   direction == TO_DEVICE ? CL_MAP_WRITE : CL_MAP_READ, 0, plan->buffers[i].size, 0, NULL,
                   NULL);

    /* Maps keep the contents, so after the first run only the inputs that kernels update need copying. */
    double start = now();
    for (size_t i = 0; i < plan->buffer_count; i++) {
        const struct buffer *buffer = &plan->buffers[i];
        if (mapped[i] && direction == TO_DEVICE && (instance->fresh || buffer->output.any))
            memcpy(mapped[i], buffer->input.any, buffer->size);
        else if (mapped[i] && direction == TO_HOST && instance->fresh)
            memcpy(buffer->output.any, mapped[i], buffer->size);
    }
    double copying = now() - start;

    for (size_t i = 0; i < plan->buffer_count; i++)
        if (mapped[i])
            CALL(&instance->outcome, clEnqueueUnmapMemObject, queue, instance->memory[i], mapped[i], 0, NULL,
                 NULL);
    return copying;
}

void instance_enqueue(struct instance *instance, const struct launch *launch, cl_event *out_event) {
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
         local[0] ? local : NULL, 0, NULL, out_event);
}

void instance_launch(struct instance *instance, const struct launch *launch) {
    instance_enqueue(instance, launch, NULL);
    if (launch->wait)
        CALL(&instance->outcome, clFinish, instance->device->queue);
}

void instance_launch_all(struct instance *instance) {
    for (size_t i = 0; i < instance->plan.launch_count; i++)
        instance_launch(instance, &instance->plan.launches[i]);
}

void instance_reset(struct instance *instance, enum flow flow) {
    bool mapped = flow == FLOW_MAPPED;
    if (mapped && instance->workload->needs == NEEDS_IMAGES)
        conclude(&instance->outcome, STATUS_SKIPPED, "only buffers are mapped");
    if (instance->pinned != mapped) {
        instance->pinned = mapped;
        release_memory(instance);
        create_missing_memory(instance);
    }

    poison_outputs(&instance->plan);
    for (size_t i = 0; i < instance->plan.buffer_count; i++) {
        const struct buffer *buffer = &instance->plan.buffers[i];
        void *input = host_side(buffer, TO_DEVICE), *output = host_side(buffer, TO_HOST);
        /* Uploaded inputs would hide an unmap that loses data. Zeros are harmless as indices. */
        if (input && mapped)
            CALL(&instance->outcome, clEnqueueFillBuffer, instance->device->queue, instance->memory[i],
                 &(cl_uchar){0}, 1, 0, buffer->size, 0, NULL, NULL);
        else if (input || output)
            instance_write(instance, buffer, input ? input : output);
    }
    CALL(&instance->outcome, clFinish, instance->device->queue);
    instance->fresh = true;
}

double instance_run(struct instance *instance, enum flow flow) {
    double start = now(), untimed = 0;
    if (flow == FLOW_MAPPED)
        untimed += map_all(instance, TO_DEVICE);
    else if (flow != FLOW_RESIDENT)
        transfer_all(instance, TO_DEVICE, flow == FLOW_BLOCKING);

    if (!instance->workload->steer)
        instance_launch_all(instance);
    else if (going_well(&instance->outcome))
        instance->workload->steer(instance);

    if (flow == FLOW_MAPPED)
        untimed += map_all(instance, TO_HOST);
    else if (flow == FLOW_QUEUED)
        transfer_all(instance, TO_HOST, CL_FALSE);
    CALL(&instance->outcome, clFinish, instance->device->queue);
    if (flow == FLOW_BLOCKING)
        instance_download(instance);
    instance->fresh = false;
    return now() - start - untimed;
}

void instance_upload(struct instance *instance) {
    create_missing_memory(instance);
    transfer_all(instance, TO_DEVICE, CL_TRUE);
}

void instance_download(struct instance *instance) {
    transfer_all(instance, TO_HOST, CL_TRUE);
}

void instance_check(struct instance *instance) {
    if (going_well(&instance->outcome))
        check_outputs(&instance->plan, &instance->outcome);
}
