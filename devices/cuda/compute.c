/* Kernels and fills: what each puts on the compute stream. */
#include <string.h>

#include "core/base/arithmetic.h"
#include "devices/cuda/gpu.h"

static const uint64_t largest_grid[3] = {INT32_MAX, UINT16_MAX, UINT16_MAX};
enum { THREADS_PER_MULTIPROCESSOR = 2048 };

/* Wherever the blocks that are left still fill the GPU. Such pieces go up and down their buffers by turns, so
 * that each begins with what the last has left in the cache. */
static void coarsen(struct cuda_gpu *gpu, struct yoke_piece *piece) {
    const struct cuda_kernel *kernel = piece->kernel;
    struct yoke_launch_record *record = piece->block;
    uint64_t groups = piece->group_count[kernel->coarse_dimension];
    uint64_t factor = kernel->coarsening;
    bool pays = factor && groups >= factor * factor && groups <= largest_grid[kernel->coarse_dimension] &&
                yoke_product(piece->group_count) * yoke_product(record->local_size) >=
                    factor * THREADS_PER_MULTIPROCESSOR * gpu->base.caps.compute_units;
    record->coarsened_groups = pays ? (uint32_t)groups : 0;
    record->is_backward = pays && gpu->coarsened_count++ % 2;
}

static unsigned grid_size(const struct yoke_piece *piece, unsigned dimension, uint64_t groups) {
    const struct cuda_kernel *kernel = piece->kernel;
    return (unsigned)(piece->block->coarsened_groups && dimension == kernel->coarse_dimension
                          ? yoke_divide_up(groups, kernel->coarsening)
                          : groups);
}

/* A piece past the limits of a grid is several launches; the record hides the seams. */
static int launch_grids(struct cuda_launch *launch, struct yoke_piece *piece, unsigned dimension) {
    struct yoke_launch_record *record = piece->block;
    const struct cuda_kernel *kernel = piece->kernel;
    if (dimension == 3) {
        int result = cuda.launch(launch, kernel->function, (void *[]){record}, NULL);
        piece->is_refused &= result != NV_SUCCESS;
        return result;
    }
    uint64_t first = record->first_group[dimension];
    int result = NV_SUCCESS;
    for (uint64_t done = 0; result == NV_SUCCESS && done < piece->group_count[dimension];
         done += largest_grid[dimension]) {
        launch->extent.grid[dimension] = grid_size(
            piece, dimension, yoke_min(piece->group_count[dimension] - done, largest_grid[dimension]));
        record->first_group[dimension] = first + done;
        result = launch_grids(launch, piece, dimension + 1);
    }
    record->first_group[dimension] = first;
    return result;
}

struct cuda_extent cuda_extent_of(const struct yoke_piece *piece) {
    const struct cuda_kernel *kernel = piece->kernel;
    struct cuda_extent extent = {.shared_size = (unsigned)(kernel->own_local_size + piece->local_size)};
    for (unsigned d = 0; d < 3; d++) {
        extent.grid[d] = grid_size(piece, d, piece->group_count[d]);
        extent.block[d] = (unsigned)piece->block->local_size[d];
    }
    return extent;
}

/* A kernel's first launch may still be refused, and another member then has to take it. */
bool cuda_may_hold(const struct yoke_piece *piece) {
    bool may = piece->may_join && ((const struct cuda_kernel *)piece->kernel)->has_run;
    for (unsigned d = 0; d < 3; d++)
        may &= piece->group_count[d] <= largest_grid[d];
    return may;
}

/* Straight after another kernel, one that waits for that by itself takes a fifth less to launch. */
int cuda_write_piece(void *stream, struct yoke_work *work) {
    static const struct cuda_launch_attribute early = {NV_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                                                       {1}};
    struct yoke_piece *piece = (struct yoke_piece *)work;
    struct cuda_kernel *kernel = piece->kernel;
    struct cuda_launch launch = {cuda_extent_of(piece), stream, &early,
                                 kernel->awaits_predecessor && work->scratch[CUDA_FOLLOWS_ITS_KIND]};
    int result = launch_grids(&launch, piece, 0);
    if (result == NV_SUCCESS && !kernel->has_run)
        kernel->has_run = true;
    return result;
}

cl_int cuda_launch(struct yoke_device *device, struct yoke_piece *piece) {
    piece->is_refused = true;
    piece->work.scratch[CUDA_STAGING] = NULL;
    coarsen((struct cuda_gpu *)device, piece);
    if (piece->is_merged)
        cuda_mark((struct cuda_gpu *)device);
    if (cuda_hold((struct cuda_gpu *)device, piece))
        return CL_SUCCESS;
    return cuda_submit(device, &piece->work, cuda_write_piece, "launching a kernel");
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
