/* Any well-typed address and guard: what one work-item of the box writes lies inside the footprint. */
#include "scheduler/footprint/footprint.h"
#include "tests/fuzz/fuzz.h"

enum { NODES = 14, WIDTH = 16, GROUPS = 64, SIZE = 1 << 20 };

static struct {
    struct yoke_kernel_facts facts;
    struct yoke_argument_facts argument;
    struct yoke_expression nodes[NODES];
    struct yoke_guard guards[2];
    struct yoke_access access;
} kernel;

static uint64_t values[NODES]; /* For the one work-item, without bits beyond their widths. */

static int64_t extended(uint32_t node, bool is_signed) {
    unsigned unused = 64U - kernel.nodes[node].bits;
    return is_signed ? (int64_t)(values[node] << unused) >> unused : (int64_t)values[node];
}

/* False where LLVM leaves the result undefined. */
static bool compute(const struct yoke_expression *node, uint64_t *out_value) {
    int64_t left = extended(node->operands[0], node->is_signed);
    int64_t right = extended(node->operands[1], node->is_signed);
    uint64_t a = (uint64_t)left;
    uint64_t b = (uint64_t)right;
    bool is_less = node->is_signed ? left < right : a < b;
    if (((node->kind == YOKE_NODE_DIVIDE || node->kind == YOKE_NODE_REMAINDER) &&
         (!b || (node->is_signed && right == -1))) ||
        ((node->kind == YOKE_NODE_SHIFT_LEFT || node->kind == YOKE_NODE_SHIFT_RIGHT) && b >= node->bits))
        return false;
    switch (node->kind) {
    case YOKE_NODE_ADD: *out_value = a + b; break;
    case YOKE_NODE_SUBTRACT: *out_value = a - b; break;
    case YOKE_NODE_MULTIPLY: *out_value = a * b; break;
    case YOKE_NODE_DIVIDE: *out_value = node->is_signed ? (uint64_t)(left / right) : a / b; break;
    case YOKE_NODE_REMAINDER: *out_value = node->is_signed ? (uint64_t)(left % right) : a % b; break;
    case YOKE_NODE_SHIFT_LEFT: *out_value = a << b; break;
    case YOKE_NODE_SHIFT_RIGHT: *out_value = node->is_signed ? (uint64_t)(left >> b) : a >> b; break;
    case YOKE_NODE_AND: *out_value = a & b; break;
    case YOKE_NODE_OR: *out_value = a | b; break;
    case YOKE_NODE_MINIMUM: *out_value = is_less ? a : b; break;
    case YOKE_NODE_MAXIMUM: *out_value = is_less ? b : a; break;
    case YOKE_NODE_LESS: *out_value = is_less; break;
    case YOKE_NODE_AT_MOST: *out_value = is_less || a == b; break;
    case YOKE_NODE_EQUAL: *out_value = a == b; break;
    case YOKE_NODE_UNEQUAL: *out_value = a != b; break;
    default: *out_value = a;
    }
    return true;
}

/* The first three are ids, the last a comparison, and the one before it the address. */
static bool draw_node(struct yoke_slice *input, uint32_t index, uint64_t id) {
    static const uint8_t widths[] = {64, 32, 8, 16};
    struct yoke_expression *node = &kernel.nodes[index];
    if (index < 3) {
        *node = (struct yoke_expression){
            YOKE_NODE_QUERY, 64,
            .number = (int[]){YOKE_QUERY_GLOBAL_ID, YOKE_QUERY_LOCAL_ID, YOKE_QUERY_GROUP_ID}[index]};
        values[index] = (uint64_t[]){id, id % WIDTH, id / WIDTH}[index];
        return true;
    }
    uint64_t choice = take(input, 1);
    *node =
        (struct yoke_expression){.kind = (uint8_t)(YOKE_NODE_ADD + choice % 16), .is_signed = choice >> 7};
    for (int i = 0; i < 2; i++)
        node->operands[i] = (uint32_t)(take(input, 1) % index);
    node->bits = kernel.nodes[node->operands[0]].bits;
    if (node->bits != kernel.nodes[node->operands[1]].bits)
        node->operands[1] = node->operands[0];
    if (index == NODES - 1) {
        node->kind = (uint8_t)(YOKE_NODE_LESS + choice % 4);
        node->bits = 1;
    } else if (node->kind > YOKE_NODE_RESIZE) {
        *node = (struct yoke_expression){YOKE_NODE_CONSTANT, widths[choice >> 4 & 3],
                                         .number = (int64_t)take(input, 8)};
    } else if (node->kind == YOKE_NODE_RESIZE) {
        node->bits = widths[choice >> 4 & 3];
    }
    values[index] = (uint64_t)node->number;
    bool is_defined = node->kind == YOKE_NODE_CONSTANT || compute(node, &values[index]);
    values[index] &= UINT64_MAX >> (64 - node->bits);
    if (node->kind == YOKE_NODE_CONSTANT)
        node->number = extended(index, true);
    return is_defined;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct yoke_slice input = {(const char *)data, size};
    struct yoke_box box = {{take(&input, 1) % GROUPS}, {1, 1, 1}};
    box.count[0] += take(&input, 1) % (GROUPS - box.first[0]);
    uint64_t id = box.first[0] * WIDTH + take(&input, 2) % (box.count[0] * WIDTH);
    for (uint32_t i = 0; i < NODES; i++)
        if (!draw_node(&input, i, id))
            return 0;
    if (kernel.nodes[NODES - 2].bits != 64)
        return 0;
#define PLACE(part) (uint32_t)((char *)&kernel.part - (char *)&kernel)
    kernel.facts = (struct yoke_kernel_facts){.arguments = PLACE(argument),
                                              .argument_count = 1,
                                              .nodes = PLACE(nodes),
                                              .node_count = NODES,
                                              .guards = PLACE(guards),
                                              .guard_count = 2,
                                              .accesses = PLACE(access),
                                              .access_count = 1};
    kernel.argument = (struct yoke_argument_facts){.kind = YOKE_ARGUMENT_BUFFER, .use = YOKE_USE_WRITE};
    kernel.guards[1].condition = NODES - 1;
    kernel.access = (struct yoke_access){0, NODES - 2, 1, 1, YOKE_USE_WRITE | YOKE_USE_CERTAIN, {0}};
    struct yoke_launch_record record = {.global_size = {1UL * WIDTH * GROUPS, 1, 1},
                                        .group_count = {GROUPS, 1, 1},
                                        .local_size = {WIDTH, 1, 1},
                                        .enqueued_size = {WIDTH, 1, 1},
                                        .work_dim = 1};
    struct yoke_touched touched = {0};
    bool is_found = yoke_footprint_find(&kernel.facts, &record, &box, &(uint64_t){SIZE}, &touched);
    uint64_t until = 0;
    assert(is_found && yoke_region_hull(&touched.written).end <= SIZE);
    assert(!values[NODES - 1] || values[NODES - 2] >= SIZE ||
           yoke_region_holds(&touched.written, values[NODES - 2], &until));
    yoke_region_finish(&touched.written);
    yoke_region_finish(&touched.overwritten);
    return 0;
}
