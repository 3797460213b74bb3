/* Holds the CUDA module's own declarations against the toolkit's. Compiling this file is the test. */
#if __has_include(<cuda.h>)
#include <cuda.h>
#include <cudaGL.h>
#endif

#include "devices/cuda/driver.h"

#ifdef CUDA_VERSION
#define CHECK_CONSTANT(prefix, name, value) _Static_assert((int)prefix##name == (value), #name);
CUDA_CONSTANTS(CHECK_CONSTANT)

#define CHECK_FIELD(ours, theirs)                                                                            \
    _Static_assert(offsetof(struct cuda_copy_2d, ours) == offsetof(CUDA_MEMCPY2D, theirs), #theirs)
CHECK_FIELD(from.memory_type, srcMemoryType);
CHECK_FIELD(from.host, srcHost);
CHECK_FIELD(from.device, srcDevice);
CHECK_FIELD(from.pitch, srcPitch);
CHECK_FIELD(to.memory_type, dstMemoryType);
CHECK_FIELD(to.host, dstHost);
CHECK_FIELD(to.device, dstDevice);
CHECK_FIELD(to.pitch, dstPitch);
CHECK_FIELD(width, WidthInBytes);
CHECK_FIELD(height, Height);
_Static_assert(sizeof(struct cuda_copy_2d) == sizeof(CUDA_MEMCPY2D), "CUDA_MEMCPY2D");

_Static_assert(sizeof(struct cuda_launch) == sizeof(CUlaunchConfig) &&
                   offsetof(struct cuda_launch, stream) == offsetof(CUlaunchConfig, hStream) &&
                   offsetof(struct cuda_launch, attribute_count) == offsetof(CUlaunchConfig, numAttrs),
               "CUlaunchConfig");
_Static_assert(sizeof(struct cuda_launch_attribute) == sizeof(CUlaunchAttribute) &&
                   offsetof(struct cuda_launch_attribute, value) == offsetof(CUlaunchAttribute, value),
               "CUlaunchAttribute");

_Static_assert(offsetof(struct cuda_kernel_node, extent) == offsetof(CUDA_KERNEL_NODE_PARAMS, gridDimX) &&
                   offsetof(struct cuda_kernel_node, parameters) ==
                       offsetof(CUDA_KERNEL_NODE_PARAMS, kernelParams) &&
                   offsetof(struct cuda_edge, type) == offsetof(CUgraphEdgeData, type),
               "graphs");
_Static_assert(offsetof(struct cuda_resource, multiprocessors) == offsetof(CUdevResource, sm.smCount),
               "CUdevResource");

_Static_assert(offsetof(struct cuda_texels, address) == offsetof(CUDA_RESOURCE_DESC, res.pitch2D.devPtr) &&
                   offsetof(struct cuda_texels, channel_count) ==
                       offsetof(CUDA_RESOURCE_DESC, res.pitch2D.numChannels) &&
                   offsetof(struct cuda_texels, pitch) ==
                       offsetof(CUDA_RESOURCE_DESC, res.pitch2D.pitchInBytes),
               "CUDA_RESOURCE_DESC");

#define CHECK_TYPE(theirs, ours)                                                                             \
    _Static_assert(sizeof(theirs) == sizeof(ours) &&                                                         \
                       __builtin_classify_type((theirs){0}) == __builtin_classify_type((ours){0}),           \
                   #theirs);
CUDA_TYPES(CHECK_TYPE)

#define CHECK_FUNCTION(name, symbol, parameters)                                                             \
    _Static_assert(__builtin_types_compatible_p(__typeof__(&(symbol)), __typeof__(cuda.name)), #symbol);
CUDA_FUNCTIONS(CHECK_FUNCTION)
#endif
