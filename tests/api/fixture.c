#include "tests/api/fixture.h"

#include <stdio.h>

cl_platform_id platform;
cl_device_id device;
cl_context context;
cl_command_queue queue;

void open_device(void) {
    char name[256] = "";
    cl_uint count = 0;
    if (clGetPlatformIDs(1, &platform, &count) == CL_SUCCESS)
        clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof name, name, NULL);
    if (count != 1 || strcmp(name, "Yoke") != 0 ||
        clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL) != CL_SUCCESS) {
        fprintf(stderr, "Expected Yoke alone, with a device, but the first of %u platforms is '%s'\n", count,
                name);
        exit(EXIT_FAILURE);
    }
    context = CREATE(clCreateContext, NULL, 1, &device, NULL, NULL);
    queue = CREATE(clCreateCommandQueueWithProperties, context, device, NULL);
}

cl_program program_from(const char *source) {
    return CREATE(clCreateProgramWithSource, context, 1, &source, NULL);
}

const char *build_log(cl_program program) {
    static char log[1 << 16];
    OK(clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL));
    return log;
}

cl_kernel kernel_of(cl_program program) {
    cl_kernel kernel = CREATE(clCreateKernel, program, "k");
    OK(clReleaseProgram(program));
    return kernel;
}

cl_kernel build_kernel(const char *source, const char *options) {
    cl_program program = program_from(source);
    if (clBuildProgram(program, 0, NULL, options, NULL, NULL) != CL_SUCCESS)
        fail_msg("%s", build_log(program));
    return kernel_of(program);
}

cl_mem buffer_of(size_t size, const void *content) {
    return CREATE(clCreateBuffer, context, content ? CL_MEM_COPY_HOST_PTR : 0, size, (void *)content);
}

void take_content(cl_mem buffer, size_t size, void *out_content) {
    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, size, out_content, NO_EVENTS));
    OK(clReleaseMemObject(buffer));
}

void set_arguments(cl_kernel kernel, const struct argument *arguments) {
    for (cl_uint i = 0; arguments[i].size; i++)
        OK(clSetKernelArg(kernel, i, arguments[i].size, arguments[i].value));
}

void launch(cl_kernel kernel, size_t global, size_t local) {
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, local ? &local : NULL, NO_EVENTS));
}

void run_over(const char *source, const char *options, size_t global, size_t local, size_t size,
              void *content) {
    cl_kernel kernel = build_kernel(source, options);
    cl_mem buffer = buffer_of(size, content);
    SET_ARGS(kernel, ARG(buffer));
    launch(kernel, global, local);
    OK(clReleaseKernel(kernel));
    take_content(buffer, size, content);
}

int run_scenario(int count, char **words, const struct scenario *scenarios) {
    setenv("CMOCKA_TEST_ABORT", "1", 1); /* Makes a failed check print itself. */
    for (; count == 2 && scenarios->name; scenarios++)
        if (strcmp(words[1], scenarios->name) == 0) {
            scenarios->run();
            return EXIT_SUCCESS;
        }
    return EXIT_FAILURE;
}
