#include "scheduler/constraint.h"

#include "core/base/arithmetic.h"

static const struct yoke_constraint constraints[] = {
    {YOKE_TRAIT_PRINTS, false, "it calls printf", "print from the host, or from a kernel of its own"},
    {YOKE_TRAIT_INLINE_PTX, false, "it has inline PTX", "use OpenCL's built-in functions"},
    {YOKE_TRAIT_SPINS, false, "a loop waits on global memory",
     "use one atomic operation in place of the loop, or end the kernel there and go on in a second"},
    {YOKE_TRAIT_LOCK_STEP, false, "it relies on lock-step through volatile local memory",
     "use barriers or sub-group functions, and drop `volatile`"},
    {YOKE_TRAIT_USES_VARIABLES, true, "it uses program-scope variables",
     "keep them in a buffer, or make them `constant`"},
    {YOKE_TRAIT_GLOBAL_ATOMICS, true, "it uses atomics on global memory whose order or results matter",
     "touch that buffer only through one integer add, min, max, and, or or xor, and ignore its result"},
    {YOKE_TRAIT_GLOBAL_VOLATILE, true, "it accesses volatile global memory",
     "drop `volatile`, if no work-group reads what another writes"},
};

const struct yoke_constraint *yoke_constraint_of(uint32_t traits) {
    for (size_t i = 0; i < YOKE_COUNT(constraints); i++)
        if (traits & constraints[i].trait)
            return &constraints[i];
    return NULL;
}
