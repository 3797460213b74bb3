/* Programs whose launches repeat. test_sequences.py runs them with fusion, replay and tiling, and without;
 * test_several_gpus.py on several members. */
#include <stdio.h>
#include <unistd.h>

#include "tests/api/fixture.h"

enum { SIDE = 64, WORDS = SIDE * SIDE, SLACK = 256, BUFFERS = 5, GROUP = 32, LONGEST = 6, ROUNDS = 7 };

/* Each takes (out, a, b, n, c). The first ones are over n items, the next over a quarter of that, and the
 * last over a square. */
static const char source[] =
    "#define K(name) kernel void name(global uint *out, global const uint *a, global const uint *b, int n, "
    "uint c)\n"
    "#define ITEM int i = get_global_id(0); if (i >= n) return;\n"
    "#define STRIDE(type) for (type i = get_global_id(0); i < n; i += get_global_size(0))\n"
    "#define CELL int x = get_global_id(0), y = get_global_id(1), w = get_global_size(0), i = y * w + x;\n"
    "#define REAL(word) (float)((word) % 1000 + 1)\n"
    "K(add) { ITEM out[i] = a[i] + 3 * b[i] + c; }\n"
    "K(update) { ITEM out[i] ^= a[i] >> 1; }\n"
    "K(sometimes) { ITEM if (a[i] & 1) out[i] = b[i]; }\n"
    "K(set) { ITEM out[i] = 6; }\n"
    "K(divide) { ITEM out[i] = as_uint(REAL(b[i]) / REAL(a[i]) + sqrt(REAL(a[i]))); }\n"
    "K(bytes) { ITEM ((global uchar *)out)[4 * i + 1] = ((global const uchar *)a)[4 * i + 2]; }\n"
    "K(shift) { ITEM out[i] = a[i + 1] + c; }\n"
    "K(mirror) { ITEM out[i] = a[n - 1 - i]; }\n"
    "K(tally) { ITEM atomic_add(out + a[i] % 16, b[i]); }\n"
    "K(sum) { local uint part[32]; int i = get_global_id(0), l = get_local_id(0);\n"
    "  part[l] = i < n ? a[i] : 0;\n"
    "  for (int half_ = 16; half_; half_ /= 2) { barrier(CLK_LOCAL_MEM_FENCE); if (l < half_) part[l] += "
    "part[l + half_]; }\n"
    "  if (!l) out[get_group_id(0)] = part[0]; }\n"
    "K(add_strided) { STRIDE(long) out[i] = a[i] - b[i] + c; }\n"
    "K(update_strided) { STRIDE(uint) if (a[i] & 2) out[i] += a[i]; }\n"
    "K(running_strided) { uint total = c; STRIDE(int) out[i] = total += a[i]; }\n"
    "K(sum_strided) { uint total = 0; STRIDE(int) total += a[i] * b[i]; out[get_global_id(0)] = total; }\n"
    "K(four) { int i = 4 * get_global_id(0); for (int j = i; j < i + 4; j++) out[j] = a[j ^ 1] + b[j]; }\n"
    "K(cells) { CELL out[i] = a[i] * 5 + b[i]; }\n"
    "K(clamped) { CELL out[i] = a[max(y - 2, 0) * w + x] + a[min(y + 3, w - 1) * w + x] * 3 + b[i]; }\n"
    "K(inner) { CELL if (y > 0 && y < w - 1) out[i] += a[i - w] ^ a[i + w]; else out[x + (y ? w * w - w : "
    "0)] = c; }\n"
    "K(wrapped) { CELL out[i] = a[(y + w - 1) % w * w + x] + 1; }\n"
    "K(transposed) { CELL out[i] = a[x * w + y] + b[x]; }\n";

enum shape { ITEMS, QUARTER, SQUARE };

static struct recipe {
    const char *name;
    enum shape shape;
    bool works_in_place; /* Its output may be one of its inputs. */
    cl_kernel kernel;
} recipes[] = {{"add", ITEMS, true, NULL},
               {"update", ITEMS, true, NULL},
               {"sometimes", ITEMS, true, NULL},
               {"set", ITEMS, true, NULL},
               {"divide", ITEMS, true, NULL},
               {"bytes", ITEMS, true, NULL},
               {.name = "shift"},
               {.name = "mirror"},
               {.name = "tally"},
               {.name = "sum"},
               {"add_strided", QUARTER, true, NULL},
               {"update_strided", QUARTER, true, NULL},
               {"running_strided", QUARTER, true, NULL},
               {"sum_strided", QUARTER, false, NULL},
               {"four", QUARTER, false, NULL},
               {"cells", SQUARE, true, NULL},
               {"clamped", SQUARE, false, NULL},
               {"inner", SQUARE, false, NULL},
               {"wrapped", SQUARE, false, NULL},
               {"transposed", SQUARE, false, NULL}};

static void build(void) {
    cl_program program = program_from(source);
    if (clBuildProgram(program, 0, NULL, NULL, NULL, NULL) != CL_SUCCESS)
        fail_msg("%s", build_log(program));
    for (struct recipe *recipe = recipes; recipe < recipes + YOKE_COUNT(recipes); recipe++)
        recipe->kernel = CREATE(clCreateKernel, program, recipe->name);
    OK(clReleaseProgram(program));
}

static const struct recipe *recipe_named(const char *name) {
    const struct recipe *recipe = recipes;
    while (strcmp(recipe->name, name) != 0)
        recipe++;
    return recipe;
}

struct call {
    const struct recipe *recipe;
    cl_mem out, a, b;
    cl_int n;
    cl_uint c;
    cl_event after; /* May be NULL. */
};

static cl_event enqueue(struct call call) {
    SET_ARGS(call.recipe->kernel, ARG(call.out), ARG(call.a), ARG(call.b), ARG(call.n), ARG(call.c));
    static const size_t global[][2] = {{WORDS}, {WORDS / 4}, {SIDE, SIDE}};
    static const size_t local[][2] = {{GROUP}, {GROUP}, {GROUP, 2}};
    cl_event event = NULL;
    enum shape shape = call.recipe->shape;
    OK(clEnqueueNDRangeKernel(queue, call.recipe->kernel, shape == SQUARE ? 2 : 1, NULL, global[shape],
                              local[shape], call.after != NULL, call.after ? &call.after : NULL, &event));
    return event;
}

static cl_mem random_buffer(uint64_t *seed) {
    cl_uint words[WORDS + SLACK];
    for (size_t i = 0; i < YOKE_COUNT(words); i++)
        words[i] = (cl_uint)yoke_random(seed);
    return buffer_of(sizeof words, words);
}

static uint64_t digest_of(cl_mem buffer, uint64_t digest) {
    cl_uint words[WORDS + SLACK];
    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof words, words, NO_EVENTS));
    for (size_t i = 0; i < YOKE_COUNT(words); i++)
        digest = (digest ^ words[i]) * 0x100000001b3;
    return digest;
}

struct step {
    const struct recipe *recipe;
    size_t out, a, b;
    cl_int n;
    size_t view;   /* If not 0, `a` is a sub-buffer from this word on. */
    bool is_fresh; /* Its output is a new buffer, in the place of the old one. */
    bool drops;    /* `a` is then replaced too, unread. */
};

/* Most steps have the run's shape and read the last one's result, so that many runs can be fused. */
static struct step any_step(uint64_t *seed, enum shape shape, size_t last_out) {
    struct step step = {.n = WORDS - 5 - (random_below(seed, 12) ? 0 : 700)};
    do
        step.recipe = &recipes[random_below(seed, YOKE_COUNT(recipes))];
    while ((step.recipe->shape != shape && random_below(seed, 40)) ||
           (!step.recipe->works_in_place && shape != SQUARE && random_below(seed, 2)));
    step.a = random_below(seed, 4) ? last_out : random_below(seed, BUFFERS);
    step.b = random_below(seed, BUFFERS);
    step.view = random_below(seed, 12) ? 0 : SLACK / 2;
    do
        step.out = random_below(seed, BUFFERS);
    while ((!step.recipe->works_in_place || step.view) && (step.out == step.a || step.out == step.b));
    step.is_fresh = step.out != step.a && step.out != step.b && !random_below(seed, 2);
    step.drops = step.a != step.out && !random_below(seed, 3);
    return step;
}

static void renew(cl_mem *buffer, cl_mem fresh) {
    OK(clReleaseMemObject(*buffer));
    *buffer = fresh;
}

static cl_event take_step(const struct step *step, cl_mem *buffers, cl_mem spare, cl_uint c, cl_event after) {
    if (step->is_fresh)
        renew(&buffers[step->out], buffer_of(4UL * (WORDS + SLACK), NULL));
    cl_mem view = step->view ? CREATE(clCreateSubBuffer, buffers[step->a], 0, CL_BUFFER_CREATE_TYPE_REGION,
                                      (&(cl_buffer_region){4 * step->view, 4UL * (WORDS + 1)}))
                             : NULL;
    cl_event event = enqueue((struct call){step->recipe, buffers[step->out], view ? view : buffers[step->a],
                                           buffers[step->b], step->n, c, after});
    if (view)
        OK(clReleaseMemObject(view));
    if (step->drops)
        renew(&buffers[step->a], spare);
    return event;
}

/* Buffers swap roles in some runs. Late rounds have a step that differs, a read, or a user event in the
 * middle. */
static uint64_t repeat_any_run(uint64_t seed) {
    cl_mem buffers[BUFFERS];
    for (size_t i = 0; i < BUFFERS; i++)
        buffers[i] = random_buffer(&seed);
    struct step steps[LONGEST];
    size_t length = 2 + random_below(&seed, LONGEST - 1);
    enum shape shape = (enum shape)random_below(&seed, 3);
    for (size_t i = 0; i < length; i++)
        steps[i] = any_step(&seed, shape, i ? steps[i - 1].out : 0);
    bool swaps = random_below(&seed, 2);
    bool waits = random_below(&seed, 2);
    uint64_t digest = 0;
    for (cl_uint round = 0; round < ROUNDS; round++) {
        uint64_t upset = round > 3 ? random_below(&seed, 4) : 0;
        size_t middle = random_below(&seed, length);
        cl_event gate = upset == 1 ? CREATE(clCreateUserEvent, context) : NULL;
        cl_event last = NULL;
        for (size_t i = 0; i < length; i++) {
            struct step step = upset == 2 && i == middle ? any_step(&seed, shape, 0) : steps[i];
            if (upset == 3 && i == middle)
                digest = digest_of(buffers[step.a], digest);
            cl_event event = take_step(&step, buffers, step.drops ? random_buffer(&seed) : NULL, round,
                                       gate && i == middle ? gate : last);
            OK(last ? clReleaseEvent(last) : CL_SUCCESS);
            last = event;
        }
        if (gate)
            OK(clSetUserEventStatus(gate, CL_COMPLETE) | clReleaseEvent(gate));
        OK(waits ? clWaitForEvents(1, &last) : clFlush(queue));
        OK(clReleaseEvent(last));
        cl_mem first = buffers[0];
        buffers[0] = buffers[swaps];
        buffers[swaps] = first;
        for (size_t i = 0; round % 2 == 0 && i < BUFFERS; i++)
            digest = digest_of(buffers[i], digest);
    }
    for (size_t i = 0; i < BUFFERS; i++)
        OK(clReleaseMemObject(buffers[i]));
    return digest;
}

static void random_runs(void) {
    build();
    uint64_t first = getenv("TEST_SEED") ? strtoull(getenv("TEST_SEED"), NULL, 10) : 0;
    for (uint64_t seed = first; seed < first + 150; seed++)
        printf("%llu: %016llx\n", (unsigned long long)seed, (unsigned long long)repeat_any_run(seed));
}

/* Runs two kernels, the first after `after`, which may be NULL. Gives both events. */
static void enqueue_pair(cl_mem in, cl_mem out, cl_uint c, cl_event after, cl_event out_events[2]) {
    cl_mem between = buffer_of(4UL * WORDS, NULL);
    out_events[0] = enqueue((struct call){recipe_named("add"), between, in, in, WORDS, c, NULL});
    out_events[1] = enqueue((struct call){recipe_named("add"), out, between, between, WORDS, 0, after});
    OK(clReleaseMemObject(between));
}

static void CL_CALLBACK note_call(cl_event event, cl_int status, void *flag) {
    (void)event;
    *(_Atomic cl_int *)flag = status;
}

static cl_int status_of(cl_event event) {
    return ASK(cl_int, clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS);
}

/* A program that never flushes sees its launches end, however it looks. */
static void unflushed(void) {
    enum { POLLING, CALLBACK, OTHER_QUEUE, FIRST_EVENT, MEMORY, WAYS };
    build();
    static _Atomic cl_uint results[WORDS];
    cl_mem in = buffer_of(4UL * WORDS, NULL);
    cl_mem out = CREATE(clCreateBuffer, context, CL_MEM_USE_HOST_PTR, sizeof results, (void *)results);
    cl_command_queue other = CREATE(clCreateCommandQueue, context, device, 0);
    for (cl_uint round = 1; round <= 6 * WAYS; round++) {
        cl_event events[2];
        enqueue_pair(in, out, round, NULL, events);
        _Atomic cl_int told = 1;
        switch (round % 2 ? WAYS : round / 2 % WAYS) {
        case POLLING:
            while (status_of(events[1]) > CL_COMPLETE)
                usleep(10);
            break;
        case CALLBACK:
            OK(clSetEventCallback(events[1], CL_COMPLETE, note_call, (void *)&told));
            while (told != CL_COMPLETE)
                usleep(10);
            break;
        case OTHER_QUEUE:
            OK(clEnqueueMarkerWithWaitList(other, 1, &events[1], NULL) | clFinish(other));
            break;
        case FIRST_EVENT: OK(clWaitForEvents(1, &events[0])); break;
        case MEMORY:
            while (results[WORDS - 1] != 4 * round)
                usleep(10);
            break;
        default: break;
        }
        OK(clFinish(queue));
        assert_true(status_of(events[0]) == CL_COMPLETE && results[0] == 4 * round);
        OK(clReleaseEvent(events[0]) | clReleaseEvent(events[1]));
    }
}

/* Of two launches that are usually fused, only the one that waits for a failed command fails. */
static void failed_predecessor(void) {
    build();
    cl_mem in = buffer_of(4UL * WORDS, NULL);
    cl_mem out = buffer_of(4UL * WORDS, NULL);
    cl_event events[2];
    for (cl_uint round = 1; round <= 4; round++) {
        enqueue_pair(in, out, round, NULL, events);
        OK(clFinish(queue) | clReleaseEvent(events[0]) | clReleaseEvent(events[1]));
    }
    cl_event gate = CREATE(clCreateUserEvent, context);
    cl_event marker = NULL;
    OK(clEnqueueMarkerWithWaitList(queue, 1, &gate, &marker));
    enqueue_pair(in, out, 9, marker, events);
    OK(clFlush(queue) | clSetUserEventStatus(gate, -1) | clFinish(queue));
    assert_true(status_of(events[0]) == CL_COMPLETE && status_of(events[1]) < 0);
    cl_uint words[WORDS];
    take_content(out, sizeof words, words);
    assert_int_equal(words[0], 16);
}

/* Passes results through a new buffer each time, and through one that the program then reads. */
static void temporaries(void) {
    build();
    cl_mem in = buffer_of(4UL * WORDS, NULL);
    cl_mem out = buffer_of(4UL * WORDS, NULL);
    cl_event events[2];
    cl_uint words[WORDS];
    for (cl_uint round = 1; round <= 40; round++) {
        enqueue_pair(in, out, round, NULL, events);
        OK(clFinish(queue) | clReleaseEvent(events[0]) | clReleaseEvent(events[1]));
    }
    cl_mem kept = buffer_of(sizeof words, NULL);
    OK(clReleaseEvent(enqueue((struct call){recipe_named("add"), kept, in, in, WORDS, 7, NULL})));
    OK(clReleaseEvent(enqueue((struct call){recipe_named("add"), out, kept, kept, WORDS, 0, NULL})));
    take_content(kept, sizeof words, words);
    assert_int_equal(words[WORDS - 1], 7);
}

/* With the one kernel that the fake driver can run: brief launches on buffers in turn, whose range moves in
 * the second half. */
static void brief_steps(void) {
    enum { STEPS = 6000, TURNS = 3 };
    cl_kernel kernel = build_kernel(SOURCE(kernel void k(global uint * a) { a[get_global_id(0)]++; }), NULL);
    static cl_uint model[TURNS][STEPS + GROUP];
    cl_mem buffers[TURNS];
    for (size_t i = 0; i < TURNS; i++)
        buffers[i] = buffer_of(sizeof *model, model[i]);
    for (size_t step = 0; step < STEPS; step++) {
        size_t first = step < STEPS / 2 ? 0 : step;
        SET_ARGS(kernel, ARG(buffers[step % TURNS]));
        OK(clEnqueueNDRangeKernel(queue, kernel, 1, &first, (size_t[]){GROUP}, (size_t[]){GROUP}, NO_EVENTS));
        for (size_t i = first; i < first + GROUP; i++)
            model[step % TURNS][i]++;
    }
    cl_int status = clFinish(queue);
    for (size_t i = 0; status == CL_SUCCESS && i < TURNS; i++) {
        static cl_uint seen[STEPS + GROUP];
        take_content(buffers[i], sizeof seen, seen);
        assert_memory_equal(seen, model[i], sizeof seen);
    }
    OK(clReleaseKernel(kernel));
    puts(status == CL_SUCCESS ? "right" : "refused");
}

/* Each launch is on a range that has moved, so each part needs words of its neighbour's. */
static void shifting_steps(void) {
    enum { STEPS = 300, ITEMS_IN_ALL = 1 << 14 };
    cl_kernel kernel = build_kernel(SOURCE(kernel void k(global uint * a) { a[get_global_id(0)]++; }), NULL);
    static cl_uint model[ITEMS_IN_ALL + GROUP], seen[ITEMS_IN_ALL + GROUP];
    cl_mem buffer = buffer_of(sizeof model, model);
    SET_ARGS(kernel, ARG(buffer));
    for (int round = 0; round < 2; round++) {
        memset(model, 0, sizeof model);
        OK(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, sizeof model, model, NO_EVENTS));
        for (size_t step = 0; step < STEPS; step++) {
            size_t first = step % 2 * GROUP;
            OK(clEnqueueNDRangeKernel(queue, kernel, 1, &first, (size_t[]){ITEMS_IN_ALL}, (size_t[]){GROUP},
                                      NO_EVENTS));
            for (size_t i = first; i < first + ITEMS_IN_ALL; i++)
                model[i]++;
        }
        bool has_failed = clFinish(queue) != CL_SUCCESS;
        /* Whatever can still be read is right. */
        for (size_t at = 0; at < ITEMS_IN_ALL; at += SLACK)
            if (clEnqueueReadBuffer(queue, buffer, CL_TRUE, 4 * at, 4UL * SLACK, seen, NO_EVENTS) ==
                CL_SUCCESS)
                assert_memory_equal(seen, model + at, 4UL * SLACK);
            else
                assert_true(has_failed);
        puts(has_failed ? "failed" : "right");
    }
}

/* Launches over a range alternate with some over a part of it. A GPU then needs words of several others. */
static void regrouping_steps(void) {
    enum { STEPS = 100, ITEMS_IN_ALL = 1 << 14 };
    cl_kernel kernel = build_kernel(SOURCE(kernel void k(global uint * a) { a[get_global_id(0)]++; }), NULL);
    static cl_uint model[ITEMS_IN_ALL], seen[ITEMS_IN_ALL];
    cl_mem buffer = buffer_of(sizeof model, model);
    SET_ARGS(kernel, ARG(buffer));
    for (size_t step = 0; step < STEPS; step++) {
        size_t count = step % 2 ? ITEMS_IN_ALL / 4 : ITEMS_IN_ALL;
        OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &count, (size_t[]){GROUP}, NO_EVENTS));
        for (size_t i = 0; i < count; i++)
            model[i]++;
    }
    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof seen, seen, NO_EVENTS));
    assert_memory_equal(seen, model, sizeof model);
}

/* Each work-item might write a little further on, so neighbouring parts are merged. */
static void overlapping_steps(void) {
    enum { STEPS = 300, ITEMS_IN_ALL = 1 << 14, REACH = 16 };
    cl_kernel kernel = build_kernel(SOURCE(kernel void k(global uint * a, global const uint *zeros) {
                                        a[get_global_id(0) + zeros[get_global_id(0)] % 17]++;
                                    }),
                                    NULL);
    static cl_uint words[ITEMS_IN_ALL + REACH];
    cl_mem buffer = buffer_of(sizeof words, words);
    cl_mem zeros = buffer_of(sizeof words, words);
    SET_ARGS(kernel, ARG(buffer), ARG(zeros));
    for (size_t step = 0; step < STEPS; step++)
        OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, (size_t[]){ITEMS_IN_ALL}, (size_t[]){GROUP},
                                  NO_EVENTS));
    cl_int status = clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof words, words, NO_EVENTS);
    for (size_t i = 0; status == CL_SUCCESS && i < YOKE_COUNT(words); i++)
        assert_int_equal(words[i], i < ITEMS_IN_ALL ? STEPS : 0);
    puts(status == CL_SUCCESS ? "right" : "failed");
}

/* All are enqueued before the first can run. */
static void gated_steps(void) {
    enum { STEPS = 300, ITEMS_IN_ALL = 1 << 22 };
    cl_kernel kernel = build_kernel(SOURCE(kernel void k(global uint * a) { a[get_global_id(0)]++; }), NULL);
    cl_mem buffer = buffer_of(sizeof(cl_uint[ITEMS_IN_ALL]), NULL);
    cl_event gate = CREATE(clCreateUserEvent, context);
    SET_ARGS(kernel, ARG(buffer));
    OK(clEnqueueBarrierWithWaitList(queue, 1, &gate, NULL));
    for (int step = 0; step < STEPS; step++)
        launch(kernel, ITEMS_IN_ALL, GROUP);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    cl_uint last = 0;
    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 4UL * (ITEMS_IN_ALL - 1), 4, &last, NO_EVENTS));
    assert_int_equal(last, STEPS);
}

/* By its loop, it would take seconds. The fake driver only adds one. */
static void long_launch(void) {
    cl_kernel kernel = build_kernel(SOURCE(kernel void k(global uint * a) {
                                        uint x = a[get_global_id(0)];
                                        for (int i = 0; i < 100000; i++)
                                            x = x * x + 1;
                                        a[get_global_id(0)] = x;
                                    }),
                                    NULL);
    cl_mem buffer = buffer_of(4 << 20, NULL);
    SET_ARGS(kernel, ARG(buffer));
    launch(kernel, 1 << 20, GROUP);
    OK(clFinish(queue));
}

/* A grid that wraps round, as one range of cells, stepped in place: odd and even steps use its two halves in
 * turn. */
static void wrapped_steps(void) {
    enum { PLANE = 2048, PLANES = 50, CELLS = PLANE * PLANES };
    cl_kernel kernel =
        build_kernel(SOURCE(kernel void k(global uint * a, uint plane, uint planes, ulong step) {
                         uint n = get_global_id(0), z = n / plane, cells = plane * planes;
                         uint near[2] = {n, n % plane + (z + 1) % planes * plane}, sum = 1;
                         for (uint i = 0; i < 2; i++)
                             sum = 3 * sum + a[(step + i) % 2 * cells + near[i]];
                         for (uint i = 0; i < 2; i++)
                             a[(step + i) % 2 * cells + near[i]] += sum >> i;
                     }),
                     NULL);
    static cl_uint words[2 * CELLS];
    for (cl_uint i = 0; i < 2 * CELLS; i++)
        words[i] = i;
    cl_mem buffer = buffer_of(sizeof words, words);
    for (cl_ulong step = 0; step < 40; step++) {
        SET_ARGS(kernel, ARG(buffer), ARG((cl_uint){PLANE}), ARG((cl_uint){PLANES}), ARG(step));
        launch(kernel, CELLS, GROUP);
    }
    take_content(buffer, sizeof words, words);
    cl_uint digest = 0;
    for (size_t i = 0; i < YOKE_COUNT(words); i++)
        digest = 31 * digest + words[i];
    printf("%x\n", digest);
}

int main(int count, char **words) {
    open_device();
    return run_scenario(count, words,
                        (const struct scenario[]){SCENARIO(random_runs),
                                                  SCENARIO(unflushed),
                                                  SCENARIO(failed_predecessor),
                                                  SCENARIO(temporaries),
                                                  SCENARIO(brief_steps),
                                                  SCENARIO(shifting_steps),
                                                  SCENARIO(regrouping_steps),
                                                  SCENARIO(overlapping_steps),
                                                  SCENARIO(gated_steps),
                                                  SCENARIO(long_launch),
                                                  SCENARIO(wrapped_steps),
                                                  {0}});
}
