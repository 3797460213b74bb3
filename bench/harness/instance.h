/* A workload's plan on a device: all the OpenCL objects and commands that it takes. Once `outcome` holds
 * trouble every step does nothing, so callers look at it once, at the end. */
#pragma once

#include "bench/harness/device.h"
#include "bench/harness/series.h"

enum { MAX_KERNELS = 4 };

enum flow {
    FLOW_RESIDENT, /* Launch and wait; the data stays where it is. */
    FLOW_BLOCKING, /* Blocking writes, launches, a wait, blocking reads: what most programs do. */
    FLOW_QUEUED,   /* The same commands with a single wait at the end. */
};

struct instance {
    const struct device *device;     /* Borrowed. */
    const struct workload *workload; /* Borrowed. */
    struct outcome outcome;
    struct plan plan;
    cl_program program;
    cl_mem memory[MAX_BUFFERS];
    struct {
        const char *name;
        cl_kernel handle;
    } kernels[MAX_KERNELS];
    size_t kernel_count;
};

/* Does the host's part: inputs and expected results. */
void instance_init(struct instance *instance, const struct device *device, const struct workload *workload,
                   enum size_class size);
/* Creates the program, kernels and memory objects. A `salt` (letters and digits; or "") is appended to the
 * kernels' names: caches see through comments and unused macros, but not through that. */
void instance_build(struct instance *instance, const char *salt);
void instance_finish(struct instance *instance);

/* Uploads the inputs and poisons the outputs on both sides, so that no earlier result can pass a check. */
void instance_reset(struct instance *instance);
/* Returns the seconds it took by the host's clock. */
double instance_run(struct instance *instance, enum flow flow);
void instance_download(struct instance *instance);
/* Checks the host's copy of the outputs. */
void instance_check(struct instance *instance);
