/* The command line of yoke-bench. */
#pragma once

#include "bench/harness/plan.h"
#include "bench/harness/series.h"

enum mode {
    MODE_RESIDENT,
    MODE_BLOCKING,
    MODE_QUEUED,
    MODE_MAPPED,
    MODE_APPLICATION,
    MODE_FIRST_RUN,
    MODE_FIRST_PASS,
    MODE_LATENCY,
    MODE_TRANSFER,
    MODE_BACKLOG,
    MODE_CROWD,
    MODE_HOST_TIME,
    MODE_BUILD,
    MODE_LIMITS,
    MODE_SEQUENCE,
    MODE_SCALING,
    MODE_COUNT
};
enum { MAX_WORKLOADS = 64 };

struct options {
    const char *platform;
    unsigned device;
    const struct workload *workloads[MAX_WORKLOADS];
    size_t workload_count;
    bool takes_all;
    enum size_class size;
    bool modes[MODE_COUNT];
    struct schedule schedule;
    unsigned starts; /* In place of the schedule's repeats, where each sample is a process. */
    bool json, list, mark_kernels;
    const char *caches; /* A folder for the runtimes' caches; or NULL. */
    const char *salt;   /* Not NULL in a child of the build, first_run and first_pass modes. */
};

/* Quits on a bad option. */
struct options options_parse(int argc, char **argv);

const char *mode_name(enum mode mode);
bool is_chosen(const struct options *options, const struct workload *workload);
/* Whether the mode was chosen, and is for that kind of workload. */
bool mode_runs(const struct options *options, enum mode mode, const struct workload *workload);
