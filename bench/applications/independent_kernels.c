/* Unrelated kernels on buffers of their own in one in-order queue, which a runtime may overlap. */
#include "bench/applications/applications.h"
#include "bench/harness/instance.h"
#include "bench/workloads/catalogue.h"

static void describe(struct plan *plan, size_t side) {
    const struct {
        const char *name;
        size_t n;
    } parts[] = {
        {"black_scholes", side * side}, {"nbody", 8 * side},  {"convolution", side},
        {"trigonometry", side * side},  {"mandelbrot", side}, {"hashing", side * side},
    };
    double bytes = 0, flops = 0;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        plan->bytes = plan->flops = 0;
        workload_named(parts[i].name)->describe(plan, parts[i].n);
        bytes += plan->bytes;
        flops += plan->flops;
    }
    plan->bytes = bytes;
    plan->flops = flops;
}

const struct workload independent_kernels = {
    "independent_kernels", describe, .n = {70, 1000, 3072},
    .file = "black_scholes,nbody,convolution,trigonometry,mandelbrot,hashing", .steer = instance_launch_all};
