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

/* A step that owns `strips`, which it consumes. NULL if there is no memory. */
static struct yoke_step *create_with_strips(struct yoke_task *task, cl_int (*issue)(struct yoke_step *),
                                            struct yoke_bytes *strips) {
    struct yoke_step *step = strips->failed ? NULL : yoke_step_create(task, issue);
    if (step)
        step->data = *strips;
    else
        yoke_bytes_finish(strips);
    *strips = (struct yoke_bytes){0};
    return step;
}

/* Declares one side of the step's strips. Returns their size. */
static uint64_t touch_strips(struct yoke_step *step, const struct yoke_node *node, bool writes) {
    struct yoke_range hull = {UINT64_MAX, 0};
    uint64_t size = 0;
    const struct yoke_strip *strip = (const struct yoke_strip *)step->data.data;
    for (size_t left = step->data.size / sizeof *strip; left; left--, strip++) {
        uint64_t start = writes ? strip->to : strip->from;
        hull.begin = yoke_min(hull.begin, start);
        hull.end =
            yoke_max(hull.end, start + (strip->rows - 1) * (writes ? strip->to_pitch : strip->from_pitch) +
                                   strip->width);
        size += strip->width * strip->rows;
    }
    yoke_step_touches(step, node, hull, writes);
    return size;
}

static cl_int move(struct yoke_mover *base, struct yoke_node *to, struct yoke_node *from,
                   struct yoke_bytes *strips) {
    struct yoke_task_mover *mover = (struct yoke_task_mover *)base;
    struct yoke_step *step = create_with_strips(mover->task, issue_copy, strips);
    if (!step)
        return CL_OUT_OF_HOST_MEMORY;
    struct yoke_copy *copy = &step->copy;
    copy->strips = (const struct yoke_strip *)step->data.data;
    copy->strip_count = step->data.size / sizeof *copy->strips;
    copy->size = touch_strips(step, from, false);
    touch_strips(step, to, true);

    const struct yoke_node *far = to->device ? to : from;
    step->device = far->device;
    step->subject = far;
    step->is_timed = mover->is_timed;
    copy->direction = YOKE_WITHIN;
    if (to != from || !far->device)
        step->learn = learn_link;
    if (to != from) {
        copy->direction = to->device ? YOKE_UPLOAD : YOKE_DOWNLOAD;
        yoke_report_transfer(from, to, copy->size);
    }

    return yoke_step_commit(step);
}

struct yoke_task_mover yoke_mover_for(struct yoke_task *task, bool is_timed) {
    return (struct yoke_task_mover){.base.move = move, .task = task, .is_timed = is_timed};
}

cl_int yoke_plan_fill(struct yoke_task_mover *mover, struct yoke_node *node, struct yoke_bytes *strips,
                      struct yoke_slice pattern) {
    struct yoke_step *step = create_with_strips(mover->task, issue_fill, strips);
    if (!step)
        return CL_OUT_OF_HOST_MEMORY;
    struct yoke_fill *fill = &step->fill;
    fill->strips = (const struct yoke_strip *)step->data.data;
    fill->strip_count = step->data.size / sizeof *fill->strips;
    fill->size = touch_strips(step, node, true);
    fill->pattern_size = pattern.size;
    memcpy(fill->pattern, pattern.data, pattern.size);
    step->device = node->device;
    step->is_timed = mover->is_timed;
    return yoke_step_commit(step);
}

cl_int yoke_bring_to_host(struct yoke_task *task, struct yoke_store *store, const struct yoke_ranges *ranges,
                          bool keeps_content, bool writes) {
    uint64_t base = 0;
    struct yoke_task_mover mover = yoke_mover_for(task, false);
    cl_int status = yoke_store_address(store, yoke_host_node(), &base);
    if (status == CL_SUCCESS && keeps_content)
        status = yoke_store_gather(store, yoke_host_node(), ranges, &mover.base);
    return status == CL_SUCCESS && writes ? yoke_store_claim(store, yoke_host_node(), ranges) : status;
}

void yoke_step_touches_store(struct yoke_step *step, const struct yoke_store *store,
                             const struct yoke_node *node, struct yoke_range offsets, bool writes) {
    uint64_t base = store->replicas[node->index].address;
    yoke_step_touches(step, node, (struct yoke_range){base + offsets.begin, base + offsets.end}, writes);
}
