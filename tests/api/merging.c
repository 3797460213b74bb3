/* Kernels whose groups may write the same bytes, which a split has to merge. */
#include <stdio.h>

#include "tests/api/fixture.h"

enum { ITEMS = 4096, BINS = 37, ROUNDS = 6 };

TEST(scattered_writes_of_any_width_all_arrive) {
    static const char *const types[] = {"uchar", "ushort", "uint", "ulong", "uint4"};
    for (size_t type = 0; type < YOKE_COUNT(types); type++) {
        char options[32];
        snprintf(options, sizeof options, "-DT=%s", types[type]);
        cl_kernel kernel = build_kernel(SOURCE(kernel void k(global T * a, uint round) {
                                            uint i = get_global_id(0) * 1237 % 4096;
                                            if (i % 6 <= round)
                                                a[i] = (T)0 + (round ? ~a[i] : (T)0);
                                        }),
                                        options);
        /* Never written before, so that its copies start as different garbage. */
        size_t width = 1UL << type;
        cl_mem buffer = buffer_of(ITEMS * width, NULL);
        for (cl_uint round = 0; round < ROUNDS; round++) {
            SET_ARGS(kernel, ARG(buffer), ARG(round));
            launch(kernel, ITEMS, 16);
        }
        static unsigned char seen[ITEMS * 16];
        take_content(buffer, ITEMS * width, seen);
        for (size_t i = 0; i < ITEMS * width; i++)
            if (i / width % 6 == 0)
                assert_int_equal(seen[i], 0xff);
        OK(clReleaseKernel(kernel));
    }
}

TEST(a_contested_word_takes_one_whole_value) {
    for (int round = 0; round < ROUNDS; round++) {
        cl_uint word = 0;
        run_over(SOURCE(kernel void k(global uint * a) { *a = 0xffu << 8 * (get_group_id(0) / 64); }), NULL,
                 ITEMS, 16, sizeof word, &word);
        assert_true(word == 0xff || word == 0xff00 || word == 0xff0000 || word == 0xff000000);
    }
}

TEST(commuting_atomics_count_every_work_item) {
    static const char *const operations[] = {"add", "sub", "xor", "and", "or", "min", "max"};
    static const char *const types[] = {"int", "uint", "long", "ulong"};
    static const char source[] = SOURCE(
        T operand(uint i) {
            return JOIN(PICK_, OP)((T)(i * 0x9e3779b97f4a7c15UL), (T)1 << i % 29);
        } kernel void k(global T * a) {
            JOIN(atom_, OP)(a + get_global_id(0) % 37, operand(get_global_id(0)));
        } kernel void serial(global T * a) {
            for (uint i = 0; i < 4096; i++)
                a[i % 37] = JOIN(DO_, OP)(a[i % 37], operand(i));
        });
    static const char macros[] =
        "-DJOIN_(a,b)=a##b -DJOIN(a,b)=JOIN_(a,b) -DDO_add(a,b)=(ulong)a+b -DDO_sub(a,b)=(ulong)a-b "
        "-DDO_xor(a,b)=a^b "
        "-DDO_and(a,b)=a&b -DDO_or(a,b)=a|b -DDO_min=min -DDO_max=max -DPICK_add(a,b)=a -DPICK_sub(a,b)=a "
        "-DPICK_xor(a,b)=a "
        "-DPICK_and(a,b)=~(a&b)|-(i>40) -DPICK_or(a,b)=a&b&-(i>4000) -DPICK_min(a,b)=a -DPICK_max(a,b)=a";
    for (size_t i = 0; i < 2 * YOKE_COUNT(operations); i++) {
        char options[1024];
        snprintf(options, sizeof options, "%s -DOP=%s -DT=%s", macros, operations[i / 2],
                 types[(i + i / 2) % 2 + i % 2 * 2]);
        cl_kernel parallel = build_kernel(source, options);
        cl_kernel serial =
            CREATE(clCreateKernel, ASK(cl_program, clGetKernelInfo, parallel, CL_KERNEL_PROGRAM), "serial");
        cl_ulong results[2][BINS];
        for (int which = 0; which < 2; which++) {
            memset(results[which], 0x35, sizeof results[which]);
            cl_mem buffer = buffer_of(sizeof results[which], results[which]);
            SET_ARGS(which ? serial : parallel, ARG(buffer));
            for (int round = 0; round < 3; round++)
                launch(which ? serial : parallel, which ? 1 : ITEMS, which ? 1 : 32);
            take_content(buffer, sizeof results[which], results[which]);
        }
        assert_memory_equal(results[0], results[1], sizeof results[0]);
        OK(clReleaseKernel(serial));
        OK(clReleaseKernel(parallel));
    }
}

TEST(tickets_from_one_counter_are_all_different) {
    static cl_uint data[ITEMS + 1];
    run_over(SOURCE(kernel void k(global uint * a) {
                 uint i = get_global_id(0), count = i % 3 ? i % 2 + 1 : 0;
                 if (count)
                     for (uint ticket = atomic_add(a, count); count; count--)
                         a[ticket + count]++;
             }),
             NULL, ITEMS, 64, sizeof data, data);
    assert_int_equal(data[0], ITEMS - 1);
    for (size_t i = 1; i < ITEMS; i++)
        assert_int_equal(data[i], 1);
}

/* Far more pieces than validity keeps apart, between launches that leave the rest on whichever members they
 * ran. */
TEST(many_scattered_writes_keep_every_byte) {
    enum { WORDS = 1 << 16, WRITES = 300 };
    static cl_uint model[WORDS];
    static cl_uint seen[WORDS];
    memset(model, 0, sizeof model);
    cl_kernel kernel =
        build_kernel(SOURCE(kernel void k(global uint * a) { a[get_global_id(0)] += 3; }), NULL);
    cl_mem buffer = buffer_of(sizeof model, model);
    SET_ARGS(kernel, ARG(buffer));
    uint64_t seed = 1;
    for (int round = 0; round < ROUNDS; round++) {
        for (cl_uint i = 0; i < WRITES; i++) {
            uint64_t at = random_below(&seed, WORDS);
            model[at] = i;
            OK(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 4 * at, 4, &i, NO_EVENTS));
        }
        launch(kernel, WORDS >> round, 64);
        for (int i = 0; i < WORDS >> round; i++)
            model[i] += 3;
    }
    take_content(buffer, sizeof seen, seen);
    assert_memory_equal(seen, model, sizeof model);
    OK(clReleaseKernel(kernel));
}

SUITE(merging, CASE(many_scattered_writes_keep_every_byte), CASE(scattered_writes_of_any_width_all_arrive),
      CASE(a_contested_word_takes_one_whole_value), CASE(commuting_atomics_count_every_work_item),
      CASE(tickets_from_one_counter_are_all_different))
