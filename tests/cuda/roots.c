/* Launches a kernel that a GPU approximates until it is hot, and prints a digest of the results.
 * The scenario says how its buffer is made. */
#include <stdio.h>

#include "tests/api/fixture.h"

enum { COUNT = 1 << 20, LAUNCHES = 24 };

static void run(cl_mem_flags flags) {
    static cl_uint words[COUNT];
    uint64_t seed = 1;
    for (size_t i = 0; i < COUNT; i++)
        words[i] = (cl_uint)yoke_random(&seed);
    open_device();
    cl_kernel kernel = build_kernel(SOURCE(kernel void k(global uint * a) {
                                        uint word = a[get_global_id(0)];
                                        float x = 1 + (word >> 8) * 0x1p-20f;
                                        a[get_global_id(0)] =
                                            word * 69069 + as_uint(sqrt(x) / exp(x) + native_sin(x));
                                    }),
                                    NULL);
    cl_mem buffer = CREATE(clCreateBuffer, context, flags | CL_MEM_COPY_HOST_PTR, sizeof words, words);
    SET_ARGS(kernel, ARG(buffer));
    for (int i = 0; i < LAUNCHES; i++)
        launch(kernel, COUNT, 64);
    take_content(buffer, sizeof words, words);
    OK(clReleaseKernel(kernel));
    uint64_t digest = 0;
    for (size_t i = 0; i < COUNT; i++)
        digest = digest * 31 + words[i];
    printf("%llx\n", (unsigned long long)digest);
}

static void plain(void) {
    run(0);
}

static void in_place(void) {
    run(CL_MEM_ALLOC_HOST_PTR);
}

int main(int count, char **words) {
    return run_scenario(count, words, (const struct scenario[]){SCENARIO(plain), SCENARIO(in_place), {0}});
}
