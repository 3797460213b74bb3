/* A member may refuse a kernel that it has not yet started: it gets no code, or finds no room for private
 * arrays. So until it has accepted a piece no later task is planned, and the launch can still be taken back
 * and placed elsewhere. Under the scheduler's lock. */
#pragma once

#include "scheduler/plan/placement.h"

/* From yoke_probation_judge: the stores are as they were, and the launch has fewer members. */
enum { YOKE_PLAN_AGAIN = YOKE_PLAN_LATER + 1 };

/* Gives the launch a probation if one of its parts needs that. Due before anything is planned. */
cl_int yoke_probation_begin(const struct yoke_placement *placement);
/* For each piece of a launch that has one, before the step is committed. */
void yoke_probation_watch(struct yoke_launch *launch, struct yoke_step *step);
/* For each that ends. */
void yoke_probation_note_end(struct yoke_launch *launch, const struct yoke_step *step);

/* Readies a launch of which nothing has run for the members that have not refused it. False if there are
 * none. */
bool yoke_pass_over(struct yoke_launch *launch, yoke_members refusers);

/* Whether all of the launch has been planned, so that only the verdict is left. */
bool yoke_probation_is_pending(const struct yoke_launch *launch);
/* Takes the outcome of that planning the first time. Returns what `plan` should, or YOKE_PLAN_AGAIN. */
cl_int yoke_probation_judge(struct yoke_launch *launch, cl_int status);
