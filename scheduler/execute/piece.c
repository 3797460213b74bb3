#include "scheduler/execute/piece.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/arithmetic.h"
#include "scheduler/constraint.h"
#include "scheduler/execute/probation.h"
#include "scheduler/execute/space.h"
#include "scheduler/plan/history.h"
#include "scheduler/plan/sweep.h"

/* Timing a piece costs a GPU several microseconds, so once a kernel is known its whole launches are sampled,
 * unless they are long.
 */
enum { SAMPLING_PERIOD = 16, BRIEF_SAMPLING_PERIOD = 256 };
#define LONG_NS 1000000.0
/* A piece shorter than this is mostly overhead. */
#define BRIEF_NS 50000.0

/* What a piece is to overwrite, and so claims on a node that does not have it. Its `data` lists them. */
struct displaced {
    struct yoke_store *store;
    struct yoke_range offsets;
};

static cl_int start(struct yoke_step *step) {
    struct yoke_launch *launch = (struct yoke_launch *)step->task;
    step->piece.kernel = NULL;
    cl_int status = launch->load(launch, step->subject, &step->piece);
    step->piece.is_refused = status != CL_SUCCESS;
    return status == CL_SUCCESS ? step->device->module->launch(step->device, &step->piece) : status;
}

/* A refusal may not last: the compiler may only have been killed. */
static cl_int issue(struct yoke_step *step) {
    if (step->piece.sweep)
        yoke_give_sweep((struct yoke_launch *)step->task, &step->piece);
    cl_int status = start(step);
    if (status == CL_SUCCESS || !step->piece.is_refused || step->device->is_lost)
        return status;
    free(yoke_take_reason());
    return start(step);
}

static bool go_elsewhere(struct yoke_task *task) {
    struct yoke_launch *launch = (struct yoke_launch *)task;
    return yoke_pass_over(launch, launch->workers);
}

/* It never started, so the bytes that it claimed are as they were, if they were there at all. */
static void keep_bytes(struct yoke_launch *launch, struct yoke_step *step) {
    step->spares_followers = step->piece.is_refused && !step->has_siblings && !step->data.size;
    if (step->spares_followers)
        launch->task.starts_over = go_elsewhere;
    if (step->piece.is_refused)
        launch->history->proven &= ~(1U << ((const struct yoke_member *)step->subject)->index);
    const struct displaced *displaced = (const struct displaced *)step->data.data;
    for (size_t i = 0; i < step->data.size / sizeof *displaced; i++)
        yoke_store_poison(displaced[i].store, displaced[i].offsets);
}

static void learn(struct yoke_step *step, cl_int status) {
    struct yoke_launch *launch = (struct yoke_launch *)step->task;
    const struct yoke_member *member = step->subject;
    struct yoke_history *history = launch->history;
    history->running--;
    history->running_ns = history->running ? history->running_ns - step->work.expected_ns : 0;
    if (step->in_flight)
        --*step->in_flight;
    /* One that has lacked memory may not know what it displaced. */
    launch->has_run |= yoke_step_may_have_run(step) || step->lacked_memory;
    if (launch->probation)
        yoke_probation_note_end(launch, step);
    else if (!yoke_step_may_have_run(step))
        keep_bytes(launch, step);
    if (status != CL_SUCCESS)
        return;
    yoke_report_time(&history->kernel, member, &step->piece);
    uint64_t ns = step->work.ended - step->work.started;
    uint64_t overhead_ns =
        yoke_machine.gpus >> member->index & 1 ? (uint64_t)member->device->caps.latency_ns : 0;
    atomic_store_explicit(&history->spent_ns[member->index],
                          yoke_history_spent_ns(history, member) + ns - yoke_min(ns, overhead_ns),
                          memory_order_relaxed);
}

static uint64_t base_of(const struct yoke_launch *launch, const struct yoke_chunk *chunk,
                        const struct yoke_store *store) {
    for (unsigned i = 0; chunk->part->windowed && i < chunk->footprint->use_count; i++)
        if (yoke_is_among(chunk->part->windowed, i) &&
            yoke_store_of(launch, &chunk->footprint->uses[i]) == store)
            return chunk->windows[i];
    return store->replicas[chunk->member->node->index].address;
}

static void write_block(const struct yoke_launch *launch, const struct yoke_chunk *chunk,
                        const struct yoke_box *box, struct yoke_launch_record *block) {
    for (unsigned d = 0; d < 3; d++) {
        block->first_group[d] = box->first[d];
        block->local_size[d] = yoke_min(block->enqueued_size[d],
                                        block->global_size[d] - box->first[d] * block->enqueued_size[d]);
    }
    block->print_buffer = launch->printed ? base_of(launch, chunk, launch->printed) : 0;
    for (uint32_t i = 0; i < launch->facts->argument_count; i++) {
        const struct yoke_binding *binding = &launch->bindings[i];
        if (!binding->store)
            continue;
        uint64_t address = base_of(launch, chunk, binding->store) + binding->offset;
        memcpy((char *)block + yoke_facts_argument(launch->facts, i)->offset, &address, sizeof address);
    }
}

static void choose_timing(const struct yoke_launch *launch, const struct yoke_chunk *chunk,
                          struct yoke_piece *piece) {
    const struct yoke_member *member = chunk->member;
    uint64_t serial = launch->history->piece_counts[member->index]++;
    if (launch->operations == 0)
        return;
    bool is_known = chunk->part->is_measured;
    double ns =
        member->device->caps.least_ns + chunk->part->group_ns * (double)yoke_product(piece->group_count);
    piece->work.expected_ns = (float)ns;
    launch->history->running_ns += ns;
    launch->history->latest_ns = (launch->workers ? launch->history->latest_ns : 0) + ns;
    piece->work.is_brief = is_known && ns < BRIEF_NS;
    bool is_free = member->device->caps.type == CL_DEVICE_TYPE_CPU ? !piece->work.is_brief : ns > LONG_NS;
    piece->work.may_skip_times = is_known && !is_free && !chunk->mover.shares_cores && !chunk->part->depth &&
                                 !launch->task.is_profiled && !chunk->part->is_new &&
                                 serial % (piece->work.is_brief ? BRIEF_SAMPLING_PERIOD : SAMPLING_PERIOD);
}

static cl_int touch(struct yoke_launch *launch, const struct yoke_chunk *chunk, struct yoke_step *step) {
    struct yoke_node *node = chunk->member->node;
    cl_int status = CL_SUCCESS;
    for (unsigned i = 0; i < chunk->footprint->use_count; i++) {
        const struct yoke_store_use *use = &chunk->footprint->uses[i];
        struct yoke_store *store = yoke_store_of(launch, use);
        uint64_t base = base_of(launch, chunk, store);
        struct yoke_range needed = yoke_region_hull(&use->needed);
        struct yoke_range written = yoke_region_hull(&use->written);
        if (needed.begin < written.begin || needed.end > written.end)
            yoke_step_touches(step, node, (struct yoke_range){base + needed.begin, base + needed.end}, false);
        yoke_step_touches(step, node, (struct yoke_range){base + written.begin, base + written.end}, true);
        if (status == CL_SUCCESS && !yoke_is_among(chunk->part->windowed, i))
            status = yoke_store_claim(store, node, &use->written);
    }
    yoke_step_keep_lane(step);
    if (launch->printed)
        yoke_step_touches_store(step, launch->printed, node, (struct yoke_range){0, launch->printed->size},
                                true);
    for (size_t i = 0; i < launch->reached_count; i++)
        yoke_step_touches_store(step, launch->reached[i], yoke_host_node(),
                                (struct yoke_range){0, launch->reached[i]->size}, true);
    if (launch->visit.space)
        yoke_step_visits(step, launch->visit.space);
    return status;
}

static void note_displaced(const struct yoke_launch *launch, const struct yoke_chunk *chunk,
                           struct yoke_step *step) {
    for (unsigned i = 0; i < chunk->footprint->use_count; i++) {
        const struct yoke_store_use *use = &chunk->footprint->uses[i];
        struct yoke_store *store = yoke_store_of(launch, use);
        unsigned node = yoke_is_among(chunk->part->windowed, i) ? 0 : chunk->member->node->index;
        if (use->written.count && yoke_region_common_size(&use->written, &store->replicas[node].valid) !=
                                      yoke_region_size(&use->written))
            yoke_bytes_append(&step->data, &(struct displaced){store, yoke_region_hull(&use->written)},
                              sizeof(struct displaced));
    }
}

static bool may_join(const struct yoke_launch *launch, const struct yoke_chunk *chunk) {
    return yoke_machine.settings->sequences != YOKE_SEQUENCES_OFF && !launch->task.is_profiled &&
           !launch->probation && !yoke_works_in_place(launch) && !chunk->part->windowed;
}

/* Its groups may run in any order, beside other launches', and touch only its bindings. */
static bool is_worth_sweeping(const struct yoke_launch *launch, const struct yoke_chunk *chunk,
                              const struct yoke_box *box) {
    const struct yoke_caps *caps = &chunk->member->device->caps;
    uint64_t least = yoke_machine.settings->sequences == YOKE_SEQUENCES_ALWAYS ? 0 : caps->cache_size;
    if (yoke_product(box->count) * yoke_product(launch->block->enqueued_size) * caps->cache_line_size <
            least ||
        caps->type != CL_DEVICE_TYPE_CPU || yoke_constraint_of(launch->facts->traits) ||
        !may_join(launch, chunk))
        return false;
    uint64_t bytes = 0;
    for (uint32_t i = 0; i < launch->facts->argument_count; i++) {
        if (yoke_is_stray(launch, i))
            return false;
        bytes += launch->bindings[i].size;
    }
    return bytes > least;
}

static cl_int plan_step(struct yoke_launch *launch, const struct yoke_chunk *chunk,
                        const struct yoke_box *box, bool has_siblings) {
    bool is_last = memcmp(box->first, chunk->footprint->box.first, sizeof box->first) == 0;
    size_t sweep_size = is_worth_sweeping(launch, chunk, box) ? yoke_sweep_size(launch->facts) : 0;
    struct yoke_step *step =
        yoke_step_create_with(&launch->task, issue, launch->facts->block_size + sweep_size);
    if (!step)
        return CL_OUT_OF_HOST_MEMORY;
    const struct yoke_member *member = chunk->member;
    step->learn = learn;
    step->in_flight = is_last ? chunk->in_flight : NULL;
    step->device = launch->engine ? launch->engine : member->device;
    step->subject = member;
    step->is_piece = step->is_in_order = step->is_timed = true;
    step->has_siblings = has_siblings;
    step->piece.is_merged = chunk->is_merged;
    step->work.is_shared = chunk->mover.shares_cores;
    launch->history->running++;
    if (step->in_flight)
        ++*step->in_flight;
    /* With nothing to move, its member holds all that there is of its bindings. */
    if (chunk->footprint != launch->shapes->bindings)
        note_displaced(launch, chunk, step);
    step->piece.block = memcpy(step->room, launch->block, launch->facts->block_size);
    step->piece.local_size = launch->local_size;
    step->piece.tenant = launch->tenant;
    step->piece.is_first = step->piece.is_refused = false;
    step->piece.joining = YOKE_BY_ITSELF;
    step->piece.may_join = may_join(launch, chunk);
    step->piece.sweep = sweep_size ? (struct yoke_sweep *)(step->room + launch->facts->block_size) : NULL;
    step->piece.shares_with_host = yoke_works_in_place(launch);
    step->piece.spares_core = chunk->mover.is_contended && launch->members & yoke_machine.gpus;
    memcpy(step->piece.group_count, box->count, sizeof step->piece.group_count);
    choose_timing(launch, chunk, &step->piece);
    launch->workers |= 1U << member->index;
    write_block(launch, chunk, box, step->piece.block);
    cl_int status = touch(launch, chunk, step);
    if (launch->probation)
        yoke_probation_watch(launch, step);
    cl_int committed = yoke_step_commit(step);
    return status == CL_SUCCESS ? committed : status;
}

/* Where groups do not divide the range, the smaller ones at each far edge are steps of their own. */
static cl_int plan_box(struct yoke_launch *launch, const struct yoke_chunk *chunk, const struct yoke_box *box,
                       bool has_siblings) {
    for (unsigned d = 0; d < 3; d++) {
        uint64_t end = box->first[d] + box->count[d];
        if (box->count[d] <= 1 || end * launch->block->enqueued_size[d] <= launch->block->global_size[d])
            continue;
        struct yoke_box edge = *box;
        struct yoke_box rest = *box;
        edge.first[d] = end - 1;
        edge.count[d] = 1;
        rest.count[d]--;
        cl_int status = plan_box(launch, chunk, &edge, true);
        return status == CL_SUCCESS ? plan_box(launch, chunk, &rest, true) : status;
    }
    return plan_step(launch, chunk, box, has_siblings);
}

cl_int yoke_plan_piece(struct yoke_launch *launch, const struct yoke_chunk *chunk) {
    yoke_report_groups(&launch->history->kernel, chunk->member, yoke_product(chunk->footprint->box.count));
    return plan_box(launch, chunk, &chunk->footprint->box, chunk->has_siblings);
}
