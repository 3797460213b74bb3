/* The measurements that yoke-bench can make. */
#pragma once

#include "bench/harness/device.h"
#include "bench/harness/results.h"
#include "bench/measure/options.h"

/* Resident, blocking, queued, mapped and application, as far as the options ask for them. */
void measure_workloads(const struct device *device, const struct options *options, struct results *results);
void measure_limits(const struct device *device, const struct options *options, struct results *results);
void measure_sequences(const struct device *device, const struct options *options, struct results *results);
void measure_scaling(const struct device *device, const struct options *options, struct results *results);

void measure_latency(const struct device *device, const struct options *options, struct results *results);
void measure_transfers(const struct device *device, const struct options *options, struct results *results);
void measure_backlog(const struct device *device, const struct options *options, struct results *results);
void measure_crowds(const struct device *device, const struct options *options, struct results *results);
void measure_host_time(const struct device *device, const struct options *options, struct results *results);

/* Build, first_run and first_pass, as far as the options ask for them. */
void measure_first_results(const struct options *options, struct results *results);
/* The child's side of that. */
void report_first_result(const struct options *options);
