/* A workload's plan on a device: all the OpenCL objects and commands that it takes. Once `outcome` holds
 * trouble every step does nothing, so callers look at it once, at the end. */
#pragma once

#include "bench/harness/device.h"
#include "bench/harness/series.h"

enum { MAX_KERNELS = 6 };

enum flow {
    FLOW_RESIDENT, /* Launch and wait; the data stays where it is. */
    FLOW_BLOCKING, /* Blocking writes, launches, a wait, blocking reads: what most programs do. */
    FLOW_QUEUED,   /* The same commands with a single wait at the end. */
    FLOW_MAPPED,   /* Maps and unmaps of pinned buffers in place of the writes and reads. */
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
    bool pinned; /* The memory objects are CL_MEM_ALLOC_HOST_PTR. */
    bool fresh;  /* Not run since the last reset. */
};

/* Does the host's part: inputs and expected results. It looks at the device only if the workload needs a
 * feature. */
void instance_init(struct instance *instance, const struct device *device, const struct workload *workload,
                   enum size_class size);
/* Creates the program and kernels, in place of any earlier ones, and the memory objects if there are none. A
 * `salt` (what a name may hold; or "") is appended to the kernels' names: caches see through comments and
 * unused macros, but not through that. */
void instance_build(struct instance *instance, const char *salt);
void instance_finish(struct instance *instance);

/* Readies the memory objects for a flow: uploads the inputs and poisons the outputs on both sides, so that no
 * earlier result can pass a check. */
void instance_reset(struct instance *instance, enum flow flow);
/* Returns the seconds it took by the host's clock. */
double instance_run(struct instance *instance, enum flow flow);
/* Writes the inputs and nothing else, creating the memory objects if there are none. It needs no build. */
void instance_upload(struct instance *instance);
void instance_download(struct instance *instance);
/* Checks the host's copy of the outputs. */
void instance_check(struct instance *instance);

/* For applications to steer with. Transfers block, and cover the whole buffer. */
void instance_write(struct instance *instance, const struct buffer *buffer, const void *host);
void instance_read(struct instance *instance, const struct buffer *buffer, void *host);
/* One of the plan's launches, or a copy with other arguments. */
void instance_launch(struct instance *instance, const struct launch *launch);
void instance_launch_all(struct instance *instance);
/* As instance_launch(), without the launch's wait. `out_event` may be NULL. */
void instance_enqueue(struct instance *instance, const struct launch *launch, cl_event *out_event);
