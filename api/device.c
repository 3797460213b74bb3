#include "api/api.h"
#include "core/base/clock.h"
#include "core/partition.h"

cl_int yoke_devices_of_type(cl_device_type type, struct yoke_cl_device **out_devices, cl_uint *out_count) {
    const cl_device_type known = CL_DEVICE_TYPE_DEFAULT | CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_GPU |
                                 CL_DEVICE_TYPE_ACCELERATOR | CL_DEVICE_TYPE_CUSTOM;
    *out_count = 0;
    /* Java widens CL_DEVICE_TYPE_ALL with its sign. */
    if ((cl_uint)type != CL_DEVICE_TYPE_ALL && (!type || type & ~known))
        return CL_INVALID_DEVICE_TYPE;
    const struct yoke_platform *platform = yoke_platform_started();
    for (unsigned i = 0; i < platform->device_count; i++)
        if (type & platform->devices[i]->caps.type || (type & CL_DEVICE_TYPE_DEFAULT && i == 0))
            out_devices[(*out_count)++] = platform->devices[i];
    if (!*out_count && type & CL_DEVICE_TYPE_GPU)
        yoke_platform_note_interest_in_type();
    return *out_count ? CL_SUCCESS : CL_DEVICE_NOT_FOUND;
}

cl_int clGetDeviceIDs(cl_platform_id platform, cl_device_type type, cl_uint room, cl_device_id *out_devices,
                      cl_uint *out_count) {
    if (!yoke_is_platform(platform))
        return CL_INVALID_PLATFORM;
    if (out_devices ? !room : !out_count)
        return CL_INVALID_VALUE;
    struct yoke_cl_device *devices[YOKE_MAX_MEMBERS + 1];
    cl_uint count = 0;
    cl_int status = yoke_devices_of_type(type, devices, &count);
    for (cl_uint i = 0; out_devices && i < count && i < room; i++)
        out_devices[i] = (cl_device_id)devices[i];
    if (out_count)
        *out_count = count;
    return status;
}

static cl_int create_all(struct yoke_cl_device *parent, const cpu_set_t *parts, size_t count,
                         struct yoke_slice properties, cl_device_id *out_devices) {
    for (size_t i = 0; i < count; i++) {
        out_devices[i] = (cl_device_id)yoke_sub_device_create(parent, &parts[i], properties);
        if (out_devices[i])
            continue;
        while (i--)
            yoke_release(out_devices[i]);
        return CL_OUT_OF_RESOURCES;
    }
    return CL_SUCCESS;
}

cl_int clCreateSubDevices(cl_device_id handle, const cl_device_partition_property *properties, cl_uint room,
                          cl_device_id *out_devices, cl_uint *out_count) {
    struct yoke_cl_device *device = yoke_device_from_handle(handle);
    if (!device)
        return CL_INVALID_DEVICE;
    if (!properties || !yoke_can_partition(device))
        return CL_INVALID_VALUE;
    struct yoke_bytes parts = {0};
    struct yoke_bytes reported = {0};
    cl_int status = yoke_partition_plan(device, properties, &parts, &reported);
    size_t count = parts.size / sizeof(cpu_set_t);
    if (parts.failed || reported.failed)
        status = CL_OUT_OF_HOST_MEMORY;
    if (status == CL_SUCCESS && out_devices)
        status = room < count ? CL_INVALID_VALUE
                              : create_all(device, (cpu_set_t *)parts.data, count, yoke_slice_of(&reported),
                                           out_devices);
    if (status == CL_SUCCESS && out_count)
        *out_count = (cl_uint)count;
    yoke_bytes_finish(&parts);
    yoke_bytes_finish(&reported);
    return status;
}

YOKE_COUNTED(Device, cl_device_id, YOKE_DEVICE, CL_INVALID_DEVICE)

cl_int clGetHostTimer(cl_device_id device, cl_ulong *out_host_time) {
    if (!yoke_device_from_handle(device))
        return CL_INVALID_DEVICE;
    if (!out_host_time)
        return CL_INVALID_VALUE;
    *out_host_time = yoke_now_ns();
    return CL_SUCCESS;
}

/* Profiling is on the host's clock, whichever member ran the command. */
cl_int clGetDeviceAndHostTimer(cl_device_id device, cl_ulong *out_device_time, cl_ulong *out_host_time) {
    cl_int status = clGetHostTimer(device, out_device_time ? out_host_time : NULL);
    if (status == CL_SUCCESS)
        *out_device_time = *out_host_time;
    return status;
}
