/* The cards, their contexts and partitions, and the failures that are planned for them. */
#include <stdio.h>
#include <string.h>

#include "core/base/arithmetic.h"
#include "tests/cuda/fake/fake.h"

pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
bool peers[MOST_GPUS][MOST_GPUS];
_Thread_local int current = HOST, capture_mode;
pid_t initialised;
_Atomic int ending[MOST_GPUS];
static _Thread_local int outer = HOST;

bool fails(const char *symbol) {
    static _Atomic unsigned long calls;
    const char *wish = getenv("FAKE_FAIL");
    if (getenv("FAKE_LOG"))
        printf("%s\n", symbol);
    size_t length = strlen(symbol);
    if (!wish || strncmp(wish, symbol, length) != 0 || wish[length] != ':')
        return false;
    char *end = NULL;
    unsigned long first = strtoul(wish + length + 1, &end, 10);
    return !first || *end == '+' ? ++calls >= first : ++calls == first;
}

void unlock(const int *unused) {
    (void)unused;
    pthread_mutex_unlock(&lock);
}

int number(const char *name, int otherwise) {
    return getenv(name) ? (int)strtol(getenv(name), NULL, 10) : otherwise;
}

int planned_error(void) {
    int error = number("FAKE_ERROR", UNKNOWN_ERROR);
    if (current != HOST && getenv("FAKE_ENDS"))
        ending[current] = error;
    return error;
}

int cuInit(unsigned flags) {
    MAY_FAIL;
    initialised = getpid();
    return flags ? UNKNOWN_ERROR : NV_SUCCESS;
}
int cuDriverGetVersion(int *out_version) {
    *out_version = 12080;
    return NV_SUCCESS;
}
int cuThreadExchangeStreamCaptureMode(int *mode) {
    int before = capture_mode;
    capture_mode = *mode;
    *mode = before;
    return NV_SUCCESS;
}
int cuGetErrorString(int result, const char **out_text) {
    *out_text = result == UNKNOWN_ERROR ? "a planned failure" : "another failure";
    return NV_SUCCESS;
}
int cuDeviceGetCount(int *out_count) {
    MAY_FAIL;
    const char *count = getenv("FAKE_GPUS");
    *out_count = count ? (int)yoke_min(strtoul(count, NULL, 10), MOST_GPUS) : 1;
    return NV_SUCCESS;
}
int cuDeviceGet(int *out_device, int index) {
    MAY_FAIL;
    *out_device = index;
    return NV_SUCCESS;
}
int cuDeviceGetName(char *out_name, int room, int device) {
    MAY_FAIL;
    snprintf(out_name, (size_t)room, "Fake GPU %d", device);
    return NV_SUCCESS;
}
int cuDeviceTotalMem_v2(size_t *out_size, int device) {
    MAY_FAIL;
    *out_size = YOKE_GIB + (size_t)device;
    return NV_SUCCESS;
}

int cuDeviceGetAttribute(int *out_value, int which, int device) {
    const int answers[] = {[NV_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X] = 1024,
                           1024,
                           64,
                           [NV_DEVICE_ATTRIBUTE_ECC_ENABLED] = 1,
                           [NV_DEVICE_ATTRIBUTE_WARP_SIZE] = 32,
                           [NV_DEVICE_ATTRIBUTE_CLOCK_RATE] = 1000000,
                           [NV_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT] = number("FAKE_SMS", 2),
                           [NV_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE] = 1000000,
                           [NV_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH] = 256,
                           [NV_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR] = 9,
                           [NV_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM] = 1,
                           [NV_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN] = 100 << 10};
    MAY_FAIL;
    assert(device < MOST_GPUS && (size_t)which < YOKE_COUNT(answers));
    *out_value = answers[which];
    char *bus = which == NV_DEVICE_ATTRIBUTE_PCI_BUS_ID ? getenv("FAKE_BUSES") : NULL;
    for (int i = 0; bus && i <= device; i++)
        *out_value = (int)strtol(bus, &bus, 16);
    return NV_SUCCESS;
}

static int gpu_of(void *context) {
    return (int)((bool (*)[MOST_GPUS])context - peers);
}

int cuDevicePrimaryCtxRetain(void **out_context, int device) {
    MAY_FAIL;
    if (getenv("FAKE_SLOW_START"))
        usleep(150000);
    *out_context = peers[device];
    return NV_SUCCESS;
}
int cuDeviceCanAccessPeer(int *out_can, int device, int peer) {
    MAY_FAIL;
    *out_can = device != peer && getenv("FAKE_PEERS");
    return NV_SUCCESS;
}
int cuCtxEnablePeerAccess(void *peer, unsigned flags) {
    IN_CONTEXT;
    assert(getenv("FAKE_PEERS") && !flags);
    peers[current][gpu_of(peer)] = true;
    return NV_SUCCESS;
}

/* The module nests contexts only to probe one, so more were not restored. */
int cuCtxPushCurrent_v2(void *context) {
    MAY_FAIL;
    assert(outer == HOST && (current == HOST || current == gpu_of(context)));
    outer = current;
    current = gpu_of(context);
    return NV_SUCCESS;
}
int cuCtxPopCurrent_v2(void **out_context) {
    assert(current != HOST);
    *out_context = peers[current];
    current = outer;
    outer = HOST;
    return NV_SUCCESS;
}

/* A card is cut into pairs of multiprocessors. A green context is its card's context. */
int cuDeviceGetDevResource(int device, struct cuda_resource *out_resource, int type) {
    MAY_FAIL;
    assert(device < MOST_GPUS && type == NV_DEV_RESOURCE_TYPE_SM);
    out_resource->multiprocessors = (unsigned)number("FAKE_SMS", 2);
    return NV_SUCCESS;
}

int cuDevSmResourceSplitByCount(struct cuda_resource *out_groups, unsigned *count,
                                const struct cuda_resource *whole, struct cuda_resource *out_rest,
                                unsigned flags, unsigned least) {
    MAY_FAIL;
    assert(!out_rest && !flags && least <= 2);
    *count = (unsigned)yoke_min(*count, whole->multiprocessors / 2);
    for (unsigned i = 0; i < *count; i++)
        out_groups[i] = (struct cuda_resource){{(unsigned char)i}, .multiprocessors = 2};
    return NV_SUCCESS;
}

int cuDevResourceGenerateDesc(void **out_description, struct cuda_resource *groups, unsigned count) {
    MAY_FAIL;
    assert(count && groups[count - 1].multiprocessors == 2);
    if (getenv("FAKE_LOG"))
        printf("pairs:%u-%u\n", groups[0].opaque[0], groups[count - 1].opaque[0]);
    *out_description = groups;
    return NV_SUCCESS;
}

int cuGreenCtxCreate(void **out_partition, void *description, int device, unsigned flags) {
    MAY_FAIL;
    assert(description && flags == NV_GREEN_CTX_DEFAULT_STREAM);
    *out_partition = peers[device];
    return NV_SUCCESS;
}

int cuGreenCtxStreamCreate(void **out_stream, void *partition, unsigned flags, int priority) {
    MAY_FAIL;
    assert(gpu_of(partition) == current && !priority);
    return cuStreamCreate(out_stream, flags);
}
