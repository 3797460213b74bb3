#include "tests/api/fixture.h"

static const char increment[] = SOURCE(kernel void k(global uint4 *a) { a[get_global_id(0)] += 1; });

TEST(bad_buffers_are_refused) {
    char byte = 0;
    ASSERT_REFUSED(CL_INVALID_BUFFER_SIZE, clCreateBuffer, context, 0, 0, NULL);
    ASSERT_REFUSED(CL_INVALID_BUFFER_SIZE, clCreateBuffer, context, 0, SIZE_MAX, NULL);
    ASSERT_REFUSED(CL_INVALID_HOST_PTR, clCreateBuffer, context, 0, 1, &byte);
    ASSERT_REFUSED(CL_INVALID_VALUE, clCreateBuffer, context, CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY, 1, NULL);
    cl_mem buffer = CREATE(clCreateBuffer, context, CL_MEM_READ_ONLY | CL_MEM_HOST_WRITE_ONLY, 1024, NULL);
    ASSERT_REFUSED(CL_MISALIGNED_SUB_BUFFER_OFFSET, clCreateSubBuffer, buffer, 0,
                   CL_BUFFER_CREATE_TYPE_REGION, (&(cl_buffer_region){4, 4}));
    ASSERT_REFUSED(CL_INVALID_VALUE, clCreateSubBuffer, buffer, CL_MEM_READ_WRITE,
                   CL_BUFFER_CREATE_TYPE_REGION, (&(cl_buffer_region){0, 4}));
    assert_int_equal(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 1, &byte, NO_EVENTS),
                     CL_INVALID_OPERATION);
    assert_int_equal(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, SIZE_MAX, 2, &byte, NO_EVENTS),
                     CL_INVALID_VALUE);
    assert_int_equal(clEnqueueFillBuffer(queue, buffer, "abc", 3, 0, 3, NO_EVENTS), CL_INVALID_VALUE);
    OK(clReleaseMemObject(buffer));
}

TEST(large_transfers_keep_every_byte) {
    enum { COUNT = (40 << 20) / 4 + 4 * 33 };
    static cl_uint data[COUNT];
    for (cl_uint i = 0; i < COUNT; i++)
        data[i] = i * 7;
    cl_kernel kernel = build_kernel(increment, NULL);
    cl_mem buffer = buffer_of(sizeof data, NULL);
    SET_ARGS(kernel, ARG(buffer));
    for (int round = 0; round < 3; round++) {
        OK(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, sizeof data, data, NO_EVENTS));
        launch(kernel, COUNT / 4, 0);
        OK(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, sizeof data, data, NO_EVENTS));
    }
    OK(clFinish(queue));
    for (cl_uint i = 0; i < COUNT; i++)
        assert_int_equal(data[i], i * 7 + 3);
    OK(clReleaseMemObject(buffer));
    OK(clReleaseKernel(kernel));
}

TEST(rectangles_go_through_every_pitch) {
    enum { ROWS = 1500, PITCH = 2048, WIDTH = 1001, SLICES = 2 };
    static unsigned char packed[SLICES][ROWS][WIDTH];
    static unsigned char whole[SLICES][ROWS + 1][PITCH];
    uint64_t seed = 5;
    for (size_t i = 0; i < (size_t)SLICES * ROWS * WIDTH; i++)
        ((unsigned char *)packed)[i] = (unsigned char)yoke_random(&seed);
    const size_t origin[] = {3, 1, 0};
    const size_t zero[] = {0, 0, 0};
    const size_t region[] = {WIDTH, ROWS, SLICES};
    cl_mem wide = buffer_of(sizeof whole, whole);
    cl_mem narrow = buffer_of(sizeof packed, NULL);
    OK(clEnqueueWriteBufferRect(queue, wide, CL_FALSE, origin, zero, region, PITCH, sizeof whole[0], 0, 0,
                                packed, NO_EVENTS));
    OK(clEnqueueCopyBufferRect(queue, wide, narrow, origin, zero, region, PITCH, sizeof whole[0], 0, 0,
                               NO_EVENTS));
    OK(clEnqueueReadBufferRect(queue, narrow, CL_TRUE, zero, origin, region, 0, 0, PITCH, sizeof whole[0],
                               whole, NO_EVENTS));
    static unsigned char direct[sizeof whole];
    take_content(wide, sizeof whole, direct);
    assert_memory_equal(direct, whole, sizeof whole);
    assert_memory_equal(&whole[1][ROWS][3], packed[1][ROWS - 1], WIDTH);
    OK(clReleaseMemObject(narrow));
}

TEST(overlap_is_tested_with_default_pitches_filled_in) {
    cl_mem buffer = buffer_of(1024, NULL);
    const size_t region[] = {4, 4, 1};
    const size_t zero[] = {0, 0, 0};
    assert_int_equal(clEnqueueCopyBufferRect(queue, buffer, buffer, zero, (size_t[]){0, 3, 0}, region, 0, 0,
                                             0, 0, NO_EVENTS),
                     CL_MEM_COPY_OVERLAP);
    OK(clEnqueueCopyBufferRect(queue, buffer, buffer, zero, (size_t[]){4, 0, 0}, region, 8, 0, 8, 0,
                               NO_EVENTS));
    cl_mem part =
        CREATE(clCreateSubBuffer, buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, (&(cl_buffer_region){128, 128}));
    assert_int_equal(clEnqueueCopyBuffer(queue, buffer, part, 100, 0, 50, NO_EVENTS), CL_MEM_COPY_OVERLAP);
    OK(clReleaseMemObject(buffer));
    OK(clReleaseMemObject(part));
}

TEST(fills_take_every_pattern_size) {
    unsigned char pattern[128];
    for (size_t i = 0; i < sizeof pattern; i++)
        pattern[i] = (unsigned char)(i + 1);
    for (size_t size = 1; size <= sizeof pattern; size *= 2) {
        unsigned char data[128 * 40] = {0};
        cl_mem buffer = buffer_of(sizeof data, data);
        OK(clEnqueueFillBuffer(queue, buffer, pattern, size, size, 37 * size, NO_EVENTS));
        take_content(buffer, sizeof data, data);
        for (size_t i = 0; i < sizeof data; i++)
            assert_int_equal(data[i], i >= size && i < 38 * size ? pattern[i % size] : 0);
    }
}

TEST(maps_are_counted_and_give_the_host_pointer_however_aligned) {
    _Alignas(64) cl_uint storage[1 + 256] = {0};
    cl_uint *data = storage + 1;
    cl_mem buffer = CREATE(clCreateBuffer, context, CL_MEM_USE_HOST_PTR, 256 * sizeof *data, data);
    cl_kernel kernel = build_kernel(increment, NULL);
    SET_ARGS(kernel, ARG(buffer));
    launch(kernel, 64, 8);
    for (size_t i = 0; i < 2; i++)
        assert_ptr_equal(CREATE(clEnqueueMapBuffer, queue, buffer, CL_TRUE, CL_MAP_READ, 16, 1008, NO_EVENTS),
                         data + 4);
    assert_int_equal(data[4] + data[255], 2);
    assert_int_equal(ASK(cl_uint, clGetMemObjectInfo, buffer, CL_MEM_MAP_COUNT), 2);
    for (size_t i = 0; i < 2; i++)
        OK(clEnqueueUnmapMemObject(queue, buffer, data + 4, NO_EVENTS));
    assert_int_equal(clEnqueueUnmapMemObject(queue, buffer, data + 4, NO_EVENTS), CL_INVALID_VALUE);
    OK(clFinish(queue));
    OK(clReleaseKernel(kernel));
    OK(clReleaseMemObject(buffer));
}

static void note_destroyed(cl_mem gone, void *flag) {
    (void)gone;
    *(_Atomic bool *)flag = true;
}

TEST(a_command_keeps_its_objects_but_an_argument_does_not) {
    static _Atomic bool is_destroyed;
    cl_mem buffer = buffer_of(1024, NULL);
    OK(clSetMemObjectDestructorCallback(buffer, note_destroyed, &is_destroyed));
    cl_kernel kernel = build_kernel(increment, NULL);
    SET_ARGS(kernel, ARG(buffer));
    cl_event gate = CREATE(clCreateUserEvent, context);
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, (size_t[]){64}, NULL, 1, &gate, NULL));
    OK(clReleaseMemObject(buffer));
    assert_false(is_destroyed);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clFinish(queue));
    assert_true(is_destroyed);
    OK(clReleaseEvent(gate));
    OK(clReleaseKernel(kernel));
}

TEST(a_plain_range_may_be_empty_but_not_a_rectangle) {
    char byte = 1;
    cl_mem buffer = buffer_of(1, &byte);
    for (size_t offset = 0; offset <= 2; offset++) {
        cl_int expected = offset <= 1 ? CL_SUCCESS : CL_INVALID_VALUE;
        assert_int_equal(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, offset, 0, "x", NO_EVENTS), expected);
        assert_int_equal(clEnqueueReadBuffer(queue, buffer, CL_TRUE, offset, 0, &byte, NO_EVENTS), expected);
        assert_int_equal(clEnqueueCopyBuffer(queue, buffer, buffer, 0, offset, 0, NO_EVENTS), expected);
        assert_int_equal(clEnqueueFillBuffer(queue, buffer, "x", 1, offset, 0, NO_EVENTS), expected);
    }
    const size_t zero[] = {0, 0, 0};
    assert_int_equal(clEnqueueReadBufferRect(queue, buffer, CL_TRUE, zero, zero, (size_t[]){0, 1, 1}, 0, 0, 0,
                                             0, &byte, NO_EVENTS),
                     CL_INVALID_VALUE);
    take_content(buffer, 1, &byte);
    assert_int_equal(byte, 1);
}

/* Of 16 large buffers, one starts its mapping. `zero` keeps the compiler from dropping the reads. */
TEST(a_kernel_may_read_a_little_outside_its_memory) {
    cl_kernel kernel = build_kernel(SOURCE(kernel void k(global uint * a, int count, uint zero) {
                                        int i = get_global_id(0);
                                        uint outside = a[-1 - 4 * i] + a[count + 4 * i];
                                        a[i] = i + outside * zero;
                                    }),
                                    NULL);
    cl_uint zero = 0;
    for (int round = 0; round < 20; round++) {
        int count = round < 2 ? 1024 : (1 << 20) + 1024 * round;
        cl_uint words[64] = {0};
        cl_mem buffer = round % 19 ? buffer_of(4UL * count, NULL) : NULL;
        cl_uint *shared = buffer ? NULL : clSVMAlloc(context, 0, 4UL * count + 4, 0);
        SET_ARGS(kernel, ARG(buffer), ARG(count), ARG(zero));
        if (shared) /* From the middle of an allocation, it is used in place. */
            OK(clSetKernelArgSVMPointer(kernel, 0, shared + 1));
        launch(kernel, 64, 64);
        if (shared)
            OK(clEnqueueSVMMemcpy(queue, CL_TRUE, words, shared + 1, sizeof words, NO_EVENTS));
        else
            take_content(buffer, sizeof words, words);
        clSVMFree(context, shared);
        assert_int_equal(words[63], 63);
    }
    OK(clReleaseKernel(kernel));
}

/* Its block has just held another buffer's bytes, on the host and wherever the kernel ran. */
static cl_mem recycled(cl_kernel kernel, size_t size, cl_uint *scratch) {
    cl_mem buffer = buffer_of(size, memset(scratch, 0x77, size));
    SET_ARGS(kernel, ARG(buffer));
    launch(kernel, size / 16, 0);
    take_content(buffer, size, scratch);
    buffer = buffer_of(size, NULL);
    SET_ARGS(kernel, ARG(buffer));
    return buffer;
}

enum first_use { READ, MAP, DISCARDING_MAP, COPY, SCATTERED_WRITES, SHORT_LAUNCHES, LAUNCH, FIRST_USES };

/* Returns how many words at the start are then 1. */
static size_t use_first(enum first_use use, cl_kernel kernel, cl_mem buffer, size_t size) {
    if (use == MAP || use == DISCARDING_MAP) {
        void *bytes =
            CREATE(clEnqueueMapBuffer, queue, buffer, CL_TRUE,
                   use == MAP ? CL_MAP_WRITE : CL_MAP_WRITE_INVALIDATE_REGION, 64, size - 128, NO_EVENTS);
        OK(clEnqueueUnmapMemObject(queue, buffer, bytes, NO_EVENTS));
    }
    if (use == COPY)
        OK(clEnqueueCopyBuffer(queue, buffer, buffer, 0, size / 2, size / 2, NO_EVENTS));
    for (size_t i = 1; use == SCATTERED_WRITES && i < 120; i++)
        OK(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, i * i, 1, "", NO_EVENTS));
    for (size_t first = 0; use == SHORT_LAUNCHES && first < 512; first += 64)
        OK(clEnqueueNDRangeKernel(queue, kernel, 1, &first, (size_t[]){64}, NULL, NO_EVENTS));
    if (use == LAUNCH)
        launch(kernel, size / 16, 0);
    return use == LAUNCH ? size / 4 : use == SHORT_LAUNCHES ? 4 * 512 : 0;
}

TEST(new_memory_holds_zeros_however_it_is_first_used) {
    static cl_uint words[(5 << 20) / 4];
    cl_kernel kernel = build_kernel(increment, NULL);
    for (size_t size = sizeof words; size >= 16384; size /= 256) {
        for (enum first_use use = 0; use < FIRST_USES; use++) {
            cl_mem buffer = recycled(kernel, size, words);
            size_t ones = use_first(use, kernel, buffer, size);
            take_content(buffer, size, words);
            for (size_t i = 0; i < size / 4; i++)
                if (words[i] != (i < ones))
                    fail_msg("after use %d of %zu bytes, word %zu is %#x", use, size, i, words[i]);
        }
        for (int round = 0; round < 3; round++) {
            void *shared = clSVMAlloc(context, 0, size, 0);
            OK(clEnqueueSVMMemcpy(queue, CL_TRUE, words, shared, size, NO_EVENTS));
            assert_int_equal(words[0] | words[size / 8], 0);
            OK(clEnqueueSVMMemFill(queue, shared, "x", 1, size, NO_EVENTS));
            OK(clEnqueueSVMMemcpy(queue, CL_TRUE, words, shared, size, NO_EVENTS));
            clSVMFree(context, shared);
        }
    }
    OK(clReleaseKernel(kernel));
}

SUITE(buffers, CASE(bad_buffers_are_refused), CASE(large_transfers_keep_every_byte),
      CASE(rectangles_go_through_every_pitch), CASE(overlap_is_tested_with_default_pitches_filled_in),
      CASE(fills_take_every_pattern_size), CASE(maps_are_counted_and_give_the_host_pointer_however_aligned),
      CASE(a_command_keeps_its_objects_but_an_argument_does_not),
      CASE(a_plain_range_may_be_empty_but_not_a_rectangle),
      CASE(a_kernel_may_read_a_little_outside_its_memory),
      CASE(new_memory_holds_zeros_however_it_is_first_used))
