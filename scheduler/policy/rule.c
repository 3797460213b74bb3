#include "scheduler/policy/rule.h"

#include <assert.h>
#include <math.h>

#include "scheduler/policy/constants.h"

/* A way to leave the choice that is taken by default. */
struct candidate {
    struct yoke_ruling ruling;
    double gain_ns;   /* Expected or, of a trial, hoped. */
    double charge_ns; /* To the budget. */
    double merit;
    bool is_affordable;
};

void yoke_review_trial(struct yoke_accounts *accounts, const struct yoke_quote *quotes, bool is_measured) {
    const double *steady = quotes[accounts->home].steady;
    double former_ns = quotes[accounts->former_home].steady[YOKE_EXPECTED];
    if (!is_measured && accounts->budget_ns > 0 && steady[YOKE_HOPED] < former_ns)
        return;
    accounts->is_trial = false;
    if (steady[YOKE_EXPECTED] < former_ns) {
        accounts->budget_ns += accounts->return_ns;
        return;
    }
    for (int outlook = 0; outlook < YOKE_FEARED; outlook++)
        accounts->balances[accounts->former_home][outlook] += accounts->return_ns;
}

static double unpaid_ns(const struct yoke_accounts *accounts, const struct yoke_quote *quotes,
                        unsigned choice) {
    double now_ns = quotes[choice].now[YOKE_EXPECTED];
    double moves_ns = fmax(now_ns - quotes[choice].steady[YOKE_EXPECTED], 0);
    return now_ns -
           (choice == accounts->home ? fmin(moves_ns, accounts->balances[choice][YOKE_EXPECTED]) : 0);
}

static unsigned default_choice(const struct yoke_accounts *accounts, const struct yoke_quote *quotes,
                               unsigned count, double *out_ns) {
    unsigned best = accounts->home;
    *out_ns = quotes[best].is_open ? unpaid_ns(accounts, quotes, best) : INFINITY;
    for (unsigned i = YOKE_FIRST_WHOLE; !quotes[accounts->home].is_open && i < count; i++)
        if (quotes[i].is_open && quotes[i].now[YOKE_EXPECTED] + quotes[i].back_ns < *out_ns) {
            best = i;
            *out_ns = quotes[i].now[YOKE_EXPECTED] + quotes[i].back_ns;
        }
    assert(quotes[best].is_open);
    return best;
}

static struct candidate consider(const struct yoke_accounts *accounts, const struct yoke_quote *quote,
                                 struct yoke_ruling ruling, double rival_ns) {
    double gains[YOKE_OUTLOOK_COUNT];
    for (int outlook = 0; outlook < YOKE_OUTLOOK_COUNT; outlook++) {
        double balance =
            accounts->balances[ruling.choice][outlook == YOKE_HOPED ? YOKE_HOPED : YOKE_EXPECTED];
        gains[outlook] =
            rival_ns - quote->now[outlook] + (ruling.moves ? balance - quote->rest_ns : -quote->back_ns);
    }
    double gain_ns = gains[ruling.is_trial ? YOKE_HOPED : YOKE_EXPECTED];
    double return_ns = ruling.is_trial && ruling.moves ? quote->return_ns : 0;
    /* An expected gain is worth a risk of its own size. */
    double stake_ns = fmax(accounts->budget_ns, 0) + fmax(gains[YOKE_EXPECTED], 0);
    double risk_ns = return_ns - gains[YOKE_FEARED];
    double margin_ns = YOKE_MARGIN * quote->steady[YOKE_EXPECTED];
    struct candidate candidate = {ruling, gain_ns, .is_affordable = risk_ns <= stake_ns};
    if (gain_ns > margin_ns && ruling.is_trial) {
        candidate.charge_ns = return_ns + fmax(-gains[YOKE_EXPECTED], 0);
        candidate.merit = gain_ns / fmax(risk_ns, margin_ns);
    } else if (gain_ns > margin_ns && candidate.is_affordable) {
        candidate.merit = gain_ns;
    }
    return candidate;
}

/* Of the moves and visits that beat `rival`, which costs so much, the best; or that. The budget is saved for
 * the trial that promises most for its risk. */
static struct candidate improve(const struct yoke_accounts *accounts, const struct yoke_quote *quotes,
                                unsigned count, struct candidate rival, double rival_ns, bool is_trial) {
    struct candidate best = {0};
    for (unsigned i = 0; i < 2 * count; i++) {
        struct yoke_ruling ruling = {i / 2, i % 2 == 0, is_trial, 0};
        if (!quotes[ruling.choice].is_open ||
            ruling.choice == (ruling.moves ? accounts->home : rival.ruling.choice) ||
            (is_trial && (ruling.choice == YOKE_RECUT || ruling.choice == rival.ruling.choice)))
            continue;
        struct candidate candidate = consider(accounts, &quotes[ruling.choice], ruling, rival_ns);
        best = candidate.merit > best.merit ? candidate : best;
    }
    return best.is_affordable ? best : rival;
}

/* From now on, balances are against the new home. */
static void move(struct yoke_accounts *accounts, const struct yoke_quote *quotes, unsigned count,
                 struct yoke_ruling ruling) {
    const struct yoke_quote *quote = &quotes[ruling.choice];
    double credit = fmax(accounts->balances[ruling.choice][YOKE_EXPECTED], 0);
    for (unsigned i = 0; i < count; i++)
        for (int outlook = 0; outlook < YOKE_FEARED; outlook++) {
            bool is_reset = i == accounts->home || i == ruling.choice || i == YOKE_RECUT;
            accounts->balances[i][outlook] = is_reset ? 0 : fmax(accounts->balances[i][outlook] - credit, 0);
        }
    accounts->is_trial = ruling.is_trial;
    accounts->former_home = accounts->home;
    accounts->return_ns = quote->return_ns;
    accounts->home = ruling.choice == YOKE_RECUT ? YOKE_SPLIT : ruling.choice;
    accounts->balances[accounts->home][YOKE_EXPECTED] = quote->rest_ns;
}

struct yoke_ruling yoke_judge(struct yoke_accounts *accounts, const struct yoke_quote *quotes, unsigned count,
                              struct yoke_entry *out_entry) {
    double ns = 0;
    struct candidate best = {
        .ruling = {default_choice(accounts, quotes, count, &ns), .is_trial = accounts->is_trial}};
    struct candidate better = improve(accounts, quotes, count, best, ns, false);
    /* A trial yields only to what beats all that it could show. */
    if (!accounts->is_trial ||
        quotes[better.ruling.choice].steady[YOKE_EXPECTED] < quotes[accounts->home].steady[YOKE_HOPED])
        best = better;
    if (!accounts->is_trial && !best.ruling.moves && accounts->budget_ns > 0)
        best = improve(accounts, quotes, count, best, ns - best.gain_ns, true);
    const struct yoke_quote *chosen = &quotes[best.ruling.choice];
    double paid_ns =
        best.ruling.moves ? chosen->steady[YOKE_EXPECTED] : unpaid_ns(accounts, quotes, best.ruling.choice);
    if (best.ruling.choice == accounts->home)
        accounts->balances[accounts->home][YOKE_EXPECTED] -= chosen->now[YOKE_EXPECTED] - paid_ns;
    if (accounts->is_trial && best.ruling.is_trial)
        best.charge_ns = paid_ns - quotes[accounts->former_home].steady[YOKE_EXPECTED];
    accounts->budget_ns -= fmax(best.charge_ns, 0);
    if (best.ruling.is_trial) /* The way back is still to be paid for. */
        best.ruling.charged_ns = fmax(best.charge_ns - (best.ruling.moves ? chosen->return_ns : 0), 0);
    if (best.ruling.moves)
        move(accounts, quotes, count, best.ruling);
    out_entry->paid_ns = (float)paid_ns;
    for (unsigned i = 0; i < count; i++) {
        /* Another way to split would move as much between the kernels. */
        bool is_akin = i < YOKE_FIRST_WHOLE && accounts->home < YOKE_FIRST_WHOLE;
        double lost_ns = is_akin ? fmin(paid_ns, quotes[accounts->home].steady[YOKE_EXPECTED]) : paid_ns;
        out_entry->floors[i] =
            i == accounts->home ? 0 : (float)fmin(-quotes[i].return_ns, accounts->balances[i][YOKE_HOPED]);
        /* A launch that has visited and moved nothing shows where the data really is. */
        if (i == best.ruling.choice && quotes[i].now[YOKE_EXPECTED] - quotes[i].steady[YOKE_EXPECTED] < 1)
            lost_ns = fmax(lost_ns, quotes[accounts->home].steady[YOKE_EXPECTED]);
        for (int outlook = 0; outlook < YOKE_FEARED; outlook++) {
            double gain_ns = (1 - YOKE_MARGIN) * lost_ns - quotes[i].steady[outlook];
            out_entry->gains[i][outlook] = (float)(i == accounts->home ? 0
                                                   : quotes[i].is_open ? gain_ns
                                                                       : fmin(gain_ns, 0));
        }
    }
    /* A launch that stays away only for its moves saves up for them, or it would do so for ever. */
    const struct yoke_quote *home = &quotes[accounts->home];
    if (home->is_open && best.ruling.choice != accounts->home && !best.ruling.is_trial)
        out_entry->gains[accounts->home][YOKE_EXPECTED] =
            (float)fmax((1 - YOKE_MARGIN) * paid_ns - home->steady[YOKE_EXPECTED], 0);
    return best.ruling;
}

void yoke_post(struct yoke_accounts *accounts, const struct yoke_entry *entry, unsigned count) {
    accounts->budget_ns += YOKE_TRIAL_SHARE * entry->paid_ns;
    for (unsigned i = 0; i < count; i++)
        for (int outlook = 0; outlook < YOKE_FEARED; outlook++) {
            double balance = accounts->balances[i][outlook] + entry->gains[i][outlook];
            accounts->balances[i][outlook] = balance > entry->floors[i] ? balance : entry->floors[i];
        }
}

bool yoke_has_hope(const struct yoke_accounts *accounts, const struct yoke_quote *quotes, unsigned choice,
                   unsigned rival) {
    const struct yoke_quote *quote = &quotes[choice];
    return quote->now[YOKE_HOPED] +
               fmin(quote->back_ns, quote->rest_ns - accounts->balances[choice][YOKE_HOPED]) <
           (1 - YOKE_MARGIN) * quotes[rival].now[YOKE_EXPECTED];
}
