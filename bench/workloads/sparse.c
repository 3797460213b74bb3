/* Workloads on sparse matrices and graphs, whose addresses come from memory. */
#include <stdlib.h>

#include "bench/harness/process.h"
#include "bench/workloads/catalogue.h"

/* Where each of `n` rows starts, for rows of 1 to `longest` entries. */
static struct buffer *add_row_starts(struct plan *plan, size_t n, uint32_t longest) {
    struct buffer *starts = add_input(plan, UINTS, n + 1);
    for (size_t row = 0; row < n; row++)
        starts->input.uints[row + 1] = starts->input.uints[row] + 1 + random_below(plan, longest);
    return starts;
}

static void csr_product(struct plan *plan, size_t n) {
    enum { BAND = 4096 };
    struct buffer *starts = add_row_starts(plan, n, 31);
    const uint32_t *start = starts->input.uints;
    struct buffer *columns = add_random(plan, UINTS, start[n], 0, BAND);
    struct buffer *values = add_random(plan, FLOATS, start[n], -1, 1),
                  *x = add_random(plan, FLOATS, n, -1, 1);
    struct buffer *y = add_output(plan, "y", FLOATS, n, 1e-5);
    LAUNCH(plan, "csr_product", RANGE(n), RANGE(128), BUFFER(starts), BUFFER(columns), BUFFER(values),
           BUFFER(x), BUFFER(y), INT(n));
    plan->bytes = 8.0 * start[n] + 12.0 * n;
    plan->flops = 2.0 * start[n];

    /* Entries lie in a band beside the diagonal, as they do for a mesh. */
    uint32_t *column = columns->input.uints;
    float *wanted = expect_all(y).floats;
#pragma omp parallel for
    for (uint32_t row = 0; row < n; row++) {
        for (uint32_t entry = start[row]; entry < start[row + 1]; entry++) {
            column[entry] = (row + column[entry]) % (uint32_t)n;
            wanted[row] += values->input.floats[entry] * x->input.floats[column[entry]];
        }
    }
}

/* Numbers the nodes by their distance from node 0, plus one; 0 is unreached. Returns the largest. */
static uint32_t search(const uint32_t *start, const uint32_t *target, size_t n, uint32_t *out_levels) {
    uint32_t *queue = allocate(n, sizeof *queue), deepest = out_levels[0] = 1;
    for (size_t head = 0, tail = 1; head < tail; head++) {
        /* Each node costs a chain of three cache misses, so fetch each link some nodes ahead. */
        if (head + 24 < tail) {
            __builtin_prefetch(&start[queue[head + 24]]);
            __builtin_prefetch(&target[start[queue[head + 16]]]);
            for (uint32_t edge = start[queue[head + 4]]; edge < start[queue[head + 4] + 1]; edge++)
                __builtin_prefetch(&out_levels[target[edge]]);
        }
        uint32_t node = queue[head];
        for (uint32_t edge = start[node]; edge < start[node + 1]; edge++) {
            if (!out_levels[target[edge]]) {
                deepest = out_levels[target[edge]] = out_levels[node] + 1;
                queue[tail++] = target[edge];
            }
        }
    }
    free(queue);
    return deepest;
}

static void bfs(struct plan *plan, size_t n) {
    struct buffer *starts = add_row_starts(plan, n, 11);
    size_t edges = starts->input.uints[n];
    struct buffer *targets = add_random(plan, UINTS, edges, 0, n);
    struct buffer *levels = add_output(plan, "level", UINTS, n, 0);
    plan->bytes = 4.0 * edges + 8.0 * n;

    /* The depth comes from the host's search, in place of a flag read back after every level. */
    uint32_t deepest = search(starts->input.uints, targets->input.uints, n, expect_all(levels).uints);
    LAUNCH(plan, "bfs_start", RANGE(n), RANGE(256), BUFFER(levels), INT(n));
    for (uint32_t level = 1; level <= deepest; level++)
        LAUNCH(plan, "bfs_expand", RANGE(n), RANGE(256), BUFFER(starts), BUFFER(targets), BUFFER(levels),
               INT(level), INT(n));
}

const struct workload sparse_workloads[] = {
    {"csr_product", csr_product, .n = {5003, 1000000, 4000000}},
    {"bfs", bfs, .n = {5003, 500000, 4000000}},
    {0},
};
