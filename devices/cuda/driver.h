/* The part of CUDA's driver API that the module uses, declared here so that building needs no toolkit.
 * tests/cuda/declarations.c holds these numbers and types against cuda.h. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Ours, the driver's name without its prefix, and its value. */
#define CUDA_CONSTANTS(X)                                                                                    \
    X(CUDA_, SUCCESS, 0)                                                                                     \
    X(CUDA_, ERROR_INVALID_VALUE, 1)                                                                         \
    X(CUDA_, ERROR_OUT_OF_MEMORY, 2)                                                                         \
    X(CUDA_, ERROR_DEINITIALIZED, 4)                                                                         \
    X(CUDA_, ERROR_NO_DEVICE, 100)                                                                           \
    X(CUDA_, ERROR_ECC_UNCORRECTABLE, 214)                                                                   \
    X(CUDA_, ERROR_CONTAINED, 226)                                                                           \
    X(CUDA_, ERROR_NOT_READY, 600)                                                                           \
    X(CUDA_, ERROR_ILLEGAL_ADDRESS, 700)                                                                     \
    X(CUDA_, ERROR_LAUNCH_TIMEOUT, 702)                                                                      \
    X(CUDA_, ERROR_PEER_ACCESS_ALREADY_ENABLED, 704)                                                         \
    X(CUDA_, ERROR_CONTEXT_IS_DESTROYED, 709)                                                                \
    X(CUDA_, ERROR_ASSERT, 710)                                                                              \
    X(CUDA_, ERROR_HOST_MEMORY_ALREADY_REGISTERED, 712)                                                      \
    X(CUDA_, ERROR_HARDWARE_STACK_ERROR, 714)                                                                \
    X(CUDA_, ERROR_LAUNCH_FAILED, 719)                                                                       \
    X(CUDA_, ERROR_TENSOR_MEMORY_LEAK, 721)                                                                  \
    X(CUDA_, ERROR_MPS_CLIENT_TERMINATED, 810)                                                               \
    X(CUDA_, ERROR_EXTERNAL_DEVICE, 911)                                                                     \
    X(CU_, DEVICE_ATTRIBUTE_ECC_ENABLED, 32)                                                                 \
    X(CU_, POINTER_ATTRIBUTE_MEMORY_TYPE, 2)                                                                 \
    X(CU_, POINTER_ATTRIBUTE_RANGE_START_ADDR, 11)                                                           \
    X(CU_, POINTER_ATTRIBUTE_RANGE_SIZE, 12)                                                                 \
    X(CU_, STREAM_CAPTURE_MODE_RELAXED, 2)                                                                   \
    X(CU_, DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK, 12)                                                     \
    X(CU_, DEVICE_ATTRIBUTE_GPU_OVERLAP, 15)                                                                 \
    X(CU_, DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT, 17)                                                         \
    X(CU_, DEVICE_ATTRIBUTE_INTEGRATED, 18)                                                                  \
    X(CU_, DEVICE_ATTRIBUTE_PCI_BUS_ID, 33)                                                                  \
    X(CU_, DEVICE_ATTRIBUTE_PCI_DEVICE_ID, 34)                                                               \
    X(CU_, DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT, 40)                                                          \
    X(CU_, DEVICE_ATTRIBUTE_PCI_DOMAIN_ID, 50)                                                               \
    X(CU_, MEMHOSTALLOC_PORTABLE, 1)                                                                         \
    X(CU_, MEMHOSTREGISTER_PORTABLE, 1)                                                                      \
    X(CU_, MEMHOSTREGISTER_DEVICEMAP, 2)                                                                     \
    X(CU_, DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM, 91)                                     \
    X(CU_, DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X, 2)                                                              \
    X(CU_, DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y, 3)                                                              \
    X(CU_, DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z, 4)                                                              \
    X(CU_, DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, 8)                                                  \
    X(CU_, DEVICE_ATTRIBUTE_WARP_SIZE, 10)                                                                   \
    X(CU_, DEVICE_ATTRIBUTE_CLOCK_RATE, 13)                                                                  \
    X(CU_, DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 16)                                                        \
    X(CU_, DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE, 36)                                                           \
    X(CU_, DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH, 37)                                                     \
    X(CU_, DEVICE_ATTRIBUTE_L2_CACHE_SIZE, 38)                                                               \
    X(CU_, DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75)                                                    \
    X(CU_, DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76)                                                    \
    X(CU_, DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 97)                                           \
    X(CU_, FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 0)                                                          \
    X(CU_, FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, 1)                                                              \
    X(CU_, FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 8)                                                  \
    X(CU_, JIT_ERROR_LOG_BUFFER, 5)                                                                          \
    X(CU_, JIT_ERROR_LOG_BUFFER_SIZE_BYTES, 6)                                                               \
    X(CU_, LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION, 6)                                            \
    X(CU_, GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC, 1)                                                           \
    X(CU_, GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC, 1)                                                            \
    X(CU_, DEV_RESOURCE_TYPE_SM, 1)                                                                          \
    X(CU_, GREEN_CTX_DEFAULT_STREAM, 1)                                                                      \
    X(CU_, RESOURCE_TYPE_PITCH2D, 3)                                                                         \
    X(CU_, AD_FORMAT_UNSIGNED_INT8, 1)                                                                       \
    X(CU_, TR_ADDRESS_MODE_BORDER, 3)                                                                        \
    X(CU_, GL_DEVICE_LIST_ALL, 1)                                                                            \
    X(CU_, STREAM_NON_BLOCKING, 1)                                                                           \
    X(CU_, EVENT_DEFAULT, 0)                                                                                 \
    X(CU_, EVENT_DISABLE_TIMING, 2)                                                                          \
    X(CU_, MEMORYTYPE_HOST, 1)                                                                               \
    X(CU_, MEMORYTYPE_DEVICE, 2)                                                                             \
    X(CU_, MEMORYTYPE_UNIFIED, 4)

#define CUDA_DECLARE_CONSTANT(prefix, name, value) NV_##name = (value),
enum { CUDA_CONSTANTS(CUDA_DECLARE_CONSTANT) };

/* One end of a CUDA_MEMCPY2D. */
struct cuda_plane {
    size_t x, y;
    int memory_type;
    void *host;
    uint64_t device;
    void *array;
    size_t pitch;
};

struct cuda_copy_2d {
    struct cuda_plane from, to;
    size_t width, height;
};

struct cuda_launch_attribute {
    int id;
    _Alignas(8) int value[16];
};

struct cuda_extent {
    unsigned grid[3], block[3], shared_size;
};

struct cuda_launch {
    struct cuda_extent extent;
    void *stream;
    const struct cuda_launch_attribute *attributes;
    unsigned attribute_count;
};

struct cuda_kernel_node {
    void *function;
    struct cuda_extent extent;
    void **parameters;
    void *unused[3];
};

/* Some of a card's multiprocessors. */
struct cuda_resource {
    _Alignas(8) unsigned char opaque[96];
    unsigned multiprocessors;
    unsigned char reserved[44];
};

struct cuda_edge {
    unsigned char from_port, to_port, type, reserved[5];
};

/* A CUDA_RESOURCE_DESC of linear memory with a pitch. */
struct cuda_texels {
    int kind;
    uint64_t address;
    int format;
    unsigned channel_count;
    size_t width, height, pitch;
    int reserved[24];
};

/* With zeros, the nearest texel at coordinates that are not normalised. */
struct cuda_sampling {
    int addressing[3], rest[23];
};

/* The driver's types, and what stands for each. */
#define CUDA_TYPES(X)                                                                                        \
    X(CUresult, int)                                                                                         \
    X(CUdevice, int)                                                                                         \
    X(CUdevice_attribute, int)                                                                               \
    X(CUfunction_attribute, int)                                                                             \
    X(CUpointer_attribute, int)                                                                              \
    X(CUjit_option, int)                                                                                     \
    X(CUlibraryOption, int)                                                                                  \
    X(CUstreamCaptureMode, int)                                                                              \
    X(CUGLDeviceList, int)                                                                                   \
    X(CUgraphicsResource, void *)                                                                            \
    X(CUtexObject, uint64_t)                                                                                 \
    X(CUDA_RESOURCE_DESC, struct cuda_texels)                                                                \
    X(CUDA_TEXTURE_DESC, struct cuda_sampling)                                                               \
    X(CUcontext, void *)                                                                                     \
    X(CUstream, void *)                                                                                      \
    X(CUevent, void *)                                                                                       \
    X(CUlibrary, void *)                                                                                     \
    X(CUkernel, void *)                                                                                      \
    X(CUfunction, void *)                                                                                    \
    X(CUgraph, void *)                                                                                       \
    X(CUgraphNode, void *)                                                                                   \
    X(CUgraphExec, void *)                                                                                   \
    X(CUDA_KERNEL_NODE_PARAMS, struct cuda_kernel_node)                                                      \
    X(CUgraphEdgeData, struct cuda_edge)                                                                     \
    X(CUdevResource, struct cuda_resource)                                                                   \
    X(CUdevResourceType, int)                                                                                \
    X(CUdevResourceDesc, void *)                                                                             \
    X(CUgreenCtx, void *)                                                                                    \
    X(CUdeviceptr, uint64_t)                                                                                 \
    X(CUDA_MEMCPY2D, struct cuda_copy_2d)                                                                    \
    X(CUlaunchConfig, struct cuda_launch)

#ifndef CUDA_VERSION
#define CUDA_DECLARE_TYPE(theirs, ours) typedef ours theirs;
CUDA_TYPES(CUDA_DECLARE_TYPE)
typedef void CUDA_RESOURCE_VIEW_DESC;
#endif

/* Our name, the exported symbol, and the parameters. From graph_add_edges on, they are NULL in drivers before
 * CUDA 12.3 to 12.5. */
#define CUDA_FUNCTIONS(X)                                                                                    \
    X(init, cuInit, (unsigned))                                                                              \
    X(version, cuDriverGetVersion, (int *))                                                                  \
    X(error_text, cuGetErrorString, (CUresult, const char **))                                               \
    X(device_count, cuDeviceGetCount, (int *))                                                               \
    X(device_get, cuDeviceGet, (CUdevice *, int))                                                            \
    X(device_name, cuDeviceGetName, (char *, int, CUdevice))                                                 \
    X(device_memory, cuDeviceTotalMem_v2, (size_t *, CUdevice))                                              \
    X(device_attribute, cuDeviceGetAttribute, (int *, CUdevice_attribute, CUdevice))                         \
    X(context_retain, cuDevicePrimaryCtxRetain, (CUcontext *, CUdevice))                                     \
    X(can_access_peer, cuDeviceCanAccessPeer, (int *, CUdevice, CUdevice))                                   \
    X(enable_peer_access, cuCtxEnablePeerAccess, (CUcontext, unsigned))                                      \
    X(context_push, cuCtxPushCurrent_v2, (CUcontext))                                                        \
    X(context_pop, cuCtxPopCurrent_v2, (CUcontext *))                                                        \
    X(exchange_capture_mode, cuThreadExchangeStreamCaptureMode, (CUstreamCaptureMode *))                     \
    X(stream_create, cuStreamCreate, (CUstream *, unsigned))                                                 \
    X(stream_query, cuStreamQuery, (CUstream))                                                               \
    X(stream_wait, cuStreamSynchronize, (CUstream))                                                          \
    X(stream_await, cuStreamWaitEvent, (CUstream, CUevent, unsigned))                                        \
    X(event_create, cuEventCreate, (CUevent *, unsigned))                                                    \
    X(event_record, cuEventRecord, (CUevent, CUstream))                                                      \
    X(event_query, cuEventQuery, (CUevent))                                                                  \
    X(event_interval, cuEventElapsedTime, (float *, CUevent, CUevent))                                       \
    X(allocate, cuMemAlloc_v2, (CUdeviceptr *, size_t))                                                      \
    X(release, cuMemFree_v2, (CUdeviceptr))                                                                  \
    X(allocate_pinned, cuMemHostAlloc, (void **, size_t, unsigned))                                          \
    X(pin, cuMemHostRegister_v2, (void *, size_t, unsigned))                                                 \
    X(unpin, cuMemHostUnregister, (void *))                                                                  \
    X(pointer_attribute, cuPointerGetAttribute, (void *, CUpointer_attribute, CUdeviceptr))                  \
    X(upload, cuMemcpyHtoDAsync_v2, (CUdeviceptr, const void *, size_t, CUstream))                           \
    X(download, cuMemcpyDtoHAsync_v2, (void *, CUdeviceptr, size_t, CUstream))                               \
    X(copy_within, cuMemcpyAsync, (CUdeviceptr, CUdeviceptr, size_t, CUstream))                              \
    X(copy_2d, cuMemcpy2DAsync_v2, (const CUDA_MEMCPY2D *, CUstream))                                        \
    X(set_8, cuMemsetD8Async, (CUdeviceptr, unsigned char, size_t, CUstream))                                \
    X(set_16, cuMemsetD16Async, (CUdeviceptr, unsigned short, size_t, CUstream))                             \
    X(set_32, cuMemsetD32Async, (CUdeviceptr, unsigned, size_t, CUstream))                                   \
    X(texture_create, cuTexObjectCreate,                                                                     \
      (CUtexObject *, const CUDA_RESOURCE_DESC *, const CUDA_TEXTURE_DESC *,                                 \
       const CUDA_RESOURCE_VIEW_DESC *))                                                                     \
    X(texture_destroy, cuTexObjectDestroy, (CUtexObject))                                                    \
    X(gl_devices, cuGLGetDevices_v2, (unsigned *, CUdevice *, unsigned, CUGLDeviceList))                     \
    X(gl_register, cuGraphicsGLRegisterBuffer, (CUgraphicsResource *, unsigned, unsigned))                   \
    X(graphics_unregister, cuGraphicsUnregisterResource, (CUgraphicsResource))                               \
    X(graphics_map, cuGraphicsMapResources, (unsigned, CUgraphicsResource *, CUstream))                      \
    X(graphics_unmap, cuGraphicsUnmapResources, (unsigned, CUgraphicsResource *, CUstream))                  \
    X(graphics_address, cuGraphicsResourceGetMappedPointer_v2,                                               \
      (CUdeviceptr *, size_t *, CUgraphicsResource))                                                         \
    X(library_load, cuLibraryLoadData,                                                                       \
      (CUlibrary *, const void *, CUjit_option *, void **, unsigned, CUlibraryOption *, void **, unsigned))  \
    X(library_unload, cuLibraryUnload, (CUlibrary))                                                          \
    X(library_kernel, cuLibraryGetKernel, (CUkernel *, CUlibrary, const char *))                             \
    X(kernel_function, cuKernelGetFunction, (CUfunction *, CUkernel))                                        \
    X(function_attribute, cuFuncGetAttribute, (int *, CUfunction_attribute, CUfunction))                     \
    X(function_set_attribute, cuFuncSetAttribute, (CUfunction, CUfunction_attribute, int))                   \
    X(launch, cuLaunchKernelEx, (const CUlaunchConfig *, CUfunction, void **, void **))                      \
    X(graph_create, cuGraphCreate, (CUgraph *, unsigned))                                                    \
    X(graph_add_kernel, cuGraphAddKernelNode_v2,                                                             \
      (CUgraphNode *, CUgraph, const CUgraphNode *, size_t, const CUDA_KERNEL_NODE_PARAMS *))                \
    X(graph_instantiate, cuGraphInstantiateWithFlags, (CUgraphExec *, CUgraph, unsigned long long))          \
    X(graph_destroy, cuGraphDestroy, (CUgraph))                                                              \
    X(executable_update, cuGraphExecKernelNodeSetParams_v2,                                                  \
      (CUgraphExec, CUgraphNode, const CUDA_KERNEL_NODE_PARAMS *))                                           \
    X(executable_launch, cuGraphLaunch, (CUgraphExec, CUstream))                                             \
    X(executable_destroy, cuGraphExecDestroy, (CUgraphExec))                                                 \
    X(graph_add_edges, cuGraphAddDependencies_v2,                                                            \
      (CUgraph, const CUgraphNode *, const CUgraphNode *, const CUgraphEdgeData *, size_t))                  \
    X(device_resource, cuDeviceGetDevResource, (CUdevice, CUdevResource *, CUdevResourceType))               \
    X(resource_split, cuDevSmResourceSplitByCount,                                                           \
      (CUdevResource *, unsigned *, const CUdevResource *, CUdevResource *, unsigned, unsigned))             \
    X(resource_describe, cuDevResourceGenerateDesc, (CUdevResourceDesc *, CUdevResource *, unsigned))        \
    X(partition_create, cuGreenCtxCreate, (CUgreenCtx *, CUdevResourceDesc, CUdevice, unsigned))             \
    X(partition_stream, cuGreenCtxStreamCreate, (CUstream *, CUgreenCtx, unsigned, int))

/* NOLINTNEXTLINE(bugprone-macro-parentheses): the arguments are a declarator and a parameter list. */
#define CUDA_DECLARE_FUNCTION(name, symbol, parameters) CUresult(*name) parameters;
extern struct cuda_driver {
    CUDA_FUNCTIONS(CUDA_DECLARE_FUNCTION)
} cuda;

/* Opens and initialises the driver. Returns NULL, or why there is none; that `is_fault` unless the node has
 * no driver or shows no GPU. */
const char *cuda_driver_open(bool *out_is_fault);
const char *cuda_describe(int result);
