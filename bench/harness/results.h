/* Collects measurements, and prints them as they come or as JSON at the end. */
#pragma once

#include <stdint.h>

#include "bench/harness/outcome.h"
#include "bench/harness/series.h"

struct result {
    const char *mode, *name;
    const struct outcome *outcome;
    const struct series *series;
    double bytes, flops; /* Useful work in one run; 0 where it has no meaning. */
    bool fp64;
    const char *kernel_suffix;    /* Marks this measurement's kernels in a runtime's report; or NULL. */
    const struct series *smaller; /* The same at a smaller size, to give the growth from; or NULL. */
    uint64_t digest;              /* Of the outputs; or 0. */
};

struct results {
    json_t *document; /* NULL when printing a table. */
    unsigned counts[STATUS_COUNT];
};

/* Takes over `heading`, which names the device and the size. */
void results_init(struct results *results, json_t *heading, bool as_json);
void results_add(struct results *results, struct result result);
/* Returns the exit status. */
int results_finish(struct results *results);
