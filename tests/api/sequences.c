/* Seeded random commands on views of a few buffers, queued without waiting on two queues, some behind user
 * events, against a model on the host. */
#include <pthread.h>

#include "tests/api/fixture.h"

enum { WORDS = 4096, BUFFERS = 3, STEPS = 400, ALIGNMENT = 32, THREADS = 16 };

static const char source[] = SOURCE(
    kernel void k(global uint *out, global const uint *in, uint count, uint stride, uint odd_only) {
        uint i = get_global_id(0);
        if (i < count && (!odd_only || in[i] & 1))
            out[i * stride] = 3 * in[i] + (i ? in[i - 1] : 0) + in[min(i + 1, count - 1)];
    } kernel void tally(global uint *out, global const uint *in, uint count) {
        if (get_global_id(0) < count)
            atomic_add(out + in[get_global_id(0)] % count, get_global_id(0));
    } kernel void mark(global uint *out, global const uint *in, uint count) {
        if (get_global_id(0) < count)
            out[in[get_global_id(0)] % count] = in[get_global_id(0)] % count * 7;
    } kernel void in_place(global uint *out, global const uint *in, uint count) {
        if (get_global_id(0) < count)
            out[get_global_id(0)] += in[get_global_id(0)] >> 1;
    });

enum { TALLY, MARK, IN_PLACE, OTHER_KERNELS };

struct world {
    uint64_t seed;
    cl_kernel kernel, others[OTHER_KERNELS];
    cl_command_queue queue, other_queue;
    cl_event gate; /* Holds up the queues, unless it is NULL. */
    cl_mem buffers[BUFFERS];
    cl_uint model[BUFFERS][WORDS];
    cl_uint staged[STEPS][WORDS]; /* By step: what it writes from, or reads into. */
    cl_uint expected[STEPS][WORDS];
};

/* Words of one buffer. */
struct span {
    size_t buffer, first, count;
};

static struct span any_span(struct world *world, size_t count) {
    count = count ? count : 1 + random_below(&world->seed, WORDS / 2);
    return (struct span){random_below(&world->seed, BUFFERS),
                         random_below(&world->seed, WORDS - count + 1) / ALIGNMENT * ALIGNMENT, count};
}

static struct span span_apart_from(struct world *world, struct span other, size_t count) {
    struct span span = any_span(world, count);
    bool overlaps = span.buffer == other.buffer && span.first < other.first + other.count &&
                    other.first < span.first + span.count;
    span.buffer = (span.buffer + overlaps) % BUFFERS;
    return span;
}

static cl_uint *modelled(struct world *world, struct span span) {
    return world->model[span.buffer] + span.first;
}

static cl_mem view_of(struct world *world, struct span span) {
    return CREATE(clCreateSubBuffer, world->buffers[span.buffer], 0, CL_BUFFER_CREATE_TYPE_REGION,
                  (&(cl_buffer_region){4 * span.first, 4 * span.count}));
}

static void launch_over(struct world *world, cl_kernel kernel, size_t count) {
    OK(clEnqueueNDRangeKernel(world->queue, kernel, 1, NULL, (size_t[]){yoke_round_up(count, 8)},
                              (size_t[]){8}, NO_EVENTS));
}

static void run_kernel(struct world *world) {
    cl_uint stride = random_below(&world->seed, 3) ? 1 : 100;
    cl_uint odd_only = (cl_uint)random_below(&world->seed, 2);
    struct span in = any_span(world, 1 + random_below(&world->seed, WORDS / 2 / stride));
    struct span out = span_apart_from(world, in, in.count * stride);
    cl_uint count = (cl_uint)in.count;
    cl_mem views[] = {view_of(world, out), view_of(world, in)};
    SET_ARGS(world->kernel, ARG(views[0]), ARG(views[1]), ARG(count), ARG(stride), ARG(odd_only));
    launch_over(world, world->kernel, count);
    OK(clReleaseMemObject(views[0]));
    OK(clReleaseMemObject(views[1]));
    const cl_uint *from = modelled(world, in);
    for (size_t i = 0; i < count; i++)
        if (!odd_only || from[i] & 1)
            modelled(world, out)[i * stride] =
                3 * from[i] + (i ? from[i - 1] : 0) + from[yoke_min(i + 1, count - 1)];
}

static void run_other_kernel(struct world *world, struct span in) {
    uint64_t which = random_below(&world->seed, OTHER_KERNELS);
    struct span out = which == IN_PLACE ? in : span_apart_from(world, in, in.count);
    cl_uint count = (cl_uint)in.count;
    cl_mem views[] = {view_of(world, out), view_of(world, in)};
    SET_ARGS(world->others[which], ARG(views[0]), ARG(views[1]), ARG(count));
    launch_over(world, world->others[which], count);
    OK(clReleaseMemObject(views[0]));
    OK(clReleaseMemObject(views[1]));
    cl_uint *to = modelled(world, out);
    for (cl_uint i = 0; i < count; i++) {
        cl_uint word = modelled(world, in)[i];
        if (which == IN_PLACE)
            to[i] += word >> 1;
        else
            to[word % count] = which == TALLY ? to[word % count] + i : word % count * 7;
    }
}

static void open_gate(struct world *world) {
    if (!world->gate)
        return;
    OK(clSetUserEventStatus(world->gate, CL_COMPLETE));
    OK(clReleaseEvent(world->gate));
    world->gate = NULL;
}

/* What follows goes to the other queue, behind all that went before and perhaps a user event. */
static void change_queue(struct world *world, bool is_gated) {
    cl_event events[2];
    OK(clEnqueueMarkerWithWaitList(world->queue, 0, NULL, &events[0]));
    open_gate(world);
    events[1] = world->gate = is_gated ? CREATE(clCreateUserEvent, context) : NULL;
    cl_command_queue left = world->queue;
    world->queue = world->other_queue;
    world->other_queue = left;
    OK(clEnqueueBarrierWithWaitList(world->queue, 1 + is_gated, events, NULL));
    OK(clReleaseEvent(events[0]));
}

static void edit_mapped(struct world *world, struct span span) {
    open_gate(world);
    const cl_map_flags choices[] = {CL_MAP_READ, CL_MAP_READ | CL_MAP_WRITE, CL_MAP_WRITE_INVALIDATE_REGION};
    cl_map_flags flags = choices[random_below(&world->seed, 3)];
    cl_mem buffer = world->buffers[span.buffer];
    cl_uint *words = CREATE(clEnqueueMapBuffer, world->queue, buffer, CL_TRUE, flags, 4 * span.first,
                            4 * span.count, NO_EVENTS);
    if (flags & CL_MAP_READ)
        assert_memory_equal(words, modelled(world, span), 4 * span.count);
    for (size_t i = 0; flags != CL_MAP_READ && i < span.count; i += flags & CL_MAP_READ ? 5 : 1)
        words[i] = modelled(world, span)[i] = (cl_uint)yoke_random(&world->seed);
    OK(clEnqueueUnmapMemObject(world->queue, buffer, words, NO_EVENTS));
}

static void take_step(struct world *world, size_t step) {
    struct span span = any_span(world, 0);
    cl_mem buffer = world->buffers[span.buffer];
    size_t offset = 4 * span.first;
    size_t size = 4 * span.count;
    cl_uint word = (cl_uint)yoke_random(&world->seed);
    switch (random_below(&world->seed, 16)) {
    case 0:
        for (size_t i = 0; i < span.count; i++)
            world->expected[step][i] = world->staged[step][i] = modelled(world, span)[i] =
                word * (cl_uint)(i + 1);
        OK(clEnqueueWriteBuffer(world->queue, buffer, CL_FALSE, offset, size, world->staged[step],
                                NO_EVENTS));
        break;
    case 1:
    case 2:
        memcpy(world->expected[step], modelled(world, span), size);
        OK(clEnqueueReadBuffer(world->queue, buffer, CL_FALSE, offset, size, world->staged[step], NO_EVENTS));
        break;
    case 3:
        for (size_t i = 0; i < span.count; i++)
            modelled(world, span)[i] = word;
        OK(clEnqueueFillBuffer(world->queue, buffer, &word, sizeof word, offset, size, NO_EVENTS));
        break;
    case 4: {
        struct span to = span_apart_from(world, span, span.count);
        memcpy(modelled(world, to), modelled(world, span), size);
        OK(clEnqueueCopyBuffer(world->queue, buffer, world->buffers[to.buffer], offset, 4 * to.first, size,
                               NO_EVENTS));
        break;
    }
    case 5: edit_mapped(world, span); break;
    case 6:
        OK(clEnqueueMigrateMemObjects(world->queue, 1, &buffer, word & CL_MIGRATE_MEM_OBJECT_HOST,
                                      NO_EVENTS));
        break;
    case 7: change_queue(world, word & 1); break;
    case 8:
    case 9:
    case 10: run_other_kernel(world, span); break;
    default: run_kernel(world);
    }
}

/* Consumes the world, of which only the seed is set. */
static void *live_in(void *argument) {
    struct world *world = argument;
    world->kernel = build_kernel(source, NULL);
    world->queue = CREATE(clCreateCommandQueueWithProperties, context, device, NULL);
    world->other_queue = CREATE(clCreateCommandQueueWithProperties, context, device, NULL);
    for (size_t i = 0; i < OTHER_KERNELS; i++)
        world->others[i] =
            CREATE(clCreateKernel, ASK(cl_program, clGetKernelInfo, world->kernel, CL_KERNEL_PROGRAM),
                   ((const char *[]){"tally", "mark", "in_place"})[i]);
    for (size_t i = 0; i < BUFFERS; i++)
        world->buffers[i] = buffer_of(sizeof world->model[i], world->model[i]);
    for (size_t step = 0; step < STEPS; step++)
        take_step(world, step);
    open_gate(world);
    for (size_t i = 0; i < BUFFERS; i++) {
        cl_uint words[WORDS];
        OK(clEnqueueReadBuffer(world->queue, world->buffers[i], CL_TRUE, 0, sizeof words, words, NO_EVENTS));
        OK(clReleaseMemObject(world->buffers[i]));
        assert_memory_equal(words, world->model[i], sizeof words);
    }
    assert_int_equal(memcmp(world->staged, world->expected, sizeof world->staged), 0);
    OK(clReleaseKernel(world->kernel));
    OK(clReleaseCommandQueue(world->queue));
    OK(clReleaseCommandQueue(world->other_queue));
    for (size_t i = 0; i < OTHER_KERNELS; i++)
        OK(clReleaseKernel(world->others[i]));
    free(world);
    return NULL;
}

static struct world *create_world(uint64_t seed) {
    struct world *world = calloc(1, sizeof *world);
    if (!world)
        abort();
    world->seed = seed;
    return world;
}

TEST(random_commands_match_a_model) {
    for (uint64_t seed = 0; seed < 12; seed++)
        live_in(create_world(seed));
}

TEST(random_commands_from_many_threads_match_their_models) {
    /* cmocka can leave a failed test only on the main thread. */
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, live_in, create_world(100 + i)), 0);
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    unsetenv("CMOCKA_TEST_ABORT");
}

SUITE(sequences, CASE(random_commands_match_a_model),
      CASE(random_commands_from_many_threads_match_their_models))
