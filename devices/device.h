/* The interface between the runtime and a device module, lib/yoke/device-NAME.so.
 *
 * The runtime resolves dependencies and makes data resident; a module only runs what it is given. Hooks are
 * called from any thread. Those that take work are called with no lock held. */
#pragma once

#include <CL/cl.h>
#include <stdbool.h>

#include "compiler/abi.h"
#include "core/base/gang.h"
#include "core/base/settings.h"
#include "core/base/strips.h"
#include "core/base/worker.h"

enum { YOKE_MODULE_ABI = 1 };

struct yoke_caps {
    char name[128], vendor[64];
    char target[64]; /* For the compiler: "architecture:processor:features". */
    cl_device_type type;
    uint32_t vendor_id, compute_units, clock_mhz;
    uint32_t group_multiple; /* Work-items that run best together. */
    uint32_t vector_size;    /* Bytes. */
    uint64_t max_item_sizes[3];
    uint64_t memory_size, local_memory_size, cache_size, cache_line_size;
    cl_device_affinity_domain affinity_domains;
    bool shares_host_memory; /* Then the runtime never calls allocate, release, copy or fill. */
    /* First guesses, which the scheduler replaces by what it measures. */
    double operations_per_ns, bytes_per_ns, link_bytes_per_ns, latency_ns;
};

/* A module puts this first in its own structure. Devices live as long as the process. */
struct yoke_device {
    const struct yoke_module *module;
    struct yoke_caps caps;
};

/* What a hook is given to do. After CL_SUCCESS, and only then, the module sets the times and calls `done`
 * once, from any thread, perhaps before the hook returns, and with no lock held. */
struct yoke_work {
    void (*done)(struct yoke_work *work, cl_int status);
    uint64_t started, ended; /* yoke_now_ns(). */
    bool may_skip_times; /* Nobody needs them exactly: the times of queueing and noticing the end will do. */
    struct yoke_job job; /* For the module. */
    void *scratch[4];    /* For the module. */
};

/* A box of work-groups, from the record's first_group on. */
struct yoke_piece {
    struct yoke_work work;
    void *kernel;
    struct yoke_launch_record *block; /* The piece's own; its addresses are the device's. */
    uint64_t group_count[3];
    uint64_t local_size;   /* Of the arguments. */
    bool shares_with_host; /* It may wait for the program, so it cannot run on the program's thread. */
};

enum yoke_direction { YOKE_UPLOAD, YOKE_DOWNLOAD, YOKE_WITHIN };

struct yoke_copy {
    struct yoke_work work;
    enum yoke_direction direction;
    const struct yoke_strip *strips;
    size_t strip_count;
    uint64_t size; /* Of all strips. */
};

enum { YOKE_MAX_PATTERN = 128 };

struct yoke_fill {
    struct yoke_work work;
    const struct yoke_strip
        *strips; /* Of these, `to` and `to_pitch` say where; both ends of each row are aligned. */
    size_t strip_count;
    uint64_t size;
    size_t pattern_size; /* A power of two. */
    unsigned char pattern[YOKE_MAX_PATTERN];
};

/* What the runtime does for a module. */
struct yoke_services {
    __attribute__((format(printf, 2, 3))) void (*log)(enum yoke_log_level level, const char *format, ...);
    __attribute__((format(printf, 2, 3))) int (*fail)(int code, const char *format, ...);
    void *(*allocate)(uint64_t size); /* Host memory, aligned like a buffer; NULL if there is none. */
    void (*release)(void *memory, uint64_t size);
    /* These return when they are done, and use the cores that are free. Seats are below YOKE_CREW_SEATS. */
    void (*in_parallel)(yoke_gang_task *task, void *context);
    void (*copy)(const struct yoke_copy *copy);
    void (*fill)(const struct yoke_fill *fill);
};

/* Memory bandwidth, and a PCIe link, are saturated by about this many cores. */
enum { YOKE_CREW_SEATS = 12 };

/* A module exports one of these as "yoke_module". */
struct yoke_module {
    uint32_t abi;
    const char *name;

    /* Opens what one entry of YOKE_DEVICES names or, if `request` is NULL, all that the process was granted.
     * Returns the number of devices, at most `room`, or -1 with a line in `out_complaint`.
     * It is called on a thread of Yoke's, as is dlopen. */
    int (*open)(const struct yoke_services *services, const struct yoke_device_request *request,
                struct yoke_device **out_devices, int room, char out_complaint[YOKE_COMPLAINT_SIZE]);
    /* A hint that work is coming: begin any slow start-up, without waiting for it. May be NULL. */
    void (*warm_up)(struct yoke_device *device);

    cl_int (*allocate)(struct yoke_device *device, uint64_t size, uint64_t *out_address);
    void (*release)(struct yoke_device *device, uint64_t address, uint64_t size);

    /* Lets kernels use pages of host memory at the host's addresses. Both are NULL if they always can. */
    cl_int (*reach_host_memory)(struct yoke_device *device, uint64_t address, uint64_t size);
    void (*forget_host_memory)(struct yoke_device *device, uint64_t address);

    /* Both are NULL if devices cannot be divided. The first gives a device that only launches, takes the
     * whole one's kernels and runs them on `units` alone; or NULL. The second gives the same number for
     * compute units that share one of caps.affinity_domains. */
    struct yoke_device *(*confine)(struct yoke_device *device, const cpu_set_t *units);
    uint64_t (*domain_of)(struct yoke_device *device, unsigned unit, cl_device_affinity_domain domain);

    /* `code` is what the compiler made for caps.target, followed by a NUL. `facts` outlives the kernel. */
    cl_int (*load)(struct yoke_device *device, const char *code, size_t size,
                   const struct yoke_kernel_facts *facts, void **out_kernel, uint64_t *out_max_group_size);
    void (*unload)(struct yoke_device *device, void *kernel);

    /* A piece starts only when every piece whose `launch` had already returned has ended. */
    cl_int (*launch)(struct yoke_device *device, struct yoke_piece *piece);
    cl_int (*copy)(struct yoke_device *device, struct yoke_copy *copy);
    cl_int (*fill)(struct yoke_device *device, struct yoke_fill *fill);
};
