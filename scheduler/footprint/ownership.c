#include "scheduler/footprint/ownership.h"

#include <string.h>

enum { ITERATION = 3, ID_COUNT };

static struct yoke_interval hull(struct yoke_interval a, struct yoke_interval b) {
    return (struct yoke_interval){yoke_wide_min(a.low, b.low), yoke_wide_max(a.high, b.high)};
}

static bool read_constant(struct yoke_evaluator *evaluator, uint32_t node, bool is_signed,
                          yoke_wide *out_value) {
    struct yoke_linear value;
    bool fits = yoke_evaluator_read(evaluator, node, is_signed, &value);
    *out_value = value.bounds.low;
    return fits && value.bounds.low == value.bounds.high;
}

static uint32_t main_iteration(const struct yoke_kernel_facts *facts) {
    return ((const struct yoke_loop *)yoke_facts_at(facts, facts->loops))[facts->main_loop].iteration;
}

static struct yoke_grid_stride find_stride(struct yoke_evaluator *evaluator) {
    const struct yoke_kernel_facts *facts = evaluator->facts;
    if (!facts->main_loop || evaluator->block->work_dim != 1 || !yoke_evaluator_assume(evaluator, 0))
        return (struct yoke_grid_stride){0};
    const struct yoke_expression *node =
        (const struct yoke_expression *)yoke_facts_at(facts, facts->nodes) + main_iteration(facts);
    struct yoke_linear iteration;
    struct yoke_linear first;
    yoke_wide step = 0;
    yoke_wide bound = 0;
    /* The iteration is unbounded if the counter may wrap. */
    if (node->kind != YOKE_NODE_ITERATION || node->number & ~YOKE_LOOP_INCLUSIVE ||
        !yoke_evaluator_read(evaluator, main_iteration(facts), true, &iteration) ||
        iteration.bounds.low < 0 ||
        !yoke_evaluator_read(evaluator, node->operands[0], node->is_signed, &first) ||
        !read_constant(evaluator, node->operands[1], true, &step) ||
        !read_constant(evaluator, node->operands[2], node->is_signed, &bound))
        return (struct yoke_grid_stride){0};
    bool is_it = first.term_count == 1 && yoke_linear_factor(&first, YOKE_QUERY_GLOBAL_ID) == 1 &&
                 first.constant >= 0 && first.constant < bound && bound < INT64_MAX &&
                 step == evaluator->block->global_size[0];
    return is_it ? (struct yoke_grid_stride){(int64_t)first.constant, (int64_t)bound + node->number}
                 : (struct yoke_grid_stride){0};
}

static struct yoke_ownership of_access(struct yoke_evaluator *evaluator, const struct yoke_access *access,
                                       bool is_strided) {
    struct yoke_ownership own = {true, access->use & YOKE_USE_WRITE, .is_scattered = true};
    struct yoke_linear iteration = yoke_linear_constant(0);
    struct yoke_linear offset;
    if (!yoke_evaluator_read(evaluator, access->offset, true, &offset) ||
        (is_strided && !yoke_evaluator_read(evaluator, main_iteration(evaluator->facts), true, &iteration)))
        return own;
    own.is_scattered = false;
    own.extent = (uint64_t)yoke_wide_min(offset.bounds.high - offset.bounds.low + access->size, INT64_MAX);
    for (uint32_t id = 0; id < ID_COUNT; id++) {
        if (id == ITERATION && !iteration.term_count)
            break;
        uint32_t variable = id == ITERATION ? iteration.terms[0].variable : YOKE_QUERY_GLOBAL_ID + id;
        own.ids[id] = evaluator->variables[variable];
        if (id != ITERATION && evaluator->block->global_size[id] == 1)
            continue;
        own.factors[id] = yoke_linear_factor(&offset, variable);
        own.is_scattered |= !yoke_linear_add_term(&offset, variable, -(yoke_wide)own.factors[id]);
    }
    own.cell = yoke_linear_span(&offset, evaluator->variables);
    own.is_uniform = own.cell.low == own.cell.high;
    own.cell.high += access->size - 1;
    return own;
}

static void merge(struct yoke_ownership *sum, const struct yoke_ownership *more) {
    if (!sum->is_touched) {
        *sum = *more;
        return;
    }
    sum->is_written |= more->is_written;
    sum->is_scattered |= more->is_scattered || memcmp(sum->factors, more->factors, sizeof sum->factors) != 0;
    sum->is_uniform &=
        more->is_uniform && sum->cell.low == more->cell.low && sum->cell.high == more->cell.high;
    sum->extent = sum->extent > more->extent ? sum->extent : more->extent;
    sum->cell = hull(sum->cell, more->cell);
    for (unsigned id = 0; id < ID_COUNT; id++)
        sum->ids[id] = hull(sum->ids[id], more->ids[id]);
}

bool yoke_ownership_add(const struct yoke_kernel_facts *facts, const struct yoke_launch_record *block,
                        const uint8_t *places, struct yoke_ownership *ownerships,
                        struct yoke_grid_stride *out_stride) {
    struct yoke_box box = {0};
    memcpy(box.count, block->group_count, sizeof box.count);
    struct yoke_evaluator evaluator;
    bool succeeded = yoke_evaluator_init(&evaluator, facts, block, &box);
    *out_stride = succeeded ? find_stride(&evaluator) : (struct yoke_grid_stride){0};
    const struct yoke_access *accesses = yoke_facts_at(facts, facts->accesses);
    bool is_reached = false;
    for (uint32_t i = 0; succeeded && i < facts->access_count; i++) {
        if (i == 0 || accesses[i].guard != accesses[i - 1].guard)
            is_reached = yoke_evaluator_assume(&evaluator, accesses[i].guard);
        if (!is_reached)
            continue;
        struct yoke_ownership own = of_access(&evaluator, &accesses[i], out_stride->end);
        merge(&ownerships[places[accesses[i].argument]], &own);
    }
    yoke_evaluator_finish(&evaluator);
    return succeeded;
}

/* From the finest id up, each has to step over all that the finer ones span. */
bool yoke_ownership_holds(const struct yoke_ownership *ownership) {
    yoke_wide span = ownership->cell.high - ownership->cell.low + 1;
    unsigned left = 0;
    for (unsigned id = 0; id < ID_COUNT; id++)
        left |= (unsigned)(ownership->ids[id].low != ownership->ids[id].high) << id;
    while (left && !ownership->is_scattered) {
        unsigned finest = (unsigned)__builtin_ctz(left);
        for (unsigned id = finest; id < ID_COUNT; id++)
            if (left >> id & 1 &&
                yoke_wide_abs(ownership->factors[id]) < yoke_wide_abs(ownership->factors[finest]))
                finest = id;
        yoke_wide step = yoke_wide_abs(ownership->factors[finest]);
        yoke_wide steps = ownership->ids[finest].high - ownership->ids[finest].low;
        if (step < span || steps > INT64_MAX)
            return false;
        span += step * steps;
        left &= ~(1U << finest);
    }
    return !ownership->is_scattered;
}
