/* The vocabulary of workloads. A workload declares buffers, launches and expected results; it makes no
 * OpenCL call. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum size_class { SIZE_TINY, SIZE_CPU, SIZE_GPU, SIZE_HUGE, SIZE_COUNT };
enum feature { NEEDS_NOTHING, NEEDS_FP64, NEEDS_IMAGES };
enum element { BYTES, UINTS, FLOATS, DOUBLES };
enum { MAX_BUFFERS = 20, MAX_ARGUMENTS = 10 };

union elements {
    void *any;
    uint8_t *bytes;
    uint32_t *uints;
    float *floats;
    double *doubles;
};

struct sample {
    size_t index;
    double value;
};

/* An input has `input`, an output has `output`, state that is updated has both, and scratch has neither. */
struct buffer {
    const char *name; /* Of an output, for complaints. */
    enum element element;
    size_t count, size;
    size_t image_size[3]; /* Not 0: an RGBA image of floats or normalised bytes. A 2D one has no depth. */
    bool updated;         /* An input that kernels write, though it is not read back. */
    bool host_only;       /* No memory object: an application moves it through others, piece by piece. */
    union elements input, output;
    double tolerance;        /* Relative, or absolute for values under 1 and for integers. */
    union elements expected; /* Every element; or NULL, and `samples` has some. */
    struct sample *samples;
    size_t sample_count;
};

struct argument {
    size_t size; /* Of a scalar or of local memory. */
    const struct buffer *buffer;
    bool local;
    union {
        int32_t integer;
        float single;
        double wide;
    } scalar;
};

struct range {
    size_t sizes[3]; /* Unused dimensions are 0. */
};

struct launch {
    const char *kernel;
    struct range global, local;
    struct argument arguments[MAX_ARGUMENTS];
    size_t argument_count;
    bool wait; /* The host calls clFinish after it. */
};

struct plan {
    struct buffer buffers[MAX_BUFFERS];
    size_t buffer_count;
    struct launch *launches;
    size_t launch_count;
    /* Useful work in one run: the bytes each pass must read and write once, and the floating-point operations
     * as written, counting a division or a call to a maths function as one. */
    double bytes, flops;
    size_t width; /* The workload's. */
    uint64_t random_state;
};

struct instance;

struct workload {
    const char *name;
    /* Running a plan again without resetting its state must take the same work. */
    void (*describe)(struct plan *plan, size_t n);
    size_t n[SIZE_COUNT]; /* 0: skipped at that size. */
    enum feature needs;
    const char *file; /* In bench/kernels, with commas between several; NULL if named after the workload. */
    const char *type; /* For kernels written over a macro TYPE, */
    size_t width;     /* and the elements in that type. */
    /* Makes it an application: what the host does between writing the inputs and reading the outputs, in
     * place of making each launch once. */
    void (*steer)(struct instance *instance);
};

void plan_init(struct plan *plan, const struct workload *workload, enum size_class size);
void plan_finish(struct plan *plan);

/* The same sequence in every process. */
uint32_t random_below(struct plan *plan, uint32_t bound);

struct buffer *add_input(struct plan *plan, enum element element, size_t count);
/* Uniform from `low` up to `high`, which integers never reach. */
struct buffer *add_random(struct plan *plan, enum element element, size_t count, double low, double high);
struct buffer *add_output(struct plan *plan, const char *name, enum element element, size_t count,
                          double tolerance);
struct buffer *add_scratch(struct plan *plan, enum element element, size_t count);
void read_back(struct buffer *input, const char *name, double tolerance);

#define RANGE(...) ((struct range){{__VA_ARGS__}})
#define ANY_GROUP RANGE(0)
#define BUFFER(value) {.buffer = (value)}
#define INT(value) {.size = sizeof(int32_t), .scalar.integer = (int32_t)(value)}
#define FLOAT(value) {.size = sizeof(float), .scalar.single = (float)(value)}
#define DOUBLE(value) {.size = sizeof(double), .scalar.wide = (value)}
#define LOCAL(bytes) {.size = (bytes), .local = true}

/* The global range is rounded up to whole groups. */
#define LAUNCH(plan, kernel, global, local, ...)                                                             \
    add_launch(plan, (struct launch){kernel,                                                                 \
                                     global,                                                                 \
                                     local,                                                                  \
                                     {__VA_ARGS__},                                                          \
                                     .argument_count = sizeof((struct argument[]){__VA_ARGS__}) /            \
                                                       sizeof(struct argument)})
void add_launch(struct plan *plan, struct launch launch);
/* Makes the host wait for the launches so far, before it enqueues the next. */
void add_wait(struct plan *plan);

/* Zeroed room for the host's result. */
union elements expect_all(struct buffer *output);
/* Where that would be slow: the elements not sampled need only have been written. */
void expect(struct buffer *output, size_t index, double value);
/* Steps unevenly from 0 through `count` indices, the last included, in about `samples` steps. */
size_t next_sample(size_t index, size_t count, size_t samples);
