#include "scheduler/commands/launch.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/arithmetic.h"
#include "scheduler/commands/learning.h"
#include "scheduler/commands/place.h"
#include "scheduler/execute/eviction.h"
#include "scheduler/execute/executor.h"
#include "scheduler/execute/moves.h"
#include "scheduler/execute/printing.h"
#include "scheduler/execute/probation.h"
#include "scheduler/execute/reservation.h"
#include "scheduler/execute/space.h"
#include "scheduler/footprint/footprint.h"

static cl_int load_only(struct yoke_step *step) {
    struct yoke_launch *launch = (struct yoke_launch *)step->task;
    step->piece.kernel = NULL;
    if (launch->load(launch, step->subject, &step->piece) != CL_SUCCESS)
        step->piece.kernel = NULL;
    step->work.done(&step->work, CL_SUCCESS);
    return CL_SUCCESS;
}

static void note_loading(struct yoke_step *step, cl_int status) {
    struct yoke_history *history = ((struct yoke_launch *)step->task)->history;
    yoke_members bit = 1U << ((const struct yoke_member *)step->subject)->index;
    history->tried |= bit;
    history->unloadable |= status == CL_SUCCESS && !step->piece.kernel ? bit : 0;
}

/* Before a member is first given a piece, and while others could still take its place, it has to show that it
 * has the code. */
static cl_int try_loading(const struct yoke_placement *placement, yoke_members *out_unloadable) {
    struct yoke_launch *launch = placement->launch;
    yoke_members chosen = yoke_is_one_member(placement->members) ? 0 : yoke_members_of(&placement->plan);
    /* One at a time, so that the last is left to fail with its own reason. */
    yoke_members unloadable = chosen & launch->history->unloadable;
    *out_unloadable = unloadable & -unloadable;
    chosen &= ~launch->history->tried & ~launch->loaded;
    if (!chosen || *out_unloadable)
        return CL_SUCCESS;
    struct yoke_step *step = yoke_step_create(&launch->task, load_only);
    if (!step)
        return CL_OUT_OF_HOST_MEMORY;
    step->subject = yoke_first_member(chosen);
    step->learn = note_loading;
    step->piece.block = NULL;
    cl_int status = yoke_step_commit(step);
    return status == CL_SUCCESS ? YOKE_PLAN_LATER : status;
}

static cl_int refuse(const struct yoke_launch *launch, cl_int refusal) {
    const char *trouble = refusal == CL_MEM_OBJECT_ALLOCATION_FAILURE ? "has room for the buffers of"
                          : refusal == CL_DEVICE_NOT_AVAILABLE        ? "is left to run"
                                                                      : "can reach the buffers of";
    cl_int status = refusal == CL_DEVICE_NOT_AVAILABLE ? CL_OUT_OF_RESOURCES : refusal;
    yoke_fail(status, "no member %s the kernel %.200s", trouble,
              yoke_facts_text(launch->facts, launch->facts->name));
    return status;
}

/* A member that has no room for the buffers streams them or, failing that, is passed over. So is one that is
 * lost, or cannot load the kernel. */
static cl_int place_where_it_fits(struct yoke_placement *placement, bool is_placed) {
    YOKE_FOR_MEMBERS (member, placement->members)
        placement->members &= ~((yoke_members)member->device->is_lost << member->index);
    if (!placement->members)
        return refuse(placement->launch, CL_DEVICE_NOT_AVAILABLE);
    for (cl_int refusal = CL_MEM_OBJECT_ALLOCATION_FAILURE;; is_placed = false) {
        cl_int status = is_placed ? CL_SUCCESS : yoke_place(placement);
        yoke_members unloadable = 0;
        if (status == CL_SUCCESS)
            status = placement->plan.part_count ? try_loading(placement, &unloadable)
                                                : refuse(placement->launch, refusal);
        if (status != CL_SUCCESS)
            return status;
        placement->members &= ~unloadable;
        if (unloadable)
            continue;
        const struct yoke_member *member = NULL;
        refusal = yoke_make_room(placement, &member);
        if (refusal == CL_SUCCESS || refusal == YOKE_PLAN_LATER)
            return refusal;
        yoke_members bit = 1U << member->index;
        if (refusal != CL_MEM_OBJECT_ALLOCATION_FAILURE || placement->streamers & bit)
            placement->members &= ~bit;
        placement->streamers |= bit;
    }
}

/* The host has rewritten the store in place, and many more launches will each want a little of it. One long
 * copy then takes less than their short ones, and they need no footprints. */
static bool is_worth_prefetching(const struct yoke_placement *placement, const struct yoke_store_use *use) {
    const struct yoke_store *store = yoke_store_of(placement->launch, use);
    const struct yoke_recurrence *writing = &store->access.writing;
    const struct yoke_device *device = yoke_part_member(placement, 0)->node->device;
    return store->access.is_mapped && writing->period > writing->since + 1 && device &&
           !placement->is_resident && placement->plan.part_count == 1 && !placement->plan.parts[0].windowed &&
           !store->poisoned.count && yoke_region_size(&use->needed) < store->size / 2 &&
           (writing->period - writing->since) * device->caps.latency_ns >
               (double)store->size / device->caps.link_bytes_per_ns;
}

static cl_int prepare(const struct yoke_placement *placement) {
    struct yoke_launch *launch = placement->launch;
    struct yoke_task_mover mover = yoke_mover_for(&launch->task, false);
    cl_int status = CL_SUCCESS;
    YOKE_FOR_USES (use, placement->whole) {
        struct yoke_store *store = yoke_store_of(launch, use);
        if (status == CL_SUCCESS && !placement->is_resident)
            status = yoke_check_bytes(&launch->task, store, &use->needed);
        if (status == CL_SUCCESS && !placement->is_resident)
            status = yoke_store_coalesce(store, &mover.base);
        if (status == CL_SUCCESS && is_worth_prefetching(placement, use)) {
            struct yoke_region whole = yoke_store_whole(store);
            status = yoke_store_gather(store, yoke_part_member(placement, 0)->node, &whole, &mover.base);
            store->has_spare_on_host = true;
        }
        if (status == CL_SUCCESS && placement->is_resident && store->unwritten.count)
            status =
                yoke_store_gather(store, yoke_part_member(placement, 0)->node, &use->needed, &mover.base);
    }
    for (size_t i = 0; status == CL_SUCCESS && i < launch->reached_count; i++) {
        struct yoke_region whole = yoke_store_whole(launch->reached[i]);
        status = yoke_check_bytes(&launch->task, launch->reached[i], &whole);
        if (status == CL_SUCCESS)
            status = yoke_bring_to_host(&launch->task, launch->reached[i], &whole, true, true);
    }
    if (status == CL_SUCCESS && launch->visit.space)
        status = yoke_space_settle(launch->visit.space, &launch->task);
    return status == CL_SUCCESS && launch->printed
               ? yoke_plan_print_start(launch, yoke_part_member(placement, 0))
               : status;
}

/* The program's next write goes to where its bytes were needed this time. */
static void expect_writes(const struct yoke_placement *placement, unsigned use, struct yoke_store *store) {
    const struct yoke_plan *plan = &placement->plan;
    store->access.is_spread = plan->part_count > 1;
    bool stays = store->access.is_spread || yoke_is_among(plan->parts[0].windowed, use);
    store->access.home = stays ? yoke_host_node() : yoke_part_member(placement, 0)->node;
    for (unsigned i = 0; store->access.is_spread && i < yoke_node_count(); i++)
        yoke_region_finish(&store->replicas[i].wanted);
    for (unsigned i = 0; store->access.is_spread && i < plan->part_count; i++) {
        unsigned node =
            yoke_is_among(plan->parts[i].windowed, use) ? 0 : yoke_part_member(placement, i)->node->index;
        yoke_region_unite(&store->replicas[node].wanted, &placement->footprints[i]->uses[use].needed);
    }
}

static cl_int conclude(const struct yoke_placement *placement, cl_int status) {
    struct yoke_launch *launch = placement->launch;
    if (status == CL_SUCCESS && launch->printed)
        status = yoke_plan_print_end(launch);
    for (unsigned i = 0; i < placement->whole->use_count; i++) {
        struct yoke_store *store = yoke_store_of(launch, &placement->whole->uses[i]);
        expect_writes(placement, i, store);
        yoke_access_note_launch(&store->access,
                                yoke_facts_argument(launch->facts, placement->whole->uses[i].argument)->use &
                                    YOKE_USE_READ,
                                placement->whole->uses[i].written.count);
        if (!store->access.is_spread && !store->has_been_mapped && !launch->receipt.is_trial)
            yoke_expect_new_stores_like(store);
    }
    yoke_knowledge_of(launch)->working = launch->workers;
    yoke_report_launch(launch->task.kernel, launch->workers, launch->task.moved,
                       placement->why_whole ? placement->why_whole : "one member took every work-group");
    yoke_moves_next_round();
    return status;
}

/* `execution` holds the placement from the first time that the rest has to wait. */
static cl_int go_on(struct yoke_placement *placement, bool is_placed, bool has_begun) {
    struct yoke_launch *launch = placement->launch;
    cl_int status = has_begun ? CL_SUCCESS : place_where_it_fits(placement, is_placed);
    if (status != CL_SUCCESS && status != YOKE_PLAN_LATER)
        return status;
    if ((status == YOKE_PLAN_LATER || yoke_takes_several_goes(&placement->plan)) && !launch->execution) {
        launch->execution = malloc(sizeof *launch->execution);
        if (!launch->execution)
            return CL_OUT_OF_HOST_MEMORY;
        launch->execution->placement = *placement;
        launch->execution->has_begun = false;
        placement = &launch->execution->placement;
    }
    if (status == YOKE_PLAN_LATER)
        return status;
    status = has_begun ? CL_SUCCESS : yoke_probation_begin(placement);
    if (status == CL_SUCCESS && !has_begun)
        status = prepare(placement);
    if (status == CL_SUCCESS)
        status = yoke_execute(placement);
    return status == YOKE_PLAN_LATER ? status : conclude(placement, status);
}

static void poison(struct yoke_task *task) {
    const struct yoke_launch *launch = (struct yoke_launch *)task;
    for (uint32_t i = 0; launch->has_run && i < launch->facts->argument_count; i++) {
        const struct yoke_binding *binding = &launch->bindings[i];
        if (binding->store && yoke_facts_argument(launch->facts, i)->use & YOKE_USE_WRITE)
            yoke_store_poison(binding->store,
                              (struct yoke_range){binding->offset, binding->offset + binding->size});
    }
}

static cl_int note_uses(struct yoke_launch *launch) {
    cl_int status = CL_SUCCESS;
    for (uint32_t i = 0; status == CL_SUCCESS && i < launch->facts->argument_count; i++)
        status = yoke_space_note_use(&launch->task, launch->bindings[i].store);
    for (size_t i = 0; status == CL_SUCCESS && i < launch->reached_count; i++)
        status = yoke_space_note_use(&launch->task, launch->reached[i]);
    return status;
}

static cl_int place_and_plan(struct yoke_launch *launch) {
    if (!launch->execution && yoke_should_await_times(launch))
        return YOKE_PLAN_LATER;
    if (!(launch->execution && launch->execution->has_begun) && yoke_is_held_back(launch)) {
        free(launch->execution);
        launch->execution = NULL;
        return YOKE_PLAN_LATER;
    }
    cl_int status = launch->execution ? CL_SUCCESS : note_uses(launch);
    if (status != CL_SUCCESS)
        return status;
    if (!launch->execution)
        yoke_trim_backups();
    /* A program may queue all its launches before the first has run. */
    if (!launch->execution && launch->loaded != launch->members)
        launch->loaded |= launch->find_loaded(launch);
    struct yoke_placement placement;
    placement.launch = launch;
    placement.members = launch->members;
    placement.streamers = 0;
    /* What was resident may have been evicted meanwhile. */
    struct yoke_execution *execution = launch->execution;
    status = execution ? go_on(&execution->placement, !execution->placement.is_resident, execution->has_begun)
                       : go_on(&placement, false, false);
    if (status == YOKE_PLAN_LATER)
        return status;
    free(launch->execution);
    launch->execution = NULL;
    return launch->probation ? yoke_probation_judge(launch, status) : status;
}

static yoke_members streamers_of(const struct yoke_execution *execution) {
    return execution ? yoke_members_of(&execution->placement.plan) & execution->placement.streamers : 0;
}

static cl_int plan(struct yoke_task *task) {
    struct yoke_launch *launch = (struct yoke_launch *)task;
    if (!yoke_product(launch->block->group_count))
        return CL_SUCCESS;
    yoke_unreserve(launch);
    cl_int status =
        yoke_probation_is_pending(launch) ? yoke_probation_judge(launch, CL_SUCCESS) : YOKE_PLAN_AGAIN;
    while (status == YOKE_PLAN_AGAIN)
        status = place_and_plan(launch);
    if (status == YOKE_PLAN_LATER && (launch->execution || launch->probation))
        yoke_reserve(launch, !launch->execution || launch->execution->has_begun,
                     streamers_of(launch->execution));
    return status;
}

void yoke_launch_init(struct yoke_launch *launch) {
    launch->task = (struct yoke_task){.plan = plan, .poison = poison, .kernel = &launch->history->kernel};
    if (yoke_machine_has_choices()) {
        launch->task.note_step = yoke_learn_from_step;
        launch->task.learn = yoke_learn_from_launch;
    }
    launch->shapes = &launch->history->shapes;
}

static double guess_compute_ns(const struct yoke_launch *launch, const struct yoke_member *member) {
    struct yoke_box box = {0};
    memcpy(box.count, launch->block->group_count, sizeof box.count);
    double items = (double)yoke_product(launch->block->global_size);
    return items > 0 ? items * yoke_footprint_operations(launch->facts, launch->block, &box) /
                           member->device->caps.operations_per_ns
                     : 0;
}

static double bound_bytes(const struct yoke_launch *launch) {
    double bytes = 0;
    for (uint32_t i = 0; i < launch->facts->argument_count; i++)
        bytes += (double)launch->bindings[i].size;
    return bytes;
}

double yoke_guess_alone_ns(const struct yoke_launch *launch, const struct yoke_member *member) {
    double bytes = bound_bytes(launch);
    return fmax(guess_compute_ns(launch, member),
                bytes > (double)member->node->capacity ? bytes / member->device->caps.link_bytes_per_ns : 0);
}

bool yoke_is_compute_bound(const struct yoke_launch *launch, const struct yoke_member *member) {
    return guess_compute_ns(launch, member) > bound_bytes(launch) / member->device->caps.link_bytes_per_ns;
}
