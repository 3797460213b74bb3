#include "scheduler/plan/sweep.h"

#include "scheduler/footprint/sweep.h"

/* Each argument's size follows its spans. */
size_t yoke_sweep_size(const struct yoke_kernel_facts *facts) {
    return sizeof(struct yoke_sweep) +
           facts->argument_count * (2 * sizeof(struct yoke_span) + sizeof(uint64_t));
}

void yoke_give_sweep(const struct yoke_launch *launch, struct yoke_piece *piece) {
    uint64_t *sizes = (uint64_t *)&piece->sweep->spans[2UL * launch->facts->argument_count];
    for (uint32_t i = 0; i < launch->facts->argument_count; i++)
        sizes[i] = launch->bindings[i].size;
    piece->sweep->is_forced = yoke_machine.settings->sequences == YOKE_SEQUENCES_ALWAYS;
    yoke_sweep_find(launch->facts, piece, sizes, piece->sweep);
}
