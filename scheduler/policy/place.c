#include "scheduler/policy/place.h"

#include <math.h>
#include <string.h>

#include "core/base/arithmetic.h"
#include "scheduler/footprint/footprint.h"
#include "scheduler/model/history.h"
#include "scheduler/plan/resident.h"
#include "scheduler/plan/windows.h"
#include "scheduler/policy/adaptive.h"

static void place_at_random(struct yoke_placement *placement) {
    static uint64_t draws;
    uint64_t random = yoke_machine.settings->seed * UINT32_MAX + yoke_random(&draws);
    yoke_members sharers = yoke_sharers(placement);
    if (!placement->why_whole) {
        yoke_examine(placement);
        uint32_t dimensions = 0;
        for (unsigned d = 0; d < 3; d++)
            dimensions |= (uint32_t)(placement->whole->box.count[d] > 1) << d;
        unsigned dimension = sharers & placement->streamers ? placement->shape->best_cut
                                                            : yoke_pick_at_random(dimensions, &random);
        struct yoke_cut cut = yoke_cut_at_random(placement->whole->box.count[dimension], sharers, &random);
        if (yoke_split_by_cut(placement, &cut, dimension)) {
            placement->is_dynamic = placement->passes_through =
                cut.part_count == 2 && yoke_passes_through(placement);
            return;
        }
    }
    yoke_keep_whole(placement, yoke_pick_at_random(placement->members, &random));
}

static void place_by_shares(struct yoke_placement *placement) {
    const uint64_t *given = yoke_machine.settings->shares;
    unsigned largest = yoke_first_member(placement->members)->index;
    YOKE_FOR_MEMBERS (member, placement->members)
        largest = given[member->index] > given[largest] ? member->index : largest;
    yoke_members sharers = yoke_sharers(placement);
    struct yoke_shares shares = {0};
    YOKE_FOR_MEMBERS (member, sharers)
        shares.of[member->index] = (uint32_t)given[member->index];
    shares.of[largest] += !shares.of[largest];
    if (!(sharers >> largest & 1) && !placement->why_whole)
        placement->why_whole = yoke_tie_of(placement->launch);
    if (placement->why_whole || !yoke_split_by_shares(placement, &shares))
        yoke_keep_whole(placement, largest);
}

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
        placement->streamers |= (yoke_members)(size > member->node->capacity) << member->index;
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

/* What cannot be bounded is a whole buffer, of which each operation touches a word at most. */
static void count_bytes(struct yoke_launch *launch) {
    launch->bytes = fmin(launch->history->item_bytes, 8 * launch->operations);
}

static bool stay_resident(struct yoke_placement *placement) {
    struct yoke_launch *launch = placement->launch;
    yoke_members members = launch->approximates ? suitable(launch, placement->members) : launch->members;
    bool has_choice = !yoke_is_one_member(members);
    const struct yoke_member *member = has_choice ? yoke_last_choice(placement)
                                       : members  ? yoke_first_member(members)
                                                  : NULL;
    if (member && !(members >> member->index & 1))
        member = NULL;
    /* The cost model takes its bytes from the latest footprint, so there has to have been one. */
    bool is_known = launch->history->has_had_footprint || !yoke_machine_has_choices();
    placement->whole = member && is_known && placement->members && !placement->streamers
                           ? yoke_bindings_if_resident(launch, member)
                           : NULL;
    if (!placement->whole)
        return false;
    count_bytes(launch);
    if (has_choice) {
        yoke_repeat_last_choice(placement);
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
    count_bytes(launch);
    return true;
}

cl_int yoke_place(struct yoke_placement *placement) {
    struct yoke_launch *launch = placement->launch;
    struct yoke_box box = {0};
    memcpy(box.count, launch->block->group_count, sizeof box.count);
    placement->shape = NULL;
    placement->part_count = 0;
    placement->is_dynamic = placement->passes_through = placement->lacked_memory = false;
    if (!count_operations(placement, &box))
        return CL_OUT_OF_HOST_MEMORY;
    placement->is_resident = stay_resident(placement);
    if (placement->is_resident)
        return CL_SUCCESS;
    if (!find_footprint(placement, &box))
        return CL_OUT_OF_HOST_MEMORY;
    check_room(placement);
    yoke_members fitting = placement->members;
    placement->members = suitable(launch, fitting);

    enum yoke_policy policy = yoke_machine.settings->policy;
    if (yoke_is_one_member(placement->members)) {
        yoke_sharers(placement);
        if (placement->members)
            yoke_keep_whole(placement, yoke_first_member(placement->members)->index);
    } else if (policy == YOKE_POLICY_RANDOM) {
        place_at_random(placement);
    } else if (policy == YOKE_POLICY_SPLIT) {
        place_by_shares(placement);
    } else {
        yoke_place_by_cost(placement);
    }
    placement->members = fitting;
    return placement->lacked_memory ? CL_OUT_OF_HOST_MEMORY : CL_SUCCESS;
}
