#include "scheduler/commands/policies.h"

#include <math.h>

#include "core/base/arithmetic.h"
#include "scheduler/commands/learning.h"
#include "scheduler/commands/workload.h"

/* One split in this many steals, if it can. */
enum { RANDOM_THEFT = 3 };

static const char faster_whole[] = "one member is expected to be faster";

void yoke_place_at_random(struct yoke_placement *placement) {
    static uint64_t draws;
    uint64_t random = yoke_machine.settings->seed * UINT32_MAX + yoke_random(&draws);
    struct yoke_plan *plan = &placement->plan;
    yoke_members sharers = yoke_sharers(placement);
    if (!placement->why_whole) {
        yoke_examine(placement);
        uint32_t axes = 0;
        for (unsigned d = 0; d < 3; d++)
            axes |= (uint32_t)(placement->whole->box.count[d] > 1) << d;
        plan->axis =
            sharers & placement->streamers ? placement->shape->best_cut : yoke_pick_at_random(axes, &random);
        yoke_plan_at_random(plan, placement->whole->box.count[plan->axis], sharers, &random);
        plan->steals = yoke_random(&random) % RANDOM_THEFT == 0 && plan->axis == placement->shape->best_cut &&
                       yoke_can_slice(placement);
        for (unsigned i = 0; i < plan->part_count; i++)
            plan->parts[i].row_ns = 1;
        if (yoke_adopt_plan(placement))
            return;
    }
    yoke_keep_whole(placement, yoke_pick_at_random(placement->members, &random));
}

void yoke_place_by_shares(struct yoke_placement *placement) {
    const uint64_t *given = yoke_machine.settings->shares;
    unsigned largest = yoke_first_member(placement->members)->index;
    YOKE_FOR_MEMBERS (member, placement->members)
        largest = given[member->index] > given[largest] ? member->index : largest;
    yoke_members sharers = yoke_sharers(placement);
    struct yoke_shares shares = {0};
    YOKE_FOR_MEMBERS (member, sharers)
        shares.of[member->index] = (uint32_t)given[member->index];
    shares.of[largest] += !shares.of[largest];
    if (!(sharers >> largest & 1) && !placement->why_whole)
        placement->why_whole = yoke_tie_of(placement->launch);
    if (!placement->why_whole) {
        yoke_examine(placement);
        placement->plan.axis = placement->shape->best_cut;
        yoke_plan_by_shares(&placement->plan, placement->whole->box.count[placement->plan.axis], &shares);
        if (yoke_adopt_plan(placement))
            return;
    }
    yoke_keep_whole(placement, largest);
}

static void log_quotes(const struct yoke_launch *launch, struct yoke_case in,
                       const struct yoke_quote *quotes) {
    static const char *const names[] = {"split", "a new cut", "stealing"};
    const struct yoke_accounts *accounts = &in.layout->accounts;
    for (unsigned i = 0; i < YOKE_FIRST_WHOLE + yoke_machine.member_count; i++) {
        const struct yoke_quote *quote = &quotes[i];
        if (quote->is_open)
            yoke_log(YOKE_LOG_DEBUG,
                     "%.200s, %s: %.0f us now (%.0f to %.0f), %.0f us in the long run, credit %.0f us%s%s",
                     yoke_facts_text(launch->facts, launch->facts->name),
                     i < YOKE_FIRST_WHOLE ? names[i] : yoke_machine.members[i - YOKE_FIRST_WHOLE].name,
                     quote->now[YOKE_EXPECTED] / 1e3, quote->now[YOKE_HOPED] / 1e3,
                     quote->now[YOKE_FEARED] / 1e3, quote->steady[YOKE_EXPECTED] / 1e3,
                     round(accounts->balances[i][YOKE_EXPECTED] / 1e3) + 0.0,
                     i == accounts->home ? "; home" : "",
                     i != launch->receipt.choice ? ""
                     : launch->receipt.is_trial  ? "; tried"
                                                 : "; chosen");
    }
}

static void take_receipt(struct yoke_launch *launch, struct yoke_case in) {
    launch->receipt = in.decision->receipt;
    launch->placed_at_ns = launch->receipt.is_trial ? yoke_graph_busy_ns() : 0;
}

static const char *why_not_shared(const struct yoke_placement *placement) {
    return placement->why_whole || yoke_machine.settings->policy != YOKE_POLICY_SINGLE
               ? placement->why_whole
               : "the policy is single";
}

/* A kernel's first weighing is its slowest, and a program may time no other launch. */
static bool needs_no_weighing(const struct yoke_launch *launch, struct yoke_case in, yoke_members ready) {
    if (!yoke_is_one_member(ready) || in.decision->layout_serial)
        return false;
    struct yoke_effort effort = yoke_effort_of(launch);
    yoke_presume_home(in, &effort, ready);
    return yoke_repeatable_member(in) == (int)yoke_first_member(ready)->index;
}

void yoke_place_by_price(struct yoke_placement *placement, struct yoke_case in) {
    static struct yoke_workload workload;
    struct yoke_launch *launch = placement->launch;
    struct yoke_size_knowledge *size = &yoke_knowledge_of(launch)->sizes[launch->size_class];
    /* No launch waits for a member's code while a GPU has its own. */
    yoke_members ready =
        placement->members & (placement->members & yoke_machine.gpus & launch->loaded ? launch->loaded : ~0U);
    yoke_members sharers = yoke_sharers(placement) & ready;
    const char *why_whole = why_not_shared(placement);
    if (!why_whole && yoke_is_one_member(sharers))
        why_whole = "the other members' code was not ready";
    if (needs_no_weighing(launch, in, ready)) {
        size->why_whole = why_whole;
        yoke_place_as_last(placement, in);
        return;
    }
    yoke_describe_whole(placement, ready, size->set->stores.bytes, &workload);
    if (!why_whole && yoke_may_gain_by_splitting(in, &workload))
        yoke_describe_parts(placement, sharers, &workload);
    yoke_note_peers(ready);
    struct yoke_quote quotes[YOKE_CHOICE_COUNT];
    struct yoke_plan *plan = &placement->plan;
    yoke_decide(in, &workload, plan, quotes);
    take_receipt(launch, in);
    log_quotes(launch, in, quotes);
    plan->axis = placement->shape->best_cut;
    if (plan->part_count == 1) {
        placement->why_whole = size->why_whole = why_whole ? why_whole : faster_whole;
        yoke_keep_whole(placement, plan->parts[0].member);
    } else if (!yoke_adopt_plan(placement)) {
        unsigned largest = 0;
        for (unsigned i = 1; i < plan->part_count; i++)
            largest = yoke_length(plan->parts[i].own) > yoke_length(plan->parts[largest].own) ? i : largest;
        yoke_keep_whole(placement, plan->parts[largest].member);
    }
}

const struct yoke_member *yoke_last_member(const struct yoke_placement *placement, struct yoke_case in) {
    int member = in.layout ? yoke_repeatable_member(in) : -1;
    return member >= 0 && placement->members >> member & 1 ? &yoke_machine.members[member] : NULL;
}

void yoke_place_as_last(struct yoke_placement *placement, struct yoke_case in) {
    struct yoke_launch *launch = placement->launch;
    const char **why_whole = &yoke_knowledge_of(launch)->sizes[launch->size_class].why_whole;
    if (!*why_whole) {
        yoke_sharers(placement);
        *why_whole = why_not_shared(placement) ? why_not_shared(placement) : faster_whole;
    }
    placement->why_whole = *why_whole;
    yoke_keep_whole(placement, (unsigned)yoke_repeatable_member(in));
    yoke_repeat_decision(in);
    take_receipt(launch, in);
}

bool yoke_split_as_last(struct yoke_placement *placement, struct yoke_case in) {
    const struct yoke_shares *cut = yoke_repeatable_cut(in);
    if (!cut || yoke_takers(cut) & ~(yoke_sharers(placement) & placement->launch->loaded))
        return false;
    yoke_examine(placement);
    struct yoke_plan *plan = &placement->plan;
    plan->axis = placement->shape->best_cut;
    yoke_plan_by_shares(plan, placement->whole->box.count[plan->axis], cut);
    if (plan->part_count == 1 || !yoke_adopt_plan(placement))
        return false;
    yoke_repeat_decision(in);
    take_receipt(placement->launch, in);
    return true;
}
