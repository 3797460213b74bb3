/* Unified shared memory, and pointers within arguments. */
#include "tests/api/usm.h"

#include <unistd.h>

enum { HOST = CL_MEM_TYPE_HOST_INTEL, DEVICE = CL_MEM_TYPE_DEVICE_INTEL, SHARED = CL_MEM_TYPE_SHARED_INTEL };

TEST(allocations_are_described_and_checked) {
    for (cl_uint type = HOST; type <= SHARED; type++) {
        char *bytes = allocate(type, 100);
        assert_int_equal(ASK(cl_uint, USM(GetMemAllocInfo), context, bytes + 99, CL_MEM_ALLOC_TYPE_INTEL),
                         type);
        assert_ptr_equal(ASK(void *, USM(GetMemAllocInfo), context, bytes + 9, CL_MEM_ALLOC_BASE_PTR_INTEL),
                         bytes);
        assert_int_equal(ASK(size_t, USM(GetMemAllocInfo), context, bytes, CL_MEM_ALLOC_SIZE_INTEL), 100);
        assert_ptr_equal(ASK(void *, USM(GetMemAllocInfo), context, bytes, CL_MEM_ALLOC_DEVICE_INTEL),
                         type == HOST ? NULL : device);
        assert_int_equal(ASK(cl_uint, USM(GetMemAllocInfo), context, bytes + 100, CL_MEM_ALLOC_TYPE_INTEL),
                         CL_MEM_TYPE_UNKNOWN_INTEL);
        assert_int_equal(USM(EnqueueMemFill)(queue, bytes + 1, "ab", 2, 4, NO_EVENTS), CL_INVALID_VALUE);
        assert_int_equal(USM(EnqueueMemFill)(queue, bytes, "ab", 2, 102, NO_EVENTS), CL_INVALID_VALUE);
        assert_int_equal(USM(EnqueueMemcpy)(queue, CL_TRUE, bytes, bytes + 1, 4, NO_EVENTS),
                         CL_MEM_COPY_OVERLAP);
        assert_int_equal(USM(MemFree)(context, bytes + 1), CL_INVALID_VALUE);
        OK(USM(MemFree)(context, bytes));
        assert_int_equal(USM(MemFree)(context, bytes), CL_INVALID_VALUE);
    }
    const cl_mem_properties_intel placed[] = {CL_MEM_ALLOC_FLAGS_INTEL,
                                              CL_MEM_ALLOC_INITIAL_PLACEMENT_HOST_INTEL, 0};
    ASSERT_REFUSED(CL_INVALID_PROPERTY, USM(HostMemAlloc), context, placed, 4, 0);
    ASSERT_REFUSED(CL_INVALID_VALUE, USM(HostMemAlloc), context, NULL, 4, 3);
    ASSERT_REFUSED(CL_INVALID_BUFFER_SIZE, USM(SharedMemAlloc), context, NULL, NULL, 0, 0);
    ASSERT_REFUSED(CL_INVALID_DEVICE, USM(DeviceMemAlloc), context, NULL, NULL, 4, 0);
    void *shared = CREATE(USM(SharedMemAlloc), context, NULL, placed, 4, 0);
    assert_int_equal(ASK(cl_ulong, USM(GetMemAllocInfo), context, shared, CL_MEM_ALLOC_FLAGS_INTEL),
                     placed[1]);
    OK(USM(MemBlockingFree)(context, shared));
    OK(USM(MemFree)(context, NULL));
}

/* Three chunks, where an allocation is paged. */
enum { WORDS = 1200000, SPAN = 4096, ARRAYS = 4 };

static struct array {
    cl_uint type;
    cl_uint *words;
    cl_uint model[WORDS];
} arrays[ARRAYS];

/* Near the start, the end, or where two chunks meet. */
static size_t random_place(uint64_t *seed) {
    static const size_t marks[] = {0, (2 << 20) / sizeof(cl_uint) - SPAN, WORDS - 3 * SPAN};
    return marks[random_below(seed, YOKE_COUNT(marks))] + random_below(seed, 2) * random_below(seed, SPAN);
}

static void touch_on_host(struct array *array, size_t at, uint64_t *seed) {
    OK(clFinish(queue));
    assert_memory_equal(array->words + at, array->model + at, SPAN * sizeof(cl_uint));
    at += random_below(seed, SPAN);
    array->words[at] = array->model[at] = (cl_uint)yoke_random(seed);
}

static void compute(cl_kernel kernel, struct array *to, size_t at, const struct array *from, uint64_t *seed) {
    size_t start = random_place(seed);
    int shift = random_below(seed, 3) ? 0 : (int)random_below(seed, 200) - 100;
    shift = (int)start + shift < 0 ? 0 : shift;
    struct captures captures = {to->words + at, {(cl_uint)yoke_random(seed), 1}, from->words + start, shift};
    SET_ARGS(kernel, ARG(captures));
    launch(kernel, SPAN, 64);
    for (size_t i = 0; i < SPAN; i++)
        to->model[at + i] = 3 * from->model[(ptrdiff_t)(start + i) + shift] + captures.extra[i % 2];
}

/* By way of a pointer that it loads from `table`. */
static void follow(cl_kernel kernel, cl_uint **table, struct array *to, size_t at) {
    OK(clFinish(queue));
    *table = to->words + at;
    OK(USM(SetKernelArgMemPointer)(kernel, 0, (const void *)table));
    launch(kernel, SPAN, 64);
    for (size_t i = 0; i < SPAN; i++)
        to->model[at + i] += (cl_uint)i;
}

TEST(commands_and_host_accesses_see_one_memory) {
    cl_kernel computing = build_kernel(CAPTURING_KERNEL, "-cl-std=CL3.0");
    cl_kernel following = build_kernel(SOURCE(kernel void k(global uint * global * table) {
                                           (*table)[get_global_id(0)] += get_global_id(0);
                                       }),
                                       "-cl-std=CL3.0");
    assert_int_equal(ASK(cl_uint, clGetKernelInfo, computing, CL_KERNEL_NUM_ARGS), 1);
    assert_int_equal(USM(SetKernelArgMemPointer)(computing, 1, NULL), CL_INVALID_ARG_INDEX);
    cl_uint **table = (cl_uint **)allocate(SHARED, sizeof *table);
    cl_mem buffer = buffer_of(SPAN * sizeof(cl_uint), NULL);
    for (size_t i = 0; i < ARRAYS; i++) {
        arrays[i].type = (cl_uint)yoke_min(HOST + i, SHARED);
        arrays[i].words = allocate(arrays[i].type, sizeof arrays[i].model);
    }
    uint64_t seed = 22;
    for (int step = 0; step < 400; step++) {
        size_t index = random_below(&seed, ARRAYS);
        struct array *to = &arrays[index];
        const struct array *from = &arrays[(index + 1 + random_below(&seed, ARRAYS - 1)) % ARRAYS];
        size_t at = random_place(&seed);
        size_t start = random_place(&seed);
        const size_t size = SPAN * sizeof(cl_uint);
        switch (random_below(&seed, 12)) {
        case 0:
            OK(USM(EnqueueMemFill)(queue, to->words + at, &step, sizeof step, size, NO_EVENTS));
            for (size_t i = 0; i < SPAN; i++)
                to->model[at + i] = (cl_uint)step;
            break;
        case 1:
            OK(USM(EnqueueMemcpy)(queue, CL_FALSE, to->words + at, from->words + start, size, NO_EVENTS));
            memcpy(to->model + at, from->model + start, size);
            break;
        case 2:
            OK(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, size, from->words + start, NO_EVENTS));
            OK(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, size, to->words + at, NO_EVENTS));
            memcpy(to->model + at, from->model + start, size);
            break;
        case 3:
            OK(USM(EnqueueMigrateMem)(queue, to->words + at, size, step % 2 ? CL_MIGRATE_MEM_OBJECT_HOST : 0,
                                      NO_EVENTS));
            OK(USM(EnqueueMemAdvise)(queue, to->words, size, 0, NO_EVENTS));
            break;
        case 4:
            if (step % 3 == 0)
                follow(following, table, to, at);
            break;
        case 5:
        case 6:
        case 7:
            if (to->type != DEVICE)
                touch_on_host(to, at, &seed);
            break;
        default: compute(computing, to, at, from, &seed);
        }
    }
    static cl_uint seen[WORDS];
    for (size_t i = 0; i < ARRAYS; i++) {
        OK(USM(EnqueueMemcpy)(queue, CL_FALSE, seen, arrays[i].words, sizeof seen, NO_EVENTS));
        OK(USM(MemBlockingFree)(context, arrays[i].words));
        OK(clFinish(queue));
        assert_memory_equal(seen, arrays[i].model, sizeof seen);
    }
    OK(USM(MemFree)(context, (void *)table));
    OK(clReleaseMemObject(buffer));
    OK(clReleaseKernel(computing));
    OK(clReleaseKernel(following));
}

TEST(system_calls_and_new_buffers_see_what_a_kernel_left_in_shared_memory) {
    enum { COUNT = 1024 };
    cl_kernel kernel = build_kernel(CAPTURING_KERNEL, "-cl-std=CL3.0");
    cl_uint *words = allocate(SHARED, sizeof(cl_uint[COUNT]));
    struct captures captures = {words, {5, 7}, words, 0};
    SET_ARGS(kernel, ARG(captures));
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    launch(kernel, COUNT, 16);
    OK(clFinish(queue));
    assert_int_equal(write(ends[1], words + COUNT - 2, 8), 8);
    launch(kernel, COUNT, 16);
    OK(clFinish(queue));
    assert_int_equal(read(ends[0], words, 8), 8);
    launch(kernel, COUNT, 16);
    OK(clFinish(queue));
    cl_uint seen[4];
    take_content(buffer_of(sizeof seen, words), sizeof seen, seen);
    assert_memory_equal(seen, ((cl_uint[]){20, 28, 65, 91}), sizeof seen);

    cl_mem view = CREATE(clCreateBuffer, context, CL_MEM_USE_HOST_PTR, 16, words + 64);
    assert_ptr_equal(CREATE(clEnqueueMapBuffer, queue, view, CL_TRUE, CL_MAP_READ, 4, 4, NO_EVENTS),
                     words + 65);
    OK(clEnqueueUnmapMemObject(queue, view, words + 65, NO_EVENTS));
    OK(clReleaseMemObject(view));
    close(ends[0]);
    close(ends[1]);
    OK(USM(MemFree)(context, words));
    OK(clReleaseKernel(kernel));
}

TEST(a_kernel_compares_pointers_as_the_host_would) {
    enum { COUNT = 64 };
    cl_kernel kernel =
        build_kernel(SOURCE(
                         kernel void k(global int *begin, global int *end, global ulong *known) {
                             int count = 0;
                             for (global int *at = begin + get_global_id(0); at != end && count < 100; at++)
                                 count++;
                             begin[get_global_id(0)] = count;
                         } kernel void loaded(global int *begin, global ulong *known) {
                             begin[get_global_id(0)] += begin == (global int *)*known;
                         }),
                     NULL);
    cl_kernel loaded =
        CREATE(clCreateKernel, ASK(cl_program, clGetKernelInfo, kernel, CL_KERNEL_PROGRAM), "loaded");
    int *words = allocate(DEVICE, sizeof(int[COUNT]));
    cl_mem known = buffer_of(sizeof words, (const void *)&words);
    OK(USM(SetKernelArgMemPointer)(kernel, 0, words));
    OK(USM(SetKernelArgMemPointer)(kernel, 1, words + COUNT));
    OK(USM(SetKernelArgMemPointer)(kernel, 2, NULL));
    OK(USM(SetKernelArgMemPointer)(loaded, 0, words));
    OK(clSetKernelArg(loaded, 1, sizeof(cl_mem), (const void *)&known));
    launch(kernel, COUNT, 8);
    launch(loaded, COUNT, 8);
    int seen[COUNT];
    OK(USM(EnqueueMemcpy)(queue, CL_TRUE, seen, words, sizeof seen, NO_EVENTS));
    for (int i = 0; i < COUNT; i++)
        assert_int_equal(seen[i], COUNT - i + 1);
    OK(USM(MemFree)(context, words));
    OK(clReleaseMemObject(known));
    OK(clReleaseKernel(loaded));
    OK(clReleaseKernel(kernel));
}

TEST(buffers_have_addresses_on_request) {
    enum { COUNT = 1024, PRIVATE_ADDRESS = 0x5000, ADDRESS };
    static cl_uint given[COUNT], own[COUNT], seen[COUNT];
    for (cl_uint i = 0; i < COUNT; i++)
        given[i] = i;
    const cl_mem_properties wanted[] = {PRIVATE_ADDRESS, CL_TRUE, 0};
    cl_mem from =
        CREATE(clCreateBufferWithProperties, context, wanted, CL_MEM_COPY_HOST_PTR, sizeof given, given);
    cl_mem to = CREATE(clCreateBufferWithProperties, context, wanted, CL_MEM_USE_HOST_PTR, sizeof own, own);
    cl_mem half = CREATE(clCreateSubBuffer, from, 0, CL_BUFFER_CREATE_TYPE_REGION,
                         &(cl_buffer_region){sizeof given / 2, sizeof given / 2});
    assert_null(ASK(void *, clGetMemObjectInfo, from, CL_MEM_HOST_PTR));
    assert_null(ASK(cl_mem, clGetMemObjectInfo, from, CL_MEM_ASSOCIATED_MEMOBJECT));
    OK(clEnqueueFillBuffer(queue, to, &(cl_uint){9}, sizeof(cl_uint), 0, sizeof own, NO_EVENTS));
    struct captures captures = {ASK(cl_uint *, clGetMemObjectInfo, to, ADDRESS),
                                {0, 0},
                                ASK(cl_uint *, clGetMemObjectInfo, half, ADDRESS),
                                0};
    cl_kernel kernel = build_kernel(CAPTURING_KERNEL, "-cl-std=CL3.0");
    SET_ARGS(kernel, ARG(captures));
    launch(kernel, COUNT / 2, 16);
    OK(clReleaseMemObject(half));
    OK(clReleaseMemObject(from));
    take_content(to, sizeof seen, seen);
    for (cl_uint i = 0; i < COUNT; i++)
        assert_int_equal(seen[i], i < COUNT / 2 ? 3 * (i + COUNT / 2) : 9);
    cl_mem plain = buffer_of(4, NULL);
    assert_int_equal(clGetMemObjectInfo(plain, ADDRESS, sizeof seen, seen, NULL), CL_INVALID_OPERATION);
    OK(clReleaseMemObject(plain));
    OK(clReleaseKernel(kernel));
}

SUITE(usm, CASE(allocations_are_described_and_checked), CASE(commands_and_host_accesses_see_one_memory),
      CASE(system_calls_and_new_buffers_see_what_a_kernel_left_in_shared_memory),
      CASE(a_kernel_compares_pointers_as_the_host_would), CASE(buffers_have_addresses_on_request))
