#include "core/partition.h"

#include <stdlib.h>

static struct yoke_device *whole_of(const struct yoke_cl_device *device) {
    return yoke_first_member(device->members)->device;
}

bool yoke_can_partition(const struct yoke_cl_device *device) {
    return yoke_is_one_member(device->members) && whole_of(device)->module->confine &&
           !device->caps.is_indivisible && device->caps.compute_units > 1;
}

static bool has_unit(const struct yoke_cl_device *device, unsigned unit) {
    return device->parent ? CPU_ISSET(unit, &device->units) : unit < device->caps.compute_units;
}

/* Adds a part of the next `count` units, from `*next` on. False if there are too few. */
static bool take_units(const struct yoke_cl_device *device, unsigned *next,
                       cl_device_partition_property count, struct yoke_bytes *parts) {
    cpu_set_t units;
    CPU_ZERO(&units);
    for (; *next < CPU_SETSIZE && CPU_COUNT(&units) < count; ++*next)
        if (has_unit(device, *next))
            CPU_SET(*next, &units);
    if (CPU_COUNT(&units) == count)
        yoke_bytes_append(parts, &units, sizeof units);
    return CPU_COUNT(&units) == count;
}

static void divide_by_domain(const struct yoke_cl_device *device, cl_device_affinity_domain domain,
                             struct yoke_bytes *parts) {
    struct yoke_device *whole = whole_of(device);
    cpu_set_t placed;
    CPU_ZERO(&placed);
    for (unsigned first = 0; first < whole->caps.compute_units; first++) {
        if (!has_unit(device, first) || CPU_ISSET(first, &placed))
            continue;
        cpu_set_t units;
        CPU_ZERO(&units);
        for (unsigned unit = first; unit < whole->caps.compute_units; unit++)
            if (has_unit(device, unit) && whole->module->domain_of(whole, unit, domain) ==
                                              whole->module->domain_of(whole, first, domain))
                CPU_SET(unit, &units);
        CPU_OR(&placed, &placed, &units);
        yoke_bytes_append(parts, &units, sizeof units);
    }
}

static cl_int plan_by_domain(const struct yoke_cl_device *device, cl_device_affinity_domain wanted,
                             struct yoke_bytes *parts, struct yoke_bytes *properties) {
    bool takes_any = wanted == CL_DEVICE_AFFINITY_DOMAIN_NEXT_PARTITIONABLE;
    if (takes_any ? !whole_of(device)->caps.affinity_domains
                  : wanted & (wanted - 1) || !(wanted & device->caps.affinity_domains))
        return CL_INVALID_VALUE;
    for (cl_device_affinity_domain domain = 1; domain < CL_DEVICE_AFFINITY_DOMAIN_NEXT_PARTITIONABLE;
         domain <<= 1) {
        if (!(domain & device->caps.affinity_domains) || !(takes_any || domain == wanted))
            continue;
        parts->size = 0;
        divide_by_domain(device, domain, parts);
        if (!takes_any || parts->size > sizeof(cpu_set_t) || parts->failed) {
            yoke_bytes_append(properties, (uint64_t[]){CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN, domain, 0},
                              3 * sizeof(uint64_t));
            return CL_SUCCESS;
        }
    }
    return CL_DEVICE_PARTITION_FAILED;
}

cl_int yoke_partition_plan(const struct yoke_cl_device *device,
                           const cl_device_partition_property *properties, struct yoke_bytes *out_parts,
                           struct yoke_bytes *out_properties) {
    unsigned next = 0;
    size_t length = 1;
    switch (properties[0]) {
    case CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN:
        return properties[2] ? CL_INVALID_VALUE
                             : plan_by_domain(device, (cl_device_affinity_domain)properties[1], out_parts,
                                              out_properties);
    case CL_DEVICE_PARTITION_EQUALLY:
        if (properties[length++] <= 0)
            return CL_INVALID_VALUE;
        while (take_units(device, &next, properties[1], out_parts))
            continue;
        if (properties[1] >= device->caps.compute_units)
            return properties[1] == device->caps.compute_units ? CL_DEVICE_PARTITION_FAILED
                                                               : CL_INVALID_DEVICE_PARTITION_COUNT;
        break;
    case CL_DEVICE_PARTITION_BY_COUNTS:
        for (; properties[length] != CL_DEVICE_PARTITION_BY_COUNTS_LIST_END; length++)
            if (!take_units(device, &next, properties[length], out_parts))
                return CL_INVALID_DEVICE_PARTITION_COUNT;
        if (length++ == 1)
            return CL_INVALID_DEVICE_PARTITION_COUNT;
        break;
    default: return CL_INVALID_VALUE;
    }
    yoke_bytes_append(out_properties, properties, (length + 1) * sizeof *properties);
    return properties[length] ? CL_INVALID_VALUE : CL_SUCCESS;
}

/* A whole device also offers the domains that leave it in one part, so that code written for several sockets
 * runs on one. A sub-device does not, or dividing again and again would never end. */
static cl_device_affinity_domain dividing_domains(const struct yoke_cl_device *device) {
    cl_device_affinity_domain dividing = 0;
    for (cl_device_affinity_domain left = device->caps.affinity_domains; left; left &= left - 1) {
        struct yoke_bytes parts = {0};
        divide_by_domain(device, left & -left, &parts);
        dividing |= parts.size > sizeof(cpu_set_t) ? left & -left : 0;
        yoke_bytes_finish(&parts);
    }
    return dividing;
}

static void destroy(struct yoke_object *object) {
    struct yoke_cl_device *device = (struct yoke_cl_device *)object;
    yoke_bytes_finish(&device->partition);
    yoke_release(device->parent);
    free(device);
}

struct yoke_cl_device *yoke_sub_device_create(struct yoke_cl_device *parent, const cpu_set_t *units,
                                              struct yoke_slice properties) {
    struct yoke_cl_device *device = malloc(sizeof *device);
    if (!device)
        return NULL;
    *device = *parent;
    yoke_object_init(&device->object, YOKE_DEVICE, destroy);
    device->parent = yoke_retain(parent);
    device->units = *units;
    device->caps.compute_units = (uint32_t)CPU_COUNT(units);
    device->caps.affinity_domains = dividing_domains(device);
    device->engine = whole_of(parent)->module->confine(whole_of(parent), units);
    device->partition = (struct yoke_bytes){0};
    yoke_bytes_append(&device->partition, properties.data, properties.size);
    if (device->engine && !device->partition.failed)
        return device;
    destroy(&device->object);
    return NULL;
}
