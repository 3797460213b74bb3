#include "api/cli/kernels/formula.h"

#include <string.h>

/* Expressions share parts, so written out they can be far longer than the kernel. */
enum { MOST_STEPS = 2000, MOST_TERMS = 24, LONGEST_TEXT = 400 };

struct sum {
    int64_t constant;
    unsigned count;
    struct term {
        int64_t factor;
        uint32_t node;
    } terms[MOST_TERMS];
    bool is_cut_short;
};

/* How tightly the surroundings bind. */
enum context { ALONE, COMPARED, OPERAND };

static void write_node(struct yoke_formula *formula, uint32_t node, enum context context);

static const struct yoke_expression *node_at(const struct yoke_formula *formula, uint32_t node) {
    const struct yoke_expression *nodes = yoke_facts_at(formula->facts, formula->facts->nodes);
    while (nodes[node].kind == YOKE_NODE_RESIZE)
        node = nodes[node].operands[0];
    return &nodes[node];
}

static void write_text(struct yoke_formula *formula, const char *text) {
    yoke_bytes_print(&formula->text, "%s", text);
}

static int64_t wrapped_product(int64_t a, int64_t b) {
    return (int64_t)((uint64_t)a * (uint64_t)b);
}

static int64_t wrapped_sum(int64_t a, int64_t b) {
    return (int64_t)((uint64_t)a + (uint64_t)b);
}

static void add_term(const struct yoke_formula *formula, struct sum *sum, uint32_t node, int64_t factor) {
    unsigned i = 0;
    while (i < sum->count && node_at(formula, sum->terms[i].node) != node_at(formula, node))
        i++;
    if (i < sum->count)
        sum->terms[i].factor = wrapped_sum(sum->terms[i].factor, factor);
    else if (i < MOST_TERMS)
        sum->terms[sum->count++] = (struct term){factor, node};
    else
        sum->is_cut_short = true;
}

static void collect(struct yoke_formula *formula, uint32_t node, int64_t factor, struct sum *sum);

static bool is_constant(struct yoke_formula *formula, uint32_t node, int64_t *out_value) {
    struct sum sum = {0};
    collect(formula, node, 1, &sum);
    *out_value = sum.constant;
    return !sum.count && !sum.is_cut_short;
}

static void collect(struct yoke_formula *formula, uint32_t node, int64_t factor, struct sum *sum) {
    const struct yoke_expression *here = node_at(formula, node);
    const uint32_t *operands = here->operands;
    int64_t value = 0;
    if (++formula->steps > MOST_STEPS || formula->text.size > LONGEST_TEXT) {
        sum->is_cut_short = true;
    } else if (here->kind == YOKE_NODE_CONSTANT) {
        sum->constant = wrapped_sum(sum->constant, wrapped_product(factor, here->number));
    } else if (here->kind == YOKE_NODE_ADD || here->kind == YOKE_NODE_SUBTRACT) {
        collect(formula, operands[0], factor, sum);
        collect(formula, operands[1], wrapped_product(factor, here->kind == YOKE_NODE_ADD ? 1 : -1), sum);
    } else if (here->kind == YOKE_NODE_MULTIPLY && is_constant(formula, operands[1], &value)) {
        collect(formula, operands[0], wrapped_product(factor, value), sum);
    } else if (here->kind == YOKE_NODE_MULTIPLY && is_constant(formula, operands[0], &value)) {
        collect(formula, operands[1], wrapped_product(factor, value), sum);
    } else if (here->kind == YOKE_NODE_SHIFT_LEFT && is_constant(formula, operands[1], &value) &&
               (uint64_t)value < 63) {
        collect(formula, operands[0], wrapped_product(factor, INT64_C(1) << value), sum);
    } else {
        add_term(formula, sum, node, factor);
    }
}

/* The fields of an image's record that a kernel can ask for. */
static const char *field_at(int64_t offset) {
    switch (offset) {
    case offsetof(struct yoke_image_record, width): return "width";
    case offsetof(struct yoke_image_record, height): return "height";
    case offsetof(struct yoke_image_record, depth): return "depth";
    default: return "format";
    }
}

static void write_argument(struct yoke_formula *formula, int64_t offset, unsigned bits) {
    for (uint32_t i = 0; i < formula->facts->argument_count; i++) {
        const struct yoke_argument_facts *argument = yoke_facts_argument(formula->facts, i);
        if (offset < argument->offset || offset >= argument->offset + argument->size)
            continue;
        write_text(formula, yoke_facts_text(formula->facts, argument->name));
        if (argument->kind == YOKE_ARGUMENT_IMAGE)
            yoke_bytes_print(&formula->text, ".%s", field_at(offset - argument->offset));
        else if (bits < 8 * argument->size)
            yoke_bytes_print(&formula->text, "@%d", (int)(offset - argument->offset));
    }
}

static void write_query(struct yoke_formula *formula, int64_t query) {
    static const char *const names[] = {"global_id",     "local_id",   "group_id",   "global_size",
                                        "global_offset", "num_groups", "local_size", "enqueued_local_size"};
    formula->has_id |= query / 3 == YOKE_QUERY_GLOBAL_ID / 3 || query / 3 == YOKE_QUERY_GROUP_ID / 3;
    if (query < YOKE_QUERY_WORK_DIM)
        yoke_bytes_print(&formula->text, "%s(%d)", names[query / 3], (int)(query % 3));
    else
        write_text(formula, "work_dim()");
}

static void write_unknown(struct yoke_formula *formula, const char *sign) {
    formula->has_unknown = true;
    write_text(formula, sign);
}

static void write_counter(struct yoke_formula *formula, const struct yoke_expression *iteration) {
    unsigned i = 0;
    while (i < formula->counter_count && node_at(formula, formula->counters[i]) != iteration)
        i++;
    if (i == YOKE_MOST_COUNTERS) {
        write_unknown(formula, "...");
        return;
    }
    formula->counters[i] = (uint32_t)(iteration - node_at(formula, 0));
    formula->mentioned |= 1U << i;
    formula->counter_count += i == formula->counter_count;
    formula->has_unknown |= node_at(formula, iteration->operands[2])->kind == YOKE_NODE_UNKNOWN;
    yoke_bytes_print(&formula->text, "i%u", i + 1);
}

/* The footprint covers both choices, so a condition that is not known costs little. */
static void write_choice(struct yoke_formula *formula, const uint32_t operands[3]) {
    /* The compiler takes the division by -1 apart, since it can overflow. */
    const struct yoke_expression *test = node_at(formula, operands[0]);
    int64_t divisor = 0;
    if (test->kind == YOKE_NODE_EQUAL && node_at(formula, operands[2])->kind == YOKE_NODE_DIVIDE &&
        is_constant(formula, test->operands[1], &divisor) && divisor == -1) {
        write_node(formula, operands[2], OPERAND);
        return;
    }
    bool is_known = test->kind != YOKE_NODE_UNKNOWN;
    write_text(formula, "(");
    if (is_known) {
        bool had_unknown = formula->has_unknown;
        write_node(formula, operands[0], ALONE);
        formula->has_unknown = had_unknown;
        write_text(formula, " ? ");
    }
    write_node(formula, operands[1], COMPARED);
    write_text(formula, is_known ? " : " : " or ");
    write_node(formula, operands[2], COMPARED);
    write_text(formula, ")");
}

/* Without the test for 0 and -1 that the compiler puts before a division. */
static void write_divisor(struct yoke_formula *formula, uint32_t node) {
    const struct yoke_expression *here = node_at(formula, node);
    int64_t stand_in = 0;
    if (here->kind == YOKE_NODE_SELECT && is_constant(formula, here->operands[1], &stand_in) && stand_in == 1)
        node = here->operands[2];
    bool is_product = node_at(formula, node)->kind == YOKE_NODE_MULTIPLY;
    write_text(formula, is_product ? "(" : "");
    write_node(formula, node, is_product ? ALONE : OPERAND);
    write_text(formula, is_product ? ")" : "");
}

static void write_operation(struct yoke_formula *formula, const struct yoke_expression *here,
                            enum context context) {
    static const char *const signs[] = {
        [YOKE_NODE_MULTIPLY] = "*",      [YOKE_NODE_DIVIDE] = " / ",       [YOKE_NODE_REMAINDER] = " % ",
        [YOKE_NODE_SHIFT_LEFT] = " << ", [YOKE_NODE_SHIFT_RIGHT] = " >> ", [YOKE_NODE_AND] = " & ",
        [YOKE_NODE_OR] = " | ",          [YOKE_NODE_MINIMUM] = ", ",       [YOKE_NODE_MAXIMUM] = ", ",
        [YOKE_NODE_LESS] = " < ",        [YOKE_NODE_AT_MOST] = " <= ",     [YOKE_NODE_EQUAL] = " == ",
        [YOKE_NODE_UNEQUAL] = " != "};
    bool is_call = here->kind == YOKE_NODE_MINIMUM || here->kind == YOKE_NODE_MAXIMUM;
    bool is_enclosed = is_call || (context != ALONE && here->kind != YOKE_NODE_MULTIPLY);
    enum context inner = is_call || here->kind >= YOKE_NODE_LESS ? COMPARED : OPERAND;
    if (is_call)
        write_text(formula, here->kind == YOKE_NODE_MINIMUM ? "min" : "max");
    write_text(formula, is_enclosed ? "(" : "");
    write_node(formula, here->operands[0], inner);
    write_text(formula, signs[here->kind]);
    if (here->kind == YOKE_NODE_DIVIDE || here->kind == YOKE_NODE_REMAINDER)
        write_divisor(formula, here->operands[1]);
    else
        write_node(formula, here->operands[1], inner);
    write_text(formula, is_enclosed ? ")" : "");
}

static void write_real(struct yoke_formula *formula, const struct yoke_expression *here,
                       enum context context) {
    /* What stands before, between and after the operands. */
    static const char *const parts[][4] = {[YOKE_REAL_NEGATE] = {"-", ""},
                                           [YOKE_REAL_FLOOR] = {"floor(", ")"},
                                           [YOKE_REAL_ADD] = {"(", " + ", ")"},
                                           [YOKE_REAL_SUBTRACT] = {"(", " - ", ")"},
                                           [YOKE_REAL_MULTIPLY] = {"(", "*", ")"},
                                           [YOKE_REAL_DIVIDE] = {"(", " / ", ")"},
                                           [YOKE_REAL_MINIMUM] = {"min(", ", ", ")"},
                                           [YOKE_REAL_MAXIMUM] = {"max(", ", ", ")"},
                                           [YOKE_REAL_EITHER] = {"(", " or ", ")"},
                                           [YOKE_REAL_MULTIPLY_ADD] = {"(", "*", " + ", ")"}};
    const struct yoke_expression *first = node_at(formula, here->operands[0]);
    unsigned count = yoke_real_operand_count(here->number);
    if (here->number == YOKE_REAL_FROM_BITS && first->kind == YOKE_NODE_CONSTANT) {
        float value = 0;
        memcpy(&value, &(uint32_t){(uint32_t)first->number}, sizeof value);
        yoke_bytes_print(&formula->text, "%g", value);
    } else if (!count) {
        write_node(formula, here->operands[0], context);
    }
    bool is_bare = count && context == ALONE && *parts[here->number][0] == '(';
    for (unsigned i = 0; i < count; i++) {
        write_text(formula, is_bare && !i ? "" : parts[here->number][i]);
        write_node(formula, here->operands[i], OPERAND);
    }
    write_text(formula, is_bare || !count ? "" : parts[here->number][count]);
}

/* What is not a sum. */
static void write_term(struct yoke_formula *formula, uint32_t node, enum context context) {
    const struct yoke_expression *here = node_at(formula, node);
    switch (here->kind) {
    case YOKE_NODE_UNKNOWN: write_unknown(formula, "?"); break;
    case YOKE_NODE_ARGUMENT: write_argument(formula, here->number, here->bits); break;
    case YOKE_NODE_QUERY: write_query(formula, here->number); break;
    case YOKE_NODE_ITERATION: write_counter(formula, here); break;
    case YOKE_NODE_SELECT: write_choice(formula, here->operands); break;
    case YOKE_NODE_REAL: write_real(formula, here, context); break;
    default: write_operation(formula, here, context);
    }
}

/* Returns the size of the number. */
static unsigned long long write_sign(struct yoke_formula *formula, int64_t number, bool is_first) {
    if (number < 0)
        write_text(formula, is_first ? "-" : " - ");
    else if (!is_first)
        write_text(formula, " + ");
    return number < 0 ? -(unsigned long long)number : (unsigned long long)number;
}

static void write_sum(struct yoke_formula *formula, const struct sum *sum, enum context context) {
    bool is_bare = sum->count == 1 && sum->terms[0].factor == 1 && !sum->constant && !sum->is_cut_short;
    bool is_enclosed = context == OPERAND && sum->count && !is_bare;
    write_text(formula, is_enclosed ? "(" : "");
    bool is_first = true;
    for (unsigned i = 0; i < sum->count; i++) {
        if (!sum->terms[i].factor)
            continue;
        unsigned long long factor = write_sign(formula, sum->terms[i].factor, is_first);
        if (factor != 1)
            yoke_bytes_print(&formula->text, "%llu*", factor);
        write_term(formula, sum->terms[i].node, is_bare ? context : OPERAND);
        is_first = false;
    }
    if (sum->is_cut_short)
        write_unknown(formula, is_first ? "..." : " + ...");
    else if (sum->constant || is_first)
        yoke_bytes_print(&formula->text, "%llu", write_sign(formula, sum->constant, is_first));
    write_text(formula, is_enclosed ? ")" : "");
}

static void write_node(struct yoke_formula *formula, uint32_t node, enum context context) {
    struct sum sum = {0};
    collect(formula, node, 1, &sum);
    write_sum(formula, &sum, context);
}

bool yoke_formula_index(struct yoke_formula *formula, uint32_t node, uint32_t unit) {
    struct sum sum = {0};
    collect(formula, node, 1, &sum);
    bool is_multiple = sum.constant % unit == 0;
    sum.constant /= unit;
    for (unsigned i = 0; i < sum.count; i++) {
        if (node_at(formula, sum.terms[i].node)->kind == YOKE_NODE_UNKNOWN)
            sum.terms[i].factor = unit;
        is_multiple &= sum.terms[i].factor % unit == 0;
        sum.terms[i].factor /= unit;
    }
    if (is_multiple)
        write_sum(formula, &sum, ALONE);
    return is_multiple;
}

void yoke_formula_pixel(struct yoke_formula *formula, uint32_t node, uint32_t image_type) {
    const struct yoke_expression *here = node_at(formula, node);
    if (here->kind == YOKE_NODE_SAMPLE)
        here = node_at(formula, here->operands[0]);
    if (here->kind != YOKE_NODE_PIXEL) {
        write_unknown(formula, "?");
        return;
    }
    bool has_y = image_type <= CL_MEM_OBJECT_IMAGE2D_ARRAY;
    bool has_z = (has_y && image_type != CL_MEM_OBJECT_IMAGE2D) || image_type == CL_MEM_OBJECT_IMAGE1D_ARRAY;
    const bool has[] = {true, has_y, has_z};
    for (unsigned d = 0; d < 3; d++) {
        if (!has[d])
            continue;
        write_text(formula, d ? ", " : "");
        write_node(formula, here->operands[d], ALONE);
    }
}

static bool ends_a_loop(const struct yoke_formula *formula, uint32_t condition, uint32_t mentioned) {
    const uint32_t *sides = node_at(formula, condition)->operands;
    for (unsigned i = 0; i < formula->counter_count; i++) {
        const struct yoke_expression *bound =
            node_at(formula, node_at(formula, formula->counters[i])->operands[2]);
        if (mentioned >> i & 1 &&
            (bound == node_at(formula, sides[0]) || bound == node_at(formula, sides[1])))
            return true;
    }
    return false;
}

void yoke_formula_guard(struct yoke_formula *formula, uint32_t guard) {
    enum { MOST_CONDITIONS = 12 };
    const struct yoke_guard *guards = yoke_facts_at(formula->facts, formula->facts->guards);
    uint32_t conditions[MOST_CONDITIONS];
    unsigned count = 0;
    for (; guard && count < MOST_CONDITIONS; guard = guards[guard].parent)
        conditions[count++] = guards[guard].condition;
    while (count--) {
        size_t before = formula->text.size;
        formula->has_unknown = false;
        formula->mentioned = 0;
        write_text(formula, before ? " && " : "");
        write_node(formula, conditions[count], ALONE);
        if (formula->has_unknown || ends_a_loop(formula, conditions[count], formula->mentioned))
            formula->text.size = before;
    }
}

void yoke_formula_loop(struct yoke_formula *formula, unsigned counter) {
    const struct yoke_expression *iteration = node_at(formula, formula->counters[counter]);
    if (node_at(formula, iteration->operands[2])->kind == YOKE_NODE_UNKNOWN) {
        write_unknown(formula, "a condition on the data holds");
        return;
    }
    struct sum sum = {0};
    collect(formula, iteration->operands[0], 1, &sum);
    int64_t step = 0;
    bool is_plain = is_constant(formula, iteration->operands[1], &step);
    add_term(formula, &sum, formula->counters[counter], is_plain ? step : 1);
    write_sum(formula, &sum, COMPARED);
    if (!is_plain) {
        write_text(formula, "*");
        write_node(formula, iteration->operands[1], OPERAND);
    }
    int64_t test = iteration->number;
    if (test & YOKE_LOOP_UNTIL_EQUAL)
        write_text(formula, " != ");
    else
        yoke_bytes_print(&formula->text, " %c%s ", test & YOKE_LOOP_DOWNWARD ? '>' : '<',
                         test & YOKE_LOOP_INCLUSIVE ? "=" : "");
    write_node(formula, iteration->operands[2], COMPARED);
}

struct yoke_slice yoke_formula_take(struct yoke_formula *formula) {
    struct yoke_slice text = yoke_slice_of(&formula->text);
    formula->text.size = 0;
    formula->has_unknown = formula->has_id = false;
    formula->steps = 0;
    return text;
}
