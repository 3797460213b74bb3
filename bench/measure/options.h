/* The command line of yoke-bench. */
#pragma once

#include "bench/harness/plan.h"
#include "bench/harness/series.h"

enum mode {
    MODE_RESIDENT,
    MODE_BLOCKING,
    MODE_QUEUED,
    MODE_LATENCY,
    MODE_TRANSFER,
    MODE_BUILD,
    MODE_LIMITS,
    MODE_COUNT
};
enum { MAX_WORKLOADS = 64 };

struct options {
    const char *platform;
    unsigned device;
    const struct workload *workloads[MAX_WORKLOADS];
    size_t workload_count;
    enum size_class size;
    bool modes[MODE_COUNT];
    struct schedule schedule;
    bool json, list;
    const char *salt; /* Not NULL in a child of the build mode. */
};

/* Quits on a bad option. */
struct options options_parse(int argc, char **argv);

const char *mode_name(enum mode mode);
