/* Runs each generated kernel on the device, and as host C with a coroutine for each work-item. With
 * TEST_SPIRV set, the device gets it as SPIR-V. */
#include <stdio.h>
#include <ucontext.h>

#include "tests/api/fixture.h"
#include "tests/generated/host.h"

enum { LARGEST_GROUP = 128, MOST_ITEMS = 1024, STACK_SIZE = 64 << 10 };

static const struct shape {
    size_t global[2], local[2];
    uint32_t n;
} shapes[] = {{{512, 1}, {128, 1}, 500}, {{63, 6}, {21, 2}, 7}, {{96, 4}, {16, 4}, 64}};

static const struct shape *shape;
static const struct generated_kernel *running;
static uint32_t in[INPUTS];
static uint32_t expected[MOST_ITEMS * OUTPUTS];
static size_t group[2];
static size_t item; /* Within the group. */
static ucontext_t scheduler, items[LARGEST_GROUP];
static bool has_finished[LARGEST_GROUP];

size_t get_local_size(unsigned dimension) {
    return shape->local[dimension];
}

size_t get_global_size(unsigned dimension) {
    return shape->global[dimension];
}

size_t get_group_id(unsigned dimension) {
    return group[dimension];
}

size_t get_local_id(unsigned dimension) {
    return dimension ? item / shape->local[0] : item % shape->local[0];
}

size_t get_global_id(unsigned dimension) {
    return group[dimension] * shape->local[dimension] + get_local_id(dimension);
}

void barrier(int flags) {
    (void)flags;
    swapcontext(&items[item], &scheduler);
}

static void run_item(void) {
    static uint32_t shared[LARGEST_GROUP];
    running->run(expected, in, shared, shape->n);
    has_finished[item] = true;
}

static void run_group_on_host(void) {
    static char stacks[LARGEST_GROUP][STACK_SIZE];
    size_t count = shape->local[0] * shape->local[1];
    for (item = 0; item < count; item++) {
        getcontext(&items[item]);
        items[item].uc_stack = (stack_t){.ss_sp = stacks[item], .ss_size = STACK_SIZE};
        items[item].uc_link = &scheduler;
        makecontext(&items[item], run_item, 0);
        has_finished[item] = false;
    }
    while (memchr(has_finished, false, count))
        for (item = 0; item < count; item++)
            if (!has_finished[item])
                swapcontext(&scheduler, &items[item]);
}

static cl_kernel build_module(void) {
    cl_program program = CREATE(clCreateProgramWithIL, context, running->module, running->module_size);
    if (clBuildProgram(program, 0, NULL, NULL, NULL, NULL) != CL_SUCCESS)
        fail_msg("seed %u: %s", running->seed, build_log(program));
    return kernel_of(program);
}

static void compare(void **state) {
    running = *state;
    cl_kernel kernel = getenv("TEST_SPIRV") ? build_module() : build_kernel(running->source, "-w");
    for (shape = shapes; shape < shapes + YOKE_COUNT(shapes); shape++) {
        static uint32_t seen[YOKE_COUNT(expected)];
        memset(expected, 0x5a, sizeof expected);
        cl_mem out = buffer_of(sizeof expected, expected);
        cl_mem input = buffer_of(sizeof in, in);
        SET_ARGS(kernel, ARG(out), ARG(input), LOCAL(LARGEST_GROUP * sizeof(uint32_t)), ARG(shape->n));
        OK(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, shape->global, shape->local, NO_EVENTS));
        take_content(out, sizeof seen, seen);
        OK(clReleaseMemObject(input));
        for (group[1] = 0; group[1] < shape->global[1] / shape->local[1]; group[1]++)
            for (group[0] = 0; group[0] < shape->global[0] / shape->local[0]; group[0]++)
                run_group_on_host();
        for (size_t i = 0; i < YOKE_COUNT(seen); i++)
            if (seen[i] != expected[i])
                fail_msg("seed %u, shape %td: word %zu is %#x, not %#x", running->seed, shape - shapes, i,
                         seen[i], expected[i]);
    }
    OK(clReleaseKernel(kernel));
}

/* generated [PART PARTS]: the host takes long over its own results, so the kernels can be shared out. */
int main(int count, char **words) {
    size_t part = count == 3 ? strtoul(words[1], NULL, 10) : 0;
    size_t parts = count == 3 ? strtoul(words[2], NULL, 10) : 1;
    size_t taken = 0;
    open_device();
    uint64_t seed = 6;
    for (size_t i = 0; i < INPUTS; i++)
        in[i] = (uint32_t)yoke_random(&seed) >> random_below(&seed, 32);
    struct CMUnitTest *tests = calloc(generated_kernel_count, sizeof *tests);
    for (size_t i = part; tests && i < generated_kernel_count; i += parts)
        tests[taken++] =
            (struct CMUnitTest){"generated kernel", compare, .initial_state = (void *)&generated_kernels[i]};
    int failures = tests ? _cmocka_run_group_tests("generated", tests, taken, NULL, NULL) : 1;
    free(tests);
    return failures != 0;
}
