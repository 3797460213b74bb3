/* A device as programs see it: one member, or the auto device that stands for all of them. */
#pragma once

#include "compiler/protocol.h"
#include "core/object.h"
#include "scheduler/machine.h"

struct yoke_cl_device {
    struct yoke_object object;
    yoke_members members;
    char name[512];
    struct yoke_caps caps; /* For the auto device, what holds on every member. */

    /* Of a sub-device. */
    struct yoke_cl_device *parent; /* Retained. */
    cpu_set_t units;               /* Of its member's. */
    struct yoke_device *engine;
    struct yoke_bytes partition; /* The properties that made it. */
};

void yoke_cl_device_init_member(struct yoke_cl_device *device, const struct yoke_member *member);
void yoke_cl_device_init_auto(struct yoke_cl_device *device);

/* Programs size their problems by this, and a kernel takes several buffers. */
static inline uint64_t yoke_largest_buffer(const struct yoke_cl_device *device) {
    return device->caps.memory_size / 2;
}
/* The type that the auto device answers to. */
cl_device_type yoke_auto_type(void);

/* Digests of what the device is and where it is plugged in, and of this release. */
struct yoke_digest yoke_device_uuid(const struct yoke_cl_device *device);
struct yoke_digest yoke_driver_uuid(void);
