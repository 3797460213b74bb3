#include "bench/native/loops.h"

#include <math.h>

#include "bench/workloads/catalogue.h"

/* AVX-512, AVX2 or SSE2, chosen when the program is loaded. */
#define CLONED __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))

/* Items worked on side by side: several vectors, to hide latency. */
enum { LANES = 64 };

/* Lanes past the end repeat the last item, and their results are dropped. */
static inline size_t item_in_lane(size_t base, size_t lane, size_t end) {
    return base + lane < end ? base + lane : end - 1;
}

static inline __attribute__((always_inline)) void fma_chains(const struct argument arguments[], size_t first,
                                                             size_t end, size_t lanes) {
    const float *in = arguments[0].buffer->input.floats;
    float *out = arguments[1].buffer->output.floats;
    float factor = arguments[2].scalar.single, addend = arguments[3].scalar.single;
    int steps = arguments[4].scalar.integer;
    for (size_t base = first; base < end; base += lanes) {
        float x[FMA_CHAINS * 16];
        for (size_t chain = 0; chain < FMA_CHAINS; chain++)
            for (size_t lane = 0; lane < lanes; lane++)
                x[chain * lanes + lane] = in[base + lane] + (float)chain;
        for (int step = 0; step < steps; step++)
            for (size_t k = 0; k < FMA_CHAINS * lanes; k++)
                x[k] = x[k] * factor + addend;
        for (size_t lane = 0; lane < lanes; lane++) {
            out[base + lane] = 0;
            for (size_t chain = 0; chain < FMA_CHAINS; chain++)
                out[base + lane] += x[chain * lanes + lane];
        }
    }
}

/* One vector for each chain, so that they all stay in registers. */
CLONED void fma_loop(const struct argument arguments[], size_t first, size_t end) {
    if (__builtin_cpu_supports("avx512f"))
        fma_chains(arguments, first, end, 16);
    else
        fma_chains(arguments, first, end, 8);
}

CLONED void read_loop(const struct argument arguments[], size_t first, size_t end) {
    /* One stream does not keep enough cache lines in flight. */
    enum { STREAMS = 4 };
    const uint32_t *words = arguments[0].buffer->input.uints + first;
    size_t length = (end - first) / STREAMS;
    uint32_t sum = 0;
    for (size_t i = 0; i < length; i++)
        for (size_t stream = 0; stream < STREAMS; stream++)
            sum += words[stream * length + i];
    arguments[1].buffer->output.uints[first / (end - first)] = sum;
}

/* Fewer than LANES: every pixel waits for the slowest. */
enum { PIXELS = 32 };

static inline __attribute__((always_inline)) void count_escapes(const float real[PIXELS], float imaginary,
                                                                uint32_t limit, uint32_t out_counts[PIXELS]) {
    /* Looking across the lanes costs more than a step. */
    enum { STEPS_PER_LOOK = 8 };
    float x[PIXELS] = {0}, y[PIXELS] = {0};
    uint32_t counts[PIXELS] = {0}, most = 0;
    for (uint32_t done = 0; done < limit && most == done; done += STEPS_PER_LOOK) {
        for (int step = 0; step < STEPS_PER_LOOK; step++) {
            /* An orbit that has escaped never returns, so its lane needs no mask. */
            for (int lane = 0; lane < PIXELS; lane++) {
                counts[lane] += x[lane] * x[lane] + y[lane] * y[lane] <= 4;
                float next = x[lane] * x[lane] - y[lane] * y[lane] + real[lane];
                y[lane] = 2 * x[lane] * y[lane] + imaginary;
                x[lane] = next;
            }
        }
        for (int lane = 0; lane < PIXELS; lane++)
            most = counts[lane] > most ? counts[lane] : most;
    }
    for (int lane = 0; lane < PIXELS; lane++)
        out_counts[lane] = counts[lane] < limit ? counts[lane] : limit;
}

CLONED void mandelbrot_loop(const struct argument arguments[], size_t first, size_t end) {
    uint32_t *out = arguments[0].buffer->output.uints;
    float left = arguments[1].scalar.single, top = arguments[2].scalar.single,
          pixel = arguments[3].scalar.single;
    int limit = arguments[4].scalar.integer, n = arguments[5].scalar.integer;
    for (size_t row = first; row < end; row++) {
        for (int base = 0; base < n; base += PIXELS) {
            float real[PIXELS];
            uint32_t counts[PIXELS];
            for (int lane = 0; lane < PIXELS; lane++)
                real[lane] = left + pixel * (float)(base + lane);
            count_escapes(real, top + pixel * (float)row, limit, counts);
            for (int lane = 0; lane < PIXELS && base + lane < n; lane++)
                out[row * n + base + lane] = counts[lane];
        }
    }
}

CLONED void nbody_loop(const struct argument arguments[], size_t first, size_t end) {
    const float *bodies = arguments[0].buffer->input.floats;
    const struct buffer *velocities = arguments[1].buffer;
    float softening = arguments[2].scalar.single, dt = arguments[3].scalar.single;
    size_t n = arguments[4].scalar.integer;
    for (size_t base = first; base < end; base += LANES) {
        float self[3][LANES], pull[4][LANES] = {{0}};
        for (size_t axis = 0; axis < 3; axis++)
            for (size_t lane = 0; lane < LANES; lane++)
                self[axis][lane] = bodies[4 * item_in_lane(base, lane, end) + axis];
        for (const float *other = bodies; other < bodies + 4 * n; other += 4) {
            for (size_t lane = 0; lane < LANES; lane++) {
                float dx = other[0] - self[0][lane], dy = other[1] - self[1][lane],
                      dz = other[2] - self[2][lane];
                float square = dx * dx + dy * dy + dz * dz + softening;
                float strength = other[3] / (square * sqrtf(square));
                pull[0][lane] += dx * strength;
                pull[1][lane] += dy * strength;
                pull[2][lane] += dz * strength;
            }
        }
        for (size_t i = 4 * base; i < 4 * (base + LANES) && i < 4 * end; i++)
            velocities->output.floats[i] = velocities->input.floats[i] + dt * pull[i % 4][i / 4 - base];
    }
}

CLONED void hashing_loop(const struct argument arguments[], size_t first, size_t end) {
    const uint32_t *keys = arguments[0].buffer->input.uints;
    uint32_t *buckets = arguments[1].buffer->output.uints;
    uint32_t rounds = arguments[2].scalar.integer, bucket_count = arguments[3].scalar.integer;
    for (size_t base = first; base < end; base += LANES) {
        uint32_t a[LANES], b[LANES];
        for (size_t lane = 0; lane < LANES; lane++) {
            a[lane] = keys[item_in_lane(base, lane, end)];
            b[lane] = 0x9e3779b9u;
        }
        for (uint32_t round = 0; round < rounds; round++) {
            for (size_t lane = 0; lane < LANES; lane++) {
                a[lane] = (a[lane] + b[lane] + round) * 0x2c1b3c6du;
                a[lane] ^= a[lane] >> 15;
                b[lane] = (b[lane] << 13 | b[lane] >> 19) ^ a[lane];
            }
        }
        for (size_t lane = 0; lane < LANES && base + lane < end; lane++)
            buckets[base + lane] = b[lane] % bucket_count;
    }
}
