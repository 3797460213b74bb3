/* Prices a book of options batch by batch, through one set of device buffers. */
#include "bench/applications/applications.h"
#include "bench/harness/instance.h"
#include "bench/workloads/catalogue.h"

enum { BATCHES = 16 };

/* The book is the black_scholes workload, kept on the host. Each of its buffers gets a partner of a batch's
 * size, and its launch is turned on those. */
static void describe(struct plan *plan, size_t n) {
    workload_named("black_scholes")->describe(plan, BATCHES * n);
    struct launch whole = plan->launches[--plan->launch_count], batch = whole;
    for (size_t i = 0; i < whole.argument_count; i++) {
        if (whole.arguments[i].buffer) {
            plan->buffers[whole.arguments[i].buffer - plan->buffers].host_only = true;
            batch.arguments[i].buffer = add_scratch(plan, FLOATS, n);
        }
    }
    batch.arguments[batch.argument_count - 1] = (struct argument)INT(n);
    batch.global = RANGE(n);
    add_launch(plan, batch);
}

static void steer(struct instance *instance) {
    size_t columns = instance->plan.buffer_count / 2;
    const struct buffer *book = instance->plan.buffers, *batch = book + columns;
    for (size_t first = 0; first < book->count; first += batch->count) {
        for (size_t i = 0; i < columns; i++)
            if (book[i].input.any)
                instance_write(instance, &batch[i], book[i].input.floats + first);
        instance_launch_all(instance);
        for (size_t i = 0; i < columns; i++)
            if (book[i].output.any)
                instance_read(instance, &batch[i], book[i].output.floats + first);
    }
}

const struct workload batch_pricing = {"batch_pricing", describe, .n = {1001, 250000, 2000000},
                                       .file = "black_scholes", .steer = steer};
