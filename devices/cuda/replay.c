/* Launches a run of brief pieces as one CUDA graph, once runs like it have come often enough.
 *
 * A run is looked for twice. With all its arguments, it finds a graph that needs no change. By its kernels
 * alone, it finds one whose changed nodes are updated in place, as when a scalar counts. */
#include <stdlib.h>
#include <string.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "core/base/arithmetic.h"
#include "devices/cuda/gpu.h"

/* Making a graph, of any length, and first using it cost about as much as so many launches. It is made once
 * it would have saved them. */
enum { LAUNCHES_TO_RECORD = 200 };
/* Fewer kernels start sooner by themselves. */
enum { SHORTEST_RUN = 3 };

struct cuda_recording {
    void *graph, *executable;
    uint64_t key;
    unsigned count;
    struct cuda_recording *next;
    struct node {
        void *handle;
        const struct cuda_kernel *kernel;
        struct cuda_extent extent;
        char *block; /* After the last node. */
    } nodes[];
};

static struct cuda_kernel_node describe(struct node *node) {
    return (struct cuda_kernel_node){node->kernel->function, node->extent, (void **)&node->block, {0}};
}

static void destroy(struct cuda_recording *recording) {
    if (recording->executable)
        cuda.executable_destroy(recording->executable);
    if (recording->graph)
        cuda.graph_destroy(recording->graph);
    free(recording);
}

/* A kernel that waits for its predecessor by itself may be started while that is still running. */
static int add_node(struct cuda_recording *recording, struct node *node) {
    static const struct cuda_edge early = {
        NV_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC, 0, NV_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC, {0}};
    bool follows = node != recording->nodes;
    bool is_early = follows && node->kernel->awaits_predecessor && cuda.graph_add_edges;
    struct cuda_kernel_node parameters = describe(node);
    int result = cuda.graph_add_kernel(&node->handle, recording->graph, follows ? &node[-1].handle : NULL,
                                       follows && !is_early, &parameters);
    return result == NV_SUCCESS && is_early
               ? cuda.graph_add_edges(recording->graph, &node[-1].handle, &node->handle, &early, 1)
               : result;
}

/* NULL if it cannot be made. */
static struct cuda_recording *record(struct yoke_piece *const *pieces, unsigned count, uint64_t key) {
    size_t size = sizeof(struct cuda_recording) + count * sizeof(struct node);
    for (unsigned i = 0; i < count; i++)
        size += ((const struct cuda_kernel *)pieces[i]->kernel)->block_size;
    struct cuda_recording *recording = calloc(1, size);
    if (!recording)
        return NULL;
    recording->key = key;
    recording->count = count;
    char *block = (char *)&recording->nodes[count];
    int result = cuda.graph_create(&recording->graph, 0);
    for (unsigned i = 0; result == NV_SUCCESS && i < count; i++) {
        const struct cuda_kernel *kernel = pieces[i]->kernel;
        recording->nodes[i] = (struct node){NULL, kernel, cuda_extent_of(pieces[i]),
                                            memcpy(block, pieces[i]->block, kernel->block_size)};
        block += kernel->block_size;
        result = add_node(recording, &recording->nodes[i]);
    }
    if (result == NV_SUCCESS &&
        cuda.graph_instantiate(&recording->executable, recording->graph, 0) == NV_SUCCESS)
        return recording;
    destroy(recording);
    return NULL;
}

/* Takes it off the list. */
static struct cuda_recording *take(struct cuda_replayer *replayer, struct yoke_piece *const *pieces,
                                   unsigned count, uint64_t key) {
    struct cuda_recording **link = &replayer->recordings;
    while (*link && (*link)->key != key)
        link = &(*link)->next;
    struct cuda_recording *found = *link;
    for (unsigned i = 0; found && i < count; i++)
        found = found->count == count && found->nodes[i].kernel == pieces[i]->kernel ? found : NULL;
    if (found)
        *link = found->next;
    return found;
}

static void keep(struct cuda_replayer *replayer, struct cuda_recording *recording) {
    recording->next = replayer->recordings;
    replayer->recordings = recording;
    for (unsigned i = 1; recording && i < CUDA_MOST_RECORDINGS; i++)
        recording = recording->next;
    if (recording && recording->next) {
        destroy(recording->next);
        recording->next = NULL;
    }
}

static struct cuda_recording *take_or_record(struct cuda_replayer *replayer, struct yoke_piece *const *pieces,
                                             unsigned count, uint64_t key, struct cuda_sighting *sightings) {
    struct cuda_recording *recording = take(replayer, pieces, count, key);
    struct cuda_sighting *sighting = &sightings[key % CUDA_SIGHTINGS];
    if (recording)
        return recording;
    /* One that comes back only after more others than are kept would be gone again by then. */
    bool is_recent =
        sighting->key == key && replayer->run_count - sighting->seen_at < CUDA_MOST_RECORDINGS / 2;
    *sighting = (struct cuda_sighting){key, is_recent ? sighting->count + 1 : 1, replayer->run_count};
    if (sighting->count * (count - 1) < LAUNCHES_TO_RECORD)
        return NULL;
    sighting->count = 0;
    return record(pieces, count, key);
}

static int update(struct cuda_recording *recording, struct yoke_piece *const *pieces) {
    int result = NV_SUCCESS;
    for (unsigned i = 0; result == NV_SUCCESS && i < recording->count; i++) {
        struct node *node = &recording->nodes[i];
        struct cuda_extent extent = cuda_extent_of(pieces[i]);
        if (memcmp(&extent, &node->extent, sizeof extent) == 0 &&
            memcmp(node->block, pieces[i]->block, node->kernel->block_size) == 0)
            continue;
        node->extent = extent;
        memcpy(node->block, pieces[i]->block, node->kernel->block_size);
        struct cuda_kernel_node parameters = describe(node);
        result = cuda.executable_update(recording->executable, node->handle, &parameters);
    }
    return result;
}

bool cuda_replay(struct cuda_gpu *gpu, struct yoke_piece *const *pieces, unsigned count) {
    /* A graph's kernels run in their own context, on the whole card. */
    if (count < SHORTEST_RUN || gpu->group_count)
        return false;
    uint64_t kernels = 0;
    uint64_t arguments = 0;
    for (unsigned i = 0; i < count; i++) {
        const struct cuda_kernel *kernel = pieces[i]->kernel;
        kernels = XXH3_64bits_withSeed(&pieces[i]->kernel, sizeof pieces[i]->kernel, kernels);
        arguments = 31 * arguments + XXH3_64bits(pieces[i]->block, kernel->block_size);
    }
    struct cuda_replayer *replayer = &gpu->replayer;
    replayer->run_count++;
    struct cuda_recording *recording =
        take_or_record(replayer, pieces, count, kernels ^ arguments, replayer->exact);
    if (!recording)
        recording = take_or_record(replayer, pieces, count, kernels, replayer->alike);
    if (!recording)
        return false;
    if (update(recording, pieces) != NV_SUCCESS ||
        cuda.executable_launch(recording->executable, gpu->stream) != NV_SUCCESS) {
        destroy(recording);
        return false;
    }
    keep(replayer, recording);
    for (unsigned i = 0; i < count; i++)
        pieces[i]->joining = YOKE_REPLAYED;
    return true;
}

void cuda_forget_recordings(struct cuda_gpu *gpu, const struct cuda_kernel *kernel) {
    pthread_mutex_lock(&gpu->stream_lock);
    for (struct cuda_recording **link = &gpu->replayer.recordings, *recording; (recording = *link);) {
        bool has_it = false;
        for (unsigned i = 0; i < recording->count; i++)
            has_it |= recording->nodes[i].kernel == kernel;
        if (has_it) {
            *link = recording->next;
            destroy(recording);
        } else {
            link = &recording->next;
        }
    }
    pthread_mutex_unlock(&gpu->stream_lock);
}
