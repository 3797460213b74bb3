/* The shape of most benchmarks: write, build, and time a launch of each kernel. It prints "timer" before and
 * after that, to be found among the calls that tests/cuda/fake logs. Then short copies and launches
 * follow each other in a profiled queue, between two lines of "chain". */
#include <stdio.h>

#include "tests/api/fixture.h"

enum { WORDS = 1 << 20, SHORT = 4096, LINKS = 8 };

static cl_uint words[WORDS];

static void chain(cl_kernel kernel) {
    cl_command_queue timed = CREATE(clCreateCommandQueue, context, device, CL_QUEUE_PROFILING_ENABLE);
    cl_mem buffer = buffer_of(4UL * SHORT, words);
    SET_ARGS(kernel, ARG(buffer));
    for (int i = 0; i < 4; i++) /* Until the kernel is known to be brief. */
        launch(kernel, SHORT, 64);
    OK(clFinish(queue));
    memset(words, 0, sizeof words);
    cl_event events[3 * LINKS];
    puts("chain");
    for (size_t i = 0; i < LINKS; i++) {
        cl_event *own = events + 3 * i;
        OK(clEnqueueWriteBuffer(timed, buffer, CL_FALSE, 0, 4UL * SHORT, words + i * SHORT, 0, NULL, own));
        OK(clEnqueueNDRangeKernel(timed, kernel, 1, NULL, (size_t[]){SHORT}, (size_t[]){64}, 1, own,
                                  own + 1));
        OK(clEnqueueReadBuffer(timed, buffer, CL_FALSE, 0, 4UL * SHORT, words + (i + 1) * SHORT, 1, own + 1,
                               own + 2));
    }
    OK(clFinish(timed));
    puts("chain");
    /* Each write took what the read before it had brought. */
    for (size_t i = 0; i < (LINKS + 1UL) * SHORT; i++)
        assert_int_equal(words[i], i / SHORT);
    for (size_t i = 0; i < YOKE_COUNT(events); i++)
        OK(clReleaseEvent(events[i]));
    OK(clReleaseMemObject(buffer));
    OK(clReleaseCommandQueue(timed));
}

int main(void) {
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    open_device();
    for (cl_uint i = 0; i < WORDS; i++)
        words[i] = i;
    cl_mem copied = buffer_of(sizeof words, words);
    cl_mem written = buffer_of(sizeof words, NULL);
    OK(clReleaseMemObject(buffer_of(sizeof words, words)));
    OK(clEnqueueWriteBuffer(queue, written, CL_TRUE, 0, sizeof words, words, NO_EVENTS));
    cl_kernel kernel = build_kernel(SOURCE(kernel void k(global uint * a) { a[get_global_id(0)]++; }), NULL);
    cl_kernel other =
        build_kernel(SOURCE(kernel void k(global uint * b) { b[get_global_id(0)] += 1; }), NULL);

    puts("timer");
    SET_ARGS(kernel, ARG(written));
    launch(kernel, SHORT, 64);
    OK(clFinish(queue));
    SET_ARGS(other, ARG(copied));
    launch(other, SHORT, 64);
    OK(clFinish(queue));
    puts("timer");

    for (int which = 0; which < 2; which++) {
        take_content(which ? copied : written, sizeof words, words);
        for (cl_uint i = 0; i < WORDS; i++)
            assert_int_equal(words[i], i + (i < SHORT));
    }
    chain(kernel);
    OK(clReleaseKernel(kernel));
    OK(clReleaseKernel(other));
    return EXIT_SUCCESS;
}
