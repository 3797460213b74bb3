/* Puts a price on each way to run a launch, and takes policy/choice.h's choice. */
#include "scheduler/policy/adaptive.h"

#include <math.h>

#include "core/base/arithmetic.h"
#include "scheduler/model/cost.h"
#include "scheduler/policy/choice.h"
#include "scheduler/policy/trials.h"

/* A launch shorter than this is not worth the search for a split, nor weighing anew every time. */
#define SHORTEST_SPLIT_NS 100000.0
/* Such a choice is repeated this often at first, and twice as often each time that it is made again. */
enum { FEWEST_REPEATS = 15, MOST_REPEATS = 255 };
/* A split ends with its slowest part and waits for another thread: it has to win by a margin. */
#define SPLIT_HANDICAP 1.04
#define SPLIT_LATENCY_NS 20000.0
/* It is an option if it takes this much of the best single member's time, in the long run or just this once.
 */
#define LASTING_GAIN 0.95
#define PASSING_GAIN 0.75
/* Parts that differ by less than this are not cut anew. */
#define BALANCED 0.97
/* Moves that a choice once needed may have been a passing thing, and are forgotten at this rate. */
#define FORGETTING 0.97F
#define DRAG_FORGETTING 0.99
/* While a choice is repeated they are averaged over up to this many launches. */
enum { LONGEST_MEMORY = 64, SHORTEST_DRAG_MEMORY = 4 };
/* Self-scheduling moves more data than a stable cut, so moves may take only this share of an irregular
 * launch. */
#define MOST_CHUNK_MOVES 0.25
#define FED_SHARE 0.25
enum { MOST_SPLITS = 4, SPLIT = YOKE_CHOICE_SPLIT };

/* Each member alone, then some splits. */
struct choices {
    unsigned count, whole_count;
    bool is_fed; /* The host's bytes would take a GPU's link at least FED_SHARE of the running time. */
    struct yoke_option options[YOKE_MAX_MEMBERS + MOST_SPLITS];
    struct yoke_option best_whole; /* Of each figure. */
    unsigned members[YOKE_MAX_MEMBERS];
    double now_alone[YOKE_MAX_MEMBERS],
        steady_alone[YOKE_MAX_MEMBERS]; /* By member, at its speed in a split. */
    struct yoke_shares splits[MOST_SPLITS];
    double foreseen_ns[MOST_SPLITS]; /* For the launch's own steps. */
};

/* The last split of any kernel: the kernels of one time step do best with one cut. */
static struct yoke_shares latest_split;

/* The launch that was placed last. */
static struct {
    const struct yoke_history *history; /* Only to compare. NULL unless it began an iteration. */
    uint64_t busy_ns;
} iteration_start;

/* What a choice still has to move when it is repeated, such as halos or another kernel's results, is part of
 * its steady cost. */
static double upkeep_of(struct yoke_history *history, unsigned choice, bool is_repeat,
                        double unexplained_ns) {
    if (is_repeat) {
        history->stay += history->stay < LONGEST_MEMORY;
        history->upkeep_ns[choice] +=
            ((float)unexplained_ns - history->upkeep_ns[choice]) / (float)history->stay;
    } else {
        history->upkeep_ns[choice] *= FORGETTING;
    }
    return history->upkeep_ns[choice];
}

static void offer_whole(struct yoke_placement *placement, const struct yoke_member *member,
                        struct choices *choices) {
    struct yoke_history *history = placement->launch->history;
    struct yoke_cost cost = yoke_cost_of(placement->launch, member, placement->whole,
                                         yoke_windowed_uses(placement, member), false);
    struct yoke_option option = {yoke_span_of(&cost.now, 1), yoke_span_of(&cost.steady, 1)};
    choices->is_fed |= cost.steady.in_ns + cost.steady.out_ns > FED_SHARE * cost.steady.run_ns &&
                       yoke_machine.gpus >> member->index & 1;
    choices->now_alone[member->index] = option.now_ns;
    double alone_ns = option.steady_ns;
    choices->steady_alone[member->index] = alone_ns;
    /* First launches also pay for page faults and cold caches; without some hope they would be the last. */
    unsigned samples = yoke_cost_samples(placement->launch, member, false);
    option.steady_ns -= samples == 1 || samples == 2 ? cost.steady.run_ns / 2 / samples : 0;

    double upkeep_ns =
        upkeep_of(history, member->index, history->last_choice == member->index, cost.unexplained_ns);
    /* A footprint that moves with each launch does not settle: the host would be fetching new bytes every
     * time. */
    bool never_settles =
        history->last_shape && history->last_shape != placement->shape && !member->node->device;
    option.steady_ns += never_settles ? fmax(upkeep_ns, cost.unexplained_ns) : upkeep_ns;
    choices->best_whole.now_ns = fmin(choices->best_whole.now_ns, option.now_ns);
    choices->best_whole.steady_ns =
        fmin(choices->best_whole.steady_ns, alone_ns + history->upkeep_ns[member->index]);
    choices->members[choices->count] = member->index;
    choices->options[choices->count++] = option;
}

/* The bytes go down, are merged, and will have to go up again. */
static double merging_ns(const struct yoke_placement *placement) {
    uint64_t bytes = 0;
    for (unsigned use = 0; use < placement->whole->use_count; use++)
        bytes += yoke_overlap_size(placement, use);
    double ns = 0;
    for (unsigned i = 0; bytes && i < placement->part_count; i++)
        ns += 2 * yoke_link_ns(placement->parts[i].member->node, bytes, YOKE_ALONE) +
              2 * yoke_link_ns(yoke_host_node(), bytes, YOKE_ALONE);
    return ns;
}

/* False if it is no split, or cannot be made. `out_part_ns` is by member. */
static bool offer_split(struct yoke_placement *placement, yoke_members sharers,
                        const struct yoke_shares *shares, struct choices *choices, double *out_part_ns) {
    yoke_members takers = yoke_takers(shares);
    if (yoke_is_one_member(takers) || takers & ~sharers || !yoke_split_by_shares(placement, shares) ||
        placement->part_count < 2)
        return false;
    struct yoke_demand now[YOKE_MAX_MEMBERS];
    struct yoke_demand steady[YOKE_MAX_MEMBERS];
    double unexplained_ns = 0;
    bool fetches = false; /* The launch itself will bring its results to the host. */
    YOKE_FOR_USES (use, placement->whole)
        fetches |=
            use->written.count && yoke_is_fetched(placement->launch, yoke_store_of(placement->launch, use));
    for (unsigned i = 0; i < placement->part_count; i++) {
        const struct yoke_member *member = placement->parts[i].member;
        struct yoke_cost cost = yoke_cost_of(placement->launch, member, placement->parts[i].footprint,
                                             yoke_windowed_uses(placement, member), true);
        now[i] = cost.now;
        steady[i] = cost.steady;
        unexplained_ns = fmax(unexplained_ns, cost.unexplained_ns);
        out_part_ns[member->index] = yoke_span_of(&cost.steady, 1);
    }
    struct yoke_history *history = placement->launch->history;
    double extra_ns = SPLIT_LATENCY_NS + merging_ns(placement);
    struct yoke_option option = {yoke_span_of(now, placement->part_count),
                                 yoke_span_of(steady, placement->part_count)};
    for (unsigned i = 0; i < placement->part_count && !fetches; i++)
        now[i].out_ns = now[i].out_core_ns = 0;
    double foreseen_ns = yoke_span_of(now, placement->part_count) * SPLIT_HANDICAP + extra_ns;
    extra_ns += history->split_drag * fmin(foreseen_ns, option.steady_ns);
    option.now_ns = option.now_ns * SPLIT_HANDICAP + extra_ns;
    option.steady_ns = option.steady_ns * SPLIT_HANDICAP + extra_ns +
                       upkeep_of(history, SPLIT, shares == &history->last_split, unexplained_ns);
    if (option.steady_ns < LASTING_GAIN * choices->best_whole.steady_ns ||
        option.now_ns < PASSING_GAIN * choices->best_whole.now_ns) {
        choices->splits[choices->count - choices->whole_count] = *shares;
        choices->foreseen_ns[choices->count - choices->whole_count] = foreseen_ns;
        choices->options[choices->count++] = option;
    }
    return true;
}

/* Whether even a perfect split, with no overheads, could be an option. */
static bool could_gain(const double *alone_ns, double best_ns) {
    double speed = 0;
    for (unsigned i = 0; i < yoke_machine.member_count; i++)
        speed += alone_ns[i] > 0 ? 1 / alone_ns[i] : 0;
    return SPLIT_HANDICAP / speed + SPLIT_LATENCY_NS < best_ns;
}

static bool is_balanced(const double *part_ns) {
    double shortest = INFINITY;
    double longest = 0;
    for (unsigned i = 0; i < yoke_machine.member_count; i++) {
        shortest = part_ns[i] > 0 ? fmin(shortest, part_ns[i]) : shortest;
        longest = fmax(longest, part_ns[i]);
    }
    return shortest > BALANCED * longest;
}

static void offer_splits(struct yoke_placement *placement, yoke_members sharers, struct choices *choices) {
    struct yoke_history *history = placement->launch->history;
    YOKE_FOR_MEMBERS (member, ~sharers)
        choices->now_alone[member->index] = choices->steady_alone[member->index] = 0;
    /* Contention changes the speed of a CPU, and that of a link. */
    YOKE_FOR_MEMBERS (member, choices->is_fed ? sharers : sharers & ~yoke_machine.gpus) {
        struct yoke_cost cost = yoke_cost_of(placement->launch, member, placement->whole,
                                             yoke_windowed_uses(placement, member), true);
        choices->now_alone[member->index] = yoke_span_of(&cost.now, 1);
        choices->steady_alone[member->index] = yoke_span_of(&cost.steady, 1);
    }
    bool is_lasting = could_gain(choices->steady_alone, LASTING_GAIN * choices->best_whole.steady_ns);
    double part_ns[YOKE_MAX_MEMBERS] = {0};
    double unused[YOKE_MAX_MEMBERS];
    history->split_drag *= history->last_choice == SPLIT ? 1 : DRAG_FORGETTING;
    if (could_gain(choices->now_alone, PASSING_GAIN * choices->best_whole.now_ns) &&
        history->last_choice != SPLIT) {
        struct yoke_shares shares = yoke_balance(choices->now_alone);
        offer_split(placement, sharers, &shares, choices, unused);
    }
    if (!is_lasting)
        return;
    const struct yoke_shares *known = history->last_choice == SPLIT ? &history->last_split : &latest_split;
    bool is_known = offer_split(placement, sharers, known, choices, part_ns);
    struct yoke_shares shares = yoke_balance(choices->steady_alone);
    bool has_newcomer = yoke_takers(&shares) & ~yoke_takers(known);
    if (is_known && !has_newcomer && is_balanced(part_ns))
        return;
    if (is_known) {
        struct yoke_shares evened = yoke_rebalance(known, part_ns);
        offer_split(placement, sharers, &evened, choices, unused);
    }
    offer_split(placement, sharers, &shares, choices, unused);
}

/* If its speed on some member is only a guess, or has proved hard to foresee and its bytes are cheap to move.
 */
static bool should_self_schedule(struct yoke_placement *placement, double now_ns, double alone_ns) {
    const struct yoke_launch *launch = placement->launch;
    bool is_unknown = false;
    double moving_ns = 0;
    for (unsigned i = 0; i < placement->part_count; i++) {
        const struct yoke_member *member = placement->parts[i].member;
        is_unknown |= !yoke_cost_samples(launch, member, true);
        double bytes = launch->bytes * (double)yoke_product(launch->block->global_size);
        moving_ns = fmax(moving_ns,
                         member->node->device ? yoke_link_ns(member->node, (uint64_t)bytes, YOKE_ALONE) : 0);
    }
    bool is_irregular = yoke_is_irregular(launch->history) && moving_ns < MOST_CHUNK_MOVES * now_ns;
    return ((is_unknown && alone_ns >= YOKE_WORTH_SELF_SCHEDULING_NS) ||
            (is_irregular && now_ns >= YOKE_WORTH_SELF_SCHEDULING_NS)) &&
           yoke_can_slice(placement);
}

/* Parts slow each other down in ways that no sum foresees: they share memory, caches and cores. */
static void learn_drag(struct yoke_task *task) {
    const struct yoke_launch *launch = (struct yoke_launch *)task;
    double drag =
        fmin(fmax((double)(task->last_ended - task->first_started) / launch->foreseen_ns - 1, 0), 1);
    struct yoke_history *history = launch->history;
    history->split_drag +=
        (drag - history->split_drag) / (double)yoke_max(history->stay / 2, SHORTEST_DRAG_MEMORY);
}

/* An iteration runs from one launch of a kernel to its next, with only the program's copies between them.
 * Returns whether this launch begins one. */
static bool time_iteration(const struct yoke_placement *placement, struct yoke_feeding feeding, bool is_fed) {
    struct yoke_history *history = placement->launch->history;
    bool begins = feeding.is_copied_each_time && is_fed && !history->running;
    uint64_t busy_ns = begins ? yoke_graph_busy_ns() : 0;
    if (history->last_shape != placement->shape || history->has_queued_iterations != feeding.is_queued)
        history->iterations = (struct yoke_iterations){0};
    else if (begins && iteration_start.history == history)
        yoke_iterations_note(&history->iterations, history->last_choice,
                             (double)(busy_ns - iteration_start.busy_ns));
    history->has_queued_iterations = feeding.is_queued;
    iteration_start.history = begins ? history : NULL;
    iteration_start.busy_ns = busy_ns;
    return begins;
}

static unsigned choice_of(const struct choices *choices, unsigned option) {
    return option < choices->whole_count ? choices->members[option] : SPLIT;
}

/* Splits keep their order, and the best of them has the measured price. */
static void correct_by_iterations(struct yoke_iterations *iterations, struct choices *choices) {
    double modelled_ns[YOKE_CHOICE_COUNT] = {0};
    for (unsigned i = 0; i < choices->count; i++) {
        double *ns = &modelled_ns[choice_of(choices, i)];
        *ns = *ns > 0 ? fmin(*ns, choices->options[i].steady_ns) : choices->options[i].steady_ns;
    }
    double correction_ns[YOKE_CHOICE_COUNT];
    yoke_iterations_correct(iterations, modelled_ns, correction_ns);
    for (unsigned i = 0; i < choices->count; i++) {
        struct yoke_option *option = &choices->options[i];
        double ns = correction_ns[choice_of(choices, i)];
        *option = (struct yoke_option){fmax(option->now_ns + ns, 0), option->steady_ns + ns};
    }
}

const struct yoke_member *yoke_last_choice(const struct yoke_placement *placement) {
    const struct yoke_history *history = placement->launch->history;
    bool holds = history->repeats_left && placement->members >> history->last_choice & 1 &&
                 history->last_class == yoke_size_class(placement->launch);
    return holds ? &yoke_machine.members[history->last_choice] : NULL;
}

void yoke_repeat_last_choice(struct yoke_placement *placement) {
    struct yoke_history *history = placement->launch->history;
    history->repeats_left--;
    history->regret += history->regret_per_repeat;
    upkeep_of(history, history->last_choice, true, 0);
    placement->why_whole = history->last_reason;
    yoke_keep_whole(placement, history->last_choice);
    iteration_start.history = NULL;
}

static bool lacks_bytes(const struct yoke_placement *placement, const struct yoke_member *member) {
    YOKE_FOR_USES (use, placement->whole)
        if (yoke_store_missing(yoke_store_of(placement->launch, use), member->node, &use->needed))
            return true;
    return false;
}

void yoke_place_by_cost(struct yoke_placement *placement) {
    const struct yoke_member *last = yoke_last_choice(placement);
    if (last && !lacks_bytes(placement, last)) {
        yoke_repeat_last_choice(placement);
        return;
    }
    /* No launch waits for a member's code while a GPU has its own. */
    yoke_members gpus = placement->members & yoke_machine.gpus;
    yoke_members ready =
        placement->members & (gpus & placement->launch->loaded ? placement->launch->loaded : ~0U);
    struct yoke_history *history = placement->launch->history;
    struct yoke_feeding feeding = yoke_feeding_of(placement->launch, placement->whole);
    yoke_start_trials(placement, feeding.is_mapped);
    struct choices choices = {.best_whole = {INFINITY, INFINITY}};
    /* With nothing known, a whole launch belongs on a GPU. */
    YOKE_FOR_MEMBERS (member, ready & (gpus && !history->is_measured ? gpus : ~0U))
        offer_whole(placement, member, &choices);
    choices.whole_count = choices.count;
    bool may_share = yoke_machine.settings->policy == YOKE_POLICY_ADAPTIVE;
    bool is_long = choices.best_whole.now_ns >= SHORTEST_SPLIT_NS;
    yoke_members sharers = yoke_sharers(placement) & ready;
    const char *why_whole = placement->why_whole;
    if (may_share && !why_whole && yoke_is_one_member(sharers))
        why_whole = "the other members' code was not ready";
    if (may_share && is_long && !why_whole)
        offer_splits(placement, sharers, &choices);
    if (time_iteration(placement, feeding, choices.is_fed))
        correct_by_iterations(&history->iterations, &choices);

    double regret = history->regret;
    unsigned chosen = yoke_choose(choices.options, choices.count, &history->regret);
    history->regret_per_repeat = fmax(history->regret - regret, 0);
    for (unsigned i = 0; is_long && i < choices.count; i++)
        yoke_log(YOKE_LOG_DEBUG, "%.200s on %s: %.0f us now, %.0f us in the long run%s",
                 yoke_facts_text(history->kernel.facts, history->kernel.facts->name),
                 i < choices.whole_count ? yoke_machine.members[choices.members[i]].name : "several",
                 choices.options[i].now_ns / 1e3, choices.options[i].steady_ns / 1e3,
                 i == chosen ? "; chosen" : "");

    history->last_ns = choices.options[chosen].steady_ns;
    history->weighed.ns += is_long ? history->last_ns : 0;
    history->fed[feeding.is_mapped].ns += is_long && choices.is_fed ? history->last_ns : 0;
    history->last_shape = placement->shape;
    history->last_class = yoke_size_class(placement->launch);
    history->repeats_left = 0;
    if (chosen >= choices.whole_count) {
        history->stay = history->last_choice == SPLIT ? history->stay : 0;
        history->last_choice = SPLIT;
        latest_split = history->last_split = choices.splits[chosen - choices.whole_count];
        yoke_split_by_shares(placement, &history->last_split);
        bool is_unsure =
            should_self_schedule(placement, choices.options[chosen].now_ns, choices.best_whole.now_ns);
        placement->passes_through =
            choices.options[chosen].now_ns >= YOKE_WORTH_SELF_SCHEDULING_NS && yoke_passes_through(placement);
        placement->is_dynamic = is_unsure || placement->passes_through;
        /* A first split is like later ones only if it has nothing more to move. */
        bool is_typical = history->stay || choices.is_fed;
        if (is_typical && (!is_unsure || placement->passes_through)) {
            placement->launch->foreseen_ns = choices.foreseen_ns[chosen - choices.whole_count];
            placement->launch->task.learn = learn_drag;
        } else if (is_unsure && !placement->passes_through) {
            yoke_cost_sum_chunks(placement->launch);
        }
        return;
    }
    bool is_settled =
        history->last_choice == choices.members[chosen] && !is_long &&
        yoke_cost_samples(placement->launch, &yoke_machine.members[history->last_choice], false);
    history->repeats =
        is_settled ? (unsigned)yoke_min(yoke_max(2 * history->repeats + 1, FEWEST_REPEATS), MOST_REPEATS) : 0;
    history->repeats_left = history->repeats;
    history->stay = history->last_choice == choices.members[chosen] ? history->stay : 0;
    history->last_choice = choices.members[chosen];
    yoke_keep_whole(placement, history->last_choice);
    if (!why_whole)
        why_whole = may_share ? "one member is expected to be faster" : "the policy is single";
    placement->why_whole = history->last_reason = why_whole;
}
