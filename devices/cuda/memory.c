/* A GPU's own memory, and what else it can reach: pinned pages of the host's. */
#include <search.h>
#include <stdlib.h>

#include "core/base/arithmetic.h"
#include "devices/cuda/gpu.h"

cl_int cuda_allocate(struct yoke_device *device, uint64_t size, uint64_t *out_address) {
    struct cuda_gpu *gpu = (struct cuda_gpu *)device;
    int result = cuda_enter(gpu);
    if (result == NV_SUCCESS) {
        result = cuda.allocate(out_address, size);
        cuda_leave();
    }
    return result == NV_ERROR_OUT_OF_MEMORY ? CL_MEM_OBJECT_ALLOCATION_FAILURE
                                            : cuda_status(gpu, result, "allocating");
}

void cuda_release(struct yoke_device *device, uint64_t address, uint64_t size) {
    struct cuda_gpu *gpu = (struct cuda_gpu *)device;
    if (device->is_lost || cuda_enter(gpu) != NV_SUCCESS)
        return;
    cuda_forget_textures(gpu, (struct yoke_range){address, address + size});
    cuda_status(gpu, cuda.release(address), "releasing memory");
    cuda_leave();
}

/* One registration serves every GPU. */
struct pin {
    uint64_t begin, end;
    unsigned holds;
};

/* Only a thread that pins or unpins waits for another's call to the driver. */
static pthread_mutex_t pinning_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t pins_lock = PTHREAD_MUTEX_INITIALIZER;
static void *pins; /* A search tree. Changed under both locks, and read under either. */

/* Pins do not overlap, so a range that meets one is equal to it. */
static int compare(const void *a, const void *b) {
    const struct pin *one = a;
    const struct pin *other = b;
    return (one->begin >= other->end) - (other->begin >= one->end);
}

static struct pin *find_locked(uint64_t address) {
    struct pin **found =
        (struct pin **)tfind(&(struct pin){.begin = address, .end = address + 1}, &pins, compare);
    return found ? *found : NULL;
}

static int pin_locked(uint64_t address, uint64_t size) {
    struct pin *pin = find_locked(address);
    if (pin && address + size <= pin->end) {
        pin->holds++;
        return NV_SUCCESS;
    }
    pin = malloc(sizeof *pin);
    if (!pin)
        return NV_ERROR_OUT_OF_MEMORY;
    *pin = (struct pin){address, address + size, 1};
    int result =
        cuda.pin(yoke_pointer(address), size, NV_MEMHOSTREGISTER_PORTABLE | NV_MEMHOSTREGISTER_DEVICEMAP);
    pthread_mutex_lock(&pins_lock);
    bool is_listed = result == NV_SUCCESS && tsearch(pin, &pins, compare);
    pthread_mutex_unlock(&pins_lock);
    if (is_listed)
        return NV_SUCCESS;
    free(pin);
    if (result != NV_SUCCESS)
        return result;
    cuda.unpin(yoke_pointer(address));
    return NV_ERROR_OUT_OF_MEMORY;
}

/* The driver refuses a range of which any part is registered, as the program's own CUDA code may have done.
 */
static bool is_all_registered(uint64_t address, uint64_t size) {
    for (uint64_t at = address; at < address + size;) {
        uint64_t begin = 0;
        size_t length = 0;
        if (cuda.pointer_attribute(&begin, NV_POINTER_ATTRIBUTE_RANGE_START_ADDR, at) != NV_SUCCESS ||
            cuda.pointer_attribute(&length, NV_POINTER_ATTRIBUTE_RANGE_SIZE, at) != NV_SUCCESS ||
            begin + length <= at)
            return false;
        at = begin + length;
    }
    return true;
}

cl_int cuda_reach_host_memory(struct yoke_device *device, uint64_t address, uint64_t size) {
    struct cuda_gpu *gpu = (struct cuda_gpu *)device;
    int can = 0;
    int result =
        cuda.device_attribute(&can, NV_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM, gpu->handle);
    if (result == NV_SUCCESS && can)
        result = cuda_enter(gpu);
    if (result == NV_SUCCESS && can) {
        pthread_mutex_lock(&pinning_lock);
        result = pin_locked(address, size);
        pthread_mutex_unlock(&pinning_lock);
        bool is_anothers = result != NV_SUCCESS && is_all_registered(address, size);
        cuda_leave();
        if (is_anothers)
            return YOKE_REACHED_FOR_NOW;
    }
    if (result == NV_SUCCESS && can)
        return CL_SUCCESS;
    /* Often only copies would have been faster. Whoever needs more says that it has failed. */
    cuda_services->log(YOKE_LOG_WARN, "%s: pinning host memory: %s", device->caps.name,
                       result == NV_SUCCESS ? "the GPU cannot use the host's addresses"
                                            : cuda_describe(result));
    return CL_OUT_OF_RESOURCES;
}

void cuda_forget_host_memory(struct yoke_device *device, uint64_t address) {
    struct cuda_gpu *gpu = (struct cuda_gpu *)device;
    pthread_mutex_lock(&pinning_lock);
    struct pin *pin = find_locked(address);
    if (--pin->holds == 0) {
        pthread_mutex_lock(&pins_lock);
        tdelete(pin, &pins, compare);
        pthread_mutex_unlock(&pins_lock);
        if (cuda_enter(gpu) == NV_SUCCESS) {
            cuda_status(gpu, cuda.unpin(yoke_pointer(pin->begin)), "unpinning host memory");
            cuda_leave();
        }
        free(pin);
    }
    pthread_mutex_unlock(&pinning_lock);
}

bool cuda_is_pinned(struct yoke_range addresses) {
    pthread_mutex_lock(&pins_lock);
    const struct pin *pin = find_locked(addresses.begin);
    bool is_pinned = pin && addresses.end <= pin->end;
    pthread_mutex_unlock(&pins_lock);
    return is_pinned;
}
