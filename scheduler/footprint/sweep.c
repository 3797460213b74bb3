#include "scheduler/footprint/sweep.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/arithmetic.h"
#include "scheduler/footprint/evaluator.h"

/* Indices are clamped only near the edges. So many work-items there are evaluated apart, which leaves the
 * rest linear. */
enum { EDGE_ITEMS = 8 };

/* A span while it is found: `low` and `high` are the bytes of row 0. */
struct reach {
    bool is_touched;
    yoke_wide stride, low, high;
};

static void add_access(struct yoke_evaluator *evaluator, const struct yoke_access *access, unsigned axis,
                       uint64_t size, struct reach *reach) {
    yoke_wide height = evaluator->block->enqueued_size[axis];
    struct yoke_interval items = evaluator->variables[YOKE_QUERY_GLOBAL_ID + axis];
    struct yoke_interval rows = {items.low / height, items.high / height};
    struct yoke_interval bytes = {0, size};
    yoke_wide stride = 0;
    struct yoke_linear offset;
    if (yoke_evaluator_read(evaluator, access->offset, true, &offset)) {
        yoke_wide of_item = yoke_linear_factor(&offset, YOKE_QUERY_GLOBAL_ID + axis);
        yoke_wide of_group = yoke_linear_factor(&offset, YOKE_QUERY_GROUP_ID + axis);
        yoke_linear_add_term(&offset, YOKE_QUERY_GLOBAL_ID + axis, -of_item);
        yoke_linear_add_term(&offset, YOKE_QUERY_GROUP_ID + axis, -of_group);
        stride = of_item * height + of_group;
        bytes = yoke_linear_span(&offset, evaluator->variables);
        bytes.low += yoke_wide_min(of_item * (height - 1), 0);
        bytes.high += yoke_wide_max(of_item * (height - 1), 0) + access->size;
    }
    if (!reach->is_touched)
        reach->stride = stride > 0 && stride <= size ? stride : 0;
    yoke_wide drift = stride - reach->stride;
    bytes.low += yoke_wide_min(drift * rows.low, drift * rows.high);
    bytes.high += yoke_wide_max(drift * rows.low, drift * rows.high);
    reach->low = reach->is_touched ? yoke_wide_min(reach->low, bytes.low) : bytes.low;
    reach->high = reach->is_touched ? yoke_wide_max(reach->high, bytes.high) : bytes.high;
    reach->is_touched = true;
}

static bool add_box(const struct yoke_kernel_facts *facts, const struct yoke_launch_record *block,
                    const struct yoke_box *box, unsigned axis, const uint64_t *sizes, struct reach *reaches) {
    struct yoke_evaluator evaluator;
    bool succeeded = yoke_evaluator_init(&evaluator, facts, block, box);
    const struct yoke_access *accesses = yoke_facts_at(facts, facts->accesses);
    bool is_reached = false;
    for (uint32_t i = 0; succeeded && i < facts->access_count; i++) {
        const struct yoke_access *access = &accesses[i];
        if (i == 0 || access->guard != accesses[i - 1].guard)
            is_reached = yoke_evaluator_assume(&evaluator, access->guard);
        if (is_reached)
            add_access(&evaluator, access, axis, sizes[access->argument],
                       &reaches[2 * access->argument + !!(access->use & YOKE_USE_WRITE)]);
    }
    yoke_evaluator_finish(&evaluator);
    return succeeded;
}

/* Anything that is far outside the buffer becomes all of it. */
static struct yoke_span span_of(struct reach reach, uint64_t first_row, struct yoke_range addresses,
                                bool writes) {
    yoke_wide size = addresses.end - addresses.begin;
    yoke_wide low = reach.low + reach.stride * first_row;
    yoke_wide high = reach.high + reach.stride * first_row;
    if (low < -size || high > 2 * size)
        return (struct yoke_span){addresses, (int64_t)addresses.begin, (int64_t)addresses.end, 0, writes};
    return (struct yoke_span){addresses, (int64_t)(addresses.begin + low), (int64_t)(addresses.begin + high),
                              (int64_t)reach.stride, writes};
}

void yoke_sweep_find(const struct yoke_kernel_facts *facts, const struct yoke_piece *piece,
                     const uint64_t *sizes, struct yoke_sweep *out_sweep) {
    struct yoke_box box;
    memcpy(box.first, piece->block->first_group, sizeof box.first);
    memcpy(box.count, piece->group_count, sizeof box.count);
    unsigned axis = box.count[2] > 1 ? 2 : box.count[1] > 1;
    uint64_t first = box.first[axis];
    uint64_t rows = box.count[axis];
    uint64_t edge = yoke_min(yoke_divide_up(EDGE_ITEMS, piece->block->enqueued_size[axis]), (rows - 1) / 2);
    /* The middle first, as it sets the strides. */
    const struct yoke_range parts[] = {{edge, rows - edge}, {0, edge}, {rows - edge, rows}};
    struct reach *reaches = calloc(2UL * facts->argument_count + 1, sizeof *reaches);
    bool succeeded = reaches;
    for (size_t i = 0; succeeded && i < (edge ? YOKE_COUNT(parts) : 1); i++) {
        box.first[axis] = first + parts[i].begin;
        box.count[axis] = parts[i].end - parts[i].begin;
        succeeded = add_box(facts, piece->block, &box, axis, sizes, reaches);
    }
    out_sweep->axis = axis;
    out_sweep->span_count = 0;
    for (uint32_t i = 0; succeeded && i < 2 * facts->argument_count; i++) {
        uint64_t address = 0;
        if (!reaches[i].is_touched || !sizes[i / 2])
            continue;
        memcpy(&address, (const char *)piece->block + yoke_facts_argument(facts, i / 2)->offset,
               sizeof address);
        out_sweep->spans[out_sweep->span_count++] =
            span_of(reaches[i], first, (struct yoke_range){address, address + sizes[i / 2]}, i % 2);
    }
    free(reaches);
}
