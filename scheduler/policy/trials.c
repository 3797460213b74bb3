#include "scheduler/policy/trials.h"

#include <math.h>

#include "core/base/arithmetic.h"
#include "scheduler/model/cost.h"

/* What is not being measured is tried again after this long, and then each time the total has grown by a
 * factor. Where the program copies its data, a trial sends those copies to the wrong place, and has less to
 * gain. */
#define FIRST_TRIAL_NS 30000000.0
enum { TRIAL_GROWTH = 2, COPIED_TRIAL_GROWTH = 4 };
#define TRIAL_SHARE (1.0 / 64)

static bool strikes(struct yoke_trial_clock *clock, double growth) {
    bool is_due = clock->ns >= fmax(clock->due_ns, FIRST_TRIAL_NS);
    clock->due_ns = is_due ? growth * clock->ns : clock->due_ns;
    return is_due;
}

static yoke_members last_workers(const struct yoke_history *history) {
    return history->last_choice == YOKE_CHOICE_SPLIT  ? yoke_takers(&history->last_split)
           : history->last_choice < YOKE_CHOICE_SPLIT ? 1U << history->last_choice
                                                      : 0;
}

/* One stall, which the cache even keeps, would otherwise bar a member for good. So an idle one is taken to do
 * as well as a busy one of its kind; and a GPU as well as a CPU, though more warily, as that trial can be
 * dear. */
static void reset_outliers_now_and_then(const struct yoke_placement *placement) {
    const struct yoke_launch *launch = placement->launch;
    yoke_members workers = last_workers(launch->history);
    if (!workers || !strikes(&launch->history->weighed, TRIAL_GROWTH))
        return;
    double groups = (double)yoke_product(placement->whole->box.count);
    YOKE_FOR_MEMBERS (member, placement->members & ~workers) {
        bool is_gpu = yoke_machine.gpus >> member->index & 1;
        yoke_members alike = workers & (is_gpu ? yoke_machine.gpus : ~yoke_machine.gpus);
        bool is_cheap =
            alike || yoke_run_ns(launch, member, false, groups) < TRIAL_SHARE * launch->history->weighed.ns;
        if (alike || is_gpu)
            yoke_cost_reset_outlier(launch, member, yoke_first_member(alike ? alike : workers), is_cheap);
    }
    /* Nor is a split among CPUs barred for good by a time when they got in each other's way. */
    yoke_members cpus = placement->members & ~yoke_machine.gpus;
    if (!yoke_is_one_member(workers) || !(workers & cpus) || !(cpus & ~workers))
        return;
    launch->history->split_drag = 0;
    YOKE_FOR_MEMBERS (member, cpus)
        yoke_cost_put_sharing_on_trial(launch, member, yoke_first_member(workers));
}

/* Where the data lives on the host, the CPU is a close rival and is cheap to try. An option that once lost,
 * perhaps to page faults or before there was hot code, would otherwise never be measured again. */
static void try_cpus_now_and_then(struct yoke_placement *placement, bool is_mapped) {
    struct yoke_history *history = placement->launch->history;
    if (!strikes(&history->fed[is_mapped],
                 history->iterations.count && !is_mapped ? COPIED_TRIAL_GROWTH : TRIAL_GROWTH))
        return;
    bool would_self_schedule = history->last_ns >= YOKE_WORTH_SELF_SCHEDULING_NS && yoke_can_slice(placement);
    YOKE_FOR_MEMBERS (member, placement->members & ~yoke_machine.gpus) {
        if (history->last_choice != member->index)
            yoke_cost_put_on_trial(placement->launch, member, false, false);
        if (history->last_choice != YOKE_CHOICE_SPLIT || !history->last_split.of[member->index])
            yoke_cost_put_on_trial(placement->launch, member, true, would_self_schedule);
    }
    if (history->last_choice != YOKE_CHOICE_SPLIT) {
        history->split_drag = 0;
        yoke_links_forget_contention();
    }
}

void yoke_start_trials(struct yoke_placement *placement, bool is_mapped) {
    reset_outliers_now_and_then(placement);
    try_cpus_now_and_then(placement, is_mapped);
}
