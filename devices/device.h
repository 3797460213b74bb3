/* The interface between the runtime and a device module, lib/yoke/device-NAME.so.
 *
 * The runtime resolves dependencies and makes data resident; a module only runs what it is given. Hooks are
 * called from any thread. Those that take work are called with no lock held. */
#pragma once

#include <CL/cl.h>
#include <stdbool.h>

#include "compiler/abi.h"

#include "core/base/settings.h"
#include "core/base/strips.h"
#include "core/base/timeline.h"
#include "core/base/worker.h"

enum { YOKE_MODULE_ABI = 2 };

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
    bool is_indivisible;     /* Although its module has `confine`. */
    bool corrects_errors;    /* Its memory has ECC. */
    bool shares_host_memory; /* Then the runtime never calls allocate, release, copy or fill. */
    /* As cl_nv_device_attribute_query gives them; all 0 for other makers' devices. */
    struct yoke_nvidia_caps {
        uint32_t major, minor, registers, warp_size, has_time_limit, overlaps, is_integrated, copy_engines;
        uint32_t pci_bus, pci_slot, pci_domain;
    } nvidia;
    /* First guesses, which the scheduler replaces by what it measures. */
    double operations_per_ns, bytes_per_ns, link_bytes_per_ns;
    double latency_ns;      /* From handing it a tiny piece or copy to hearing that it has ended. */
    double replayed_ns;     /* What each of a long run of such pieces takes, or 0 if it does not replay. */
    double start_ns;        /* Of `warm_up`. */
    double least_ns;        /* What the times of a piece with no work differ by. */
    uint64_t filling_items; /* Fewer work-items than this take as long. */
};

/* A module puts this first in its own structure. Devices live as long as the process. */
struct yoke_device {
    const struct yoke_module *module;
    struct yoke_caps caps;
    _Atomic bool is_lost; /* The module sets it, for good, before it reports the failure. The device then gets
                             no new work that another can do. */
    _Atomic bool can_merge;            /* The module sets it, for good, once its `merge` takes work. */
    uint64_t taken_count, ended_count; /* The runtime's: of the work that it takes in order. */
};

/* What a hook is given to do. After CL_SUCCESS, and only then, the module sets the times and calls `done`
 * once, from any thread, perhaps before the hook returns, and with no lock held. */
struct yoke_work {
    void (*done)(struct yoke_work *work, cl_int status);
    uint64_t started, ended; /* yoke_now_ns(). */
    bool may_skip_times; /* Nobody needs them exactly: the times of queueing and noticing the end will do. */
    bool is_shared;      /* Other members have parts of its launch, and may be keeping the cores busy. */
    bool is_brief; /* It will take only microseconds, so the end of earlier work may be noticed with its own.
                    */
    bool is_attended;  /* A thread of the program's is likely to queue more, or to `poll`, at once. */
    float expected_ns; /* Of a piece, or 0: for sharing out the time of several that are noticed at once. */
    uint64_t ticket; /* A module that can `await` sets it for work that it takes in order. They only grow. */
    struct yoke_job job; /* For the module. */
    void *scratch[4];    /* For the module. */
};

/* Names work that a device has taken in order, whether or not it has ended. */
struct yoke_ticket {
    struct yoke_device *device;
    uint64_t number;
};

/* Row r of a piece's groups touches at most the addresses from `begin` to `end`, plus r times `stride`, and
 * none outside `addresses`. */
struct yoke_span {
    struct yoke_range addresses;
    int64_t begin, end, stride; /* The last is not negative. */
    bool writes;
};

/* All that a piece touches. A row is the groups that have one index along the axis. */
struct yoke_sweep {
    unsigned axis, span_count;
    bool is_forced; /* For tests: the piece is to be tiled whatever that gains. */
    struct yoke_span spans[];
};

enum yoke_joining { YOKE_BY_ITSELF, YOKE_REPLAYED, YOKE_TILED, YOKE_JOINING_COUNT };

/* A box of work-groups, from the record's first_group on. */
struct yoke_piece {
    struct yoke_work work;
    void *kernel;
    struct yoke_launch_record *block; /* The piece's own; its addresses are the device's. */
    uint64_t group_count[3];
    struct yoke_sweep *sweep; /* For a CPU, if it `may_join` and has more bytes than the cache; else NULL. */
    uint64_t local_size;      /* Of the arguments. */
    uint64_t tenant;       /* Stands for its context. It should not find another's local or private memory. */
    bool spares_core;      /* GPUs are at work on the launch too, and need a core to feed them. */
    bool shares_with_host; /* It may wait for the program, so it cannot run on the program's thread. */
    bool is_merged; /* Other devices' pieces of its launch wait for the copies before it, and must not wait
                       for it. */
    bool is_first; /* The kernel is new to the device: if it is to be refused, `launch` itself should fail. */
    bool is_refused; /* The module sets it if the piece fails before any of its groups has started. */
    bool
        may_join; /* It may be run as one with the pieces around it, and have only its share of their time. */
    enum yoke_joining joining; /* The module sets it. */
};

enum yoke_direction { YOKE_UPLOAD, YOKE_DOWNLOAD, YOKE_WITHIN /* Or from a peer. */ };

struct yoke_copy {
    struct yoke_work work;
    enum yoke_direction direction;
    const struct yoke_strip *strips;
    size_t strip_count;
    uint64_t size;             /* Of all strips. */
    uint64_t turn;             /* Of the copies that are waiting, those with the lowest are needed first. */
    uint64_t exchange;         /* Unless 0: copies from peers that have the same may run in any order. */
    bool is_non_temporal;      /* It is part of far more than the host's caches hold. */
    bool is_in_order;          /* The module's `orders` has agreed to it. */
    struct yoke_parcel parcel; /* For the module. */
};

enum { YOKE_MAX_PATTERN = 128 };

struct yoke_fill {
    struct yoke_copy
        area; /* Of its strips, `to` and `to_pitch` say where; both ends of each row are aligned. */
    size_t pattern_size; /* A power of two. */
    unsigned char pattern[YOKE_MAX_PATTERN];
};

/* Applies to the `to` of its strips what makes their `from` differ from the twin. */
struct yoke_merging {
    struct yoke_copy area;
    uint64_t twin_distance; /* From each `to` to the bytes that both started as. */
    enum yoke_merge merge;
    unsigned width; /* 1, 2, 4 or 8. Rows are aligned units of this size, but for a tail that nothing has
                       written. */
};

enum yoke_progress {
    YOKE_IDLE,    /* There is nothing for this thread to do until the copy pool is roused. */
    YOKE_DOZING,  /* There will be in some tens of microseconds. */
    YOKE_WAITING, /* There will be at any moment. */
    YOKE_PROGRESSED,
};

/* Work that the copy pool, the threads that move bytes, shares its cores among. It lasts as long as the
 * process.
 */
struct yoke_progress_callback {
    /* Does a little, without waiting for anything. Any number of threads call it at once. */
    enum yoke_progress (*advance)(struct yoke_progress_callback *callback);
    struct yoke_progress_callback *next; /* The copy pool's. */
};

/* What the runtime does for a module. */
struct yoke_services {
    __attribute__((format(printf, 2, 3))) void (*log)(enum yoke_log_level level, const char *format, ...);
    __attribute__((format(printf, 2, 3))) int (*fail)(int code, const char *format, ...);
    /* For the report: says what the calling thread is doing, and returns what to say again afterwards. */
    enum yoke_activity (*account)(enum yoke_activity activity);
    void (*started)(struct yoke_device *device); /* See `warm_up`. With no lock held; it may call any hook. */
    void *(*allocate)(uint64_t size); /* Host memory, aligned like a buffer; NULL if there is none. */
    void (*release)(void *memory, uint64_t size);
    void (*enlist)(struct yoke_progress_callback *callback); /* From `open`. */
    bool (*hire)(void);              /* Starts the copy pool. False if no thread can be started. */
    void (*rouse)(unsigned workers); /* After `hire`: a callback has new work, for about so many threads. */
    /* A thread that watches a device while kernels fill the cores can be left queued behind one of them for a
     * whole tick. So the CPU's module names, from `open`, a processor that its `spares_core` pieces leave
     * free; `post_lookout`, after `hire`, rouses a worker that stays there, for callbacks with no bytes to
     * copy; and `stand_aside` moves the calling thread, one of the module's own, there or back. */
    void (*spare)(unsigned processor);
    void (*post_lookout)(void);
    void (*stand_aside)(bool is_aside);
    /* For memory that the host can address. These take work as a module's hooks do. */
    cl_int (*copy)(struct yoke_copy *copy);
    cl_int (*fill)(struct yoke_fill *fill);
    cl_int (*merge)(struct yoke_merging *merging);
};

/* From `reach_host_memory`: someone else has seen to it. There is nothing to forget, and it may not last. */
enum { YOKE_REACHED_FOR_NOW = 1 };

/* A module exports one of these as "yoke_module". */
struct yoke_module {
    uint32_t abi;
    const char *name;

    /* Opens what one entry of YOKE_DEVICES names or, if `request` is NULL, all that the process was granted.
     * Returns the number of devices, at most `room`, or -1 with a line in `out_complaint`.
     * It is called on a thread of Yoke's, as is dlopen. */
    int (*open)(const struct yoke_services *services, const struct yoke_device_request *request,
                struct yoke_device **out_devices, int room, char out_complaint[YOKE_COMPLAINT_SIZE]);
    /* Work is coming. The first call begins any slow start-up without waiting for it, and the module calls
     * `started` when that is over, whatever came of it. One of the module's devices gets it on a thread of
     * the program's first. May be NULL. */
    void (*warm_up)(struct yoke_device *device);

    cl_int (*allocate)(struct yoke_device *device, uint64_t size, uint64_t *out_address);
    void (*release)(struct yoke_device *device, uint64_t address, uint64_t size);

    /* If `copy` can read the other device's memory, a first guess of its bytes per nanosecond; else 0. It
     * must be quick. May be NULL. */
    double (*peer_speed)(struct yoke_device *device, struct yoke_device *other);

    /* Lets kernels use pages of host memory at the host's addresses, and copies go to and from them without
     * the host's cores. The second takes any address among them. Both are NULL if there is no need. */
    cl_int (*reach_host_memory)(struct yoke_device *device, uint64_t address, uint64_t size);
    void (*forget_host_memory)(struct yoke_device *device, uint64_t address);
    /* Whether all of these addresses are among such pages. It must be quick. May be NULL. */
    bool (*is_pinned)(struct yoke_range addresses);

    /* A handle by which kernels can read an image at the device's own addresses, until those are released; or
     * 0. May be NULL. */
    uint64_t (*texture_of)(struct yoke_device *device, const struct yoke_image_record *image);

    /* For a buffer of the OpenGL context that is current on the calling thread. The first gives NULL unless
     * that context runs on this device. The second copies between the buffer's start and the device's
     * addresses, and waits. All three may be NULL. */
    void *(*import_gl_buffer)(struct yoke_device *device, uint32_t buffer);
    cl_int (*copy_gl_buffer)(struct yoke_device *device, void *import, struct yoke_range addresses,
                             bool is_to_gl);
    void (*forget_gl_buffer)(struct yoke_device *device, void *import);

    /* Both are NULL if devices cannot be divided. The first gives a device that only launches, takes the
     * whole one's kernels and runs them on `units`, and as few others as it can; or NULL. The second gives
     * the same number for compute units that share one of caps.affinity_domains, if there are any. */
    struct yoke_device *(*confine)(struct yoke_device *device, const cpu_set_t *units);
    uint64_t (*domain_of)(struct yoke_device *device, unsigned unit, cl_device_affinity_domain domain);

    /* `code` is what the compiler made for caps.target, followed by a NUL. `facts` outlives the kernel. */
    cl_int (*load)(struct yoke_device *device, const char *code, size_t size,
                   const struct yoke_kernel_facts *facts, void **out_kernel, uint64_t *out_max_group_size);
    void (*unload)(struct yoke_device *device, void *kernel);

    /* A piece starts only when every piece whose `launch` had already returned has ended, unless their sweeps
     * show that it cannot tell. */
    cl_int (*launch)(struct yoke_device *device, struct yoke_piece *piece);
    cl_int (*copy)(struct yoke_device *device, struct yoke_copy *copy);
    cl_int (*fill)(struct yoke_device *device, struct yoke_fill *fill);
    /* From a peer's memory, with the twin in its own. May be NULL: see `can_merge`. */
    cl_int (*merge)(struct yoke_device *device, struct yoke_merging *merging);
    /* Whether it can take a copy, or the area of a fill or a merging, in order with its pieces and its other
     * such work, as it takes a piece. It is asked under the runtime's lock, so it must be quick. May be NULL.
     */
    bool (*orders)(struct yoke_device *device, const struct yoke_copy *copy);
    /* Has all that it takes in order from now on wait for the work of another of the module's devices. If
     * that fails, so does the first of this device's work to end afterwards. May be NULL.
     */
    cl_int (*await)(struct yoke_device *device, struct yoke_ticket ticket);
    /* Ends any work that has finished, without waiting. A thread that waits for a command calls it again and
     * again, but work has to end without that too. May be NULL. */
    void (*poll)(struct yoke_device *device);
};
