/* Kernels and fills. The caller puts them on the compute stream itself; a watcher thread sees them end. */
#include <stdlib.h>
#include <string.h>

#include "core/base/arithmetic.h"
#include "core/base/clock.h"
#include "devices/cuda/gpu.h"

/* The watcher polls without pause for this long, and then naps for 1/NAP_DIVISOR of the time gone by:
 * short work is seen at once, and long work neither burns a core nor is seen much too late. */
enum { POLL_NS = 5000000, NAP_DIVISOR = 128, LONGEST_NAP_NS = 1000000 };

static const uint64_t largest_grid[3] = {INT32_MAX, UINT16_MAX, UINT16_MAX};

struct cuda_kernel {
    void *module, *function;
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
    /* Alignment may take a launch that uses all the local memory it was promised a little past 48 KiB. */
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

static void watch(struct yoke_worker *watcher, struct yoke_job *job) {
    struct cuda_gpu *gpu = YOKE_OWNER(watcher, struct cuda_gpu, watcher);
    struct yoke_work *work = YOKE_OWNER(job, struct yoke_work, job);
    struct cuda_bracket *bracket = work->scratch[0];
    uint64_t since = yoke_now_ns();
    float ms = 0;
    int result = NV_SUCCESS;
    while ((result = poll_bracket(gpu, bracket, !work->may_skip_times, &ms)) == NV_ERROR_NOT_READY) {
        uint64_t waited = yoke_now_ns() - since;
        if (waited > POLL_NS)
            nanosleep(&(struct timespec){.tv_nsec = (long)yoke_min(waited / NAP_DIVISOR, LONGEST_NAP_NS)},
                      NULL);
        else
            sched_yield();
    }
    /* The GPU gives the duration. On the host's clock, the work began when it was queued or its predecessor
     * ended. */
    work->started = yoke_max(work->started, gpu->last_ended);
    work->ended = gpu->last_ended =
        yoke_min(work->may_skip_times ? UINT64_MAX : work->started + (uint64_t)(ms * 1e6), yoke_now_ns());

    pthread_mutex_lock(&gpu->stream_lock);
    bracket->next = gpu->spare_brackets;
    gpu->spare_brackets = bracket;
    pthread_mutex_unlock(&gpu->stream_lock);
    work->done(work, cuda_status(gpu, result, "running a kernel"));
}

void cuda_compute_init(struct cuda_gpu *gpu) {
    gpu->watcher = (struct yoke_worker){.name = "yoke-cuda", .run = watch};
}

/* Leaves at least one spare bracket, whose events exist. */
static int provide_bracket_locked(struct cuda_gpu *gpu) {
    if (!gpu->spare_brackets)
        gpu->spare_brackets = calloc(1, sizeof *gpu->spare_brackets);
    struct cuda_bracket *bracket = gpu->spare_brackets;
    if (!bracket)
        return NV_ERROR_OUT_OF_MEMORY;
    int result = bracket->before ? NV_SUCCESS : cuda.event_create(&bracket->before, NV_EVENT_DEFAULT);
    if (result == NV_SUCCESS && !bracket->passed)
        result = cuda.event_create(&bracket->passed, NV_EVENT_DISABLE_TIMING);
    return result != NV_SUCCESS || bracket->after ? result
                                                  : cuda.event_create(&bracket->after, NV_EVENT_DEFAULT);
}

typedef int stream_writer(void *stream, struct yoke_work *work);

static int submit_locked(struct cuda_gpu *gpu, struct yoke_work *work, stream_writer *write) {
    int result = provide_bracket_locked(gpu);
    if (result != NV_SUCCESS)
        return result;
    struct cuda_bracket *bracket = gpu->spare_brackets;
    work->scratch[0] = bracket;
    work->started = yoke_now_ns();
    if (!work->may_skip_times)
        result = cuda.event_record(bracket->before, gpu->stream);
    if (result == NV_SUCCESS)
        result = write(gpu->stream, work);
    if (result == NV_SUCCESS)
        result = cuda.event_record(work->may_skip_times ? bracket->passed : bracket->after, gpu->stream);
    if (result == NV_SUCCESS && !yoke_worker_post(&gpu->watcher, &work->job))
        result = NV_ERROR_OUT_OF_MEMORY;
    if (result == NV_SUCCESS)
        gpu->spare_brackets = bracket->next;
    else
        cuda.stream_wait(gpu->stream); /* What did get queued must not outlive the failure. */
    return result;
}

static cl_int submit(struct yoke_device *device, struct yoke_work *work, stream_writer *write,
                     const char *doing) {
    struct cuda_gpu *gpu = (struct cuda_gpu *)device;
    int result = cuda_enter(gpu);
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
    if (dimension == 3)
        return cuda.launch(((struct cuda_kernel *)piece->kernel)->function, grid[0], grid[1], grid[2],
                           (unsigned)record->local_size[0], (unsigned)record->local_size[1],
                           (unsigned)record->local_size[2], (unsigned)piece->local_size, stream,
                           (void *[]){record}, NULL);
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
    for (const struct yoke_strip *strip = fill->strips;
         result == NV_SUCCESS && strip < fill->strips + fill->strip_count; strip++) {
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
    return submit(device, &fill->work, write_fill, "filling a buffer");
}
