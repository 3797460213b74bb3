/* Has the driver compile PTX, and loads the result. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/base/arithmetic.h"
#include "devices/cuda/gpu.h"

/* The driver's compiler registers its destructors as it goes, so they run before any exit handler that could
 * wait for it. Only the destructors of the exiting thread's own variables come earlier. */
extern int __cxa_thread_atexit_impl(void (*run)(void *), void *argument, void *library);
extern void *__dso_handle;

/* Read for each compilation, and written for good at exit. */
static pthread_rwlock_t compiling = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;

static void stop_compiling(void *process) {
    if (process == yoke_pointer((uint64_t)getpid()))
        pthread_rwlock_wrlock(&compiling);
}

void cuda_prepare_for_exit(void) {
    static bool is_prepared; /* The main thread's. */

    if (gettid() == getpid() && !is_prepared)
        is_prepared =
            __cxa_thread_atexit_impl(stop_compiling, yoke_pointer((uint64_t)getpid()), &__dso_handle) == 0;
}

/* The newest PTX that the driver reads, as ten times its number. Those of CUDA 12.6 and later fell one
 * behind. */
static int newest_ptx(void) {
    int version = 0;
    cuda.version(&version);
    int major = version / 1000;
    int minor = version % 1000 / 10;
    return 10 * (major - 4) + (int)yoke_min((uint64_t)(minor - (major == 12 && minor >= 6)), 9);
}

/* The compiler does not know the driver, and names an old version. Inline PTX may need a later one. */
static void raise_version(char *ptx) {
    char *number = strstr(ptx, "\n.version ");
    int newest = newest_ptx();
    if (!number || newest < 80 || newest > 99)
        return;
    number += strlen("\n.version ");
    number[0] = (char)('0' + newest / 10);
    number[2] = (char)('0' + newest % 10);
}

/* As a library: that needs no context, so it goes on beside the GPU's start. Loading a module would also hold
 * up every launch and copy until it is compiled, and the linker makes slower code. */
static int compile(struct cuda_kernel *kernel, const char *ptx) {
    static int options[] = {NV_JIT_ERROR_LOG_BUFFER, NV_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    kernel->option_values[0] = kernel->log;
    kernel->option_values[1] = yoke_pointer(sizeof kernel->log);
    if (strstr(ptx, "// begin inline asm") && (kernel->own_text = strdup(ptx)))
        raise_version(kernel->own_text);
    return cuda.library_load(&kernel->library, kernel->own_text ? kernel->own_text : ptx, options,
                             kernel->option_values, YOKE_COUNT(options), NULL, NULL, 0);
}

static int find_function(struct cuda_gpu *gpu, struct cuda_kernel *kernel, const char *symbol,
                         int *out_max_threads) {
    int result = cuda_enter(gpu);
    if (result != NV_SUCCESS)
        return result;
    void *handle = NULL;
    int shared = 0;
    result = cuda.library_kernel(&handle, kernel->library, symbol);
    if (result == NV_SUCCESS)
        result = cuda.kernel_function(&kernel->function, handle);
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
    cuda_leave();
    return result;
}

static int load_kernel(struct cuda_gpu *gpu, struct cuda_kernel *kernel, const char *ptx, const char *symbol,
                       int *out_max_threads) {
    int result = compile(kernel, ptx);
    if (result == NV_SUCCESS && (result = find_function(gpu, kernel, symbol, out_max_threads)) != NV_SUCCESS)
        cuda.library_unload(kernel->library);
    return result != NV_SUCCESS && kernel->log[0]
               ? cuda_services->fail(result, "the driver rejects %s: %s", symbol, kernel->log)
               : result;
}

int cuda_load_own(struct cuda_gpu *gpu, struct cuda_kernel *kernel, const char *ptx, const char *symbol) {
    int result = NV_ERROR_DEINITIALIZED;
    if (cuda_step_in() && pthread_rwlock_tryrdlock(&compiling) == 0) {
        result = kernel->library ? NV_SUCCESS : compile(kernel, ptx);
        if (result == NV_SUCCESS)
            result = find_function(gpu, kernel, symbol, &(int){0});
        pthread_rwlock_unlock(&compiling);
    }
    cuda_step_out();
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
    int result = NV_ERROR_DEINITIALIZED;
    if (cuda_step_in() && pthread_rwlock_tryrdlock(&compiling) == 0) {
        result = load_kernel(gpu, kernel, code, yoke_facts_text(facts, facts->symbol), &max_threads);
        pthread_rwlock_unlock(&compiling);
    }
    cuda_step_out();
    if (result != NV_SUCCESS) {
        free(kernel->own_text);
        free(kernel);
        return cuda_status(gpu, result, "loading a kernel");
    }
    if (facts->local_size > YOKE_PTX_STATIC_LOCAL_SIZE)
        kernel->own_local_size = yoke_round_up(facts->local_size, YOKE_LOCAL_ALIGNMENT);
    kernel->block_size = facts->block_size;
    size_t length = strlen(YOKE_PTX_COARSENING);
    if (strncmp(code, YOKE_PTX_COARSENING, length) == 0) {
        kernel->coarsening = (unsigned)(code[length] - '0');
        kernel->coarse_dimension = (unsigned)(code[length + 1] - 'x');
    }
    kernel->awaits_predecessor = 10 * device->caps.nvidia.major >= YOKE_PTX_AWAITING_CAPABILITY;
    *out_kernel = kernel;
    *out_max_group_size = (uint64_t)max_threads;
    return CL_SUCCESS;
}

void cuda_unload(struct yoke_device *device, void *kernel) {
    struct cuda_gpu *gpu = (struct cuda_gpu *)device;
    if (cuda_enter(gpu) == NV_SUCCESS) {
        cuda_forget_recordings(gpu, kernel);
        int result = cuda.library_unload(((struct cuda_kernel *)kernel)->library);
        cuda_status(gpu, device->is_lost ? NV_SUCCESS : result, "unloading a kernel");
        cuda_leave();
    }
    free(((struct cuda_kernel *)kernel)->own_text);
    free(kernel);
}
