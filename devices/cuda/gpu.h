/* The CUDA module's parts. A GPU has one stream for kernels and fills, and a lane for each kind of copy. */
#pragma once

#include "devices/cuda/driver.h"
#include "devices/device.h"

extern const struct yoke_services *cuda_services;

/* One copying thread's stream and pinned memory: it fills one slot while the other is on the link. */
struct cuda_stage {
    void *stream;
    char *slots;
    void *moved[2]; /* Events. */
};

struct cuda_lane {
    struct yoke_worker worker;
    struct cuda_gpu *gpu;
    void *stream;
    struct cuda_stage stages[YOKE_CREW_SEATS]; /* Made at first use. */
};

/* The events around one piece of work on the compute stream. */
struct cuda_bracket {
    void *before, *after, *passed; /* The last is used alone, and is cheaper, where times do not matter. */
    struct cuda_bracket *next;
};

struct cuda_gpu {
    struct yoke_device base;
    int handle;
    int most_shared_memory;

    pthread_mutex_t start_lock;
    _Atomic bool has_started;
    int start_result; /* With `context` and the streams: set once, before has_started. */
    void *context;
    _Atomic bool is_warming;

    pthread_mutex_t stream_lock; /* Keeps work and its bracket together, and in the watcher's order. */
    void *stream;
    struct cuda_bracket *spare_brackets; /* Guarded by stream_lock. */
    struct yoke_worker watcher;
    uint64_t last_ended; /* The watcher's. */

    struct cuda_lane lanes[3]; /* By yoke_direction. */
};

/* Makes the GPU's context current until cuda_leave, which is due only after success. Whatever context the
 * program's own CUDA code has on this thread is back after that. */
int cuda_enter(struct cuda_gpu *gpu);
void cuda_leave(void);
/* Logs a failed result, as having happened while `doing`. */
cl_int cuda_status(const struct cuda_gpu *gpu, int result, const char *doing);

void cuda_compute_init(struct cuda_gpu *gpu);
cl_int cuda_load(struct yoke_device *device, const char *code, size_t size,
                 const struct yoke_kernel_facts *facts, void **out_kernel, uint64_t *out_max_group_size);
void cuda_unload(struct yoke_device *device, void *kernel);
cl_int cuda_launch(struct yoke_device *device, struct yoke_piece *piece);
cl_int cuda_fill(struct yoke_device *device, struct yoke_fill *fill);

void cuda_transfer_init(struct cuda_gpu *gpu);
int cuda_queue_strip(void *stream, enum yoke_direction direction, const struct yoke_strip *strip);
cl_int cuda_copy(struct yoke_device *device, struct yoke_copy *copy);
