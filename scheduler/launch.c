#include "scheduler/launch.h"

#include <string.h>

#include "core/base/arithmetic.h"
#include "scheduler/cost.h"
#include "scheduler/moves.h"
#include "scheduler/placement.h"
#include "scheduler/report.h"
#include "scheduler/transfer.h"

/* Timing a piece costs a GPU several microseconds, so a kernel's whole launches are only sampled once it is
 * known. */
enum { SAMPLING_PERIOD = 8 };

static cl_int issue_piece(struct yoke_step *step) {
    struct yoke_launch *launch = (struct yoke_launch *)step->task;
    cl_int status = launch->load(launch, step->subject, &step->piece.kernel);
    return status == CL_SUCCESS ? step->device->module->launch(step->device, &step->piece) : status;
}

static void learn_piece(struct yoke_step *step, cl_int status) {
    const struct yoke_launch *launch = (struct yoke_launch *)step->task;
    double items =
        (double)yoke_product(step->piece.group_count) * (double)yoke_product(launch->block->local_size);
    launch->history->running--;
    bool is_typical = step->piece.block && yoke_product(step->piece.block->local_size) ==
                                               yoke_product(launch->block->enqueued_size);
    if (status == CL_SUCCESS && !step->work.may_skip_times && (is_typical || !launch->history->is_measured))
        yoke_cost_learn_piece(launch->history, step->subject, items, step->work.ended - step->work.started);
}

static cl_int allocate_on(const struct yoke_launch *launch, struct yoke_node *node) {
    uint64_t address = 0;
    cl_int status = launch->printed ? yoke_store_address(launch->printed, node, &address) : CL_SUCCESS;
    for (uint32_t i = 0; status == CL_SUCCESS && i < launch->facts->argument_count; i++)
        if (launch->bindings[i].store)
            status = yoke_store_address(launch->bindings[i].store, node, &address);
    for (size_t i = 0; status == CL_SUCCESS && i < launch->reached_count; i++)
        status = yoke_store_reach(launch->reached[i], node);
    return status;
}

/* A member that has no room for the buffers is passed over. */
static cl_int place_where_it_fits(const struct yoke_launch *launch, struct yoke_placement *placement) {
    for (yoke_members members = launch->members;;) {
        cl_int status = yoke_place(launch, members, placement);
        if (status != CL_SUCCESS)
            return status;
        const struct yoke_member *member = NULL;
        for (unsigned i = 0; status == CL_SUCCESS && i < placement->part_count; i++) {
            member = placement->parts[i].member;
            status = allocate_on(launch, member->node);
        }
        if (status == CL_SUCCESS)
            return status;
        members &= ~(1U << member->index);
        if (!members)
            return yoke_fail(status, "%s: no room for the buffers of the kernel %.200s", member->name,
                             yoke_facts_text(launch->facts, launch->facts->name));
    }
}

static struct yoke_store *store_of(const struct yoke_launch *launch, const struct yoke_store_use *use) {
    return launch->bindings[use->argument].store;
}

static void write_block(const struct yoke_launch *launch, const struct yoke_part *part,
                        const struct yoke_box *box, struct yoke_launch_record *block) {
    unsigned node = part->member->node->index;
    for (unsigned d = 0; d < 3; d++) {
        block->first_group[d] = box->first[d];
        block->local_size[d] = yoke_min(block->enqueued_size[d],
                                        block->global_size[d] - box->first[d] * block->enqueued_size[d]);
    }
    block->print_buffer = launch->printed ? launch->printed->replicas[node].address : 0;
    for (uint32_t i = 0; i < launch->facts->argument_count; i++) {
        const struct yoke_binding *binding = &launch->bindings[i];
        if (!binding->store)
            continue;
        uint64_t address = binding->store->replicas[node].address + binding->offset;
        memcpy((char *)block + yoke_facts_argument(launch->facts, i)->offset, &address, sizeof address);
    }
}

static cl_int plan_piece(struct yoke_launch *launch, const struct yoke_part *part, const struct yoke_box *box,
                         bool has_siblings) {
    struct yoke_step *step = yoke_step_create(&launch->task, issue_piece);
    if (!step)
        return CL_OUT_OF_HOST_MEMORY;
    step->learn = learn_piece;
    step->device = launch->engine ? launch->engine : part->member->device;
    step->subject = part->member;
    step->is_piece = step->is_timed = true;
    step->has_siblings = has_siblings;
    launch->history->running++;
    uint64_t serial = launch->history->piece_counts[part->member->index]++;
    bool is_sampled = !yoke_is_one_member(launch->members) &&
                      (has_siblings || serial < SAMPLING_PERIOD || serial % SAMPLING_PERIOD == 0);
    step->work.may_skip_times = !is_sampled && !launch->task.is_profiled;
    yoke_bytes_append(&step->data, launch->block, launch->facts->block_size);
    step->piece.block = (struct yoke_launch_record *)step->data.data;
    step->piece.local_size = launch->local_size;
    step->piece.shares_with_host = launch->reached_count;
    memcpy(step->piece.group_count, box->count, sizeof step->piece.group_count);
    if (step->piece.block)
        write_block(launch, part, box, step->piece.block);

    struct yoke_node *node = part->member->node;
    cl_int status = CL_SUCCESS;
    for (unsigned i = 0; i < part->footprint->use_count; i++) {
        const struct yoke_store_use *use = &part->footprint->uses[i];
        yoke_step_touches_store(step, store_of(launch, use), node, yoke_ranges_hull(&use->needed), false);
        yoke_step_touches_store(step, store_of(launch, use), node, yoke_ranges_hull(&use->written), true);
        if (status == CL_SUCCESS)
            status = yoke_store_claim(store_of(launch, use), node, &use->written);
    }
    if (launch->printed)
        yoke_step_touches_store(step, launch->printed, node, (struct yoke_range){0, launch->printed->size},
                                true);
    for (size_t i = 0; i < launch->reached_count; i++)
        yoke_step_touches_store(step, launch->reached[i], yoke_host_node(),
                                (struct yoke_range){0, launch->reached[i]->size}, true);
    cl_int committed = yoke_step_commit(step);
    return status == CL_SUCCESS ? committed : status;
}

/* Where groups do not divide the range, the smaller ones at each far edge are pieces of their own. */
static cl_int plan_part(struct yoke_launch *launch, const struct yoke_part *part, struct yoke_box box,
                        unsigned dimension, bool has_siblings) {
    if (dimension == 3)
        return plan_piece(launch, part, &box, has_siblings);
    uint64_t whole_groups = launch->block->global_size[dimension] / launch->block->enqueued_size[dimension];
    if (box.first[dimension] + box.count[dimension] > whole_groups && box.count[dimension] > 1) {
        struct yoke_box edge = box;
        edge.first[dimension] = whole_groups;
        edge.count[dimension] = 1;
        box.count[dimension]--;
        has_siblings = true;
        cl_int status = plan_part(launch, part, edge, dimension + 1, has_siblings);
        if (status != CL_SUCCESS)
            return status;
    }
    return plan_part(launch, part, box, dimension + 1, has_siblings);
}

static cl_int plan_inputs(struct yoke_launch *launch, const struct yoke_placement *placement) {
    struct yoke_task_mover mover = yoke_mover_for(&launch->task, false);
    cl_int status = CL_SUCCESS;
    for (unsigned use = 0; status == CL_SUCCESS && use < placement->parts[0].footprint->use_count; use++) {
        struct yoke_store *store = store_of(launch, &placement->parts[0].footprint->uses[use]);
        status = yoke_store_tidy(store, &mover.base);
        for (const struct yoke_part *part = placement->parts;
             status == CL_SUCCESS && part < placement->parts + placement->part_count; part++)
            status =
                yoke_store_gather(store, part->member->node, &part->footprint->uses[use].needed, &mover.base);
    }
    for (size_t i = 0; status == CL_SUCCESS && i < launch->reached_count; i++) {
        struct yoke_ranges whole = yoke_ranges_view(&(struct yoke_range){0, launch->reached[i]->size});
        status = yoke_bring_to_host(&launch->task, launch->reached[i], &whole, true, true);
    }
    return status;
}

/* Clears the print buffer where the kernel will run, or brings it home afterwards. */
static cl_int plan_printing(struct yoke_launch *launch, const struct yoke_member *member,
                            enum yoke_transfer_kind kind) {
    if (!launch->printed)
        return CL_SUCCESS;
    return yoke_transfer_plan_within(&launch->task,
                                     &(struct yoke_transfer){.kind = kind,
                                                             .members = 1U << member->index,
                                                             .to.store = launch->printed,
                                                             .region = {launch->printed->size, 1, 1},
                                                             .keeps_content = true,
                                                             .pattern_size = sizeof(uint64_t)});
}

static void update_habits(const struct yoke_launch *launch, const struct yoke_placement *placement) {
    const struct yoke_footprint *footprint = placement->parts[0].footprint;
    for (const struct yoke_store_use *use = footprint->uses; use < footprint->uses + footprint->use_count;
         use++) {
        struct yoke_habits *habits = &store_of(launch, use)->habits;
        habits->home = placement->part_count == 1 ? placement->parts[0].member->node : yoke_host_node();
        habits->host_wrote = 0;
        habits->host_read = use->written.count ? 0 : habits->host_read;
    }
}

cl_int yoke_launch_plan(struct yoke_task *task) {
    struct yoke_launch *launch = (struct yoke_launch *)task;
    if (!yoke_product(launch->block->group_count))
        return CL_SUCCESS;
    /* A queue of launches should not all be placed on a guess. */
    if (!yoke_is_one_member(launch->members) && !launch->history->is_measured && launch->history->running)
        return YOKE_PLAN_LATER;

    struct yoke_placement placement;
    cl_int status = place_where_it_fits(launch, &placement);
    if (status != CL_SUCCESS)
        return status;
    /* Every piece gets its inputs before any claims its outputs. */
    status = plan_inputs(launch, &placement);
    if (status == CL_SUCCESS)
        status = plan_printing(launch, placement.parts[0].member, YOKE_TRANSFER_FILL);
    for (unsigned i = 0; status == CL_SUCCESS && i < placement.part_count; i++)
        status = plan_part(launch, &placement.parts[i], placement.parts[i].footprint->box, 0,
                           placement.part_count > 1);
    if (status == CL_SUCCESS)
        status = plan_printing(launch, placement.parts[0].member, YOKE_TRANSFER_MAP);
    update_habits(launch, &placement);
    yoke_report_launch(launch->history, &placement);
    return status;
}
