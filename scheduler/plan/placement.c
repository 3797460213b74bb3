#include "scheduler/plan/placement.h"

#include "core/base/arithmetic.h"
#include "scheduler/constraint.h"
#include "scheduler/footprint/footprint.h"

/* With fewer chunks than this, a dimension cannot be shared out evenly. */
enum { ENOUGH_CHUNKS = 16 };

const struct yoke_footprint *yoke_footprint_of_rows(struct yoke_placement *placement, unsigned axis,
                                                    struct yoke_range rows) {
    struct yoke_box box = placement->whole->box;
    box.first[axis] = rows.begin;
    box.count[axis] = yoke_length(rows);
    const struct yoke_footprint *footprint = yoke_footprint_of(placement->launch, placement->shape, &box);
    placement->lacked_memory |= !footprint;
    return footprint;
}

bool yoke_halve(struct yoke_placement *placement, unsigned axis, const struct yoke_footprint *out_halves[2]) {
    uint64_t rows = placement->whole->box.count[axis];
    uint64_t granule = yoke_max(placement->shape->granules[axis], 1);
    uint64_t half = rows / 2 / granule * granule;
    return rows > 1 &&
           (out_halves[0] = yoke_footprint_of_rows(placement, axis, (struct yoke_range){0, half})) &&
           (out_halves[1] = yoke_footprint_of_rows(placement, axis, (struct yoke_range){half, rows}));
}

void yoke_add_written(const struct yoke_placement *placement, unsigned use, const struct yoke_node *node,
                      struct yoke_region *set) {
    uint64_t width = yoke_max(placement->whole->uses[use].write_width, 1);
    struct yoke_region whole =
        yoke_store_whole(yoke_store_of(placement->launch, &placement->whole->uses[use]));
    for (unsigned part = 0; part < placement->plan.part_count; part++) {
        const struct yoke_region *written = &placement->footprints[part]->uses[use].written;
        struct yoke_region widened = {0};
        for (size_t i = 0; yoke_part_member(placement, part)->node == node && i < written->count; i++) {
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
    for (unsigned part = 0; part < placement->plan.part_count; part++)
        for (unsigned other = 0; other < part; other++)
            if (yoke_part_member(placement, part)->node != yoke_part_member(placement, other)->node &&
                yoke_region_common_size(&placement->footprints[part]->uses[use].written,
                                        &placement->footprints[other]->uses[use].written))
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
        const struct yoke_footprint *halves[2];
        shape->granules[dimension] =
            groups < 2 * ENOUGH_CHUNKS
                ? 1
                : yoke_footprint_granule(placement->launch->facts, placement->launch->block,
                                         &placement->whole->box, dimension, groups / ENOUGH_CHUNKS);
        if (!yoke_halve(placement, dimension, halves))
            continue;
        const struct yoke_footprint *low = halves[0];
        uint64_t badness = groups < ENOUGH_CHUNKS ? UINT32_MAX / groups : 0;
        bool overlaps = false;
        for (unsigned i = 0; i < low->use_count; i++) {
            badness += yoke_region_run_count(&low->uses[i].written);
            overlaps |= yoke_region_common_size(&low->uses[i].written, &halves[1]->uses[i].written) > 0;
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

void yoke_keep_whole(struct yoke_placement *placement, unsigned member) {
    placement->plan.axis = placement->shape ? placement->shape->best_cut : 0;
    yoke_plan_whole(&placement->plan, placement->whole->box.count[placement->plan.axis], member);
    placement->footprints[0] = placement->whole;
}

bool yoke_adopt_plan(struct yoke_placement *placement) {
    struct yoke_plan *plan = &placement->plan;
    if (yoke_machine.settings->policy != YOKE_POLICY_RANDOM)
        yoke_round_cuts(plan, placement->shape->granules[plan->axis]);
    for (unsigned i = 0; i < plan->part_count; i++)
        if (!(placement->footprints[i] = yoke_footprint_of_rows(placement, plan->axis, plan->parts[i].own)))
            return false;
    placement->why_whole = plan->part_count == 1 ? "the shares give every work-group to one member" : NULL;
    for (unsigned use = 0; use < placement->whole->use_count; use++)
        if (!placement->whole->uses[use].write_width && overlaps(placement, use)) {
            placement->why_whole = "it writes one buffer through two arguments, in different ways";
            return false;
        }
    return true;
}
