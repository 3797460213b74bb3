/* A fake libcuda.so.1, for testing the CUDA module where there is no GPU. It aborts on misuse, and does
 * queued work as late as it may: only when that is waited for. Every kernel of a program adds one to its
 * first argument's word at each global id in x.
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
 * - FAKE_NO_GATHER=1 refuses the kernels that copy and merge from peers.
 * - FAKE_GL=1 has OpenGL, which is really Mesa, run on the first GPU.
 * - FAKE_LOG=1 prints each symbol that is called, how many strips each gather has, and each partition's pairs
 * of multiprocessors. */
#pragma once

#include <assert.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/base/strips.h"
#include "devices/cuda/driver.h"

#define DECLARE(name, symbol, parameters) __attribute__((visibility("default"))) int symbol parameters;
CUDA_FUNCTIONS(DECLARE)

enum { MOST_GPUS = 16, HOST = -1, PINNED = -2, PARTLY_PINNED = -3, UNKNOWN_ERROR = 999 };

struct operation {
    struct yoke_strip strip; /* What a copy moves; the rest use `to` and `width`. */
    enum { COPY, SET, INCREMENT, MERGE, AWAIT } kind;
    uint32_t value, value_size;
    struct operation *next;
    struct stream *awaited; /* Up to `position`. */
    uint64_t position;
    uint64_t twin_distance;
};

struct stream {
    struct operation *first, *last;
    uint64_t queued, done;
    bool ends_with_kernel;
    int gpu;
};

struct block {
    uint64_t address, size;
    int place; /* A GPU, or PINNED. */
};

extern pthread_mutex_t lock;
extern bool peers[MOST_GPUS][MOST_GPUS]; /* A context is the address of its row. */
extern _Thread_local int current, capture_mode;
extern pid_t initialised;
extern _Atomic int ending[MOST_GPUS]; /* The error that has ended each context. */

bool fails(const char *symbol);
int planned_error(void);
int number(const char *name, int otherwise);
void unlock(const int *unused);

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

/* These need the lock. */
struct block *block_at(uint64_t address, uint64_t size);
int place_of(const struct yoke_strip *strip, bool of_written);
uint64_t allocate(size_t size, int place);
int enqueue(struct stream *stream, struct operation operation);
int enqueue_copy(struct stream *stream, struct yoke_strip strip, bool to_device, bool from_device);
void run_until(struct stream *stream, uint64_t position);
