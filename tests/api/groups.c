/* Work-items that cooperate: barriers, atomics, collectives and sub-groups. */
#include <stdio.h>
#include <string.h>

#include "tests/api/fixture.h"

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

/* Two groups of 8 x 8, which know their ids as `x`, `y` and `me`, and have 128 local words as `f`. */
static void run_in_squares(const char *body, int out_data[128]) {
    char source[1024];
    snprintf(source, sizeof source,
             "kernel void k(global int *a, local int *f) {\n"
             "int x = get_local_id(0), y = get_local_id(1), me = y * 8 + x;\n"
             "global int *out = a + get_group_id(0) * 64;\n"
             "f[me] = f[me + 64] = 0; barrier(CLK_LOCAL_MEM_FENCE); %s }",
             body);
    cl_kernel kernel = build_kernel(source, NULL);
    cl_mem buffer = buffer_of(sizeof(int[128]), (int[128]){0});
    SET_ARGS(kernel, ARG(buffer), LOCAL(sizeof(int[128])));
    OK(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, (size_t[]){16, 8}, (size_t[]){8, 8}, NO_EVENTS));
    take_content(buffer, sizeof(int[128]), out_data);
    OK(clReleaseKernel(kernel));
}

TEST(a_sub_group_passes_plain_local_data_without_a_barrier) {
    int data[128];
    run_in_squares(SOURCE(f[me] = 1; if (x == 0) {
                       float sum = 0;
                       for (int k = 0; k < 8; k++)
                           sum += f[y * 8 + k];
                       for (int old = *a, seen;
                            (seen = atomic_cmpxchg(a, old, as_int(as_float(old) + sum))) != old;)
                           old = seen;
                   }),
                   data);
    assert_int_equal(data[0], 0x43000000); /* 128.0F */
    run_in_squares(SOURCE(f[me] = me; out[me] = f[me ^ 31];), data);
    for (int i = 0; i < 128; i++)
        assert_int_equal(data[i], i % 64 ^ 31);
    run_in_squares(SOURCE(f[me] = me; barrier(CLK_LOCAL_MEM_FENCE); f[me] = f[me ^ 24] + 1;
                          barrier(CLK_LOCAL_MEM_FENCE); out[me] = f[me];),
                   data);
    for (int i = 0; i < 128; i++)
        assert_int_equal(data[i], (i % 64 ^ 24) + 1);
    run_in_squares(SOURCE(atomic_add(f + y / 4, me); out[me] = f[y / 4];), data);
    for (int i = 0; i < 128; i++)
        assert_int_equal(data[i], i & 32 ? 1520 : 496);
}

TEST(lanes_in_lock_step_can_take_a_lock) {
    int data[128];
    run_in_squares(SOURCE(f[me] = me; int other = f[me ^ 31], before; while (atomic_cmpxchg(f + 64, 0, 1));
                          mem_fence(CLK_LOCAL_MEM_FENCE); before = ((volatile local int *)f)[65];
                          ((volatile local int *)f)[65] = before + other; mem_fence(CLK_LOCAL_MEM_FENCE);
                          atomic_xchg(f + 64, 0); barrier(CLK_LOCAL_MEM_FENCE);
                          out[me] = f[65] + (before <= 2016 ? other : 0);),
                   data);
    for (int i = 0; i < 128; i++)
        assert_int_equal(data[i], 2016 + (i % 64 ^ 31));
}

/* Compile time that grew much faster than the kernel would make this take hours. */
TEST(hundreds_of_barriers_under_branches_build) {
    enum { BARRIERS = 400 };
    static cl_uint data[64];
    run_over("#define A x = x * 2 + s[63 - l]; barrier(1); if (a[0] < 9) { s[l] = x; barrier(1); }\n"
             "#define B A A A A A A A A A A\n#define C B B B B B B B B B B\n"
             "kernel void k(global uint *a) { local uint s[64]; uint l = get_local_id(0), x = 1;\n"
             "s[l] = x; barrier(1); C C a[l] = x; }",
             NULL, 64, 64, sizeof data, data);
    cl_uint expected = 1;
    for (int i = 0; i < BARRIERS / 2; i++)
        expected *= 3;
    assert_int_equal(data[63], expected);
}

/* Slow work in one arm lets the lanes of a GPU drift apart before they are counted. */
TEST(a_ballot_has_every_lane_that_reaches_it) {
    int data[128];
    for (int i = 0; i < 128; i++)
        data[i] = i * 7 % 32;
    run_over(SOURCE(
                 int count(void) {
                     return sub_group_ballot_bit_count(sub_group_ballot(1));
                 } kernel void k(volatile global int *a) {
                     volatile global int *own = a + get_global_id(0);
                     int value = *own, total = 0;
                     for (int i = 0; i < 50 * (value % 4); i++)
                         atomic_add(own, 0);
                     total += count();
                     if (value < 5 || atomic_add(own, 0) > 28)
                         total += 100 * count();
                     for (int turn = 0; turn < value % 4; turn++) {
                         if (value >= 16 && turn == 1)
                             continue;
                         total += 1000 * count();
                     }
                     *own = total + 100000 * sub_group_shuffle_xor(value, 1);
                 }),
             NULL, 128, 64, sizeof data, data);
    for (int i = 0; i < 128; i++) {
        int value = i * 7 % 32;
        int in_turns = (value % 4 > 0) * 24 + (value % 4 > 1 && value < 16) * 8 + (value % 4 > 2) * 8;
        assert_int_equal(data[i], 32 + (value < 5 || value > 28) * 800 + 1000 * in_turns +
                                      100000 * ((i ^ 1) * 7 % 32));
    }
}

/* Every third work-item has no record, and an index that would fault. */
TEST(records_move_whole_at_each_work_items_own_address) {
    enum { ITEMS = 100, WORDS = 16 * ITEMS };
    static const struct {
        const char *type;
        size_t size, width;
    } records[] = {{"uchar", 1, 3}, {"uchar", 1, 16}, {"ushort", 2, 4}, {"uint", 4, 2},
                   {"uint", 4, 3},  {"uint", 4, 8},   {"ulong", 8, 4}};
    for (size_t r = 0; r < YOKE_COUNT(records); r++) {
        static int data[ITEMS + WORDS];
        static int wanted[ITEMS + WORDS];
        uint64_t seed = r;
        for (int i = 0; i < ITEMS + WORDS; i++)
            data[i] = wanted[i] = i >= ITEMS ? (int)yoke_random(&seed)
                                  : i % 3    ? i * 37 % ITEMS
                                             : -1 - (i << 24);
        size_t size = records[r].size * records[r].width;
        for (int i = 0; i < ITEMS; i++)
            if (data[i] >= 0)
                memcpy((char *)(wanted + ITEMS) + (2 * ITEMS - 1 - data[i]) * size,
                       (char *)(data + ITEMS) + data[i] * size, size);
        char options[96];
        snprintf(options, sizeof options, "-DT=%s -DLOAD=vload%zu -DSTORE=vstore%zu", records[r].type,
                 records[r].width, records[r].width);
        run_over(SOURCE(kernel void k(global int *a) {
                     int at = a[get_global_id(0)];
                     global T *all = (global T *)(a + 100);
                     if (at >= 0)
                         STORE(LOAD(at, all), 199 - at, all);
                 }),
                 options, ITEMS, 50, sizeof data, data);
        assert_memory_equal(data, wanted, sizeof data);
    }
}

TEST(bytes_are_gathered_and_scattered_at_clamped_edges_and_under_masks) {
    enum { ITEMS = 100 };
    unsigned char data[3][ITEMS] = {0};
    for (int i = 0; i < ITEMS; i++)
        data[0][i] = (unsigned char)(i * 37 % ITEMS);
    run_over(SOURCE(kernel void k(global uchar * a) {
                 int i = get_global_id(0);
                 a[100 + i] = a[max(i - 2, 0)];
                 if (i % 3)
                     a[200 + a[i]] = a[a[i]] + 1;
             }),
             NULL, ITEMS, 50, sizeof data, data);
    for (int i = 0; i < ITEMS; i++) {
        assert_int_equal(data[1][i], data[0][i < 2 ? 0 : i - 2]);
        assert_int_equal(data[2][data[0][i]], i % 3 ? data[0][data[0][i]] + 1 : 0);
    }
}

/* A GPU gives each thread several of so many groups, and takes every other launch from its end. */
TEST(millions_of_light_work_items_each_run_once) {
    enum { WIDTH = 1200, HEIGHT = 1029, OFFSET = 3, LAUNCHES = 3 };
    static int data[HEIGHT + OFFSET][WIDTH];
    const char *source = SOURCE(kernel void k(global int *a) {
        int x = get_global_id(0) % 1200;
        int y = FLAT ? get_global_id(0) / 1200 : get_global_id(1);
        if (y == 500 || x > y + 400)
            return;
        a[y * 1200 + x] += x + 1;
        if (x != 7 && y / (x - 7) > 2)
            a[y * 1200 + x] *= 3;
    });
    for (int is_flat = 0; is_flat < 2; is_flat++) {
        memset(data, 0, sizeof data);
        cl_mem buffer = buffer_of(sizeof data, data);
        cl_kernel kernel = build_kernel(source, is_flat ? "-DFLAT=1" : "-DFLAT=0");
        SET_ARGS(kernel, ARG(buffer));
        const size_t offset[] = {is_flat ? OFFSET * WIDTH : 0, OFFSET};
        const size_t global[] = {is_flat ? WIDTH * HEIGHT : WIDTH, HEIGHT};
        for (int i = 0; i < LAUNCHES; i++)
            OK(clEnqueueNDRangeKernel(queue, kernel, is_flat ? 1 : 2, offset, global, (size_t[]){48, 3},
                                      NO_EVENTS));
        take_content(buffer, sizeof data, data);
        for (int y = 0; y < HEIGHT + OFFSET; y++)
            for (int x = 0; x < WIDTH; x++) {
                int times = x != 7 && y / (x - 7) > 2 ? 39 : LAUNCHES;
                assert_int_equal(data[y][x], y < OFFSET || y == 500 || x > y + 400 ? 0 : times * (x + 1));
            }
        OK(clReleaseKernel(kernel));
    }
}

TEST(a_mirrored_index_is_right_at_its_turns_and_under_masks) {
    enum { ITEMS = 100, LAST = 70 };
    int data[2 * ITEMS];
    for (int i = 0; i < 2 * ITEMS; i++)
        data[i] = i;
    run_over(SOURCE(kernel void k(global int *a) {
                 int i = get_global_id(0), x = i - 3;
                 if (i > 4 || i == 1)
                     a[100 + i] = a[min(140 - x, max(x, -x))];
             }),
             NULL, ITEMS, ITEMS, sizeof data, data);
    for (int i = 0; i < ITEMS; i++)
        assert_int_equal(data[ITEMS + i], i == 1          ? 2
                                          : i <= 4        ? ITEMS + i
                                          : i - 3 <= LAST ? i - 3
                                                          : 2 * LAST + 3 - i);
}

TEST(reads_come_before_writes_across_the_rows_of_a_sub_group) {
    int data[128];
    /* A scan within each sub-group, with its barriers after the writes and then before them. */
    static const char *const scans[] = {
        SOURCE(f[me] = 1; barrier(CLK_LOCAL_MEM_FENCE);
               for (int reach = 1; reach < 4 * get_local_size(0); reach *= 2) {
                   if (me % 32 >= reach)
                       f[me] += f[me - reach];
                   barrier(CLK_LOCAL_MEM_FENCE);
               } out[me] = f[me];),
        SOURCE(f[me] = 1; for (int reach = 1; reach < 4 * get_local_size(0); reach *= 2) {
            barrier(CLK_LOCAL_MEM_FENCE);
            if (me % 32 >= reach)
                f[me] += f[me - reach];
        } barrier(CLK_LOCAL_MEM_FENCE);
               out[me] = f[me];),
        SOURCE(f[me] = 1; for (int reach = 1; reach < 4 * get_local_size(0); reach *= 2) {
            if (me % 32 >= reach)
                f[me] += f[me - reach];
        } barrier(CLK_LOCAL_MEM_FENCE);
               out[me] = f[me];),
    };
    for (int scan = 0; scan < 3; scan++) {
        run_in_squares(scans[scan], data);
        for (int i = 0; i < 128; i++)
            assert_int_equal(data[i], i % 32 + 1);
    }
}

#define GUARDS(X)                                                                                            \
    X(x < n && y <= n)                                                                                       \
    X(x > n && y != n)                                                                                       \
    X(n - 7 <= x && x < n + 40)                                                                              \
    X(4 * x + 2 < n)                                                                                         \
    X(8 * x >= n + y)                                                                                        \
    X((unsigned)(x - n) < 30)                                                                                \
    X((unsigned)x + (unsigned)n > 2147483647U)                                                               \
    X((int)((unsigned)x + (unsigned)n) > 20)                                                                 \
    X((size_t)x + n < 50) X((unsigned char)(x + n) < 100) X(x < n || y < 1)

static bool passes_guard(int guard, int x, int y, int n) {
#define OUTCOME(test) (test),
    return (bool[]){GUARDS(OUTCOME)}[guard];
#undef OUTCOME
}

/* Some of the sums wrap in the middle of a row. */
TEST(the_work_items_that_pass_a_kernels_first_test_all_run) {
#define TEXT(test) "-DTEST=\"" #test "\"",
    static const char *const options[] = {GUARDS(TEXT)};
#undef TEXT
    static const int bounds[] = {-60, 0, 2, 33, 47, 200, 1000, INT32_MAX - 70};
    enum { WIDTH = 120, HEIGHT = 4, FIRST = 3 };
    for (int guard = 0; guard < (int)(sizeof options / sizeof *options); guard++) {
        cl_kernel kernel = build_kernel(SOURCE(kernel void k(global int *a, int n) {
                                            int x = get_global_id(0), y = get_global_id(1);
                                            if (TEST)
                                                a[y * 120 + x - 3]++;
                                        }),
                                        options[guard]);
        for (const int *n = bounds; n < bounds + sizeof bounds / sizeof *bounds; n++) {
            int seen[HEIGHT * WIDTH] = {0};
            cl_mem buffer = buffer_of(sizeof seen, seen);
            cl_int bound = *n;
            SET_ARGS(kernel, ARG(buffer), ARG(bound));
            OK(clEnqueueNDRangeKernel(queue, kernel, 2, (size_t[]){FIRST, 0}, (size_t[]){WIDTH, HEIGHT},
                                      (size_t[]){60, 2}, NO_EVENTS));
            take_content(buffer, sizeof seen, seen);
            for (int i = 0; i < HEIGHT * WIDTH; i++)
                assert_int_equal(seen[i], passes_guard(guard, i % WIDTH + FIRST, i / WIDTH, bound));
        }
        OK(clReleaseKernel(kernel));
    }
}

/* Its vectors span the rows of a group, or with groups of one hold several groups. */
TEST(work_items_of_small_groups_have_their_own_ids) {
    static const char source[] =
        SOURCE(__attribute__((reqd_work_group_size(WIDTH, SIDE, SIDE))) kernel void k(global uint * a) {
            uint mixed = 0;
            for (int round = 0; round < 300; round++)
                for (int d = 0; d < 3; d++)
                    mixed =
                        mixed * 31 + 7 + (get_group_id(d) << 16) + (get_local_id(d) << 8) + get_global_id(d);
            a[((get_global_id(2) - 3) * 6 + get_global_id(1) - 2) * 40 + get_global_id(0) - 1] = mixed;
        });
    static const size_t range[] = {40, 6, 3};
    static const size_t groups[][3] = {{2, 3, 3}, {1, 1, 1}};
    for (int shape = 0; shape < 2; shape++) {
        cl_uint seen[40 * 6 * 3];
        cl_kernel kernel = build_kernel(source, shape ? "-DWIDTH=1 -DSIDE=1" : "-DWIDTH=2 -DSIDE=3");
        cl_mem buffer = buffer_of(sizeof seen, NULL);
        SET_ARGS(kernel, ARG(buffer));
        OK(clEnqueueNDRangeKernel(queue, kernel, 3, (size_t[]){1, 2, 3}, range, groups[shape], NO_EVENTS));
        take_content(buffer, sizeof seen, seen);
        for (cl_uint i = 0; i < 40 * 6 * 3; i++) {
            cl_uint ids[] = {i % 40, i / 40 % 6, i / 240};
            cl_uint mixed = 0;
            for (cl_uint step = 0; step < 900; step++) {
                cl_uint id = ids[step % 3];
                cl_uint size = (cl_uint)groups[shape][step % 3];
                mixed = mixed * 31 + 7 + (id / size << 16) + (id % size << 8) + id + step % 3 + 1;
            }
            assert_int_equal(seen[i], mixed);
        }
        OK(clReleaseKernel(kernel));
    }
}

SUITE(groups, CASE(millions_of_light_work_items_each_run_once),
      CASE(work_items_of_small_groups_have_their_own_ids),
      CASE(reads_come_before_writes_across_the_rows_of_a_sub_group),
      CASE(the_work_items_that_pass_a_kernels_first_test_all_run),
      CASE(a_mirrored_index_is_right_at_its_turns_and_under_masks),
      CASE(bytes_are_gathered_and_scattered_at_clamped_edges_and_under_masks),
      CASE(records_move_whole_at_each_work_items_own_address), CASE(a_ballot_has_every_lane_that_reaches_it),
      CASE(hundreds_of_barriers_under_branches_build), CASE(a_work_item_that_has_returned_counts_as_arrived),
      CASE(large_private_arrays_live_across_barriers_in_the_largest_group),
      CASE(atomics_count_every_work_item), CASE(work_group_collectives_take_any_group_size),
      CASE(groups_need_not_divide_the_range), CASE(sub_groups_are_32_work_items_across_rows),
      CASE(a_warp_runs_in_lock_step), CASE(a_sub_group_passes_plain_local_data_without_a_barrier),
      CASE(lanes_in_lock_step_can_take_a_lock))
