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

int main(int count, char **arguments) {
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    open_device();
    OK(clReleaseCommandQueue(queue));
    OK(clReleaseContext(context));
    if (count > 1 && strcmp(arguments[1], "two") == 0) {
        outlive_the_first_gpu();
        return EXIT_SUCCESS;
    }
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
    return EXIT_SUCCESS;
}
