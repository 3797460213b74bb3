#include "scheduler/footprint.h"

#include <stdlib.h>

/* A strided set of more runs than this is widened: each run costs time at every launch. */
enum { MOST_RUNS = 8192 };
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

/* Folds the finest axes into the width until the runs are apart and few. Returns the first axis that is left.
 */
static unsigned coarsen(struct lattice *lattice) {
    unsigned first = 0;
    for (; first < lattice->rank; first++) {
        yoke_wide runs = 1;
        for (unsigned i = first; i < lattice->rank && runs <= MOST_RUNS; i++)
            runs *= lattice->axes[i].count;
        const struct axis *axis = &lattice->axes[first];
        if (axis->stride - lattice->width >= NARROWEST_GAP && runs <= MOST_RUNS)
            break;
        lattice->is_exact &= axis->stride <= lattice->width;
        lattice->width += axis->stride * (axis->count - 1);
    }
    return first;
}

static void add_runs(const struct lattice *lattice, unsigned first, unsigned end, yoke_wide start,
                     struct yoke_interval clip, struct yoke_ranges *set) {
    if (first == end) {
        yoke_wide begin = yoke_wide_max(start, clip.low);
        yoke_wide past = yoke_wide_min(start + lattice->width, clip.high + 1);
        if (begin < past)
            yoke_ranges_add(set, (uint64_t)begin, (uint64_t)past);
        return;
    }
    const struct axis *axis = &lattice->axes[end - 1];
    for (yoke_wide i = 0; i < axis->count; i++)
        add_runs(lattice, first, end - 1, start + i * axis->stride, clip, set);
}

/* Returns whether the access touches every byte of `out_set`. */
static bool find_bytes(struct yoke_evaluator *evaluator, const struct yoke_access *access, uint64_t size,
                       struct yoke_ranges *out_set) {
    struct yoke_linear offset;
    if (!yoke_evaluator_read(evaluator, access->offset, true, &offset)) {
        yoke_ranges_add(out_set, 0, size);
        return false;
    }
    struct lattice lattice = lattice_of(evaluator, &offset, access->size);
    struct yoke_interval clip = {yoke_wide_max(offset.bounds.low, 0),
                                 yoke_wide_min(offset.bounds.high + access->size, size) - 1};
    unsigned first = coarsen(&lattice);
    add_runs(&lattice, first, lattice.rank, lattice.start, clip, out_set);
    return access->use & YOKE_USE_CERTAIN && lattice.is_exact && yoke_evaluator_takes_all(evaluator, &offset);
}

bool yoke_footprint_find(const struct yoke_kernel_facts *facts, const struct yoke_launch_record *block,
                         const struct yoke_box *box, const uint64_t *sizes,
                         struct yoke_touched *out_touched) {
    struct yoke_evaluator evaluator;
    bool succeeded = yoke_evaluator_init(&evaluator, facts, block, box);
    const struct yoke_access *accesses = yoke_facts_at(facts, facts->accesses);
    struct yoke_ranges bytes = {0};
    bool is_reached = false;
    for (uint32_t i = 0; succeeded && i < facts->access_count; i++) {
        const struct yoke_access *access = &accesses[i];
        if (i == 0 || access->guard != accesses[i - 1].guard)
            is_reached = yoke_evaluator_assume(&evaluator, access->guard);
        if (!is_reached)
            continue;
        bytes.count = 0;
        bool is_certain = find_bytes(&evaluator, access, sizes[access->argument], &bytes);
        struct yoke_touched *touched = &out_touched[access->argument];
        if (access->use & YOKE_USE_READ)
            yoke_ranges_unite(&touched->read, &bytes);
        if (access->use & YOKE_USE_WRITE)
            yoke_ranges_unite(&touched->written, &bytes);
        if (access->use & YOKE_USE_WRITE && is_certain)
            yoke_ranges_unite(&touched->overwritten, &bytes);
        succeeded = !touched->read.failed && !touched->written.failed && !touched->overwritten.failed;
    }
    yoke_ranges_finish(&bytes);
    yoke_evaluator_finish(&evaluator);
    return succeeded;
}

double yoke_footprint_operations(const struct yoke_kernel_facts *facts,
                                 const struct yoke_launch_record *block, const struct yoke_box *box) {
    /* A loop is taken to run this often if its bound is unknown, or is so far off that something else must
     * end it. */
    enum { GUESSED_ITERATIONS = 16, MOST_ITERATIONS = 1 << 30 };
    const struct yoke_loop *loops = yoke_facts_at(facts, facts->loops);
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
