/* Finds an OpenCL device, and builds programs for it. */
#pragma once

#include <CL/cl.h>

#include "bench/harness/outcome.h"
#include "bench/harness/plan.h"

struct device {
    cl_platform_id platform;
    cl_device_id id;
    cl_context context; /* This and the queue: from device_open() to device_close(). */
    cl_command_queue queue;
};

/* Picks the first platform called `name`, or else the first with `name` in its name. Quits if there is none:
 * some loaders ignore the settings that select a platform, and figures from another would mislead. */
struct device device_find(const char *name, unsigned index);
void device_open(struct device *device);
void device_close(struct device *device);

/* An object with "platform", "version", "index", "device" and "gpu". */
json_t *device_to_json(const struct device *device, unsigned index);
/* An array of those: the devices of the platform that `name` picks, or of all platforms if it is NULL. */
json_t *list_devices(const char *name);

/* Concludes that the measurement is skipped if the device lacks the feature. */
void device_require(const struct device *device, enum feature feature, struct outcome *outcome);

/* Builds `prelude` followed by files of bench/kernels, named with commas between. The caller releases the
 * program unless it is NULL. */
cl_program device_build(const struct device *device, const char *prelude, const char *files,
                        struct outcome *outcome);

void note_error(struct outcome *outcome, const char *call, cl_int error);

/* Makes a call that returns an error code, unless an earlier step failed. */
#define CALL(outcome, function, ...)                                                                         \
    (going_well(outcome) ? note_error(outcome, #function, function(__VA_ARGS__)) : (void)0)

/* Likewise for a call that returns an object and takes the error code's address last. */
#define CREATE(outcome, object, function, ...)                                                               \
    do {                                                                                                     \
        cl_int create_error = CL_SUCCESS;                                                                    \
        (object) = going_well(outcome) ? function(__VA_ARGS__, &create_error) : NULL;                        \
        note_error(outcome, #function, create_error);                                                        \
    } while (0)
