/* Pinned slots through which pageable memory crosses a link. All GPUs share them. */
#include <string.h>
#include <sys/mman.h>

#include "core/base/arithmetic.h"
#include "devices/cuda/gpu.h"

/* Enough for one direction of one link. More are made singly, at a millisecond each. */
enum { FIRST_SIZE = CUDA_RING_SLOTS * CUDA_SLOT_SIZE };

static pthread_mutex_t lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
static char *idle; /* Guarded by lock. The last used first; each starts with the address of the next. */

void *cuda_staging_map(void *unused) {
    (void)unused;
    char *mapping =
        mmap(NULL, FIRST_SIZE + CUDA_SLOT_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED)
        return NULL;
    char *slots = yoke_pointer(yoke_round_up((uintptr_t)mapping, CUDA_SLOT_SIZE));
    madvise(slots, FIRST_SIZE, MADV_HUGEPAGE);
    madvise(slots, FIRST_SIZE, MADV_DONTFORK); /* A fork would copy pinned pages at once. */
    for (size_t at = 0; at < FIRST_SIZE; at += 4096)
        slots[at] = 0;
    return slots;
}

void cuda_staging_adopt(char *slots) {
    if (cuda.pin(slots, FIRST_SIZE, NV_MEMHOSTREGISTER_PORTABLE) != NV_SUCCESS) {
        munmap(slots, FIRST_SIZE);
        return;
    }
    for (size_t at = 0; at < FIRST_SIZE; at += CUDA_SLOT_SIZE)
        cuda_staging_return(slots + at);
}

char *cuda_staging_take(struct cuda_gpu *gpu) {
    pthread_mutex_lock(&lock);
    void *slot = idle;
    if (slot)
        memcpy((void *)&idle, slot, sizeof idle);
    pthread_mutex_unlock(&lock);
    if (!slot && cuda_enter(gpu) == NV_SUCCESS) {
        if (cuda.allocate_pinned(&slot, CUDA_SLOT_SIZE, NV_MEMHOSTALLOC_PORTABLE) != NV_SUCCESS)
            slot = NULL;
        cuda_leave();
    }
    return slot;
}

void cuda_staging_return(char *slot) {
    if (!slot)
        return;
    pthread_mutex_lock(&lock);
    memcpy(slot, (const void *)&idle, sizeof idle);
    idle = slot;
    pthread_mutex_unlock(&lock);
}
