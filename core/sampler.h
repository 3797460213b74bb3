/* Samplers. A kernel gets one as the bits that a sampler_t constant has in OpenCL C. */
#pragma once

#include "core/context.h"

struct yoke_sampler {
    struct yoke_object object;
    struct yoke_context *context; /* Retained. */
    cl_bool is_normalised;
    cl_addressing_mode addressing;
    cl_filter_mode filter;
    struct yoke_bytes property_list; /* As the program gave it. */
};

/* NULL if there is no memory. `settings` gives the three modes. */
struct yoke_sampler *yoke_sampler_create(struct yoke_context *context, struct yoke_sampler settings,
                                         struct yoke_slice property_list);
uint64_t yoke_sampler_bits(const struct yoke_sampler *sampler);
