/* The functions that ICD loaders look up by name, and the table through which the ICD loader reaches all the
 * others. */
#include <CL/cl_icd.h>
#include <string.h>

#include "api/absent.h"
#include "api/api.h"
#include "api/command_buffer_khr.h"
#include "api/report.h"
#include "api/svm.h"

#define EXPORTED __attribute__((visibility("default")))

/* clang-format off */
#define GL_ENTRY_POINTS(X) \
    X(clCreateFromGLBuffer) X(clCreateFromGLTexture) X(clCreateFromGLTexture2D) X(clCreateFromGLTexture3D) \
    X(clCreateFromGLRenderbuffer) X(clGetGLObjectInfo) X(clGetGLTextureInfo) X(clEnqueueAcquireGLObjects) \
    X(clEnqueueReleaseGLObjects) X(clGetGLContextInfoKHR) X(clCreateEventFromGLsyncKHR)
#define ENTRY_POINTS(X) \
    X(clGetPlatformIDs) X(clGetPlatformInfo) X(clGetDeviceIDs) X(clGetDeviceInfo) X(clCreateContext) \
    X(clCreateContextFromType) X(clRetainContext) X(clReleaseContext) X(clGetContextInfo) \
    X(clCreateCommandQueue) X(clRetainCommandQueue) X(clReleaseCommandQueue) X(clGetCommandQueueInfo) \
    X(clSetCommandQueueProperty) X(clCreateBuffer) X(clCreateImage2D) X(clCreateImage3D) \
    X(clRetainMemObject) X(clReleaseMemObject) X(clGetSupportedImageFormats) X(clGetMemObjectInfo) \
    X(clGetImageInfo) X(clCreateSampler) X(clRetainSampler) X(clReleaseSampler) X(clGetSamplerInfo) \
    X(clCreateProgramWithSource) X(clCreateProgramWithBinary) X(clRetainProgram) X(clReleaseProgram) \
    X(clBuildProgram) X(clUnloadCompiler) X(clGetProgramInfo) X(clGetProgramBuildInfo) X(clCreateKernel) \
    X(clCreateKernelsInProgram) X(clRetainKernel) X(clReleaseKernel) X(clSetKernelArg) X(clGetKernelInfo) \
    X(clGetKernelWorkGroupInfo) X(clWaitForEvents) X(clGetEventInfo) X(clRetainEvent) X(clReleaseEvent) \
    X(clGetEventProfilingInfo) X(clFlush) X(clFinish) X(clEnqueueReadBuffer) X(clEnqueueWriteBuffer) \
    X(clEnqueueCopyBuffer) X(clEnqueueReadImage) X(clEnqueueWriteImage) X(clEnqueueCopyImage) \
    X(clEnqueueCopyImageToBuffer) X(clEnqueueCopyBufferToImage) X(clEnqueueMapBuffer) X(clEnqueueMapImage) \
    X(clEnqueueUnmapMemObject) X(clEnqueueNDRangeKernel) X(clEnqueueTask) X(clEnqueueNativeKernel) \
    X(clEnqueueMarker) X(clEnqueueWaitForEvents) X(clEnqueueBarrier) X(clGetExtensionFunctionAddress) \
    GL_ENTRY_POINTS(X) X(clSetEventCallback) X(clCreateSubBuffer) \
    X(clSetMemObjectDestructorCallback) X(clCreateUserEvent) X(clSetUserEventStatus) \
    X(clEnqueueReadBufferRect) X(clEnqueueWriteBufferRect) X(clEnqueueCopyBufferRect) \
    X(clCreateSubDevicesEXT) X(clRetainDeviceEXT) X(clReleaseDeviceEXT) \
    X(clCreateSubDevices) X(clRetainDevice) X(clReleaseDevice) X(clCreateImage) \
    X(clCreateProgramWithBuiltInKernels) X(clCompileProgram) X(clLinkProgram) X(clUnloadPlatformCompiler) \
    X(clGetKernelArgInfo) X(clEnqueueFillBuffer) X(clEnqueueFillImage) X(clEnqueueMigrateMemObjects) \
    X(clEnqueueMarkerWithWaitList) X(clEnqueueBarrierWithWaitList) \
    X(clGetExtensionFunctionAddressForPlatform) X(clCreateFromEGLImageKHR) \
    X(clEnqueueAcquireEGLObjectsKHR) X(clEnqueueReleaseEGLObjectsKHR) X(clCreateEventFromEGLSyncKHR) \
    X(clCreateCommandQueueWithProperties) X(clCreatePipe) X(clGetPipeInfo) X(clSVMAlloc) X(clSVMFree) \
    X(clEnqueueSVMFree) X(clEnqueueSVMMemcpy) X(clEnqueueSVMMemFill) X(clEnqueueSVMMap) \
    X(clEnqueueSVMUnmap) X(clCreateSamplerWithProperties) X(clSetKernelArgSVMPointer) \
    X(clSetKernelExecInfo) X(clGetKernelSubGroupInfoKHR) X(clCloneKernel) X(clCreateProgramWithIL) \
    X(clEnqueueSVMMigrateMem) X(clGetDeviceAndHostTimer) X(clGetHostTimer) X(clGetKernelSubGroupInfo) \
    X(clSetDefaultDeviceCommandQueue) X(clSetProgramReleaseCallback) X(clSetProgramSpecializationConstant) \
    X(clCreateBufferWithProperties) X(clCreateImageWithProperties) X(clSetContextDestructorCallback)
/* clang-format on */

#define NAMED(name) .name = (name),
/* OpenCL 3.1 adds one, which Debian 12's headers have no place for. */
enum { ENTRIES_OF_3_0 = offsetof(cl_icd_dispatch, clSetContextDestructorCallback) / sizeof(void *) + 1 };
static union {
    cl_icd_dispatch known;
    void *entries[ENTRIES_OF_3_0 + 1];
} table = {.known = {
               ENTRY_POINTS(NAMED)
                   /* On Linux the headers give Direct3D's entries no types. */
                   .clGetDeviceIDsFromD3D10KHR = (void *)yoke_absent_status,
               .clCreateFromD3D10BufferKHR = (void *)yoke_absent_object,
               .clCreateFromD3D10Texture2DKHR = (void *)yoke_absent_object,
               .clCreateFromD3D10Texture3DKHR = (void *)yoke_absent_object,
               .clEnqueueAcquireD3D10ObjectsKHR = (void *)yoke_absent_status,
               .clEnqueueReleaseD3D10ObjectsKHR = (void *)yoke_absent_status,
               .clGetDeviceIDsFromD3D11KHR = (void *)yoke_absent_status,
               .clCreateFromD3D11BufferKHR = (void *)yoke_absent_object,
               .clCreateFromD3D11Texture2DKHR = (void *)yoke_absent_object,
               .clCreateFromD3D11Texture3DKHR = (void *)yoke_absent_object,
               .clCreateFromDX9MediaSurfaceKHR = (void *)yoke_absent_object,
               .clEnqueueAcquireD3D11ObjectsKHR = (void *)yoke_absent_status,
               .clEnqueueReleaseD3D11ObjectsKHR = (void *)yoke_absent_status,
               .clGetDeviceIDsFromDX9MediaAdapterKHR = (void *)yoke_absent_status,
               .clEnqueueAcquireDX9MediaSurfacesKHR = (void *)yoke_absent_status,
               .clEnqueueReleaseDX9MediaSurfacesKHR = (void *)yoke_absent_status,
           }};

EXPORTED cl_int clIcdGetPlatformIDsKHR(cl_uint room, cl_platform_id *out_platforms, cl_uint *out_count) {
    return clGetPlatformIDs(room, out_platforms, out_count);
}

EXPORTED void *clGetExtensionFunctionAddress(const char *name) {
#define PREFIXED(name) {#name, (void *)yoke_##name},
#define PLAIN(name) {#name, (void *)(name)},
    static const struct {
        const char *name;
        void *address;
    } functions[] = {{"clIcdGetPlatformIDsKHR", (void *)clIcdGetPlatformIDsKHR},
                     YOKE_REPORT_ENTRY_POINTS(PREFIXED)
                     /* ocl-icd asks for this one by name before it has a platform. */
                     {"clGetPlatformInfo", (void *)clGetPlatformInfo},
                     {"clCreateProgramWithILKHR", (void *)clCreateProgramWithIL},
                     {"clGetKernelSuggestedLocalWorkSize", (void *)clGetKernelSuggestedLocalWorkSizeKHR},
                     PLAIN(clGetKernelSuggestedLocalWorkSizeKHR) PREFIXED(clSetKernelArgDevicePointerEXT)
                         YOKE_USM_ENTRY_POINTS(PLAIN) YOKE_KHR_ENTRY_POINTS(PREFIXED) GL_ENTRY_POINTS(PLAIN)};
    for (size_t i = 0; name && i < YOKE_COUNT(functions); i++)
        if (strcmp(name, functions[i].name) == 0)
            return functions[i].address;
    return NULL;
}

void *clGetExtensionFunctionAddressForPlatform(cl_platform_id platform, const char *name) {
    return yoke_is_platform(platform) ? clGetExtensionFunctionAddress(name) : NULL;
}

__attribute__((constructor)) static void publish_table(void) {
    table.entries[ENTRIES_OF_3_0] = (void *)clGetKernelSuggestedLocalWorkSizeKHR;
    yoke_dispatch = &table.known;
}
