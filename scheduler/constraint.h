/* What in a kernel's code limits how its launches are split. */
#pragma once

#include <stdbool.h>

#include "compiler/abi.h"

struct yoke_constraint {
    enum yoke_trait trait;
    bool is_tie; /* It keeps a launch in one memory; otherwise, in one piece. */
    const char *reason, *remedy;
};

/* The strictest one of a kernel with these traits, or NULL. */
const struct yoke_constraint *yoke_constraint_of(uint32_t traits);

static inline struct yoke_origin yoke_origin_of_constraint(const struct yoke_kernel_facts *facts,
                                                           const struct yoke_constraint *constraint) {
    return facts->trait_origins[__builtin_ctz(constraint->trait)];
}
