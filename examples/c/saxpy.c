/* y += a * x, in ordinary OpenCL: nothing here is particular to Yoke.
 *
 *     cc -DCL_TARGET_OPENCL_VERSION=300 saxpy.c -lOpenCL -o saxpy
 *     yoke run --summary -- ./saxpy
 */
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

enum { COUNT = 1 << 24, STEPS = 20 };

static const char *source = "kernel void saxpy(float a, global const float *x, global float *y) {\n"
                            "    size_t i = get_global_id(0);\n"
                            "    y[i] += a * x[i];\n"
                            "}\n";
static float x[COUNT], y[COUNT];

static void check(cl_int status, const char *doing) {
    if (status == CL_SUCCESS)
        return;
    fprintf(stderr, "saxpy: OpenCL error %d while %s\n", status, doing);
    exit(EXIT_FAILURE);
}

static cl_mem buffer_of(cl_context context, float *values) {
    cl_int status = CL_SUCCESS;
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, COUNT * sizeof *values, values, &status);
    check(status, "making a buffer");
    return buffer;
}

static cl_kernel build_kernel(cl_context context) {
    cl_int status = CL_SUCCESS;
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
    check(status, "making the program");
    check(clBuildProgram(program, 0, NULL, "", NULL, NULL), "building the program");
    cl_kernel kernel = clCreateKernel(program, "saxpy", &status);
    check(status, "making the kernel");
    clReleaseProgram(program);
    return kernel;
}

int main(void) {
    cl_platform_id platform = NULL;
    cl_device_id device = NULL;
    cl_int status = CL_SUCCESS;
    check(clGetPlatformIDs(1, &platform, NULL), "looking for a platform");
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL), "looking for a device");
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status, "making a context");
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, &status);
    check(status, "making a queue");

    for (int i = 0; i < COUNT; i++)
        x[i] = (float)(i % 1000);
    const float a = 2;
    cl_mem buffers[] = {buffer_of(context, x), buffer_of(context, y)};
    cl_kernel kernel = build_kernel(context);
    check(clSetKernelArg(kernel, 0, sizeof a, &a), "setting a");
    check(clSetKernelArg(kernel, 1, sizeof(cl_mem), &buffers[0]), "setting x");
    check(clSetKernelArg(kernel, 2, sizeof(cl_mem), &buffers[1]), "setting y");
    for (int step = 0; step < STEPS; step++)
        check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){COUNT}, NULL, 0, NULL, NULL),
              "launching");
    check(clEnqueueReadBuffer(queue, buffers[1], CL_TRUE, 0, sizeof y, y, 0, NULL, NULL), "reading y");

    int right = 0;
    for (int i = 0; i < COUNT; i++)
        right += y[i] == STEPS * a * x[i];
    printf("%d of %d values are right\n", right, COUNT);
    clReleaseKernel(kernel);
    clReleaseMemObject(buffers[0]);
    clReleaseMemObject(buffers[1]);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    return right == COUNT ? EXIT_SUCCESS : EXIT_FAILURE;
}
