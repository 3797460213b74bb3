#include "scheduler/policy/simulator.h"

#include <math.h>

#include "scheduler/policy/chunks.h"
#include "scheduler/policy/constants.h"

/* One part of a plan. */
struct portion {
    unsigned member;
    double share;
    double kept_share; /* Of the bytes that kernels rewrite, it has this much to begin with. */
    bool is_shared, steals, streams;
    bool has_peers;    /* Another part is on a device too. */
    bool has_host;     /* Some part is on the host. */
    unsigned far_node; /* That of some part which is not on the host, or 0. */
};

/* Copies, in nanoseconds of a part's link and of all the host's cores. */
struct copying {
    double link, cores;
};

/* What a part asks of each engine, in nanoseconds. */
struct load {
    struct copying before, after; /* The program waits for these. */
    double exchange, serial;    /* Before any part starts: beside the others', and one part after another. */
    double taken, given;        /* Then too, between peers: on its own link, and on each of its holders'. */
    struct copying around;      /* Only this part waits for these, */
    double overlapping, chunks; /* and so many chunks could hide this much of their time on the link. */
    double run;
    bool is_on_host; /* It runs on those cores. */
};

struct pricing {
    const struct yoke_simulator *simulator;
    struct portion portion;
    struct yoke_conditions conditions;
    struct load load;
};

void yoke_simulator_init(struct yoke_simulator *simulator, const struct yoke_node_model *node,
                         const struct yoke_kernel_model *kernel, const struct yoke_workload *workload) {
    simulator->node = node;
    simulator->workload = workload;
    simulator->measured = kernel->measured;
    unsigned size_class = yoke_size_class(&workload->effort);
    unsigned node_count = 1;
    for (unsigned i = 0; i < node->member_count; i++) {
        node_count += node->members[i].node != 0;
        for (int is_shared = 0; is_shared < 2; is_shared++)
            simulator->runs[i][is_shared] =
                yoke_forecast_kernel(node, kernel, (struct yoke_model_key){size_class, i, is_shared});
    }
    for (unsigned i = 0; i < node_count; i++)
        simulator->peer_ns[i] = yoke_peer_ns_per_byte(node, i, workload->members);
    for (unsigned i = 0; i < node_count; i++)
        for (enum yoke_contention contention = 0; contention < YOKE_CONTENTION_COUNT; contention++)
            simulator->links[i][contention] = yoke_forecast_link(node, i, contention);
}

static enum yoke_outlook outlook_of(const struct pricing *pricing, bool minds_sharing) {
    uint32_t rivals = pricing->conditions.rivals;
    bool is_common = rivals >> pricing->portion.member & 1 &&
                     (!minds_sharing || !(pricing->simulator->measured >> pricing->portion.member & 1) ||
                      pricing->portion.is_shared == (__builtin_popcount(rivals) > 1));
    return is_common ? YOKE_EXPECTED : pricing->conditions.outlook;
}

static double link_ns(const struct pricing *pricing, unsigned node, double bytes,
                      enum yoke_contention contention) {
    const struct yoke_simulator *simulator = pricing->simulator;
    bool is_own = node == simulator->node->members[pricing->portion.member].node;
    enum yoke_outlook outlook = is_own ? outlook_of(pricing, contention == YOKE_CONTENDED) : YOKE_EXPECTED;
    return yoke_link_ns(simulator->node, node, bytes, simulator->links[node][contention].factors[outlook]);
}

static enum yoke_contention in_launch(const struct pricing *pricing) {
    return pricing->portion.is_shared ? YOKE_CONTENDED : YOKE_PIPELINED;
}

/* The parts' copies are made together. */
static double cores_ns(const struct pricing *pricing, double bytes) {
    return pricing->portion.share * link_ns(pricing, 0, bytes / pricing->portion.share, YOKE_ALONE);
}

/* The first chunk waits for what all need. */
static double overlapping_share(const struct yoke_store_load *store, bool is_in) {
    return store->parts < 2 ? 0 : is_in && store->common > 0 ? 1 - store->common / store->needed : 1;
}

/* Bytes that the launch itself takes over a link. */
static void cross(struct pricing *pricing, const struct yoke_store_load *store, unsigned node,
                  struct yoke_traffic traffic, bool is_in) {
    struct load *load = &pricing->load;
    double ns = traffic.rate * link_ns(pricing, node, traffic.bytes, in_launch(pricing));
    load->around.link += ns;
    load->overlapping += overlapping_share(store, is_in) * ns;
    load->around.cores +=
        store->can_pin ? 0 : traffic.rate * YOKE_STAGING_SHARE * cores_ns(pricing, traffic.bytes);
}

/* The program's own copy of some bytes, or what its maps need. */
static void serve_host(struct pricing *pricing, const struct yoke_store_load *store, unsigned node,
                       struct yoke_traffic traffic, bool is_in) {
    if (traffic.rate == 0 || (store->is_mapped && !node))
        return;
    if (store->is_mapped) {
        cross(pricing, store, node, traffic, is_in);
        return;
    }
    struct load *load = &pricing->load;
    struct copying *copying = traffic.is_queued ? &load->around : is_in ? &load->before : &load->after;
    double copy_ns = traffic.rate * cores_ns(pricing, traffic.bytes);
    bool is_shared = pricing->portion.is_shared;
    /* A write leaves a backup on the host. Unless it is spread, that also stages it, and the link waits for
     * its first part. */
    copying->cores += copy_ns * (!node    ? 1
                                 : !is_in ? YOKE_STAGING_SHARE
                                          : 1 + is_shared * YOKE_STAGING_SHARE);
    if (!node)
        return;
    double ns =
        traffic.rate * link_ns(pricing, node, traffic.bytes, traffic.is_queued ? YOKE_PIPELINED : YOKE_ALONE);
    copying->link += ns + (is_in && !is_shared ? copy_ns / store->parts : 0);
    load->overlapping +=
        traffic.is_queued ? overlapping_share(store, is_in) * ns * (1 - 1 / store->parts) : 0;
}

/* Straight from other devices. */
static double peer_ns(const struct yoke_simulator *simulator, unsigned node, double bytes) {
    return bytes < 1 ? 0 : yoke_peer_latency_ns(simulator->node, node) + simulator->peer_ns[node] * bytes;
}

/* What a part needs of other parts' results, such as halos. Returns the bytes. */
static double exchange(struct pricing *pricing, const struct yoke_store_load *store, unsigned node) {
    const struct portion *portion = &pricing->portion;
    if (!portion->is_shared || !portion->far_node)
        return 0;
    double bytes = store->common * (1 - portion->share) +
                   fmax(portion->share - portion->kept_share, 0) * (store->needed - store->common);
    pricing->load.exchange +=
        store->change_rate *
        (portion->has_peers && pricing->simulator->peer_ns[node] > 0
             ? peer_ns(pricing->simulator, node, bytes)
             : (node ? 2 : 1) * link_ns(pricing, node ? node : portion->far_node, bytes, YOKE_ALONE));
    /* What several parts may write is read by its owner, after that has made a twin. Or it goes down, is
     * merged, and will have to go up again. */
    if (store->merges_on_peers && !portion->has_host) {
        pricing->load.exchange += peer_ns(pricing->simulator, node, store->overlap);
        pricing->load.serial += peer_ns(pricing->simulator, node, store->overlap);
    } else {
        pricing->load.serial += 2 * link_ns(pricing, 0, store->overlap, YOKE_ALONE) +
                                (node ? 2 * link_ns(pricing, node, store->overlap, YOKE_ALONE) : 0);
    }
    return store->change_rate * bytes;
}

static void add_store(struct pricing *pricing, const struct yoke_store_load *store) {
    unsigned own_node = pricing->simulator->node->members[pricing->portion.member].node;
    bool is_windowed = store->narrows && pricing->portion.streams;
    unsigned node = is_windowed ? 0 : own_node;
    double needed = store->common + pricing->portion.share * (store->needed - store->common);
    double written = pricing->portion.share * store->written;
    /* The launches between two of the host's visits bear them in equal parts, whatever each touches. */
    struct yoke_traffic writes = store->writes;
    struct yoke_traffic reads = store->reads;
    bool are_passed_on =
        pricing->portion.has_peers && pricing->simulator->peer_ns[node] > 0 && !store->is_mapped;
    double passed = are_passed_on ? store->common * (1 - pricing->portion.share) : 0;
    pricing->load.exchange += writes.rate * peer_ns(pricing->simulator, node, fmin(passed, writes.bytes));
    writes.bytes = writes.rate > 0 && store->needed > 0
                       ? (needed - passed) * fmin(writes.bytes / store->needed, 1 / writes.rate)
                       : 0;
    reads.bytes = reads.rate > 0 ? fmin(pricing->portion.share * reads.bytes, written / reads.rate) : 0;
    serve_host(pricing, store, node, writes, true);
    serve_host(pricing, store, node, reads, false);
    if (is_windowed) {
        cross(pricing, store, own_node, (struct yoke_traffic){needed, .rate = 1}, true);
        cross(pricing, store, own_node, (struct yoke_traffic){written, .rate = 1}, false);
    }
    double lacking = needed - store->held[node] - exchange(pricing, store, node);
    lacking -= store->is_mapped && store->is_fresh && writes.rate > 0 ? writes.bytes : 0;
    lacking -= store->is_fresh && writes.rate > 0 ? fmin(passed, store->writes.bytes) : 0;
    if (!pricing->conditions.is_now || lacking < 1)
        return;
    if (pricing->simulator->peer_ns[node] > 0) {
        double direct =
            fmin(lacking, fmax(store->needed - store->held[0], store->on_devices - store->held[node]));
        double ns = peer_ns(pricing->simulator, node, direct);
        pricing->load.taken += ns;
        pricing->load.given += ns / fmax(store->holder_count, 1);
        cross(pricing, store, node, (struct yoke_traffic){lacking - direct, .rate = 1}, true);
        return;
    }
    if (node)
        cross(pricing, store, node, (struct yoke_traffic){lacking, .rate = 1}, true);
    if (store->holder_count)
        pricing->load.serial +=
            link_ns(pricing, store->holder,
                    fmin(lacking, store->needed - store->held[0]) / store->holder_count, YOKE_ALONE);
}

static struct load load_of(const struct yoke_simulator *simulator, struct portion portion,
                           struct yoke_conditions conditions) {
    const struct yoke_workload *workload = simulator->workload;
    const struct yoke_processor *processor = &simulator->node->members[portion.member];
    struct pricing pricing = {simulator, portion, conditions, {.is_on_host = !processor->is_gpu}};
    for (unsigned i = 0; i < workload->store_count; i++)
        add_store(&pricing, &workload->stores[i]);
    const struct yoke_forecast *run = &simulator->runs[portion.member][portion.is_shared];
    enum yoke_outlook outlook = outlook_of(&pricing, true);
    double factor = run->factors[outlook];
    /* A split ends with its slowest part. */
    if (portion.is_shared && !portion.steals && outlook == YOKE_EXPECTED)
        factor *= 1 + run->deviation / 2;
    struct load load = pricing.load;
    load.run =
        (portion.is_shared ? processor->latency_ns : yoke_overhead_ns(processor, &workload->effort)) +
        factor * yoke_guessed_ns(processor, &workload->effort, portion.share * workload->effort.groups);
    if (conditions.is_now && outlook == YOKE_FEARED && !(simulator->measured >> portion.member & 1))
        load.run += YOKE_COLD_START_NS;
    load.chunks = portion.steals
                      ? load.overlapping / YOKE_CHUNK_NS
                      : yoke_pipeline_length(processor, &workload->effort, portion.share, load.overlapping);
    if (!workload->may_pipeline || load.is_on_host || load.chunks < 2)
        load.overlapping = 0;
    return load;
}

/* With chunks, the longer of a part's run and its crossings hides the other, but for one chunk. A link's
 * speed is that of both directions together. */
static double chain_of(const struct load *load, double cores) {
    double hidden = load->overlapping > 0 ? fmin(load->overlapping, load->run) * (1 - 1 / load->chunks) : 0;
    return fmax(load->around.link + load->run - hidden + (load->is_on_host ? cores : 0), cores);
}

/* Links and processors work side by side, and the cores on one thing after another. */
static double span_of(const struct load *loads, unsigned count) {
    struct load all = {0};
    for (const struct load *load = loads; load < loads + count; load++) {
        all.before =
            (struct copying){fmax(all.before.link, load->before.link), all.before.cores + load->before.cores};
        all.after =
            (struct copying){fmax(all.after.link, load->after.link), all.after.cores + load->after.cores};
        all.exchange = fmax(all.exchange, load->exchange);
        all.serial += load->serial;
        all.taken = fmax(all.taken, load->taken);
        all.given += load->given;
        all.around.cores += load->around.cores;
    }
    for (const struct load *load = loads; load < loads + count; load++)
        all.run = fmax(all.run, chain_of(load, all.around.cores));
    return fmax(all.before.link, all.before.cores) + all.exchange + all.serial + fmax(all.taken, all.given) +
           all.run + fmax(all.after.link, all.after.cores);
}

static unsigned far_node_among(const struct yoke_node_model *node, uint32_t members) {
    unsigned far = 0;
    for (; members && !far; members &= members - 1)
        far = node->members[__builtin_ctz(members)].node;
    return far;
}

static unsigned count_on_devices(const struct yoke_node_model *node, uint32_t members) {
    unsigned count = 0;
    for (; members; members &= members - 1)
        count += node->members[__builtin_ctz(members)].node != 0;
    return count;
}

/* What all the parts of a split among `members` have in common. */
static struct portion portion_among(const struct yoke_node_model *node, uint32_t members) {
    unsigned on_devices = count_on_devices(node, members);
    return (struct portion){.has_peers = on_devices > 1,
                            .has_host = on_devices < (unsigned)__builtin_popcount(members),
                            .far_node = far_node_among(node, members)};
}

static double total_of(const struct yoke_shares *shares, unsigned count) {
    double total = 0;
    for (unsigned i = 0; i < count; i++)
        total += shares->of[i];
    return total;
}

double yoke_simulate(const struct yoke_simulator *simulator, const struct yoke_plan *plan,
                     const struct yoke_shares *kept, struct yoke_conditions conditions) {
    struct load loads[YOKE_MAX_MEMBERS];
    struct portion portion = portion_among(simulator->node, yoke_members_of(plan));
    portion.is_shared = plan->part_count > 1;
    portion.steals = plan->steals;
    double total = kept ? total_of(kept, simulator->node->member_count) : 0;
    for (unsigned i = 0; i < plan->part_count; i++) {
        portion.member = plan->parts[i].member;
        portion.share = (double)yoke_length(plan->parts[i].own) / (double)simulator->workload->rows;
        portion.kept_share = kept && total > 0 ? kept->of[portion.member] / total : 1;
        portion.streams = simulator->workload->streamers >> portion.member & 1 &&
                          (plan->steals || portion.share > simulator->workload->most_shares[portion.member]);
        loads[i] = load_of(simulator, portion, conditions);
    }
    return span_of(loads, plan->part_count) +
           YOKE_PART_NS * (portion.is_shared * plan->part_count + plan->steals * 2 * YOKE_CHUNKS_OF_PART);
}

struct yoke_slope yoke_slope_of(const struct yoke_simulator *simulator, unsigned member, bool steals,
                                struct yoke_conditions conditions) {
    const struct yoke_workload *workload = simulator->workload;
    double room = 0;
    for (uint32_t left = workload->sharers & workload->streamers; left; left &= left - 1)
        room += workload->most_shares[__builtin_ctz(left)];
    struct portion portion = portion_among(simulator->node, workload->sharers);
    portion.member = member;
    portion.share = 1 / (double)workload->rows;
    portion.kept_share = 1;
    portion.is_shared = true;
    portion.steals = steals;
    portion.streams = workload->streamers >> member & 1 && (steals || room < 1);
    /* A device's share must not hang on the host's, which is dropped if it gains nothing. */
    portion.has_host = !simulator->node->members[member].node;
    struct load least = load_of(simulator, portion, conditions);
    portion.share = 1;
    struct load most = load_of(simulator, portion, conditions);
    double fixed_ns = chain_of(&least, least.around.cores);
    double chain_ns = chain_of(&most, most.around.cores);
    /* The copies that the program waits for are shared out too, and help to repay the overhead. */
    return (struct yoke_slope){fixed_ns + least.exchange,
                               fmax(chain_ns + most.serial + most.given - fixed_ns, 1),
                               YOKE_PART_NS * chain_ns / (chain_ns + most.before.link + most.after.link)};
}

/* Like members differ by noise, and one group more than its neighbours may cost a GPU a whole wave of them.
 */
static struct yoke_shares evened(struct yoke_shares shares, uint32_t members) {
    struct yoke_shares even = {0};
    uint32_t each = YOKE_SHARE_STEPS / (uint32_t)__builtin_popcount(members);
    for (; members; members &= members - 1) {
        unsigned member = (unsigned)__builtin_ctz(members);
        if (fabs((double)shares.of[member] - each) > 2 * YOKE_MARGIN * each)
            return shares;
        even.of[member] = each;
    }
    return even;
}

struct yoke_shares yoke_balance(const struct yoke_slope *slopes, uint32_t members) {
    for (;;) {
        double speed = 0;
        double work = 1;
        double overhead_ns = INFINITY;
        for (uint32_t left = members; left; left &= left - 1) {
            const struct yoke_slope *slope = &slopes[__builtin_ctz(left)];
            speed += 1 / slope->whole_ns;
            overhead_ns = fmin(overhead_ns, slope->overhead_ns);
            work += slope->fixed_ns / slope->whole_ns;
        }
        struct yoke_shares shares = {0};
        double least = fmax(YOKE_MARGIN / 2, overhead_ns * speed / work);
        uint32_t weakest = 0;
        for (uint32_t left = members; left; left &= left - 1) {
            unsigned member = (unsigned)__builtin_ctz(left);
            double share = (work / speed - slopes[member].fixed_ns) / slopes[member].whole_ns;
            shares.of[member] = (uint32_t)(fmin(fmax(share, 0), 1) * YOKE_SHARE_STEPS + 0.5);
            weakest = share < least ? 1U << member : weakest;
            least = fmin(least, share);
        }
        if (!weakest || weakest == members)
            return evened(shares, members);
        members &= ~weakest;
    }
}

/* The bytes go down from those that lose them, and then up, unless all are peers. */
double yoke_moving_ns(const struct yoke_simulator *simulator, const struct yoke_shares *from,
                      const struct yoke_shares *to, double bytes) {
    const struct yoke_node_model *node = simulator->node;
    double from_total = total_of(from, node->member_count);
    double to_total = total_of(to, node->member_count);
    double ns[2] = {0};
    double direct_ns = 0;
    for (unsigned i = 0; i < node->member_count; i++) {
        double gain = to->of[i] / to_total - from->of[i] / from_total;
        unsigned index = node->members[i].node;
        if (gain != 0)
            direct_ns =
                fmax(direct_ns, simulator->peer_ns[index] > 0 ? peer_ns(simulator, index, fabs(gain) * bytes)
                                                              : INFINITY);
        if (index)
            ns[gain > 0] =
                fmax(ns[gain > 0], yoke_link_ns(node, index, fabs(gain) * bytes,
                                                simulator->links[index][YOKE_ALONE].factors[YOKE_EXPECTED]));
    }
    return isinf(direct_ns) ? ns[0] + ns[1] : direct_ns;
}

double yoke_reallocating_ns(const struct yoke_simulator *simulator, const struct yoke_shares *from) {
    const struct yoke_workload *workload = simulator->workload;
    const struct yoke_node_model *node = simulator->node;
    double set_bytes = workload->other_bytes;
    for (unsigned i = 0; i < workload->store_count; i++)
        set_bytes += fmax(workload->stores[i].needed, workload->stores[i].written);
    double ns = 0;
    double all_bytes = 0;
    for (uint32_t left = workload->streamers & yoke_takers(from); left; left &= left - 1) {
        unsigned member = (unsigned)__builtin_ctz(left);
        unsigned index = node->members[member].node;
        double share = from->of[member] / total_of(from, node->member_count);
        double bytes = share <= workload->most_shares[member] ? 2 * share * set_bytes : 0;
        ns = fmax(
            ns, yoke_link_ns(node, index, bytes, simulator->links[index][YOKE_ALONE].factors[YOKE_EXPECTED]));
        all_bytes += bytes;
    }
    return fmax(ns, yoke_link_ns(node, 0, all_bytes, simulator->links[0][YOKE_ALONE].factors[YOKE_EXPECTED]));
}

uint32_t yoke_takers(const struct yoke_shares *shares) {
    uint32_t takers = 0;
    for (unsigned member = 0; member < YOKE_MAX_MEMBERS; member++)
        takers |= shares->of[member] ? 1U << member : 0;
    return takers;
}
