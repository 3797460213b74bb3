/* The pixels that an access to an image reaches, by the rules of compiler/builtins/image.cl. */
#pragma once

#include "scheduler/footprint/evaluator.h"

struct yoke_pixels {
    struct yoke_image_record image;
    /* For x, y and z. A sampler that repeats the image may reach both ends of an axis. */
    struct yoke_reach {
        unsigned count;
        struct yoke_interval ranges[2];
    } axes[3];
    bool is_exact; /* Work-items that meet the guard reach every one of them. */
};

/* False if the access is not by coordinates. */
bool yoke_pixels_find(struct yoke_evaluator *evaluator, const struct yoke_access *access,
                      struct yoke_pixels *out_pixels);

/* An image argument's record. */
struct yoke_image_record yoke_image_in(const struct yoke_launch_record *block,
                                       const struct yoke_argument_facts *argument);

static inline unsigned yoke_record_pixel_size(const struct yoke_image_record *image) {
    return (unsigned)(yoke_channel_count(image->order + CL_R) *
                      yoke_channel_size(image->type + CL_SNORM_INT8));
}
