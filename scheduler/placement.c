#include "scheduler/placement.h"

#include <math.h>
#include <string.h>

#include "core/base/arithmetic.h"
#include "scheduler/cost.h"
#include "scheduler/footprint.h"
#include "scheduler/merge.h"
#include "scheduler/obstacle.h"
#include "scheduler/resident.h"
#include "scheduler/stream.h"

/* With fewer slabs than this, a dimension cannot be shared out evenly. */
enum { ENOUGH_SLABS = 16 };

static const struct yoke_footprint *slab_of(struct yoke_placement *placement, unsigned dimension,
                                            uint64_t first, uint64_t count) {
    const struct yoke_footprint *footprint = yoke_footprint_of_slab(
        placement->launch, placement->shape, placement->whole->box, dimension, first, count);
    placement->lacked_memory |= !footprint;
    return footprint;
}

static uint64_t narrowing_uses(const struct yoke_footprint *whole, const struct yoke_footprint *half) {
    uint64_t uses = 0;
    for (unsigned i = 0; i < yoke_min(whole->use_count, 64); i++) {
        struct yoke_range all = yoke_use_hull(&whole->uses[i]);
        struct yoke_range some = yoke_use_hull(&half->uses[i]);
        uses |= (uint64_t)(some.end - some.begin < (all.end - all.begin) / 4 * 3) << i;
    }
    return uses;
}

/* Halves the range in each dimension. The best is one whose halves write disjoint bytes, in few separate
 * ranges. */
static void examine(struct yoke_placement *placement) {
    struct yoke_shape *shape = placement->shape;
    uint64_t least = UINT64_MAX;
    for (unsigned dimension = 3; !shape->is_examined && dimension--;) {
        uint64_t groups = placement->whole->box.count[dimension];
        const struct yoke_footprint *low = groups < 2 ? NULL : slab_of(placement, dimension, 0, groups / 2);
        const struct yoke_footprint *high =
            low ? slab_of(placement, dimension, groups / 2, groups - groups / 2) : NULL;
        if (!high)
            continue;
        uint64_t badness = groups < ENOUGH_SLABS ? UINT32_MAX / groups : 0;
        bool overlaps = false;
        for (unsigned i = 0; i < low->use_count; i++) {
            badness += yoke_region_run_count(&low->uses[i].written);
            overlaps |= yoke_region_common_size(&low->uses[i].written, &high->uses[i].written) > 0;
        }
        shape->cuttable |= (unsigned)!overlaps << dimension;
        badness += (uint64_t)overlaps << 48;
        if (badness < least) {
            least = badness;
            shape->best_cut = dimension;
            shape->narrowing = narrowing_uses(placement->whole, low);
        }
    }
    shape->is_examined = !placement->lacked_memory;
}

/* What keeps a launch in one piece, or NULL. */
static const char *obstacle(const struct yoke_placement *placement) {
    const struct yoke_obstacle *in_code = yoke_obstacle_of(placement->launch->facts->traits);
    if (in_code && !in_code->is_tie)
        return in_code->reason;
    return yoke_product(placement->whole->box.count) == 1 ? "it has one work-group" : NULL;
}

/* What keeps a launch in one memory, or NULL. */
static const char *tie(const struct yoke_launch *launch) {
    const struct yoke_obstacle *in_code = yoke_obstacle_of(launch->facts->traits);
    if (in_code)
        return in_code->reason;
    return yoke_works_in_place(launch) ? "it follows pointers in shared virtual memory" : NULL;
}

yoke_members yoke_sharers(struct yoke_placement *placement) {
    const struct yoke_launch *launch = placement->launch;
    placement->why_whole =
        yoke_is_one_member(launch->members) ? "the device has one member" : obstacle(placement);
    if (placement->why_whole)
        return 0;
    yoke_members sharers = placement->members & (tie(launch) ? yoke_machine.on_host : ~0U);
    const char *otherwise =
        launch->approximates && sharers & yoke_machine.gpus
            ? "it uses the GPU's approximations, and its buffers are not made for the host"
            : "only one member has room for its buffers";
    if (yoke_is_one_member(sharers))
        placement->why_whole = tie(launch) ? tie(launch) : otherwise;
    return sharers;
}

bool yoke_can_slice(struct yoke_placement *placement) {
    if (obstacle(placement) || tie(placement->launch))
        return false;
    examine(placement);
    return placement->shape->cuttable;
}

bool yoke_passes_through(struct yoke_placement *placement) {
    if (!yoke_can_slice(placement))
        return false;
    bool passes = false;
    for (unsigned i = 0; i < placement->whole->use_count; i++) {
        const struct yoke_store_use *use = &placement->whole->uses[i];
        const struct yoke_store *store = yoke_store_of(placement->launch, use);
        const struct yoke_habits *habits = &store->habits;
        bool comes =
            use->needed.count && habits->is_mapped && habits->writing.period == 1 && !habits->writing.since;
        if (store->size < YOKE_PIPELINE_PART || (!comes && !use->written.count))
            continue;
        if (i >= 64 || !(placement->shape->narrowing >> i & 1) ||
            (use->written.count && !yoke_is_fetched(placement->launch, store)))
            return false;
        passes = true;
    }
    return passes;
}

uint64_t yoke_windowed_uses(const struct yoke_placement *placement, const struct yoke_member *member) {
    return placement->streamers >> member->index & 1 ? placement->shape->narrowing : 0;
}

void yoke_keep_whole(struct yoke_placement *placement, unsigned member) {
    placement->part_count = 1;
    placement->parts[0] = (struct yoke_part){&yoke_machine.members[member], placement->whole};
}

static bool split(struct yoke_placement *placement, const struct yoke_cut *cut, unsigned dimension) {
    placement->dimension = dimension;
    placement->part_count = cut->part_count;
    for (unsigned i = 0; i < cut->part_count; i++) {
        placement->parts[i] =
            (struct yoke_part){&yoke_machine.members[cut->parts[i].member],
                               slab_of(placement, dimension, cut->parts[i].first, cut->parts[i].count)};
        if (!placement->parts[i].footprint)
            return false;
    }
    placement->why_whole = cut->part_count == 1 ? "the shares give every work-group to one member" : NULL;
    for (unsigned use = 0; use < placement->whole->use_count; use++)
        if (!placement->whole->uses[use].write_width && yoke_overlap_size(placement, use)) {
            placement->why_whole = "it writes one buffer through two arguments, in different ways";
            return false;
        }
    return true;
}

bool yoke_split_by_shares(struct yoke_placement *placement, const struct yoke_shares *shares) {
    examine(placement);
    unsigned dimension = placement->shape->best_cut;
    struct yoke_cut cut = yoke_cut_by_shares(placement->whole->box.count[dimension], shares);
    return split(placement, &cut, dimension);
}

static void place_at_random(struct yoke_placement *placement) {
    static uint64_t draws;
    uint64_t random = yoke_machine.settings->seed * UINT32_MAX + yoke_random(&draws);
    yoke_members sharers = yoke_sharers(placement);
    if (!placement->why_whole) {
        examine(placement);
        uint32_t dimensions = 0;
        for (unsigned d = 0; d < 3; d++)
            dimensions |= (uint32_t)(placement->whole->box.count[d] > 1) << d;
        unsigned dimension = sharers & placement->streamers ? placement->shape->best_cut
                                                            : yoke_pick_at_random(dimensions, &random);
        struct yoke_cut cut = yoke_cut_at_random(placement->whole->box.count[dimension], sharers, &random);
        if (split(placement, &cut, dimension)) {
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
        placement->why_whole = tie(placement->launch);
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
        if (!member->node->device || !yoke_can_slice(placement) || !yoke_stream_slab_size(placement, member))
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
