#include "scheduler/plan/placement.h"

#include "core/base/arithmetic.h"
#include "scheduler/constraint.h"
#include "scheduler/plan/access.h"

/* With fewer chunks than this, a dimension cannot be shared out evenly. */
enum { ENOUGH_CHUNKS = 16 };

static const struct yoke_footprint *chunk_of(struct yoke_placement *placement, unsigned dimension,
                                             uint64_t first, uint64_t count) {
    const struct yoke_footprint *footprint = yoke_footprint_of_chunk(
        placement->launch, placement->shape, placement->whole->box, dimension, first, count);
    placement->lacked_memory |= !footprint;
    return footprint;
}

void yoke_add_written(const struct yoke_placement *placement, unsigned use, const struct yoke_node *node,
                      struct yoke_region *set) {
    uint64_t width = yoke_max(placement->whole->uses[use].write_width, 1);
    struct yoke_region whole =
        yoke_store_whole(yoke_store_of(placement->launch, &placement->whole->uses[use]));
    for (const struct yoke_part *part = placement->parts; part < placement->parts + placement->part_count;
         part++) {
        const struct yoke_region *written = &part->footprint->uses[use].written;
        struct yoke_region widened = {0};
        for (size_t i = 0; part->member->node == node && i < written->count; i++) {
            struct yoke_runs runs = yoke_region_at(written, i);
            if (runs.pitch % width)
                runs = (struct yoke_runs){runs.start, (runs.count - 1) * runs.pitch + runs.width, 1, 0};
            runs.width = yoke_round_up(runs.start % width + runs.width, width);
            runs.start -= runs.start % width;
            yoke_region_add_runs(&widened, runs);
        }
        yoke_region_add_common(set, &widened, &whole);
        yoke_region_finish(&widened);
    }
}

static bool overlaps(const struct yoke_placement *placement, unsigned use) {
    for (const struct yoke_part *part = placement->parts; part < placement->parts + placement->part_count;
         part++)
        for (const struct yoke_part *other = placement->parts; other < part; other++)
            if (part->member->node != other->member->node &&
                yoke_region_common_size(&part->footprint->uses[use].written,
                                        &other->footprint->uses[use].written))
                return true;
    return false;
}

void yoke_find_overlap(const struct yoke_placement *placement, unsigned use,
                       struct yoke_region *out_overlap) {
    if (!overlaps(placement, use))
        return;
    struct yoke_region so_far = {0};
    for (unsigned i = 0; i < yoke_node_count(); i++) {
        struct yoke_region written = {0};
        struct yoke_region common = {0};
        yoke_add_written(placement, use, yoke_node_at(i), &written);
        yoke_region_add_common(&common, &so_far, &written);
        yoke_region_unite(out_overlap, &common);
        yoke_region_unite(&so_far, &written);
        yoke_region_finish(&written);
        yoke_region_finish(&common);
    }
    yoke_region_finish(&so_far);
}

uint64_t yoke_overlap_size(const struct yoke_placement *placement, unsigned use) {
    struct yoke_region overlap = {0};
    yoke_find_overlap(placement, use, &overlap);
    uint64_t size = overlap.failed ? UINT32_MAX : yoke_region_size(&overlap);
    yoke_region_finish(&overlap);
    return size;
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
void yoke_examine(struct yoke_placement *placement) {
    struct yoke_shape *shape = placement->shape;
    uint64_t least = UINT64_MAX;
    for (unsigned dimension = 3; !shape->is_examined && dimension--;) {
        uint64_t groups = placement->whole->box.count[dimension];
        const struct yoke_footprint *low = groups < 2 ? NULL : chunk_of(placement, dimension, 0, groups / 2);
        const struct yoke_footprint *high =
            low ? chunk_of(placement, dimension, groups / 2, groups - groups / 2) : NULL;
        if (!high)
            continue;
        uint64_t badness = groups < ENOUGH_CHUNKS ? UINT32_MAX / groups : 0;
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
static const char *constraint(const struct yoke_placement *placement) {
    const struct yoke_constraint *in_code = yoke_constraint_of(placement->launch->facts->traits);
    if (in_code && !in_code->is_tie)
        return in_code->reason;
    return yoke_product(placement->whole->box.count) == 1 ? "it has one work-group" : NULL;
}

const char *yoke_tie_of(const struct yoke_launch *launch) {
    const struct yoke_constraint *in_code = yoke_constraint_of(launch->facts->traits);
    if (in_code)
        return in_code->reason;
    return yoke_works_in_place(launch) ? "it follows pointers in shared virtual memory" : NULL;
}

yoke_members yoke_sharers(struct yoke_placement *placement) {
    const struct yoke_launch *launch = placement->launch;
    placement->why_whole =
        yoke_is_one_member(launch->members) ? "the device has one member" : constraint(placement);
    if (placement->why_whole)
        return 0;
    yoke_members sharers = placement->members & (yoke_tie_of(launch) ? yoke_machine.on_host : ~0U);
    const char *otherwise =
        launch->approximates && sharers & yoke_machine.gpus
            ? "it uses the GPU's approximations, and its buffers are not made for the host"
            : "only one member has room for its buffers";
    if (yoke_is_one_member(sharers))
        placement->why_whole = yoke_tie_of(launch) ? yoke_tie_of(launch) : otherwise;
    return sharers;
}

bool yoke_can_slice(struct yoke_placement *placement) {
    if (constraint(placement) || yoke_tie_of(placement->launch))
        return false;
    yoke_examine(placement);
    return placement->shape->cuttable;
}

bool yoke_passes_through(struct yoke_placement *placement) {
    if (!yoke_can_slice(placement))
        return false;
    bool passes = false;
    for (unsigned i = 0; i < placement->whole->use_count; i++) {
        const struct yoke_store_use *use = &placement->whole->uses[i];
        const struct yoke_store *store = yoke_store_of(placement->launch, use);
        const struct yoke_access_pattern *access = &store->access;
        bool comes =
            use->needed.count && access->is_mapped && access->writing.period == 1 && !access->writing.since;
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

bool yoke_split_by_cut(struct yoke_placement *placement, const struct yoke_cut *cut, unsigned dimension) {
    placement->dimension = dimension;
    placement->part_count = cut->part_count;
    for (unsigned i = 0; i < cut->part_count; i++) {
        placement->parts[i] =
            (struct yoke_part){&yoke_machine.members[cut->parts[i].member],
                               chunk_of(placement, dimension, cut->parts[i].first, cut->parts[i].count)};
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
    yoke_examine(placement);
    unsigned dimension = placement->shape->best_cut;
    struct yoke_cut cut = yoke_cut_by_shares(placement->whole->box.count[dimension], shares);
    return yoke_split_by_cut(placement, &cut, dimension);
}
