#include "scheduler/policy/policy.h"

#include <assert.h>
#include <math.h>

#include "core/base/arithmetic.h"
#include "scheduler/policy/constants.h"

/* One decision while it is made. */
struct weighing {
    struct yoke_case in;
    const struct yoke_workload *workload;
    struct yoke_simulator simulator;
    struct yoke_shares home;
    uint32_t thieves;            /* The members of a plan that steals. */
    struct yoke_shares stealing; /* Their own rows. */
    double simulated_ns[YOKE_CHOICE_COUNT];
};

static unsigned choice_count(const struct yoke_node_model *node) {
    return YOKE_FIRST_WHOLE + node->member_count;
}

static void renew(struct yoke_layout *layout) {
    static uint64_t serial;
    layout->serial = ++serial;
}

/* With nothing known, a launch belongs on a GPU. */
static void found(struct yoke_case in, uint32_t members) {
    uint32_t gpus = 0;
    for (unsigned i = 0; i < in.node->member_count; i++)
        gpus |= members & (uint32_t)in.node->members[i].is_gpu << i;
    in.layout->accounts.home = YOKE_FIRST_WHOLE + (unsigned)__builtin_ctz(gpus ? gpus : members);
    renew(in.layout);
}

static bool are_several(uint32_t members) {
    return members & (members - 1);
}

static struct yoke_shares shares_of(const struct yoke_layout *layout, unsigned choice) {
    struct yoke_shares whole = {0};
    if (choice < YOKE_FIRST_WHOLE)
        return choice == YOKE_SPLIT ? layout->cut : layout->balanced;
    whole.of[choice - YOKE_FIRST_WHOLE] = 1;
    return whole;
}

bool yoke_may_gain_by_splitting(struct yoke_case in, const struct yoke_workload *workload) {
    if (in.layout->serial &&
        (in.layout->accounts.home < YOKE_FIRST_WHOLE || in.layout->iterations.longest_ns > 4 * YOKE_PART_NS))
        return true;
    double moved = 0;
    for (unsigned i = 0; i < workload->store_count; i++)
        moved += workload->stores[i].is_mapped ? workload->stores[i].needed + workload->stores[i].written : 0;
    double least_ns = INFINITY;
    for (uint32_t left = workload->members; left; left &= left - 1) {
        struct yoke_model_key key = {yoke_size_class(&workload->effort),
                                     .member = (unsigned)__builtin_ctz(left)};
        const struct yoke_processor *processor = &in.node->members[key.member];
        least_ns =
            fmin(least_ns, yoke_expect_kernel(in.node, in.kernel, key).factor *
                                   yoke_guessed_ns(processor, &workload->effort, workload->effort.groups) +
                               (processor->node ? yoke_link_ns(in.node, processor->node, moved, 1) : 0));
    }
    return least_ns > YOKE_CHUNK_NS;
}

static double span_ns(const struct yoke_slope *slopes, uint32_t members, const struct yoke_shares *shares) {
    double ns = 0;
    for (; members; members &= members - 1) {
        unsigned member = (unsigned)__builtin_ctz(members);
        if (shares->of[member])
            ns = fmax(ns, slopes[member].fixed_ns +
                              slopes[member].whole_ns * shares->of[member] / YOKE_SHARE_STEPS);
    }
    return ns;
}

/* Adds the launch to the sums from which the working set's cut is made. Each kernel ends with its slowest
 * part, so the cut that evens out the sums may be worse than that of the longest kernel, which ends an
 * iteration. */
static void rebalance(struct weighing *weighing, bool ends_iteration) {
    struct yoke_layout *layout = weighing->in.layout;
    uint32_t sharers = weighing->workload->sharers;
    double launches = weighing->in.decision->repeats - weighing->in.decision->repeats_left + 1;
    struct yoke_slope slopes[YOKE_MAX_MEMBERS];
    for (uint32_t left = sharers; left; left &= left - 1) {
        unsigned member = (unsigned)__builtin_ctz(left);
        slopes[member] = yoke_slope_of(&weighing->simulator, member, false,
                                       (struct yoke_conditions){.outlook = YOKE_EXPECTED});
        layout->slopes[member].fixed_ns += launches * slopes[member].fixed_ns;
        layout->slopes[member].whole_ns += launches * slopes[member].whole_ns;
        layout->slopes[member].overhead_ns += launches * slopes[member].overhead_ns;
    }
    layout->lead_ns += launches * (span_ns(slopes, sharers, &layout->of_sums) -
                                   span_ns(slopes, sharers, &layout->of_longest));
    if (!sharers || (!ends_iteration && yoke_takers(&layout->balanced)))
        return;
    layout->of_sums = yoke_balance(layout->slopes, sharers);
    layout->of_longest = yoke_balance(slopes, sharers);
    layout->balanced = layout->lead_ns > YOKE_MARGIN * span_ns(layout->slopes, sharers, &layout->of_sums)
                           ? layout->of_longest
                           : layout->of_sums;
    if (layout->accounts.home != YOKE_SPLIT)
        layout->cut = layout->balanced;
    layout->lead_ns *= 1 - YOKE_TRUST_IN_LOWER;
    for (unsigned i = 0; i < weighing->in.node->member_count; i++)
        layout->slopes[i] = (struct yoke_slope){(1 - YOKE_TRUST_IN_LOWER) * layout->slopes[i].fixed_ns,
                                                (1 - YOKE_TRUST_IN_LOWER) * layout->slopes[i].whole_ns,
                                                (1 - YOKE_TRUST_IN_LOWER) * layout->slopes[i].overhead_ns};
}

/* As stealing would even them out. Each thief has a chunk at least, which is how an unknown one is probed. */
static struct yoke_shares stolen_shares(const struct weighing *weighing, uint32_t members,
                                        struct yoke_conditions conditions, double *out_longest_chunk_ns) {
    struct yoke_slope slopes[YOKE_MAX_MEMBERS];
    *out_longest_chunk_ns = 0;
    for (uint32_t left = members; left; left &= left - 1) {
        unsigned member = (unsigned)__builtin_ctz(left);
        slopes[member] = yoke_slope_of(&weighing->simulator, member, true, conditions);
        *out_longest_chunk_ns = fmax(*out_longest_chunk_ns, slopes[member].fixed_ns);
    }
    return yoke_balance(slopes, members);
}

static double simulate(struct weighing *weighing, unsigned choice, struct yoke_conditions conditions) {
    const struct yoke_layout *layout = weighing->in.layout;
    struct yoke_plan plan;
    if (choice != YOKE_STEALING) {
        struct yoke_shares shares = shares_of(layout, choice);
        yoke_plan_by_shares(&plan, weighing->workload->rows, &shares);
        return yoke_simulate(&weighing->simulator, &plan, NULL, conditions);
    }
    double best_ns = INFINITY;
    for (int is_now = 0; is_now <= conditions.is_now; is_now++) {
        double chunk_ns = 0;
        struct yoke_shares shares =
            stolen_shares(weighing, weighing->thieves,
                          (struct yoke_conditions){is_now, conditions.outlook, conditions.rivals}, &chunk_ns);
        yoke_plan_by_shares(&plan, weighing->workload->rows, &shares);
        plan.steals = true;
        double ns = fmax(yoke_simulate(&weighing->simulator, &plan, &layout->balanced, conditions), chunk_ns);
        if (ns < best_ns && conditions.is_now && conditions.outlook == YOKE_EXPECTED)
            weighing->stealing = shares;
        best_ns = fmin(best_ns, ns);
    }
    return best_ns;
}

static bool is_open(const struct weighing *weighing, unsigned choice) {
    const struct yoke_layout *layout = weighing->in.layout;
    if (choice >= YOKE_FIRST_WHOLE)
        return weighing->workload->members >> (choice - YOKE_FIRST_WHOLE) & 1;
    if (choice == YOKE_STEALING)
        return are_several(weighing->thieves);
    struct yoke_shares shares = shares_of(layout, choice);
    uint32_t takers = yoke_takers(&shares);
    return are_several(takers) && !(takers & ~weighing->workload->sharers) &&
           (choice == YOKE_SPLIT || layout->accounts.home == YOKE_SPLIT);
}

/* The bytes that others will want, if the launch leaves them with `choice`. */
static double results_of(const struct weighing *weighing, unsigned choice) {
    const struct yoke_workload *workload = weighing->workload;
    double bytes = 0;
    for (const struct yoke_store_load *store = workload->stores;
         store < workload->stores + workload->store_count; store++)
        if (choice < YOKE_FIRST_WHOLE ||
            store->user != weighing->in.node->members[choice - YOKE_FIRST_WHOLE].node)
            bytes += fmax(store->written - store->reads.rate * store->reads.bytes, 0);
    return bytes;
}

/* Parts get in each other's way in the host's memory, and while they start and end. */
static double exposure_of(const struct yoke_effort *effort, double steady_ns) {
    double memory_ns = effort->groups * effort->group_size * effort->bytes / YOKE_CORE_BYTES_PER_NS;
    return fmin((memory_ns + YOKE_CHUNKS_OF_PART * YOKE_DECISION_NS) / steady_ns, 1);
}

static bool are_alike(const struct yoke_node_model *node, unsigned choice, unsigned other_choice) {
    const struct yoke_processor *one = &node->members[choice - YOKE_FIRST_WHOLE];
    const struct yoke_processor *other = &node->members[other_choice - YOKE_FIRST_WHOLE];
    return one->is_gpu && other->is_gpu && one->operations_per_ns == other->operations_per_ns &&
           one->bytes_per_ns == other->bytes_per_ns;
}

/* The times of like GPUs differ only by noise, which is not worth a move or a trial. So the home's stand for
 * them all, or else the first one's. */
static unsigned timed_as(struct yoke_case in, unsigned choice) {
    unsigned home = in.layout->accounts.home;
    if (choice < YOKE_FIRST_WHOLE)
        return choice == YOKE_RECUT ? YOKE_SPLIT : choice;
    if (home >= YOKE_FIRST_WHOLE && are_alike(in.node, choice, home))
        return home;
    unsigned first = YOKE_FIRST_WHOLE;
    while (first < choice && !are_alike(in.node, choice, first))
        first++;
    return first;
}

static struct yoke_quote quote_open(struct weighing *weighing, unsigned choice) {
    const struct yoke_layout *layout = weighing->in.layout;
    bool is_home = choice == layout->accounts.home;
    uint32_t rivals = is_home ? 0 : yoke_takers(&weighing->home);
    unsigned timed = timed_as(weighing->in, choice);
    if (choice >= YOKE_FIRST_WHOLE && timed != choice) {
        rivals = 1U << (choice - YOKE_FIRST_WHOLE);
        weighing->simulator.runs[choice - YOKE_FIRST_WHOLE][false] =
            weighing->simulator.runs[timed - YOKE_FIRST_WHOLE][false];
    }
    double expected_ns = weighing->simulated_ns[choice] =
        simulate(weighing, choice, (struct yoke_conditions){false, YOKE_EXPECTED, rivals});
    struct yoke_forecast excess =
        yoke_forecast_iteration(&layout->iterations, timed, choice_count(weighing->in.node),
                                exposure_of(&weighing->workload->effort, expected_ns));
    struct yoke_quote quote = {.is_open = true};
    for (enum yoke_outlook outlook = 0; outlook < YOKE_OUTLOOK_COUNT; outlook++) {
        struct yoke_conditions conditions = {false, outlook, rivals};
        double steady_ns = outlook == YOKE_EXPECTED ? expected_ns : simulate(weighing, choice, conditions);
        conditions.is_now = true;
        double moves_ns = fmax(simulate(weighing, choice, conditions) - steady_ns, 0);
        double factor = excess.factors[timed != choice ? YOKE_EXPECTED : outlook];
        quote.now[outlook] = factor * steady_ns + moves_ns;
        if (outlook != YOKE_FEARED)
            quote.steady[outlook] = factor * steady_ns;
    }
    /* Launches that are queued hide a member's latency. */
    if (choice >= YOKE_FIRST_WHOLE && !excess.samples && timed == choice) {
        const struct yoke_processor *member = &weighing->in.node->members[choice - YOKE_FIRST_WHOLE];
        double hidden_ns = fmax(yoke_overhead_ns(member, &weighing->workload->effort) - member->least_ns, 0);
        quote.now[YOKE_HOPED] -= hidden_ns;
        quote.steady[YOKE_HOPED] -= hidden_ns;
    }
    struct yoke_shares shares = shares_of(layout, choice);
    const struct yoke_shares *taken =
        choice == YOKE_STEALING ? &weighing->stealing : &shares; /* This time. */
    const struct yoke_simulator *simulator = &weighing->simulator;
    quote.back_ns = is_home ? 0
                            : 2 * YOKE_PART_NS + yoke_moving_ns(simulator, taken, &weighing->home,
                                                                results_of(weighing, choice));
    quote.rest_ns = yoke_moving_ns(simulator, &weighing->home, &shares, weighing->workload->other_bytes);
    if (choice == YOKE_RECUT) {
        double reallocating_ns = yoke_reallocating_ns(simulator, &weighing->home);
        quote.back_ns += 2 * reallocating_ns;
        quote.rest_ns += reallocating_ns;
    }
    quote.return_ns =
        quote.rest_ns + yoke_moving_ns(simulator, taken, &weighing->home, results_of(weighing, YOKE_SPLIT));
    return quote;
}

/* The launch would run on the best member, and fetch and return what kernels change. */
static void quote_closed(const struct weighing *weighing, struct yoke_quote *quotes) {
    const struct yoke_workload *workload = weighing->workload;
    unsigned best = YOKE_FIRST_WHOLE + (unsigned)__builtin_ctz(workload->members);
    for (unsigned i = best; i < choice_count(weighing->in.node); i++)
        best = quotes[i].is_open && quotes[i].steady[YOKE_EXPECTED] < quotes[best].steady[YOKE_EXPECTED]
                   ? i
                   : best;
    double bytes = results_of(weighing, YOKE_SPLIT);
    for (unsigned i = 0; i < workload->store_count; i++)
        bytes += workload->stores[i].change_rate * workload->stores[i].needed;
    struct yoke_shares runner = shares_of(weighing->in.layout, best);
    for (unsigned i = 0; i < choice_count(weighing->in.node); i++) {
        if (quotes[i].is_open)
            continue;
        struct yoke_shares shares = shares_of(weighing->in.layout, i);
        quotes[i].steady[YOKE_HOPED] = quotes[i].steady[YOKE_EXPECTED] =
            quotes[best].steady[YOKE_EXPECTED] +
            (yoke_takers(&shares) ? yoke_moving_ns(&weighing->simulator, &shares, &runner, bytes) : 0);
    }
}

/* Iterations that were timed say nothing of those in which the host moves the data in another way. */
static void note_host_use(struct yoke_layout *layout, const struct yoke_workload *workload) {
    unsigned use = 0;
    for (unsigned i = 0; i < workload->store_count; i++) {
        const struct yoke_store_load *store = &workload->stores[i];
        if (store->writes.rate == 1)
            use |= store->is_mapped ? 1 : store->writes.is_queued ? 2 : 4;
    }
    for (unsigned i = 0; use != layout->host_use && i < YOKE_CHOICE_COUNT; i++)
        layout->iterations.estimates[i] = (struct yoke_estimate){0};
    layout->host_use = use;
}

static void write_plan(const struct weighing *weighing, unsigned choice, struct yoke_plan *out_plan) {
    struct yoke_shares shares =
        choice == YOKE_STEALING ? weighing->stealing : shares_of(weighing->in.layout, choice);
    uint64_t rows = weighing->workload->rows;
    for (uint32_t left = choice == YOKE_STEALING ? weighing->thieves : 0; left; left &= left - 1)
        shares.of[__builtin_ctz(left)] += (uint32_t)yoke_divide_up(YOKE_SHARE_STEPS, rows);
    yoke_plan_by_shares(out_plan, rows, &shares);
    out_plan->steals = choice == YOKE_STEALING && out_plan->part_count > 1;
    for (struct yoke_part *part = out_plan->parts;
         out_plan->steals && part < out_plan->parts + out_plan->part_count; part++) {
        struct yoke_slope slope = yoke_slope_of(&weighing->simulator, part->member, true,
                                                (struct yoke_conditions){.outlook = YOKE_EXPECTED});
        part->row_ns = (float)((slope.fixed_ns + slope.whole_ns) / (double)rows);
        double deviation = weighing->simulator.runs[part->member][true].deviation;
        part->first_chunk =
            (uint64_t)((double)yoke_length(part->own) * exp(-2 * YOKE_DEVIATIONS * deviation) / 2);
    }
}

/* A member that has hope but has never been timed, and whose trial would risk too much, gets one chunk. */
static bool probe(const struct weighing *weighing, const struct yoke_quote *quotes, struct yoke_plan *plan) {
    const struct yoke_workload *workload = weighing->workload;
    struct yoke_accounts *accounts = &weighing->in.layout->accounts;
    unsigned home = plan->parts[0].member;
    uint32_t unknown = workload->sharers & ~weighing->in.kernel->measured & ~(1U << home);
    for (; unknown && plan->part_count == 1 && workload->sharers >> home & 1; unknown &= unknown - 1) {
        unsigned member = (unsigned)__builtin_ctz(unknown);
        if (!yoke_has_hope(accounts, quotes, YOKE_FIRST_WHOLE + member, YOKE_FIRST_WHOLE + home) &&
            !(quotes[YOKE_SPLIT].is_open && weighing->in.layout->cut.of[member] &&
              yoke_has_hope(accounts, quotes, YOKE_SPLIT, YOKE_FIRST_WHOLE + home)))
            continue;
        struct yoke_conditions conditions = {true, YOKE_FEARED, 1U << home};
        struct yoke_slope slope = yoke_slope_of(&weighing->simulator, member, true, conditions);
        double home_ns = quotes[YOKE_FIRST_WHOLE + home].now[YOKE_EXPECTED];
        struct yoke_shares shares = {0};
        shares.of[member] =
            (uint32_t)fmax(YOKE_SHARE_STEPS * fmin(home_ns / slope.whole_ns, 1) / YOKE_CHUNKS_OF_PART,
                           ceil(YOKE_SHARE_STEPS / (double)workload->rows));
        shares.of[home] = YOKE_SHARE_STEPS - shares.of[member];
        struct yoke_plan probing;
        yoke_plan_by_shares(&probing, workload->rows, &shares);
        double loss_ns =
            yoke_simulate(&weighing->simulator, &probing, NULL, conditions) -
            weighing->simulated_ns[YOKE_FIRST_WHOLE + home] +
            yoke_moving_ns(&weighing->simulator, &shares, &weighing->home, results_of(weighing, YOKE_SPLIT));
        if (probing.part_count < 2 || loss_ns > accounts->budget_ns)
            continue;
        *plan = probing;
        return true;
    }
    return false;
}

static bool is_warm(const struct weighing *weighing, const struct yoke_plan *plan) {
    for (unsigned i = 0; i < plan->part_count; i++)
        if (weighing->simulator.runs[plan->parts[i].member][plan->part_count > 1].samples < 2)
            return false;
    return true;
}

/* Weighing takes tens of microseconds of the host's time. So a decision to stay is repeated: for
 * ever longer while it stays the same, and as far as the budget would have allowed a trial. A trial is
 * repeated too, or its iterations would time the weighing. */
static unsigned repeats_of(struct yoke_case in, bool is_trial, double steady_ns) {
    double least = YOKE_DECISION_NS / 4 / steady_ns;
    double most_ns = fmax(YOKE_DECISION_NS, fmin(in.layout->accounts.budget_ns, 4 * YOKE_DECISION_NS));
    return (unsigned)(is_trial ? least
                               : fmin(fmax(2 * in.decision->repeats + 1, least), most_ns / steady_ns));
}

static void record(const struct weighing *weighing, struct yoke_ruling ruling, const struct yoke_quote *quote,
                   const struct yoke_plan *plan) {
    struct yoke_decision *decision = weighing->in.decision;
    struct yoke_layout *layout = weighing->in.layout;
    unsigned choice = ruling.choice == YOKE_RECUT ? YOKE_SPLIT : ruling.choice;
    double steady_ns = quote->steady[YOKE_EXPECTED];
    double moves_ns = quote->now[YOKE_EXPECTED] - steady_ns;
    bool stays =
        plan->part_count == 1 && choice >= YOKE_FIRST_WHOLE && moves_ns < 1 && !ruling.moves &&
        (choice == layout->accounts.home || (!ruling.is_trial && decision->receipt.choice == choice));
    /* Some halos show only as moves: those of a kernel that works in place, or that cuts its buffers in
     * another way than the last. They are small, or come with every launch. */
    bool recurs = decision->layout_serial == layout->serial && decision->receipt.choice == YOKE_SPLIT &&
                  fabs(quote->now[YOKE_EXPECTED] - decision->receipt.now_ns) < moves_ns / 4;
    stays |= ruling.choice == YOKE_SPLIT && layout->accounts.home == YOKE_SPLIT && !ruling.moves &&
             !ruling.is_trial && !layout->host_use && (moves_ns < steady_ns / 4 || recurs);
    decision->repeats = decision->layout_serial == layout->serial ? decision->repeats : 0;
    decision->repeats = decision->repeats_left =
        stays ? repeats_of(weighing->in, ruling.is_trial, steady_ns) : 0;
    decision->layout_serial = layout->serial;
    double simulated_ns = weighing->simulated_ns[ruling.choice];
    bool is_prepaid = ruling.moves || decision->entry.paid_ns < (1 - YOKE_MARGIN) * quote->now[YOKE_EXPECTED];
    decision->receipt.choice = choice;
    decision->receipt.is_typical =
        !is_prepaid && (is_warm(weighing, plan) || simulated_ns < 4 * YOKE_PART_NS);
    decision->receipt.is_trial = ruling.is_trial;
    decision->receipt.charged_ns = (float)ruling.charged_ns;
    decision->receipt.simulated_ns = (float)(simulated_ns + moves_ns);
    decision->receipt.now_ns = (float)quote->now[YOKE_EXPECTED];
}

void yoke_decide(struct yoke_case in, const struct yoke_workload *workload, struct yoke_plan *out_plan,
                 struct yoke_quote *out_quotes) {
    assert(workload->members && !(workload->sharers & ~workload->members));
    struct yoke_layout *layout = in.layout;
    if (!layout->serial)
        found(in, workload->members);
    struct weighing weighing;
    weighing.in = in;
    weighing.workload = workload;
    yoke_simulator_init(&weighing.simulator, in.node, in.kernel, workload);
    bool ends_iteration = in.decision->receipt.ends_iteration =
        yoke_iterations_count(&layout->iterations, in.decision, in.decision->receipt.simulated_ns);
    if (ends_iteration)
        note_host_use(layout, workload);
    rebalance(&weighing, ends_iteration);
    weighing.home = shares_of(layout, layout->accounts.home);
    weighing.thieves = 0;
    if (workload->may_chunk && workload->sharers) {
        struct yoke_shares hoped = stolen_shares(
            &weighing, workload->sharers,
            (struct yoke_conditions){false, YOKE_HOPED, yoke_takers(&weighing.home)}, &(double){0});
        weighing.thieves = yoke_takers(&hoped);
    }
    unsigned count = choice_count(in.node);
    for (unsigned i = 0; i < count; i++)
        out_quotes[i] = is_open(&weighing, i) ? quote_open(&weighing, i) : (struct yoke_quote){0};
    quote_closed(&weighing, out_quotes);
    if (layout->accounts.is_trial && (ends_iteration || layout->accounts.budget_ns <= 0))
        yoke_review_trial(&layout->accounts, out_quotes,
                          yoke_has_been_timed(&layout->iterations, layout->accounts.home));
    struct yoke_ruling ruling = yoke_judge(&layout->accounts, out_quotes, count, &in.decision->entry);
    yoke_post(&layout->accounts, &in.decision->entry, count);
    write_plan(&weighing, ruling.choice, out_plan);
    if (!ruling.moves && !ruling.is_trial)
        ruling.is_trial = probe(&weighing, out_quotes, out_plan);
    if (ruling.moves) {
        renew(layout);
        layout->cut = layout->balanced;
    }
    record(&weighing, ruling, &out_quotes[ruling.choice], out_plan);
}

void yoke_presume_home(struct yoke_case in, const struct yoke_effort *effort, uint32_t members) {
    if (!in.layout->serial)
        found(in, members);
    unsigned home = in.layout->accounts.home;
    if (home < YOKE_FIRST_WHOLE || in.layout->accounts.is_trial)
        return;
    struct yoke_model_key key = {yoke_size_class(effort), .member = home - YOKE_FIRST_WHOLE};
    const struct yoke_processor *processor = &in.node->members[key.member];
    float ns =
        (float)(yoke_overhead_ns(processor, effort) + yoke_expect_kernel(in.node, in.kernel, key).factor *
                                                          yoke_guessed_ns(processor, effort, effort->groups));
    unsigned repeats = (unsigned)fmax(YOKE_DECISION_NS / 4 / ns, members == 1U << key.member);
    *in.decision = (struct yoke_decision){
        in.layout->serial, repeats, repeats, {home, .simulated_ns = ns, .now_ns = ns}, {.paid_ns = ns}};
    for (unsigned i = 0; i < choice_count(in.node); i++)
        in.decision->entry.floors[i] = -INFINITY;
}

static bool is_repeatable(struct yoke_case in) {
    const struct yoke_accounts *accounts = &in.layout->accounts;
    bool is_over = in.decision->receipt.is_trial && (!accounts->is_trial || accounts->budget_ns <= 0);
    return in.decision->repeats_left && in.decision->layout_serial == in.layout->serial && !is_over;
}

int yoke_repeatable_member(struct yoke_case in) {
    return is_repeatable(in) && in.decision->receipt.choice >= YOKE_FIRST_WHOLE
               ? (int)in.decision->receipt.choice - YOKE_FIRST_WHOLE
               : -1;
}

const struct yoke_shares *yoke_repeatable_cut(struct yoke_case in) {
    return is_repeatable(in) && in.decision->receipt.choice == YOKE_SPLIT ? &in.layout->cut : NULL;
}

void yoke_repeat_decision(struct yoke_case in) {
    assert(in.decision->repeats_left);
    in.decision->repeats_left--;
    in.layout->accounts.budget_ns -= in.decision->receipt.charged_ns;
    yoke_post(&in.layout->accounts, &in.decision->entry, choice_count(in.node));
    in.decision->receipt.ends_iteration =
        yoke_iterations_count(&in.layout->iterations, in.decision, in.decision->receipt.simulated_ns);
}

void yoke_settle(struct yoke_layout *layout, const struct yoke_receipt *receipt, double ns, double own_ns) {
    if (receipt->is_trial)
        layout->accounts.budget_ns -= fmax(own_ns - receipt->now_ns, -receipt->charged_ns);
    yoke_iterations_learn(&layout->iterations, receipt, ns);
}
