/* Libraries, and the launch of their kernels, singly or as graphs. */
#include <stdio.h>
#include <string.h>

#include "compiler/abi.h"
#include "core/base/arithmetic.h"
#include "devices/cuda/gather.h"
#include "tests/cuda/fake/fake.h"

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
    *out_kernel =
        getenv("FAKE_NO_GATHER") && (!strcmp(name, CUDA_GATHER_SYMBOL) || !strcmp(name, CUDA_MERGE_SYMBOL))
            ? NULL
            : strstr(library, name);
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

/* Of merges, only that of changed words. */
static int gather(const struct cuda_launch *launch, const struct cuda_gather *gather,
                  const struct cuda_merge *how) {
    assert(!launch->attribute_count && gather->count &&
           gather->threads == gather->strips[gather->count - 1].end &&
           launch->extent.grid[0] == yoke_divide_up(gather->threads, launch->extent.block[0]));
    if (getenv("FAKE_LOG"))
        printf("%s:%u\n", how ? "merge" : "gather", gather->count);
    /* Backwards, as they have no order. */
    for (const struct cuda_gathered_strip *strip = gather->strips + gather->count;
         strip-- > gather->strips;) {
        assert(strip->to % strip->unit == 0 && strip->from % strip->unit == 0);
        enqueue_copy(launch->stream,
                     (struct yoke_strip){strip->to, strip->from, (uint64_t)strip->row_units * strip->unit,
                                         (strip->end - strip->begin) / strip->row_units, strip->to_pitch,
                                         strip->from_pitch},
                     true, true);
        if (how) {
            assert(strip->unit == 4 && how->merge == YOKE_MERGE_CHANGES &&
                   block_at(strip->to + how->twin_distance, 4)->place == current);
            struct operation *copy = ((struct stream *)launch->stream)->last;
            copy->kind = MERGE;
            copy->twin_distance = how->twin_distance;
        }
    }
    return NV_SUCCESS;
}

int cuLaunchKernelEx(const struct cuda_launch *launch, void *function, void **parameters, void **extra) {
    IN_CONTEXT;
    if (strncmp(function, CUDA_GATHER_SYMBOL, strlen(CUDA_GATHER_SYMBOL)) == 0)
        return gather(launch, parameters[0], NULL);
    if (strncmp(function, CUDA_MERGE_SYMBOL, strlen(CUDA_MERGE_SYMBOL)) == 0)
        return gather(launch, parameters[0], parameters[1]);
    struct stream *stream = launch->stream;
    /* One that may start early waits by itself, and that is only for a kernel. */
    assert(!extra && (!launch->attribute_count ||
                      (strstr(function, "griddepcontrol.wait") && stream->ends_with_kernel)));
    return enqueue(stream, increment_of(launch->extent, function, parameters));
}

enum { MOST_NODES = 32 };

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
