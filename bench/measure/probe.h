/* A buffer of counters, and a kernel that adds one to each: the least that shows every command has run. */
#pragma once

#include "bench/harness/device.h"

struct probe {
    struct outcome outcome;
    cl_command_queue queue; /* Borrowed from the device. */
    cl_program program;
    cl_kernel kernel;
    cl_mem memory;
    cl_mem pinned; /* Not NULL: `sent` and `received` are a map of this. */
    size_t words;
    uint32_t *sent, *received; /* One allocation. Word i starts as i. */
};

enum host_memory { HOST_MALLOC, HOST_PINNED };

void probe_init(struct probe *probe, const struct device *device, size_t bytes, enum host_memory host);
void probe_finish(struct probe *probe);

void probe_write(struct probe *probe);
void probe_launch(struct probe *probe, bool wait);
void probe_read(struct probe *probe);
/* Checks that each word received has grown by `launches`. */
void probe_check(struct probe *probe, uint32_t launches);
