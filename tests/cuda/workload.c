/* Takes every path through the CUDA module, with the one kernel that tests/cuda/fake can run. It prints
 * "right", or "refused" after the first error; a wrong result ends it with a status that is not 0. With
 * arguments, it runs on sub-devices of so many compute units. */
#include <stdio.h>

#include "tests/api/fixture.h"

enum { WORDS = 3 << 20, ROW = 1024, QUEUED = 40, MOST_PARTS = 8 };

static cl_uint model[WORDS], sent[WORDS], seen[WORDS];
static cl_kernel kernel;
static const char source[] = SOURCE(kernel void k(global uint *a) { a[get_global_id(0)]++; });

static void require(cl_int status) {
    if (status == CL_SUCCESS)
        return;
    clFinish(queue);
    puts("refused");
    exit(EXIT_SUCCESS);
}

static void increment(cl_mem buffer, size_t first, size_t count) {
    SET_ARGS(kernel, ARG(buffer));
    require(clEnqueueNDRangeKernel(queue, kernel, 1, &first, &count, (size_t[]){64}, NO_EVENTS));
    for (size_t i = first; i < first + count; i++)
        model[i]++;
}

static void check(cl_mem buffer, size_t first, size_t count) {
    require(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 4 * first, 4 * count, seen, NO_EVENTS));
    assert_int_equal(memcmp(seen, model + first, 4 * count), 0);
}

static void write_in_all_sizes(cl_mem buffer) {
    for (size_t count = WORDS; count >= 64; count /= 8) {
        memcpy(model, sent + WORDS - count, 4 * count);
        require(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, 4 * count, sent + WORDS - count, NO_EVENTS));
        increment(buffer, 0, count / 64 * 64);
        check(buffer, 0, count);
    }
    const size_t origin[] = {8, 1, 0};
    const size_t region[] = {2UL * ROW, WORDS / ROW - 1, 1};
    require(clEnqueueWriteBufferRect(queue, buffer, CL_FALSE, origin, origin, region, 4UL * ROW, 0, 4UL * ROW,
                                     0, sent, NO_EVENTS));
    for (size_t row = 1; row < WORDS / ROW; row++)
        memcpy(model + row * ROW + 2, sent + row * ROW + 2, region[0]);
}

static void fill_and_queue(cl_mem buffer) {
    for (size_t size = 1; size <= 16; size *= 2) {
        require(clEnqueueFillBuffer(queue, buffer, sent, size, 4096 * size, 4096, NO_EVENTS));
        for (size_t at = 0; at < 4096; at += size)
            memcpy((char *)model + 4096 * size + at, sent, size);
    }
    for (size_t i = 0; i < QUEUED; i++)
        increment(buffer, 64 * i, 256);
    for (size_t i = 0; i < QUEUED; i++) {
        increment(buffer, 64 * i, 256);
        check(buffer, 64 * i, 256);
    }
}

static void edit_in_place(cl_mem buffer) {
    for (size_t round = 0; round < 3; round++) {
        cl_int status = CL_SUCCESS;
        cl_uint *words = clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0,
                                            sizeof model, NO_EVENTS, &status);
        require(status);
        assert_int_equal(memcmp(words, model, sizeof model), 0);
        words[round] = model[round] = 7;
        require(clEnqueueUnmapMemObject(queue, buffer, words, NO_EVENTS));
        increment(buffer, 0, WORDS);
    }
}

static void read_an_image(cl_mem buffer) {
    cl_kernel reader = build_kernel(SOURCE(kernel void k(global uint * a, image2d_t zeros) {
                                        a[get_global_id(0)] += 1 + (uint)read_imagef(zeros, (int2)0).x;
                                    }),
                                    NULL);
    cl_mem image =
        CREATE(clCreateImage2D, context, 0, &(cl_image_format){CL_RGBA, CL_UNORM_INT8}, 64, 64, 0, NULL);
    SET_ARGS(reader, ARG(buffer), ARG(image));
    require(clEnqueueNDRangeKernel(queue, reader, 1, NULL, (size_t[]){ROW}, (size_t[]){64}, NO_EVENTS));
    for (size_t i = 0; i < ROW; i++)
        model[i]++;
    OK(clReleaseMemObject(image));
    OK(clReleaseKernel(reader));
}

/* Each sub-device in turn adds one to all the words. */
static void divide(char **counts) {
    cl_device_partition_property properties[MOST_PARTS + 3] = {CL_DEVICE_PARTITION_BY_COUNTS};
    for (size_t i = 0; counts[i] && i < MOST_PARTS; i++)
        properties[i + 1] = strtol(counts[i], NULL, 10);
    cl_device_id parts[MOST_PARTS];
    cl_uint count = 0;
    require(clCreateSubDevices(device, properties, MOST_PARTS, parts, &count));
    context = CREATE(clCreateContext, NULL, count, parts, NULL, NULL);
    kernel = build_kernel(source, NULL);
    cl_mem buffer = buffer_of(sizeof model, model);
    for (cl_uint turn = 0; turn < 2 * count; turn++) {
        queue = CREATE(clCreateCommandQueue, context, parts[turn % count], 0);
        for (int i = 0; i < QUEUED; i++)
            increment(buffer, 0, ROW);
        check(buffer, 0, ROW);
    }
}

int main(int argc, char **argv) {
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    require(clGetPlatformIDs(1, &platform, NULL));
    require(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    open_device();
    if (argc > 1) {
        divide(argv + 1);
        puts("right");
        return EXIT_SUCCESS;
    }
    for (size_t i = 0; i < WORDS; i++)
        sent[i] = (cl_uint)i * 2654435761U;
    kernel = build_kernel(source, NULL);
    cl_mem first = buffer_of(sizeof model, NULL);
    cl_mem second = CREATE(clCreateBuffer, context, CL_MEM_ALLOC_HOST_PTR, sizeof model, NULL);
    write_in_all_sizes(first);
    fill_and_queue(first);
    read_an_image(first);
    require(clEnqueueCopyBuffer(queue, first, second, 0, 0, sizeof model, NO_EVENTS));
    OK(clReleaseMemObject(first));
    edit_in_place(second);
    check(second, 0, WORDS);
    OK(clReleaseMemObject(second));
    OK(clReleaseKernel(kernel));
    puts("right");
    return EXIT_SUCCESS;
}
