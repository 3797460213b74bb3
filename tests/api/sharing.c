/* Shared virtual memory, pipes and native kernels. */
#include "tests/api/fixture.h"

TEST(indexed_shared_memory_is_copied_filled_and_mapped) {
    enum { COUNT = 4096 };
    static int host[COUNT];
    int *shared = clSVMAlloc(context, 0, sizeof host, 0);
    cl_kernel kernel = build_kernel(SOURCE(kernel void k(global int *a, int shift) {
                                        a[(int)get_global_id(0) + shift] += get_global_id(0);
                                    }),
                                    NULL);
    OK(clEnqueueSVMMemFill(queue, shared, &(int){5}, sizeof(int), sizeof host, NO_EVENTS));
    for (int shift = 0; shift > -20; shift -= 10) {
        OK(clSetKernelArgSVMPointer(kernel, 0, shared - shift));
        OK(clSetKernelArg(kernel, 1, sizeof shift, &shift));
        launch(kernel, COUNT, 64);
    }
    OK(clEnqueueSVMMigrateMem(queue, 1, (const void *[]){shared + 9}, NULL, 0, NO_EVENTS));
    OK(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, shared + 1, sizeof(int), NO_EVENTS));
    shared[1] *= -1;
    OK(clEnqueueSVMUnmap(queue, shared + 1, NO_EVENTS));
    assert_int_equal(clEnqueueSVMMemcpy(queue, CL_TRUE, shared, shared + 1, 8, NO_EVENTS),
                     CL_MEM_COPY_OVERLAP);
    assert_int_equal(clEnqueueSVMMemcpy(queue, CL_TRUE, host, shared + 1, sizeof host, NO_EVENTS),
                     CL_INVALID_VALUE);
    OK(clEnqueueSVMMemcpy(queue, CL_FALSE, host, shared, sizeof host, NO_EVENTS));
    clSVMFree(context, shared);
    OK(clFinish(queue));
    for (int i = 0; i < COUNT; i++)
        assert_int_equal(host[i], i == 1 ? -7 : 5 + 2 * i);
    OK(clReleaseKernel(kernel));
}

static void free_and_count(cl_command_queue on, cl_uint count, void *pointers[], void *freed) {
    (void)on;
    for (cl_uint i = 0; i < count; i++)
        clSVMFree(context, pointers[i]);
    *(cl_uint *)freed = count;
}

TEST(kernels_follow_and_make_the_hosts_pointers) {
    enum { LISTS = 64, LENGTH = 3 };
    struct link {
        struct link *next;
        long value;
    } *levels[LENGTH];
    for (int level = LENGTH; level--;) {
        levels[level] = clSVMAlloc(context, 0, sizeof(struct link[LISTS]), 0);
        OK(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_WRITE_INVALIDATE_REGION, levels[level],
                           sizeof(struct link[LISTS]), NO_EVENTS));
        for (int i = 0; i < LISTS; i++)
            levels[level][i] =
                (struct link){level + 1 < LENGTH ? &levels[level + 1][(i + 1) % LISTS] : NULL, i};
        OK(clEnqueueSVMUnmap(queue, levels[level], NO_EVENTS));
    }
    cl_kernel kernel = build_kernel(SOURCE(
                                        typedef struct link {
                                            global struct link *next;
                                            long value;
                                        } link;
                                        kernel void k(global link * heads, global long *sums) {
                                            global link *head = heads + get_global_id(0), *last = head;
                                            long sum = 0;
                                            for (global link *at = head; at; last = at, at = at->next)
                                                sum += at->value;
                                            last->next = head;
                                            sums[get_global_id(0)] = sum;
                                        }),
                                    NULL);
    long sums[LISTS];
    cl_mem out = buffer_of(sizeof sums, NULL);
    OK(clSetKernelArgSVMPointer(kernel, 0, levels[0]));
    OK(clSetKernelArg(kernel, 1, sizeof(cl_mem), (const void *)&out));
    OK(clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof levels, (const void *)levels));
    launch(kernel, LISTS, 8);
    take_content(out, sizeof sums, sums);
    OK(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_READ, levels[2], sizeof(struct link[LISTS]), NO_EVENTS));
    for (int i = 0; i < LISTS; i++) {
        assert_int_equal(sums[i], i + (i + 1) % LISTS + (i + 2) % LISTS);
        assert_ptr_equal(levels[2][(i + 2) % LISTS].next, &levels[0][i]);
    }
    OK(clEnqueueSVMUnmap(queue, levels[2], NO_EVENTS));
    cl_uint freed = 0;
    OK(clEnqueueSVMFree(queue, LENGTH, (void **)levels, free_and_count, &freed, NO_EVENTS));
    OK(clFinish(queue));
    assert_int_equal(freed, LENGTH);
    OK(clReleaseKernel(kernel));
}

TEST(fine_grained_memory_needs_no_map_where_it_is_offered) {
    int *shared = clSVMAlloc(context, CL_MEM_SVM_FINE_GRAIN_BUFFER, sizeof(int[64]), 0);
    assert_int_equal(shared != NULL, (ASK(cl_ulong, clGetDeviceInfo, device, CL_DEVICE_SVM_CAPABILITIES) &
                                      CL_DEVICE_SVM_FINE_GRAIN_BUFFER) != 0);
    cl_kernel kernel = build_kernel(SOURCE(kernel void k(global int *a) { a[get_global_id(0)] *= 2; }), NULL);
    for (int round = 0; shared && round < 3; round++) {
        shared[63] = round;
        OK(clSetKernelArgSVMPointer(kernel, 0, shared));
        launch(kernel, 64, 8);
        OK(clFinish(queue));
        assert_int_equal(shared[63], 2 * round);
    }
    clSVMFree(context, shared);
    OK(clReleaseKernel(kernel));
}

TEST(a_pipe_holds_what_fits_and_wraps_around) {
    enum { CAPACITY = 100, ITEMS = 64 };
    cl_mem pipe = CREATE(clCreatePipe, context, 0, sizeof(cl_int2), CAPACITY, NULL);
    assert_int_equal(ASK(cl_uint, clGetPipeInfo, pipe, CL_PIPE_MAX_PACKETS), CAPACITY);
    cl_kernel writer = build_kernel(SOURCE(kernel void k(write_only pipe int2 out, global int *counts) {
                                        int2 packet = (int2)(1, 1000);
                                        if (write_pipe(out, &packet) != 0)
                                            atomic_inc(counts);
                                    }),
                                    "-cl-std=CL3.0");
    cl_kernel reader = build_kernel(
        SOURCE(kernel void k(read_only pipe int2 in, global int *counts) {
            reserve_id_t reservation = work_group_reserve_read_pipe(in, get_local_size(0));
            int2 packet;
            if (is_valid_reserve_id(reservation) && read_pipe(in, reservation, get_local_id(0), &packet) == 0)
                atomic_add(counts + 1, packet.x + packet.y);
            work_group_commit_read_pipe(in, reservation);
        }),
        "-cl-std=CL3.0");
    int counts[2] = {0};
    cl_mem buffer = buffer_of(sizeof counts, counts);
    SET_ARGS(writer, ARG(pipe), ARG(buffer));
    SET_ARGS(reader, ARG(pipe), ARG(buffer));
    cl_kernel order[] = {writer, writer, reader, writer, reader, reader};
    for (size_t i = 0; i < YOKE_COUNT(order); i++)
        launch(order[i], ITEMS, 16);
    take_content(buffer, sizeof counts, counts);
    assert_true(counts[0] == 2 * ITEMS - CAPACITY && counts[1] == 160 * 1001);
    OK(clReleaseKernel(writer));
    OK(clReleaseKernel(reader));
    OK(clReleaseMemObject(pipe));
}

struct native_arguments {
    int addend;
    int *values;
};

static void add_natively(void *data) {
    struct native_arguments *arguments = data;
    for (int i = 0; i < 64; i++)
        arguments->values[i] += arguments->addend;
}

TEST(a_native_kernel_runs_between_kernels) {
    int data[64];
    cl_kernel kernel = build_kernel(SOURCE(kernel void k(global int *a) { a[get_global_id(0)] *= 2; }), NULL);
    cl_mem buffer = buffer_of(sizeof data, NULL);
    SET_ARGS(kernel, ARG(buffer));
    OK(clEnqueueFillBuffer(queue, buffer, &(int){1}, sizeof(int), 0, sizeof data, NO_EVENTS));
    launch(kernel, 64, 8);
    struct native_arguments arguments = {5, NULL};
    OK(clEnqueueNativeKernel(queue, add_natively, &arguments, sizeof arguments, 1, &buffer,
                             (const void *[]){&arguments.values}, NO_EVENTS));
    arguments.addend = 0;
    launch(kernel, 64, 8);
    take_content(buffer, sizeof data, data);
    assert_true(data[0] == 14 && data[63] == 14);
    OK(clReleaseKernel(kernel));
}

TEST(what_is_not_offered_says_so) {
    const cl_queue_properties on_device[] = {CL_QUEUE_PROPERTIES,
                                             CL_QUEUE_ON_DEVICE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 0};
    ASSERT_REFUSED(CL_INVALID_QUEUE_PROPERTIES, clCreateCommandQueueWithProperties, context, device,
                   on_device);
    assert_int_equal(clSetDefaultDeviceCommandQueue(context, device, queue), CL_INVALID_OPERATION);
}

/* Each source leaves the address of `a` in `out`, in its own way. */
TEST(a_buffer_keeps_an_address_that_has_escaped) {
    enum { COUNT = 4096, SKIPPED = 256 };
    const char *sources[] = {
        SOURCE(kernel void k(global ulong * out, global int *a) { *out = (ulong)a; }),
        SOURCE(
            typedef struct { global int *data; } view;
            kernel void k(global view * out, global int *a) { out->data = a; }),
        SOURCE(kernel void k(global ulong * out, global int *a) {
            global int *places[4] = {a + 1, a, a + 2, a};
            *out = (ulong)places[*out % 2 * 2 + 1];
        }),
    };
    cl_kernel add = build_kernel(
        SOURCE(kernel void k(global ulong * in) { ((global int *)*in)[get_global_id(0)] += 7; }), NULL);
    cl_kernel twice = build_kernel(SOURCE(kernel void k(global int *a) { a[get_global_id(0)] *= 2; }), NULL);
    for (size_t i = 0; i < YOKE_COUNT(sources); i++) {
        int data[COUNT];
        cl_kernel tell = build_kernel(sources[i], NULL);
        cl_mem whole = buffer_of(sizeof data, NULL);
        cl_mem part = CREATE(clCreateSubBuffer, whole, 0, CL_BUFFER_CREATE_TYPE_REGION,
                             (&(cl_buffer_region){SKIPPED * sizeof(int), (COUNT - SKIPPED) * sizeof(int)}));
        cl_mem place = buffer_of(sizeof(cl_ulong), NULL);
        SET_ARGS(tell, ARG(place), ARG(part));
        SET_ARGS(add, ARG(place));
        SET_ARGS(twice, ARG(whole));
        launch(tell, 1, 1);
        OK(clReleaseMemObject(part));
        for (int round = 0; round < 3; round++) {
            launch(twice, COUNT, 64);
            launch(add, COUNT - SKIPPED, 64);
        }
        take_content(whole, sizeof data, data);
        for (size_t j = 0; j < COUNT; j++)
            assert_int_equal(data[j], j < SKIPPED ? 0 : 49);
        OK(clReleaseMemObject(place));
        OK(clReleaseKernel(tell));
    }
    OK(clReleaseKernel(add));
    OK(clReleaseKernel(twice));
}

SUITE(sharing, CASE(indexed_shared_memory_is_copied_filled_and_mapped),
      CASE(kernels_follow_and_make_the_hosts_pointers),
      CASE(fine_grained_memory_needs_no_map_where_it_is_offered),
      CASE(a_pipe_holds_what_fits_and_wraps_around), CASE(a_native_kernel_runs_between_kernels),
      CASE(what_is_not_offered_says_so), CASE(a_buffer_keeps_an_address_that_has_escaped))
