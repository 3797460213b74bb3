#include "scheduler/placement.h"

#include <stdio.h>
#include <string.h>

#include "core/base/arithmetic.h"
#include "scheduler/cost.h"

/* A launch shorter than this is not worth the search for a split. */
#define SHORTEST_SPLIT_NS 100000.0
/* A split ends with its slowest part and waits for another thread: it has to win by a margin. */
#define SPLIT_HANDICAP 1.08
#define SPLIT_LATENCY_NS 20000.0
/* With fewer slabs than this, a dimension cannot be shared out evenly. */
enum { ENOUGH_SLABS = 16, MOST_SPLITS = 3 };

struct placing {
    const struct yoke_launch *launch;
    yoke_members members;
    struct yoke_shape *shape;
    const struct yoke_footprint *whole;
    bool lacked_memory;
};

/* Fills in the parts of `cut`. False, with an argument in `out_overlapping`, unless they write disjoint
 * bytes. */
static bool try_cut(struct placing *placing, const struct yoke_cut *cut, unsigned dimension,
                    struct yoke_placement *out_placement, uint32_t *out_overlapping) {
    out_placement->part_count = cut->part_count;
    for (unsigned i = 0; i < cut->part_count; i++) {
        struct yoke_box box = placing->whole->box;
        box.first[dimension] = cut->parts[i].first;
        box.count[dimension] = cut->parts[i].count;
        const struct yoke_footprint *footprint = yoke_footprint_of(placing->launch, placing->shape, &box);
        placing->lacked_memory |= !footprint;
        if (!footprint)
            return false;
        out_placement->parts[i] = (struct yoke_part){&yoke_machine.members[cut->parts[i].member], footprint};
        for (unsigned j = 0; j < i; j++)
            for (unsigned use = 0; use < footprint->use_count; use++)
                if (yoke_ranges_common_size(&footprint->uses[use].written,
                                            &out_placement->parts[j].footprint->uses[use].written)) {
                    *out_overlapping = footprint->uses[use].argument;
                    return false;
                }
    }
    return true;
}

static size_t fragments_of(const struct yoke_footprint *footprint) {
    size_t count = 0;
    for (unsigned i = 0; i < footprint->use_count; i++)
        count += footprint->uses[i].written.count;
    return count;
}

/* Halves the range in each dimension, and prefers the one whose halves write the fewest separate ranges. */
static void examine(struct placing *placing) {
    struct yoke_shape *shape = placing->shape;
    size_t best = SIZE_MAX;
    for (unsigned dimension = 3; !shape->is_examined && dimension--;) {
        uint64_t groups = placing->whole->box.count[dimension];
        struct yoke_cut halves = {2, {{0, 0, groups / 2}, {0, groups / 2, groups - groups / 2}}};
        struct yoke_placement trial;
        if (groups < 2 || !try_cut(placing, &halves, dimension, &trial, &shape->overlapping))
            continue;
        shape->cuttable |= 1U << dimension;
        size_t badness =
            fragments_of(trial.parts[0].footprint) + (groups < ENOUGH_SLABS ? SIZE_MAX / 2 / groups : 0);
        if (badness < best) {
            best = badness;
            shape->best_cut = dimension;
        }
    }
    shape->is_examined = true;
}

static const char *overlap_reason(const struct placing *placing, uint32_t argument,
                                  struct yoke_placement *placement) {
    const struct yoke_kernel_facts *facts = placing->launch->facts;
    const char *name = yoke_facts_text(facts, yoke_facts_argument(facts, argument)->name);
    snprintf(placement->reason, sizeof placement->reason,
             "its writes to argument %u%s%.40s%s are not provably disjoint", argument, name[0] ? " (" : "",
             name, name[0] ? ")" : "");
    return placement->reason;
}

/* What rules out a split whatever the footprints are, or NULL. */
static const char *obstacle(const struct placing *placing) {
    uint32_t traits = placing->launch->facts->traits;
    if (yoke_is_one_member(placing->launch->members))
        return "the device has one member";
    if (traits & YOKE_TRAIT_PRINTS)
        return "it calls printf";
    if (traits & YOKE_TRAIT_USES_VARIABLES)
        return "it uses program-scope variables";
    if (placing->launch->reached_count)
        return "it follows pointers in shared virtual memory";
    if (traits & YOKE_TRAIT_WRITES_IMAGES)
        return "it writes an image";
    if (traits & YOKE_TRAIT_GLOBAL_ATOMICS)
        return "it uses atomics on global memory";
    if (traits & YOKE_TRAIT_GLOBAL_VOLATILE)
        return "it accesses volatile global memory";
    if (traits & YOKE_TRAIT_LOCK_STEP)
        return "it relies on lock-step through volatile local memory";
    if (yoke_is_one_member(placing->members))
        return "only one member has room for its buffers";
    return yoke_product(placing->whole->box.count) == 1 ? "it has one work-group" : NULL;
}

/* Whether the launch can be split; if not, the placement says why. */
static bool may_split(struct placing *placing, struct yoke_placement *placement) {
    placement->why_whole = obstacle(placing);
    if (placement->why_whole)
        return false;
    examine(placing);
    if (!placing->shape->cuttable)
        placement->why_whole = overlap_reason(placing, placing->shape->overlapping, placement);
    return placing->shape->cuttable;
}

static void keep_whole(const struct placing *placing, unsigned member, struct yoke_placement *placement) {
    placement->part_count = 1;
    placement->parts[0] = (struct yoke_part){&yoke_machine.members[member], placing->whole};
}

/* The halves being disjoint does not make every cut so. */
static bool split(struct placing *placing, const struct yoke_cut *cut, unsigned dimension,
                  struct yoke_placement *placement) {
    uint32_t overlapping = 0;
    bool is_disjoint = try_cut(placing, cut, dimension, placement, &overlapping);
    if (!is_disjoint)
        placement->why_whole = overlap_reason(placing, overlapping, placement);
    else if (cut->part_count == 1)
        placement->why_whole = "the shares give every work-group to one member";
    return is_disjoint;
}

static bool split_by_shares(struct placing *placing, const struct yoke_shares *shares,
                            struct yoke_placement *placement) {
    unsigned dimension = placing->shape->best_cut;
    struct yoke_cut cut = yoke_cut_by_shares(placing->whole->box.count[dimension], shares);
    return split(placing, &cut, dimension, placement);
}

static void place_at_random(struct placing *placing, struct yoke_placement *placement) {
    static uint64_t draws;
    uint64_t random = yoke_machine.settings->seed * UINT32_MAX + yoke_random(&draws);
    if (may_split(placing, placement)) {
        unsigned dimension = yoke_pick_at_random(placing->shape->cuttable, &random);
        struct yoke_cut cut =
            yoke_cut_at_random(placing->whole->box.count[dimension], placing->members, &random);
        if (split(placing, &cut, dimension, placement))
            return;
    }
    keep_whole(placing, yoke_pick_at_random(placing->members, &random), placement);
}

static void place_by_shares(struct placing *placing, struct yoke_placement *placement) {
    struct yoke_shares shares = {0};
    unsigned largest = yoke_first_member(placing->members)->index;
    YOKE_FOR_MEMBERS (member, placing->members) {
        shares.of[member->index] = (uint32_t)yoke_machine.settings->shares[member->index];
        largest = shares.of[member->index] > shares.of[largest] ? member->index : largest;
    }
    shares.of[largest] += !shares.of[largest];
    if (!may_split(placing, placement) || !split_by_shares(placing, &shares, placement))
        keep_whole(placing, largest, placement);
}

static struct yoke_option cost_of_split(const struct placing *placing,
                                        const struct yoke_placement *placement) {
    struct yoke_option total = {0};
    double host_ns = 0;
    for (unsigned i = 0; i < placement->part_count; i++) {
        struct yoke_cost cost =
            yoke_cost_of(placing->launch, placement->parts[i].member, placement->parts[i].footprint, true);
        host_ns += cost.host_ns;
        total.run_ns = cost.run_ns > total.run_ns ? cost.run_ns : total.run_ns;
        total.move_ns += cost.move_ns;
    }
    total.run_ns = (total.run_ns + host_ns) * SPLIT_HANDICAP + SPLIT_LATENCY_NS;
    return total;
}

/* The ways to run a launch that the adaptive policy weighs: each member alone, then some splits. */
struct choices {
    unsigned count, whole_count;
    struct yoke_option options[YOKE_MAX_MEMBERS + MOST_SPLITS];
    unsigned members[YOKE_MAX_MEMBERS];
    struct yoke_cost alone[YOKE_MAX_MEMBERS]; /* By member. */
    struct yoke_shares splits[MOST_SPLITS];
};

static void offer_split(struct placing *placing, const struct yoke_shares *shares, struct choices *choices) {
    yoke_members sharers = 0;
    for (unsigned i = 0; i < yoke_machine.member_count; i++)
        sharers |= shares->of[i] ? 1U << i : 0;
    struct yoke_placement trial;
    if (yoke_is_one_member(sharers) || sharers & ~placing->members ||
        !split_by_shares(placing, shares, &trial) || trial.part_count < 2)
        return;
    struct yoke_history *history = placing->launch->history;
    struct yoke_option option = cost_of_split(placing, &trial);
    /* What a split still has to move when it is repeated, such as halos, any split will have to. */
    if (shares == &history->last_split)
        history->split_upkeep_ns = option.move_ns;
    option.run_ns += history->split_upkeep_ns;
    option.move_ns -= option.move_ns < history->split_upkeep_ns ? option.move_ns : history->split_upkeep_ns;
    choices->splits[choices->count - choices->whole_count] = *shares;
    choices->options[choices->count++] = option;
}

static void offer_splits(struct placing *placing, struct choices *choices) {
    double running[YOKE_MAX_MEMBERS] = {0};
    double moving_too[YOKE_MAX_MEMBERS] = {0};
    YOKE_FOR_MEMBERS (member, placing->members) {
        running[member->index] = choices->alone[member->index].run_ns;
        moving_too[member->index] = running[member->index] + choices->alone[member->index].move_ns;
    }
    struct yoke_shares balanced[] = {yoke_balance(running), yoke_balance(moving_too)};
    offer_split(placing, &placing->launch->history->last_split, choices);
    for (size_t i = 0; i < YOKE_COUNT(balanced); i++)
        offer_split(placing, &balanced[i], choices);
}

static void place_by_cost(struct placing *placing, struct yoke_placement *placement) {
    struct yoke_history *history = placing->launch->history;
    struct choices choices;
    choices.count = 0;
    bool is_long = true;
    YOKE_FOR_MEMBERS (member, placing->members) {
        struct yoke_cost alone = yoke_cost_of(placing->launch, member, placing->whole, false);
        is_long &= alone.run_ns + alone.move_ns >= SHORTEST_SPLIT_NS;
        choices.alone[member->index] = alone;
        choices.members[choices.count] = member->index;
        choices.options[choices.count++] = (struct yoke_option){alone.run_ns + alone.host_ns, alone.move_ns};
    }
    choices.whole_count = choices.count;
    bool may_share = yoke_machine.settings->policy == YOKE_POLICY_ADAPTIVE;
    placement->why_whole = obstacle(placing);
    if (may_share && is_long && may_split(placing, placement))
        offer_splits(placing, &choices);

    unsigned chosen = yoke_choose(choices.options, choices.count, &history->regret);
    if (chosen >= choices.whole_count) {
        history->last_split = choices.splits[chosen - choices.whole_count];
        split_by_shares(placing, &history->last_split, placement);
        return;
    }
    history->last_split = (struct yoke_shares){0};
    keep_whole(placing, choices.members[chosen], placement);
    if (!placement->why_whole)
        placement->why_whole = may_share ? "one member is expected to be faster" : "the policy is single";
}

/* Only a GPU runs a whole warp in step under any group shape. */
static yoke_members suitable(const struct yoke_launch *launch, yoke_members members) {
    yoke_members gpus = 0;
    YOKE_FOR_MEMBERS (member, members)
        gpus |= member->device->caps.type == CL_DEVICE_TYPE_GPU ? 1U << member->index : 0;
    return gpus && launch->facts->traits & YOKE_TRAIT_LOCK_STEP ? gpus : members;
}

cl_int yoke_place(const struct yoke_launch *launch, yoke_members members,
                  struct yoke_placement *out_placement) {
    struct placing placing = {
        .launch = launch, .members = suitable(launch, members), .shape = yoke_shape_of(launch)};
    struct yoke_box box = {0};
    memcpy(box.count, launch->block->group_count, sizeof box.count);
    placing.whole = placing.shape ? yoke_footprint_of(launch, placing.shape, &box) : NULL;
    if (!placing.whole)
        return CL_OUT_OF_HOST_MEMORY;

    enum yoke_policy policy = yoke_machine.settings->policy;
    if (yoke_is_one_member(placing.members)) {
        out_placement->why_whole = obstacle(&placing);
        keep_whole(&placing, yoke_first_member(placing.members)->index, out_placement);
    } else if (policy == YOKE_POLICY_RANDOM) {
        place_at_random(&placing, out_placement);
    } else if (policy == YOKE_POLICY_SPLIT) {
        place_by_shares(&placing, out_placement);
    } else {
        place_by_cost(&placing, out_placement);
    }
    return placing.lacked_memory ? CL_OUT_OF_HOST_MEMORY : CL_SUCCESS;
}
