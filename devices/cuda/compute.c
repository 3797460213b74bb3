/* Kernels, fills and copies between devices. The caller puts them on the compute stream itself; a watcher
 * thread sees them end. */
#include <stdlib.h>
#include <string.h>

#include "core/base/arithmetic.h"
#include "core/base/clock.h"
#include "devices/cuda/gpu.h"

/* The watcher polls without pause for this long, and then naps for 1/NAP_DIVISOR of the time gone by:
 * short work is seen at once, and long work neither burns a core nor is seen much too late. */
enum { POLL_NS = 5000000, NAP_DIVISOR = 128, SHORTEST_NAP_NS = 15000, LONGEST_NAP_NS = 1000000 };

/* An event between two kernels holds up the second by microseconds, so up to this many brief ones share one.
 */
enum { MOST_UNMARKED = 12 };
/* While launches keep coming, the watcher would only take the driver from them. So it waits this long for
 * another before it puts an event after the last, and this long between polls. Both are less than a launch
 * takes to end. */
enum { GRACE_NS = 9000, BUSY_POLL_NS = 4000 };

static const uint64_t largest_grid[3] = {INT32_MAX, UINT16_MAX, UINT16_MAX};

struct cuda_kernel {
    void *module, *function;
    uint64_t own_local_size; /* What its variables take of the launch's local memory. */
};

static int load_kernel(struct cuda_gpu *gpu, struct cuda_kernel *kernel, const char *ptx, const char *symbol,
                       int *out_max_threads) {
    char log[2048] = "";
    int options[] = {NV_JIT_ERROR_LOG_BUFFER, NV_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void *values[] = {log, yoke_pointer(sizeof log)};
    int result = cuda.module_load(&kernel->module, ptx, YOKE_COUNT(options), options, values);
    if (result != NV_SUCCESS)
        return log[0] ? cuda_services->fail(result, "the driver rejects %s: %s", symbol, log) : result;
    int shared = 0;
    result = cuda.module_function(&kernel->function, kernel->module, symbol);
    if (result == NV_SUCCESS)
        result = cuda.function_attribute(out_max_threads, NV_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
                                         kernel->function);
    if (result == NV_SUCCESS)
        result = cuda.function_attribute(&shared, NV_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, kernel->function);
    /* Without this a launch may have no more than 48 KiB. */
    if (result == NV_SUCCESS && gpu->most_shared_memory > shared)
        result =
            cuda.function_set_attribute(kernel->function, NV_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                        gpu->most_shared_memory - shared);
    if (result != NV_SUCCESS)
        cuda.module_unload(kernel->module);
    return result;
}

cl_int cuda_load(struct yoke_device *device, const char *code, size_t size,
                 const struct yoke_kernel_facts *facts, void **out_kernel, uint64_t *out_max_group_size) {
    (void)size;
    struct cuda_gpu *gpu = (struct cuda_gpu *)device;
    struct cuda_kernel *kernel = calloc(1, sizeof *kernel);
    if (!kernel)
        return CL_OUT_OF_HOST_MEMORY;
    int max_threads = 0;
    int result = cuda_enter(gpu);
    if (result == NV_SUCCESS) {
        result = load_kernel(gpu, kernel, code, yoke_facts_text(facts, facts->symbol), &max_threads);
        cuda_leave();
    }
    if (result != NV_SUCCESS) {
        free(kernel);
        return cuda_status(gpu, result, "loading a kernel");
    }
    if (facts->local_size > YOKE_PTX_STATIC_LOCAL_SIZE)
        kernel->own_local_size = yoke_round_up(facts->local_size, YOKE_LOCAL_ALIGNMENT);
    *out_kernel = kernel;
    *out_max_group_size = (uint64_t)max_threads;
    return CL_SUCCESS;
}

void cuda_unload(struct yoke_device *device, void *kernel) {
    struct cuda_gpu *gpu = (struct cuda_gpu *)device;
    if (cuda_enter(gpu) == NV_SUCCESS) {
        cuda_status(gpu, cuda.module_unload(((struct cuda_kernel *)kernel)->module), "unloading a kernel");
        cuda_leave();
    }
    free(kernel);
}

static int poll_bracket(struct cuda_gpu *gpu, const struct cuda_bracket *bracket, bool is_timed,
                        float *out_ms) {
    int result = cuda_enter(gpu);
    if (result != NV_SUCCESS)
        return result;
    result = cuda.event_query(is_timed ? bracket->after : bracket->passed);
    if (result == NV_SUCCESS && is_timed)
        result = cuda.event_interval(out_ms, bracket->before, bracket->after);
    cuda_leave();
    return result;
}

static void return_bracket(struct cuda_gpu *gpu, struct yoke_work *work) {
    struct cuda_bracket *bracket = work->scratch[0];
    if (!bracket)
        return;
    work->scratch[0] = NULL;
    bracket->next = gpu->spare_brackets;
    while (!atomic_compare_exchange_weak(&gpu->spare_brackets, &bracket->next, bracket))
        continue;
}

/* Gives `work` a bracket. After success its events exist. */
static int take_bracket_locked(struct cuda_gpu *gpu, struct yoke_work *work) {
    struct cuda_bracket *bracket = gpu->spare_brackets;
    while (bracket && !atomic_compare_exchange_weak(&gpu->spare_brackets, &bracket, bracket->next))
        continue;
    if (!bracket && !(bracket = calloc(1, sizeof *bracket)))
        return NV_ERROR_OUT_OF_MEMORY;
    work->scratch[0] = bracket;
    int result = bracket->passed ? NV_SUCCESS : cuda.event_create(&bracket->passed, NV_EVENT_DISABLE_TIMING);
    if (result == NV_SUCCESS && !work->may_skip_times && !bracket->before)
        result = cuda.event_create(&bracket->before, NV_EVENT_DEFAULT);
    if (result == NV_SUCCESS && !work->may_skip_times && !bracket->after)
        result = cuda.event_create(&bracket->after, NV_EVENT_DEFAULT);
    return result;
}

/* Puts an event after `work`, which is the last on the stream. */
static int mark_locked(struct cuda_gpu *gpu, struct yoke_work *work) {
    int result = work->scratch[0] ? NV_SUCCESS : take_bracket_locked(gpu, work);
    const struct cuda_bracket *bracket = work->scratch[0];
    if (result == NV_SUCCESS)
        result = cuda.event_record(work->may_skip_times ? bracket->passed : bracket->after, gpu->stream);
    if (result != NV_SUCCESS) {
        return_bracket(gpu, work);
        return result;
    }
    gpu->unmarked = NULL;
    gpu->unmarked_count = 0;
    return result;
}

static void linger(uint64_t ns) {
    for (uint64_t end = ns ? yoke_now_ns() + ns : 0; sched_yield() == 0 && ns && yoke_now_ns() < end;)
        continue;
}

static int await_bracket(struct cuda_gpu *gpu, const struct yoke_work *work, float *out_ms) {
    uint64_t since = yoke_now_ns();
    int result = NV_SUCCESS;
    while ((result = poll_bracket(gpu, work->scratch[0], !work->may_skip_times, out_ms)) ==
           NV_ERROR_NOT_READY) {
        uint64_t waited = yoke_now_ns() - since;
        if (waited > POLL_NS || work->is_shared)
            yoke_nap(yoke_max(yoke_min(waited / NAP_DIVISOR, LONGEST_NAP_NS), SHORTEST_NAP_NS));
        else
            linger(gpu->unfinished > MOST_UNMARKED + 1 || gpu->unmarked ? BUSY_POLL_NS : 0);
    }
    return result;
}

/* Makes sure of an event at or after `work`. False if it is a later one. */
static bool has_own_event(struct cuda_gpu *gpu, struct yoke_work *work, int *out_result) {
    while (gpu->unmarked == work && yoke_now_ns() < work->ended + GRACE_NS)
        sched_yield();
    /* Settled for good. The lock is held for whole launches, and waking a waiter would double their cost. */
    if (gpu->unmarked != work)
        return work->scratch[0];

    pthread_mutex_lock(&gpu->stream_lock);
    if (gpu->unmarked == work && (*out_result = cuda_enter(gpu)) == NV_SUCCESS) {
        *out_result = mark_locked(gpu, work);
        if (*out_result != NV_SUCCESS)
            cuda.stream_wait(gpu->stream);
        cuda_leave();
    }
    bool has = work->scratch[0] || gpu->unmarked == work;
    gpu->unmarked = gpu->unmarked == work ? NULL : gpu->unmarked;
    pthread_mutex_unlock(&gpu->stream_lock);
    return has;
}

static void watch(struct yoke_worker *watcher, struct yoke_job *job) {
    struct cuda_gpu *gpu = YOKE_OWNER(watcher, struct cuda_gpu, watcher);
    struct yoke_work *last = YOKE_OWNER(job, struct yoke_work, job);
    job->next = NULL;
    *(gpu->first_unseen ? &gpu->last_unseen->next : &gpu->first_unseen) = job;
    gpu->last_unseen = job;
    int result = NV_SUCCESS;
    if (!has_own_event(gpu, last, &result))
        return;
    float ms = 0;
    if (result == NV_SUCCESS)
        result = await_bracket(gpu, last, &ms);
    return_bracket(gpu, last);

    cl_int status = cuda_status(gpu, result, "running a kernel");
    uint64_t now = yoke_now_ns();
    while ((job = gpu->first_unseen)) {
        gpu->first_unseen = job->next;
        struct yoke_work *work = YOKE_OWNER(job, struct yoke_work, job);
        /* The GPU gives the duration. On the host's clock, the work began when it was queued or its
         * predecessor ended. */
        work->started = yoke_max(work->started, gpu->last_ended);
        work->ended = work->may_skip_times ? now : work->started + (uint64_t)(ms * 1e6);
        work->started -= work->ended > now && work->ended - now < work->started ? work->ended - now : 0;
        work->ended = gpu->last_ended = yoke_min(work->ended, now);
        gpu->unfinished--;
        work->done(work, status);
    }
}

void cuda_compute_init(struct cuda_gpu *gpu) {
    gpu->watcher = (struct yoke_worker){.name = "yoke-cuda", .run = watch};
    gpu->stream_lock = (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
}

typedef int stream_writer(void *stream, struct yoke_work *work);

static int submit_locked(struct cuda_gpu *gpu, struct yoke_work *work, stream_writer *write) {
    bool may_share = work->is_brief && work->may_skip_times;
    int result = gpu->unmarked && !may_share ? mark_locked(gpu, gpu->unmarked) : NV_SUCCESS;
    work->scratch[0] = NULL;
    work->started = yoke_now_ns();
    if (result == NV_SUCCESS && !work->may_skip_times)
        result = take_bracket_locked(gpu, work);
    if (result == NV_SUCCESS && !work->may_skip_times)
        result = cuda.event_record(((struct cuda_bracket *)work->scratch[0])->before, gpu->stream);
    if (result == NV_SUCCESS)
        result = write(gpu->stream, work);
    if (result == NV_SUCCESS && may_share && gpu->unfinished && gpu->unmarked_count < MOST_UNMARKED) {
        gpu->unmarked = work;
        gpu->unmarked_count++;
    } else if (result == NV_SUCCESS) {
        result = mark_locked(gpu, work);
    }
    if (result != NV_SUCCESS) {
        return_bracket(gpu, work);
        cuda.stream_wait(gpu->stream); /* What did get queued must not outlive the failure. */
        return result;
    }
    gpu->unfinished++;
    work->ended = yoke_now_ns(); /* For now, when it was queued. */
    yoke_worker_post(&gpu->watcher, &work->job);
    return result;
}

static cl_int submit(struct yoke_device *device, struct yoke_work *work, stream_writer *write,
                     const char *doing) {
    struct cuda_gpu *gpu = (struct cuda_gpu *)device;
    int result = yoke_worker_start(&gpu->watcher) ? cuda_enter(gpu) : NV_ERROR_OUT_OF_MEMORY;
    if (result == NV_SUCCESS) {
        pthread_mutex_lock(&gpu->stream_lock);
        result = submit_locked(gpu, work, write);
        pthread_mutex_unlock(&gpu->stream_lock);
        cuda_leave();
    }
    return cuda_status(gpu, result, doing);
}

/* A piece past the limits of a grid is several launches; the record hides the seams. */
static int launch_grids(void *stream, struct yoke_piece *piece, unsigned dimension, unsigned grid[3]) {
    struct yoke_launch_record *record = piece->block;
    const struct cuda_kernel *kernel = piece->kernel;
    if (dimension == 3)
        return cuda.launch(kernel->function, grid[0], grid[1], grid[2], (unsigned)record->local_size[0],
                           (unsigned)record->local_size[1], (unsigned)record->local_size[2],
                           (unsigned)(kernel->own_local_size + piece->local_size), stream, (void *[]){record},
                           NULL);
    uint64_t first = record->first_group[dimension];
    int result = NV_SUCCESS;
    for (uint64_t done = 0; result == NV_SUCCESS && done < piece->group_count[dimension];
         done += largest_grid[dimension]) {
        grid[dimension] = (unsigned)yoke_min(piece->group_count[dimension] - done, largest_grid[dimension]);
        record->first_group[dimension] = first + done;
        result = launch_grids(stream, piece, dimension + 1, grid);
    }
    record->first_group[dimension] = first;
    return result;
}

static int write_piece(void *stream, struct yoke_work *work) {
    return launch_grids(stream, (struct yoke_piece *)work, 0, (unsigned[3]){0});
}

cl_int cuda_launch(struct yoke_device *device, struct yoke_piece *piece) {
    return submit(device, &piece->work, write_piece, "launching a kernel");
}

static int fill_row(void *stream, const struct yoke_fill *fill, uint64_t address, uint64_t size) {
    uint32_t word = 0;
    memcpy(&word, fill->pattern, sizeof word);
    if (fill->pattern_size == 1)
        return cuda.set_8(address, (unsigned char)word, size, stream);
    if (fill->pattern_size == 2)
        return cuda.set_16(address, (unsigned short)word, size / 2, stream);
    if (memcmp(fill->pattern, fill->pattern + sizeof word, fill->pattern_size - sizeof word) == 0)
        return cuda.set_32(address, word, size / sizeof word, stream);
    /* A longer pattern is uploaded once and doubled. */
    int result = cuda.upload(address, fill->pattern, fill->pattern_size, stream);
    for (uint64_t done = fill->pattern_size; result == NV_SUCCESS && done < size; done *= 2)
        result = cuda.copy_within(address + done, address, yoke_min(done, size - done), stream);
    return result;
}

static int write_fill(void *stream, struct yoke_work *work) {
    const struct yoke_fill *fill = (struct yoke_fill *)work;
    int result = NV_SUCCESS;
    for (const struct yoke_strip *strip = fill->area.strips;
         result == NV_SUCCESS && strip < fill->area.strips + fill->area.strip_count; strip++) {
        result = fill_row(stream, fill, strip->to, strip->width);
        for (uint64_t done = 1; result == NV_SUCCESS && done < strip->rows; done *= 2)
            result = cuda_queue_strip(stream, YOKE_WITHIN,
                                      &(struct yoke_strip){strip->to + done * strip->to_pitch, strip->to,
                                                           strip->width, yoke_min(done, strip->rows - done),
                                                           strip->to_pitch, strip->to_pitch});
    }
    return result;
}

cl_int cuda_fill(struct yoke_device *device, struct yoke_fill *fill) {
    return submit(device, &fill->area.work, write_fill, "filling a buffer");
}

static int write_copy(void *stream, struct yoke_work *work) {
    const struct yoke_copy *copy = (struct yoke_copy *)work;
    int result = NV_SUCCESS;
    for (size_t i = 0; result == NV_SUCCESS && i < copy->strip_count; i++)
        result = cuda_queue_strip(stream, YOKE_WITHIN, &copy->strips[i]);
    return result;
}

cl_int cuda_copy_within(struct yoke_device *device, struct yoke_copy *copy) {
    return submit(device, &copy->work, write_copy, "copying");
}
