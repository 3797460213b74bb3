#include "scheduler/footprint/bounds.h"

#include <string.h>

/* Whether some work-item makes the access at each end of the offset's bounds. */
static bool reaches_its_bounds(const struct yoke_evaluator *evaluator, const struct yoke_access *access,
                               const struct yoke_linear *offset) {
    if (!(access->use & YOKE_USE_CERTAIN) || !yoke_evaluator_takes_all(evaluator, offset))
        return false;
    struct yoke_interval span = yoke_linear_span(offset, evaluator->variables);
    return span.low == offset->bounds.low && span.high == offset->bounds.high;
}

static void judge(struct yoke_evaluator *evaluator, const struct yoke_access *access,
                  const struct yoke_bounds *bounds, struct yoke_bounds_verdict *verdict) {
    struct yoke_linear offset;
    if (!bounds->is_known || !yoke_evaluator_read(evaluator, access->offset, true, &offset)) {
        verdict->is_inside = false;
        return;
    }
    struct yoke_interval reach = {offset.bounds.low, offset.bounds.high + access->size - 1};
    verdict->is_inside &= reach.low >= 0 && reach.high < bounds->size;
    bool is_far = reach.low < bounds->tolerated.low || reach.high > bounds->tolerated.high;
    bool is_worse = !verdict->stray || (access->use & ~verdict->stray->use & YOKE_USE_WRITE);
    if (is_far && is_worse && access->size && reaches_its_bounds(evaluator, access, &offset)) {
        verdict->stray = access;
        verdict->reach = reach;
    }
}

struct yoke_bounds_verdict yoke_bounds_examine(const struct yoke_kernel_facts *facts,
                                               const struct yoke_launch_record *block,
                                               const struct yoke_bounds *bounds, bool wants_inside) {
    struct yoke_box box = {0};
    memcpy(box.count, block->group_count, sizeof box.count);
    if (!box.count[0] || !box.count[1] || !box.count[2])
        return (struct yoke_bounds_verdict){.is_inside = wants_inside};
    struct yoke_evaluator evaluator;
    bool has_memory = yoke_evaluator_init(&evaluator, facts, block, &box);
    struct yoke_bounds_verdict verdict = {.is_inside = wants_inside && has_memory};
    const struct yoke_access *accesses = yoke_facts_at(facts, facts->accesses);
    const struct yoke_access *assumed = NULL;
    bool is_reached = false;
    for (const struct yoke_access *access = accesses; has_memory && access < accesses + facts->access_count;
         access++) {
        if (yoke_facts_argument(facts, access->argument)->kind != YOKE_ARGUMENT_BUFFER ||
            !(verdict.is_inside || access->use & YOKE_USE_CERTAIN))
            continue;
        if (!assumed || assumed->guard != access->guard)
            is_reached = yoke_evaluator_assume(&evaluator, access->guard);
        assumed = access;
        if (is_reached)
            judge(&evaluator, access, &bounds[access->argument], &verdict);
    }
    yoke_evaluator_finish(&evaluator);
    return verdict;
}
