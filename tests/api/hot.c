/* Code that is made for distinct buffers, or for what launches have had in common, must serve only those that
 * have it. */
#include <time.h>

#include "tests/api/fixture.h"

enum { ITEMS = 1 << 16, WARMING_ROUNDS = 60 };

static const char source[] =
    SOURCE(kernel void k(global uint *out, global const uint *in, uint steps, uint shift) {
        size_t i = get_global_id(0);
        for (uint step = 0; step < steps; step++)
            out[i] += (in[i] >> shift) + get_local_size(0) + get_num_groups(0);
    });

static void check(cl_kernel kernel, size_t first, size_t local, cl_uint steps, cl_uint shift, bool aliases) {
    static cl_uint data[ITEMS];
    for (cl_uint i = 0; i < ITEMS; i++)
        data[i] = i;
    cl_mem out = buffer_of(sizeof data, data);
    cl_mem in = buffer_of(sizeof data, data);
    cl_mem given = aliases ? out : in;
    SET_ARGS(kernel, ARG(out), ARG(given), ARG(steps), ARG(shift));
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, &first, (size_t[]){ITEMS - first}, &local, NO_EVENTS));
    OK(clReleaseMemObject(in));
    take_content(out, sizeof data, data);
    for (cl_uint i = 0; i < ITEMS; i += 61) {
        cl_uint expected = i;
        for (cl_uint step = 0; i >= first && step < steps; step++)
            expected += ((aliases ? expected : i) >> shift) + (cl_uint)(local + (ITEMS - first) / local);
        assert_int_equal(data[i], expected);
    }
}

/* The pauses let the code be made; tests/process looks in the log to see that it is. */
TEST(a_launch_that_differs_is_right_once_the_kernel_is_hot) {
    cl_kernel kernel = build_kernel(source, NULL);
    for (int round = 0; round < WARMING_ROUNDS; round++) {
        check(kernel, 0, 64, 2000, 3, false);
        nanosleep(&(struct timespec){.tv_nsec = 5000000}, NULL);
    }
    for (int round = 0; round < 8; round++) {
        check(kernel, 0, 64, 2000, 3, true);
        check(kernel, 0, 64, 1999, 3, false);
        check(kernel, 0, 64, 2000, 4, false);
        check(kernel, 0, 32, 2000, 3, false);
        check(kernel, 128, 64, 2000, 3, false);
    }
    OK(clReleaseKernel(kernel));
}

/* The second argument's first word is the first's word at `SHIFT`. */
TEST(a_first_launch_is_right_on_sub_buffers_that_overlap) {
    enum { SHIFT = 128, STEPS = 5 };
    static const char doubling[] =
        SOURCE(kernel void k(global uint * out, global const uint *in, uint at, uint steps) {
            for (uint step = 0; step < steps; step++)
                out[at] += in[0];
        });
    cl_kernel kernel = build_kernel(doubling, NULL);
    cl_uint data[2 * SHIFT] = {[SHIFT] = 1};
    cl_mem whole = buffer_of(sizeof data, data);
    cl_mem half = CREATE(clCreateSubBuffer, whole, 0, CL_BUFFER_CREATE_TYPE_REGION,
                         &(cl_buffer_region){sizeof data / 2, sizeof data / 2});
    cl_uint at = SHIFT;
    cl_uint steps = STEPS;
    SET_ARGS(kernel, ARG(whole), ARG(half), ARG(at), ARG(steps));
    launch(kernel, 1, 1);
    OK(clReleaseMemObject(half));
    take_content(whole, sizeof data, data);
    assert_int_equal(data[SHIFT], 1 << STEPS);
    OK(clReleaseKernel(kernel));
}

SUITE(hot, CASE(a_first_launch_is_right_on_sub_buffers_that_overlap),
      CASE(a_launch_that_differs_is_right_once_the_kernel_is_hot))
