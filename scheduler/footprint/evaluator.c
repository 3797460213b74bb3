#include "scheduler/footprint/evaluator.h"

#include <stdlib.h>
#include <string.h>

/* The global ids' variables leave out the global offset. */
enum {
    GLOBAL = YOKE_QUERY_GLOBAL_ID,
    LOCAL = YOKE_QUERY_LOCAL_ID,
    GROUP = YOKE_QUERY_GROUP_ID,
    ID_COUNT = 9
};

bool yoke_evaluator_init(struct yoke_evaluator *evaluator, const struct yoke_kernel_facts *facts,
                         const struct yoke_launch_record *block, const struct yoke_box *box) {
    size_t count = facts->node_count + ID_COUNT;
    *evaluator = (struct yoke_evaluator){
        .facts = facts,
        .block = block,
        .box = box,
        .variables = malloc(count * sizeof *evaluator->variables),
        .gaps = malloc(count * sizeof *evaluator->gaps),
        .values = malloc(count * sizeof *evaluator->values),
        .stamps = calloc(count, sizeof *evaluator->stamps),
    };
    return evaluator->variables && evaluator->gaps && evaluator->values && evaluator->stamps;
}

void yoke_evaluator_finish(struct yoke_evaluator *evaluator) {
    free(evaluator->variables);
    free(evaluator->gaps);
    free(evaluator->values);
    free(evaluator->stamps);
}

static const struct yoke_expression *node_at(const struct yoke_evaluator *evaluator, uint32_t index) {
    return yoke_facts_node(evaluator->facts, index);
}

static const struct yoke_interval no_gap = {1, 0};

static bool is_constant(const struct yoke_linear *value) {
    return value->bounds.low == value->bounds.high;
}

static const struct yoke_linear *value_of(struct yoke_evaluator *evaluator, uint32_t index);

bool yoke_evaluator_read(struct yoke_evaluator *evaluator, uint32_t node, bool is_signed,
                         struct yoke_linear *out_value) {
    *out_value = *value_of(evaluator, node);
    return yoke_linear_read_as(out_value, node_at(evaluator, node)->bits, is_signed);
}

static bool read_operands(struct yoke_evaluator *evaluator, const struct yoke_expression *node,
                          bool is_signed, struct yoke_linear *out_a, struct yoke_linear *out_b) {
    bool a_fits = yoke_evaluator_read(evaluator, node->operands[0], is_signed, out_a);
    return yoke_evaluator_read(evaluator, node->operands[1], is_signed, out_b) && a_fits;
}

/* A value of which only its interval is known. */
static struct yoke_linear somewhere(struct yoke_evaluator *evaluator, uint32_t index,
                                    struct yoke_interval range) {
    evaluator->variables[ID_COUNT + index] = range;
    evaluator->gaps[ID_COUNT + index] = no_gap;
    return yoke_linear_variable(ID_COUNT + index, evaluator->variables);
}

/* The same for one that lies in either of two intervals. */
static struct yoke_linear in_either(struct yoke_evaluator *evaluator, uint32_t index, struct yoke_interval a,
                                    struct yoke_interval b) {
    struct yoke_linear value = somewhere(
        evaluator, index, (struct yoke_interval){yoke_wide_min(a.low, b.low), yoke_wide_max(a.high, b.high)});
    evaluator->gaps[ID_COUNT + index] =
        (struct yoke_interval){yoke_wide_min(a.high, b.high) + 1, yoke_wide_max(a.low, b.low) - 1};
    return value;
}

static struct yoke_linear anything(struct yoke_evaluator *evaluator, uint32_t index) {
    return somewhere(evaluator, index, yoke_type_range(node_at(evaluator, index)->bits, true));
}

/* Writes group * size + local as the global id, however the kernel spells it, so that guards meet addresses.
 */
static bool prefer_global_ids(const struct yoke_evaluator *evaluator, struct yoke_linear *value) {
    for (uint32_t d = 0; d < 3; d++) {
        yoke_wide size = evaluator->block->enqueued_size[d];
        yoke_wide global = yoke_linear_factor(value, GLOBAL + d);
        yoke_wide local = yoke_linear_factor(value, LOCAL + d);
        yoke_wide group = yoke_linear_factor(value, GROUP + d);
        if (!local && !group)
            continue;
        /* Either all of it becomes the global id, or none of it stays that. */
        yoke_wide moved = group == local * size ? local : -global;
        if (!yoke_linear_add_term(value, LOCAL + d, -moved) ||
            !yoke_linear_add_term(value, GROUP + d, -moved * size) ||
            !yoke_linear_add_term(value, GLOBAL + d, moved))
            return false;
    }
    return true;
}

static bool combine(const struct yoke_evaluator *evaluator, struct yoke_linear *sum,
                    const struct yoke_linear *value, yoke_wide factor) {
    if (!yoke_linear_add(sum, value, factor) || !prefer_global_ids(evaluator, sum))
        return false;
    yoke_linear_tighten(sum, evaluator->variables);
    return true;
}

/* The size of the box's last group, which is its smallest. */
static yoke_wide last_size(const struct yoke_evaluator *evaluator, uint32_t d) {
    yoke_wide size = evaluator->block->enqueued_size[d];
    return yoke_wide_min(size, evaluator->block->global_size[d] -
                                   size * (evaluator->box->first[d] + evaluator->box->count[d] - 1));
}

static struct yoke_linear of_query(struct yoke_evaluator *evaluator, uint32_t index, uint32_t query) {
    if (query - query % 3 == YOKE_QUERY_LOCAL_SIZE)
        return somewhere(evaluator, index,
                         (struct yoke_interval){last_size(evaluator, query % 3),
                                                evaluator->block->enqueued_size[query % 3]});
    if (query >= ID_COUNT) {
        uint64_t answer = 0;
        memcpy(&answer, (const char *)evaluator->block + yoke_record_offset(query), sizeof answer);
        return yoke_linear_constant(answer);
    }
    uint32_t d = query % 3;
    yoke_wide size = evaluator->block->enqueued_size[d];
    bool is_global = query - d == GLOBAL || (query - d == GROUP ? size == 1 : evaluator->box->count[d] == 1);
    struct yoke_linear id = yoke_linear_variable(is_global ? GLOBAL + d : query, evaluator->variables);
    yoke_wide shift = query - d == GLOBAL ? (yoke_wide)evaluator->block->global_offset[d] : 0;
    if (query - d == LOCAL && is_global)
        shift = -size * evaluator->box->first[d];
    id.constant += shift;
    id.bounds = (struct yoke_interval){id.bounds.low + shift, id.bounds.high + shift};
    return id;
}

static struct yoke_linear scaled(struct yoke_evaluator *evaluator, uint32_t index,
                                 const struct yoke_linear *value, yoke_wide factor) {
    if (is_constant(value))
        return yoke_linear_constant((int64_t)((uint64_t)value->bounds.low * (uint64_t)factor));
    struct yoke_linear product = yoke_linear_constant(0);
    return yoke_linear_add(&product, value, factor) ? product : anything(evaluator, index);
}

static struct yoke_linear of_product(struct yoke_evaluator *evaluator, uint32_t index,
                                     const struct yoke_expression *node) {
    struct yoke_linear a;
    struct yoke_linear b;
    bool fits = read_operands(evaluator, node, true, &a, &b);
    if (is_constant(&a) || is_constant(&b))
        return is_constant(&b) ? scaled(evaluator, index, &a, b.bounds.low)
                               : scaled(evaluator, index, &b, a.bounds.low);
    if (!fits)
        return anything(evaluator, index);
    yoke_wide corners[] = {a.bounds.low * b.bounds.low, a.bounds.low * b.bounds.high,
                           a.bounds.high * b.bounds.low, a.bounds.high * b.bounds.high};
    struct yoke_interval range = {corners[0], corners[0]};
    for (int i = 1; i < 4; i++)
        range = (struct yoke_interval){yoke_wide_min(range.low, corners[i]),
                                       yoke_wide_max(range.high, corners[i])};
    return range.low >= INT64_MIN && range.high <= INT64_MAX ? somewhere(evaluator, index, range)
                                                             : anything(evaluator, index);
}

/* `a` is the dividend if it `fits`; `divisor` is positive. */
static struct yoke_linear remainder_of(struct yoke_evaluator *evaluator, uint32_t index, struct yoke_linear a,
                                       bool fits, struct yoke_interval divisor, bool is_signed) {
    if (fits && a.bounds.low >= 0 && divisor.low == divisor.high &&
        a.bounds.low / divisor.low == a.bounds.high / divisor.low) {
        struct yoke_linear whole = yoke_linear_constant(a.bounds.low - a.bounds.low % divisor.low);
        if (yoke_linear_add(&a, &whole, -1))
            return a;
        fits = false;
    }
    if (fits && a.bounds.low >= 0 && divisor.low == divisor.high &&
        a.bounds.high - a.bounds.low < divisor.low)
        return in_either(evaluator, index,
                         (struct yoke_interval){a.bounds.low % divisor.low, divisor.low - 1},
                         (struct yoke_interval){0, a.bounds.high % divisor.low});
    bool may_be_negative = is_signed && (!fits || a.bounds.low < 0);
    return somewhere(evaluator, index,
                     (struct yoke_interval){may_be_negative ? 1 - divisor.high : 0, divisor.high - 1});
}

static struct yoke_linear of_division(struct yoke_evaluator *evaluator, uint32_t index,
                                      const struct yoke_expression *node) {
    struct yoke_linear a;
    struct yoke_linear b;
    bool fits = yoke_evaluator_read(evaluator, node->operands[0], node->is_signed, &a);
    if (!yoke_evaluator_read(evaluator, node->operands[1], node->is_signed, &b) || b.bounds.low <= 0)
        return anything(evaluator, index);
    if (node->kind == YOKE_NODE_REMAINDER)
        return remainder_of(evaluator, index, a, fits, b.bounds, node->is_signed);
    struct yoke_interval range = fits ? a.bounds : yoke_type_range(node->bits, node->is_signed);
    return somewhere(evaluator, index,
                     (struct yoke_interval){range.low / (range.low < 0 ? b.bounds.low : b.bounds.high),
                                            range.high / (range.high < 0 ? b.bounds.high : b.bounds.low)});
}

static struct yoke_linear of_shift(struct yoke_evaluator *evaluator, uint32_t index,
                                   const struct yoke_expression *node) {
    struct yoke_linear a;
    struct yoke_linear b;
    bool fits = yoke_evaluator_read(evaluator, node->operands[0],
                                    node->is_signed || node->kind == YOKE_NODE_SHIFT_LEFT, &a);
    if (!yoke_evaluator_read(evaluator, node->operands[1], false, &b) || !is_constant(&b) ||
        b.bounds.low >= node->bits)
        return anything(evaluator, index);
    int amount = (int)b.bounds.low;
    if (node->kind == YOKE_NODE_SHIFT_LEFT)
        return scaled(evaluator, index, &a, (yoke_wide)1 << amount);
    struct yoke_interval range = fits ? a.bounds : yoke_type_range(node->bits, node->is_signed);
    return somewhere(evaluator, index, (struct yoke_interval){range.low >> amount, range.high >> amount});
}

static struct yoke_linear of_bits(struct yoke_evaluator *evaluator, uint32_t index,
                                  const struct yoke_expression *node) {
    struct yoke_linear a;
    struct yoke_linear b;
    bool a_fits = yoke_evaluator_read(evaluator, node->operands[0], false, &a);
    bool b_fits = yoke_evaluator_read(evaluator, node->operands[1], false, &b);
    bool is_and = node->kind == YOKE_NODE_AND;
    if (is_constant(&a) && is_constant(&b))
        return yoke_linear_constant(is_and ? a.bounds.low & b.bounds.low : a.bounds.low | b.bounds.low);
    yoke_wide largest = yoke_type_range(node->bits, false).high;
    yoke_wide a_high = a_fits ? a.bounds.high : largest;
    yoke_wide b_high = b_fits ? b.bounds.high : largest;
    if (is_and && is_constant(&b) && !(b_high & (b_high + 1)))
        return remainder_of(evaluator, index, a, a_fits, (struct yoke_interval){b_high + 1, b_high + 1},
                            false);
    if (is_and && a_fits && is_constant(&b))
        return somewhere(evaluator, index,
                         (struct yoke_interval){yoke_wide_max(a.bounds.low - (largest - b_high), 0),
                                                yoke_wide_min(a_high, b_high)});
    if (is_and)
        return somewhere(evaluator, index, (struct yoke_interval){0, yoke_wide_min(a_high, b_high)});
    return somewhere(
        evaluator, index,
        (struct yoke_interval){yoke_wide_max(a_fits ? a.bounds.low : 0, b_fits ? b.bounds.low : 0),
                               yoke_wide_min(a_high + b_high, largest)});
}

static struct yoke_linear of_extreme(struct yoke_evaluator *evaluator, uint32_t index,
                                     const struct yoke_expression *node) {
    struct yoke_linear operands[2];
    struct yoke_interval ranges[2];
    bool fit = true;
    for (int i = 0; i < 2; i++) {
        bool fits = yoke_evaluator_read(evaluator, node->operands[i], node->is_signed, &operands[i]);
        ranges[i] = fits ? operands[i].bounds : yoke_type_range(node->bits, node->is_signed);
        fit &= fits;
    }
    bool is_maximum = node->kind == YOKE_NODE_MAXIMUM;
    for (int i = 0; fit && i < 2; i++)
        if (ranges[i].high <= ranges[1 - i].low)
            return operands[i ^ is_maximum];
    yoke_wide (*pick)(yoke_wide, yoke_wide) = is_maximum ? yoke_wide_max : yoke_wide_min;
    return somewhere(
        evaluator, index,
        (struct yoke_interval){pick(ranges[0].low, ranges[1].low), pick(ranges[0].high, ranges[1].high)});
}

static struct yoke_linear of_resize(struct yoke_evaluator *evaluator, uint32_t index,
                                    const struct yoke_expression *node) {
    unsigned from = node_at(evaluator, node->operands[0])->bits;
    struct yoke_linear value;
    if (yoke_evaluator_read(evaluator, node->operands[0], node->is_signed, &value) || node->bits < from)
        return value;
    return somewhere(evaluator, index, yoke_type_range(from, node->is_signed));
}

static struct yoke_linear of_comparison(struct yoke_evaluator *evaluator, uint32_t index,
                                        const struct yoke_expression *node) {
    struct yoke_linear difference;
    struct yoke_linear b;
    struct yoke_interval truth = {0, 1};
    if (read_operands(evaluator, node, node->is_signed, &difference, &b) &&
        combine(evaluator, &difference, &b, -1)) {
        struct yoke_interval range = difference.bounds;
        struct yoke_interval equal = {range.low == 0 && range.high == 0, range.low <= 0 && range.high >= 0};
        if (node->kind == YOKE_NODE_LESS)
            truth = (struct yoke_interval){range.high < 0, range.low < 0};
        else if (node->kind == YOKE_NODE_AT_MOST)
            truth = (struct yoke_interval){range.high <= 0, range.low <= 0};
        else
            truth = node->kind == YOKE_NODE_EQUAL ? equal : (struct yoke_interval){!equal.high, !equal.low};
    }
    return somewhere(evaluator, index, truth);
}

/* Either of two values: what they have in common, plus something between their differences. */
static struct yoke_linear of_select(struct yoke_evaluator *evaluator, uint32_t index,
                                    const struct yoke_expression *node) {
    const struct yoke_linear *condition = value_of(evaluator, node->operands[0]);
    if (is_constant(condition))
        return *value_of(evaluator, node->operands[condition->bounds.low & 1 ? 1 : 2]);
    struct yoke_linear a;
    struct yoke_linear b;
    if (!yoke_evaluator_read(evaluator, node->operands[1], true, &a) ||
        !yoke_evaluator_read(evaluator, node->operands[2], true, &b))
        return anything(evaluator, index);
    const struct yoke_interval either[] = {a.bounds, b.bounds};
    if (!combine(evaluator, &b, &a, -1) || !is_constant(&b))
        return in_either(evaluator, index, either[0], either[1]);
    struct yoke_linear choice = somewhere(evaluator, index, (struct yoke_interval){0, 1});
    return yoke_linear_add(&a, &choice, b.bounds.low) ? a : in_either(evaluator, index, either[0], either[1]);
}

static struct yoke_linear of_iteration(struct yoke_evaluator *evaluator, uint32_t index,
                                       const struct yoke_expression *node) {
    struct yoke_linear first;
    struct yoke_linear step;
    struct yoke_linear bound;
    if (!yoke_evaluator_read(evaluator, node->operands[0], node->is_signed, &first) ||
        !yoke_evaluator_read(evaluator, node->operands[1], true, &step) || !is_constant(&step) ||
        !yoke_evaluator_read(evaluator, node->operands[2], node->is_signed, &bound))
        return anything(evaluator, index);
    bool until_equal = node->number & YOKE_LOOP_UNTIL_EQUAL;
    int direction = (until_equal ? step.bounds.low < 0 : node->number & YOKE_LOOP_DOWNWARD) ? -1 : 1;
    yoke_wide stride = direction * step.bounds.low;
    yoke_wide reach =
        (node->number & YOKE_LOOP_INCLUSIVE) + stride - 1; /* How far past the bound it may stop. */

    unsigned bits = node_at(evaluator, node->operands[0])->bits;
    struct yoke_interval type = yoke_type_range(bits, node->is_signed);
    if (bits != node_at(evaluator, node->operands[2])->bits)
        type.high = yoke_type_range(bits, true).high;
    bool wraps = bound.bounds.high + (direction > 0 ? reach : 0) > type.high ||
                 bound.bounds.low - (direction < 0 ? reach : 0) < type.low;
    struct yoke_linear distance = yoke_linear_constant(0);
    if (stride <= 0 || wraps || !combine(evaluator, &distance, &bound, direction) ||
        !combine(evaluator, &distance, &first, -direction) ||
        (until_equal && (stride != 1 || distance.bounds.low < 0)))
        return anything(evaluator, index);
    return somewhere(evaluator, index,
                     (struct yoke_interval){0, yoke_wide_max(distance.bounds.high + reach, 0) / stride});
}

static struct yoke_linear evaluate(struct yoke_evaluator *evaluator, uint32_t index) {
    const struct yoke_expression *node = node_at(evaluator, index);
    switch ((enum yoke_node_kind)node->kind) {
    case YOKE_NODE_REAL:
    case YOKE_NODE_PIXEL:
    case YOKE_NODE_SAMPLE:
    case YOKE_NODE_UNKNOWN: break;
    case YOKE_NODE_CONSTANT: return yoke_linear_constant(node->number);
    case YOKE_NODE_ARGUMENT: {
        uint64_t bits = 0;
        memcpy(&bits, (const char *)evaluator->block + node->number, (node->bits + 7U) / 8);
        struct yoke_linear value = yoke_linear_constant(bits);
        yoke_linear_read_as(&value, node->bits, true);
        return value;
    }
    case YOKE_NODE_QUERY: return of_query(evaluator, index, (uint32_t)node->number);
    case YOKE_NODE_ADD:
    case YOKE_NODE_SUBTRACT: {
        struct yoke_linear sum = *value_of(evaluator, node->operands[0]);
        if (combine(evaluator, &sum, value_of(evaluator, node->operands[1]),
                    node->kind == YOKE_NODE_ADD ? 1 : -1))
            return sum;
        break;
    }
    case YOKE_NODE_MULTIPLY: return of_product(evaluator, index, node);
    case YOKE_NODE_DIVIDE:
    case YOKE_NODE_REMAINDER: return of_division(evaluator, index, node);
    case YOKE_NODE_SHIFT_LEFT:
    case YOKE_NODE_SHIFT_RIGHT: return of_shift(evaluator, index, node);
    case YOKE_NODE_AND:
    case YOKE_NODE_OR: return of_bits(evaluator, index, node);
    case YOKE_NODE_MINIMUM:
    case YOKE_NODE_MAXIMUM: return of_extreme(evaluator, index, node);
    case YOKE_NODE_RESIZE: return of_resize(evaluator, index, node);
    case YOKE_NODE_LESS:
    case YOKE_NODE_AT_MOST:
    case YOKE_NODE_EQUAL:
    case YOKE_NODE_UNEQUAL: return of_comparison(evaluator, index, node);
    case YOKE_NODE_SELECT: return of_select(evaluator, index, node);
    case YOKE_NODE_ITERATION: return of_iteration(evaluator, index, node);
    }
    return anything(evaluator, index);
}

static const struct yoke_linear *value_of(struct yoke_evaluator *evaluator, uint32_t index) {
    struct yoke_linear *value = &evaluator->values[index];
    if (evaluator->stamps[index] != evaluator->stamp) {
        *value = evaluate(evaluator, index);
        evaluator->stamps[index] = evaluator->stamp;
    }
    yoke_linear_tighten(value, evaluator->variables);
    return value;
}

/* Assumes a + gap <= b, and narrows the bounds of both. False if it cannot be. */
static bool assume_order(struct yoke_evaluator *evaluator, struct yoke_linear *a, int gap,
                         struct yoke_linear *b) {
    struct yoke_linear excess = yoke_linear_constant(gap);
    bool is_known = combine(evaluator, &excess, a, 1) && combine(evaluator, &excess, b, -1);
    if (is_known && excess.bounds.high <= 0)
        return true;
    if (is_known && excess.term_count == 1 && excess.terms[0].variable < ID_COUNT)
        evaluator->tested_ids |= 1U << excess.terms[0].variable;
    else
        evaluator->is_exact = false;
    a->bounds.high = yoke_wide_min(a->bounds.high, b->bounds.high - gap);
    b->bounds.low = yoke_wide_max(b->bounds.low, a->bounds.low + gap);
    return a->bounds.low <= a->bounds.high &&
           (!is_known || yoke_linear_assume_at_most_zero(&excess, evaluator->variables));
}

/* A value that a test excludes matters only at the end of a range, as in `if (x == 0) return`. */
static bool assume_unequal(struct yoke_evaluator *evaluator, struct yoke_linear *a, struct yoke_linear *b) {
    struct yoke_linear difference = *a;
    bool is_known = combine(evaluator, &difference, b, -1);
    if (is_known && difference.bounds.high <= 0)
        return assume_order(evaluator, a, 1, b);
    if (is_known && difference.bounds.low >= 0)
        return assume_order(evaluator, b, 1, a);
    evaluator->is_exact = false;
    return true;
}

static bool assume_comparison(struct yoke_evaluator *evaluator, const struct yoke_expression *node) {
    struct yoke_linear a;
    struct yoke_linear b;
    bool is_comparison = node->kind >= YOKE_NODE_LESS && node->kind <= YOKE_NODE_UNEQUAL;
    bool fits = is_comparison && read_operands(evaluator, node, node->is_signed, &a, &b);
    bool is_possible = true;
    /* Unsigned, and below a small bound, is also not negative: `(uint)(x - 1) < n`. */
    if (is_comparison && !fits && !node->is_signed && read_operands(evaluator, node, true, &a, &b) &&
        b.bounds.low >= 0) {
        struct yoke_linear zero = yoke_linear_constant(0);
        is_possible = node->kind == YOKE_NODE_UNEQUAL || assume_order(evaluator, &zero, 0, &a);
        fits = true;
    }
    evaluator->is_exact &= fits;
    if (!fits || !is_possible)
        return is_possible;
    if (node->kind == YOKE_NODE_UNEQUAL)
        is_possible = assume_unequal(evaluator, &a, &b);
    else
        is_possible = assume_order(evaluator, &a, node->kind == YOKE_NODE_LESS, &b) &&
                      (node->kind != YOKE_NODE_EQUAL || assume_order(evaluator, &b, 0, &a));
    evaluator->values[node->operands[0]] = a;
    evaluator->values[node->operands[1]] = b;
    return is_possible;
}

static bool assume_chain(struct yoke_evaluator *evaluator, uint32_t index) {
    const struct yoke_guard *guard =
        (const struct yoke_guard *)yoke_facts_at(evaluator->facts, evaluator->facts->guards) + index;
    return index == 0 || (assume_chain(evaluator, guard->parent) &&
                          assume_comparison(evaluator, node_at(evaluator, guard->condition)));
}

bool yoke_evaluator_assume(struct yoke_evaluator *evaluator, uint32_t guard) {
    evaluator->stamp++;
    evaluator->is_exact = true;
    evaluator->tested_ids = 0;
    for (uint32_t d = 0; d < 3; d++) {
        yoke_wide size = evaluator->block->enqueued_size[d];
        yoke_wide first = evaluator->box->first[d];
        yoke_wide end = first + evaluator->box->count[d];
        evaluator->variables[GLOBAL + d] =
            (struct yoke_interval){first * size, (end - 1) * size + last_size(evaluator, d) - 1};
        evaluator->gaps[GLOBAL + d] = evaluator->gaps[LOCAL + d] = evaluator->gaps[GROUP + d] = no_gap;
        evaluator->variables[LOCAL + d] = (struct yoke_interval){0, size - 1};
        evaluator->variables[GROUP + d] = (struct yoke_interval){first, end - 1};
    }
    return assume_chain(evaluator, guard);
}

bool yoke_evaluator_takes_all(const struct yoke_evaluator *evaluator, const struct yoke_linear *value) {
    uint32_t ids = evaluator->tested_ids;
    for (unsigned i = 0; i < value->term_count; i++) {
        if (value->terms[i].variable >= ID_COUNT)
            return false;
        ids |= 1U << value->terms[i].variable;
    }
    /* In a smaller last group, not every local id goes with every group id. */
    for (uint32_t d = 0; d < 3; d++)
        if (ids >> (LOCAL + d) & 1 && last_size(evaluator, d) < evaluator->block->enqueued_size[d])
            return false;
    /* A global id is not independent of the local and group ids of its dimension. */
    return evaluator->is_exact && !(ids >> GLOBAL & (ids >> LOCAL | ids >> GROUP) & 7);
}

static uint64_t common_divisor(uint64_t a, uint64_t b) {
    return b ? common_divisor(b, a % b) : a;
}

uint64_t yoke_evaluator_granule(struct yoke_evaluator *evaluator, unsigned axis, uint64_t most) {
    uint64_t granule = 1;
    for (uint32_t i = 0; i < evaluator->facts->node_count; i++) {
        const struct yoke_expression *node = node_at(evaluator, i);
        struct yoke_linear id;
        struct yoke_linear by;
        if ((node->kind != YOKE_NODE_DIVIDE && node->kind != YOKE_NODE_SHIFT_RIGHT) ||
            !read_operands(evaluator, node, node->is_signed, &id, &by) || !is_constant(&by) ||
            by.bounds.low < 1 || (node->kind == YOKE_NODE_SHIFT_RIGHT && by.bounds.low > 62) || id.constant ||
            id.term_count != 1 || id.terms[0].factor != 1)
            continue;
        uint64_t divisor =
            node->kind == YOKE_NODE_DIVIDE ? (uint64_t)by.bounds.low : UINT64_C(1) << by.bounds.low;
        uint64_t rows = id.terms[0].variable == GROUP + axis ? divisor
                        : id.terms[0].variable == GLOBAL + axis
                            ? divisor / common_divisor(divisor, evaluator->block->enqueued_size[axis])
                            : 1;
        granule = rows > granule && rows <= most ? rows : granule;
    }
    return granule;
}
