/* Float atomics, bit fields, the later sub-group functions, and the rest of OpenCL 3.1. */
#include <CL/cl_ext.h>
#include <float.h>
#include <math.h>

#include "tests/api/fixture.h"

TEST(atomics_on_reals_are_no_integers) {
    struct {
        float sum, least, tiny, through_local;
        double difference, greatest;
        cl_half halves[2];
    } totals = {.least = 1, .greatest = -1e9};
    run_over(SOURCE(
                 typedef struct {
                     atomic_float sum, least, tiny, through_local;
                     atomic_double difference, greatest;
                     atomic_half halves[2];
                 } totals;
                 kernel void k(global totals * all) {
                     local atomic_float part;
                     int i = get_global_id(0);
                     if (!get_local_id(0))
                         atomic_store(&part, 0);
                     barrier(CLK_LOCAL_MEM_FENCE);
                     atomic_fetch_add(&all->sum, i % 2 * 0.5f);
                     atomic_fetch_min(&all->least, i == 5 ? NAN : -(float)i);
                     atomic_fetch_add_explicit(&all->tiny, 0x1p-149f, memory_order_relaxed);
                     atomic_fetch_sub(&all->difference, 0.25);
                     atomic_fetch_max(&all->greatest, -1.0 - i);
                     atomic_fetch_add(&all->halves[1], (half)1);
                     atomic_fetch_add_explicit(&part, 0x1p-140f, memory_order_relaxed,
                                               memory_scope_work_group);
                     barrier(CLK_LOCAL_MEM_FENCE);
                     if (!get_local_id(0))
                         atomic_fetch_add(&all->through_local, atomic_load(&part) * 0x1p100f);
                 }),
             "-cl-std=CL3.0", 1024, 64, sizeof totals, &totals);
    assert_true(totals.sum == 256 && totals.least == -1023 && totals.difference == -256 &&
                totals.greatest == -1);
    assert_true(totals.tiny == 1024 * FLT_TRUE_MIN && totals.through_local == 0x1p-30F);
    assert_memory_equal(totals.halves, ((cl_half[]){0, 0x6400}), sizeof totals.halves);
}

TEST(active_lanes_combine_among_themselves) {
    enum { ITEMS = 50, RESULTS = 8 };
    int seen[ITEMS][RESULTS] = {0};
    run_over(SOURCE(kernel __attribute__((intel_reqd_sub_group_size(32))) void k(global int8 * out) {
                 int i = get_global_id(0);
                 char sum = sub_group_scan_inclusive_add((char)9);
                 if (i % 3)
                     out[i] = (int8)(sum, sub_group_non_uniform_reduce_add(i),
                                     sub_group_non_uniform_scan_exclusive_max((short)-i),
                                     sub_group_non_uniform_scan_inclusive_xor(i),
                                     sub_group_clustered_reduce_mul((double)i, 4), sub_group_elect(),
                                     sub_group_non_uniform_all_equal(i / 40),
                                     sub_group_non_uniform_reduce_logical_and(i - 40));
             }),
             "-cl-std=CL3.1", ITEMS, ITEMS, sizeof seen, seen);
    for (int i = 1; i < ITEMS; i += 1 + (i % 3 == 2)) {
        int expected[RESULTS] = {
            (signed char)(9 * (i % 32 + 1)), 0, INT16_MIN, 0, 1, i == 1 || i == 32, i < 32, i < 32};
        for (int other = i / 32 * 32; other < ITEMS && other / 32 == i / 32; other++) {
            if (other % 3 == 0)
                continue;
            expected[1] += other;
            expected[2] = other < i && -other > expected[2] ? -other : expected[2];
            expected[3] ^= other <= i ? other : 0;
            expected[4] *= other / 4 == i / 4 ? other : 1;
        }
        assert_memory_equal(seen[i], expected, sizeof expected);
    }
}

TEST(another_size_of_sub_group_is_refused) {
    cl_program program = program_from("kernel __attribute__((intel_reqd_sub_group_size(8))) void k(void) {}");
    assert_int_equal(clBuildProgram(program, 0, NULL, NULL, NULL, NULL), CL_BUILD_PROGRAM_FAILURE);
    assert_non_null(strstr(build_log(program), "requires sub-groups of 8"));
    OK(clReleaseProgram(program));
}

TEST(bit_fields_reach_both_ends_of_a_word) {
    cl_long data[] = {(cl_long)0x8000000012345678, 0, 0, 0, 0, 0, 0, 0};
    run_over(SOURCE(kernel void k(global long *a) {
                 a[1] = bitfield_extract_signed(a[0], 60, 4);
                 a[2] = bitfield_extract_unsigned(a[0], 0, 64) == a[0];
                 a[3] = bitfield_extract_signed((uchar2)a[0], 3, 4).y;
                 a[4] = bitfield_insert((uint)a[0], 0xfabU, 24, 8);
                 a[5] = bitfield_insert((int)a[0], -1, 32, 0);
                 a[6] = bit_reverse((ushort3)a[0]).z;
                 a[7] = __OPENCL_C_VERSION__ + CL_VERSION_3_1;
             }),
             "-cl-std=CL3.1", 1, 1, sizeof data, data);
    assert_memory_equal(data + 1, ((cl_long[]){-8, 1, -1, 0xab345678, 0x12345678, 0x1e6a, 620}),
                        7 * sizeof *data);
}

TEST(the_suggested_local_size_is_the_one_that_a_launch_gets) {
    cl_kernel kernel = build_kernel(SOURCE(kernel void k(global ulong * out, local int *unused) {
                                        if (!get_global_id(0) && !get_global_id(1))
                                            vstore2((ulong2)(get_local_size(0), get_local_size(1)), 0, out);
                                    }),
                                    NULL);
    /* Through the table, as a loader of OpenCL 3.1 would. */
    enum { SUGGESTING_ENTRY = 149 };
    clGetKernelSuggestedLocalWorkSizeKHR_fn suggest =
        (*(clGetKernelSuggestedLocalWorkSizeKHR_fn **)kernel)[SUGGESTING_ENTRY];
    assert_ptr_equal(
        suggest, clGetExtensionFunctionAddressForPlatform(platform, "clGetKernelSuggestedLocalWorkSizeKHR"));
    const size_t global[] = {24, 1000};
    size_t suggested[2];
    size_t seen[2];
    assert_int_equal(suggest(queue, kernel, 2, NULL, global, suggested), CL_INVALID_KERNEL_ARGS);
    cl_mem out = buffer_of(sizeof seen, NULL);
    SET_ARGS(kernel, ARG(out));
    OK(clSetKernelArg(kernel, 1, 0, NULL));
    assert_int_equal(suggest(queue, kernel, 2, NULL, NULL, suggested), CL_INVALID_GLOBAL_WORK_SIZE);
    OK(suggest(queue, kernel, 2, NULL, global, suggested));
    OK(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, global, NULL, NO_EVENTS));
    take_content(out, sizeof seen, seen);
    assert_memory_equal(seen, suggested, sizeof seen);
    OK(clReleaseKernel(kernel));
}

SUITE(extensions, CASE(atomics_on_reals_are_no_integers), CASE(active_lanes_combine_among_themselves),
      CASE(another_size_of_sub_group_is_refused), CASE(bit_fields_reach_both_ends_of_a_word),
      CASE(the_suggested_local_size_is_the_one_that_a_launch_gets))
