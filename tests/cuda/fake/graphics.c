/* OpenGL's buffers, as if they were on the first GPU. */
#include <dlfcn.h>

#include "core/base/arithmetic.h"
#include "core/gl/functions.h"
#include "tests/cuda/fake/fake.h"

/* A resource is the name of a buffer. While it is mapped, the bytes are in a block of the GPU's. */
static struct block mapped;

#define GL(name)                                                                                             \
    ((__typeof__(&(name)))((void *(*)(const char *))dlsym(RTLD_DEFAULT, "eglGetProcAddress"))(#name))

int cuGLGetDevices_v2(unsigned *out_count, int *out_devices, unsigned room, int list) {
    MAY_FAIL;
    assert(room && list == NV_GL_DEVICE_LIST_ALL);
    *out_count = 1;
    *out_devices = 0;
    return getenv("FAKE_GL") ? NV_SUCCESS : UNKNOWN_ERROR;
}
int cuGraphicsGLRegisterBuffer(void **out_resource, unsigned buffer, unsigned flags) {
    IN_CONTEXT;
    assert(!flags && GL(glIsBuffer)(buffer));
    *out_resource = yoke_pointer(buffer);
    return NV_SUCCESS;
}
int cuGraphicsUnregisterResource(void *resource) {
    IN_CONTEXT;
    assert(GL(glIsBuffer)((uintptr_t)resource));
    return NV_SUCCESS;
}
int cuGraphicsMapResources(unsigned count, void **resources, void *stream) {
    IN_CONTEXT;
    assert(count == 1 && stream && !mapped.size);
    GL(glGetNamedBufferParameteri64v)((uintptr_t)*resources, GL_BUFFER_SIZE, (GLint64 *)&mapped.size);
    mapped.address = allocate(mapped.size, current);
    GL(glGetNamedBufferSubData)((uintptr_t)*resources, 0, (GLsizeiptr)mapped.size,
                                yoke_pointer(mapped.address));
    return NV_SUCCESS;
}
int cuGraphicsResourceGetMappedPointer_v2(uint64_t *out_address, size_t *out_size, void *resource) {
    IN_CONTEXT;
    assert(resource && mapped.size);
    *out_address = mapped.address;
    *out_size = mapped.size;
    return NV_SUCCESS;
}
int cuGraphicsUnmapResources(unsigned count, void **resources, void *stream) {
    IN_CONTEXT;
    assert(count == 1 && mapped.size);
    run_until(stream, ((struct stream *)stream)->queued);
    GL(glNamedBufferSubData)((uintptr_t)*resources, 0, (GLsizeiptr)mapped.size, yoke_pointer(mapped.address));
    *block_at(mapped.address, 1) = (struct block){0};
    free(yoke_pointer(mapped.address));
    mapped.size = 0;
    return NV_SUCCESS;
}
