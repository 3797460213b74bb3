/* Just enough of OpenCL C for the generated kernels to compile as host C, and how main.c finds them. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Each work-item may read all of `in`, and has OUTPUTS words of `out` to itself. */
enum { INPUTS = 4096, OUTPUTS = 4 };

struct generated_kernel {
    unsigned seed;
    const char *source;
    void (*run)(uint32_t *out, const uint32_t *in, uint32_t *shared, uint32_t n);
    const uint32_t *module; /* Its source as SPIR-V. */
    size_t module_size;
};

extern const struct generated_kernel generated_kernels[];
extern const size_t generated_kernel_count;

size_t get_global_id(unsigned dimension);
size_t get_global_size(unsigned dimension);
size_t get_local_id(unsigned dimension);
size_t get_local_size(unsigned dimension);
size_t get_group_id(unsigned dimension);
void barrier(int flags);
