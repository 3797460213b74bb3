#include "scheduler/footprint/footprint.h"

#include <stdlib.h>
#include <string.h>

#include "scheduler/footprint/pixels.h"

/* An access of more boxes than this is rounded outwards, so that its cost does not grow with its matrix. */
enum { MOST_BOXES = 16 };
/* A gap narrower than this is cheaper to move than to skip. */
enum { NARROWEST_GAP = 256 };

/* Runs of `width` bytes at start + any sum of fewer than count[i] times stride[i]. */
struct lattice {
    yoke_wide start, width;
    unsigned rank;
    struct axis {
        yoke_wide stride, count;
    } axes[YOKE_MAX_TERMS]; /* By ascending stride. */
    bool is_exact;
};

static struct lattice lattice_of(const struct yoke_evaluator *evaluator, const struct yoke_linear *offset,
                                 uint32_t size) {
    struct lattice lattice = {
        .start = yoke_linear_span(offset, evaluator->variables).low, .width = size, .is_exact = true};
    for (unsigned i = 0; i < offset->term_count; i++) {
        struct yoke_interval range = evaluator->variables[offset->terms[i].variable];
        struct axis axis = {yoke_wide_abs(offset->terms[i].factor), range.high - range.low + 1};
        if (axis.count == 1)
            continue;
        unsigned place = lattice.rank++;
        for (; place && lattice.axes[place - 1].stride > axis.stride; place--)
            lattice.axes[place] = lattice.axes[place - 1];
        lattice.axes[place] = axis;
    }
    return lattice;
}

static yoke_wide count_from(const struct lattice *lattice, unsigned first) {
    yoke_wide count = 1;
    for (unsigned i = first; i < lattice->rank && count <= MOST_BOXES; i++)
        count *= lattice->axes[i].count;
    return count;
}

static void drop_axis(struct lattice *lattice, unsigned axis) {
    lattice->rank--;
    memmove(&lattice->axes[axis], &lattice->axes[axis + 1], (lattice->rank - axis) * sizeof *lattice->axes);
}

/* Takes into the finest axis those that only carry it on, as a loop over tiles does one within a tile. */
static void join_rows(struct lattice *lattice) {
    struct axis *rows = &lattice->axes[0];
    for (const struct axis *next = rows + 1;
         lattice->rank > 1 && next->stride % rows->stride == 0 && next->stride / rows->stride <= rows->count;
         drop_axis(lattice, 1))
        rows->count += next->stride / rows->stride * (next->count - 1);
}

/* Folds the finest axes into the width, until what is left is a few runs, or a few boxes of `pitch`. If that
 * is 0, the first boxes set it. Returns the number of axes that one box spans. */
static unsigned coarsen(struct lattice *lattice, uint64_t *pitch) {
    for (const struct axis *finest = lattice->axes; lattice->rank; drop_axis(lattice, 0)) {
        if (finest->stride - lattice->width >= NARROWEST_GAP) {
            if (count_from(lattice, 0) <= MOST_BOXES)
                break;
            join_rows(lattice);
            if (count_from(lattice, 1) <= MOST_BOXES && (!*pitch || *pitch == finest->stride)) {
                *pitch = (uint64_t)finest->stride;
                return 1;
            }
        }
        lattice->is_exact &= finest->stride <= lattice->width;
        lattice->width += finest->stride * (finest->count - 1);
    }
    return 0;
}

static void add_run(yoke_wide start, yoke_wide width, struct yoke_interval clip, struct yoke_region *set) {
    yoke_wide begin = yoke_wide_max(start, clip.low);
    yoke_wide end = yoke_wide_min(start + width, clip.high + 1);
    if (begin < end)
        yoke_region_add(set, (uint64_t)begin, (uint64_t)end);
}

static void add_box(yoke_wide start, yoke_wide width, struct axis rows, struct yoke_interval clip,
                    struct yoke_region *set) {
    /* The rows that lie wholly inside. The clip may cut through one on either side of them. */
    yoke_wide first =
        yoke_wide_min((yoke_wide_max(clip.low - start, 0) + rows.stride - 1) / rows.stride, rows.count);
    yoke_wide end = yoke_wide_min(yoke_wide_max(clip.high + 1 - width - start + rows.stride, 0) / rows.stride,
                                  rows.count);
    if (first < end)
        yoke_region_add_runs(set, (struct yoke_runs){(uint64_t)(start + first * rows.stride), (uint64_t)width,
                                                     (uint64_t)(end - first), (uint64_t)rows.stride});
    if (first > 0)
        add_run(start + (first - 1) * rows.stride, width, clip, set);
    if (end < rows.count)
        add_run(start + end * rows.stride, width, clip, set);
}

/* A box spans the first `box_rank` axes, and there is one at each step of those from there to `rank`. */
static void add_boxes(const struct lattice *lattice, unsigned box_rank, unsigned rank, yoke_wide start,
                      struct yoke_interval clip, struct yoke_region *set) {
    if (!rank)
        add_run(start, lattice->width, clip, set);
    else if (rank == box_rank)
        add_box(start, lattice->width, lattice->axes[0], clip, set);
    else
        for (yoke_wide i = 0; i < lattice->axes[rank - 1].count; i++)
            add_boxes(lattice, box_rank, rank - 1, start + i * lattice->axes[rank - 1].stride, clip, set);
}

/* An index that wraps round, from term `first` on, is taken on each side of its gap in turn. Returns whether
 * the lattice is all that was added. */
static bool add_lattices(struct yoke_evaluator *evaluator, const struct yoke_linear *offset, unsigned first,
                         uint32_t width, struct yoke_interval clip, uint64_t *pitch,
                         struct yoke_region *set) {
    for (unsigned i = first; i < offset->term_count; i++) {
        struct yoke_interval *range = &evaluator->variables[offset->terms[i].variable];
        struct yoke_interval whole = *range;
        struct yoke_interval gap = evaluator->gaps[offset->terms[i].variable];
        if (gap.low <= whole.low || gap.high >= whole.high ||
            (gap.high - gap.low + 1) * yoke_wide_abs(offset->terms[i].factor) < NARROWEST_GAP)
            continue;
        *range = (struct yoke_interval){whole.low, gap.low - 1};
        add_lattices(evaluator, offset, i + 1, width, clip, pitch, set);
        *range = (struct yoke_interval){gap.high + 1, whole.high};
        add_lattices(evaluator, offset, i + 1, width, clip, pitch, set);
        *range = whole;
        return false;
    }
    struct lattice lattice = lattice_of(evaluator, offset, width);
    unsigned box_rank = coarsen(&lattice, pitch);
    add_boxes(&lattice, box_rank, lattice.rank, lattice.start, clip, set);
    return lattice.is_exact;
}

/* Returns whether the box of pixels is all that was added. */
static bool add_pixels(const struct yoke_image_record *image, const struct yoke_interval box[3],
                       uint64_t size, uint64_t *pitch, struct yoke_region *set) {
    const yoke_wide strides[] = {yoke_record_pixel_size(image), image->row_pitch,
                                 (yoke_wide)image->row_pitch * image->slice_rows};
    struct lattice lattice = {.width = strides[0], .is_exact = true};
    for (unsigned d = 0; d < 3; d++) {
        lattice.start += box[d].low * strides[d];
        if (box[d].high > box[d].low)
            lattice.axes[lattice.rank++] = (struct axis){strides[d], box[d].high - box[d].low + 1};
    }
    unsigned box_rank = coarsen(&lattice, pitch);
    add_boxes(&lattice, box_rank, lattice.rank, lattice.start, (struct yoke_interval){0, (yoke_wide)size - 1},
              set);
    return lattice.is_exact;
}

/* Returns whether the pixels are all that was added. */
static bool add_reaches(const struct yoke_pixels *pixels, uint64_t size, uint64_t *pitch,
                        struct yoke_region *set) {
    const struct yoke_reach *axes = pixels->axes;
    bool is_exact = true;
    for (unsigned z = 0; z < axes[2].count; z++)
        for (unsigned y = 0; y < axes[1].count; y++)
            for (unsigned x = 0; x < axes[0].count; x++)
                is_exact &= add_pixels(
                    &pixels->image,
                    (struct yoke_interval[]){axes[0].ranges[x], axes[1].ranges[y], axes[2].ranges[z]}, size,
                    pitch, set);
    return is_exact;
}

/* Returns whether the access touches every byte of `out_set`. */
static bool find_bytes(struct yoke_evaluator *evaluator, const struct yoke_access *access, uint64_t size,
                       uint64_t *pitch, struct yoke_region *out_set) {
    struct yoke_pixels pixels;
    if (yoke_pixels_find(evaluator, access, &pixels))
        return add_reaches(&pixels, size, pitch, out_set) && pixels.is_exact &&
               access->use & YOKE_USE_CERTAIN;
    struct yoke_linear offset;
    if (!yoke_evaluator_read(evaluator, access->offset, true, &offset)) {
        yoke_region_add(out_set, 0, size);
        return false;
    }
    struct yoke_interval clip = {yoke_wide_max(offset.bounds.low, 0),
                                 yoke_wide_min(offset.bounds.high + access->size, size) - 1};
    return add_lattices(evaluator, &offset, 0, access->size, clip, pitch, out_set) &&
           access->use & YOKE_USE_CERTAIN && yoke_evaluator_takes_all(evaluator, &offset);
}

bool yoke_footprint_find(const struct yoke_kernel_facts *facts, const struct yoke_launch_record *block,
                         const struct yoke_box *box, const uint64_t *sizes,
                         struct yoke_touched *out_touched) {
    struct yoke_evaluator evaluator;
    bool succeeded = yoke_evaluator_init(&evaluator, facts, block, box);
    const struct yoke_access *accesses = yoke_facts_at(facts, facts->accesses);
    bool is_reached = false;
    for (uint32_t i = 0; succeeded && i < facts->access_count; i++) {
        const struct yoke_access *access = &accesses[i];
        if (i == 0 || access->guard != accesses[i - 1].guard)
            is_reached = yoke_evaluator_assume(&evaluator, access->guard);
        if (!is_reached)
            continue;
        struct yoke_region bytes = {0};
        struct yoke_touched *touched = &out_touched[access->argument];
        bool is_certain = find_bytes(&evaluator, access, sizes[access->argument], &touched->pitch, &bytes);
        if (access->use & YOKE_USE_READ)
            yoke_region_unite(&touched->read, &bytes);
        if (access->use & YOKE_USE_WRITE)
            yoke_region_unite(&touched->written, &bytes);
        if (access->use & YOKE_USE_WRITE && is_certain)
            yoke_region_unite(&touched->overwritten, &bytes);
        succeeded = !touched->read.failed && !touched->written.failed && !touched->overwritten.failed;
        yoke_region_finish(&bytes);
    }
    yoke_evaluator_finish(&evaluator);
    return succeeded;
}

double yoke_footprint_operations(const struct yoke_kernel_facts *facts,
                                 const struct yoke_launch_record *block, const struct yoke_box *box) {
    /* A loop is taken to run this often if its bound is unknown, or is so far off that something else must
     * end it. */
    enum { GUESSED_ITERATIONS = 16, MOST_ITERATIONS = 1 << 30 };
    const struct yoke_loop *loops = yoke_facts_at(facts, facts->loops);
    if (facts->loop_count == 1)
        return 1 + loops[0].operations;
    double *repeats = malloc(facts->loop_count * sizeof *repeats);
    struct yoke_evaluator evaluator;
    double operations = 0;
    if (yoke_evaluator_init(&evaluator, facts, block, box) && repeats &&
        yoke_evaluator_assume(&evaluator, 0)) {
        repeats[0] = 1;
        operations = 1 + loops[0].operations;
        for (uint32_t i = 1; i < facts->loop_count; i++) {
            struct yoke_linear iteration;
            bool is_known = yoke_evaluator_read(&evaluator, loops[i].iteration, true, &iteration) &&
                            iteration.bounds.low >= 0 && iteration.bounds.high < MOST_ITERATIONS;
            repeats[i] = repeats[loops[i].parent] *
                         (is_known ? (double)yoke_wide_max(iteration.bounds.high, 1) : GUESSED_ITERATIONS);
            repeats[i] = repeats[i] < (double)UINT64_MAX ? repeats[i] : (double)UINT64_MAX;
            operations += repeats[i] * loops[i].operations;
        }
    }
    yoke_evaluator_finish(&evaluator);
    free(repeats);
    return operations;
}

uint64_t yoke_footprint_granule(const struct yoke_kernel_facts *facts, const struct yoke_launch_record *block,
                                const struct yoke_box *box, unsigned axis, uint64_t most) {
    struct yoke_evaluator evaluator;
    uint64_t granule =
        yoke_evaluator_init(&evaluator, facts, block, box) && yoke_evaluator_assume(&evaluator, 0)
            ? yoke_evaluator_granule(&evaluator, axis, most)
            : 1;
    yoke_evaluator_finish(&evaluator);
    return granule;
}
