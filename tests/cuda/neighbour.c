/* Yoke beside the program's own CUDA code, on a real driver or the fake one. */
#include <dlfcn.h>
#include <stdio.h>

#include "devices/cuda/driver.h"
#include "tests/api/fixture.h"

enum { WORDS = 1 << 20, PAGE_WORDS = 1024 };

static cl_kernel kernel;

static void start(void) {
    bool is_fault = false;
    assert_null(cuda_driver_open(&is_fault));
    open_device();
    kernel = build_kernel(SOURCE(kernel void k(global uint * a) { a[get_global_id(0)]++; }), NULL);
}

static void enter(void) {
    void *own = NULL;
    OK(cuda.context_retain(&own, 0));
    OK(cuda.context_push(own));
}

static void leave(void) {
    OK(cuda.context_pop(&(void *){0}));
}

static void pin(cl_uint *words, size_t count) {
    enter();
    OK(cuda.pin(words, 4 * count, NV_MEMHOSTREGISTER_PORTABLE | NV_MEMHOSTREGISTER_DEVICEMAP));
    leave();
}

static void unpin(cl_uint *words) {
    enter();
    OK(cuda.unpin(words));
    leave();
}

static void round_trip(cl_uint *words, size_t count) {
    for (size_t i = 0; i < count; i++)
        words[i] = (cl_uint)i;
    cl_mem buffer = buffer_of(4 * count, NULL);
    OK(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, 4 * count, words, NO_EVENTS));
    SET_ARGS(kernel, ARG(buffer));
    launch(kernel, count, 64);
    take_content(buffer, 4 * count, words);
    for (size_t i = 0; i < count; i++)
        assert_int_equal(words[i], i + 1);
}

static void copies_across_the_edge_of_its_pinned_memory(void) {
    static _Alignas(4096) cl_uint words[2 * WORDS];
    start();
    pin(words + WORDS, PAGE_WORDS);
    for (size_t count = 128; count <= WORDS; count *= 2) {
        round_trip(words + WORDS - count / 2, count);
        round_trip(words + WORDS + PAGE_WORDS - 32, count / 2);
    }
}

/* The kernel works in place, as it is given a pointer into the middle. */
static void increment_in_place(cl_uint *words, cl_uint expected) {
    OK(clSetKernelArgSVMPointer(kernel, 0, words + 64));
    launch(kernel, WORDS - 64, 64);
    OK(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_READ, words, 4UL * WORDS, NO_EVENTS));
    assert_true(words[64] == expected && words[WORDS - 1] == expected);
    OK(clEnqueueSVMUnmap(queue, words, NO_EVENTS));
    OK(clFinish(queue));
}

static void pins_shared_memory_for_a_while(void) {
    start();
    for (size_t pinned = PAGE_WORDS; pinned <= WORDS; pinned *= PAGE_WORDS) {
        cl_uint *words = clSVMAlloc(context, CL_MEM_READ_WRITE, 4UL * WORDS, 4096);
        assert_non_null(words);
        pin(words, pinned);
        increment_in_place(words, 1);
        unpin(words);
        increment_in_place(words, 2);
        clSVMFree(context, words);
    }
}

/* For a real driver only. */
static void captures_a_graph(void) {
    static cl_uint words[WORDS];
    start();
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    int (*begin)(void *, int) = (int (*)(void *, int))dlsym(driver, "cuStreamBeginCapture_v2");
    int (*end)(void *, void **) = (int (*)(void *, void **))dlsym(driver, "cuStreamEndCapture");
    void *stream = NULL;
    enter();
    OK(cuda.stream_create(&stream, NV_STREAM_NON_BLOCKING));
    OK(begin(stream, 0));
    round_trip(words, WORDS);
    round_trip(words, 64);
    OK(end(stream, &(void *){0}));
    leave();
}

static void copies_with_odd_pitches(void) {
    enum { ROWS = 50, FROM_PITCH = 37, TO_PITCH = 41, WIDTH = 13, SIZE = 4096 };
    unsigned char bytes[SIZE] = {0};
    start();
    cl_mem buffers[] = {buffer_of(SIZE, NULL), buffer_of(SIZE, NULL)};
    for (size_t i = 0; i < 3; i++) {
        SET_ARGS(kernel, ARG(buffers[i % 2]));
        launch(kernel, SIZE / 4, 64);
    }
    const size_t origin[3] = {0};
    OK(clEnqueueCopyBufferRect(queue, buffers[0], buffers[1], origin, origin, (size_t[]){WIDTH, ROWS, 1},
                               FROM_PITCH, 0, TO_PITCH, 0, NO_EVENTS));
    take_content(buffers[1], SIZE, bytes);
    for (size_t i = 0; i < SIZE; i++) {
        bool is_copied = i / TO_PITCH < ROWS && i % TO_PITCH < WIDTH;
        assert_int_equal(bytes[i],
                         is_copied ? 2 * ((i / TO_PITCH * FROM_PITCH + i % TO_PITCH) % 4 == 0) : i % 4 == 0);
    }
}

static void tells_of_error_correction(void) {
    start();
    int is_on = 0;
    OK(cuda.device_attribute(&is_on, NV_DEVICE_ATTRIBUTE_ECC_ENABLED, 0));
    assert_int_equal(ASK(cl_bool, clGetDeviceInfo, device, CL_DEVICE_ERROR_CORRECTION_SUPPORT), is_on);
}

/* `elect` came with PTX 8.0, and a `fence` of this form with 8.6. */
static void uses_recent_ptx(void) {
    cl_uint words[64] = {0};
    start();
    int version = 0;
    OK(cuda.version(&version));
    run_over(SOURCE(kernel void k(global uint * a) {
                 asm volatile("{ .reg .pred p; elect.sync _|p, -1; }");
                 if (IS_RECENT)
                     asm volatile("fence.acquire.sync_restrict::shared::cluster.cluster;");
                 a[get_global_id(0)]++;
             }),
             version >= 12080 ? "-DIS_RECENT=1" : "-DIS_RECENT=0", 64, 64, sizeof words, words);
    assert_int_equal(words[63], 1);
}

int main(int count, char **words) {
    return run_scenario(count, words,
                        (const struct scenario[]){SCENARIO(copies_across_the_edge_of_its_pinned_memory),
                                                  SCENARIO(pins_shared_memory_for_a_while),
                                                  SCENARIO(captures_a_graph),
                                                  SCENARIO(copies_with_odd_pitches),
                                                  SCENARIO(tells_of_error_correction),
                                                  SCENARIO(uses_recent_ptx),
                                                  {0}});
}
