/* What kernels see and do. tests/generated covers control flow and arithmetic at large. */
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

TEST(memory_may_be_contiguous_along_any_dimension) {
    const size_t offset[] = {5, 9, 7};
    const size_t global[] = {21, 38, 35};
    const size_t locals[][3] = {{7, 2, 5}, {2, 16, 3}, {1, 1, 32}, {21, 1, 1}};
    static cl_uint seen[21 * 38 * 35];
    const char *source = SOURCE(kernel void k(global uint * out) {
        int id[3];
        for (int d = 0; d < 3; d++)
            id[d] = get_global_id(d) - get_global_offset(d);
        int at = (id[(FAST + 2) % 3] * get_global_size((FAST + 1) % 3) + id[(FAST + 1) % 3]) *
                 get_global_size(FAST);
        out[at + id[FAST]] += id[0] | id[1] << 6 | id[2] << 12 | get_group_id((FAST + 1) % 3) << 18 |
                              (OWN ? get_local_id(FAST) << 24 : 0);
    });
    for (size_t turn = 0; turn < 4 * YOKE_COUNT(locals); turn++) {
        size_t fast = 1 + turn % 2, middle = (fast + 1) % 3, slow = (fast + 2) % 3, own = turn / 2 % 2;
        const size_t *local = locals[turn / 4];
        char options[64];
        snprintf(options, sizeof options, "-cl-std=CL3.0 -DFAST=%zu -DOWN=%zu", fast, own);
        cl_kernel kernel = build_kernel(source, options);
        cl_mem buffer = buffer_of(sizeof seen, NULL);
        SET_ARGS(kernel, ARG(buffer));
        OK(clEnqueueNDRangeKernel(queue, kernel, 3, offset, global, local, NO_EVENTS));
        take_content(buffer, sizeof seen, seen);
        for (size_t i = 0; i < YOKE_COUNT(seen); i++) {
            size_t id[3];
            id[fast] = i % global[fast];
            id[middle] = i / global[fast] % global[middle];
            id[slow] = i / global[fast] / global[middle];
            assert_int_equal(seen[i], id[0] | id[1] << 6 | id[2] << 12 | id[middle] / local[middle] << 18 |
                                          own * (id[fast] % local[fast]) << 24);
        }
        OK(clReleaseKernel(kernel));
    }
}

/* The two programs differ only in a function that a function of theirs calls. */
TEST(a_function_that_was_compiled_for_one_program_serves_no_other_of_its_name) {
    static const char source[] = "#define FOUR(step) step step step step\n"
                                 "#define MANY(step) FOUR(FOUR(FOUR(step)))\n"
                                 "float inner(float x) { MANY(x += STEP;) return x; }\n"
                                 "float outer(float x) { MANY(x = inner(x);) return x; }\n"
                                 "kernel void k(global float *a) {\n"
                                 "    MANY(a[get_global_id(0)] = outer(a[get_global_id(0)]);)\n"
                                 "}";
    for (int step = 1; step <= 2; step++) {
        float data[40] = {0};
        run_over(source, step == 1 ? "-DSTEP=1" : "-DSTEP=2", 40, 40, sizeof data, data);
        assert_int_equal(data[39], step << 18);
    }
}

/* With so many copies these functions stay calls, and in the loop they are inlined. Work-items that do not
 * call `steps` would divide by zero in it, or never leave it. */
TEST(functions_give_the_same_called_or_inlined) {
    enum { ITEMS = 100 };
    const char *source =
        "#define TERM(j) { sums += pow(v + (float)(j), v) + sin(v.x * (j)) * cos(v.x * (j)); \\\n"
        "    total += exp(x / (j + 1)) + pow(n + 0.5, (j) * 0.1) + sin(x * 1e15 * (j)); \\\n"
        "    if (i % 3) total += steps(i % 3, x + (j)); }\n"
        "#define FOUR(j) TERM(j) TERM(j + 1) TERM(j + 2) TERM(j + 3)\n" SOURCE(
            double steps(long by, double x) {
                double seen[4] = {0};
                for (long k = 0; k < 7 + 100 / by % 3; k += by)
                    seen[k % 4] += log(x + k) * tanh(x);
                return seen[by] - seen[0];
            } kernel void k(global ulong4 * out, int n) {
                int i = get_global_id(0);
                double x = i * 0.03 + 1, total = 0;
                float4 v = (float4)(1, 1.5f, 2, 0.25f) * (float)x, sums = 0;
                if (IS_LOOP) {
                    for (int j = 0; j < n; j++)
                        TERM(j)
                } else {
                    FOUR(0) FOUR(4) FOUR(8) FOUR(12) FOUR(16) FOUR(20)
                }
                out[i] = (ulong4)(as_ulong2(sums), as_ulong(total), isfinite(total + sums.z));
            });
    static cl_ulong seen[2][ITEMS][4];
    for (int is_loop = 0; is_loop < 2; is_loop++) {
        cl_kernel kernel = build_kernel(source, is_loop ? "-DIS_LOOP=1" : "-DIS_LOOP=0");
        cl_mem buffer = buffer_of(sizeof seen[0], NULL);
        cl_int count = 24;
        SET_ARGS(kernel, ARG(buffer), ARG(count));
        launch(kernel, ITEMS, 50);
        take_content(buffer, sizeof seen[0], seen[is_loop]);
        OK(clReleaseKernel(kernel));
    }
    assert_true(seen[0][ITEMS - 1][3]);
    assert_memory_equal(seen[0], seen[1], sizeof seen[0]);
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

TEST(first_values_may_hold_the_addresses_of_variables) {
    int data[32] = {0};
    run_over(SOURCE(
                 global uint pool[4] = {1, 2, 3, 4}, other = 50; typedef struct {
                     global uint *words;
                     int count;
                 } view;
                 constant view table[] = {{pool + 1, 3}, {&other, 1}};
                 constant view *constant last = table + 1; kernel void k(global int *a) {
                     int i = get_global_id(0);
                     view own = {pool, 4};
                     uint *either[] = {&other, pool + 2};
                     ulong numbers[] = {(ulong)pool, (ulong)&other};
                     a[i] = own.words[i % own.count] + 10 * *table[i % 2].words + 1000 * *either[i % 2] +
                            (numbers[i % 2] == (ulong)last->words ? 100000 : 0);
                 }),
             "-cl-std=CL3.0", 32, 32, sizeof data, data);
    for (int i = 0; i < 32; i++)
        assert_int_equal(data[i], i % 4 + 1 + (i % 2 ? 103500 : 50020));
}

/* Of a kernel whose one argument holds -3. */
static void assert_prints(const char *source, const char *expected) {
    fflush(stdout);
    FILE *capture = tmpfile();
    int saved = dup(STDOUT_FILENO);
    assert_true(capture && saved >= 0 && dup2(fileno(capture), STDOUT_FILENO) >= 0);
    int data[] = {-3};
    run_over(source, "-w", 64, 16, sizeof data, data);
    dup2(saved, STDOUT_FILENO);
    close(saved);
    char text[128] = "";
    assert_true(pread(fileno(capture), text, sizeof text - 1, 0) > 0);
    fclose(capture);
    assert_string_equal(text, expected);
}

TEST(printf_is_flushed_when_the_command_completes) {
    assert_prints(SOURCE(kernel void k(global int *a) {
                      if (get_global_id(0) == 37)
                          printf("%d %#hhx %5.2f %v2hlf %v3hd %s %c %lu%%\n", *a, *a, 1.5f, (float2)(1, -2),
                                 (short3)(1, -2, 3), *a < 0 ? "low" : "high", 'c', 1UL << 40);
                  }),
                  "-3 0xfd  1.50 1.000000,-2.000000 1,-2,3 low c 1099511627776%\n");
}

TEST(printf_finds_texts_anywhere_in_constants) {
    assert_prints(SOURCE(constant char names[3][8] = {"red", "green", "blue"};
                         constant char *constant words[] = {"one", "two"}; kernel void k(global int *a) {
                             if (get_global_id(0) == 37)
                                 printf("%s %s %s %s\n", names[*a + 4], names[2], "letters" - *a,
                                        words[*a + 4]);
                         }),
                  "green blue ters two\n");
}

TEST(printf_reads_strings_from_every_memory) {
    assert_prints(SOURCE(kernel void k(global int *a) {
                      local char shared[4];
                      char own[] = "private";
                      char unended[2] = {'a', 'b'};
                      if (get_global_id(0) != 37)
                          return;
                      own[*a + 4] = 'R';
                      shared[0] = 'l' - *a;
                      shared[1] = 0;
                      global char *none = *a < 0 ? 0 : (global char *)a;
                      *a = 'g' | 'l' << 8;
                      printf("%d%% %s|%9s|%s|%.2s|%s|%s|%d\n", 1, (global char *)a, own, shared, unended,
                             shared + 1, none, 2);
                  }),
                  "1% gl|  pRivate|o|ab||(null)|2\n");
}

/* A GPU runs these loops in batches, unless their accesses are volatile. */
TEST(loops_give_the_same_however_they_load) {
    enum { ITEMS = 64, ROW = 1024 };
    static const char source[] =
        SOURCE(kernel void k(ACCESS global uint * a, ACCESS global const uint *b, int n, int step) {
            uint i = get_global_id(0), sum = 0;
            ACCESS global uint *row = a + i * 1024;
            for (int k = 0; k < n; k++)
                sum = sum * 3 + b[i * n + k];
            for (uint k = 0; k < n; k++)
                sum = sum * 3 + ((ACCESS global const uchar *)b)[i * 256 + k];
            for (size_t k = 0; k < n; k++)
                sum = sum * 3 + ((ACCESS global const short *)b)[i * 256 + k] +
                      ((ACCESS global const ulong *)b)[k] / 2;
            for (int k = n; k > 0; k--)
                sum = sum * 3 + b[i + k];
            for (int k = i % 5; k < n * 3; k += step + 1)
                sum = sum * 3 + b[k];
            for (int k = 0; k < n; k++)
                sum = sum * 3 + b[(uchar)(i + k + 150)];
            for (int k = 0; k < n; k++)
                row[k * step] = row[k * step] * 5 + b[k];
            for (int k = 0; k < n; k++)
                row[k] = row[k + 1] * 7 + 1;
            for (int k = 0; k < n; k++)
                row[k + 3] = row[k] * 9 + 1;
            for (int k = 0; k < n; k++)
                if (b[i + k] & 256)
                    row[k + 512] = sum += k;
            row[1023] = sum;
        });
    static const int shapes[][2] = {{7, 1}, {31, 1}, {32, 0}, {33, 1}, {64, 2}, {100, 0}, {131, 3}};
    static cl_uint start[ITEMS * ROW], results[2][ITEMS * ROW];
    uint64_t seed = 5;
    for (size_t i = 0; i < YOKE_COUNT(start); i++)
        start[i] = (cl_uint)yoke_random(&seed);
    cl_kernel kernels[] = {build_kernel(source, "-DACCESS="), build_kernel(source, "-DACCESS=volatile")};
    cl_mem b = buffer_of(sizeof start, start);
    for (size_t shape = 0; shape < YOKE_COUNT(shapes); shape++) {
        for (int i = 0; i < 2; i++) {
            cl_mem a = buffer_of(sizeof start, start);
            SET_ARGS(kernels[i], ARG(a), ARG(b), ARG(shapes[shape][0]), ARG(shapes[shape][1]));
            launch(kernels[i], ITEMS, ITEMS);
            take_content(a, sizeof start, results[i]);
        }
        assert_memory_equal(results[0], results[1], sizeof start);
    }
    OK(clReleaseMemObject(b));
    for (int i = 0; i < 2; i++)
        OK(clReleaseKernel(kernels[i]));
}

TEST(a_store_to_components_leaves_the_others_alone) {
    enum { COUNT = 1 << 16 };
    static cl_uint data[2 * COUNT][4];
    run_over(SOURCE(kernel void k(global uint4 * a) {
                 uint i = get_global_id(0), n = get_global_size(0) / 4;
                 a[i / 4][i % 4] = i;
                 if (i % 2)
                     a[n + i / 4].wx = (uint2)(i / 4 * 4 + 3, i / 4 * 4);
                 else
                     a[n + i / 4].s12 = (uint2)(i / 4 * 4 + 1, i / 4 * 4 + 2);
             }),
             NULL, 4 * COUNT, 0, sizeof data, data);
    for (cl_uint i = 0; i < 8 * COUNT; i++)
        assert_int_equal(data[i / 4][i % 4], i % (4 * COUNT));
}

TEST(an_unset_value_may_be_passed) {
    cl_uint data[32];
    for (cl_uint i = 0; i < 32; i++)
        data[i] = i;
    run_over(SOURCE(kernel void k(global uint * a) {
                 uint value;
                 if (get_local_id(0) == 0)
                     value = a[get_global_id(0)] + 100;
                 a[get_global_id(0)] = work_group_broadcast(value, 0);
             }),
             "-cl-std=CL3.0", 32, 32, sizeof data, data);
    for (int i = 0; i < 32; i++)
        assert_int_equal(data[i], 100);
}

TEST(a_switch_may_enter_a_loop) {
    int data[] = {3, 3};
    run_over(SOURCE(kernel void k(global int *a) {
                 int i = get_global_id(0), left = a[i], sum = 1;
                 switch (i % 2) {
                 case 0: do { sum += 1;
                     case 1: sum *= 3;
                     } while (--left);
                 }
                 a[i] = sum;
             }),
             NULL, 2, 2, sizeof data, data);
    assert_memory_equal(data, ((int[]){66, 39}), sizeof data);
}

TEST(what_c_leaves_to_its_libraries_launches) {
    enum { COUNT = 32 };
    cl_long data[COUNT][4];
    for (int i = 0; i < COUNT; i++)
        data[i][0] = i;
    run_over(SOURCE(kernel void k(global long4 * a) {
                 long x = a[get_global_id(0)].x;
                 a[get_global_id(0)] =
                     (long4)((x * 6364136223846793005ULL + 1) % 1000003ULL,
                             (long long)((double)(x * -0x100000000000LL * 0x100000000LL) * 0.5) /
                                 0x1000000000000LL,
                             __builtin_lroundf(100 * __builtin_sinf(x * M_PI_2_F)),
                             __builtin_lrint(__builtin_pow(x, 2) + __builtin_fmod(x, 3)));
             }),
             NULL, COUNT, COUNT, sizeof data, data);
    for (int i = 0; i < COUNT; i++) {
        cl_long expected[] = {(cl_long)(((__int128)i * 6364136223846793005 + 1) % 1000003),
                              -i * (INT64_C(1) << 27), i % 2 ? 200 - i % 4 * 100 : 0, i * i + i % 3};
        assert_memory_equal(data[i], expected, sizeof expected);
    }
}

SUITE(kernels, CASE(work_item_functions_answer_for_the_whole_range),
      CASE(memory_may_be_contiguous_along_any_dimension), CASE(functions_give_the_same_called_or_inlined),
      CASE(a_function_that_was_compiled_for_one_program_serves_no_other_of_its_name),
      CASE(ids_pass_32_bits_and_groups_pass_65535), CASE(launches_are_checked),
      CASE(arguments_are_copied_when_set), CASE(a_kernel_with_many_registers_takes_the_largest_group),
      CASE(generic_pointers_know_their_space), CASE(program_scope_variables_last_from_launch_to_launch),
      CASE(printf_is_flushed_when_the_command_completes), CASE(printf_finds_texts_anywhere_in_constants),
      CASE(printf_reads_strings_from_every_memory), CASE(loops_give_the_same_however_they_load),
      CASE(a_store_to_components_leaves_the_others_alone), CASE(an_unset_value_may_be_passed),
      CASE(a_switch_may_enter_a_loop), CASE(first_values_may_hold_the_addresses_of_variables),
      CASE(what_c_leaves_to_its_libraries_launches))
