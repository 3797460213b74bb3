/* Times the life of an object among many of its kind: all are made and used, and then all are released. */
#include <stdlib.h>

#include "bench/measure/modes.h"
#include "bench/measure/probe.h"

struct crowd {
    struct probe probe;
    const struct device *device;
    void **objects;
};

/* Between them, the two leave word `i` in the probe's `received`, grown by one. */
struct kind {
    const char *name;
    void (*begin)(struct crowd *crowd, size_t i), (*end)(struct crowd *crowd, size_t i);
    bool has_own_memory; /* Otherwise the word is left in the probe's buffer. */
    bool needs_svm;
};

enum { WORD = sizeof(uint32_t), SVM_SIZE = 256 };

static void increment(struct probe *probe, cl_kernel kernel, size_t word, cl_event *out_event) {
    CALL(&probe->outcome, clEnqueueNDRangeKernel, probe->queue, kernel, 1, &word, (size_t[]){1}, NULL, 0,
         NULL, out_event);
}

static void begin_buffer(struct crowd *crowd, size_t i) {
    struct probe *probe = &crowd->probe;
    CREATE(&probe->outcome, crowd->objects[i], clCreateBuffer, crowd->device->context, CL_MEM_COPY_HOST_PTR,
           WORD, &probe->sent[i]);
    CALL(&probe->outcome, clSetKernelArg, probe->kernel, 0, sizeof(cl_mem), (const void *)&crowd->objects[i]);
    increment(probe, probe->kernel, 0, NULL);
}

static void end_buffer(struct crowd *crowd, size_t i) {
    struct probe *probe = &crowd->probe;
    CALL(&probe->outcome, clEnqueueReadBuffer, probe->queue, crowd->objects[i], CL_FALSE, 0, WORD,
         &probe->received[i], 0, NULL, NULL);
    clReleaseMemObject(crowd->objects[i]);
}

/* Each has a program, and so code, of its own. */
static void begin_kernel(struct crowd *crowd, size_t i) {
    struct probe *probe = &crowd->probe;
    cl_program program = device_build(crowd->device, "", "increment", &probe->outcome);
    CREATE(&probe->outcome, crowd->objects[i], clCreateKernel, program, "increment");
    CALL(&probe->outcome, clSetKernelArg, crowd->objects[i], 0, sizeof(cl_mem), (const void *)&probe->memory);
    increment(probe, crowd->objects[i], i, NULL);
    if (program)
        clReleaseProgram(program);
}

static void end_kernel(struct crowd *crowd, size_t i) {
    clReleaseKernel(crowd->objects[i]);
}

/* The kernel gets a pointer into its middle. */
static void begin_allocation(struct crowd *crowd, size_t i) {
    struct probe *probe = &crowd->probe;
    char *memory = crowd->objects[i] = clSVMAlloc(crowd->device->context, CL_MEM_READ_WRITE, SVM_SIZE, 0);
    if (!memory) {
        note_error(&probe->outcome, "clSVMAlloc", CL_OUT_OF_RESOURCES);
        return;
    }
    CALL(&probe->outcome, clEnqueueSVMMemcpy, probe->queue, CL_FALSE, memory + SVM_SIZE / 2, &probe->sent[i],
         WORD, 0, NULL, NULL);
    CALL(&probe->outcome, clSetKernelArgSVMPointer, probe->kernel, 0, memory + SVM_SIZE / 2);
    increment(probe, probe->kernel, 0, NULL);
}

static void end_allocation(struct crowd *crowd, size_t i) {
    struct probe *probe = &crowd->probe;
    CALL(&probe->outcome, clEnqueueSVMMemcpy, probe->queue, CL_TRUE, &probe->received[i],
         (char *)crowd->objects[i] + SVM_SIZE / 2, WORD, 0, NULL, NULL);
    clSVMFree(crowd->device->context, crowd->objects[i]);
}

static void begin_map(struct crowd *crowd, size_t i) {
    struct probe *probe = &crowd->probe;
    CREATE(&probe->outcome, crowd->objects[i], clEnqueueMapBuffer, probe->queue, probe->memory, CL_FALSE,
           CL_MAP_READ | CL_MAP_WRITE, i * WORD, WORD, 0, NULL, NULL);
}

static void end_map(struct crowd *crowd, size_t i) {
    struct probe *probe = &crowd->probe;
    ++*(uint32_t *)crowd->objects[i];
    CALL(&probe->outcome, clEnqueueUnmapMemObject, probe->queue, probe->memory, crowd->objects[i], 0, NULL,
         NULL);
}

static void begin_event(struct crowd *crowd, size_t i) {
    cl_event event = NULL;
    increment(&crowd->probe, crowd->probe.kernel, i, &event);
    crowd->objects[i] = event;
}

static void end_event(struct crowd *crowd, size_t i) {
    clReleaseEvent(crowd->objects[i]);
}

static void live(struct crowd *crowd, const struct kind *kind) {
    struct probe *probe = &crowd->probe;
    for (size_t i = 0; i < probe->words; i++) {
        crowd->objects[i] = NULL;
        if (going_well(&probe->outcome))
            kind->begin(crowd, i);
    }
    note_error(&probe->outcome, "clFinish", clFinish(probe->queue));
    for (size_t i = 0; i < probe->words && crowd->objects[i]; i++)
        kind->end(crowd, i);
    CALL(&probe->outcome, clFinish, probe->queue);
}

static void measure(const struct device *device, const struct kind *kind, size_t count, struct series *series,
                    struct outcome *outcome) {
    struct crowd crowd = {.device = device, .objects = (void **)allocate(count, sizeof(void *))};
    struct probe *probe = &crowd.probe;
    probe_init(probe, device, count * WORD, HOST_MALLOC);
    cl_device_svm_capabilities svm = 0;
    clGetDeviceInfo(device->id, CL_DEVICE_SVM_CAPABILITIES, sizeof svm, &svm, NULL);
    if (kind->needs_svm && !svm)
        conclude(&probe->outcome, STATUS_SKIPPED, "the device has no shared virtual memory");
    probe_write(probe);
    while (going_well(&probe->outcome) && series_wants_more(series)) {
        double start = now();
        live(&crowd, kind);
        series_add(series, (now() - start) / count);
    }
    if (!kind->has_own_memory)
        probe_read(probe);
    probe_check(probe, kind->has_own_memory ? 1 : series->total);
    *outcome = probe->outcome;
    free((void *)crowd.objects);
    probe_finish(probe);
}

void measure_crowds(const struct device *device, const struct options *options, struct results *results) {
    static const struct kind kinds[] = {
        {"buffers", begin_buffer, end_buffer, .has_own_memory = true},
        {"kernels", begin_kernel, end_kernel, .has_own_memory = false},
        {"svm", begin_allocation, end_allocation, .has_own_memory = true, .needs_svm = true},
        {"maps", begin_map, end_map, .has_own_memory = false},
        {"events", begin_event, end_event, .has_own_memory = false}};
    size_t few = options->size == SIZE_TINY ? 10 : 1000;
    for (const struct kind *kind = kinds; kind < kinds + sizeof kinds / sizeof *kinds; kind++) {
        struct series series[2] = {{.schedule = options->schedule}, {.schedule = options->schedule}};
        struct outcome outcome;
        measure(device, kind, few, &series[0], &outcome);
        if (going_well(&outcome))
            measure(device, kind, 100 * few, &series[1], &outcome);
        results_add(results, (struct result){mode_name(MODE_CROWD), kind->name, &outcome,
                                             .series = &series[1], .smaller = &series[0]});
    }
}
