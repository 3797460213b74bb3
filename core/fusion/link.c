#include "core/fusion/link.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/arithmetic.h"
#include "core/ndrange.h"
#include "scheduler/footprint/footprint.h"

/* With more for each element, a kernel does not wait for memory, and has better uses for its registers. */
enum { MOST_OPERATIONS = 400 };

/* What keeps a launch from being fused, said of it and of the one before. */
struct bar {
    const char *own, *before;
};

#define BAR(reason) {"it " reason, "the launch before it " reason}

static struct bar bar_of(const struct yoke_command *command, struct yoke_grid_stride stride) {
    const struct yoke_launch *launch = &command->launch;
    const struct yoke_kernel_facts *facts = launch->facts;
    if (launch->task.is_profiled)
        return (struct bar)BAR("is profiled");
    if (facts->traits &
        (YOKE_TRAIT_GLOBAL_ATOMICS | YOKE_TRAIT_GLOBAL_VOLATILE | YOKE_TRAIT_SPINS | YOKE_TRAIT_LOCK_STEP))
        return (struct bar)BAR("uses volatile memory, or atomics whose order matters");
    if (facts->traits & (YOKE_TRAIT_PRINTS | YOKE_TRAIT_INLINE_PTX))
        return (struct bar)BAR("calls printf, or has inline PTX");
    if (yoke_works_in_place(launch))
        return (struct bar)BAR("works on memory in place");
    for (uint32_t i = 0; i < facts->argument_count; i++) {
        if (yoke_facts_argument(facts, i)->kind > YOKE_ARGUMENT_LOCAL)
            return (struct bar)BAR("takes an image, a sampler or a pipe");
        if (yoke_is_stray(launch, i))
            return (struct bar)BAR("works on memory in place");
    }
    struct yoke_box box = {0};
    memcpy(box.count, launch->block->group_count, sizeof box.count);
    uint64_t iterations =
        stride.end ? yoke_divide_up((uint64_t)(stride.end - stride.first), launch->block->global_size[0]) : 1;
    if (yoke_footprint_operations(facts, launch->block, &box) > MOST_OPERATIONS * (double)iterations)
        return (struct bar)BAR("computes for longer than its memory takes");
    return (struct bar){0};
}

static const char *why_last(const struct yoke_link *link, const struct yoke_launch *launch) {
    if (launch->facts->traits & YOKE_TRAIT_SYNCHRONISES || launch->facts->local_size || launch->local_size)
        return "the launch before it has barriers or local memory";
    if (link->stride.end && !(launch->facts->traits & YOKE_TRAIT_STATELESS))
        return "the launch before it carries values through its loop";
    return link->length == YOKE_MOST_PARTS ? "as many launches before it are fused as can be" : NULL;
}

/* The same kernel on the same inputs begins the program's next step. */
static bool repeats(const struct yoke_link *link, const struct yoke_kernel_facts *facts) {
    for (const struct yoke_link *earlier = link->parent; earlier; earlier = earlier->parent) {
        bool is_same = earlier->routine_serial == link->routine_serial;
        for (uint32_t i = 0; is_same && i < facts->argument_count; i++)
            is_same = !(yoke_facts_argument(facts, i)->use & YOKE_USE_READ) ||
                      earlier->places[i] == link->places[i];
        if (is_same)
            return true;
    }
    return false;
}

static const char *why_apart(const struct yoke_link *link, const struct yoke_command *command,
                             uint64_t shared) {
    const struct yoke_link *parent = link->parent;
    if (memcmp(&link->record, &parent->record, sizeof link->record) != 0)
        return "the launch before it has another range";
    if (link->stride.first != parent->stride.first || link->stride.end != parent->stride.end)
        return "the launch before it loops over other elements";
    if (parent->has_approximations && command->launch.facts->traits & YOKE_TRAIT_APPROXIMATES &&
        (parent->variant ^ yoke_ndrange_of(command)->variant) & YOKE_VARIANT_EXACT)
        return "one of it and the launch before it has to be exact";
    for (; shared; shared &= shared - 1) {
        const struct yoke_ownership *ownership = &link->ownerships[__builtin_ctzll(shared)];
        if (ownership->is_written && !yoke_ownership_holds(ownership))
            return "its work-items need, or overwrite, the elements of others in the launch before it";
    }
    return NULL;
}

/* The fused kernel finds in registers, or in the cache, what the parts before have touched. */
static void judge(struct yoke_link *link, const struct yoke_command *command, struct bar bar,
                  double bytes_per_ns) {
    const struct yoke_link *parent = link->parent;
    const struct yoke_launch *launch = &command->launch;
    uint64_t shared = 0;
    for (uint32_t i = 0; i < launch->facts->argument_count; i++) {
        uint32_t use = yoke_facts_argument(launch->facts, i)->use;
        unsigned place = link->places[i];
        if (!use || place >= parent->parameter_count || !parent->ownerships[place].is_touched)
            continue;
        if (!(shared >> place & 1))
            link->gain_ns +=
                (double)yoke_min(link->ownerships[place].extent, launch->bindings[i].size) / bytes_per_ns;
        shared |= UINT64_C(1) << place;
        link->passed |= (uint64_t)(use & YOKE_USE_READ && parent->ownerships[place].is_written) << place;
    }
    if (!shared || repeats(link, launch->facts))
        return;
    const char *reason = bar.own            ? bar.own
                         : parent->why_last ? parent->why_last
                                            : why_apart(link, command, shared);
    link->is_legal = !reason;
    yoke_report_unfused(&launch->history->kernel, reason);
}

struct yoke_link *yoke_link_create(struct yoke_link *parent, const struct yoke_command *command,
                                   const struct yoke_places *places, double bytes_per_ns) {
    const struct yoke_launch *launch = &command->launch;
    const struct yoke_ndrange *ndrange = yoke_ndrange_of(command);
    struct yoke_link *link = calloc(1, sizeof *link + places->count * sizeof *link->ownerships);
    if (!link)
        return NULL;
    static const struct yoke_link none;
    const struct yoke_link *before = parent ? parent : &none;
    *link = (struct yoke_link){.parent = parent,
                               .length = before->length + 1,
                               .is_legal = !parent,
                               .routine_serial = ndrange->routine->serial,
                               .variant = before->variant | ndrange->variant | YOKE_VARIANT_APART,
                               .approximates = before->approximates || launch->approximates,
                               .has_approximations = before->has_approximations ||
                                                     launch->facts->traits & YOKE_TRAIT_APPROXIMATES,
                               .record = *launch->block,
                               .passed = before->passed,
                               .gain_ns = before->gain_ns,
                               .parameter_count = places->count};
    memcpy(link->places, places->of, launch->facts->argument_count);
    if (parent)
        memcpy(link->ownerships, parent->ownerships, parent->parameter_count * sizeof *link->ownerships);
    if (!yoke_ownership_add(launch->facts, launch->block, places->of, link->ownerships, &link->stride)) {
        free(link);
        return NULL;
    }
    struct bar bar = bar_of(command, link->stride);
    link->why_last = bar.before ? bar.before : why_last(link, launch);
    if (parent)
        judge(link, command, bar, bytes_per_ns);
    return link;
}
