/* What the two ends of the compute stream share: stream.c puts work on it, and watcher.c sees that end. */
#pragma once

#include "core/base/arithmetic.h"
#include "devices/cuda/gpu.h"

/* Callers have paused after this long. Less would let the watcher in between two calls; more would hold up
 * work that no thread waits for. */
enum { CUDA_PAUSE_NS = 25000 };

extern _Thread_local bool cuda_is_watcher;

static inline struct yoke_work *cuda_work_of(struct yoke_job *job) {
    return job ? YOKE_OWNER(job, struct yoke_work, job) : NULL;
}

/* Sends what is held, and puts an event after `work`, which is the last on the stream. In the context. */
int cuda_mark_locked(struct cuda_gpu *gpu, struct yoke_work *work);
void cuda_return_bracket_locked(struct cuda_gpu *gpu, struct yoke_work *work);
/* Ends the work before the first event, if that has been passed by about `now`. */
void cuda_reap(struct cuda_gpu *gpu, uint64_t now);
