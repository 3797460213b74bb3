/* Kernels and fills: what each puts on the compute stream. */
#include <string.h>

#include "core/base/arithmetic.h"
#include "devices/cuda/gpu.h"

static const uint64_t largest_grid[3] = {INT32_MAX, UINT16_MAX, UINT16_MAX};

/* A piece past the limits of a grid is several launches; the record hides the seams. */
static int launch_grids(void *stream, struct yoke_piece *piece, unsigned dimension, unsigned grid[3]) {
    struct yoke_launch_record *record = piece->block;
    const struct cuda_kernel *kernel = piece->kernel;
    if (dimension == 3)
        return cuda.launch(kernel->function, grid[0], grid[1], grid[2], (unsigned)record->local_size[0],
                           (unsigned)record->local_size[1], (unsigned)record->local_size[2],
                           (unsigned)(kernel->own_local_size + piece->local_size), stream, (void *[]){record},
                           NULL);
    uint64_t first = record->first_group[dimension];
    int result = NV_SUCCESS;
    for (uint64_t done = 0; result == NV_SUCCESS && done < piece->group_count[dimension];
         done += largest_grid[dimension]) {
        grid[dimension] = (unsigned)yoke_min(piece->group_count[dimension] - done, largest_grid[dimension]);
        record->first_group[dimension] = first + done;
        result = launch_grids(stream, piece, dimension + 1, grid);
    }
    record->first_group[dimension] = first;
    return result;
}

static int write_piece(void *stream, struct yoke_work *work) {
    return launch_grids(stream, (struct yoke_piece *)work, 0, (unsigned[3]){0});
}

cl_int cuda_launch(struct yoke_device *device, struct yoke_piece *piece) {
    piece->work.scratch[CUDA_STAGING] = NULL;
    return cuda_submit(device, &piece->work, write_piece, "launching a kernel");
}

static int fill_row(void *stream, const struct yoke_fill *fill, uint64_t address, uint64_t size) {
    uint32_t word = 0;
    memcpy(&word, fill->pattern, sizeof word);
    if (fill->pattern_size == 1)
        return cuda.set_8(address, (unsigned char)word, size, stream);
    if (fill->pattern_size == 2)
        return cuda.set_16(address, (unsigned short)word, size / 2, stream);
    if (memcmp(fill->pattern, fill->pattern + sizeof word, fill->pattern_size - sizeof word) == 0)
        return cuda.set_32(address, word, size / sizeof word, stream);
    /* A longer pattern is uploaded once and doubled. */
    int result = cuda.upload(address, fill->pattern, fill->pattern_size, stream);
    for (uint64_t done = fill->pattern_size; result == NV_SUCCESS && done < size; done *= 2)
        result = cuda.copy_within(address + done, address, yoke_min(done, size - done), stream);
    return result;
}

static int write_fill(void *stream, struct yoke_work *work) {
    const struct yoke_fill *fill = (struct yoke_fill *)work;
    int result = NV_SUCCESS;
    for (const struct yoke_strip *strip = fill->area.strips;
         result == NV_SUCCESS && strip < fill->area.strips + fill->area.strip_count; strip++) {
        result = fill_row(stream, fill, strip->to, strip->width);
        for (uint64_t done = 1; result == NV_SUCCESS && done < strip->rows; done *= 2)
            result = cuda_queue_strip(stream, YOKE_WITHIN,
                                      &(struct yoke_strip){strip->to + done * strip->to_pitch, strip->to,
                                                           strip->width, yoke_min(done, strip->rows - done),
                                                           strip->to_pitch, strip->to_pitch});
    }
    return result;
}

cl_int cuda_fill(struct yoke_device *device, struct yoke_fill *fill) {
    fill->area.work.scratch[CUDA_STAGING] = NULL;
    return cuda_submit(device, &fill->area.work, write_fill, "filling a buffer");
}
