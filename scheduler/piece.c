#include "scheduler/piece.h"

#include <string.h>

#include "core/base/arithmetic.h"
#include "scheduler/cost.h"
#include "scheduler/report.h"

/* Timing a piece costs a GPU several microseconds, so once a kernel is known its whole launches are sampled,
 * unless they are long.
 */
enum { ALWAYS_TIMED = 3, SAMPLING_PERIOD = 16, BRIEF_SAMPLING_PERIOD = 256 };
#define LONG_NS 1000000.0
/* A piece that takes this many times more or less than expected is a surprise. */
#define SURPRISING 1.3

static cl_int issue(struct yoke_step *step) {
    struct yoke_launch *launch = (struct yoke_launch *)step->task;
    cl_int status = launch->load(launch, step->subject, &step->piece);
    return status == CL_SUCCESS ? step->device->module->launch(step->device, &step->piece) : status;
}

static void learn(struct yoke_step *step, cl_int status) {
    struct yoke_launch *launch = (struct yoke_launch *)step->task;
    const struct yoke_member *member = step->subject;
    struct yoke_history *history = launch->history;
    history->running--;
    if (status != CL_SUCCESS)
        return;
    yoke_report_time(history, member, &step->work);
    uint64_t ns = step->work.ended - step->work.started;
    uint64_t overhead_ns =
        yoke_machine.gpus >> member->index & 1 ? (uint64_t)member->device->caps.latency_ns : 0;
    atomic_store_explicit(&history->spent_ns[member->index],
                          yoke_history_spent_ns(history, member) + ns - yoke_min(ns, overhead_ns),
                          memory_order_relaxed);
    bool is_typical =
        yoke_product(step->piece.block->local_size) == yoke_product(launch->block->enqueued_size);
    if (step->work.may_skip_times || launch->operations == 0 || (!is_typical && history->is_measured))
        return;
    double ratio = yoke_cost_learn_piece(launch, member, step->work.is_shared,
                                         (double)yoke_product(step->piece.group_count), ns);
    if (!step->work.is_brief)
        yoke_log(YOKE_LOG_DEBUG, "%.200s on %s: %llu work-groups took %.0f us, %.2f of what was expected",
                 yoke_facts_text(launch->facts, launch->facts->name), member->name,
                 (unsigned long long)yoke_product(step->piece.group_count), (double)ns / 1e3, ratio);
    /* Staying put has cost more than was foreseen. */
    if (history->regret > 0 && ratio > 1 && !step->work.is_shared)
        history->regret += (double)ns - (double)ns / ratio;
    if (step->work.is_shared)
        history->surprises = ratio > SURPRISING || ratio * SURPRISING < 1
                                 ? (unsigned)yoke_min(history->surprises + 2, 32)
                                 : history->surprises - (history->surprises > 0);
}

static void learn_dealt(struct yoke_step *step, cl_int status) {
    ((struct yoke_launch *)step->task)->running[((const struct yoke_member *)step->subject)->index]--;
    learn(step, status);
}

static uint64_t base_of(const struct yoke_launch *launch, const struct yoke_piece_request *request,
                        const struct yoke_store *store) {
    for (unsigned i = 0; request->windowed && i < request->footprint->use_count; i++)
        if (yoke_is_windowed(request->windowed, i) &&
            yoke_store_of(launch, &request->footprint->uses[i]) == store)
            return request->windows[i];
    return store->replicas[request->member->node->index].address;
}

static void write_block(const struct yoke_launch *launch, const struct yoke_piece_request *request,
                        const struct yoke_box *box, struct yoke_launch_record *block) {
    for (unsigned d = 0; d < 3; d++) {
        block->first_group[d] = box->first[d];
        block->local_size[d] = yoke_min(block->enqueued_size[d],
                                        block->global_size[d] - box->first[d] * block->enqueued_size[d]);
    }
    block->print_buffer = launch->printed ? base_of(launch, request, launch->printed) : 0;
    for (uint32_t i = 0; i < launch->facts->argument_count; i++) {
        const struct yoke_binding *binding = &launch->bindings[i];
        if (!binding->store)
            continue;
        uint64_t address = base_of(launch, request, binding->store) + binding->offset;
        memcpy((char *)block + yoke_facts_argument(launch->facts, i)->offset, &address, sizeof address);
    }
}

static void choose_timing(const struct yoke_launch *launch, const struct yoke_piece_request *request,
                          struct yoke_piece *piece) {
    const struct yoke_member *member = request->member;
    uint64_t serial = launch->history->piece_counts[member->index]++;
    if (launch->operations == 0)
        return;
    bool is_known = yoke_cost_samples(launch, member, request->is_shared) > 0;
    double ns = yoke_run_ns(launch, member, request->is_shared, (double)yoke_product(piece->group_count));
    piece->work.expected_ns = (float)ns;
    piece->work.is_brief = is_known && ns < YOKE_BRIEF_NS;
    bool is_free = member->device->caps.type == CL_DEVICE_TYPE_CPU ? !piece->work.is_brief : ns > LONG_NS;
    piece->work.may_skip_times = is_known && !is_free && !request->is_shared && !launch->task.is_profiled &&
                                 serial >= ALWAYS_TIMED &&
                                 serial % (piece->work.is_brief ? BRIEF_SAMPLING_PERIOD : SAMPLING_PERIOD);
}

static cl_int touch(struct yoke_launch *launch, const struct yoke_piece_request *request,
                    struct yoke_step *step) {
    struct yoke_node *node = request->member->node;
    cl_int status = CL_SUCCESS;
    for (unsigned i = 0; i < request->footprint->use_count; i++) {
        const struct yoke_store_use *use = &request->footprint->uses[i];
        struct yoke_store *store = yoke_store_of(launch, use);
        uint64_t base = base_of(launch, request, store);
        struct yoke_range needed = yoke_region_hull(&use->needed);
        struct yoke_range written = yoke_region_hull(&use->written);
        if (needed.begin < written.begin || needed.end > written.end)
            yoke_step_touches(step, node, (struct yoke_range){base + needed.begin, base + needed.end}, false);
        yoke_step_touches(step, node, (struct yoke_range){base + written.begin, base + written.end}, true);
        if (status == CL_SUCCESS && !yoke_is_windowed(request->windowed, i))
            status = yoke_store_claim(store, node, &use->written);
    }
    yoke_step_keep_lane(step);
    if (launch->printed)
        yoke_step_touches_store(step, launch->printed, node, (struct yoke_range){0, launch->printed->size},
                                true);
    for (size_t i = 0; i < launch->reached_count; i++)
        yoke_step_touches_store(step, launch->reached[i], yoke_host_node(),
                                (struct yoke_range){0, launch->reached[i]->size}, true);
    return status;
}

static cl_int plan_step(struct yoke_launch *launch, const struct yoke_piece_request *request,
                        const struct yoke_box *box, bool has_siblings) {
    struct yoke_step *step = yoke_step_create_with(&launch->task, issue, launch->facts->block_size);
    if (!step)
        return CL_OUT_OF_HOST_MEMORY;
    const struct yoke_member *member = request->member;
    step->learn = request->is_dealt ? learn_dealt : learn;
    step->device = launch->engine ? launch->engine : member->device;
    step->subject = member;
    step->is_piece = step->is_in_order = step->is_timed = true;
    step->has_siblings = has_siblings;
    step->work.is_shared = request->is_shared;
    launch->history->running++;
    launch->running[member->index] += request->is_dealt;
    launch->workers |= 1U << member->index;
    step->piece.block = memcpy(step->room, launch->block, launch->facts->block_size);
    step->piece.local_size = launch->local_size;
    step->piece.kernel = NULL;
    step->piece.mixes_forms = yoke_machine.settings->policy == YOKE_POLICY_RANDOM;
    step->piece.shares_with_host = launch->reached_count;
    step->piece.spares_core = request->is_shared && launch->members & yoke_machine.gpus;
    memcpy(step->piece.group_count, box->count, sizeof step->piece.group_count);
    choose_timing(launch, request, &step->piece);
    write_block(launch, request, box, step->piece.block);
    cl_int status = touch(launch, request, step);
    cl_int committed = yoke_step_commit(step);
    return status == CL_SUCCESS ? committed : status;
}

/* Where groups do not divide the range, the smaller ones at each far edge are steps of their own. */
static cl_int plan_box(struct yoke_launch *launch, const struct yoke_piece_request *request,
                       struct yoke_box box, unsigned dimension, bool has_siblings) {
    if (dimension == 3)
        return plan_step(launch, request, &box, has_siblings);
    uint64_t end = box.first[dimension] + box.count[dimension];
    if (end * launch->block->enqueued_size[dimension] > launch->block->global_size[dimension] &&
        box.count[dimension] > 1) {
        struct yoke_box edge = box;
        edge.first[dimension] = end - 1;
        edge.count[dimension] = 1;
        box.count[dimension]--;
        has_siblings = true;
        cl_int status = plan_box(launch, request, edge, dimension + 1, has_siblings);
        if (status != CL_SUCCESS)
            return status;
    }
    return plan_box(launch, request, box, dimension + 1, has_siblings);
}

cl_int yoke_plan_piece(struct yoke_launch *launch, const struct yoke_piece_request *request) {
    yoke_report_groups(launch->history, request->member, yoke_product(request->footprint->box.count));
    return plan_box(launch, request, request->footprint->box, 0, request->has_siblings);
}

cl_int yoke_plan_inputs(const struct yoke_launch *launch, const struct yoke_piece_request *request,
                        struct yoke_task_mover *mover) {
    struct yoke_node *node = request->member->node;
    cl_int status = CL_SUCCESS;
    for (unsigned i = 0; status == CL_SUCCESS && i < request->footprint->use_count; i++) {
        const struct yoke_store_use *use = &request->footprint->uses[i];
        bool is_windowed = yoke_is_windowed(request->windowed, i);
        status = yoke_store_gather(yoke_store_of(launch, use), is_windowed ? yoke_host_node() : node,
                                   &use->needed, &mover->base);
    }
    return status;
}

cl_int yoke_plan_outputs(const struct yoke_launch *launch, const struct yoke_piece_request *request,
                         struct yoke_task_mover *mover) {
    cl_int status = CL_SUCCESS;
    YOKE_FOR_USES (use, request->footprint) {
        struct yoke_store *store = yoke_store_of(launch, use);
        if (status == CL_SUCCESS && yoke_is_fetched(launch, store))
            status = yoke_store_gather(store, yoke_host_node(), &use->written, &mover->base);
    }
    return status;
}
