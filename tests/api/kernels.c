/* What kernels see and do. tests/generated covers control flow and arithmetic at large. */
#include <fenv.h>
#include <math.h>
#include <stdio.h>
#include <unistd.h>

#include "tests/api/fixture.h"

TEST(work_item_functions_answer_for_the_whole_range) {
    const size_t offset[] = {5, 1UL << 33, 7};
    const size_t global[] = {21, 6, 8};
    const size_t local[] = {7, 3, 2};
    static cl_ulong seen[8][6][21][4][8];
    cl_kernel kernel = build_kernel(
        SOURCE(kernel void k(global ulong8 * out) {
            for (uint d = 0; d < 4; d++)
                out[4 * get_global_linear_id() + d] =
                    (ulong8)(get_global_id(d), get_local_id(d), get_group_id(d), get_global_size(d),
                             get_local_size(d), get_num_groups(d), get_global_offset(d), get_work_dim());
        }),
        "-cl-std=CL3.0");
    cl_mem buffer = buffer_of(sizeof seen, NULL);
    SET_ARGS(kernel, ARG(buffer));
    OK(clEnqueueNDRangeKernel(queue, kernel, 3, offset, global, local, NO_EVENTS));
    take_content(buffer, sizeof seen, seen);
    for (size_t i = 0; i < yoke_product(global); i++) {
        size_t id[] = {i % 21, i / 21 % 6, i / 21 / 6};
        for (size_t d = 0; d < 3; d++) {
            cl_ulong expected[] = {id[d] + offset[d], id[d] % local[d],     id[d] / local[d], global[d],
                                   local[d],          global[d] / local[d], offset[d],        3};
            assert_memory_equal(seen[id[2]][id[1]][id[0]][d], expected, sizeof expected);
        }
        assert_memory_equal(seen[id[2]][id[1]][id[0]][3], ((cl_ulong[]){0, 0, 0, 1, 1, 1, 0, 3}),
                            8 * sizeof(cl_ulong));
    }
    OK(clReleaseKernel(kernel));
}

TEST(ids_pass_32_bits_and_groups_pass_65535) {
    enum { ROWS = 70000, WIDTH = 20 };
    static cl_ulong seen[ROWS][WIDTH];
    const size_t offset[] = {(1UL << 32) - 10, 0};
    cl_kernel kernel = build_kernel(SOURCE(kernel void k(global ulong * out) {
                                        out[get_global_id(1) * 20 + (uint)(get_global_id(0) + 10)] =
                                            get_global_id(0) + get_group_id(1);
                                    }),
                                    NULL);
    cl_mem buffer = buffer_of(sizeof seen, NULL);
    SET_ARGS(kernel, ARG(buffer));
    OK(clEnqueueNDRangeKernel(queue, kernel, 2, offset, (size_t[]){WIDTH, ROWS}, (size_t[]){WIDTH, 1},
                              NO_EVENTS));
    take_content(buffer, sizeof seen, seen);
    for (size_t i = 0; i < (size_t)ROWS * WIDTH; i++)
        assert_int_equal(seen[i / WIDTH][i % WIDTH], offset[0] + i % WIDTH + i / WIDTH);
    OK(clReleaseKernel(kernel));
}

TEST(launches_are_checked) {
    cl_kernel kernel = build_kernel(
        SOURCE(kernel void k(global int *unused, local int *scratch) { local int own[100]; }), NULL);
    const size_t size[] = {1 << 20, 2, 1};
    assert_int_equal(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, size, NULL, NO_EVENTS),
                     CL_INVALID_KERNEL_ARGS);
    assert_int_equal(clSetKernelArg(kernel, 0, 4, size), CL_INVALID_ARG_SIZE);
    assert_int_equal(clSetKernelArg(kernel, 2, 4, NULL), CL_INVALID_ARG_INDEX);
    SET_ARGS(kernel, {sizeof(cl_mem), NULL},
             LOCAL(ASK(cl_ulong, clGetDeviceInfo, device, CL_DEVICE_LOCAL_MEM_SIZE)));
    launch(kernel, 4, 4);
    launch(kernel, 0, 0);
    assert_int_equal(clEnqueueNDRangeKernel(queue, kernel, 4, NULL, size, NULL, NO_EVENTS),
                     CL_INVALID_WORK_DIMENSION);
    assert_int_equal(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, size, (size_t[]){3}, NO_EVENTS),
                     CL_INVALID_WORK_GROUP_SIZE);
    assert_int_equal(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, size, (size_t[]){1024, 2}, NO_EVENTS),
                     CL_INVALID_WORK_GROUP_SIZE);
    assert_int_equal(clEnqueueNDRangeKernel(queue, kernel, 1, (size_t[]){SIZE_MAX}, size, NULL, NO_EVENTS),
                     CL_INVALID_GLOBAL_OFFSET);
    OK(clSetKernelArg(kernel, 1, SIZE_MAX, NULL));
    assert_int_equal(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, size, NULL, NO_EVENTS),
                     CL_OUT_OF_RESOURCES);
    OK(clFinish(queue));
    OK(clReleaseKernel(kernel));
}

TEST(arguments_are_copied_when_set) {
    struct record {
        cl_char tag;
        cl_double8 wide;
        cl_int list[3];
    } record = {3, {{0, 0, 0, 0, 0, 0, 0, 40}}, {100, 200, 300}};
    cl_float3 three = {{1, 2, 5000}};
    cl_short small = -2;
    int seen[64];
    cl_kernel kernel = build_kernel(SOURCE(
                                        typedef struct {
                                            char tag;
                                            double8 wide;
                                            int list[3];
                                        } record;
                                        kernel void k(short small, record r, float3 three, global int *out) {
                                            r.list[0] += get_global_id(0);
                                            out[get_global_id(0)] = small + r.tag + r.wide.s7 +
                                                                    r.list[get_global_id(0) % 3] + three.z;
                                        }),
                                    NULL);
    cl_mem buffer = buffer_of(sizeof seen, NULL);
    SET_ARGS(kernel, ARG(small), ARG(record), ARG(three), ARG(buffer));
    record.tag = 0;
    launch(kernel, 64, 16);
    take_content(buffer, sizeof seen, seen);
    for (int i = 0; i < 64; i++)
        assert_int_equal(seen[i], 5041 + record.list[i % 3] + (i % 3 ? 0 : i));
    OK(clReleaseKernel(kernel));
}

TEST(three_component_vectors_touch_three) {
    int data[3 * 40 + 1];
    for (int i = 0; i < (int)YOKE_COUNT(data); i++)
        data[i] = i;
    run_over(SOURCE(kernel void k(global int *a) {
                 vstore3(vload3(get_global_id(0), a).zyx, get_global_id(0), a);
             }),
             NULL, 40, 20, sizeof data, data);
    for (int i = 0; i < (int)YOKE_COUNT(data); i++)
        assert_int_equal(data[i], i == 120 ? i : i / 3 * 3 + 2 - i % 3);
}

TEST(a_work_item_that_has_returned_counts_as_arrived) {
    int data[200] = {0};
    run_over(SOURCE(kernel void k(global int *a) {
                 local int shared[100];
                 int me = get_local_id(0);
                 if (me >= 70)
                     return;
                 for (int round = 0; round < 3; round++) {
                     shared[me] = me + a[get_global_id(0)];
                     barrier(CLK_LOCAL_MEM_FENCE);
                     a[get_global_id(0)] = shared[69 - me];
                     barrier(CLK_LOCAL_MEM_FENCE);
                 }
             }),
             NULL, 200, 100, sizeof data, data);
    for (int i = 0; i < 200; i++)
        assert_int_equal(data[i], i % 100 < 70 ? 138 - i % 100 : 0);
}

TEST(large_private_arrays_live_across_barriers_in_the_largest_group) {
    static int data[2048];
    for (int i = 0; i < 2048; i++)
        data[i] = i;
    run_over(SOURCE(kernel void k(global int *a) {
                 int own[4000];
                 int seed = a[get_global_id(0)];
                 for (int i = 0; i < 4000; i++)
                     own[i] = i * seed;
                 barrier(CLK_GLOBAL_MEM_FENCE);
                 a[get_global_id(0)] = own[seed + 7];
             }),
             NULL, 2048, 1024, sizeof data, data);
    for (int i = 0; i < 2048; i++)
        assert_int_equal(data[i], (i + 7) * i);
}

TEST(a_kernel_with_many_registers_takes_the_largest_group) {
    static cl_uint data[2048];
    run_over(SOURCE(kernel void k(global uint * a) {
                 uint own[120];
                 _Pragma("unroll") for (int i = 0; i < 120; i++) own[i] = a[get_global_id(0)] + i;
                 for (uint round = 0; round < 120 + own[0] % 1 + a[get_global_id(0)]; round++) {
                     uint first = own[0];
                     _Pragma("unroll") for (int i = 0; i < 120; i++) own[i] =
                         (i < 119 ? own[i + 1] : first) * 3;
                 }
                 a[get_global_id(0)] = own[1];
             }),
             NULL, 2048, 1024, sizeof data, data);
    cl_uint expected = 1;
    for (int round = 0; round < 120; round++)
        expected *= 3;
    assert_true(data[0] == expected && data[2047] == expected);
}

TEST(arithmetic_is_pinned) {
    int data[] = {0, INT32_MIN, -1, 0, 0, 0, 0, 0};
    run_over(SOURCE(kernel void k(global int *a) {
                 int zero = a[0];
                 a[3] = 7 / zero + 7 % zero + 7 / 0 + (int)(7UL / zero);
                 a[4] = zero == 0;
                 a[5] = a[1] / a[2] + a[1] % a[2];
                 a[6] = (int)(1e20f + zero);
                 a[7] = as_int(as_float(zero + 3) * 2.0f);
             }),
             "-w", 1, 1, sizeof data, data);
    assert_memory_equal(data + 4, ((int[]){1, INT32_MIN, INT32_MAX, 6}), 4 * sizeof(int));
}

TEST(only_what_the_source_allows_is_fused) {
    const char body[] = SOURCE(kernel void k(global float *a) {
        a[2] = a[0] * a[0] - a[1];
        float square = a[3] * a[3];
        a[3] = square - a[1];
    });
    char unfused[256];
    snprintf(unfused, sizeof unfused, "#pragma OPENCL FP_CONTRACT OFF\n%s", body);
    for (int fuses = 0; fuses < 2; fuses++) {
        float data[] = {1 + 0x1p-13F, 1 + 0x1p-12F, -1, 1 + 0x1p-13F};
        run_over(fuses ? body : unfused, NULL, 1, 1, sizeof data, data);
        assert_true(data[2] == (fuses ? 0x1p-26F : 0) && data[3] == 0);
    }
}

TEST(kernels_ignore_the_callers_rounding_mode) {
    cl_kernel kernel = build_kernel(SOURCE(kernel void k(global float *a) { *a += 0x1p-30f; }), NULL);
    float one = 1;
    cl_mem buffer = buffer_of(sizeof one, &one);
    SET_ARGS(kernel, ARG(buffer));
    fesetround(FE_UPWARD);
    for (int i = 0; i < 20; i++) {
        launch(kernel, 1, 1);
        OK(clFinish(queue));
    }
    int mode = fegetround();
    fesetround(FE_TONEAREST);
    take_content(buffer, sizeof one, &one);
    assert_true(one == 1 && mode == FE_UPWARD);
    OK(clReleaseKernel(kernel));
}

TEST(maths_is_close_to_the_hosts) {
    enum { COUNT = 1000 };
    static float data[COUNT][8];
    for (int i = 0; i < COUNT; i++)
        data[i][0] = 0.01F + (float)i * 0.037F;
    run_over(SOURCE(kernel void k(global float8 * a) {
                 float x = a[get_global_id(0)].s0, whole;
                 a[get_global_id(0)] = (float8)(x, sin(x), exp(x), log(x), pow(x, 1.5f), 1 / sqrt(x),
                                                fract(x, &whole) + whole, tanh((double)x));
             }),
             NULL, COUNT, 0, sizeof data, data);
    for (int i = 0; i < COUNT; i++) {
        double x = data[i][0];
        double expected[] = {x, sin(x), exp(x), log(x), pow(x, 1.5), 1 / sqrt(x), x, tanh(x)};
        for (int j = 0; j < 8; j++)
            assert_true(fabs(data[i][j] - expected[j]) <= 16 * 0x1p-23 * fabs(expected[j]));
    }
}

TEST(atomics_count_every_work_item) {
    cl_long data[5] = {0};
    run_over(SOURCE(kernel void k(global long *a) {
                 local uint count;
                 count = 0;
                 barrier(CLK_LOCAL_MEM_FENCE);
                 atomic_inc(&count);
                 barrier(CLK_LOCAL_MEM_FENCE);
                 atom_add(a, count);
                 atom_min(a + 1, -(long)get_global_id(0));
                 atomic_max((global uint *)(a + 2), 0x80000000 + get_global_id(0));
                 atomic_fetch_add_explicit((global atomic_int *)(a + 3), 2, memory_order_acq_rel,
                                           memory_scope_device);
                 global int *sum = (global int *)(a + 4);
                 for (int old = *sum, seen;
                      (seen = atomic_cmpxchg(sum, old, as_int(as_float(old) + 1))) != old;)
                     old = seen;
             }),
             "-cl-std=CL3.0", 1000, 50, sizeof data, data);
    assert_memory_equal(data, ((cl_long[]){50000, -999, 0x80000000L + 999, 2000, 0x447a0000}), sizeof data);
}

TEST(generic_pointers_know_their_space) {
    int data[40] = {0};
    run_over(SOURCE(
                 int space_of(int *p) {
                     return (to_global(p) != 0) + 2 * (to_local(p) != 0) + 4 * (to_private(p) != 0);
                 } kernel void k(global int *a) {
                     local int shared[20];
                     int own[2] = {0, 0}, i = get_global_id(0);
                     int *p = i % 3 == 0   ? (int *)(a + i)
                              : i % 3 == 1 ? (int *)(shared + i % 20)
                                           : (int *)(own + i % 2);
                     *p = 10;
                     a[i] = space_of(p) + *p;
                 }),
             "-cl-std=CL3.0", 40, 20, sizeof data, data);
    for (int i = 0; i < 40; i++)
        assert_int_equal(data[i], 10 + (1 << i % 3));
}

TEST(work_group_collectives_take_any_group_size) {
    int data[150][4] = {0};
    run_over(SOURCE(kernel void k(global int4 * a) {
                 int i = get_global_id(0);
                 a[i] = (int4)(work_group_scan_exclusive_add(i), work_group_reduce_max((float)i),
                               work_group_broadcast(i, 3), work_group_any(i == 80));
             }),
             "-cl-std=CL3.0", 150, 75, sizeof data, data);
    for (int i = 0; i < 150; i++) {
        int first = i / 75 * 75;
        assert_memory_equal(data[i],
                            ((int[]){(first + i - 1) * (i - first) / 2, first + 74, first + 3, i / 75}),
                            sizeof data[i]);
    }
}

TEST(groups_need_not_divide_the_range) {
    int seen[7][45];
    cl_kernel kernel =
        build_kernel(SOURCE(kernel void k(global int *a) {
                         a[get_global_linear_id()] =
                             100 * work_group_reduce_add(1) + get_enqueued_local_size(0) + get_local_id(1);
                     }),
                     "-cl-std=CL3.0");
    cl_mem buffer = buffer_of(sizeof seen, NULL);
    SET_ARGS(kernel, ARG(buffer));
    OK(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, (size_t[]){45, 7}, (size_t[]){20, 3}, NO_EVENTS));
    take_content(buffer, sizeof seen, seen);
    for (int i = 0; i < 7 * 45; i++)
        assert_int_equal(seen[i / 45][i % 45],
                         100 * (i % 45 < 40 ? 20 : 5) * (i / 45 < 6 ? 3 : 1) + 20 + i / 45 % 3);
    OK(clReleaseKernel(kernel));
}

TEST(sub_groups_are_32_work_items_across_rows) {
    cl_uint seen[5][20][4];
    cl_kernel kernel =
        build_kernel(SOURCE(kernel void k(global uint4 * a) {
                         uint me = get_local_linear_id(), votes = 0;
                         if (me % 2)
                             votes = sub_group_ballot(me % 3 == 0).x;
                         a[get_global_linear_id()] =
                             (uint4)(sub_group_scan_inclusive_add(me), sub_group_shuffle_xor((double)me, 1),
                                     votes, sub_group_reduce_max(get_local_id(1)));
                     }),
                     "-cl-std=CL3.0");
    cl_mem buffer = buffer_of(sizeof seen, NULL);
    SET_ARGS(kernel, ARG(buffer));
    OK(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, (size_t[]){20, 5}, (size_t[]){10, 5}, NO_EVENTS));
    take_content(buffer, sizeof seen, seen);
    for (cl_uint i = 0; i < 100; i++) {
        cl_uint me = i / 20 * 10 + i % 10;
        cl_uint first = me / 32 * 32;
        cl_uint expected[] = {(first + me) * (me - first + 1) / 2, me ^ 1,
                              me % 2 ? (first ? 0x2082 : 0x8208208) : 0, first ? 4 : 3};
        assert_memory_equal(seen[i / 20][i % 20], expected, sizeof expected);
    }
    OK(clReleaseKernel(kernel));
}

TEST(program_scope_variables_last_from_launch_to_launch) {
    cl_kernel kernel =
        build_kernel(SOURCE(global int counts[2] = {5, 10}; global int *global cursor = &counts[1];
                            kernel void k(global int *a) {
                                static global int calls;
                                *a = *cursor + ++calls;
                                cursor = counts;
                            }),
                     "-cl-std=CL3.0");
    for (int round = 0; round < 2; round++) {
        int seen = 0;
        cl_mem buffer = buffer_of(sizeof seen, NULL);
        SET_ARGS(kernel, ARG(buffer));
        launch(kernel, 1, 1);
        take_content(buffer, sizeof seen, &seen);
        assert_int_equal(seen, round ? 7 : 11);
    }
    OK(clReleaseKernel(kernel));
}

TEST(halves_are_rounded_once) {
    cl_ushort data[8] = {0x4400}; /* 4 */
    run_over("#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n" SOURCE(kernel void k(global half * a) {
                 half four = a[0];
                 a[1] = sqrt(four) * four + 1;
                 a[2] = four * (0.25 + 0x1p-13 + 0x1p-40);
                 a[3] = convert_half_rtz(2047 + (int)four);
                 a[4] = nextafter(four, 0.0h);
                 a[5] = dot((uchar4)(1, 2, 3, 4), (char4) - (int)four);
             }),
             "-cl-std=CL3.0", 1, 1, sizeof data, data);
    assert_memory_equal(data, ((cl_ushort[]){0x4400, 0x4880, 0x3c01, 0x6801, 0x43ff, 0xd100}),
                        6 * sizeof *data);
}

TEST(a_warp_runs_in_lock_step) {
    int data[128];
    for (int i = 0; i < 128; i++)
        data[i] = i;
    run_over(SOURCE(kernel void k(global int *a) {
                 volatile local int sums[64];
                 int me = get_local_id(0);
                 sums[me] = a[get_global_id(0)];
                 barrier(CLK_LOCAL_MEM_FENCE);
                 if (me < 32)
                     for (int reach = 32; reach; reach /= 2)
                         sums[me] += sums[me + reach];
                 if (me == 0)
                     a[get_global_id(0)] = sums[0];
             }),
             NULL, 128, 64, sizeof data, data);
    assert_true(data[0] == 2016 && data[64] == 2016 + 4096);
}

TEST(printf_is_flushed_when_the_command_completes) {
    fflush(stdout);
    FILE *capture = tmpfile();
    int saved = dup(STDOUT_FILENO);
    assert_true(capture && saved >= 0 && dup2(fileno(capture), STDOUT_FILENO) >= 0);
    int data[] = {-3};
    run_over(SOURCE(kernel void k(global int *a) {
                 if (get_global_id(0) == 37)
                     printf("%d %#hhx %5.2f %v2hlf %v3hd %s %c %lu%%\n", *a, *a, 1.5f, (float2)(1, -2),
                            (short3)(1, -2, 3), *a < 0 ? "low" : "high", 'c', 1UL << 40);
             }),
             "-w", 64, 16, sizeof data, data);
    dup2(saved, STDOUT_FILENO);
    close(saved);
    char text[128] = "";
    assert_true(pread(fileno(capture), text, sizeof text - 1, 0) > 0);
    fclose(capture);
    assert_string_equal(text, "-3 0xfd  1.50 1.000000,-2.000000 1,-2,3 low c 1099511627776%\n");
}

SUITE(kernels, CASE(work_item_functions_answer_for_the_whole_range),
      CASE(ids_pass_32_bits_and_groups_pass_65535), CASE(launches_are_checked),
      CASE(arguments_are_copied_when_set), CASE(three_component_vectors_touch_three),
      CASE(a_work_item_that_has_returned_counts_as_arrived),
      CASE(large_private_arrays_live_across_barriers_in_the_largest_group),
      CASE(a_kernel_with_many_registers_takes_the_largest_group), CASE(arithmetic_is_pinned),
      CASE(only_what_the_source_allows_is_fused), CASE(kernels_ignore_the_callers_rounding_mode),
      CASE(maths_is_close_to_the_hosts), CASE(atomics_count_every_work_item),
      CASE(generic_pointers_know_their_space), CASE(work_group_collectives_take_any_group_size),
      CASE(groups_need_not_divide_the_range), CASE(sub_groups_are_32_work_items_across_rows),
      CASE(program_scope_variables_last_from_launch_to_launch), CASE(halves_are_rounded_once),
      CASE(a_warp_runs_in_lock_step), CASE(printf_is_flushed_when_the_command_completes))
