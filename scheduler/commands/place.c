#include "scheduler/commands/place.h"

#include <string.h>

#include "core/base/arithmetic.h"
#include "scheduler/commands/learning.h"
#include "scheduler/commands/policies.h"
#include "scheduler/commands/workload.h"
#include "scheduler/footprint/footprint.h"
#include "scheduler/plan/access.h"
#include "scheduler/plan/extents.h"
#include "scheduler/plan/resident.h"
#include "scheduler/plan/windows.h"
#include "scheduler/policy/chunks.h"
#include "scheduler/policy/constants.h"

/* Their times are all taken. */
enum { WARM_UP_LAUNCHES = 3 };

/* Only a GPU runs many warps side by side, or has its approximations. */
static yoke_members suitable(const struct yoke_launch *launch, yoke_members members) {
    uint32_t traits = launch->facts->traits;
    bool prefers_gpu = (launch->approximates || traits & (YOKE_TRAIT_LOCK_STEP | YOKE_TRAIT_SPINS)) &&
                       members & yoke_machine.gpus;
    return prefers_gpu || traits & YOKE_TRAIT_INLINE_PTX ? members & yoke_machine.gpus : members;
}

/* A member that cannot hold the buffers has to stream them, or is passed over. */
static void check_room(struct yoke_placement *placement) {
    uint64_t size = 0;
    YOKE_FOR_USES (use, placement->whole)
        size += yoke_block_size(yoke_store_of(placement->launch, use)->size);
    YOKE_FOR_MEMBERS (member, placement->members & ~yoke_machine.on_host)
        placement->spreaders |= (yoke_members)(size > member->node->capacity) << member->index;
    placement->spreaders &= ~placement->streamers;
    placement->streamers |= placement->spreaders;
    YOKE_FOR_MEMBERS (member, placement->members & placement->streamers)
        if (!member->node->device || !yoke_can_slice(placement) || !yoke_stream_chunk_size(placement, member))
            placement->members &= ~(1U << member->index);
}

/* A kernel without loops does the same whatever its shape. */
static bool count_operations(struct yoke_placement *placement, const struct yoke_box *box) {
    struct yoke_launch *launch = placement->launch;
    if (!yoke_machine_has_choices())
        return true;
    struct yoke_shape *shape = placement->shape =
        launch->facts->loop_count > 1 ? yoke_shape_of(launch) : NULL;
    launch->operations = shape && shape->operations > 0
                             ? shape->operations
                             : yoke_footprint_operations(launch->facts, launch->block, box);
    if (shape)
        shape->operations = launch->operations;
    return launch->operations > 0;
}

static bool stay_resident(struct yoke_placement *placement, struct yoke_case in) {
    struct yoke_launch *launch = placement->launch;
    yoke_members members = launch->approximates ? suitable(launch, placement->members) : launch->members;
    bool has_choice = !yoke_is_one_member(members);
    const struct yoke_member *member = has_choice ? yoke_last_member(placement, in)
                                       : members  ? yoke_first_member(members)
                                                  : NULL;
    if (member && !(members >> member->index & 1))
        member = NULL;
    /* The model takes its bytes from the latest footprint, so there has to have been one. */
    bool is_known = launch->history->has_had_footprint || !yoke_machine_has_choices();
    placement->whole = member && is_known && placement->members && !placement->streamers
                           ? yoke_bindings_if_resident(launch, member)
                           : NULL;
    if (!placement->whole)
        return false;
    if (has_choice) {
        yoke_place_as_last(placement, in);
    } else {
        yoke_members fitting = placement->members;
        placement->members = members;
        yoke_sharers(placement);
        placement->members = fitting;
        yoke_keep_whole(placement, member->index);
    }
    return true;
}

static bool find_footprint(struct yoke_placement *placement, const struct yoke_box *box) {
    struct yoke_launch *launch = placement->launch;
    if (!placement->shape)
        placement->shape = yoke_shape_of(launch);
    placement->whole = placement->shape ? yoke_footprint_of(launch, placement->shape, box) : NULL;
    if (!placement->whole)
        return false;
    uint64_t bytes = 0;
    YOKE_FOR_USES (use, placement->whole)
        bytes += yoke_region_size(&use->needed) + yoke_region_size(&use->written);
    launch->history->item_bytes = (double)bytes / (double)yoke_product(launch->block->global_size);
    launch->history->has_had_footprint = true;
    return true;
}

static bool lacks_bytes(const struct yoke_placement *placement, const struct yoke_member *member) {
    YOKE_FOR_USES (use, placement->whole)
        if (yoke_store_missing(yoke_store_of(placement->launch, use), member->node, &use->needed))
            return true;
    return false;
}

static void choose(struct yoke_placement *placement, struct yoke_case in) {
    check_room(placement);
    yoke_members fitting = placement->members;
    placement->members = suitable(placement->launch, fitting);
    const struct yoke_member *last = yoke_last_member(placement, in);
    if (yoke_is_one_member(placement->members)) {
        yoke_sharers(placement);
        if (placement->members)
            yoke_keep_whole(placement, yoke_first_member(placement->members)->index);
    } else if (!in.layout) {
        (yoke_machine.settings->policy == YOKE_POLICY_RANDOM ? yoke_place_at_random
                                                             : yoke_place_by_shares)(placement);
    } else if (last && !lacks_bytes(placement, last)) {
        yoke_place_as_last(placement, in);
    } else if (!yoke_split_as_last(placement, in)) {
        yoke_place_by_price(placement, in);
    }
    placement->members = fitting;
}

/* Results that the host is about to map are written back, if that can overlap other pieces. */
static uint64_t fetched_uses(const struct yoke_placement *placement) {
    uint64_t uses = 0;
    for (unsigned i = 0; i < yoke_min(placement->whole->use_count, 64); i++)
        uses |= (uint64_t)yoke_is_fetched(placement->launch,
                                          yoke_store_of(placement->launch, &placement->whole->uses[i]))
                << i;
    return uses;
}

static void cut_into_chunks(struct yoke_placement *placement, const struct yoke_effort *effort) {
    struct yoke_plan *plan = &placement->plan;
    yoke_spread(placement);
    bool streams = yoke_members_of(plan) & placement->streamers;
    for (unsigned i = 0; i < plan->part_count; i++) {
        const struct yoke_member *member = yoke_part_member(placement, i);
        uint64_t in_transit = yoke_bytes_in_transit(placement, i);
        bool may_chunk = in_transit >= 2UL * YOKE_PIPELINE_PART && yoke_can_slice(placement) &&
                         !(placement->spreaders & ~placement->streamers & 1U << member->index);
        if (plan->part_count == 1)
            yoke_keep_whole(placement, member->index); /* The best cut may be known only now. */
        struct yoke_part *part = &plan->parts[i];
        part->is_non_temporal = in_transit >= YOKE_NON_TEMPORAL_SIZE;
        if (placement->streamers >> member->index & 1) {
            part->windowed = placement->shape->narrowing;
            part->depth = YOKE_STREAM_DEPTH;
            part->max_chunk = yoke_stream_chunk_size(placement, member);
            part->is_pipelined = part->is_non_temporal = true;
        } else if (streams && !plan->steals) {
            part->depth = 1;
        }
        yoke_size_chunks(yoke_node_model(), effort, plan, part, may_chunk ? (double)in_transit : 0);
        if (member->node->device && (plan->part_count > 1 || part->is_pipelined))
            part->write_back = fetched_uses(placement) & ~part->windowed;
    }
}

/* So that the executor knows which pieces are worth timing. */
static void foresee_times(struct yoke_placement *placement, const struct yoke_effort *effort) {
    const struct yoke_launch *launch = placement->launch;
    struct yoke_kernel_model *kernel = &yoke_knowledge_of(launch)->model;
    const struct yoke_node_model *node = yoke_node_model();
    struct yoke_plan *plan = &placement->plan;
    kernel->clocks[launch->size_class] += kernel->clocks[launch->size_class] < UINT32_MAX;
    for (struct yoke_part *part = plan->parts; part < plan->parts + plan->part_count; part++) {
        struct yoke_estimate estimate = yoke_expect_kernel(
            node, kernel, (struct yoke_model_key){launch->size_class, part->member, plan->part_count > 1});
        part->is_new = kernel->clocks[launch->size_class] <= WARM_UP_LAUNCHES;
        part->is_measured = estimate.samples;
        part->group_ns =
            (float)(estimate.factor * yoke_guessed_ns(&node->members[part->member], effort, effort->groups) /
                    effort->groups);
    }
}

static bool is_priced(const struct yoke_launch *launch) {
    enum yoke_policy policy = yoke_machine.settings->policy;
    return !yoke_is_one_member(launch->members) &&
           (policy == YOKE_POLICY_ADAPTIVE || policy == YOKE_POLICY_SINGLE);
}

bool yoke_should_await_times(const struct yoke_launch *launch) {
    const struct yoke_history *history = launch->history;
    const struct yoke_knowledge *knowledge = yoke_knowledge_of(launch);
    return history->running && is_priced(launch) &&
           (knowledge->working & ~knowledge->model.measured ||
            history->running_ns > history->latest_ns + 2 * YOKE_DECISION_NS);
}

cl_int yoke_place(struct yoke_placement *placement) {
    struct yoke_launch *launch = placement->launch;
    struct yoke_box box = {0};
    memcpy(box.count, launch->block->group_count, sizeof box.count);
    placement->shape = NULL;
    placement->plan.part_count = 0;
    placement->spreaders = 0;
    placement->lacked_memory = false;
    launch->receipt = (struct yoke_receipt){0};
    if (!count_operations(placement, &box))
        return CL_OUT_OF_HOST_MEMORY;
    struct yoke_effort effort = yoke_effort_of(launch);
    launch->size_class = yoke_size_class(&effort);
    struct yoke_case in =
        is_priced(launch) ? yoke_case_of(launch, launch->size_class) : (struct yoke_case){0};
    if (is_priced(launch) && !in.layout)
        return CL_OUT_OF_HOST_MEMORY;
    yoke_members suited = suitable(launch, placement->members);
    if (in.layout && !in.decision->layout_serial && launch->history->has_had_footprint && suited)
        yoke_presume_home(in, &effort, suited);
    placement->is_resident = stay_resident(placement, in);
    if (!placement->is_resident) {
        if (!find_footprint(placement, &box))
            return CL_OUT_OF_HOST_MEMORY;
        choose(placement, in);
        effort = yoke_effort_of(launch);
        if (!placement->lacked_memory)
            cut_into_chunks(placement, &effort);
    }
    if (yoke_machine_has_choices())
        foresee_times(placement, &effort);
    return placement->lacked_memory ? CL_OUT_OF_HOST_MEMORY : CL_SUCCESS;
}
