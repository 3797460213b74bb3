#include "scheduler/commands/workload.h"

#include <math.h>

#include "core/base/arithmetic.h"
#include "scheduler/commands/learning.h"
#include "scheduler/execute/merge.h"
#include "scheduler/plan/access.h"
#include "scheduler/plan/extents.h"

static double rate_of(const struct yoke_recurrence *recurrence) {
    return 1 / fmax(recurrence->period, recurrence->since + 1.0);
}

/* What the host has done once is not yet expected again. */
static struct yoke_traffic traffic_of(const struct yoke_recurrence *recurrence) {
    return (struct yoke_traffic){(double)recurrence->bytes, recurrence->period ? rate_of(recurrence) : 0,
                                 recurrence->is_queued};
}

static void describe_store(const struct yoke_store *store, const struct yoke_store_use *use,
                           struct yoke_store_load *out_load) {
    const struct yoke_access_pattern *access = &store->access;
    uint64_t needed = yoke_region_size(&use->needed);
    *out_load = (struct yoke_store_load){
        (double)needed,
        (double)yoke_region_size(&use->written),
        .user = access->home && !access->is_spread ? access->home->index : YOKE_MODEL_NODES,
        .writes = traffic_of(&access->writing),
        .reads = traffic_of(&access->reading),
        .change_rate = access->changing.bytes ? rate_of(&access->changing) : 0,
        .is_fresh = !access->writing.since,
        .is_mapped = access->is_mapped,
        .parts = (double)yoke_max(yoke_min(store->size / YOKE_PIPELINE_PART, YOKE_MOST_PIPELINE_PARTS), 1),
        .can_pin = yoke_store_can_pin(store)};
    for (unsigned i = 0; i < yoke_node_count(); i++) {
        out_load->held[i] = (double)(needed - yoke_store_missing(store, yoke_node_at(i), &use->needed));
        if (!i || !store->replicas[i].valid.count)
            continue;
        out_load->on_devices = fmax(out_load->on_devices,
                                    (double)yoke_region_common_size(&use->needed, &store->replicas[i].valid));
        if (out_load->held[0] == out_load->needed)
            continue;
        out_load->holder_count++;
        if (!out_load->holder || out_load->held[i] > out_load->held[out_load->holder])
            out_load->holder = i;
    }
}

void yoke_describe_whole(const struct yoke_placement *placement, yoke_members members, uint64_t set_bytes,
                         struct yoke_workload *out_workload) {
    const struct yoke_launch *launch = placement->launch;
    out_workload->effort = yoke_effort_of(launch);
    out_workload->rows = 1;
    out_workload->members = members;
    out_workload->sharers = 0;
    out_workload->streamers = placement->streamers;
    out_workload->may_chunk = false;
    out_workload->may_pipeline = !launch->task.is_profiled;
    out_workload->other_bytes = (double)set_bytes;
    out_workload->store_count = (unsigned)yoke_min(placement->whole->use_count, YOKE_MOST_PRICED_STORES);
    for (unsigned i = 0; i < out_workload->store_count; i++) {
        const struct yoke_store_use *use = &placement->whole->uses[i];
        struct yoke_store_load *load = &out_workload->stores[i];
        describe_store(yoke_store_of(launch, use), use, load);
        load->narrows = yoke_is_among(placement->shape->narrowing, i);
        out_workload->other_bytes = fmax(out_workload->other_bytes - fmax(load->needed, load->written), 0);
    }
    YOKE_FOR_MEMBERS (member, placement->streamers)
        out_workload->most_shares[member->index] = yoke_most_share(placement, member, set_bytes);
}

void yoke_describe_parts(struct yoke_placement *placement, yoke_members sharers,
                         struct yoke_workload *workload) {
    const struct yoke_footprint *halves[2];
    yoke_examine(placement);
    if (!yoke_halve(placement, placement->shape->best_cut, halves))
        return;
    for (unsigned i = 0; i < workload->store_count; i++) {
        struct yoke_store_load *load = &workload->stores[i];
        load->common =
            (double)yoke_region_common_size(&halves[0]->uses[i].needed, &halves[1]->uses[i].needed);
        load->overlap =
            (double)yoke_region_common_size(&halves[0]->uses[i].written, &halves[1]->uses[i].written);
        load->merges_on_peers = load->overlap > 0 && yoke_may_merge_among(sharers & ~yoke_machine.on_host,
                                                                          (uint64_t)load->overlap);
        sharers &= load->overlap > 0 && !placement->whole->uses[i].write_width ? yoke_machine.on_host : ~0U;
    }
    workload->rows = placement->whole->box.count[placement->shape->best_cut];
    workload->sharers = yoke_is_one_member(sharers) ? 0 : sharers;
    workload->may_chunk = yoke_can_slice(placement);
    workload->may_pipeline &= workload->may_chunk;
}

uint64_t yoke_bytes_in_transit(const struct yoke_placement *placement, unsigned part) {
    const struct yoke_node *node = yoke_part_member(placement, part)->node;
    if (!node->device || placement->launch->task.is_profiled)
        return 0;
    uint64_t bytes = 0;
    YOKE_FOR_USES (use, placement->footprints[part]) {
        const struct yoke_store *store = yoke_store_of(placement->launch, use);
        const struct yoke_access_pattern *access = &store->access;
        if (store->size < YOKE_PIPELINE_PART)
            continue;
        uint64_t missing = yoke_store_missing(store, node, &use->needed);
        bytes += missing < YOKE_PIPELINE_PART
                     ? missing
                     : missing - yoke_min(missing, yoke_store_on_peers(store, node, &use->needed));
        uint64_t base = store->replicas[node->index].address;
        struct yoke_range hull = yoke_region_hull(&use->needed);
        if (access->writing.is_queued && !access->writing.since)
            bytes += yoke_graph_being_written(node, (struct yoke_range){base + hull.begin, base + hull.end},
                                              false);
        if (yoke_is_due(&access->reading) && (access->is_mapped || access->reading.is_queued))
            bytes += yoke_min(access->reading.bytes, yoke_region_size(&use->written));
    }
    return bytes;
}
