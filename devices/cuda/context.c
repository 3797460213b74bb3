/* The ways into the driver, and what shuts them: an exit, a fork, and an error that ends a context. */
#include <stdlib.h>

#include "core/base/arithmetic.h"
#include "devices/cuda/gpu.h"

/* The driver tears itself down in an exit handler, and must not have our threads inside it by then. */
static _Atomic bool is_exiting;
static _Atomic unsigned threads_inside;
static struct yoke_signal thread_left;

static void wait_for_threads(void) {
    is_exiting = true;
    for (uint32_t seen = thread_left.value; threads_inside;)
        seen = yoke_signal_wait(&thread_left, seen);
}

struct cuda_gpu *_Atomic cuda_gpus;
bool cuda_is_forked;

/* A forked child has none of the parent's threads, and no use of its driver. */
static void forget_driver(void) {
    cuda_is_forked = is_exiting = true;
    threads_inside = 0;
    for (struct cuda_gpu *gpu = cuda_gpus; gpu; gpu = gpu->next)
        gpu->base.is_lost = true;
}

bool cuda_watch_process(void) {
    return atexit(wait_for_threads) == 0 && pthread_atfork(NULL, NULL, forget_driver) == 0;
}

void cuda_context_init(struct cuda_gpu *gpu) {
    gpu->next = cuda_gpus;
    gpu->number = gpu->whole != gpu ? gpu->whole->number : gpu->next ? gpu->next->number + 1 : 0;
    pthread_mutex_init(&gpu->textures_lock, NULL);
    cuda_gpus = gpu;
}

/* While the program captures a graph, a thread in any other mode may neither allocate nor wait. */
static _Thread_local struct {
    unsigned depth;
    int mode;
    bool is_relaxed;
} caller;

bool cuda_step_in(void) {
    threads_inside++;
    bool may_call = !is_exiting;
    if (!caller.depth++ && may_call) {
        caller.mode = NV_STREAM_CAPTURE_MODE_RELAXED;
        caller.is_relaxed = cuda.exchange_capture_mode(&caller.mode) == NV_SUCCESS;
    }
    return may_call;
}

void cuda_step_out(void) {
    if (!--caller.depth && caller.is_relaxed) {
        cuda.exchange_capture_mode(&caller.mode);
        caller.is_relaxed = false;
    }
    if (--threads_inside == 0 && is_exiting)
        yoke_signal_advance(&thread_left);
}

static int create_context(struct cuda_gpu *gpu) {
    int result = cuda.context_retain(&gpu->context, gpu->handle);
    if (result == NV_SUCCESS)
        result = cuda.context_push(gpu->context);
    if (result != NV_SUCCESS)
        return result;
    result = cuda_create_compute_stream(gpu);
    if (result == NV_SUCCESS)
        result = cuda.stream_create(&gpu->small_stream, NV_STREAM_NON_BLOCKING);
    for (size_t i = 0; result == NV_SUCCESS && gpu->whole == gpu && i < 2UL * CUDA_STREAMS_EACH_WAY; i++)
        result = cuda.stream_create(&gpu->engine.ways[i % 2].streams[i / 2], NV_STREAM_NON_BLOCKING);
    void *popped = NULL;
    cuda.context_pop(&popped);
    return result;
}

int cuda_enter(struct cuda_gpu *gpu) {
    int result = NV_ERROR_DEINITIALIZED;
    if (cuda_step_in() && !gpu->has_started) {
        enum yoke_activity before = cuda_services->account(YOKE_IN_START_UP);
        pthread_mutex_lock(&gpu->start_lock);
        if (!gpu->has_started)
            gpu->start_result = create_context(gpu);
        if (gpu->start_result != NV_SUCCESS)
            gpu->base.is_lost = true;
        gpu->has_started = true;
        pthread_mutex_unlock(&gpu->start_lock);
        cuda_meet_peers(gpu);
        cuda_services->account(before);
    }
    if (!is_exiting)
        result = gpu->start_result == NV_SUCCESS ? cuda.context_push(gpu->context) : gpu->start_result;
    if (result != NV_SUCCESS)
        cuda_step_out();
    return result;
}

void cuda_leave(void) {
    void *popped = NULL;
    cuda.context_pop(&popped);
    cuda_step_out();
}

/* After these the context refuses every call. Those from 714 to 719 are a kernel's other faults. */
static bool is_fatal(int result) {
    switch (result) {
    case NV_ERROR_ECC_UNCORRECTABLE:
    case NV_ERROR_CONTAINED:
    case NV_ERROR_ILLEGAL_ADDRESS:
    case NV_ERROR_LAUNCH_TIMEOUT:
    case NV_ERROR_CONTEXT_IS_DESTROYED:
    case NV_ERROR_ASSERT:
    case NV_ERROR_TENSOR_MEMORY_LEAK:
    case NV_ERROR_MPS_CLIENT_TERMINATED:
    case NV_ERROR_EXTERNAL_DEVICE: return true;
    default: return result >= NV_ERROR_HARDWARE_STACK_ERROR && result <= NV_ERROR_LAUNCH_FAILED;
    }
}

/* Newer drivers have more such errors. */
bool cuda_has_ended(struct cuda_gpu *gpu) {
    if (!gpu->has_started)
        return false;
    int result = cuda_enter(gpu);
    if (result == NV_SUCCESS) {
        result = cuda.stream_query(gpu->small_stream);
        cuda_leave();
    }
    return result != NV_SUCCESS && result != NV_ERROR_NOT_READY;
}

cl_int cuda_status(struct cuda_gpu *gpu, int result, const char *doing) {
    if (result == NV_SUCCESS)
        return CL_SUCCESS;
    if (result == NV_ERROR_DEINITIALIZED)
        return CL_OUT_OF_RESOURCES;
    if (is_fatal(result) || (!gpu->base.is_lost && cuda_has_ended(gpu)))
        gpu->base.is_lost = gpu->whole->base.is_lost = true;
    return cuda_services->fail(CL_OUT_OF_RESOURCES, "%s%s: %s: %s", gpu->base.caps.name,
                               gpu->base.is_lost ? " is lost" : "", doing, cuda_describe(result));
}
