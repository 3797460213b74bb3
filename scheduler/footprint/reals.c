#include "scheduler/footprint/reals.h"

#include <math.h>
#include <string.h>

/* Nodes are shared, so a walk through them can be far longer than their list. */
enum { MOST_STEPS = 128 };
/* Between these, nothing overflows or is flushed to zero in one operation, and a GPU's division is within a
 * few units of the last place. */
static const double smallest = 0x1p-60, largest = 0x1p60, division_error = 0x1p-20;

struct yoke_reals yoke_reals_rounded(double low, double high) {
    float below = (float)low;
    float above = (float)high;
    return (struct yoke_reals){below > low ? nextafterf(below, -INFINITY) : below,
                               above < high ? nextafterf(above, INFINITY) : above};
}

static bool is_ordinary(double value) {
    return value == 0 || (fabs(value) >= smallest && fabs(value) <= largest);
}

static struct yoke_reals hull_of(double a, double b, double c, double d) {
    return (struct yoke_reals){fmin(fmin(a, b), fmin(c, d)), fmax(fmax(a, b), fmax(c, d))};
}

/* Exact, as doubles have room for the product of two floats. */
static struct yoke_reals product_of(struct yoke_reals a, struct yoke_reals b) {
    return hull_of(a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high);
}

static bool find_quotient(struct yoke_reals a, struct yoke_reals b, struct yoke_reals *out) {
    if (b.low <= 0 && b.high >= 0)
        return false;
    *out = hull_of(a.low / b.low, a.low / b.high, a.high / b.low, a.high / b.high);
    out->low -= fabs(out->low) * division_error;
    out->high += fabs(out->high) * division_error;
    return true;
}

static bool find_leaf(struct yoke_evaluator *evaluator, const struct yoke_expression *node,
                      struct yoke_reals *out) {
    struct yoke_linear integer;
    if (!yoke_evaluator_read(evaluator, node->operands[0], node->is_signed, &integer))
        return false;
    if (node->number == YOKE_REAL_FROM_INTEGER) {
        *out = (struct yoke_reals){(double)integer.bounds.low, (double)integer.bounds.high};
        return true;
    }
    uint32_t bits = (uint32_t)integer.bounds.low;
    float value = 0;
    memcpy(&value, &bits, sizeof value);
    *out = (struct yoke_reals){value, value};
    /* The calling thread may take a denormal for zero. */
    return integer.bounds.low == integer.bounds.high && (value != 0 || !(bits << 1));
}

static bool find(struct yoke_evaluator *evaluator, uint32_t index, unsigned *steps, struct yoke_reals *out);

static bool find_unrounded(struct yoke_evaluator *evaluator, const struct yoke_expression *node,
                           unsigned *steps, struct yoke_reals *out) {
    struct yoke_reals in[3] = {0};
    for (unsigned i = 0; i < yoke_real_operand_count(node->number); i++)
        if (!find(evaluator, node->operands[i], steps, &in[i]))
            return false;
    struct yoke_reals a = in[0];
    struct yoke_reals b = in[1];
    switch ((enum yoke_real_operation)node->number) {
    case YOKE_REAL_FROM_INTEGER:
    case YOKE_REAL_FROM_BITS: return find_leaf(evaluator, node, out);
    case YOKE_REAL_NEGATE: *out = (struct yoke_reals){-a.high, -a.low}; break;
    case YOKE_REAL_FLOOR: *out = (struct yoke_reals){floor(a.low), floor(a.high)}; break;
    case YOKE_REAL_ADD: *out = (struct yoke_reals){a.low + b.low, a.high + b.high}; break;
    case YOKE_REAL_SUBTRACT: *out = (struct yoke_reals){a.low - b.high, a.high - b.low}; break;
    case YOKE_REAL_MULTIPLY: *out = product_of(a, b); break;
    case YOKE_REAL_DIVIDE: return find_quotient(a, b, out);
    case YOKE_REAL_MINIMUM: *out = (struct yoke_reals){fmin(a.low, b.low), fmin(a.high, b.high)}; break;
    case YOKE_REAL_MAXIMUM: *out = (struct yoke_reals){fmax(a.low, b.low), fmax(a.high, b.high)}; break;
    case YOKE_REAL_EITHER: *out = hull_of(a.low, a.high, b.low, b.high); break;
    case YOKE_REAL_MULTIPLY_ADD:
        a = product_of(a, b);
        *out = (struct yoke_reals){a.low + in[2].low, a.high + in[2].high};
        break;
    }
    return true;
}

/* Rounding keeps order, so an operation's results lie between those at its operands' bounds. */
static bool find(struct yoke_evaluator *evaluator, uint32_t index, unsigned *steps, struct yoke_reals *out) {
    const struct yoke_expression *node = yoke_facts_node(evaluator->facts, index);
    if (node->kind != YOKE_NODE_REAL || ++*steps > MOST_STEPS ||
        !find_unrounded(evaluator, node, steps, out) || !is_ordinary(out->low) || !is_ordinary(out->high))
        return false;
    *out = yoke_reals_rounded(out->low, out->high);
    return true;
}

bool yoke_reals_read(struct yoke_evaluator *evaluator, uint32_t node, struct yoke_reals *out_reals) {
    return find(evaluator, node, &(unsigned){0}, out_reals);
}
