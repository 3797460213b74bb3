/* One workload on one device. Yoke writes its report when a process exits, so each trial is a process. */
#pragma once

#include "bench/harness/outcome.h"
#include "bench/harness/plan.h"

struct trial {
    struct outcome outcome;
    double seconds; /* The median of the warm runs. */
    double runs;    /* All that the report covers, the warm-up included. */
    json_t *report; /* Owned; NULL if the platform wrote none. */
};

struct trial trial_run(const char *platform, unsigned device, const char *workload, enum size_class size);

/* The child's side of trial_run(). */
void trial_serve(const char *platform, unsigned device, const char *workload, enum size_class size);
