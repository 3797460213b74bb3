/* The part of CUDA's driver API that the module uses, declared here so that building needs no toolkit.
 * tests/cuda/declarations.c holds these numbers against cuda.h where that is installed. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Ours, the driver's name without its prefix, and its value. */
#define CUDA_CONSTANTS(X)                                                                                    \
    X(CUDA_, SUCCESS, 0)                                                                                     \
    X(CUDA_, ERROR_OUT_OF_MEMORY, 2)                                                                         \
    X(CUDA_, ERROR_DEINITIALIZED, 4)                                                                         \
    X(CUDA_, ERROR_NOT_READY, 600)                                                                           \
    X(CUDA_, ERROR_ECC_UNCORRECTABLE, 214)                                                                   \
    X(CUDA_, ERROR_ILLEGAL_ADDRESS, 700)                                                                     \
    X(CUDA_, ERROR_LAUNCH_TIMEOUT, 702)                                                                      \
    X(CUDA_, ERROR_ASSERT, 710)                                                                              \
    X(CUDA_, ERROR_HARDWARE_STACK_ERROR, 714)                                                                \
    X(CUDA_, ERROR_LAUNCH_FAILED, 719)                                                                       \
    X(CUDA_, ERROR_HOST_MEMORY_ALREADY_REGISTERED, 712)                                                      \
    X(CUDA_, ERROR_PEER_ACCESS_ALREADY_ENABLED, 704)                                                         \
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
    X(CU_, STREAM_NON_BLOCKING, 1)                                                                           \
    X(CU_, EVENT_DEFAULT, 0)                                                                                 \
    X(CU_, EVENT_DISABLE_TIMING, 2)                                                                          \
    X(CU_, MEMORYTYPE_HOST, 1)                                                                               \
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

struct cuda_launch {
    unsigned grid[3], block[3], shared_size;
    void *stream;
    const struct cuda_launch_attribute *attributes;
    unsigned attribute_count;
};

/* Our name, the exported symbol, and the parameters. Each returns a CUresult; handles are `void *`. */
#define CUDA_FUNCTIONS(X)                                                                                    \
    X(init, cuInit, (unsigned))                                                                              \
    X(error_text, cuGetErrorString, (int, const char **))                                                    \
    X(device_count, cuDeviceGetCount, (int *))                                                               \
    X(device_get, cuDeviceGet, (int *, int))                                                                 \
    X(device_name, cuDeviceGetName, (char *, int, int))                                                      \
    X(device_memory, cuDeviceTotalMem_v2, (size_t *, int))                                                   \
    X(device_attribute, cuDeviceGetAttribute, (int *, int, int))                                             \
    X(context_retain, cuDevicePrimaryCtxRetain, (void **, int))                                              \
    X(can_access_peer, cuDeviceCanAccessPeer, (int *, int, int))                                             \
    X(enable_peer_access, cuCtxEnablePeerAccess, (void *, unsigned))                                         \
    X(context_push, cuCtxPushCurrent_v2, (void *))                                                           \
    X(context_pop, cuCtxPopCurrent_v2, (void **))                                                            \
    X(stream_create, cuStreamCreate, (void **, unsigned))                                                    \
    X(stream_wait, cuStreamSynchronize, (void *))                                                            \
    X(event_create, cuEventCreate, (void **, unsigned))                                                      \
    X(event_record, cuEventRecord, (void *, void *))                                                         \
    X(event_query, cuEventQuery, (void *))                                                                   \
    X(event_interval, cuEventElapsedTime, (float *, void *, void *))                                         \
    X(allocate, cuMemAlloc_v2, (uint64_t *, size_t))                                                         \
    X(release, cuMemFree_v2, (uint64_t))                                                                     \
    X(allocate_pinned, cuMemHostAlloc, (void **, size_t, unsigned))                                          \
    X(pin, cuMemHostRegister_v2, (void *, size_t, unsigned))                                                 \
    X(unpin, cuMemHostUnregister, (void *))                                                                  \
    X(upload, cuMemcpyHtoDAsync_v2, (uint64_t, const void *, size_t, void *))                                \
    X(download, cuMemcpyDtoHAsync_v2, (void *, uint64_t, size_t, void *))                                    \
    X(copy_within, cuMemcpyAsync, (uint64_t, uint64_t, size_t, void *))                                      \
    X(copy_2d, cuMemcpy2DAsync_v2, (const struct cuda_copy_2d *, void *))                                    \
    X(set_8, cuMemsetD8Async, (uint64_t, unsigned char, size_t, void *))                                     \
    X(set_16, cuMemsetD16Async, (uint64_t, unsigned short, size_t, void *))                                  \
    X(set_32, cuMemsetD32Async, (uint64_t, unsigned, size_t, void *))                                        \
    X(library_load, cuLibraryLoadData,                                                                       \
      (void **, const void *, int *, void **, unsigned, int *, void **, unsigned))                           \
    X(library_unload, cuLibraryUnload, (void *))                                                             \
    X(library_kernel, cuLibraryGetKernel, (void **, void *, const char *))                                   \
    X(kernel_function, cuKernelGetFunction, (void **, void *))                                               \
    X(function_attribute, cuFuncGetAttribute, (int *, int, void *))                                          \
    X(function_set_attribute, cuFuncSetAttribute, (void *, int, int))                                        \
    X(launch, cuLaunchKernelEx, (const struct cuda_launch *, void *, void **, void **))

/* NOLINTNEXTLINE(bugprone-macro-parentheses): the arguments are a declarator and a parameter list. */
#define CUDA_DECLARE_FUNCTION(name, symbol, parameters) int(*name) parameters;
extern struct cuda_driver {
    CUDA_FUNCTIONS(CUDA_DECLARE_FUNCTION)
} cuda;

/* Opens and initialises the driver. Returns NULL, or why there is none. */
const char *cuda_driver_open(void);
const char *cuda_describe(int result);
