/* Buffers of an OpenGL context that runs on the same card. */
#include "devices/cuda/gpu.h"

/* The driver would take a buffer from another card too, and copy it through the host. */
static bool runs_gl(const struct cuda_gpu *gpu) {
    unsigned count = 0;
    int card = 0;
    bool runs = cuda_step_in() && cuda.gl_devices(&count, &card, 1, NV_GL_DEVICE_LIST_ALL) == NV_SUCCESS;
    cuda_step_out();
    return runs && count == 1 && card == gpu->handle;
}

void *cuda_import_gl_buffer(struct yoke_device *device, uint32_t buffer) {
    struct cuda_gpu *gpu = (struct cuda_gpu *)device;
    if (device->is_lost || !runs_gl(gpu) || cuda_enter(gpu) != NV_SUCCESS)
        return NULL;
    void *resource = NULL;
    int result = cuda.gl_register(&resource, buffer, 0);
    cuda_leave();
    if (result == NV_SUCCESS)
        return resource;
    cuda_services->log(YOKE_LOG_WARN, "%s: taking a buffer of OpenGL's: %s", device->caps.name,
                       cuda_describe(result));
    return NULL;
}

void cuda_forget_gl_buffer(struct yoke_device *device, void *import) {
    if (cuda_enter((struct cuda_gpu *)device) != NV_SUCCESS)
        return;
    cuda.graphics_unregister(import);
    cuda_leave();
}

/* Mapping waits for OpenGL's earlier commands, and its later ones wait for the unmapping. */
static int copy_mapped(void *stream, void *resource, struct yoke_range addresses, bool is_to_gl) {
    int result = cuda.graphics_map(1, &resource, stream);
    if (result != NV_SUCCESS)
        return result;
    uint64_t mapped = 0;
    result = cuda.graphics_address(&mapped, &(size_t){0}, resource);
    if (result == NV_SUCCESS)
        result = cuda.copy_within(is_to_gl ? mapped : addresses.begin, is_to_gl ? addresses.begin : mapped,
                                  addresses.end - addresses.begin, stream);
    int unmapped = cuda.graphics_unmap(1, &resource, stream);
    int finished = cuda.stream_wait(stream);
    return result != NV_SUCCESS ? result : unmapped != NV_SUCCESS ? unmapped : finished;
}

cl_int cuda_copy_gl_buffer(struct yoke_device *device, void *import, struct yoke_range addresses,
                           bool is_to_gl) {
    struct cuda_gpu *gpu = (struct cuda_gpu *)device;
    int result = cuda_enter(gpu);
    if (result == NV_SUCCESS) {
        result = copy_mapped(gpu->small_stream, import, addresses, is_to_gl);
        cuda_leave();
    }
    return cuda_status(gpu, result, "copying an object of OpenGL's");
}
