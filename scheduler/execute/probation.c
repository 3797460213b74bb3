#include "scheduler/execute/probation.h"

#include <stdlib.h>

#include "memory/snapshot.h"
#include "scheduler/plan/history.h"

struct yoke_probation {
    yoke_members unproven, accepted, refusers;
    yoke_members leaders;       /* Pieces on the host wait until these have accepted theirs. */
    struct yoke_bytes deferred; /* Pointers to those steps. */
    uint64_t failure_count;     /* The graph's, at the start. */
    bool is_planned;
    cl_int status; /* Of that. */
    unsigned snapshot_count;
    struct yoke_snapshot *snapshots[]; /* By use. */
};

static void end(struct yoke_launch *launch) {
    struct yoke_probation *probation = launch->probation;
    while (probation->snapshot_count)
        yoke_snapshot_destroy(probation->snapshots[--probation->snapshot_count]);
    yoke_bytes_finish(&probation->deferred);
    free(probation);
    launch->probation = NULL;
}

cl_int yoke_probation_begin(const struct yoke_placement *placement) {
    struct yoke_launch *launch = placement->launch;
    yoke_members unproven = yoke_members_of(&placement->plan) & ~(launch->history->proven & launch->loaded);
    if (!unproven)
        return CL_SUCCESS;
    struct yoke_probation *probation = launch->probation =
        calloc(1, sizeof *probation + placement->whole->use_count * sizeof(void *));
    if (!probation)
        return CL_OUT_OF_HOST_MEMORY;
    probation->unproven = unproven;
    /* A later chunk's inputs may have to wait for a piece on the host. */
    probation->leaders = placement->plan.parts[0].depth ? 0 : unproven & ~yoke_machine.on_host;
    probation->failure_count = yoke_graph_failure_count();
    YOKE_FOR_USES (use, placement->whole) {
        struct yoke_snapshot *snapshot = yoke_snapshot_create(yoke_store_of(launch, use));
        if (!snapshot) {
            end(launch);
            return CL_OUT_OF_HOST_MEMORY;
        }
        probation->snapshots[probation->snapshot_count++] = snapshot;
    }
    return CL_SUCCESS;
}

static yoke_members member_of(const struct yoke_step *step) {
    return 1U << ((const struct yoke_member *)step->subject)->index;
}

static void note_acceptance(const struct yoke_step *step) {
    struct yoke_launch *launch = (struct yoke_launch *)step->task;
    if (launch->probation)
        launch->probation->accepted |= member_of(step);
}

void yoke_probation_watch(struct yoke_launch *launch, struct yoke_step *step) {
    struct yoke_probation *probation = launch->probation;
    step->accepted = note_acceptance;
    step->piece.is_first = probation->unproven & member_of(step);
    if (!probation->leaders || !(member_of(step) & yoke_machine.on_host))
        return;
    yoke_bytes_append(&probation->deferred, (const void *)&step, sizeof(void *));
    if (!probation->deferred.failed)
        yoke_step_defer(step);
}

void yoke_probation_note_end(struct yoke_launch *launch, const struct yoke_step *step) {
    if (step->piece.is_refused)
        launch->probation->refusers |= member_of(step);
    else if (yoke_step_may_have_run(step))
        note_acceptance(step);
}

bool yoke_probation_is_pending(const struct yoke_launch *launch) {
    return launch->probation && launch->probation->is_planned;
}

static void resume_deferred(struct yoke_probation *probation, cl_int status) {
    for (size_t i = 0; i < probation->deferred.size / sizeof(void *); i++)
        yoke_step_resume(((struct yoke_step **)probation->deferred.data)[i], status);
    probation->deferred.size = 0;
}

bool yoke_pass_over(struct yoke_launch *launch, yoke_members refusers) {
    launch->members &= ~refusers;
    if (!launch->members)
        return false;
    launch->history->unloadable |= refusers;
    launch->workers = 0;
    return true;
}

/* No piece has run, and no step is left. */
static cl_int take_back(struct yoke_launch *launch) {
    const struct yoke_probation *probation = launch->probation;
    for (unsigned i = 0; i < probation->snapshot_count; i++)
        yoke_snapshot_restore(probation->snapshots[i]);
    if (!yoke_pass_over(launch, probation->refusers))
        return launch->task.status;
    yoke_task_forget_failure(&launch->task);
    return YOKE_PLAN_AGAIN;
}

cl_int yoke_probation_judge(struct yoke_launch *launch, cl_int status) {
    struct yoke_probation *probation = launch->probation;
    if (!probation->is_planned)
        probation->status = status;
    probation->is_planned = true;
    status = launch->task.status != CL_SUCCESS ? launch->task.status : probation->status;
    yoke_members awaited = probation->unproven & launch->workers & ~probation->accepted;
    if (status != CL_SUCCESS || !(awaited & probation->leaders))
        resume_deferred(probation, status);
    bool may_take_back = probation->refusers && !launch->has_run;
    if (launch->task.unfinished > 1 &&
        (status == CL_SUCCESS ? awaited : may_take_back && !probation->accepted))
        return YOKE_PLAN_LATER;
    launch->history->proven |= probation->accepted;
    /* A snapshot knows nothing of what other steps have failed to do since. */
    if (may_take_back && !probation->accepted && probation->failure_count == yoke_graph_failure_count())
        status = take_back(launch);
    else if (status != CL_SUCCESS && launch->workers)
        launch->has_run = true; /* For all that is known of its bytes. */
    end(launch);
    return status;
}
