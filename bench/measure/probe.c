#include "bench/measure/probe.h"

#include <stdlib.h>

void probe_init(struct probe *probe, const struct device *device, size_t bytes, enum host_memory host) {
    *probe = (struct probe){.queue = device->queue, .words = bytes / sizeof(uint32_t)};
    if (host == HOST_PINNED) {
        CREATE(&probe->outcome, probe->pinned, clCreateBuffer, device->context, CL_MEM_ALLOC_HOST_PTR,
               2 * bytes, NULL);
        CREATE(&probe->outcome, probe->sent, clEnqueueMapBuffer, probe->queue, probe->pinned, CL_TRUE,
               CL_MAP_READ | CL_MAP_WRITE, 0, 2 * bytes, 0, NULL, NULL);
    } else {
        probe->sent = allocate(bytes, 2);
    }
    if (!probe->sent)
        return;
    probe->received = probe->sent + probe->words;
    for (size_t i = 0; i < probe->words; i++)
        probe->received[i] = probe->sent[i] = (uint32_t)i;
    probe->program = device_build(device, "", "increment", &probe->outcome);
    CREATE(&probe->outcome, probe->kernel, clCreateKernel, probe->program, "increment");
    CREATE(&probe->outcome, probe->memory, clCreateBuffer, device->context, CL_MEM_READ_WRITE, bytes, NULL);
    CALL(&probe->outcome, clSetKernelArg, probe->kernel, 0, sizeof(cl_mem), &probe->memory);
}

void probe_finish(struct probe *probe) {
    if (probe->pinned && probe->sent)
        clEnqueueUnmapMemObject(probe->queue, probe->pinned, probe->sent, 0, NULL, NULL);
    clFinish(probe->queue);
    if (probe->memory)
        clReleaseMemObject(probe->memory);
    if (probe->kernel)
        clReleaseKernel(probe->kernel);
    if (probe->program)
        clReleaseProgram(probe->program);
    if (probe->pinned)
        clReleaseMemObject(probe->pinned);
    else
        free(probe->sent);
}

void probe_write(struct probe *probe) {
    CALL(&probe->outcome, clEnqueueWriteBuffer, probe->queue, probe->memory, CL_TRUE, 0,
         probe->words * sizeof(uint32_t), probe->sent, 0, NULL, NULL);
}

void probe_launch(struct probe *probe, bool wait) {
    CALL(&probe->outcome, clEnqueueNDRangeKernel, probe->queue, probe->kernel, 1, NULL, &probe->words, NULL,
         0, NULL, NULL);
    if (wait)
        CALL(&probe->outcome, clFinish, probe->queue);
}

void probe_read(struct probe *probe) {
    CALL(&probe->outcome, clEnqueueReadBuffer, probe->queue, probe->memory, CL_TRUE, 0,
         probe->words * sizeof(uint32_t), probe->received, 0, NULL, NULL);
}

void probe_check(struct probe *probe, uint32_t launches) {
    for (size_t i = 0; i < probe->words && going_well(&probe->outcome); i++)
        if (probe->received[i] != (uint32_t)i + launches)
            conclude(&probe->outcome, STATUS_WRONG, "word %zu is %u, not %zu", i, probe->received[i],
                     i + launches);
}
