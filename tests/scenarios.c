/* Small OpenCL programs for tests/process, which looks at them from outside: `scenarios NAME`.
 * Each checks its own results; a failed check ends it with a status that is not 0. */
#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/api/fixture.h"

enum { SIDE = 512, COUNT = SIDE * SIDE };

static void print_checksum(const void *data, size_t size) {
    uint64_t sum = 0;
    for (size_t i = 0; i < size; i++)
        sum = sum * 1099511628211U + ((const unsigned char *)data)[i];
    printf("%016lx\n", sum);
}

/* `steps` of a five-point stencil between two buffers. The result is read only for the checksum. */
static void stencil(int steps, bool reads_result) {
    static float grid[COUNT];
    uint64_t seed = 7;
    for (int i = 0; i < COUNT; i++)
        grid[i] = (float)random_below(&seed, 1000);
    cl_kernel kernel =
        build_kernel(SOURCE(kernel void k(global float *out, global const float *in, int side) {
                         int x = get_global_id(0), y = get_global_id(1), i = y * side + x;
                         if (x > 0 && y > 0 && x < side - 1 && y < side - 1)
                             out[i] = 0.2f * (in[i] + in[i - 1] + in[i + 1] + in[i - side] + in[i + side]);
                     }),
                     NULL);
    cl_mem buffers[] = {buffer_of(sizeof grid, grid), buffer_of(sizeof grid, grid)};
    int side = SIDE;
    for (int step = 0; step < steps; step++) {
        SET_ARGS(kernel, ARG(buffers[1 - step % 2]), ARG(buffers[step % 2]), ARG(side));
        OK(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, (size_t[]){SIDE, SIDE}, (size_t[]){32, 8},
                                  NO_EVENTS));
    }
    OK(clFinish(queue));
    if (!reads_result)
        return;
    take_content(buffers[steps % 2], sizeof grid, grid);
    print_checksum(grid, sizeof grid);
}

static void one_step(void) {
    stencil(1, false);
}

static void hundred_steps(void) {
    stencil(100, false);
}

static void stencil_checksum(void) {
    stencil(100, true);
}

static void fill_with_ids(const char *source) {
    static int data[COUNT];
    run_over(source, "-cl-kernel-arg-info", COUNT, 64, sizeof data, data);
    for (int i = 0; i < COUNT; i++)
        assert_int_equal(data[i], i);
}

static void overwrite(void) {
    fill_with_ids(SOURCE(kernel void k(global int *a) { a[get_global_id(0)] = get_global_id(0); }));
}

static void scatter(void) {
    fill_with_ids(SOURCE(kernel void k(global int *target) {
        uint i = get_global_id(0) * 40503 % (512 * 512);
        target[i] = i;
    }));
}

static void atomic(void) {
    fill_with_ids(
        SOURCE(kernel void k(global int *a) { atomic_add(a + get_global_id(0), get_global_id(0)); }));
}

static void tickets(void) {
    fill_with_ids(SOURCE(kernel void k(global int *a) {
        a[get_global_id(0)] += atomic_add(a + get_global_id(0), get_global_id(0));
    }));
}

/* More buffers than a small member holds, each used twice over. */
static void many_buffers(void) {
    enum { BUFFERS = 8 };
    static int data[COUNT];
    cl_kernel kernel =
        build_kernel(SOURCE(kernel void k(global int *a, int i) { a[get_global_id(0)] += i; }), NULL);
    cl_mem buffers[BUFFERS];
    for (int i = 0; i < 2 * BUFFERS; i++) {
        if (i < BUFFERS)
            buffers[i] = buffer_of(sizeof data, data);
        SET_ARGS(kernel, ARG(buffers[i % BUFFERS]), ARG(i));
        launch(kernel, COUNT, 64);
    }
    for (int i = 0; i < BUFFERS; i++) {
        take_content(buffers[i], sizeof data, data);
        assert_true(data[0] == 2 * i + BUFFERS && data[COUNT - 1] == 2 * i + BUFFERS);
    }
}

enum { WORDS = 6 << 20 }; /* Enough to be pipelined. */

static cl_kernel build_neighbours(void) {
    return build_kernel(SOURCE(kernel void k(global uint * out, global const uint *in) {
                            int i = get_global_id(0);
                            out[i] = in[max(i - 1000, 0)] + in[min(i + 1000, (int)get_global_size(0) - 1)];
                        }),
                        NULL);
}

static void check_neighbours(const cl_uint *out, cl_uint factor) {
    for (size_t i = 0; i < WORDS; i++)
        assert_true(out[i] == factor * ((i < 1000 ? 0 : i - 1000) + yoke_min(i + 1000, WORDS - 1)));
}

static void count_by(cl_uint *in, cl_uint factor) {
    for (cl_uint i = 0; i < WORDS; i++)
        in[i] = i * factor;
}

/* Queued chains whose input changes each time. */
static void chains(void) {
    static cl_uint in[WORDS];
    static cl_uint out[WORDS];
    cl_kernel kernel = build_neighbours();
    cl_mem buffers[] = {buffer_of(sizeof out, NULL), buffer_of(sizeof in, NULL)};
    SET_ARGS(kernel, ARG(buffers[0]), ARG(buffers[1]));
    for (cl_uint factor = 3; factor < 7; factor++) {
        count_by(in, factor);
        OK(clEnqueueWriteBuffer(queue, buffers[1], CL_FALSE, 0, sizeof in, in, NO_EVENTS));
        launch(kernel, WORDS, 256);
        OK(clEnqueueReadBuffer(queue, buffers[0], CL_TRUE, 0, sizeof out, out, NO_EVENTS));
        check_neighbours(out, factor);
    }
}

static void use_in_place(cl_mem buffer, cl_map_flags flags, cl_uint factor) {
    cl_uint *words =
        CREATE(clEnqueueMapBuffer, queue, buffer, CL_TRUE, flags, 0, WORDS * sizeof *words, NO_EVENTS);
    if (flags == CL_MAP_READ)
        check_neighbours(words, factor);
    else
        count_by(words, factor);
    OK(clEnqueueUnmapMemObject(queue, buffer, words, NO_EVENTS));
}

/* The same through maps. */
static void mapped_chains(void) {
    cl_kernel kernel = build_neighbours();
    cl_mem buffers[] = {buffer_of(WORDS * sizeof(cl_uint), NULL), buffer_of(WORDS * sizeof(cl_uint), NULL)};
    SET_ARGS(kernel, ARG(buffers[0]), ARG(buffers[1]));
    for (cl_uint factor = 3; factor < 23; factor++) {
        use_in_place(buffers[1], CL_MAP_WRITE, factor);
        launch(kernel, WORDS, 256);
        use_in_place(buffers[0], CL_MAP_READ, factor);
    }
}

/* Two images take turns as source and result. */
static void blur_images(int steps) {
    static float data[COUNT];
    for (int i = 0; i < COUNT; i++)
        data[i] = 7;
    cl_mem images[2];
    for (int i = 0; i < 2; i++)
        images[i] = CREATE(clCreateImage2D, context, CL_MEM_COPY_HOST_PTR,
                           (&(cl_image_format){CL_R, CL_FLOAT}), SIDE, SIDE, 0, data);
    cl_kernel kernel =
        build_kernel(SOURCE(kernel void k(read_only image2d_t in, write_only image2d_t out) {
                         const sampler_t sampler = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;
                         int2 at = (int2)(get_global_id(0), get_global_id(1));
                         if (at.x < get_image_width(out))
                             write_imagef(out, at, 1 + read_imagef(in, sampler, convert_float2(at)));
                     }),
                     NULL);
    for (int step = 0; step < steps; step++) {
        SET_ARGS(kernel, ARG(images[step % 2]), ARG(images[1 - step % 2]));
        OK(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, (size_t[]){SIDE, SIDE}, (size_t[]){16, 16},
                                  NO_EVENTS));
    }
    OK(clEnqueueReadImage(queue, images[steps % 2], CL_TRUE, (size_t[3]){0}, (size_t[]){SIDE, SIDE, 1}, 0, 0,
                          data, NO_EVENTS));
    for (int i = 0; i < COUNT; i++)
        assert_int_equal((int)data[i], 7 + steps);
}

static void image_step(void) {
    blur_images(1);
}

static void image_steps(void) {
    blur_images(20);
}

static void forked(void) {
    overwrite();
    pid_t child = fork();
    if (child == 0)
        exit(clEnqueueMarkerWithWaitList(queue, NO_EVENTS) == CL_OUT_OF_RESOURCES ? EXIT_SUCCESS
                                                                                  : EXIT_FAILURE);
    int status = -1;
    assert_true(wait(&status) == child && status == 0);
    assert_int_equal(wait(&status), -1); /* The compiler is no child of ours. */
    overwrite();
}

/* Prints why each is refused. */
static void past_limits(void) {
    enum { SIZE = 257 << 20 };
    char *spaces = memset(calloc(SIZE + 1, 1), ' ', SIZE);
    const char *sources[] = {spaces, "#include \"endless.h\"\n"};
    for (size_t i = 0; i < YOKE_COUNT(sources); i++) {
        cl_program program = program_from(sources[i]);
        assert_int_equal(clBuildProgram(program, 0, NULL, "-I.", NULL, NULL), CL_BUILD_PROGRAM_FAILURE);
        fputs(build_log(program), stdout);
    }
    free(spaces);
    overwrite();
}

static void run_first_kernel(cl_program program) {
    static int data[COUNT];
    cl_kernel kernel = NULL;
    OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    OK(clCreateKernelsInProgram(program, 1, &kernel, NULL));
    cl_mem buffer = buffer_of(sizeof data, data);
    SET_ARGS(kernel, ARG(buffer));
    launch(kernel, COUNT, 64);
    take_content(buffer, sizeof data, data);
    printf("%d\n", data[COUNT - 1]);
}

/* Static, and followed by a NUL. */
static const char *content_of(const char *path, size_t *out_size) {
    static char content[1 << 23];
    FILE *file = fopen(path, "rb");
    assert_non_null(file);
    *out_size = fread(content, 1, sizeof content - 1, file);
    fclose(file);
    return content;
}

/* These run the one kernel of a file in the current folder over a buffer of ints, and print the last. */
static void given_source(void) {
    size_t size = 0;
    run_first_kernel(program_from(content_of("given.cl", &size)));
}

/* It prints the log, and then builds something else. */
static void failing_source(void) {
    size_t size = 0;
    cl_program program = program_from(content_of("given.cl", &size));
    assert_int_equal(clBuildProgram(program, 0, NULL, "-w", NULL, NULL), CL_BUILD_PROGRAM_FAILURE);
    fputs(build_log(program), stdout);
    overwrite();
}

static void given_binary(void) {
    size_t size = 0;
    const unsigned char *binary = (const unsigned char *)content_of("given.bin", &size);
    run_first_kernel(CREATE(clCreateProgramWithBinary, context, 1, &device, &size, &binary, NULL));
}

/* More than a trace keeps. */
static void million_launches(void) {
    enum { LAUNCHES = 1000000 };
    int total = 0;
    cl_kernel kernel = build_kernel(SOURCE(kernel void k(global int *a) { ++*a; }), NULL);
    cl_mem buffer = buffer_of(sizeof total, &total);
    SET_ARGS(kernel, ARG(buffer));
    for (int i = 0; i < LAUNCHES; i++) {
        launch(kernel, 1, 1);
        if (i % 1000 == 0)
            OK(clFinish(queue));
    }
    take_content(buffer, sizeof total, &total);
    assert_int_equal(total, LAUNCHES);
}

/* Code for ids this large is made only when a launch needs it. */
static void wide_launch(void) {
    cl_kernel kernel = build_kernel(SOURCE(kernel void k(global long *a) { *a = get_global_id(0); }), NULL);
    size_t offset = (size_t)1 << 33;
    size_t id = 0;
    cl_mem buffer = buffer_of(sizeof id, &id);
    SET_ARGS(kernel, ARG(buffer));
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, &offset, (size_t[]){1}, NULL, NO_EVENTS));
    take_content(buffer, sizeof id, &id);
    assert_int_equal(id, offset);
}

static void own_pause(void) {
    usleep(400000);
}

static void CL_CALLBACK pause_natively(void *nothing) {
    (void)nothing;
    own_pause();
}

static void kernel_pause(void) {
    OK(clEnqueueNativeKernel(queue, pause_natively, NULL, 0, 0, NULL, NULL, NO_EVENTS));
    OK(clFinish(queue));
}

static void *complete_later(void *event) {
    own_pause();
    OK(clSetUserEventStatus(event, CL_COMPLETE));
    return NULL;
}

static void event_pause(void) {
    int word = 0;
    cl_mem buffer = buffer_of(sizeof word, &word);
    cl_event event = CREATE(clCreateUserEvent, context);
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, complete_later, event), 0);
    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof word, &word, 1, &event, NULL));
    pthread_join(thread, NULL);
}

int main(int count, char **words) {
    open_device();
    return run_scenario(count, words,
                        (const struct scenario[]){SCENARIO(one_step),
                                                  SCENARIO(hundred_steps),
                                                  SCENARIO(stencil_checksum),
                                                  SCENARIO(overwrite),
                                                  SCENARIO(scatter),
                                                  SCENARIO(atomic),
                                                  SCENARIO(failing_source),
                                                  SCENARIO(past_limits),
                                                  SCENARIO(forked),
                                                  SCENARIO(image_step),
                                                  SCENARIO(image_steps),
                                                  SCENARIO(tickets),
                                                  SCENARIO(many_buffers),
                                                  SCENARIO(chains),
                                                  SCENARIO(mapped_chains),
                                                  SCENARIO(given_source),
                                                  SCENARIO(given_binary),
                                                  SCENARIO(million_launches),
                                                  SCENARIO(own_pause),
                                                  SCENARIO(kernel_pause),
                                                  SCENARIO(event_pause),
                                                  SCENARIO(wide_launch),
                                                  {0}});
}
