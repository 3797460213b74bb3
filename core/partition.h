/* Sub-devices: some of one member's compute units. */
#pragma once

#include "core/device.h"

bool yoke_can_partition(const struct yoke_cl_device *device);

/* Appends a cpu_set_t of compute units for each sub-device that `properties` asks for, and gives the
 * properties as the sub-devices will report them. */
cl_int yoke_partition_plan(const struct yoke_cl_device *device,
                           const cl_device_partition_property *properties, struct yoke_bytes *out_parts,
                           struct yoke_bytes *out_properties);
/* NULL if there is no memory, or the member cannot be divided after all. */
struct yoke_cl_device *yoke_sub_device_create(struct yoke_cl_device *parent, const cpu_set_t *units,
                                              struct yoke_slice properties);
