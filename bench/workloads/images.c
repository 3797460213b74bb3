/* Workloads that read and write images. Inputs of bytes stay clear of 255, which marks one never written. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "bench/workloads/catalogue.h"

enum { SAMPLES = 1 << 16 };

static struct buffer *as_image(struct buffer *buffer, struct range size) {
    memcpy(buffer->image_size, size.sizes, sizeof size.sizes);
    return buffer;
}

static struct buffer *add_picture(struct plan *plan, enum element element, size_t width, size_t height) {
    return as_image(add_random(plan, element, 4 * width * height, 0, element == BYTES ? 250 : 1),
                    RANGE(width, height));
}

static struct buffer *add_result(struct plan *plan, enum element element, size_t width, size_t height,
                                 double tolerance) {
    return as_image(add_output(plan, "pixel", element, 4 * width * height, tolerance), RANGE(width, height));
}

/* Clamped to the edge. */
static double channel_at(const struct buffer *image, double x, double y, double z, size_t channel) {
    const size_t *size = image->image_size;
    size_t slice = (size_t)fmax(fmin(z, (double)size[2] - 1), 0);
    size_t row = slice * size[1] + (size_t)fmax(fmin(y, (double)size[1] - 1), 0);
    size_t index = 4 * (row * size[0] + (size_t)fmax(fmin(x, (double)size[0] - 1), 0)) + channel;
    return image->element == BYTES ? (double)image->input.bytes[index] : image->input.floats[index];
}

/* Whole coordinates are the middles of pixels. */
static double blend_at(const struct buffer *image, double x, double y, double z, size_t channel) {
    const double at[] = {x, y, z};
    double sum = 0;
    for (int corner = 0; corner < 8; corner++) {
        double place[3];
        double weight = 1;
        for (int d = 0; d < 3; d++) {
            place[d] = floor(at[d]) + (corner >> d & 1);
            weight *= 1 - fabs(at[d] - place[d]);
        }
        sum += weight * channel_at(image, place[0], place[1], place[2], channel);
    }
    return sum;
}

/* `taps` are those of one dimension, from the middle outwards. */
static void expect_blur(const struct buffer *in, struct buffer *out, const double *taps, int radius) {
    for (size_t i = 0; i < out->count; i = next_sample(i, out->count, SAMPLES)) {
        size_t x = i / 4 % in->image_size[0];
        size_t y = i / 4 / in->image_size[0];
        double sum = 0;
        for (int dy = -radius; dy <= radius; dy++)
            for (int dx = -radius; dx <= radius; dx++)
                sum +=
                    taps[abs(dx)] * taps[abs(dy)] * channel_at(in, (double)x + dx, (double)y + dy, 0, i % 4);
        expect(out, i, sum);
    }
}

static void filter(struct plan *plan, enum element element, size_t width, size_t height) {
    struct buffer *in = add_picture(plan, element, width, height);
    struct buffer *out = add_result(plan, element, width, height, element == BYTES ? 1 : 1e-5);
    LAUNCH(plan, "blur", RANGE(width, height), ANY_GROUP, BUFFER(in), BUFFER(out));
    plan->bytes = 2.0 * in->size;
    plan->flops = 76.0 * width * height;
    expect_blur(in, out, (double[]){0.5, 0.25}, 1);
}

static void image_filter(struct plan *plan, size_t n) {
    filter(plan, BYTES, n, n);
}

static void photo_filter(struct plan *plan, size_t n) {
    filter(plan, FLOATS, n / 2 * 3, n);
}

static void separable_blur(struct plan *plan, size_t n) {
    struct buffer *in = add_picture(plan, BYTES, n, n);
    struct buffer *between = as_image(add_scratch(plan, BYTES, in->count), RANGE(n, n));
    struct buffer *out = add_result(plan, BYTES, n, n, 1.1);
    LAUNCH(plan, "blur_rows", RANGE(n, n), RANGE(16, 16), BUFFER(in), BUFFER(between));
    LAUNCH(plan, "blur_columns", RANGE(n, n), RANGE(16, 16), BUFFER(between), BUFFER(out));
    plan->bytes = 4.0 * in->size;
    plan->flops = 144.0 * n * n;
    expect_blur(in, out, (double[]){70 / 256.0, 56 / 256.0, 28 / 256.0, 8 / 256.0, 1 / 256.0}, 4);
}

/* Its tolerance, and the next one's, allow for the 8-bit weights of texture units. */
static void bilinear_resize(struct plan *plan, size_t n) {
    size_t side = n / 4 * 3;
    struct buffer *in = add_picture(plan, BYTES, side, side);
    struct buffer *out = add_result(plan, BYTES, n, n, 2.5);
    LAUNCH(plan, "resize", RANGE(n, n), RANGE(16, 16), BUFFER(in), BUFFER(out), FLOAT(0.75));
    plan->bytes = (double)(in->size + out->size);
    plan->flops = 32.0 * n * n;
    for (size_t i = 0; i < out->count; i = next_sample(i, out->count, SAMPLES)) {
        size_t x = i / 4 % n;
        size_t y = i / 4 / n;
        expect(out, i,
               blend_at(in, 0.75 * ((double)x + 0.5) - 0.5, 0.75 * ((double)y + 0.5) - 0.5, 0, i % 4));
    }
}

/* As in a photograph, neighbouring pixels have similar colours: slow waves, and some noise. */
static void lookup_3d(struct plan *plan, size_t n) {
    enum { SIDE = 33, NOISE = 8, PERIOD = 2 * (250 - NOISE) };
    struct buffer *in = as_image(add_random(plan, BYTES, 4 * n * n, 0, NOISE), RANGE(n, n));
    for (size_t y = 0; y < n; y++)
        for (size_t x = 0; x < 4 * n; x++)
            in->input.bytes[4 * n * y + x] +=
                abs((int)((x / 4 * (1 + x % 4) + y * (4 - x % 4)) / 8 % PERIOD) - PERIOD / 2);
    struct buffer *table =
        as_image(add_random(plan, FLOATS, 4UL * SIDE * SIDE * SIDE, 0, 0.95), RANGE(SIDE, SIDE, SIDE));
    struct buffer *out = add_result(plan, BYTES, n, n, 3.5);
    LAUNCH(plan, "grade", RANGE(n, n), RANGE(16, 16), BUFFER(in), BUFFER(table), BUFFER(out));
    plan->bytes = 2.0 * in->size;
    plan->flops = 70.0 * n * n;
    for (size_t i = 0; i < out->count; i = next_sample(i, out->count, SAMPLES)) {
        const uint8_t *colour = &in->input.bytes[i / 4 * 4];
        double scale = (SIDE - 1) / 255.0;
        expect(out, i, 255 * blend_at(table, colour[0] * scale, colour[1] * scale, colour[2] * scale, i % 4));
    }
}

const struct workload image_workloads[] = {
    {"image_filter", image_filter, .n = {96, 1024, 8192}, .needs = NEEDS_IMAGES, .file = "images"},
    {"photo_filter", photo_filter, .n = {64, 800, 4000}, .needs = NEEDS_IMAGES, .file = "images"},
    {"separable_blur", separable_blur, .n = {96, 1024, 8192}, .needs = NEEDS_IMAGES, .file = "images"},
    {"bilinear_resize", bilinear_resize, .n = {96, 1024, 8192}, .needs = NEEDS_IMAGES, .file = "images"},
    {"lookup_3d", lookup_3d, .n = {96, 1024, 8192}, .needs = NEEDS_IMAGES, .file = "images"},
    {0},
};
