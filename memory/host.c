#include "memory/host.h"

#include <jemalloc/jemalloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "core/base/arithmetic.h"

enum { HUGE_PAGE = 2 << 20 };
/* From here on a buffer is its own mapping: jemalloc's size classes would waste up to a quarter of it. */
enum { SMALLEST_MAPPED = 4 << 20 };
/* jemalloc's extents get huge pages from this size on, so that a small program stays small. */
enum { SMALLEST_HUGE_EXTENT = 2 * HUGE_PAGE };

/* On each side of a mapping, where it costs only addresses: enough for a stencil to read a row too many. */
enum { MARGIN = 128 << 10 };

static extent_hooks_t hooks;
static const extent_hooks_t *default_hooks;
static int arena_flags;

static void *allocate_extent(extent_hooks_t *own, void *address, size_t size, size_t alignment, bool *zero,
                             bool *commit, unsigned arena) {
    void *extent = default_hooks->alloc(own, address, size, alignment, zero, commit, arena);
    if (extent && size >= SMALLEST_HUGE_EXTENT)
        madvise(extent, size, MADV_HUGEPAGE);
    return extent;
}

static void create_arena(void) {
    size_t size = sizeof(void *);
    arena_flags = MALLOCX_TCACHE_NONE;
    if (yoke_je_mallctl("arena.0.extent_hooks", (void *)&default_hooks, &size, NULL, 0) != 0)
        return;
    hooks = *default_hooks;
    hooks.alloc = allocate_extent;
    extent_hooks_t *chosen = &hooks;
    unsigned arena = 0;
    size = sizeof arena;
    if (yoke_je_mallctl("arenas.create", &arena, &size, (void *)&chosen, sizeof(void *)) == 0)
        arena_flags |= MALLOCX_ARENA(arena);
}

static void *map_huge(uint64_t size) {
    char *mapping = mmap(NULL, size + HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED)
        return NULL;
    size_t lead = yoke_round_up((uintptr_t)mapping, HUGE_PAGE) - (uintptr_t)mapping;
    if (lead)
        munmap(mapping, lead);
    munmap(mapping + lead + size, HUGE_PAGE - lead);
    madvise(mapping + lead, size, MADV_HUGEPAGE);
    return mapping + lead;
}

/* Buffers that start alike within a huge page compete for the same cache sets when a kernel streams them. */
enum {
    STAGGER_STEP = 4096 + YOKE_BUFFER_ALIGNMENT,
    STAGGER_COUNT = 16,
    STAGGER_ROOM = STAGGER_STEP * STAGGER_COUNT
};

static uint64_t mapping_size(uint64_t size) {
    return yoke_round_up(size + STAGGER_ROOM + 2UL * MARGIN, YOKE_PAGE_SIZE);
}

/* A GPU may have to map any buffer, so none shares its pages. jemalloc sees to that from this size on. */
enum { SMALLEST_UNSHARED = 16 << 10 };

static int flags_for(uint64_t size) {
    return arena_flags |
           (size < SMALLEST_UNSHARED ? MALLOCX_ALIGN(YOKE_PAGE_SIZE) : MALLOCX_ALIGN(YOKE_BUFFER_ALIGNMENT));
}

void *yoke_host_allocate(uint64_t size) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static _Atomic uint64_t mapped_count;
    if (size >= SMALLEST_MAPPED) {
        char *mapping = size < UINT64_MAX / 2 ? map_huge(mapping_size(size)) : NULL;
        return mapping ? mapping + MARGIN + mapped_count++ % STAGGER_COUNT * STAGGER_STEP : NULL;
    }
    pthread_once(&once, create_arena);
    return yoke_je_mallocx(size, flags_for(size));
}

void yoke_host_release(void *memory, uint64_t size) {
    if (size >= SMALLEST_MAPPED)
        munmap((char *)memory - (uintptr_t)memory % HUGE_PAGE, mapping_size(size));
    else
        yoke_je_sdallocx(memory, size, flags_for(size));
}

void yoke_host_purge(void) {
    char name[32];
    snprintf(name, sizeof name, "arena.%d.purge", MALLCTL_ARENAS_ALL);
    yoke_je_mallctl(name, NULL, NULL, NULL, 0);
}

bool yoke_host_zeroes(uint64_t size) {
    return size >= SMALLEST_MAPPED;
}

/* calloc leaves the pages of a fresh mapping untouched. Its own pointer is kept just before the padding. */
void *yoke_pages_allocate(uint64_t size) {
    char *block =
        size < UINT64_MAX / 2 ? calloc(1, yoke_round_up(size, YOKE_PAGE_SIZE) + 3UL * YOKE_PAGE_SIZE) : NULL;
    if (!block)
        return NULL;
    char *padding = block + YOKE_PAGE_SIZE - (uintptr_t)block % YOKE_PAGE_SIZE;
    ((void **)padding)[-1] = block;
    return padding + YOKE_PAGE_SIZE;
}

void yoke_pages_release(void *pages) {
    if (pages)
        free(((void **)((char *)pages - YOKE_PAGE_SIZE))[-1]);
}
