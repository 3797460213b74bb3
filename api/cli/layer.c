#include "api/cli/layer.h"

#include <CL/cl_icd.h>
#include <CL/cl_layer.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/base/clock.h"

#define EXPORTED __attribute__((visibility("default")))

/* No entry point has more parameters, or any that is not passed as an integer. On x86-64 it does no harm to
 * pass more than a function takes, so one type serves them all. */
#define WORDS(X) X(a), X(b), X(c), X(d), X(e), X(f), X(g), X(h), X(i), X(j), X(k), X(l), X(m), X(n)
#define DECLARED(word) uintptr_t word
#define PASSED(word) word
typedef uintptr_t entry_point(WORDS(DECLARED));

enum { ENTRY_COUNT = sizeof(cl_icd_dispatch) / sizeof(void *) };
static union table {
    cl_icd_dispatch named;
    entry_point *numbered[ENTRY_COUNT];
} next, own;

static _Atomic uint64_t *total_ns; /* Shared with `yoke`, so it outlives any kind of exit. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned caller_count; /* Guarded by lock, as is the next. */
static uint64_t counted_until;

static void count_caller(int change) {
    pthread_mutex_lock(&lock);
    uint64_t now = yoke_now_ns();
    if (caller_count)
        atomic_fetch_add_explicit(total_ns, now - counted_until, memory_order_relaxed);
    counted_until = now;
    caller_count += change;
    pthread_mutex_unlock(&lock);
}

static void forget_callers(void) {
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    caller_count = 0;
}

__attribute__((noinline)) static uintptr_t call_timed(WORDS(DECLARED), size_t index) {
    count_caller(1);
    uintptr_t result = index < ENTRY_COUNT ? next.numbered[index](WORDS(PASSED)) : 0;
    count_caller(-1);
    return result;
}

/* The numbers from 0x00 to 0x9f. */
#define FOUR(X, high, a, b, c, d) X(high##a) X(high##b) X(high##c) X(high##d)
#define SIXTEEN(X, high)                                                                                     \
    FOUR(X, high, 0, 1, 2, 3) FOUR(X, high, 4, 5, 6, 7) FOUR(X, high, 8, 9, a, b) FOUR(X, high, c, d, e, f)
#define FIVE_ROWS(X, a, b, c, d, e) SIXTEEN(X, a) SIXTEEN(X, b) SIXTEEN(X, c) SIXTEEN(X, d) SIXTEEN(X, e)
#define NUMBERS(X) FIVE_ROWS(X, 0, 1, 2, 3, 4) FIVE_ROWS(X, 5, 6, 7, 8, 9)
#define DEFINED(number)                                                                                      \
    static uintptr_t timed_##number(WORDS(DECLARED)) {                                                       \
        return call_timed(WORDS(PASSED), 0x##number);                                                        \
    }
#define LISTED(number) timed_##number,
NUMBERS(DEFINED)
static entry_point *const timed[] = {NUMBERS(LISTED)};
_Static_assert(sizeof timed >= sizeof own, "each entry point needs a function");

static void start_timing(const char *path) {
    int file = open(path, O_RDWR | O_CLOEXEC);
    if (file < 0)
        return;
    total_ns = mmap(NULL, sizeof *total_ns, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    pthread_atfork(NULL, NULL, forget_callers);
    for (size_t i = 0; total_ns != MAP_FAILED && i < ENTRY_COUNT; i++)
        own.numbered[i] = next.numbered[i] ? timed[i] : NULL;
}

static cl_int list_nothing(cl_uint room, cl_platform_id *out_platforms, cl_uint *out_count) {
    (void)room;
    (void)out_platforms;
    if (out_count)
        *out_count = 0;
    return CL_PLATFORM_NOT_FOUND_KHR;
}

/* The loader has opened the library already, and knows its platforms. */
static void show_only(const char *name) {
    void *library = dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
    void *(*find)(const char *) = library ? dlsym(library, "clGetExtensionFunctionAddress") : NULL;
    cl_api_clGetPlatformIDs list = find ? find("clIcdGetPlatformIDsKHR") : NULL;
    next.named.clGetPlatformIDs = list ? list : list_nothing;
}

EXPORTED cl_int clGetLayerInfo(cl_layer_info name, size_t room, void *value, size_t *out_size) {
    const cl_layer_api_version version = CL_LAYER_API_VERSION_100;
    if (name != CL_LAYER_API_VERSION || (value && room < sizeof version))
        return CL_INVALID_VALUE;
    if (value)
        memcpy(value, &version, sizeof version);
    if (out_size)
        *out_size = sizeof version;
    return CL_SUCCESS;
}

EXPORTED cl_int clInitLayer(cl_uint count, const cl_icd_dispatch *target, cl_uint *out_count,
                            const cl_icd_dispatch **out_table) {
    /* A process may have two loaders. They lead to the same platforms, so the first one's table serves both.
     */
    static atomic_flag has_begun = ATOMIC_FLAG_INIT;
    *out_count = count < ENTRY_COUNT ? count : ENTRY_COUNT;
    *out_table = &own.named;
    if (atomic_flag_test_and_set(&has_begun))
        return CL_SUCCESS;
    memcpy(&next, target, *out_count * sizeof(void *));
    const char *library = getenv(YOKE_LAYER_LIBRARY);
    const char *time_file = getenv(YOKE_LAYER_TIME);
    if (library)
        show_only(library);
    own = next;
    if (time_file)
        start_timing(time_file);
    return CL_SUCCESS;
}

/* Newer loaders take only layers that have these two. */
EXPORTED cl_int clInitLayerWithProperties(cl_uint count, const cl_icd_dispatch *target, cl_uint *out_count,
                                          const cl_icd_dispatch **out_table, const cl_properties *properties);
EXPORTED cl_int clDeinitLayer(void);

cl_int clInitLayerWithProperties(cl_uint count, const cl_icd_dispatch *target, cl_uint *out_count,
                                 const cl_icd_dispatch **out_table, const cl_properties *properties) {
    (void)properties;
    return clInitLayer(count, target, out_count, out_table);
}

cl_int clDeinitLayer(void) {
    return CL_SUCCESS;
}
