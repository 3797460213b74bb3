/* A fake libcuda.so.1, for testing the CUDA module where there is no GPU. It aborts on misuse, and does
 * queued work as late as it may: only when that is waited for. Every kernel adds one to its first argument's
 * word at each global id in x.
 *
 * - FAKE_GPUS=N and FAKE_PEERS=1 describe the node.
 * - FAKE_FAIL=SYMBOL:N makes that symbol's Nth call fail, or all if N is 0.
 * - FAKE_SLOW_START=1 makes a context take as long as a real one.
 * - FAKE_LOG=1 prints each symbol that is called. */
#include "devices/cuda/driver.h"

#include <assert.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "compiler/abi.h"
#include "core/base/arithmetic.h"
#include "core/base/strips.h"

#define DECLARE(name, symbol, parameters) __attribute__((visibility("default"))) int symbol parameters;
CUDA_FUNCTIONS(DECLARE)

enum { MOST_GPUS = 4, MOST_BLOCKS = 1024, HOST = -1, PINNED = -2, UNKNOWN_ERROR = 999, POLLS = 2 };

struct operation {
    struct yoke_strip strip; /* What a copy moves; the rest use `to` and `width`. */
    enum { COPY, SET, INCREMENT } kind;
    uint32_t value, value_size;
    struct operation *next;
};

struct stream {
    struct operation *first, *last;
    uint64_t queued, done;
};

struct event {
    struct stream *stream;
    uint64_t position;
    unsigned polls;
    bool is_timed;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct block {
    uint64_t address, size;
    int place; /* A GPU, or PINNED. */
} blocks[MOST_BLOCKS];
static bool peers[MOST_GPUS][MOST_GPUS]; /* A context is the address of its row. */
static _Thread_local int current = HOST;
static _Atomic bool is_lost; /* A kernel has written outside all memory. */

static bool fails(const char *symbol) {
    static _Atomic unsigned long calls;
    const char *wish = getenv("FAKE_FAIL");
    if (getenv("FAKE_LOG"))
        printf("%s\n", symbol);
    size_t length = strlen(symbol);
    return wish && strncmp(wish, symbol, length) == 0 && wish[length] == ':' &&
           (wish[length + 1] == '0' || ++calls == strtoul(wish + length + 1, NULL, 10));
}

static void unlock(const int *unused) {
    (void)unused;
    pthread_mutex_unlock(&lock);
}

#define MAY_FAIL                                                                                             \
    if (fails(__func__))                                                                                     \
    return UNKNOWN_ERROR
#define IN_CONTEXT                                                                                           \
    MAY_FAIL;                                                                                                \
    if (is_lost)                                                                                             \
        return NV_ERROR_ILLEGAL_ADDRESS;                                                                     \
    assert(current != HOST);                                                                                 \
    __attribute__((cleanup(unlock))) const int locked = pthread_mutex_lock(&lock)

static struct block *block_at(uint64_t address, uint64_t size) {
    for (struct block *block = blocks; block < blocks + MOST_BLOCKS; block++)
        if (address < block->address + block->size && block->address < address + size) {
            assert(address >= block->address && address + size <= block->address + block->size);
            return block;
        }
    return NULL;
}

static int place_of(const struct yoke_strip *strip, bool of_written) {
    struct yoke_range hull = yoke_strips_hull(strip, 1, of_written);
    const struct block *block = block_at(hull.begin, hull.end - hull.begin);
    return block ? block->place : HOST;
}

static void add_block(uint64_t address, uint64_t size, int place) {
    struct block *block = blocks;
    while (block->size) {
        block++;
        assert(block < blocks + MOST_BLOCKS);
    }
    *block = (struct block){address, size, place};
}

static void run_until(struct stream *stream, uint64_t position) {
    for (; stream->done < position; stream->done++) {
        struct operation *operation = stream->first;
        stream->first = operation->next;
        char *to = yoke_pointer(operation->strip.to);
        is_lost |= operation->kind == INCREMENT && place_of(&operation->strip, true) < 0;
        if (is_lost)
            operation->strip.width = 0;
        assert(is_lost || operation->kind == COPY || place_of(&operation->strip, true) >= 0);
        if (operation->kind == COPY)
            yoke_strip_copy(&operation->strip, false);
        for (uint64_t at = 0; operation->kind == SET && at < operation->strip.width;
             at += operation->value_size)
            memcpy(to + at, &operation->value, operation->value_size);
        for (uint64_t at = 0; operation->kind == INCREMENT && at < operation->strip.width; at += 4)
            ++*(uint32_t *)(to + at);
        free(operation);
    }
}

static int enqueue(struct stream *stream, struct operation operation) {
    struct operation *kept = malloc(sizeof *kept);
    assert(kept && stream);
    *kept = operation;
    *(stream->first ? &stream->last->next : &stream->first) = kept;
    stream->last = kept;
    stream->queued++;
    return NV_SUCCESS;
}

/* As with the real driver, pageable memory is done with when the call returns. */
static int enqueue_copy(struct stream *stream, struct yoke_strip strip, bool to_device, bool from_device) {
    int places[] = {place_of(&strip, true), place_of(&strip, false)};
    assert((places[0] >= 0) == to_device && (places[1] >= 0) == from_device);
    for (int i = 0; i < 2; i++)
        assert(places[i] < 0 || places[i] == current || peers[current][places[i]]);
    enqueue(stream, (struct operation){.strip = strip, .kind = COPY});
    if (places[0] == HOST || places[1] == HOST)
        run_until(stream, stream->queued);
    return NV_SUCCESS;
}

static int enqueue_set(void *stream, uint64_t address, uint32_t value, uint32_t size, size_t count) {
    assert(address % size == 0);
    return enqueue(stream, (struct operation){
                               {.to = address, .width = count * size, .rows = 1}, SET, value, size, NULL});
}

int cuInit(unsigned flags) {
    MAY_FAIL;
    return flags ? UNKNOWN_ERROR : NV_SUCCESS;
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
    static const int answers[] = {[NV_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X] = 1024,
                                  1024,
                                  64,
                                  [NV_DEVICE_ATTRIBUTE_WARP_SIZE] = 32,
                                  [NV_DEVICE_ATTRIBUTE_CLOCK_RATE] = 1000000,
                                  [NV_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT] = 2,
                                  [NV_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE] = 1000000,
                                  [NV_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH] = 256,
                                  [NV_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR] = 9,
                                  [NV_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM] = 1,
                                  [NV_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN] = 100 << 10};
    MAY_FAIL;
    assert(device < MOST_GPUS && (size_t)which < YOKE_COUNT(answers));
    *out_value = answers[which];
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

/* The module never nests contexts, so one that is still current was not restored. */
int cuCtxPushCurrent_v2(void *context) {
    MAY_FAIL;
    assert(current == HOST);
    current = gpu_of(context);
    return NV_SUCCESS;
}
int cuCtxPopCurrent_v2(void **out_context) {
    assert(current != HOST);
    *out_context = peers[current];
    current = HOST;
    return NV_SUCCESS;
}

int cuStreamCreate(void **out_stream, unsigned flags) {
    IN_CONTEXT;
    assert(flags == NV_STREAM_NON_BLOCKING);
    *out_stream = calloc(1, sizeof(struct stream));
    return NV_SUCCESS;
}

/* A real failure is that of the work, which has then stopped. */
int cuStreamSynchronize(void *stream) {
    pthread_mutex_lock(&lock);
    run_until(stream, ((struct stream *)stream)->queued);
    pthread_mutex_unlock(&lock);
    IN_CONTEXT;
    return NV_SUCCESS;
}

int cuEventCreate(void **out_event, unsigned flags) {
    IN_CONTEXT;
    struct event *event = *out_event = calloc(1, sizeof *event);
    assert(event);
    event->is_timed = !(flags & NV_EVENT_DISABLE_TIMING);
    return NV_SUCCESS;
}
int cuEventRecord(void *event, void *stream) {
    IN_CONTEXT;
    *(struct event *)event =
        (struct event){stream, ((struct stream *)stream)->queued, 0, ((struct event *)event)->is_timed};
    return NV_SUCCESS;
}

int cuEventQuery(void *handle) {
    struct event *event = handle;
    pthread_mutex_lock(&lock);
    bool is_ready = event->polls++ >= POLLS;
    if (is_ready)
        run_until(event->stream, event->position);
    pthread_mutex_unlock(&lock);
    if (!is_ready)
        return NV_ERROR_NOT_READY;
    IN_CONTEXT;
    return NV_SUCCESS;
}

int cuEventElapsedTime(float *out_ms, void *first, void *last) {
    IN_CONTEXT;
    const struct event *events[] = {first, last};
    assert(events[0]->is_timed && events[1]->is_timed && events[0]->stream &&
           events[1]->position <= events[1]->stream->done);
    *out_ms = 0.005F;
    return NV_SUCCESS;
}

static uint64_t allocate(size_t size, int place) {
    void *memory = aligned_alloc(512, yoke_round_up(size, 512));
    assert(memory);
    add_block((uintptr_t)memset(memory, 0xcd, size), size, place);
    return (uintptr_t)memory;
}

int cuMemAlloc_v2(uint64_t *out_address, size_t size) {
    IN_CONTEXT;
    *out_address = allocate(size, current);
    return NV_SUCCESS;
}
int cuMemFree_v2(uint64_t address) {
    IN_CONTEXT;
    *block_at(address, 1) = (struct block){0};
    free(yoke_pointer(address));
    return NV_SUCCESS;
}
int cuMemHostAlloc(void **out_memory, size_t size, unsigned flags) {
    IN_CONTEXT;
    assert(flags & NV_MEMHOSTALLOC_PORTABLE);
    *out_memory = yoke_pointer(allocate(size, PINNED));
    return NV_SUCCESS;
}

int cuMemHostRegister_v2(void *memory, size_t size, unsigned flags) {
    IN_CONTEXT;
    assert(flags & NV_MEMHOSTREGISTER_PORTABLE);
    if (block_at((uintptr_t)memory, size))
        return NV_ERROR_HOST_MEMORY_ALREADY_REGISTERED;
    add_block((uintptr_t)memory, size, PINNED);
    return NV_SUCCESS;
}

int cuMemHostUnregister(void *memory) {
    pthread_mutex_lock(&lock);
    *block_at((uintptr_t)memory, 1) = (struct block){0};
    pthread_mutex_unlock(&lock);
    IN_CONTEXT;
    return NV_SUCCESS;
}

int cuMemcpyHtoDAsync_v2(uint64_t to, const void *from, size_t size, void *stream) {
    IN_CONTEXT;
    return enqueue_copy(stream, (struct yoke_strip){to, (uintptr_t)from, size, .rows = 1}, true, false);
}
int cuMemcpyDtoHAsync_v2(void *to, uint64_t from, size_t size, void *stream) {
    IN_CONTEXT;
    return enqueue_copy(stream, (struct yoke_strip){(uintptr_t)to, from, size, .rows = 1}, false, true);
}
int cuMemcpyAsync(uint64_t to, uint64_t from, size_t size, void *stream) {
    IN_CONTEXT;
    return enqueue_copy(stream, (struct yoke_strip){to, from, size, .rows = 1}, true, true);
}

int cuMemcpy2DAsync_v2(const struct cuda_copy_2d *copy, void *stream) {
    IN_CONTEXT;
    bool to_device = copy->to.memory_type != NV_MEMORYTYPE_HOST;
    bool from_device = copy->from.memory_type != NV_MEMORYTYPE_HOST;
    assert(copy->to.pitch >= copy->width && copy->from.pitch >= copy->width);
    return enqueue_copy(stream,
                        (struct yoke_strip){to_device ? copy->to.device : (uintptr_t)copy->to.host,
                                            from_device ? copy->from.device : (uintptr_t)copy->from.host,
                                            copy->width, copy->height, copy->to.pitch, copy->from.pitch},
                        to_device, from_device);
}

int cuMemsetD8Async(uint64_t address, unsigned char value, size_t count, void *stream) {
    IN_CONTEXT;
    return enqueue_set(stream, address, value, 1, count);
}
int cuMemsetD16Async(uint64_t address, unsigned short value, size_t count, void *stream) {
    IN_CONTEXT;
    return enqueue_set(stream, address, value, 2, count);
}
int cuMemsetD32Async(uint64_t address, unsigned value, size_t count, void *stream) {
    IN_CONTEXT;
    return enqueue_set(stream, address, value, 4, count);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the driver's own signature. */
int cuLibraryLoadData(void **out_library, const void *ptx, int *options, void **values, unsigned count,
                      int *other_options, void **other_values, unsigned other_count) {
    MAY_FAIL;
    assert(count && options && values && !other_count && !other_options && !other_values);
    *out_library = strdup(ptx);
    return NV_SUCCESS;
}

int cuLibraryUnload(void *library) {
    free(library);
    MAY_FAIL;
    return NV_SUCCESS;
}

int cuLibraryGetKernel(void **out_kernel, void *library, const char *name) {
    IN_CONTEXT;
    *out_kernel = strstr(library, name);
    return *out_kernel ? NV_SUCCESS : UNKNOWN_ERROR;
}

int cuKernelGetFunction(void **out_function, void *kernel) {
    IN_CONTEXT;
    *out_function = kernel;
    return NV_SUCCESS;
}

int cuFuncGetAttribute(int *out_value, int which, void *function) {
    IN_CONTEXT;
    assert(function);
    *out_value = which == NV_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK ? 1024 : 0;
    return NV_SUCCESS;
}
int cuFuncSetAttribute(void *function, int which, int value) {
    IN_CONTEXT;
    assert(function && which == NV_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES && value <= 100 << 10);
    return NV_SUCCESS;
}

int cuLaunchKernel(void *function, unsigned groups, unsigned y, unsigned z, unsigned width, unsigned height,
                   unsigned depth, unsigned shared, void *stream, void **parameters, void **extra) {
    IN_CONTEXT;
    assert(function && y * z * height * depth == 1 && !shared && !extra);
    const struct yoke_launch_record *record = parameters[0];
    uint64_t first =
        *(const uint64_t *)(record + 1) + 4 * (record->global_offset[0] + record->first_group[0] * width);
    return enqueue(stream, (struct operation){{.to = first, .width = 4UL * groups * width, .rows = 1},
                                              .kind = INCREMENT});
}
