/* cl_khr_command_buffer and its mutable dispatch. */
#include "tests/api/command_buffers.h"

#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

enum { WORDS = 1024, SIZE = 4 * WORDS, OUT_OF_ORDER = CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE };

/* No two launches of it commute. */
static cl_kernel mixer(void) {
    return build_kernel(SOURCE(kernel void k(global uint * out, global const uint *in, uint salt) {
                            size_t i = get_global_id(0);
                            out[i] = out[i] * 3 + in[i] + salt;
                        }),
                        NULL);
}

static cl_command_queue queue_with(cl_command_queue_properties properties) {
    return CREATE(clCreateCommandQueue, context, device, properties);
}

static yoke_khr_command_buffer commands_for(cl_command_queue own, cl_bitfield flags) {
    return CREATE(KHR(CreateCommandBuffer), 1, &own,
                  ((cl_properties[]){YOKE_KHR_COMMAND_BUFFER_FLAGS, flags, 0}));
}

static yoke_khr_mutable_command record_launch(yoke_khr_command_buffer commands, cl_kernel kernel,
                                              size_t global) {
    yoke_khr_mutable_command command = NULL;
    OK(KHR(CommandNDRangeKernel)(INTO(commands), kernel, 1, NULL, &global, NULL, 0, NULL, NULL, &command));
    return command;
}

static cl_int update(yoke_khr_command_buffer commands, cl_uint count,
                     const struct yoke_khr_dispatch_config *configs) {
    return KHR(UpdateMutableCommands)(commands, count, (cl_uint[2]){0},
                                      (const void *[]){configs, configs + 1});
}

static cl_uint word_at(cl_mem buffer, size_t index) {
    cl_uint word = 0;
    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 4 * index, 4, &word, NO_EVENTS));
    return word;
}

static cl_int status_of(cl_event event) {
    return ASK(cl_int, clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS);
}

enum { BUFFERS = 4, STEPS = 40 };

/* Enqueues steps, or records them with no more order than their buffers need. */
static void take_steps(uint64_t seed, cl_kernel kernel, const cl_mem *buffers,
                       yoke_khr_command_buffer commands) {
    cl_uint last[BUFFERS] = {0}; /* The last to use each buffer, or 0 if a barrier has covered that. */
    for (int step = 0; step < STEPS; step++) {
        size_t to = random_below(&seed, BUFFERS);
        size_t from = (to + 1 + random_below(&seed, BUFFERS - 1)) % BUFFERS;
        size_t first = 64 * random_below(&seed, 8);
        size_t count = 64 + 64 * random_below(&seed, 8);
        cl_uint salt = (cl_uint)yoke_random(&seed);
        cl_uint both[] = {last[to] ? last[to] : last[from], last[from]};
        cl_uint wait_count = !!last[to] + !!last[from];
        cl_uint point = 0;
#define SYNC wait_count, wait_count ? both : NULL, &point, NULL
        switch (random_below(&seed, 8)) {
        case 0:
            OK(commands ? KHR(CommandFillBuffer)(INTO(commands), buffers[to], &salt, 4, 4 * first, 64, SYNC)
                        : clEnqueueFillBuffer(queue, buffers[to], &salt, 4, 4 * first, 64, NO_EVENTS));
            break;
        case 1:
            OK(commands
                   ? KHR(CommandCopyBuffer)(INTO(commands), buffers[from], buffers[to], 4, first, count, SYNC)
                   : clEnqueueCopyBuffer(queue, buffers[from], buffers[to], 4, first, count, NO_EVENTS));
            break;
        case 2:
            if (commands)
                OK(KHR(CommandBarrierWithWaitList)(INTO(commands), NO_POINTS));
            memset(last, 0, sizeof last);
            break;
        case 3:
            if (commands)
                OK(KHR(CommandBarrierWithWaitList)(INTO(commands), SYNC));
            point = 0;
            break;
        default:
            SET_ARGS(kernel, ARG(buffers[to]), ARG(buffers[from]), ARG(salt));
            OK(commands ? KHR(CommandNDRangeKernel)(INTO(commands), kernel, 1, &first, &count, NULL, SYNC)
                        : clEnqueueNDRangeKernel(queue, kernel, 1, &first, &count, NULL, NO_EVENTS));
        }
        last[to] = last[from] = point;
    }
}

TEST(a_command_buffer_does_what_its_commands_do) {
    cl_kernel kernel = mixer();
    cl_command_queue queues[] = {queue_with(0), queue_with(OUT_OF_ORDER)};
    /* Each kind of queue records, and each runs what either recorded. */
    for (uint64_t seed = 0; seed < 16; seed++) {
        cl_mem plain[BUFFERS];
        cl_mem recorded[BUFFERS];
        for (int i = 0; i < BUFFERS; i++) {
            plain[i] = buffer_of(SIZE, NULL);
            recorded[i] = buffer_of(SIZE, NULL);
        }
        yoke_khr_command_buffer commands = commands_for(queues[seed % 2], 0);
        take_steps(seed, kernel, recorded, commands);
        OK(KHR(FinalizeCommandBuffer)(commands));
        cl_event events[3];
        for (int round = 0; round < 3; round++) {
            take_steps(seed, kernel, plain, NULL);
            OK(KHR(EnqueueCommandBuffer)(1, &queues[seed / 2 % 2], commands, round > 0,
                                         round ? &events[round - 1] : NULL, &events[round]));
        }
        OK(clWaitForEvents(1, &events[2]));
        for (int i = 0; i < BUFFERS; i++) {
            cl_uint expected[WORDS];
            cl_uint seen[WORDS];
            take_content(plain[i], SIZE, expected);
            take_content(recorded[i], SIZE, seen);
            assert_memory_equal(seen, expected, SIZE);
        }
        for (int round = 0; round < 3; round++)
            OK(clReleaseEvent(events[round]));
        OK(KHR(ReleaseCommandBuffer)(commands));
    }
    OK(clReleaseCommandQueue(queues[0]));
    OK(clReleaseCommandQueue(queues[1]));
    OK(clReleaseKernel(kernel));
}

TEST(a_command_buffer_takes_images_shared_memory_and_printf) {
    cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 4, .image_height = 4};
    cl_image_format format = {CL_R, CL_UNSIGNED_INT32};
    cl_mem images[] = {CREATE(clCreateImage, context, 0, &format, &shape, NULL),
                       CREATE(clCreateImage, context, 0, &format, &shape, NULL)};
    cl_mem buffer = buffer_of(128, NULL);
    cl_uint *shared = clSVMAlloc(context, 0, 64, 0);
    cl_kernel kernel = build_kernel(SOURCE(kernel void k(global uint * a, global uint * s) {
                                        printf("%u %u %u %u;", a[0], a[1], a[16], s[8]++);
                                    }),
                                    NULL);
    SET_ARGS(kernel, ARG(buffer));
    OK(clSetKernelArgSVMPointer(kernel, 1, shared));
    const size_t zero[] = {0, 0, 0};
    const size_t pixel[] = {1, 1, 1};
    const size_t middle[] = {1, 2, 0};
    yoke_khr_command_buffer commands = commands_for(queue, 0);
    OK(KHR(CommandFillImage)(INTO(commands), images[0], (cl_uint[4]){7}, middle, pixel, NO_POINTS));
    OK(KHR(CommandCopyImage)(INTO(commands), images[0], images[1], middle, zero, pixel, NO_POINTS));
    OK(KHR(CommandCopyImageToBuffer)(INTO(commands), images[1], buffer, zero, pixel, 4, NO_POINTS));
    OK(KHR(CommandCopyBufferToImage)(INTO(commands), buffer, images[1], 4, middle, pixel, NO_POINTS));
    OK(KHR(CommandCopyImageToBuffer)(INTO(commands), images[1], buffer, middle, pixel, 8, NO_POINTS));
    OK(KHR(CommandCopyBufferRect)(INTO(commands), buffer, buffer, (size_t[]){8, 0, 0}, (size_t[]){0, 2, 0},
                                  (size_t[]){4, 1, 1}, 32, 0, 32, 0, NO_POINTS));
    OK(KHR(CommandSVMMemFill)(INTO(commands), shared, &(cl_uint){5}, 4, 32, NO_POINTS));
    OK(KHR(CommandSVMMemcpy)(INTO(commands), shared + 8, shared, 32, NO_POINTS));
    record_launch(commands, kernel, 1);
    record_launch(commands, kernel, 1);
    OK(KHR(FinalizeCommandBuffer)(commands));

    fflush(stdout);
    FILE *capture = tmpfile();
    int saved = dup(STDOUT_FILENO);
    assert_true(capture && saved >= 0 && dup2(fileno(capture), STDOUT_FILENO) >= 0);
    cl_int status = KHR(EnqueueCommandBuffer)(0, NULL, commands, NO_EVENTS);
    status |= KHR(EnqueueCommandBuffer)(0, NULL, commands, NO_EVENTS);
    status |= clFinish(queue);
    dup2(saved, STDOUT_FILENO);
    close(saved);
    char text[64] = "";
    assert_true(pread(fileno(capture), text, sizeof text - 1, 0) > 0);
    fclose(capture);
    OK(status);
    assert_string_equal(text, "0 7 7 5;0 7 7 6;0 7 7 5;0 7 7 6;");

    OK(KHR(ReleaseCommandBuffer)(commands));
    OK(clReleaseKernel(kernel));
    clSVMFree(context, shared);
    OK(clReleaseMemObject(buffer));
    OK(clReleaseMemObject(images[0]));
    OK(clReleaseMemObject(images[1]));
}

TEST(a_failed_wait_keeps_all_of_a_command_buffer_from_running) {
    for (int variant = 0; variant < 8; variant++) {
        cl_command_queue own = queue_with(variant & 1 ? OUT_OF_ORDER : 0);
        cl_mem buffer = buffer_of(SIZE, NULL);
        yoke_khr_command_buffer commands = commands_for(own, YOKE_KHR_COMMAND_BUFFER_SIMULTANEOUS_USE);
        for (size_t i = 0; i < 3; i++)
            OK(KHR(CommandFillBuffer)(INTO(commands), buffer, &(cl_uint){1}, 4, 4 * i, 4, NO_POINTS));
        OK(KHR(FinalizeCommandBuffer)(commands));
        cl_event user = CREATE(clCreateUserEvent, context);
        cl_event awaited = user;
        if (variant & 2)
            OK(clEnqueueMarkerWithWaitList(own, 1, &user, &awaited));
        if (variant & 4)
            OK(clSetUserEventStatus(user, -7));
        cl_event event = NULL;
        OK(KHR(EnqueueCommandBuffer)(0, NULL, commands, 1, &awaited, &event));
        OK(KHR(EnqueueCommandBuffer)(0, NULL, commands, 1, &event, NULL));
        if (!(variant & 4)) {
            assert_int_equal(status_of(event), CL_QUEUED);
            OK(clSetUserEventStatus(user, -7));
        }
        OK(clFinish(own));
        assert_int_equal(status_of(event), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
        assert_int_equal(word_at(buffer, 0) + word_at(buffer, 1) + word_at(buffer, 2), 0);
        OK(KHR(EnqueueCommandBuffer)(0, NULL, commands, NO_EVENTS));
        OK(clFinish(own));
        assert_int_equal(word_at(buffer, 0) + word_at(buffer, 1) + word_at(buffer, 2), 3);
        if (awaited != user)
            OK(clReleaseEvent(awaited));
        OK(clReleaseEvent(user));
        OK(clReleaseEvent(event));
        OK(KHR(ReleaseCommandBuffer)(commands));
        OK(clReleaseMemObject(buffer));
        OK(clReleaseCommandQueue(own));
    }
}

TEST(an_empty_command_buffer_waits_like_a_marker) {
    yoke_khr_command_buffer commands = commands_for(queue, 0);
    OK(KHR(FinalizeCommandBuffer)(commands));
    cl_event user = CREATE(clCreateUserEvent, context);
    cl_event later = NULL;
    OK(KHR(EnqueueCommandBuffer)(0, NULL, commands, 1, &user, NULL));
    OK(KHR(EnqueueCommandBuffer)(0, NULL, commands, 0, NULL, &later));
    assert_int_equal(status_of(later), CL_QUEUED);
    OK(clSetUserEventStatus(user, CL_COMPLETE));
    OK(clWaitForEvents(1, &later));
    assert_int_equal(ASK(cl_command_type, clGetEventInfo, later, CL_EVENT_COMMAND_TYPE),
                     YOKE_KHR_COMMAND_COMMAND_BUFFER);
    OK(clReleaseEvent(user));
    OK(clReleaseEvent(later));
    OK(KHR(ReleaseCommandBuffer)(commands));
}

/* They lie between those of its neighbours, and are not a marker's, whose start is its end. */
TEST(a_command_buffers_times_span_its_commands) {
    cl_kernel kernel = mixer();
    cl_mem buffer = buffer_of(SIZE, NULL);
    SET_ARGS(kernel, ARG(buffer), ARG(buffer), ARG((cl_uint){1}));
    for (int variant = 0; variant < 2; variant++) {
        cl_command_queue own = queue_with(CL_QUEUE_PROFILING_ENABLE | (variant ? OUT_OF_ORDER : 0));
        yoke_khr_command_buffer commands = commands_for(queue, 0);
        for (int i = 0; i < 8; i++)
            record_launch(commands, kernel, WORDS);
        OK(KHR(FinalizeCommandBuffer)(commands));
        cl_event events[3];
        OK(clEnqueueNDRangeKernel(own, kernel, 1, NULL, &(size_t){WORDS}, NULL, 0, NULL, &events[0]));
        OK(KHR(EnqueueCommandBuffer)(1, &own, commands, 1, &events[0], &events[1]));
        OK(clEnqueueNDRangeKernel(own, kernel, 1, NULL, &(size_t){WORDS}, NULL, 1, &events[1], &events[2]));
        OK(clFinish(own));
        cl_ulong times[3][4];
        for (int i = 0; i < 3; i++) {
            for (int t = 0; t < 4; t++) {
                times[i][t] =
                    ASK(cl_ulong, clGetEventProfilingInfo, events[i], CL_PROFILING_COMMAND_QUEUED + t);
                assert_true(times[i][t] >= (t ? times[i][t - 1] : 1));
            }
            assert_true(!i || times[i][2] >= times[i - 1][3]);
            OK(clReleaseEvent(events[i]));
        }
        assert_true(times[1][3] > times[1][2]);
        OK(KHR(ReleaseCommandBuffer)(commands));
        OK(clReleaseCommandQueue(own));
    }
    OK(clReleaseMemObject(buffer));
    OK(clReleaseKernel(kernel));
}

TEST(an_update_reaches_only_later_enqueues_of_a_command_buffer) {
    cl_kernel kernel = mixer();
    cl_mem zeros = buffer_of(SIZE, NULL);
    cl_mem buffers[] = {buffer_of(SIZE, NULL), buffer_of(SIZE, NULL)};
    SET_ARGS(kernel, ARG(buffers[0]), ARG(zeros));
    yoke_khr_command_buffer commands = commands_for(queue, YOKE_KHR_COMMAND_BUFFER_MUTABLE);
    yoke_khr_mutable_command command = record_launch(commands, kernel, 64);
    SET_ARGS(kernel, ARG(zeros), ARG(zeros), ARG((cl_uint){99}));
    OK(KHR(FinalizeCommandBuffer)(commands));
    assert_int_equal(ASK(cl_uint, KHR(GetCommandBufferInfo), commands, YOKE_KHR_COMMAND_BUFFER_STATE),
                     YOKE_KHR_COMMAND_BUFFER_STATE_FINALIZED);

    /* The second is refused, so the first is undone. */
    struct yoke_khr_dispatch_config configs[] = {
        {command, 1, .arguments = &(struct yoke_khr_setting){2, 4, &(cl_uint){5}}},
        {command, 1, .arguments = &(struct yoke_khr_setting){2, 8, &(cl_ulong){5}}}};
    assert_int_equal(update(commands, 2, configs), CL_INVALID_ARG_SIZE);
    assert_int_equal(KHR(EnqueueCommandBuffer)(0, NULL, commands, NO_EVENTS), CL_INVALID_OPERATION);
    OK(update(commands, 1, configs));

    cl_event user = CREATE(clCreateUserEvent, context);
    OK(KHR(EnqueueCommandBuffer)(0, NULL, commands, 1, &user, NULL));
    configs[0].arguments = &(struct yoke_khr_setting){0, sizeof(cl_mem), (const void *)&buffers[1]};
    configs[1] =
        (struct yoke_khr_dispatch_config){command, .offset = &(size_t){32}, .global = &(size_t){128}};
    OK(update(commands, 2, configs));
    assert_int_equal(
        ASK(size_t, KHR(GetMutableCommandInfo), command, YOKE_KHR_MUTABLE_DISPATCH_GLOBAL_WORK_SIZE), 128);
    assert_int_equal(
        ASK(size_t, KHR(GetMutableCommandInfo), command, YOKE_KHR_MUTABLE_DISPATCH_LOCAL_WORK_SIZE), 0);
    assert_ptr_equal(ASK(cl_kernel, KHR(GetMutableCommandInfo), command, YOKE_KHR_MUTABLE_DISPATCH_KERNEL),
                     kernel);
    OK(KHR(EnqueueCommandBuffer)(0, NULL, commands, NO_EVENTS));
    OK(KHR(ReleaseCommandBuffer)(commands));
    OK(clSetUserEventStatus(user, CL_COMPLETE));

    cl_uint seen[2][WORDS];
    take_content(buffers[0], SIZE, seen[0]);
    take_content(buffers[1], SIZE, seen[1]);
    for (size_t i = 0; i < WORDS; i++) {
        assert_int_equal(seen[0][i], i < 64 ? 5 : 0);
        assert_int_equal(seen[1][i], i >= 32 && i < 160 ? 5 : 0);
    }
    OK(clReleaseEvent(user));
    OK(clReleaseMemObject(zeros));
    OK(clReleaseKernel(kernel));
}

TEST(command_buffers_refuse_bad_input) {
    ASSERT_REFUSED(CL_INVALID_VALUE, KHR(CreateCommandBuffer), 2, ((cl_command_queue[]){queue, queue}), NULL);
    ASSERT_REFUSED(CL_INVALID_COMMAND_QUEUE, KHR(CreateCommandBuffer), 1, (cl_command_queue *)&context, NULL);
    ASSERT_REFUSED(CL_INVALID_VALUE, KHR(CreateCommandBuffer), 1, &queue,
                   ((cl_properties[]){YOKE_KHR_COMMAND_BUFFER_FLAGS, 4, 0}));
    cl_kernel kernel = build_kernel(SOURCE(kernel void k(local uint * a) { *a = 1; }), "-cl-std=CL3.0");
    cl_mem buffer = buffer_of(SIZE, NULL);
    yoke_khr_command_buffer commands = commands_for(queue, 0);
    const size_t size = 64;
#define LAUNCH(properties, local, ...)                                                                       \
    KHR(CommandNDRangeKernel)(commands, NULL, properties, kernel, 1, NULL, &size, local, __VA_ARGS__)
    assert_int_equal(LAUNCH(NULL, NULL, NO_POINTS), CL_INVALID_KERNEL_ARGS);
    SET_ARGS(kernel, LOCAL(YOKE_GIB));
    assert_int_equal(LAUNCH(NULL, NULL, NO_POINTS), CL_OUT_OF_RESOURCES);
    SET_ARGS(kernel, LOCAL(4));
    assert_int_equal(LAUNCH(NULL, &(size_t){0}, NO_POINTS), CL_INVALID_WORK_GROUP_SIZE);
    assert_int_equal(LAUNCH(((cl_properties[]){YOKE_KHR_MUTABLE_DISPATCH_ASSERTS, 1, 0}), NULL, NO_POINTS),
                     CL_INVALID_VALUE);
    assert_int_equal(LAUNCH(NULL, NULL, 1, &(cl_uint){1}, NULL, NULL), YOKE_KHR_INVALID_SYNC_POINT_WAIT_LIST);
    assert_int_equal(KHR(CommandCopyBuffer)(INTO(commands), buffer, buffer, 0, 4, 8, NO_POINTS),
                     CL_MEM_COPY_OVERLAP);
    assert_int_equal(KHR(CommandBarrierWithWaitList)(commands, queue, NULL, NO_POINTS),
                     CL_INVALID_COMMAND_QUEUE);
    assert_int_equal(
        KHR(CommandSVMMemcpy)(INTO((yoke_khr_command_buffer)queue), &buffer, &size, 4, NO_POINTS),
        YOKE_KHR_INVALID_COMMAND_BUFFER);
    assert_int_equal(KHR(EnqueueCommandBuffer)(0, NULL, commands, NO_EVENTS), CL_INVALID_OPERATION);
    yoke_khr_mutable_command fixed = record_launch(commands, kernel, size);
    OK(KHR(FinalizeCommandBuffer)(commands));
    assert_int_equal(KHR(FinalizeCommandBuffer)(commands), CL_INVALID_OPERATION);
    assert_int_equal(LAUNCH(NULL, NULL, NO_POINTS), CL_INVALID_OPERATION);
    assert_int_equal(KHR(EnqueueCommandBuffer)(1, NULL, commands, NO_EVENTS), CL_INVALID_VALUE);
#define UPDATE(...) update(commands, 1, &(struct yoke_khr_dispatch_config){__VA_ARGS__})
    assert_int_equal(UPDATE(.command = fixed), CL_INVALID_OPERATION);

    yoke_khr_command_buffer other = commands;
    commands = commands_for(queue, YOKE_KHR_COMMAND_BUFFER_MUTABLE);
    const cl_properties fields[] = {
        YOKE_KHR_MUTABLE_DISPATCH_UPDATABLE_FIELDS,
        YOKE_KHR_MUTABLE_DISPATCH_LOCAL_SIZE | YOKE_KHR_MUTABLE_DISPATCH_ARGUMENTS, 0};
    yoke_khr_mutable_command command = NULL;
    OK(LAUNCH(fields, &size, 0, NULL, NULL, &command));
    assert_int_equal(UPDATE(.command = command), CL_INVALID_OPERATION);
    OK(KHR(FinalizeCommandBuffer)(commands));
    assert_int_equal(UPDATE(.command = fixed), YOKE_KHR_INVALID_MUTABLE_COMMAND);
    assert_int_equal(UPDATE(command, .global = &size), CL_INVALID_OPERATION);
    assert_int_equal(UPDATE(command, .dimensions = 2), CL_INVALID_OPERATION);
    assert_int_equal(UPDATE(command, .local = &(size_t){48}), CL_INVALID_OPERATION);
    assert_int_equal(UPDATE(command, .argument_count = 1), CL_INVALID_VALUE);
    assert_int_equal(UPDATE(command, 1, .arguments = &(struct yoke_khr_setting){0, YOKE_GIB, NULL}),
                     CL_OUT_OF_RESOURCES);
    OK(UPDATE(command, .local = &(size_t){32}));
    OK(KHR(ReleaseCommandBuffer)(commands));
    OK(KHR(ReleaseCommandBuffer)(other));
    OK(clReleaseMemObject(buffer));
    OK(clReleaseKernel(kernel));
}

static void note_end(cl_mem gone, void *has_ended) {
    (void)gone;
    *(_Atomic bool *)has_ended = true;
}

TEST(a_command_buffer_keeps_its_objects_and_lets_them_go) {
    cl_command_queue own = queue_with(0);
    cl_kernel kernel = mixer();
    cl_mem result = buffer_of(SIZE, NULL);
    cl_mem buffers[] = {buffer_of(SIZE, NULL), buffer_of(SIZE, NULL)}; /* An argument, and a copy's source. */
    static _Atomic bool has_ended[2];
    SET_ARGS(kernel, ARG(result), ARG(buffers[0]), ARG((cl_uint){2}));
    yoke_khr_command_buffer commands = commands_for(own, 0);
    record_launch(commands, kernel, WORDS);
    OK(KHR(CommandCopyBuffer)(INTO(commands), buffers[1], result, 0, 0, 4, NO_POINTS));
    OK(KHR(FinalizeCommandBuffer)(commands));
    for (int i = 0; i < 2; i++) {
        OK(clSetMemObjectDestructorCallback(buffers[i], note_end, (void *)&has_ended[i]));
        OK(clReleaseMemObject(buffers[i]));
    }
    OK(clReleaseKernel(kernel));
    OK(clReleaseCommandQueue(own));
    cl_event user = CREATE(clCreateUserEvent, context);
    cl_event event = NULL;
    OK(KHR(EnqueueCommandBuffer)(0, NULL, commands, 1, &user, NULL));
    OK(KHR(EnqueueCommandBuffer)(0, NULL, commands, 0, NULL, &event));
    OK(KHR(ReleaseCommandBuffer)(commands));
    assert_false(has_ended[0] || has_ended[1]);
    OK(clSetUserEventStatus(user, CL_COMPLETE));
    OK(clWaitForEvents(1, &event));
    assert_true(has_ended[0] && has_ended[1]);
    assert_int_equal(word_at(result, 0), 0);
    assert_int_equal(word_at(result, 1), 8);
    OK(clReleaseEvent(user));
    OK(clReleaseEvent(event));
    OK(clReleaseMemObject(result));
}

enum { ROUNDS = 30, LAUNCHES = 256 };

struct rival {
    pthread_t thread;
    yoke_khr_command_buffer commands;
    yoke_khr_mutable_command command;
    cl_int status;
};

static _Atomic int rival_count;

static void *compete(void *argument) {
    struct rival *own = argument;
    struct yoke_khr_dispatch_config same = {own->command, .global = &(size_t){1}};
    for (int round = 0; round < ROUNDS; round++) {
        own->status |= update(own->commands, 1, &same);
        own->status |= KHR(EnqueueCommandBuffer)(0, NULL, own->commands, NO_EVENTS);
    }
    rival_count--;
    return NULL;
}

/* Each launch counts itself only if the one before it in the buffer was the last to touch the word. */
TEST(no_command_of_another_thread_lands_inside_a_command_buffer) {
    cl_kernel kernel = build_kernel(SOURCE(kernel void k(global uint * a, uint turn) {
                                        a[1] += !turn || a[0] == turn;
                                        a[0] = turn + 1;
                                    }),
                                    NULL);
    cl_mem buffer = buffer_of(8, NULL);
    struct rival rivals[2] = {{.commands = commands_for(queue, YOKE_KHR_COMMAND_BUFFER_MUTABLE)}};
    for (cl_uint turn = 0; turn < LAUNCHES; turn++) {
        SET_ARGS(kernel, ARG(buffer), ARG(turn));
        rivals[0].command = record_launch(rivals[0].commands, kernel, 1);
    }
    OK(KHR(FinalizeCommandBuffer)(rivals[0].commands));
    rivals[1] = rivals[0];
    /* While nothing can run, the threads spend their time adding commands. */
    cl_event user = CREATE(clCreateUserEvent, context);
    OK(clEnqueueMarkerWithWaitList(queue, 1, &user, NULL));
    rival_count = 2;
    for (int i = 0; i < 2; i++)
        assert_int_equal(pthread_create(&rivals[i].thread, NULL, compete, &rivals[i]), 0);
    for (; rival_count; usleep(10))
        OK(clEnqueueFillBuffer(queue, buffer, &(cl_uint){0}, 4, 0, 4, NO_EVENTS));
    for (int i = 0; i < 2; i++)
        pthread_join(rivals[i].thread, NULL);
    OK(clSetUserEventStatus(user, CL_COMPLETE));
    OK(clReleaseEvent(user));
    OK(rivals[0].status | rivals[1].status);
    assert_int_equal(word_at(buffer, 1), 2 * ROUNDS * LAUNCHES);
    OK(KHR(ReleaseCommandBuffer)(rivals[0].commands));
    OK(clReleaseMemObject(buffer));
    OK(clReleaseKernel(kernel));
}

SUITE(command_buffers, CASE(a_command_buffer_does_what_its_commands_do),
      CASE(a_command_buffer_takes_images_shared_memory_and_printf),
      CASE(a_failed_wait_keeps_all_of_a_command_buffer_from_running),
      CASE(an_empty_command_buffer_waits_like_a_marker), CASE(a_command_buffers_times_span_its_commands),
      CASE(an_update_reaches_only_later_enqueues_of_a_command_buffer), CASE(command_buffers_refuse_bad_input),
      CASE(a_command_buffer_keeps_its_objects_and_lets_them_go),
      CASE(no_command_of_another_thread_lands_inside_a_command_buffer))
