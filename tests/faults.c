/* faults N: runs a small split workload while the Nth allocation that Yoke makes fails, and prints "right" or
 * "refused", and the number of allocations. A wrong result ends it with a status that is not 0. */
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>

#include "tests/api/command_buffers.h"

enum { WORDS = 4096 };

static _Atomic unsigned long allocations;
static _Atomic bool is_armed;
static unsigned long doomed;

static bool fails(const void *caller) {
    Dl_info info;
    return is_armed && dladdr(caller, &info) &&
           (strstr(info.dli_fname, "/libyoke") || strstr(info.dli_fname, "/device-")) &&
           ++allocations == doomed;
}

/* The C library's or, under a sanitizer, the one that finds leaks. */
#define INTERPOSE(name, parameters, ...)                                                                     \
    __attribute__((visibility("default"), no_sanitize("address", "thread"))) void *name parameters {         \
        static void *(*_Atomic next)parameters;                                                              \
        if (!next)                                                                                           \
            next = (void *(*)parameters)dlsym(RTLD_NEXT, #name);                                             \
        return is_armed && fails(__builtin_return_address(0)) ? NULL : next(__VA_ARGS__);                    \
    }

/* NOLINTBEGIN(bugprone-macro-parentheses,readability-inconsistent-declaration-parameter-name) */
INTERPOSE(malloc, (size_t size), size)
INTERPOSE(calloc, (size_t count, size_t size), count, size)
INTERPOSE(realloc, (void *old, size_t size), old, size)
/* NOLINTEND(bugprone-macro-parentheses,readability-inconsistent-declaration-parameter-name) */

static const char *source = SOURCE(
    kernel void shift(global uint *out, global const uint *in) {
        uint i = get_global_id(0);
        out[i] = in[min(i + 1, 4095u)] + 1;
    } kernel void scatter(global uint *out, global const uint *in) { out[in[get_global_id(0)] % 4096] = 7; });

struct objects {
    cl_context context;
    cl_command_queue queue;
    cl_program program;
    cl_kernel kernels[2];
    cl_mem buffers[2];
    cl_event event;
    yoke_khr_command_buffer commands;
};

static cl_int create(struct objects *all) {
    cl_int status = CL_SUCCESS;
    all->context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    if (status == CL_SUCCESS)
        all->queue = clCreateCommandQueueWithProperties(all->context, device, NULL, &status);
    if (status == CL_SUCCESS)
        all->program = clCreateProgramWithSource(all->context, 1, &source, NULL, &status);
    if (status == CL_SUCCESS)
        status = clBuildProgram(all->program, 0, NULL, "-w", NULL, NULL);
    if (status == CL_SUCCESS)
        status = clCreateKernelsInProgram(all->program, 2, all->kernels, NULL);
    for (int i = 0; status == CL_SUCCESS && i < 2; i++)
        all->buffers[i] = clCreateBuffer(all->context, 0, sizeof(cl_uint[WORDS]), NULL, &status);
    return status;
}

static cl_int enqueue(struct objects *all, cl_uint *words) {
    cl_int status = clEnqueueWriteBuffer(all->queue, all->buffers[1], CL_FALSE, 0, sizeof(cl_uint[WORDS]),
                                         words, 0, NULL, &all->event);
    for (int i = 0; status == CL_SUCCESS && i < 2; i++) {
        SET_ARGS(all->kernels[i], ARG(all->buffers[i]), ARG(all->buffers[1 - i]));
        status = clEnqueueNDRangeKernel(all->queue, all->kernels[i], 1, NULL, (size_t[]){WORDS >> i},
                                        (size_t[]){64}, 1, &all->event, NULL);
    }
    return status == CL_SUCCESS ? clEnqueueReadBuffer(all->queue, all->buffers[1], CL_TRUE, 0,
                                                      sizeof(cl_uint[WORDS]), words, NO_EVENTS)
                                : status;
}

/* Makes 42 by a command buffer, whose launch is empty until it is updated. */
static cl_int play_back(struct objects *all, cl_uint *out_word) {
    cl_int status = CL_SUCCESS;
    const cl_properties flags[] = {YOKE_KHR_COMMAND_BUFFER_FLAGS, YOKE_KHR_COMMAND_BUFFER_MUTABLE, 0};
    all->commands = KHR(CreateCommandBuffer)(1, &all->queue, flags, &status);
    struct yoke_khr_dispatch_config config = {.global = &(size_t){1}};
    if (status == CL_SUCCESS)
        status =
            KHR(CommandFillBuffer)(INTO(all->commands), all->buffers[1], &(cl_uint){41}, 4, 0, 8, NO_POINTS);
    if (status == CL_SUCCESS)
        status = KHR(CommandNDRangeKernel)(INTO(all->commands), all->kernels[0], 1, NULL, &(size_t){0}, NULL,
                                           0, NULL, NULL, &config.command);
    if (status == CL_SUCCESS)
        status = KHR(FinalizeCommandBuffer)(all->commands);
    if (status == CL_SUCCESS)
        status = KHR(UpdateMutableCommands)(all->commands, 1, &(cl_uint){0}, (const void *[]){&config});
    cl_event event = NULL;
    if (status == CL_SUCCESS)
        status = KHR(EnqueueCommandBuffer)(0, NULL, all->commands, 0, NULL, &event);
    if (status == CL_SUCCESS)
        status = clEnqueueReadBuffer(all->queue, all->buffers[0], CL_TRUE, 0, 4, out_word, 1, &event, NULL);
    clReleaseEvent(event);
    return status;
}

/* Releasing NULL is only an error. */
static void release(const struct objects *all) {
    clFinish(all->queue);
    clReleaseEvent(all->event);
    KHR(ReleaseCommandBuffer)(all->commands);
    for (int i = 0; i < 2; i++) {
        clReleaseMemObject(all->buffers[i]);
        clReleaseKernel(all->kernels[i]);
    }
    clReleaseProgram(all->program);
    clReleaseCommandQueue(all->queue);
    clReleaseContext(all->context);
}

int main(int count, char **arguments) {
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    assert_int_equal(count, 2);
    doomed = strtoul(arguments[1], NULL, 10);
    open_device();
    static cl_uint words[WORDS];
    for (cl_uint i = 0; i < WORDS; i++)
        words[i] = i;
    struct objects all = {0};
    is_armed = true;
    cl_int status = create(&all);
    if (status == CL_SUCCESS)
        status = enqueue(&all, words);
    cl_uint word = 0;
    if (status == CL_SUCCESS)
        status = play_back(&all, &word);
    release(&all);
    is_armed = false;
    assert_true(status != CL_SUCCESS || word == 42);
    for (cl_uint i = 0; status == CL_SUCCESS && i < WORDS; i++)
        assert_int_equal(words[i], i >= 2 && i < WORDS / 2 + 2 ? 7 : i);
    printf("%s %lu\n", status == CL_SUCCESS ? "right" : "refused", allocations);
    return EXIT_SUCCESS;
}
