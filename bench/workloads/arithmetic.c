/* Workloads bound by arithmetic: maths functions, inner loops and divergence. */
#include <complex.h>
#include <math.h>

#include "bench/workloads/catalogue.h"

static double normal_cdf(double x) {
    return erfc(-x / M_SQRT2) / 2;
}

static void black_scholes(struct plan *plan, size_t n) {
    const double rate = 0.02, volatility = 0.3;
    struct buffer *spots = add_random(plan, FLOATS, n, 5, 30), *strikes = add_random(plan, FLOATS, n, 1, 100);
    struct buffer *years = add_random(plan, FLOATS, n, 0.25, 10);
    struct buffer *calls = add_output(plan, "call", FLOATS, n, 3e-4);
    struct buffer *puts = add_output(plan, "put", FLOATS, n, 3e-4);
    LAUNCH(plan, "black_scholes", RANGE(n), RANGE(128), BUFFER(spots), BUFFER(strikes), BUFFER(years),
           BUFFER(calls), BUFFER(puts), FLOAT(rate), FLOAT(volatility), INT(n));
    plan->bytes = 20.0 * n;
    plan->flops = 60.0 * n;

    for (size_t i = 0; i < n; i = next_sample(i, n, 1 << 16)) {
        double spot = spots->input.floats[i], time = years->input.floats[i];
        double discounted = strikes->input.floats[i] * exp(-rate * time), spread = volatility * sqrt(time);
        double d1 = log(spot / discounted) / spread + spread / 2;
        double call = spot * normal_cdf(d1) - discounted * normal_cdf(d1 - spread);
        expect(calls, i, call);
        expect(puts, i, call - spot + discounted);
    }
}

static void trigonometry(struct plan *plan, size_t n) {
    enum { TERMS = 8 };
    struct buffer *angles = add_random(plan, FLOATS, n, -M_PI, M_PI);
    struct buffer *cosines = add_random(plan, FLOATS, TERMS, -1, 1);
    struct buffer *sines = add_random(plan, FLOATS, TERMS, -1, 1);
    struct buffer *out = add_output(plan, "out", FLOATS, n, 3e-5);
    LAUNCH(plan, "fourier_series", RANGE(n), RANGE(256), BUFFER(angles), BUFFER(cosines), BUFFER(sines),
           BUFFER(out), INT(TERMS), INT(n));
    plan->bytes = 8.0 * n;
    plan->flops = 7.0 * TERMS * n;

    for (size_t i = 0; i < n; i = next_sample(i, n, 1 << 15)) {
        double sum = 0;
        for (int k = 0; k < TERMS; k++) {
            double phase = (k + 1.0) * angles->input.floats[i];
            sum += cosines->input.floats[k] * cos(phase) + sines->input.floats[k] * sin(phase);
        }
        expect(out, i, sum);
    }
}

static void nbody(struct plan *plan, size_t n) {
    const double softening = 0.01, step = 100.0 / n;
    struct buffer *bodies = add_random(plan, FLOATS, 4 * n, 0, 1);
    struct buffer *velocities = add_random(plan, FLOATS, 4 * n, -1, 1);
    read_back(velocities, "velocity", 1e-3);
    LAUNCH(plan, "accelerate", RANGE(n), RANGE(128), BUFFER(bodies), BUFFER(velocities), FLOAT(softening),
           FLOAT(step), INT(n));
    plan->bytes = 48.0 * n;
    plan->flops = 19.0 * n * n;

    for (size_t i = 0; i < n; i = next_sample(i, n, 256)) {
        const float *self = bodies->input.floats + 4 * i;
        double pull[4] = {0};
        for (size_t j = 0; j < n; j++) {
            const float *other = bodies->input.floats + 4 * j;
            double d[3] = {other[0] - self[0], other[1] - self[1], other[2] - self[2]};
            double square = d[0] * d[0] + d[1] * d[1] + d[2] * d[2] + softening;
            double strength = other[3] / (square * sqrt(square));
            for (size_t axis = 0; axis < 3; axis++)
                pull[axis] += d[axis] * strength;
        }
        for (size_t axis = 0; axis < 4; axis++)
            expect(velocities, 4 * i + axis, velocities->input.floats[4 * i + axis] + step * pull[axis]);
    }
}

static void forces_fp64(struct plan *plan, size_t n) {
    const double spacing = 1.2, cutoff_squared = 100;
    struct buffer *positions = add_random(plan, DOUBLES, 3 * n, -0.1, 0.1);
    struct buffer *forces = add_output(plan, "force", DOUBLES, 3 * n, 1e-10);
    LAUNCH(plan, "lennard_jones", RANGE(n), RANGE(64), BUFFER(positions), BUFFER(forces),
           DOUBLE(cutoff_squared), INT(n));
    plan->bytes = 48.0 * n;

    /* A shaken lattice, since atoms placed at random would overlap. */
    double *at = positions->input.doubles;
    size_t side = (size_t)ceil(cbrt(n));
    for (size_t i = 0; i < n; i++)
        for (size_t axis = 0, rest = i; axis < 3; axis++, rest /= side)
            at[3 * i + axis] += spacing * (rest % side);

    double samples = 0, close_pairs = 0;
    for (size_t i = 0; i < n; i = next_sample(i, n, 512), samples++) {
        double force[3] = {0};
        for (size_t j = 0; j < n; j++) {
            double d[3] = {at[3 * i] - at[3 * j], at[3 * i + 1] - at[3 * j + 1],
                           at[3 * i + 2] - at[3 * j + 2]};
            double square = d[0] * d[0] + d[1] * d[1] + d[2] * d[2], sixth = square * square * square;
            if (j == i || square >= cutoff_squared)
                continue;
            close_pairs++;
            for (size_t axis = 0; axis < 3; axis++)
                force[axis] += d[axis] * (48 / sixth - 24) / (sixth * square);
        }
        for (size_t axis = 0; axis < 3; axis++)
            expect(forces, 3 * i + axis, force[axis]);
    }
    plan->flops = n * (8.0 * n + 14 * close_pairs / samples);
}

enum { MANDELBROT_LIMIT = 256 };

/* Near the set's edge rounding decides the count. Following a bound on how far an orbit in single precision
 * can drift from this one tells whether every device must agree. */
static int escape_time(double real, double imaginary, bool *out_certain) {
    const double rounding_per_step = 2e-6;
    double complex z = 0;
    double drift = 0;
    int count = 0;
    *out_certain = true;
    for (; count < MANDELBROT_LIMIT; count++) {
        double radius = sqrt(creal(z) * creal(z) + cimag(z) * cimag(z));
        if (fabs(radius - 2) <= drift + rounding_per_step)
            *out_certain = false;
        if (radius > 2)
            break;
        drift = (2 * radius + drift) * drift + rounding_per_step;
        z = z * z + (real + I * imaginary);
    }
    return count;
}

static void mandelbrot(struct plan *plan, size_t n) {
    const double left = -2, top = -1.25, pixel = 2.5 / n;
    struct buffer *counts = add_output(plan, "count", UINTS, n * n, 0);
    LAUNCH(plan, "mandelbrot", RANGE(n, n), RANGE(16, 16), BUFFER(counts), FLOAT(left), FLOAT(top),
           FLOAT(pixel), INT(MANDELBROT_LIMIT), INT(n));
    plan->bytes = 4.0 * n * n;

    double samples = 0, iterations = 0;
    for (size_t i = 0; i < n * n; i = next_sample(i, n * n, 1 << 14), samples++) {
        double x = left + pixel * (i % n), y = top + pixel * (size_t)(i / n);
        bool certain;
        int count = escape_time(x, y, &certain);
        iterations += count;
        if (certain)
            expect(counts, i, count);
    }
    plan->flops = 8.0 * n * n * iterations / samples;
}

static void hashing(struct plan *plan, size_t n) {
    enum { ROUNDS = 64, BUCKETS = 1000003 };
    struct buffer *keys = add_random(plan, UINTS, n, 0, UINT32_MAX);
    struct buffer *buckets = add_output(plan, "bucket", UINTS, n, 0);
    LAUNCH(plan, "hash_keys", RANGE(n), RANGE(256), BUFFER(keys), BUFFER(buckets), INT(ROUNDS), INT(BUCKETS),
           INT(n));
    plan->bytes = 8.0 * n;

    for (size_t i = 0; i < n; i = next_sample(i, n, 1 << 16)) {
        uint32_t a = keys->input.uints[i], b = 0x9e3779b9u;
        for (uint32_t round = 0; round < ROUNDS; round++) {
            a = (a + b + round) * 0x2c1b3c6du;
            a ^= a >> 15;
            b = (b << 13 | b >> 19) ^ a;
        }
        expect(buckets, i, b % BUCKETS);
    }
}

const struct workload arithmetic_workloads[] = {
    {"black_scholes", black_scholes, .n = {5003, 1 << 22, 40000000}},
    {"trigonometry", trigonometry, .n = {5003, 1 << 21, 1 << 25}},
    {"nbody", nbody, .n = {500, 8192, 49152}},
    {"forces_fp64", forces_fp64, .n = {1000, 4096, 32768}, .needs = NEEDS_FP64},
    {"mandelbrot", mandelbrot, .n = {100, 1536, 8192}},
    {"hashing", hashing, .n = {5003, 1 << 22, 1 << 25}},
    {0},
};
