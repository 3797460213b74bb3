/* A fake libcuda.so.1, for testing the CUDA module where there is no GPU. It aborts on misuse, and does
 * queued work as late as it may: only when that is waited for. Every kernel adds one to its first argument's
 * word at each global id in x.
 *
 * - FAKE_GPUS=N, FAKE_SMS=N and FAKE_PEERS=1 describe the node. With FAKE_PEERS=2, copies between peers lose
 * a byte.
 * - FAKE_BUSES="7 f" gives the GPUs' PCI buses.
 * - FAKE_FAIL=SYMBOL:N makes that symbol's Nth call fail, or all if N is 0. With N+, the later ones fail too.
 * - FAKE_ERROR=CODE is what it then returns, and FAKE_ENDS=1 makes that end the context.
 * - FAKE_CAPTURE=1 is a program that captures a graph, and FAKE_PITCH=N refuses other multiples within a GPU.
 * - FAKE_DIES=N makes that GPU fault in its hundredth kernel.
 * - FAKE_SLOW_START=1 makes a context take as long as a real one.
 * - FAKE_US=N is what events say that any work has taken.
 * - FAKE_GL=1 has OpenGL, which is really Mesa, run on the first GPU.
 * - FAKE_LOG=1 prints each symbol that is called. */
#include "devices/cuda/driver.h"

#include <assert.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "compiler/abi.h"
#include "core/base/arithmetic.h"
#include "core/base/strips.h"
#include "core/gl/functions.h"

#define DECLARE(name, symbol, parameters) __attribute__((visibility("default"))) int symbol parameters;
CUDA_FUNCTIONS(DECLARE)

enum {
    MOST_GPUS = 16,
    MOST_BLOCKS = 1024,
    MOST_NODES = 32,
    HOST = -1,
    PINNED = -2,
    PARTLY_PINNED = -3,
    UNKNOWN_ERROR = 999,
    POLLS = 2
};

struct operation {
    struct yoke_strip strip; /* What a copy moves; the rest use `to` and `width`. */
    enum { COPY, SET, INCREMENT, AWAIT } kind;
    uint32_t value, value_size;
    struct operation *next;
    struct stream *awaited; /* Up to `position`. */
    uint64_t position;
};

struct stream {
    struct operation *first, *last;
    uint64_t queued, done;
    bool ends_with_kernel;
    int gpu;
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
static _Thread_local int current = HOST, outer = HOST, capture_mode;
static pid_t initialised;
static _Atomic int ending[MOST_GPUS]; /* The error that has ended each context. */

static bool fails(const char *symbol) {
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

static void unlock(const int *unused) {
    (void)unused;
    pthread_mutex_unlock(&lock);
}

static int number(const char *name, int otherwise) {
    return getenv(name) ? (int)strtol(getenv(name), NULL, 10) : otherwise;
}

static int planned_error(void) {
    int error = number("FAKE_ERROR", UNKNOWN_ERROR);
    if (current != HOST && getenv("FAKE_ENDS"))
        ending[current] = error;
    return error;
}

#define MAY_FAIL                                                                                             \
    assert(!initialised || initialised == getpid());                                                         \
    if (fails(__func__))                                                                                     \
    return planned_error()
#define IN_CONTEXT                                                                                           \
    MAY_FAIL;                                                                                                \
    assert(current != HOST && (!getenv("FAKE_CAPTURE") || capture_mode == NV_STREAM_CAPTURE_MODE_RELAXED));  \
    if (ending[current])                                                                                     \
        return ending[current];                                                                              \
    __attribute__((cleanup(unlock))) const int locked = pthread_mutex_lock(&lock)

static struct block *block_at(uint64_t address, uint64_t size) {
    for (struct block *block = blocks; block < blocks + MOST_BLOCKS; block++)
        if (address < block->address + block->size && block->address < address + size)
            return block;
    return NULL;
}

static int place_of(const struct yoke_strip *strip, bool of_written) {
    struct yoke_range hull = yoke_strips_hull(strip, 1, of_written);
    const struct block *block = block_at(hull.begin, hull.end - hull.begin);
    if (!block || (hull.begin >= block->address && hull.end <= block->address + block->size))
        return block ? block->place : HOST;
    assert(block->place == PINNED);
    return PARTLY_PINNED;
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
    static int life = 100;
    for (; stream->done < position; stream->done++) {
        struct operation *operation = stream->first;
        stream->first = operation->next;
        if (operation->kind == AWAIT) {
            run_until(operation->awaited, operation->position);
            free(operation);
            continue;
        }
        char *to = yoke_pointer(operation->strip.to);
        int place = place_of(&operation->strip, true);
        if (operation->kind == INCREMENT &&
            ((place < 0 && place != PINNED) || (stream->gpu == number("FAKE_DIES", HOST) && !--life)))
            ending[stream->gpu] = NV_ERROR_ILLEGAL_ADDRESS;
        if (ending[stream->gpu])
            operation->strip.width = 0;
        assert(ending[stream->gpu] || operation->kind != SET || place >= 0);
        assert(ending[stream->gpu] || operation->kind != INCREMENT || place == PINNED ||
               place == stream->gpu);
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
    stream->ends_with_kernel = operation.kind == INCREMENT;
    return NV_SUCCESS;
}

/* As with the real driver, pageable memory is done with when the call returns. */
static int enqueue_copy(struct stream *stream, struct yoke_strip strip, bool to_device, bool from_device) {
    int places[] = {place_of(&strip, true), place_of(&strip, false)};
    assert((places[0] >= 0) == to_device && (places[1] >= 0) == from_device);
    if (places[0] == PARTLY_PINNED || places[1] == PARTLY_PINNED)
        return NV_ERROR_INVALID_VALUE;
    for (int i = 0; i < 2; i++)
        assert(places[i] < 0 || places[i] == current || peers[current][places[i]]);
    if (places[0] >= 0 && places[1] >= 0 && places[0] != places[1] && number("FAKE_PEERS", 0) == 2)
        strip.width--;
    enqueue(stream, (struct operation){.strip = strip, .kind = COPY});
    if (places[0] == HOST || places[1] == HOST)
        run_until(stream, stream->queued);
    return NV_SUCCESS;
}

static int enqueue_set(void *stream, uint64_t address, uint32_t value, uint32_t size, size_t count) {
    assert(address % size == 0);
    return enqueue(stream,
                   (struct operation){
                       {.to = address, .width = count * size, .rows = 1}, SET, value, size, NULL, NULL, 0});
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

int cuStreamCreate(void **out_stream, unsigned flags) {
    IN_CONTEXT;
    assert(flags == NV_STREAM_NON_BLOCKING);
    struct stream *stream = *out_stream = calloc(1, sizeof *stream);
    assert(stream);
    stream->gpu = current;
    return NV_SUCCESS;
}

int cuStreamWaitEvent(void *stream, void *handle, unsigned flags) {
    IN_CONTEXT;
    const struct event *event = handle;
    assert(event->stream && !flags);
    return enqueue(stream,
                   (struct operation){.kind = AWAIT, .awaited = event->stream, .position = event->position});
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
        out_groups[i] = (struct cuda_resource){.multiprocessors = 2};
    return NV_SUCCESS;
}

int cuDevResourceGenerateDesc(void **out_description, struct cuda_resource *groups, unsigned count) {
    MAY_FAIL;
    for (unsigned i = 0; i < count; i++) {
        assert(!groups[i].opaque[0]); /* No two partitions share a group. */
        groups[i].opaque[0] = 1;
    }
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

int cuStreamQuery(void *stream) {
    IN_CONTEXT;
    return ((struct stream *)stream)->first ? NV_ERROR_NOT_READY : NV_SUCCESS;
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
    ((struct stream *)stream)->ends_with_kernel = false;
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
    *out_ms = (float)number("FAKE_US", 5) / 1000;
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

int cuPointerGetAttribute(void *out_value, int which, uint64_t address) {
    IN_CONTEXT;
    const struct block *block = block_at(address, 1);
    if (block && which == NV_POINTER_ATTRIBUTE_MEMORY_TYPE)
        *(unsigned *)out_value = block->place >= 0 ? NV_MEMORYTYPE_DEVICE : NV_MEMORYTYPE_HOST;
    else if (block)
        *(uint64_t *)out_value = which == NV_POINTER_ATTRIBUTE_RANGE_SIZE ? block->size : block->address;
    return block ? NV_SUCCESS : NV_ERROR_INVALID_VALUE;
}

int cuMemHostUnregister(void *memory) {
    pthread_mutex_lock(&lock);
    struct block *block = block_at((uintptr_t)memory, 1);
    assert(block->address == (uintptr_t)memory);
    *block = (struct block){0};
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
    if (to_device && from_device && copy->to.pitch % (size_t)number("FAKE_PITCH", 1))
        return NV_ERROR_INVALID_VALUE;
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

/* Yoke leaves to the driver the libraries that its threads let go of once the exit has begun. So leaks are
 * looked for before its exit handler, which is older than any library. */
static void check_leaks_early(void) {
#ifdef __SANITIZE_ADDRESS__
    extern void __lsan_do_leak_check(void);
    atexit(__lsan_do_leak_check);
#endif
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the driver's own signature. */
int cuLibraryLoadData(void **out_library, const void *ptx, int *options, void **values, unsigned count,
                      int *other_options, void **other_values, unsigned other_count) {
    MAY_FAIL;
    assert(count && options && values && !other_count && !other_options && !other_values);
    assert(strstr(ptx, strstr(ptx, "inline asm") ? ".version 8.7\n" : ".version 8.0\n"));
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, check_leaks_early);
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

static struct operation increment_of(struct cuda_extent extent, void *function, void **parameters) {
    unsigned width = extent.block[0];
    assert(function && extent.grid[1] * extent.grid[2] * extent.block[1] * extent.block[2] == 1 &&
           !extent.shared_size);
    const struct yoke_launch_record *record = parameters[0];
    uint64_t first =
        *(const uint64_t *)(record + 1) + 4 * (record->global_offset[0] + record->first_group[0] * width);
    uint64_t groups = record->coarsened_groups ? record->coarsened_groups : extent.grid[0];
    assert(!record->coarsened_groups || extent.grid[0] == (groups + 3) / 4);
    return (struct operation){{.to = first, .width = 4 * groups * width, .rows = 1}, .kind = INCREMENT};
}

int cuLaunchKernelEx(const struct cuda_launch *launch, void *function, void **parameters, void **extra) {
    IN_CONTEXT;
    struct stream *stream = launch->stream;
    /* One that may start early waits by itself, and that is only for a kernel. */
    assert(!extra && (!launch->attribute_count ||
                      (strstr(function, "griddepcontrol.wait") && stream->ends_with_kernel)));
    return enqueue(stream, increment_of(launch->extent, function, parameters));
}

/* Graphs are chains. A node's handle is its place, from 1. */
struct graph {
    size_t count, edge_count;
    struct {
        void *function;
        struct operation operation;
    } nodes[MOST_NODES];
};

int cuGraphCreate(void **out_graph, unsigned flags) {
    IN_CONTEXT;
    *out_graph = calloc(1, sizeof(struct graph));
    assert(*out_graph && !flags);
    return NV_SUCCESS;
}

int cuGraphAddKernelNode_v2(void **out_node, void *handle, void *const *after, size_t after_count,
                            const struct cuda_kernel_node *node) {
    IN_CONTEXT;
    struct graph *graph = handle;
    assert(graph->count < MOST_NODES &&
           (!after_count || (after_count == 1 && *after == yoke_pointer(graph->count))));
    graph->edge_count += after_count;
    graph->nodes[graph->count].function = node->function;
    graph->nodes[graph->count].operation = increment_of(node->extent, node->function, node->parameters);
    *out_node = yoke_pointer(++graph->count);
    return NV_SUCCESS;
}

int cuGraphAddDependencies_v2(void *handle, void *const *from, void *const *to, const struct cuda_edge *edge,
                              size_t count) {
    IN_CONTEXT;
    struct graph *graph = handle;
    assert(count == 1 && (uintptr_t)*from + 1 == graph->count && *to == yoke_pointer(graph->count));
    assert(!edge->type || strstr(graph->nodes[graph->count - 1].function, "griddepcontrol.wait"));
    graph->edge_count++;
    return NV_SUCCESS;
}

int cuGraphInstantiateWithFlags(void **out_executable, void *handle, unsigned long long flags) {
    IN_CONTEXT;
    const struct graph *graph = handle;
    *out_executable = malloc(sizeof *graph);
    assert(*out_executable && !flags && graph->edge_count + 1 == graph->count);
    memcpy(*out_executable, graph, sizeof *graph);
    return NV_SUCCESS;
}

int cuGraphExecKernelNodeSetParams_v2(void *executable, void *handle, const struct cuda_kernel_node *node) {
    IN_CONTEXT;
    struct graph *graph = executable;
    size_t index = (uintptr_t)handle - 1;
    assert(index < graph->count && graph->nodes[index].function == node->function);
    graph->nodes[index].operation = increment_of(node->extent, node->function, node->parameters);
    return NV_SUCCESS;
}

int cuGraphLaunch(void *executable, void *stream) {
    IN_CONTEXT;
    const struct graph *graph = executable;
    for (size_t i = 0; i < graph->count; i++)
        enqueue(stream, graph->nodes[i].operation);
    ((struct stream *)stream)->ends_with_kernel = false;
    return NV_SUCCESS;
}

int cuGraphDestroy(void *graph) {
    free(graph);
    IN_CONTEXT;
    return NV_SUCCESS;
}

int cuGraphExecDestroy(void *executable) {
    return cuGraphDestroy(executable);
}

/* A texture's handle is its address. */
int cuTexObjectCreate(uint64_t *out_handle, const struct cuda_texels *texels,
                      const struct cuda_sampling *sampling, const void *view) {
    IN_CONTEXT;
    struct yoke_strip rows = {.to = texels->address, .width = texels->height * texels->pitch, .rows = 1};
    assert(sampling && !view && place_of(&rows, true) == current && texels->address % 512 == 0);
    *out_handle = texels->address;
    return NV_SUCCESS;
}
int cuTexObjectDestroy(uint64_t handle) {
    IN_CONTEXT;
    assert(block_at(handle, 1));
    return NV_SUCCESS;
}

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
