#include "scheduler/moves.h"

#include <string.h>

#include "core/base/arithmetic.h"
#include "core/base/clock.h"
#include "memory/crew.h"
#include "scheduler/cost.h"
#include "scheduler/report.h"

static cl_int issue_copy(struct yoke_step *step);

static void run_on_host(struct yoke_step *step) {
    step->work.started = yoke_now_ns();
    if (step->issue == issue_copy)
        yoke_crew_copy(&step->copy);
    else
        yoke_crew_fill(&step->fill);
    step->work.ended = yoke_now_ns();
    step->work.done(&step->work, CL_SUCCESS);
}

static void run_job(struct yoke_worker *worker, struct yoke_job *job) {
    (void)worker;
    run_on_host(YOKE_OWNER(job, struct yoke_step, work.job));
}

static cl_int issue_on_host(struct yoke_step *step, uint64_t size) {
    static struct yoke_worker worker = {.name = "yoke-host", .run = run_job};
    if (size < YOKE_CREW_THRESHOLD || !yoke_worker_post(&worker, &step->work.job))
        run_on_host(step);
    return CL_SUCCESS;
}

static cl_int issue_copy(struct yoke_step *step) {
    return step->device ? step->device->module->copy(step->device, &step->copy)
                        : issue_on_host(step, step->copy.size);
}

static cl_int issue_fill(struct yoke_step *step) {
    return step->device ? step->device->module->fill(step->device, &step->fill)
                        : issue_on_host(step, step->fill.size);
}

static void learn_link(struct yoke_step *step, cl_int status) {
    if (status == CL_SUCCESS)
        yoke_cost_learn_link(step->subject, step->copy.size, step->work.ended - step->work.started);
}

static void widen(struct yoke_range *hull, uint64_t start, uint64_t pitch, const struct yoke_strip *strip) {
    hull->begin = yoke_min(hull->begin, start);
    hull->end = yoke_max(hull->end, start + (strip->rows - 1) * pitch + strip->width);
}

static cl_int move(struct yoke_mover *base, struct yoke_node *to, struct yoke_node *from,
                   struct yoke_bytes *strips) {
    struct yoke_task_mover *mover = (struct yoke_task_mover *)base;
    struct yoke_step *step = strips->failed ? NULL : yoke_step_create(mover->task, issue_copy);
    if (!step) {
        yoke_bytes_finish(strips);
        return CL_OUT_OF_HOST_MEMORY;
    }
    step->data = *strips;
    *strips = (struct yoke_bytes){0};
    struct yoke_copy *copy = &step->copy;
    copy->strips = (const struct yoke_strip *)step->data.data;
    copy->strip_count = step->data.size / sizeof *copy->strips;
    copy->size = 0;
    struct yoke_range written = {UINT64_MAX, 0};
    struct yoke_range read = {UINT64_MAX, 0};
    for (const struct yoke_strip *strip = copy->strips; strip < copy->strips + copy->strip_count; strip++) {
        widen(&written, strip->to, strip->to_pitch, strip);
        widen(&read, strip->from, strip->from_pitch, strip);
        copy->size += strip->width * strip->rows;
    }

    const struct yoke_node *far = to->device ? to : from;
    step->device = far->device;
    step->subject = far;
    step->is_timed = mover->is_timed;
    copy->direction = YOKE_WITHIN;
    if (to != from) {
        copy->direction = to->device ? YOKE_UPLOAD : YOKE_DOWNLOAD;
        step->learn = learn_link;
        yoke_report_transfer(from, to, copy->size);
    }
    yoke_step_touches(step, from, read, false);
    yoke_step_touches(step, to, written, true);
    return yoke_step_commit(step);
}

struct yoke_task_mover yoke_mover_for(struct yoke_task *task, bool is_timed) {
    return (struct yoke_task_mover){.base.move = move, .task = task, .is_timed = is_timed};
}

cl_int yoke_plan_fill(struct yoke_task *task, struct yoke_node *node, const struct yoke_fill *fill,
                      bool is_timed) {
    struct yoke_step *step = yoke_step_create(task, issue_fill);
    if (!step)
        return CL_OUT_OF_HOST_MEMORY;
    struct yoke_work work = step->work;
    step->fill = *fill;
    step->work = work;
    step->device = node->device;
    step->is_timed = is_timed;
    yoke_step_touches(step, node, (struct yoke_range){fill->address, fill->address + fill->size}, true);
    return yoke_step_commit(step);
}

cl_int yoke_plan_host_access(struct yoke_task *task, struct yoke_range addresses, bool writes) {
    struct yoke_step *step = yoke_step_create(task, NULL);
    if (!step)
        return CL_OUT_OF_HOST_MEMORY;
    yoke_step_touches(step, yoke_host_node(), addresses, writes);
    return yoke_step_commit(step);
}
