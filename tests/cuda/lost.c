/* A kernel writes far outside its buffer on the GPU, to which YOKE_POLICY has to send every launch while it
 * can. */
#include <stdio.h>

#include "tests/api/fixture.h"

enum { WORDS = 1024 };

static const char source[] = SOURCE(kernel void k(global uint *a) { a[get_global_id(0)]++; });
static cl_uint words[WORDS];

static void CL_CALLBACK print_reason(const char *reason, const void *details, size_t size, void *data) {
    (void)details, (void)size, (void)data;
    puts(reason);
}

static cl_int increment(cl_kernel kernel, cl_mem buffer, size_t first) {
    SET_ARGS(kernel, ARG(buffer));
    cl_event event = NULL;
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, &first, (size_t[]){WORDS}, NULL, 0, NULL, &event));
    clFinish(queue);
    cl_int status = ASK(cl_int, clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS);
    OK(clReleaseEvent(event));
    return status;
}

/* Its last word, or -1 if it cannot be read. */
static int last_of(cl_mem buffer) {
    cl_uint word = 0;
    return clEnqueueReadBuffer(queue, buffer, CL_TRUE, sizeof words - 4, 4, &word, NO_EVENTS) == CL_SUCCESS
               ? (int)word
               : -1;
}

/* With a CPU and two GPUs, each a device of its own. The bytes are on both GPUs, and not on the host. */
static void outlive_the_first_gpu(void) {
    cl_device_id devices[4];
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, YOKE_COUNT(devices), devices, NULL));
    OK(clReleaseCommandQueue(queue));
    OK(clReleaseContext(context));
    context = CREATE(clCreateContext, NULL, 2, devices + 2, NULL, NULL);
    cl_command_queue first = queue = CREATE(clCreateCommandQueueWithProperties, context, devices[2], NULL);
    cl_command_queue second = CREATE(clCreateCommandQueueWithProperties, context, devices[3], NULL);
    cl_kernel kernel = build_kernel(source, NULL);
    cl_mem on_both = buffer_of(sizeof words, words);
    cl_mem victim = buffer_of(sizeof words, NULL);
    OK(increment(kernel, on_both, 0));
    OK(clEnqueueMigrateMemObjects(second, 1, &on_both, 0, NO_EVENTS));
    OK(clFinish(second));
    assert_true(increment(kernel, victim, (size_t)1 << 42) < 0);
    queue = second;
    assert_int_equal(last_of(on_both), 1);
    OK(clReleaseMemObject(on_both));
    OK(clReleaseMemObject(victim));
    OK(clReleaseKernel(kernel));
    OK(clReleaseCommandQueue(first));
}

static void lose_the_gpu(cl_kernel kernel) {
    cl_mem victim = buffer_of(sizeof words, NULL);
    assert_true(increment(kernel, victim, (size_t)1 << 42) < 0);
    OK(clReleaseMemObject(victim));
}

enum { LARGE = 9 << 20 };

/* A buffer, and what it should hold. */
struct shadowed {
    cl_mem buffer;
    size_t size;
    unsigned char *bytes;
};

static struct shadowed shadowed_of(size_t size) {
    struct shadowed made = {buffer_of(size, NULL), size, calloc(1, size)};
    assert_non_null(made.bytes);
    return made;
}

static void write_to(struct shadowed *to, size_t offset, size_t size) {
    static unsigned serial;
    serial++;
    for (size_t i = offset; i < offset + size; i++)
        to->bytes[i] = (unsigned char)(i % 251 + serial);
    OK(clEnqueueWriteBuffer(queue, to->buffer, serial % 2, offset, size, to->bytes + offset, NO_EVENTS));
    OK(clFinish(queue));
}

static void fill(struct shadowed *to, size_t offset, size_t size, unsigned first) {
    unsigned char pattern[16];
    for (size_t i = 0; i < sizeof pattern; i++)
        pattern[i] = (unsigned char)(first + i);
    for (size_t i = offset; i < offset + size; i++)
        to->bytes[i] = pattern[i % sizeof pattern];
    OK(clEnqueueFillBuffer(queue, to->buffer, pattern, sizeof pattern, offset, size, NO_EVENTS));
}

/* Consumes it. False if it cannot be read. */
static bool is_whole(struct shadowed shadowed) {
    void *seen = malloc(shadowed.size);
    bool is_read =
        clEnqueueReadBuffer(queue, shadowed.buffer, CL_TRUE, 0, shadowed.size, seen, NO_EVENTS) == CL_SUCCESS;
    if (is_read)
        assert_memory_equal(seen, shadowed.bytes, shadowed.size);
    OK(clReleaseMemObject(shadowed.buffer));
    free(shadowed.bytes);
    free(seen);
    return is_read;
}

static void keep_what_was_written(void) {
    cl_kernel kernel = build_kernel(source, NULL);
    enum { SMALL, ONCE, OFTEN, SCATTERED, RECTANGLE, FILLED, MANY_FILLS, REWRITTEN, KINDS };
    struct shadowed all[KINDS];
    for (int i = 0; i < KINDS; i++)
        all[i] = shadowed_of(i == ONCE || i == OFTEN ? LARGE : sizeof words);
    write_to(&all[SMALL], 4, 100);
    write_to(&all[ONCE], 0, LARGE);
    for (int i = 0; i < 5; i++)
        write_to(&all[OFTEN], (size_t)i, LARGE - 7);
    for (size_t at = 0; at < 4 * YOKE_COUNT(words); at += 16)
        write_to(&all[SCATTERED], at, 3);
    for (size_t row = 0; row < 8; row++)
        memset(all[RECTANGLE].bytes + row * 64, (int)row + 1, 5);
    OK(clEnqueueWriteBufferRect(queue, all[RECTANGLE].buffer, CL_TRUE, (size_t[3]){0}, (size_t[3]){0},
                                (size_t[]){5, 8, 1}, 64, 0, 64, 0, all[RECTANGLE].bytes, NO_EVENTS));
    fill(&all[FILLED], 0, sizeof words, 1);
    fill(&all[FILLED], 256, 512, 50);
    write_to(&all[FILLED], 250, 13);
    for (unsigned i = 0; i < 20; i++)
        fill(&all[MANY_FILLS], 32UL * i, 48, i);
    OK(increment(kernel, all[REWRITTEN].buffer, 0));
    write_to(&all[REWRITTEN], 0, sizeof words);
    struct shadowed changed = shadowed_of(sizeof words);
    fill(&changed, 0, sizeof words, 1);
    OK(increment(kernel, changed.buffer, 0));

    lose_the_gpu(kernel);
    for (int i = 0; i < KINDS; i++)
        assert_true(is_whole(all[i]));
    assert_false(is_whole(changed));
    OK(clReleaseKernel(kernel));
}

/* The host has room for fewer than half of these. */
static void give_way_on_the_host(void) {
    cl_kernel kernel = build_kernel(source, NULL);
    enum { COUNT = 16 };
    struct shadowed all[COUNT];
    for (int i = 0; i < COUNT; i++) {
        all[i] = shadowed_of(LARGE);
        for (int j = 0; j < (i ? 1 : 4); j++)
            write_to(&all[i], 0, LARGE);
    }
    for (int i = 0; i < COUNT; i += 2)
        assert_true(is_whole(all[i]));
    lose_the_gpu(kernel);
    assert_false(is_whole(all[1]));
    for (int i = 3; i < COUNT; i += 2)
        is_whole(all[i]);
    OK(clReleaseKernel(kernel));
}

static void lose_only_what_it_alone_held(void) {
    OK(clReleaseCommandQueue(queue));
    OK(clReleaseContext(context));
    context = CREATE(clCreateContext, NULL, 1, &device, print_reason, NULL);
    queue = CREATE(clCreateCommandQueueWithProperties, context, device, NULL);
    cl_kernel kernel = build_kernel(source, NULL);
    cl_mem on_gpu = buffer_of(sizeof words, words);
    cl_mem on_host = buffer_of(sizeof words, words);
    cl_mem on_both = buffer_of(sizeof words, words);
    cl_mem victim = buffer_of(sizeof words, words);
    OK(increment(kernel, on_gpu, 0));
    OK(increment(kernel, on_both, 0));
    OK(clEnqueueMigrateMemObjects(queue, 1, &on_both, CL_MIGRATE_MEM_OBJECT_HOST, NO_EVENTS));
    OK(clFinish(queue));

    assert_true(increment(kernel, victim, (size_t)1 << 42) < 0);

    OK(increment(kernel, on_host, 0));
    assert_int_equal(last_of(on_host), 1);
    OK(increment(kernel, on_both, 0));
    assert_int_equal(last_of(on_both), 2);
    for (int attempt = 0; attempt < 2; attempt++) {
        assert_int_equal(last_of(victim), -1);
        assert_int_equal(last_of(on_gpu), -1);
        assert_true(increment(kernel, on_gpu, 0) < 0);
    }
    OK(clEnqueueWriteBuffer(queue, on_gpu, CL_TRUE, 0, sizeof words, words, NO_EVENTS));
    OK(increment(kernel, on_gpu, 0));
    assert_int_equal(last_of(on_gpu), 1);

    cl_mem buffers[] = {on_gpu, on_host, on_both, victim};
    for (size_t i = 0; i < YOKE_COUNT(buffers); i++)
        OK(clReleaseMemObject(buffers[i]));
    OK(clReleaseKernel(kernel));
}

int main(int count, char **arguments) {
    open_device();
    return run_scenario(count, arguments,
                        (struct scenario[]){SCENARIO(lose_only_what_it_alone_held),
                                            SCENARIO(outlive_the_first_gpu),
                                            SCENARIO(keep_what_was_written),
                                            SCENARIO(give_way_on_the_host),
                                            {0}});
}
