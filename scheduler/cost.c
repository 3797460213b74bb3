#include "scheduler/cost.h"

#include "core/base/arithmetic.h"

/* Shorter copies measure latency more than bandwidth. */
enum { SHORTEST_MEASURED_COPY = 4 << 20 };
/* Noise (page faults, another process) only ever adds time, so a lower figure is believed sooner. */
#define WEIGHT_OF_LOWER 0.75
#define WEIGHT_OF_HIGHER 0.25

/* The host's own link is a copy within it. */
#define GUESSED_HOST_BYTES_PER_NS 20.0

static double link_ns_per_byte[YOKE_MAX_NODES]; /* 0 until measured. */

static void learn(double *estimate, double measured) {
    double weight = measured < *estimate ? WEIGHT_OF_LOWER : WEIGHT_OF_HIGHER;
    *estimate += (*estimate > 0 ? weight : 1) * (measured - *estimate);
}

static double link_of(const struct yoke_node *node) {
    if (link_ns_per_byte[node->index] > 0)
        return link_ns_per_byte[node->index];
    return 1 / (node->device ? node->device->caps.link_bytes_per_ns : GUESSED_HOST_BYTES_PER_NS);
}

void yoke_cost_learn_link(const struct yoke_node *node, uint64_t bytes, uint64_t ns) {
    link_ns_per_byte[node->index] = link_of(node);
    if (bytes >= SHORTEST_MEASURED_COPY)
        learn(&link_ns_per_byte[node->index], (double)ns / (double)bytes);
}

void yoke_cost_learn_piece(struct yoke_history *history, const struct yoke_member *member, double items,
                           uint64_t ns) {
    learn(&history->ns_per_item[member->index], (double)(ns + 1) / items);
    history->is_measured = true;
}

static double guess_ns_per_item(const struct yoke_launch *launch, const struct yoke_member *member,
                                double bytes_per_item) {
    double computing = (double)launch->facts->operations / member->device->caps.operations_per_ns;
    double streaming = bytes_per_item / member->device->caps.bytes_per_ns;
    return computing > streaming ? computing : streaming;
}

/* A member that has not run the kernel is taken to miss its guess by as much as one that has. */
static double ns_per_item(const struct yoke_launch *launch, const struct yoke_member *member,
                          double bytes_per_item) {
    const double *measured = launch->history->ns_per_item;
    if (measured[member->index] > 0)
        return measured[member->index];
    double guess = guess_ns_per_item(launch, member, bytes_per_item);
    for (unsigned other = 0; other < yoke_machine.member_count; other++)
        if (measured[other] > 0)
            return guess * measured[other] /
                   guess_ns_per_item(launch, &yoke_machine.members[other], bytes_per_item);
    return guess;
}

static double crossing_ns(const struct yoke_node *node, uint64_t bytes) {
    return bytes && node->device ? node->device->caps.latency_ns + (double)bytes * link_of(node) : 0;
}

static double host_copy_ns(const struct yoke_store *store, uint64_t bytes) {
    return store->habits.is_mapped ? 0 : (double)bytes * link_of(yoke_host_node());
}

/* Bytes that the host rewrites or reads between launches are copied every time, wherever they are now. A
 * write goes straight to the member of a whole launch, but to the host first for one that is split. */
static void add_traffic(struct yoke_cost *cost, const struct yoke_store *store,
                        const struct yoke_store_use *use, const struct yoke_node *node, bool is_split) {
    uint64_t rewritten = yoke_min(store->habits.host_wrote, yoke_ranges_size(&use->needed));
    uint64_t read_back = yoke_min(store->habits.host_read, yoke_ranges_size(&use->written));
    cost->run_ns += crossing_ns(node, rewritten);
    cost->host_ns += is_split || !node->device ? host_copy_ns(store, rewritten) : 0;
    cost->host_ns += node->device ? crossing_ns(node, read_back) : host_copy_ns(store, read_back);
    uint64_t missing = yoke_store_missing(store, node, &use->needed);
    if (!missing)
        return;
    cost->move_ns += crossing_ns(node, missing - yoke_min(missing, rewritten));
    const struct yoke_node *holder = yoke_store_holder(store, &use->needed);
    for (unsigned i = 1; holder == node && i < yoke_node_count(); i++)
        if (i != node->index && store->replicas[i].valid.count)
            holder = yoke_node_at(i);
    if (holder != node)
        cost->move_ns += crossing_ns(holder, missing);
}

struct yoke_cost yoke_cost_of(const struct yoke_launch *launch, const struct yoke_member *member,
                              const struct yoke_footprint *footprint, bool is_split) {
    struct yoke_cost cost = {.run_ns = member->device->caps.latency_ns};
    uint64_t bytes = 0;
    for (const struct yoke_store_use *use = footprint->uses; use < footprint->uses + footprint->use_count;
         use++) {
        bytes += yoke_ranges_size(&use->needed) + yoke_ranges_size(&use->written);
        add_traffic(&cost, launch->bindings[use->argument].store, use, member->node, is_split);
    }
    double items =
        (double)yoke_product(footprint->box.count) * (double)yoke_product(launch->block->local_size);
    cost.run_ns += items * ns_per_item(launch, member, (double)bytes / items);
    return cost;
}
