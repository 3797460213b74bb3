/* The device under test, through the ICD loader, and short ways to do the usual things with it.
 * run.py chooses the device with Yoke's own settings. */
#pragma once

#include <CL/cl.h>

#include "tests/testing.h"

extern cl_platform_id platform;
extern cl_device_id device;
extern cl_context context;
extern cl_command_queue queue;

/* Exits unless the only platform is Yoke and it has a device. */
void open_device(void);

#define OK(call) assert_int_equal((call), CL_SUCCESS)
#define NO_EVENTS 0, NULL, NULL
#define SOURCE(...) #__VA_ARGS__

/* The object that a call creates, whose last argument, the status, is left out. */
#define CREATE(function, ...)                                                                                \
    __extension__({                                                                                          \
        cl_int status_ = 1;                                                                                  \
        __auto_type object_ = function(__VA_ARGS__, &status_);                                               \
        OK(status_);                                                                                         \
        object_;                                                                                             \
    })

#define ASSERT_REFUSED(expected, function, ...)                                                              \
    do {                                                                                                     \
        cl_int status_ = 1;                                                                                  \
        assert_null(function(__VA_ARGS__, &status_));                                                        \
        assert_int_equal(status_, expected);                                                                 \
    } while (0)

/* The answer to a query of a fixed size; the arguments are those before the size. */
#define ASK(type, function, ...)                                                                             \
    __extension__({                                                                                          \
        type answer_;                                                                                        \
        size_t size_ = 0;                                                                                    \
        OK(function(__VA_ARGS__, sizeof(type), (void *)&answer_, &size_));                                   \
        assert_int_equal(size_, sizeof(type));                                                               \
        answer_;                                                                                             \
    })

cl_program program_from(const char *source);
/* Valid until the next call. */
const char *build_log(cl_program program);
/* The kernel "k" of a program that has to build. */
cl_kernel build_kernel(const char *source, const char *options);
/* Consumes a program that has been built. */
cl_kernel kernel_of(cl_program program);

/* `content` may be NULL. */
cl_mem buffer_of(size_t size, const void *content);
/* Consumes the buffer. */
void take_content(cl_mem buffer, size_t size, void *out_content);

struct argument {
    size_t size;
    const void *value;
};

#define ARG(variable) {sizeof(__typeof__(variable)), (const void *)&(variable)}
#define LOCAL(size) {size, NULL}
#define SET_ARGS(kernel, ...) set_arguments(kernel, (const struct argument[]){__VA_ARGS__, {0}})
void set_arguments(cl_kernel kernel, const struct argument *arguments);

/* A local size of 0 is left to Yoke. */
void launch(cl_kernel kernel, size_t global, size_t local);
/* Builds and runs a kernel whose one argument is a buffer that starts and ends as `content`. */
void run_over(const char *source, const char *options, size_t global, size_t local, size_t size,
              void *content);

/* For a program that is run as `PROGRAM NAME`, and looked at from outside. A failed check ends it with a
 * status that is not 0. */
struct scenario {
    const char *name;
    void (*run)(void);
};

#define SCENARIO(name) {#name, name}
/* The list ends with a zero. Returns the exit status. */
int run_scenario(int count, char **words, const struct scenario *scenarios);
