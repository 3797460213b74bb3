#include "scheduler/execute/moves.h"

#include <string.h>

#include "core/base/arithmetic.h"
#include "scheduler/execute/preparation.h"
#include "scheduler/machine.h"
#include "scheduler/report/report.h"

enum { TURNS_PER_ROUND = 1 << 16 };
/* Up to this many runs of bytes, such as a chunk's two halos, are ordered one by one, and more by their hull.
 */
enum { MOST_RUNS_APART = 4 };

/* Of a pair of peers' long copies, these are timed. */
enum { FIRST_SAMPLES = 3, SAMPLING_PERIOD = 64 };

static uint64_t rounds;

void yoke_moves_next_round(void) {
    rounds++;
}

static cl_int issue_copy(struct yoke_step *step) {
    return step->device ? step->device->module->copy(step->device, &step->copy)
                        : yoke_copier_copy(&step->copy);
}

static cl_int issue_copy_aside(struct yoke_step *step) {
    return yoke_copier_copy_aside(&step->copy);
}

static cl_int issue_fill(struct yoke_step *step) {
    return step->device ? step->device->module->fill(step->device, &step->fill)
                        : yoke_copier_fill(&step->fill);
}

static cl_int issue_merging(struct yoke_step *step) {
    return step->device ? step->device->module->merge(step->device, &step->merging)
                        : yoke_copier_merge(&step->merging);
}

static void note_failure(struct yoke_step *step, cl_int status) {
    if (status == CL_SUCCESS || !step->replicated)
        return;
    /* An eviction may have taken the replica since. */
    uint64_t base = step->replicated->replicas[step->destination->index].address;
    for (size_t i = 0; base && i < step->copy.strip_count; i++) {
        const struct yoke_strip *strip = &step->copy.strips[i];
        yoke_store_retract(step->replicated, step->destination,
                           (struct yoke_runs){strip->to - base, strip->width, strip->rows, strip->to_pitch});
    }
}

static void touch_strips(struct yoke_step *step, const struct yoke_node *node, bool writes) {
    const struct yoke_strip *strips = step->copy.strips;
    const struct yoke_strip *end = strips + step->copy.strip_count;
    uint64_t runs = 0;
    for (const struct yoke_strip *strip = strips; strip < end && runs <= MOST_RUNS_APART; strip++)
        runs += strip->rows;
    if (runs > MOST_RUNS_APART) {
        yoke_step_touches(step, node, yoke_strips_hull(strips, step->copy.strip_count, writes), writes);
        return;
    }
    for (const struct yoke_strip *strip = strips; strip < end; strip++)
        for (uint64_t row = 0; row < strip->rows; row++) {
            uint64_t begin =
                writes ? strip->to + row * strip->to_pitch : strip->from + row * strip->from_pitch;
            yoke_step_touches(step, node, (struct yoke_range){begin, begin + strip->width}, writes);
        }
}

/* A step that writes `strips`, which it consumes, on `node`. It has yet to be put in order. NULL if there is
 * no memory. */
static struct yoke_step *create_with_strips(const struct yoke_task_mover *mover,
                                            cl_int (*issue)(struct yoke_step *), const struct yoke_node *node,
                                            struct yoke_bytes *strips) {
    struct yoke_step *step = strips->failed ? NULL : yoke_step_create(mover->task, issue);
    if (!step) {
        yoke_bytes_finish(strips);
        return NULL;
    }
    step->data = *strips;
    *strips = (struct yoke_bytes){0};
    struct yoke_copy *area = &step->copy;
    area->strips = (const struct yoke_strip *)step->data.data;
    area->strip_count = step->data.size / sizeof *area->strips;
    area->size = 0;
    for (size_t i = 0; i < area->strip_count; i++)
        area->size += area->strips[i].width * area->strips[i].rows;
    area->turn = rounds * TURNS_PER_ROUND + (uint64_t)(mover->position * (TURNS_PER_ROUND - 1));
    area->exchange = step->exchange = mover->base.is_exchanging ? mover->base.exchange : 0;
    step->has_siblings = mover->base.is_exchanging;
    area->is_non_temporal = mover->is_non_temporal || area->size >= YOKE_NON_TEMPORAL_SIZE;
    step->work.may_skip_times = !mover->task->is_profiled || !mover->is_timed;
    step->work.is_brief = area->size < YOKE_PIPELINE_PART;
    step->work.is_shared = mover->is_contended;
    step->is_timed = mover->is_timed;
    step->device = node->device;
    step->source = step->destination = node;
    step->quoted_verb = issue == issue_copy ? "\"copy\"" : issue == issue_fill ? "\"fill\"" : "\"merge\"";
    area->direction = YOKE_WITHIN;
    return step;
}

/* A download that is mostly latency holds up nothing by following the piece that it needs anyway. */
static bool would_wait_in_order(const struct yoke_step *step) {
    const struct yoke_copy *copy = &step->copy;
    const struct yoke_caps *caps = &step->device->caps;
    uint64_t writer = 0;
    if (copy->direction == YOKE_DOWNLOAD && (double)copy->size < caps->least_ns * caps->link_bytes_per_ns)
        writer =
            yoke_graph_last_writer(step->source, yoke_strips_hull(copy->strips, copy->strip_count, false));
    return yoke_graph_has_long_work(step->device, writer);
}

/* A short copy that is in order with the device's pieces saves two trips through the host. One that has
 * pieces to overlap would lose more. */
static void order(struct yoke_step *step) {
    struct yoke_device *device = step->device;
    bool suits = device && device->module->orders && device->module->orders(device, &step->copy);
    step->is_in_order = step->copy.is_in_order =
        suits && (step->copy.direction == YOKE_WITHIN ||
                  (!step->is_pipelined && !step->work.is_shared && !would_wait_in_order(step)));
    touch_strips(step, step->destination, true);
    if (step->is_timed)
        yoke_step_keep_lane(step);
}

/* A copy between peers that is timed has to run by itself. */
static bool is_sampled(const struct yoke_node *to, const struct yoke_node *from) {
    static unsigned counts[YOKE_MAX_NODES][YOKE_MAX_NODES];
    unsigned count = counts[to->index][from->index]++;
    return count < FIRST_SAMPLES || count % SAMPLING_PERIOD == 0;
}

static cl_int move_whole(const struct yoke_task_mover *mover, struct yoke_node *to, struct yoke_node *from,
                         struct yoke_bytes *strips) {
    struct yoke_step *step = create_with_strips(mover, issue_copy, to, strips);
    if (!step)
        return CL_OUT_OF_HOST_MEMORY;
    struct yoke_copy *copy = &step->copy;

    const struct yoke_node *far = to->device ? to : from;
    step->device = far->device;
    step->issue = !far->device && mover->is_aside ? issue_copy_aside : issue_copy;
    step->source = from;
    step->is_pipelined = mover->is_pipelined;
    step->work.is_shared &= !to->device || !from->device || mover->shares_cores;
    copy->direction = !to->device == !from->device ? YOKE_WITHIN : to->device ? YOKE_UPLOAD : YOKE_DOWNLOAD;
    if (!step->work.is_brief && copy->direction == YOKE_WITHIN && to != from)
        step->work.may_skip_times &= !is_sampled(to, from);
    order(step);
    touch_strips(step, from, false);
    step->replicated = mover->base.replicated;
    step->shows_link = (!to->device || !from->device) && !mover->is_crowded && !step->is_in_order;
    step->learn = note_failure;
    if (to != from) {
        mover->task->moved += copy->size;
        yoke_report_transfer(from, to, copy->size);
    }
    return yoke_step_commit(step);
}

/* A long copy is cut up if a launch may overlap it: each part then waits, and is waited for, by itself. */
static cl_int move(struct yoke_mover *base, struct yoke_node *to, struct yoke_node *from,
                   struct yoke_bytes *strips) {
    struct yoke_task_mover mover = *(struct yoke_task_mover *)base;
    struct yoke_strip whole =
        strips->size == sizeof whole ? *(struct yoke_strip *)strips->data : (struct yoke_strip){0};
    uint64_t parts = whole.rows == 1 && !mover.is_pipelined
                         ? yoke_min(whole.width / YOKE_PIPELINE_PART, YOKE_MOST_PIPELINE_PARTS)
                         : 0;
    if (parts < 2 || !to->device == !from->device ||
        !(to->device ? mover.is_queued
                     : yoke_graph_being_written(from, yoke_strips_hull(&whole, 1, false), true)))
        return move_whole(&mover, to, from, strips);
    yoke_bytes_finish(strips);
    mover.is_pipelined = true;
    mover.is_non_temporal |= whole.width >= YOKE_NON_TEMPORAL_SIZE;
    uint64_t part = yoke_round_up(yoke_divide_up(whole.width, parts), 4096);
    cl_int status = CL_SUCCESS;
    for (uint64_t at = 0; status == CL_SUCCESS && at < whole.width; at += part) {
        mover.position = (double)at / (double)whole.width;
        yoke_strips_add(strips, whole.to + at, whole.from + at, yoke_min(part, whole.width - at));
        status = move_whole(&mover, to, from, strips);
    }
    return status;
}

static cl_int fill(struct yoke_mover *mover, struct yoke_node *node, struct yoke_bytes *strips,
                   struct yoke_slice pattern) {
    return yoke_plan_fill((struct yoke_task_mover *)mover, node, strips, pattern);
}

static void pin(struct yoke_mover *mover, struct yoke_store *store, struct yoke_node *node) {
    yoke_plan_pinning(((struct yoke_task_mover *)mover)->task, store, node);
}

struct yoke_task_mover yoke_mover_for(struct yoke_task *task, bool is_timed) {
    return (struct yoke_task_mover){{move, fill, .pin = pin}, .task = task, .is_timed = is_timed};
}

cl_int yoke_plan_fill(struct yoke_task_mover *mover, struct yoke_node *node, struct yoke_bytes *strips,
                      struct yoke_slice pattern) {
    struct yoke_step *step = create_with_strips(mover, issue_fill, node, strips);
    if (!step)
        return CL_OUT_OF_HOST_MEMORY;
    order(step);
    step->replicated = mover->base.replicated;
    step->learn = note_failure;
    step->fill.pattern_size = pattern.size;
    memcpy(step->fill.pattern, pattern.data, pattern.size);
    return yoke_step_commit(step);
}

struct merger {
    struct yoke_task_mover mover;
    struct yoke_merging how;
};

static cl_int merge(struct yoke_mover *base, struct yoke_node *to, struct yoke_node *from,
                    struct yoke_bytes *strips) {
    const struct merger *merger = (struct merger *)base;
    struct yoke_step *step = create_with_strips(&merger->mover, issue_merging, to, strips);
    if (!step)
        return CL_OUT_OF_HOST_MEMORY;
    step->source = from;
    order(step);
    step->merging.twin_distance = merger->how.twin_distance;
    step->merging.merge = merger->how.merge;
    step->merging.width = merger->how.width;
    touch_strips(step, from, false);
    struct yoke_range ours = yoke_strips_hull(step->copy.strips, step->copy.strip_count, true);
    yoke_step_touches(
        step, to,
        (struct yoke_range){ours.begin + merger->how.twin_distance, ours.end + merger->how.twin_distance},
        false);
    if (to != from) {
        merger->mover.task->moved += step->copy.size;
        yoke_report_transfer(from, to, step->copy.size);
    }
    return yoke_step_commit(step);
}

cl_int yoke_plan_merging(struct yoke_task *task, struct yoke_node *to, uint64_t to_base,
                         struct yoke_node *from, uint64_t from_base, const struct yoke_region *ranges,
                         struct yoke_merging how) {
    struct merger merger = {{.base.move = merge, .task = task, .is_timed = true}, how};
    return yoke_move_region(&merger.mover.base, to, to_base, from, from_base, ranges);
}

cl_int yoke_check_bytes(struct yoke_task *task, struct yoke_store *store, const struct yoke_region *wanted) {
    struct yoke_task_mover mover = yoke_mover_for(task, false);
    return yoke_store_check(store, wanted, &mover.base);
}

cl_int yoke_bring_to_host(struct yoke_task *task, struct yoke_store *store, const struct yoke_region *ranges,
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
