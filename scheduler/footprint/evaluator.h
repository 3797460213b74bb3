/* Evaluates a kernel's address expressions (compiler/abi.h) for all the work-items of a box of groups at
 * once. */
#pragma once

#include "compiler/abi.h"
#include "scheduler/footprint/linear.h"

struct yoke_box {
    uint64_t first[3], count[3]; /* Work-groups. */
};

struct yoke_evaluator {
    const struct yoke_kernel_facts *facts;
    const struct yoke_launch_record *block;
    const struct yoke_box *box;
    /* The nine ids, in the order of yoke_query, and then one for each node that is not linear in others. */
    struct yoke_interval *variables;
    struct yoke_interval
        *gaps; /* By variable: values inside its range that it never has, if `low` is not above `high`. */
    struct yoke_linear *values; /* By node. */
    uint32_t *stamps;           /* By node: its value is known if this equals `stamp`. */
    uint32_t stamp;
    bool is_exact;       /* The variables' ranges say just what the guard does. */
    uint32_t tested_ids; /* The ids that the guard narrows, as bits. */
};

/* False if there is no memory; yoke_evaluator_finish is due either way. */
bool yoke_evaluator_init(struct yoke_evaluator *evaluator, const struct yoke_kernel_facts *facts,
                         const struct yoke_launch_record *block, const struct yoke_box *box);
void yoke_evaluator_finish(struct yoke_evaluator *evaluator);

/* Forgets the last guard and assumes this one. False if no work-item of the box can meet it. */
bool yoke_evaluator_assume(struct yoke_evaluator *evaluator, uint32_t guard);
/* A node's value as a signed or unsigned number of its width. False if it may wrap. */
bool yoke_evaluator_read(struct yoke_evaluator *evaluator, uint32_t node, bool is_signed,
                         struct yoke_linear *out_value);
/* Whether work-items that meet the guard take every value that the terms of `value` allow. */
bool yoke_evaluator_takes_all(const struct yoke_evaluator *evaluator, const struct yoke_linear *value);
/* The rows along `axis` that the quotients of its id stay the same over, or 1: a plane, if a kernel finds its
 * place in a grid by dividing. No more than `most`. */
uint64_t yoke_evaluator_granule(struct yoke_evaluator *evaluator, unsigned axis, uint64_t most);
