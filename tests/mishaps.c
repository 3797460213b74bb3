/* Programs that are looked at from outside, in or around which something unusual happens. */
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "tests/api/command_buffers.h"

/* In the current folder, with the cache "cache". */
static void cache_is_replaced(void) {
    open_device();
    int number = 0;
    run_over(SOURCE(kernel void k(global int *a) { *a += 1; }), NULL, 1, 1, sizeof number, &number);
    assert_int_equal(rename("cache", "moved") || mkdir("cache", 0) || chmod("cache", ACCESSPERMS), 0);
    run_over(SOURCE(kernel void k(global int *a) { *a += 2; }), NULL, 1, 1, sizeof number, &number);
    assert_int_equal(number, 3);
}

/* It sees addresses, but leaves none anywhere. */
static void tests_alignment(void) {
    static int data[1 << 16];
    open_device();
    run_over(SOURCE(kernel void k(global int *a) {
                 global int *own = a + get_global_id(0);
                 *own = (size_t)own % 16 + (own - a);
             }),
             NULL, YOKE_COUNT(data), 64, sizeof data, data);
    assert_int_equal(data[YOKE_COUNT(data) - 1], 12 + YOKE_COUNT(data) - 1);
}

/* Half of the lines come from one work-item's loop. */
static void prints_a_million_lines(void) {
    int half = 1 << 19;
    open_device();
    run_over(SOURCE(kernel void k(global int *half_count) {
                 int i = get_global_id(0);
                 printf("%d %s\n", i, "wide");
                 for (int j = 0; i == 0 && j < *half_count; j++)
                     printf("%d %s\n", *half_count + j, "long");
             }),
             NULL, (size_t)half, 32, sizeof half, &half);
}

enum { WORDS = 4096 };

/* Prints the outcome of each launch, which adds 1 to its first buffer and overwrites its second, and checks
 * that one which is refused changes neither. A read is queued right behind each. */
static void launch_and_save(cl_kernel kernel, int launches, size_t group_size) {
    static cl_uint words[WORDS];
    for (cl_uint i = 0; i < WORDS; i++)
        words[i] = i;
    cl_mem state = buffer_of(sizeof words, words);
    cl_mem output = buffer_of(sizeof words, words);
    SET_ARGS(kernel, ARG(state), ARG(output));
    for (cl_uint done = 0; launches--;) {
        launch(kernel, WORDS, group_size);
        OK(clEnqueueReadBuffer(queue, state, CL_FALSE, 0, sizeof words, memset(words, 0, sizeof words),
                               NO_EVENTS));
        bool has_run = clFinish(queue) == CL_SUCCESS;
        puts(has_run ? "ran" : "refused");
        done += has_run;
        for (cl_uint i = 0; i < WORDS; i++)
            assert_int_equal(words[i], i + done);
        OK(clEnqueueReadBuffer(queue, output, CL_TRUE, 0, sizeof words, words, NO_EVENTS));
        for (cl_uint i = 0; !done && i < WORDS; i++)
            assert_int_equal(words[i], i);
    }
    OK(clReleaseMemObject(state));
    OK(clReleaseMemObject(output));
    OK(clReleaseKernel(kernel));
}

static const char step[] = SOURCE(kernel void k(global uint *state, global uint *output) {
    output[get_global_id(0)] = ++state[get_global_id(0)];
});

static void three_steps(void) {
    open_device();
    launch_and_save(build_kernel(step, NULL), 3, 64);
}

/* A group's arrays take 256 GiB. */
static void vast_private_array(void) {
    open_device();
    cl_kernel kernel = build_kernel(SOURCE(kernel void k(global uint * state, global uint * output) {
                                        uint array[1 << 26];
                                        size_t i = get_global_id(0);
                                        array[state[i]] = 1;
                                        barrier(CLK_GLOBAL_MEM_FENCE);
                                        output[i] = state[i] += array[state[i]];
                                    }),
                                    NULL);
    assert_int_equal(setrlimit(RLIMIT_DATA, &(struct rlimit){64 * YOKE_GIB, 64 * YOKE_GIB}), 0);
    launch_and_save(kernel, 2, 1024);
}

/* Ids this large need code of their own, which is made only for the launch. By then no descriptor is left to
 * load it with. The launch before it is still running. */
static void code_cannot_be_had(void) {
    open_device();
    cl_kernel kernel =
        build_kernel(SOURCE(kernel void k(global uint * a) {
                         for (volatile int delay = get_global_id(0) ? 0 : 50000000; delay; delay--)
                             continue;
                         ++*a;
                     }),
                     NULL);
    cl_uint word = 5;
    cl_mem buffer = buffer_of(sizeof word, &word);
    SET_ARGS(kernel, ARG(buffer));
    launch(kernel, 1, 1);
    OK(clFinish(queue));
    launch(kernel, 1, 1);
    struct rlimit files;
    assert_int_equal(getrlimit(RLIMIT_NOFILE, &files), 0);
    for (cl_uint round = 0; round < 2; round++) {
        assert_int_equal(
            setrlimit(RLIMIT_NOFILE, &(struct rlimit){round ? files.rlim_cur : 3, files.rlim_max}), 0);
        OK(clEnqueueNDRangeKernel(queue, kernel, 1, (size_t[]){1UL << 40}, (size_t[]){1}, NULL, NO_EVENTS));
        OK(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, sizeof word, &word, NO_EVENTS));
        assert_int_equal(clFinish(queue), round ? CL_SUCCESS : CL_OUT_OF_RESOURCES);
        assert_int_equal(word, 7 + round);
    }
    OK(clReleaseMemObject(buffer));
    OK(clReleaseKernel(kernel));
}

static void count_failure(const char *reason, const void *data, size_t size, void *count) {
    (void)reason, (void)data, (void)size;
    ++*(int *)count;
}

/* The failure is that of code_cannot_be_had. */
static void command_buffer_fails(void) {
    open_device();
    int told = 0;
    OK(clReleaseCommandQueue(queue));
    OK(clReleaseContext(context));
    context = CREATE(clCreateContext, NULL, 1, &device, count_failure, &told);
    cl_kernel kernel = build_kernel(SOURCE(kernel void k(global uint * a) { ++*a; }), NULL);
    cl_mem buffer = buffer_of(4, NULL);
    SET_ARGS(kernel, ARG(buffer));
    queue = CREATE(clCreateCommandQueue, context, device, 0);
    cl_command_queue queues[] = {
        queue, CREATE(clCreateCommandQueue, context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)};
    yoke_khr_command_buffer commands = CREATE(KHR(CreateCommandBuffer), 1, &queue, NULL);
    OK(KHR(CommandNDRangeKernel)(INTO(commands), kernel, 1, &(size_t){1UL << 40}, &(size_t){1}, NULL,
                                 NO_POINTS));
    OK(KHR(CommandFillBuffer)(INTO(commands), buffer, &told, 4, 0, 4, NO_POINTS));
    OK(KHR(FinalizeCommandBuffer)(commands));
    struct rlimit files;
    assert_int_equal(getrlimit(RLIMIT_NOFILE, &files), 0);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){3, files.rlim_max}), 0);
    for (int i = 0; i < 2; i++) {
        cl_event event = NULL;
        OK(KHR(EnqueueCommandBuffer)(1, &queues[i], commands, 0, NULL, &event));
        assert_int_equal(clFinish(queues[i]), CL_OUT_OF_RESOURCES);
        assert_int_equal(ASK(cl_int, clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS),
                         CL_OUT_OF_RESOURCES);
        assert_int_equal(told, i + 1);
        OK(clReleaseEvent(event));
        OK(clReleaseCommandQueue(queues[i]));
    }
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &files), 0);
    OK(KHR(ReleaseCommandBuffer)(commands));
    OK(clReleaseMemObject(buffer));
    OK(clReleaseKernel(kernel));
}

int main(int count, char **words) {
    return run_scenario(count, words,
                        (const struct scenario[]){SCENARIO(cache_is_replaced),
                                                  SCENARIO(tests_alignment),
                                                  SCENARIO(prints_a_million_lines),
                                                  SCENARIO(three_steps),
                                                  SCENARIO(vast_private_array),
                                                  SCENARIO(code_cannot_be_had),
                                                  SCENARIO(command_buffer_fails),
                                                  {0}});
}
