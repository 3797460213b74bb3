/* Runs of kernels that a program queues without waiting: time steps, and an array expression. */
#include <stdlib.h>
#include <string.h>

#include "bench/harness/instance.h"
#include "bench/workloads/catalogue.h"

static void step_on_host(float *h, float *u, float *v, size_t n, int step) {
#pragma omp parallel for if (n > 1024)
    for (size_t y = 0; y < n; y++)
        for (size_t x = 0, i = y * n; x < n; x++, i++) {
            u[i] -= x ? 0.25f * (h[i] - h[i - 1]) : 0;
            v[i] = y ? v[i] - 0.25f * (h[i] - h[i - n]) : (float)(step % 16 - 8) / 64;
        }
#pragma omp parallel for if (n > 1024)
    for (size_t y = 0; y < n; y++)
        for (size_t x = 0, i = y * n; x < n; x++, i++)
            h[i] -= 0.5f * ((u[i + (x + 1 < n)] - u[i]) + (v[y + 1 < n ? i + n : i] - v[i]));
}

static void describe_waves(struct plan *plan, size_t n, int steps) {
    struct buffer *h = add_random(plan, FLOATS, n * n, -1, 1);
    struct buffer *u = add_input(plan, FLOATS, n * n), *v = add_input(plan, FLOATS, n * n);
    read_back(h, "height", 1e-4);
    u->updated = v->updated = true;
    float *heights = memcpy(expect_all(h).any, h->input.any, h->size),
          *flows = allocate(2 * n * n, sizeof *flows);
    for (int step = 0; step < steps; step++) {
        LAUNCH(plan, "push_across", RANGE(n, n), RANGE(32, 8), BUFFER(u), BUFFER(h), INT(n));
        LAUNCH(plan, "push_down", RANGE(n, n), RANGE(32, 8), BUFFER(v), BUFFER(h), INT(n), INT(step));
        LAUNCH(plan, "lift", RANGE(n, n), RANGE(32, 8), BUFFER(h), BUFFER(u), BUFFER(v), INT(n));
        step_on_host(heights, flows, flows + n * n, n, step);
    }
    free(flows);
}

static void describe_small_steps(struct plan *plan, size_t n) {
    describe_waves(plan, n, 1000);
}

static void describe_large_steps(struct plan *plan, size_t n) {
    describe_waves(plan, n, 4);
}

enum { PRODUCT = 2, SUM, DIFFERENCE, RESULT };

/* (a * b + a) * (a - b). */
static void describe_expression(struct plan *plan, size_t n, const char *const kernels[3],
                                struct range global) {
    struct buffer *a = add_random(plan, FLOATS, n, -1, 1), *b = add_random(plan, FLOATS, n, -1, 1);
    struct buffer *product = add_scratch(plan, FLOATS, n), *sum = add_scratch(plan, FLOATS, n);
    struct buffer *difference = add_scratch(plan, FLOATS, n),
                  *result = add_output(plan, "result", FLOATS, n, 1e-6);
    LAUNCH(plan, kernels[2], global, RANGE(128), BUFFER(product), BUFFER(a), BUFFER(b), INT(n));
    LAUNCH(plan, kernels[0], global, RANGE(128), BUFFER(sum), BUFFER(product), BUFFER(a), INT(n));
    LAUNCH(plan, kernels[1], global, RANGE(128), BUFFER(difference), BUFFER(a), BUFFER(b), INT(n));
    LAUNCH(plan, kernels[2], global, RANGE(128), BUFFER(result), BUFFER(sum), BUFFER(difference), INT(n));
    const float *x = a->input.floats, *y = b->input.floats;
    float *expected = expect_all(result).floats;
    for (size_t i = 0; i < n; i++)
        expected[i] = (x[i] * y[i] + x[i]) * (x[i] - y[i]);
}

static void describe_kept(struct plan *plan, size_t n) {
    describe_expression(plan, n, (const char *const[]){"add", "subtract", "multiply"}, RANGE(n));
}

static void describe_fresh(struct plan *plan, size_t n) {
    describe_expression(plan, n, (const char *const[]){"add_strided", "subtract_strided", "multiply_strided"},
                        RANGE(n / 128));
}

static void release(struct instance *instance, size_t index) {
    if (instance->memory[index])
        clReleaseMemObject(instance->memory[index]);
    instance->memory[index] = NULL;
}

/* As an array library does: each operator makes its result, and a temporary goes once it has been used. */
static void steer_fresh(struct instance *instance) {
    for (size_t i = PRODUCT; i <= RESULT; i++) {
        const struct launch *launch = &instance->plan.launches[i - PRODUCT];
        release(instance, i);
        CREATE(&instance->outcome, instance->memory[i], clCreateBuffer, instance->device->context,
               CL_MEM_READ_WRITE, instance->plan.buffers[i].size, NULL);
        cl_event event = NULL;
        instance_enqueue(instance, launch, &event);
        if (event)
            clReleaseEvent(event);
        for (size_t operand = 1; operand <= 2; operand++)
            if (!launch->arguments[operand].buffer->input.any)
                release(instance, launch->arguments[operand].buffer - instance->plan.buffers);
    }
}

const struct workload sequence_workloads[] = {
    {"small_steps", describe_small_steps, .n = {32, 256, 256}, .file = "waves"},
    {"large_steps", describe_large_steps, .n = {128, 8192, 8192}, .file = "waves"},
    {"expression_kept", describe_kept, .n = {1 << 16, 64 << 20, 64 << 20}, .file = "operators"},
    {"expression_fresh", describe_fresh, .n = {1 << 16, 64 << 20, 64 << 20}, .file = "operators",
     .steer = steer_fresh},
    {0}};
