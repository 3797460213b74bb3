/* The binary interface of cl_khr_command_buffer 0.9.8 and cl_khr_command_buffer_mutable_dispatch 0.9.5.
 *
 * Both are provisional. Installed headers have other revisions or none, so every name here has a prefix of
 * its own. Programs reach the functions through clGetExtensionFunctionAddressForPlatform. */
#pragma once

#include <CL/cl.h>

#define YOKE_KHR_COMMAND_BUFFER_VERSION CL_MAKE_VERSION(0, 9, 8)
#define YOKE_KHR_MUTABLE_DISPATCH_VERSION CL_MAKE_VERSION(0, 9, 5)

/* YOKE_KHR_NAME is the specification's CL_NAME_KHR. */
enum {
    YOKE_KHR_INVALID_COMMAND_BUFFER = -1138,
    YOKE_KHR_INVALID_SYNC_POINT_WAIT_LIST = -1139,
    YOKE_KHR_INVALID_MUTABLE_COMMAND = -1141,

    YOKE_KHR_COMMAND_COMMAND_BUFFER = 0x12A8,

    YOKE_KHR_DEVICE_COMMAND_BUFFER_CAPABILITIES = 0x12A9,
    YOKE_KHR_COMMAND_BUFFER_CAPABILITY_KERNEL_PRINTF = 1 << 0,
    YOKE_KHR_COMMAND_BUFFER_CAPABILITY_SIMULTANEOUS_USE = 1 << 2,
    YOKE_KHR_DEVICE_COMMAND_BUFFER_SUPPORTED_QUEUE_PROPERTIES = 0x129A,
    YOKE_KHR_DEVICE_COMMAND_BUFFER_REQUIRED_QUEUE_PROPERTIES = 0x12AA,
    YOKE_KHR_DEVICE_MUTABLE_DISPATCH_CAPABILITIES = 0x12B0,

    /* Properties of a command buffer, each with its bits. */
    YOKE_KHR_COMMAND_BUFFER_FLAGS = 0x1293,
    YOKE_KHR_COMMAND_BUFFER_SIMULTANEOUS_USE = 1 << 0,
    YOKE_KHR_COMMAND_BUFFER_MUTABLE = 1 << 1,
    YOKE_KHR_COMMAND_BUFFER_MUTABLE_DISPATCH_ASSERTS = 0x12B7,
    YOKE_KHR_MUTABLE_DISPATCH_ASSERT_NO_ADDITIONAL_WORK_GROUPS = 1 << 0,

    /* Those of a launch. */
    YOKE_KHR_MUTABLE_DISPATCH_ASSERTS = 0x12B8,
    YOKE_KHR_MUTABLE_DISPATCH_UPDATABLE_FIELDS = 0x12B1,
    YOKE_KHR_MUTABLE_DISPATCH_GLOBAL_OFFSET = 1 << 0,
    YOKE_KHR_MUTABLE_DISPATCH_GLOBAL_SIZE = 1 << 1,
    YOKE_KHR_MUTABLE_DISPATCH_LOCAL_SIZE = 1 << 2,
    YOKE_KHR_MUTABLE_DISPATCH_ARGUMENTS = 1 << 3,
    YOKE_KHR_MUTABLE_DISPATCH_EXEC_INFO = 1 << 4,

    /* Queries of a command buffer. */
    YOKE_KHR_COMMAND_BUFFER_QUEUES = 0x1294,
    YOKE_KHR_COMMAND_BUFFER_NUM_QUEUES = 0x1295,
    YOKE_KHR_COMMAND_BUFFER_REFERENCE_COUNT = 0x1296,
    YOKE_KHR_COMMAND_BUFFER_PROPERTIES_ARRAY = 0x1298,
    YOKE_KHR_COMMAND_BUFFER_CONTEXT = 0x1299,
    YOKE_KHR_COMMAND_BUFFER_STATE = 0x1297,
    YOKE_KHR_COMMAND_BUFFER_STATE_RECORDING = 0,
    YOKE_KHR_COMMAND_BUFFER_STATE_EXECUTABLE = 1,
    YOKE_KHR_COMMAND_BUFFER_STATE_FINALIZED = 2,

    /* Those of a launch. */
    YOKE_KHR_MUTABLE_COMMAND_COMMAND_QUEUE = 0x12A0,
    YOKE_KHR_MUTABLE_COMMAND_COMMAND_BUFFER = 0x12A1,
    YOKE_KHR_MUTABLE_COMMAND_PROPERTIES_ARRAY = 0x12A2,
    YOKE_KHR_MUTABLE_DISPATCH_KERNEL = 0x12A3,
    YOKE_KHR_MUTABLE_DISPATCH_DIMENSIONS = 0x12A4,
    YOKE_KHR_MUTABLE_DISPATCH_GLOBAL_WORK_OFFSET = 0x12A5,
    YOKE_KHR_MUTABLE_DISPATCH_GLOBAL_WORK_SIZE = 0x12A6,
    YOKE_KHR_MUTABLE_DISPATCH_LOCAL_WORK_SIZE = 0x12A7,
    YOKE_KHR_MUTABLE_COMMAND_COMMAND_TYPE = 0x12AD,

    YOKE_KHR_STRUCTURE_TYPE_MUTABLE_DISPATCH_CONFIG = 0,
};

/* Every field of a launch can be updated. */
enum { YOKE_UPDATABLE_FIELDS = 2 * YOKE_KHR_MUTABLE_DISPATCH_EXEC_INFO - 1 };

typedef struct yoke_khr_command_buffer *yoke_khr_command_buffer;
typedef struct yoke_khr_mutable_command *yoke_khr_mutable_command;

/* cl_mutable_dispatch_arg_khr, and cl_mutable_dispatch_exec_info_khr, whose `index` is a name. */
struct yoke_khr_setting {
    cl_uint index;
    size_t size;
    const void *value;
};

/* cl_mutable_dispatch_config_khr. What is 0 or NULL stays as it is. */
struct yoke_khr_dispatch_config {
    yoke_khr_mutable_command command;
    cl_uint argument_count, pointer_count, exec_info_count, dimensions;
    const struct yoke_khr_setting *arguments, *pointers, *exec_infos;
    const size_t *offset, *global, *local;
};

/* The first and the last parameters of every clCommand*KHR. */
#define YOKE_RECORD_PARAMETERS                                                                               \
    yoke_khr_command_buffer command_buffer, cl_command_queue queue, const cl_properties *properties
#define YOKE_SYNC_PARAMETERS                                                                                 \
    cl_uint point_count, const cl_uint *points, cl_uint *out_point, yoke_khr_mutable_command *out_command

yoke_khr_command_buffer yoke_clCreateCommandBufferKHR(cl_uint queue_count, const cl_command_queue *queues,
                                                      const cl_properties *properties, cl_int *out_status);
cl_int yoke_clRetainCommandBufferKHR(yoke_khr_command_buffer handle);
cl_int yoke_clReleaseCommandBufferKHR(yoke_khr_command_buffer handle);
cl_int yoke_clFinalizeCommandBufferKHR(yoke_khr_command_buffer handle);
cl_int yoke_clEnqueueCommandBufferKHR(cl_uint queue_count, cl_command_queue *queues,
                                      yoke_khr_command_buffer handle, cl_uint wait_count,
                                      const cl_event *waits, cl_event *out_event);
cl_int yoke_clGetCommandBufferInfoKHR(yoke_khr_command_buffer handle, cl_uint name, size_t room, void *value,
                                      size_t *out_size);

cl_int yoke_clCommandBarrierWithWaitListKHR(YOKE_RECORD_PARAMETERS, YOKE_SYNC_PARAMETERS);
cl_int yoke_clCommandCopyBufferKHR(YOKE_RECORD_PARAMETERS, cl_mem from, cl_mem to, size_t from_offset,
                                   size_t to_offset, size_t size, YOKE_SYNC_PARAMETERS);
cl_int yoke_clCommandCopyBufferRectKHR(YOKE_RECORD_PARAMETERS, cl_mem from, cl_mem to,
                                       const size_t *from_origin, const size_t *to_origin,
                                       const size_t *region, size_t from_row_pitch, size_t from_slice_pitch,
                                       size_t to_row_pitch, size_t to_slice_pitch, YOKE_SYNC_PARAMETERS);
cl_int yoke_clCommandFillBufferKHR(YOKE_RECORD_PARAMETERS, cl_mem handle, const void *pattern,
                                   size_t pattern_size, size_t offset, size_t size, YOKE_SYNC_PARAMETERS);
cl_int yoke_clCommandCopyBufferToImageKHR(YOKE_RECORD_PARAMETERS, cl_mem from, cl_mem to, size_t offset,
                                          const size_t *origin, const size_t *region, YOKE_SYNC_PARAMETERS);
cl_int yoke_clCommandCopyImageToBufferKHR(YOKE_RECORD_PARAMETERS, cl_mem from, cl_mem to,
                                          const size_t *origin, const size_t *region, size_t offset,
                                          YOKE_SYNC_PARAMETERS);
cl_int yoke_clCommandCopyImageKHR(YOKE_RECORD_PARAMETERS, cl_mem from, cl_mem to, const size_t *from_origin,
                                  const size_t *to_origin, const size_t *region, YOKE_SYNC_PARAMETERS);
cl_int yoke_clCommandFillImageKHR(YOKE_RECORD_PARAMETERS, cl_mem image, const void *colour,
                                  const size_t *origin, const size_t *region, YOKE_SYNC_PARAMETERS);
cl_int yoke_clCommandSVMMemcpyKHR(YOKE_RECORD_PARAMETERS, void *to, const void *from, size_t size,
                                  YOKE_SYNC_PARAMETERS);
cl_int yoke_clCommandSVMMemFillKHR(YOKE_RECORD_PARAMETERS, void *pointer, const void *pattern,
                                   size_t pattern_size, size_t size, YOKE_SYNC_PARAMETERS);
cl_int yoke_clCommandNDRangeKernelKHR(YOKE_RECORD_PARAMETERS, cl_kernel handle, cl_uint dimensions,
                                      const size_t *offset, const size_t *global, const size_t *local,
                                      YOKE_SYNC_PARAMETERS);

cl_int yoke_clUpdateMutableCommandsKHR(yoke_khr_command_buffer handle, cl_uint count, const cl_uint *types,
                                       const void **configs);
cl_int yoke_clGetMutableCommandInfoKHR(yoke_khr_mutable_command handle, cl_uint name, size_t room,
                                       void *value, size_t *out_size);

/* clang-format off */
#define YOKE_KHR_ENTRY_POINTS(X) \
    X(clCreateCommandBufferKHR) X(clRetainCommandBufferKHR) X(clReleaseCommandBufferKHR) \
    X(clFinalizeCommandBufferKHR) X(clEnqueueCommandBufferKHR) X(clGetCommandBufferInfoKHR) \
    X(clCommandBarrierWithWaitListKHR) X(clCommandCopyBufferKHR) X(clCommandCopyBufferRectKHR) \
    X(clCommandFillBufferKHR) X(clCommandCopyBufferToImageKHR) X(clCommandCopyImageToBufferKHR) \
    X(clCommandCopyImageKHR) X(clCommandFillImageKHR) X(clCommandSVMMemcpyKHR) X(clCommandSVMMemFillKHR) \
    X(clCommandNDRangeKernelKHR) X(clUpdateMutableCommandsKHR) X(clGetMutableCommandInfoKHR)
/* clang-format on */
