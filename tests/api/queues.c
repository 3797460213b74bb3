/* Queues that are at work side by side. */
#include <pthread.h>

#include "tests/api/fixture.h"

enum { THREADS = 3, SMALL = 2048, LARGE = 8 * SMALL, ROUNDS = 60 };

struct worker {
    pthread_t thread;
    uint64_t seed;
    cl_kernel kernel;
    cl_mem input, parts[3];
    cl_uint expected[3][LARGE];
    bool is_right;
};

static const size_t sizes[] = {SMALL, SMALL, LARGE};

static void *work(void *argument) {
    struct worker *own = argument;
    cl_command_queue own_queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    cl_int status = CL_SUCCESS;
    for (int round = 0; round < ROUNDS; round++) {
        size_t which = random_below(&own->seed, 3);
        cl_uint word = (cl_uint)yoke_random(&own->seed);
        bool fills = word % 4 == 0;
        status |= clSetKernelArg(own->kernel, 0, sizeof(cl_mem), (const void *)&own->parts[which]);
        status |= clSetKernelArg(own->kernel, 1, sizeof(cl_mem), (const void *)&own->input);
        status |= fills ? clEnqueueFillBuffer(own_queue, own->parts[which], &word, 4, 0, 4 * sizes[which],
                                              NO_EVENTS)
                        : clEnqueueNDRangeKernel(own_queue, own->kernel, 1, NULL, &sizes[which],
                                                 (size_t[]){32}, NO_EVENTS);
        for (size_t i = 0; i < sizes[which]; i++)
            own->expected[which][i] = fills ? word : own->expected[which][i] * 3 + (cl_uint)i % 64 + 1;
    }
    own->is_right = true;
    for (size_t which = 0; which < 3; which++) {
        cl_uint seen[LARGE];
        status |=
            clEnqueueReadBuffer(own_queue, own->parts[which], CL_TRUE, 0, 4 * sizes[which], seen, NO_EVENTS);
        own->is_right &= status == CL_SUCCESS && memcmp(seen, own->expected[which], 4 * sizes[which]) == 0;
    }
    clReleaseCommandQueue(own_queue);
    return NULL;
}

/* They share an input, the parent of a sub-buffer, and in pairs a program. */
TEST(commands_of_several_threads_keep_apart) {
    static struct worker workers[THREADS];
    const char *source = SOURCE(kernel void k(global uint * a, global const uint *in) {
        size_t i = get_global_id(0);
        a[i] = a[i] * 3 + in[i % 64];
    });
    cl_uint input[64];
    for (cl_uint i = 0; i < 64; i++)
        input[i] = i + 1;
    cl_mem shared[] = {buffer_of(sizeof input, input), buffer_of(4UL * THREADS * SMALL, NULL)};
    for (size_t i = 0; i < THREADS; i++) {
        cl_buffer_region own = {4UL * SMALL * i, 4UL * SMALL};
        workers[i] = (struct worker){
            .seed = i,
            .kernel = i % 2 ? CREATE(clCloneKernel, workers[i - 1].kernel) : build_kernel(source, NULL),
            .input = i < 2 ? shared[0] : buffer_of(sizeof input, input),
            .parts = {CREATE(clCreateSubBuffer, shared[1], 0, CL_BUFFER_CREATE_TYPE_REGION, &own),
                      buffer_of(4UL * SMALL, NULL), buffer_of(4UL * LARGE, NULL)}};
    }
    for (struct worker *worker = workers; worker < workers + THREADS; worker++)
        assert_int_equal(pthread_create(&worker->thread, NULL, work, worker), 0);
    for (struct worker *worker = workers; worker < workers + THREADS; worker++) {
        pthread_join(worker->thread, NULL);
        assert_true(worker->is_right);
        OK(clReleaseKernel(worker->kernel));
        for (size_t i = 0; i < 3; i++)
            OK(clReleaseMemObject(worker->parts[i]));
    }
    OK(clReleaseMemObject(workers[2].input));
    OK(clReleaseMemObject(shared[0]));
    OK(clReleaseMemObject(shared[1]));
}

SUITE(queues, CASE(commands_of_several_threads_keep_apart))
