/* What every clCommand*KHR does. It opens an `enqueue` that records, and goes on as its clEnqueue* does. */
#pragma once

#include "api/enqueue.h"

YOKE_HANDLE(command_buffer, yoke_command_buffer, yoke_khr_command_buffer, YOKE_COMMAND_BUFFER)

/* For an entry point with YOKE_RECORD_PARAMETERS and YOKE_SYNC_PARAMETERS. Only a launch has properties and
 * a handle. */
#define YOKE_RECORD_OPEN(type)                                                                               \
    yoke_record_open(type, command_buffer, queue, properties, point_count, points, out_point, out_command)
struct yoke_enqueue yoke_record_open(cl_command_type type, YOKE_RECORD_PARAMETERS, YOKE_SYNC_PARAMETERS);

/* NULL on any failure so far. */
struct yoke_recorded_command *yoke_record_command(struct yoke_enqueue *enqueue);
/* Returns what the entry point returns. `command` is consumed, and is NULL only after a failure. */
cl_int yoke_record(struct yoke_enqueue *enqueue, struct yoke_recorded_command *command);

/* A property that is a set of bits. */
struct yoke_bits_property {
    cl_properties name;
    cl_bitfield known, value; /* `value` starts as the default. */
    bool is_given;
};

/* False if the list, which may be NULL, has another name, one twice, or an unknown bit. */
bool yoke_read_bits_properties(const cl_properties *list, struct yoke_bits_property *properties,
                               size_t count);
