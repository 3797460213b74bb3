/* The measurements that yoke-bench can make. */
#pragma once

#include "bench/harness/device.h"
#include "bench/measure/options.h"
#include "bench/measure/results.h"

/* Resident, blocking and queued, as far as the options ask for them. */
void measure_workloads(const struct device *device, const struct options *options, struct results *results);
void measure_limits(const struct device *device, const struct options *options, struct results *results);

void measure_latency(const struct device *device, const struct options *options, struct results *results);
void measure_transfers(const struct device *device, const struct options *options, struct results *results);

void measure_builds(const struct options *options, struct results *results);
/* The child's side of measure_builds(). */
void report_first_result(const struct device *device, const struct options *options);
