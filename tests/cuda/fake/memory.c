/* Device and pinned memory, with the copies, fills and textures over it. */
#include <string.h>

#include "core/base/arithmetic.h"
#include "tests/cuda/fake/fake.h"

enum { MOST_BLOCKS = 1024 };

static struct block blocks[MOST_BLOCKS];

struct block *block_at(uint64_t address, uint64_t size) {
    for (struct block *block = blocks; block < blocks + MOST_BLOCKS; block++)
        if (address < block->address + block->size && block->address < address + size)
            return block;
    return NULL;
}

int place_of(const struct yoke_strip *strip, bool of_written) {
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

/* As with the real driver, pageable memory is done with when the call returns. */
int enqueue_copy(struct stream *stream, struct yoke_strip strip, bool to_device, bool from_device) {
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
                       {.to = address, .width = count * size, .rows = 1}, SET, value, .value_size = size});
}

uint64_t allocate(size_t size, int place) {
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
