#include "scheduler/footprint/pixels.h"

#include <math.h>
#include <string.h>

#include "scheduler/footprint/reals.h"

/* The bits of a sampler_t. */
enum { NORMALISED = 1, ADDRESSING = 0xe, REPEAT = 6, MIRRORED_REPEAT = 8, LINEAR = 0x20 };

struct yoke_image_record yoke_image_in(const struct yoke_launch_record *block,
                                       const struct yoke_argument_facts *argument) {
    struct yoke_image_record image;
    memcpy(&image, (const char *)block + argument->offset, sizeof image);
    return image;
}

static struct yoke_reach one_range(yoke_wide low, yoke_wide high) {
    return (struct yoke_reach){low <= high, {{low, high}}};
}

/* Outside the image, a sampler gives the near edge, the border colour or, if it repeats, the far edge. */
static struct yoke_reach addressed(struct yoke_interval at, yoke_wide last, unsigned sampler) {
    struct yoke_reach reach = one_range(yoke_wide_min(yoke_wide_max(at.low, 0), last),
                                        yoke_wide_min(yoke_wide_max(at.high, 0), last));
    if ((sampler & ADDRESSING) == REPEAT && (at.low < 0) != (at.high > last))
        reach.ranges[reach.count++] =
            at.low < 0 ? (struct yoke_interval){last, last} : (struct yoke_interval){0};
    return reach;
}

/* For coordinates that a repeating sampler has already brought between 0 and 1. */
static struct yoke_interval filtered(struct yoke_reals at, yoke_wide last, unsigned sampler) {
    double scale = sampler & NORMALISED ? (double)(last + 1) : 1;
    bool blends = sampler & LINEAR;
    at = yoke_reals_rounded(at.low * scale, at.high * scale);
    if (blends)
        at = yoke_reals_rounded(at.low - 0.5, at.high - 0.5);
    return (struct yoke_interval){(yoke_wide)floor(at.low), (yoke_wide)floor(at.high) + blends};
}

static struct yoke_reach repeated(struct yoke_reals at, yoke_wide last, unsigned sampler) {
    double period = floor(at.low);
    struct yoke_reals within = yoke_reals_rounded(at.low - period, at.high - period);
    if (at.high < period + 1)
        return addressed(filtered(within, last, sampler), last, sampler);
    if (at.high >= period + 2 || !(sampler & NORMALISED))
        return one_range(0, last);
    struct yoke_interval end = filtered((struct yoke_reals){within.low, 1}, last, sampler);
    struct yoke_interval start = filtered(yoke_reals_rounded(0, at.high - (period + 1)), last, sampler);
    return (struct yoke_reach){
        2, {{0, yoke_wide_min(start.high, last)}, {yoke_wide_min(yoke_wide_max(end.low, 0), last), last}}};
}

/* The distances from the nearest even number. */
static struct yoke_reals mirrored(struct yoke_reals at) {
    double low = fabs(at.low - 2 * round(at.low / 2));
    double high = fabs(at.high - 2 * round(at.high / 2));
    bool has_even = 2 * floor(at.high / 2) >= at.low;
    bool has_odd = 2 * floor((at.high - 1) / 2) + 1 >= at.low;
    return (struct yoke_reals){has_even ? 0 : fmin(low, high), has_odd ? 1 : fmax(low, high)};
}

static struct yoke_reach read_at(struct yoke_evaluator *evaluator, uint32_t node, yoke_wide last,
                                 unsigned sampler, bool is_layer) {
    struct yoke_linear integer;
    struct yoke_reals at;
    if (yoke_facts_node(evaluator->facts, node)->kind != YOKE_NODE_REAL)
        return yoke_evaluator_read(evaluator, node, true, &integer)
                   ? addressed(integer.bounds, last, is_layer ? 0 : sampler)
                   : one_range(0, last);
    /* Past 2^24, floats have no fractions to reason about. */
    if (!yoke_reals_read(evaluator, node, &at) || at.low < -0x1p24 || at.high > 0x1p24)
        return one_range(0, last);
    if (is_layer)
        return addressed(
            (struct yoke_interval){(yoke_wide)ceil(at.low - 0.5), (yoke_wide)floor(at.high + 0.5)}, last, 0);
    if ((sampler & ADDRESSING) == REPEAT)
        return repeated(at, last, sampler);
    if ((sampler & ADDRESSING) == MIRRORED_REPEAT)
        at = mirrored(at);
    return addressed(filtered(at, last, sampler), last, sampler);
}

/* A write outside the image does nothing. It fills a box if each coordinate steps by 1 with an id of its own.
 */
static void find_written(struct yoke_evaluator *evaluator, const struct yoke_expression *pixel,
                         const yoke_wide lasts[3], struct yoke_pixels *pixels) {
    struct yoke_linear ids = yoke_linear_constant(0);
    bool is_dense = true;
    for (unsigned d = 0; d < 3; d++) {
        struct yoke_linear at;
        bool fits = yoke_evaluator_read(evaluator, pixel->operands[d], true, &at);
        pixels->axes[d] =
            fits ? one_range(yoke_wide_max(at.bounds.low, 0), yoke_wide_min(at.bounds.high, lasts[d]))
                 : one_range(0, lasts[d]);
        is_dense &= fits && at.term_count <= 1;
        if (is_dense && at.term_count)
            is_dense = yoke_wide_abs(at.terms[0].factor) == 1 &&
                       !yoke_linear_factor(&ids, at.terms[0].variable) &&
                       yoke_linear_add_term(&ids, at.terms[0].variable, 1);
    }
    pixels->is_exact = is_dense && yoke_evaluator_takes_all(evaluator, &ids);
}

bool yoke_pixels_find(struct yoke_evaluator *evaluator, const struct yoke_access *access,
                      struct yoke_pixels *out_pixels) {
    const struct yoke_expression *node = yoke_facts_node(evaluator->facts, access->offset);
    if (node->kind != YOKE_NODE_PIXEL && node->kind != YOKE_NODE_SAMPLE)
        return false;
    const struct yoke_argument_facts *argument = yoke_facts_argument(evaluator->facts, access->argument);
    struct yoke_image_record image = yoke_image_in(evaluator->block, argument);
    const yoke_wide lasts[] = {(yoke_wide)image.width - 1, image.height - 1, image.depth - 1};
    *out_pixels = (struct yoke_pixels){.image = image};
    if (node->kind == YOKE_NODE_PIXEL) {
        find_written(evaluator, node, lasts, out_pixels);
        return true;
    }
    const struct yoke_expression *pixel = yoke_facts_node(evaluator->facts, node->operands[0]);
    struct yoke_linear sampler;
    if (pixel->kind != YOKE_NODE_PIXEL ||
        !yoke_evaluator_read(evaluator, node->operands[1], false, &sampler) ||
        sampler.bounds.low != sampler.bounds.high)
        return false;
    for (unsigned d = 0; d < 3; d++)
        out_pixels->axes[d] = read_at(evaluator, pixel->operands[d], lasts[d], (unsigned)sampler.bounds.low,
                                      d == 2 && argument->image_type != CL_MEM_OBJECT_IMAGE3D);
    return true;
}
