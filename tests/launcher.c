/* Launches kernels of given.cl: launcher WORD... A word is NAME:GLOBAL:LOCAL:N, or a function's name below.
 * Each kernel takes (global int *a, global int *b, local int *l, int n). a has 1,000 zeros, b the numbers
 * below 1,000, and l room for 64. A line for each launch has its status and the sum of a. Like PyOpenCL, it
 * keeps the program's binary, and a later run uses that. */
#include <stdio.h>

#include "api/cl_yoke.h"
#include "tests/api/fixture.h"

enum { COUNT = 1000, LARGEST_FILE = 1 << 20 };

static int numbers[8 * COUNT];
static cl_mem a, b;

static size_t read_file(const char *path, unsigned char *out_content) {
    FILE *file = fopen(path, "rb");
    size_t size = file ? fread(out_content, 1, LARGEST_FILE - 1, file) : 0;
    if (file)
        fclose(file);
    return size;
}

static cl_program build(void) {
    static unsigned char content[LARGEST_FILE];
    const unsigned char *binary = content;
    size_t size = read_file("given.bin", content);
    if (!size)
        read_file("given.cl", content);
    cl_program program = size ? CREATE(clCreateProgramWithBinary, context, 1, &device, &size, &binary, NULL)
                              : program_from((const char *)content);
    if (clBuildProgram(program, 0, NULL, size ? NULL : "-DONE=1", NULL, NULL) != CL_SUCCESS)
        fail_msg("%s", build_log(program));
    size = ASK(size_t, clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES);
    assert_true(size <= sizeof content);
    OK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, (void *)&binary, NULL));
    FILE *file = fopen("given.bin", "wb");
    if (file) {
        fwrite(content, 1, size, file);
        fclose(file);
    }
    return program;
}

static void run(cl_program program, char *word) {
    const char *name = strsep(&word, ":");
    size_t sizes[3] = {0};
    for (int i = 0; word && i < 3; i++)
        sizes[i] = strtoul(strsep(&word, ":"), NULL, 10);
    int n = (int)sizes[2];
    cl_kernel kernel = CREATE(clCreateKernel, program, name);
    SET_ARGS(kernel, ARG(a), ARG(b), LOCAL(64 * sizeof(int)), ARG(n));
    OK(clEnqueueFillBuffer(queue, a, &(int){0}, sizeof(int), 0, COUNT * sizeof(int), NO_EVENTS));
    cl_int status =
        clEnqueueNDRangeKernel(queue, kernel, 1, NULL, sizes, sizes[1] ? sizes + 1 : NULL, NO_EVENTS);
    int result[COUNT];
    OK(clEnqueueReadBuffer(queue, a, CL_TRUE, 0, sizeof result, result, NO_EVENTS));
    long sum = 0;
    for (int i = 0; i < COUNT; i++)
        sum += result[i];
    printf("%s %d %ld\n", name, status, sum);
    OK(clReleaseKernel(kernel));
}

static void use_a_sub_buffer(void) {
    cl_mem parent = buffer_of(sizeof numbers, numbers);
    OK(clReleaseMemObject(a));
    a = CREATE(clCreateSubBuffer, parent, 0, CL_BUFFER_CREATE_TYPE_REGION,
               (&(cl_buffer_region){4096, COUNT * sizeof(int)}));
    OK(clReleaseMemObject(parent));
}

static void print_json(const char *json, size_t size, void *file) {
    assert_int_equal(strlen(json), size);
    fprintf(file, "%s\n", json);
}

static void print_report(void) {
    clGetReportYOKE_fn get = clGetExtensionFunctionAddressForPlatform(platform, "clGetReportYOKE");
    assert_int_equal(get(platform, NULL, NULL), CL_INVALID_VALUE);
    assert_int_equal(get((cl_platform_id)device, print_json, stdout), CL_INVALID_PLATFORM);
    OK(get(platform, print_json, stdout));
}

int main(int count, char **words) {
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    open_device();
    a = buffer_of(COUNT * sizeof(int), numbers);
    for (int i = 0; i < COUNT; i++)
        numbers[i] = i;
    b = buffer_of(COUNT * sizeof(int), numbers);
    cl_program program = build();
    for (int i = 1; i < count; i++)
        if (strcmp(words[i], "use_a_sub_buffer") == 0)
            use_a_sub_buffer();
        else if (strcmp(words[i], "print_report") == 0)
            print_report();
        else
            run(program, words[i]);
    OK(clReleaseProgram(program));
    return EXIT_SUCCESS;
}
