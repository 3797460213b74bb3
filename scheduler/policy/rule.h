/* The one rule for staying, moving and trying.
 *
 * The stores that launches use together, a working set, have a home: a member, or a cut. Every other choice
 * has credit, which is what staying has lately lost against it, and hope, which is the same by its hoped
 * prices. A choice is taken if its hope would pay for moving there, and its credit and the budget would pay
 * for the worst that is feared. One launch may also visit a choice, on the same terms but with neither, if
 * that would pay for bringing its results back. */
#pragma once

#include "scheduler/policy/estimate.h"

#include "core/base/settings.h"

/* The members follow these. RECUT is a split with new shares, and never a home. */
enum {
    YOKE_SPLIT,
    YOKE_RECUT,
    YOKE_STEALING,
    YOKE_FIRST_WHOLE,
    YOKE_CHOICE_COUNT = YOKE_FIRST_WHOLE + YOKE_MAX_MEMBERS
};

/* What a launch would cost by one choice. */
struct yoke_quote {
    bool is_open; /* If not, only `steady` is set: for running elsewhere, with the data at this home. */
    double now[YOKE_OUTLOOK_COUNT];
    double steady[YOKE_FEARED]; /* Each time, once the data has settled. */
    double back_ns;             /* For taking its results home. */
    double rest_ns, return_ns;  /* For bringing the rest of the working set, and for taking all of it home. */
};

/* What a launch adds to each choice's accounts. */
struct yoke_entry {
    float paid_ns;
    float gains[YOKE_CHOICE_COUNT][YOKE_FEARED];
    float floors[YOKE_CHOICE_COUNT]; /* A balance falls no lower: to what it would cost to come back. */
};

struct yoke_accounts {
    unsigned home;
    /* Hope, then credit. The home's credit is what has been paid for moves still to come. */
    double balances[YOKE_CHOICE_COUNT][YOKE_FEARED];
    double budget_ns;
    /* While the home is on trial. */
    bool is_trial;
    unsigned former_home;
    double return_ns;
};

struct yoke_ruling {
    unsigned choice;
    bool moves;        /* It has become the home. */
    bool is_trial;     /* The budget bears whatever it takes beyond its price, */
    double charged_ns; /* and gets up to this much back if it takes less. */
};

/* Due before yoke_judge, if there is a trial, when an iteration begins. It ends one that has nothing more to
 * show. */
void yoke_review_trial(struct yoke_accounts *accounts, const struct yoke_quote *quotes, bool is_measured);
/* Some quote is open. */
struct yoke_ruling yoke_judge(struct yoke_accounts *accounts, const struct yoke_quote *quotes, unsigned count,
                              struct yoke_entry *out_entry);
/* For that launch, and for each that repeats its decision. */
void yoke_post(struct yoke_accounts *accounts, const struct yoke_entry *entry, unsigned count);
/* Whether only fear keeps a launch from moving to the choice, or visiting it. */
bool yoke_has_hope(const struct yoke_accounts *accounts, const struct yoke_quote *quotes, unsigned choice,
                   unsigned rival);
