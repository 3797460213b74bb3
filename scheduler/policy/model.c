#include "scheduler/policy/model.h"

#include <assert.h>
#include <math.h>

#include "scheduler/policy/constants.h"

/* Each class of size has this many bits more operations than the last. */
enum { CLASS_BITS = 3, SMALLEST_CLASS_BITS = 10 };

/* The copy pool has the job's cores even if no member does. */
void yoke_guess_host_link(struct yoke_node_model *node, unsigned cores) {
    double bytes_per_ns = 0;
    for (unsigned i = 0; i < node->member_count; i++)
        bytes_per_ns += node->members[i].is_gpu ? 0 : node->members[i].bytes_per_ns;
    node->links[0].bytes_per_ns =
        fmax(bytes_per_ns / 2,
             YOKE_CORE_BYTES_PER_NS * (bytes_per_ns > 0 ? 1 : sqrt(fmin(cores, YOKE_COPYING_CORES))));
}

struct yoke_forecast yoke_forecast_link(const struct yoke_node_model *node, unsigned index,
                                        enum yoke_contention contention) {
    const enum yoke_contention stand_ins[] = {contention, YOKE_PIPELINED, YOKE_ALONE};
    for (unsigned i = 0; i < YOKE_CONTENTION_COUNT; i++) {
        const struct yoke_estimate *estimate = &node->links[index].estimates[stand_ins[i]];
        if (estimate->samples)
            return yoke_forecast_of(estimate, node->link_clock, i ? YOKE_SAMPLE_DEVIATION / 4 : 0);
    }
    for (unsigned like = 1; like < index; like++)
        if (node->links[like].bytes_per_ns == node->links[index].bytes_per_ns)
            return yoke_guess(yoke_forecast_link(node, like, contention).factors[YOKE_EXPECTED],
                              YOKE_SAMPLE_DEVIATION / 4);
    return yoke_guess(1, YOKE_SAMPLE_DEVIATION);
}

double yoke_link_ns(const struct yoke_node_model *node, unsigned index, double bytes, double factor) {
    const struct yoke_link_model *link = &node->links[index];
    double ns = factor * bytes / link->bytes_per_ns;
    /* Until other cores have woken, one copies alone. */
    return bytes < 1 ? 0
           : index   ? link->latency_ns + ns
                     : fmin(bytes / YOKE_CORE_BYTES_PER_NS, 4 * YOKE_PART_NS + ns);
}

/* A link's stated speed is worth two samples: the first copies also pay for page faults and pinning. */
void yoke_learn_link(struct yoke_node_model *node, unsigned index, enum yoke_contention contention,
                     double bytes, double ns) {
    struct yoke_estimate *estimate = &node->links[index].estimates[contention];
    double expected = yoke_forecast_link(node, index, contention).factors[YOKE_EXPECTED];
    while (estimate->samples < 2)
        yoke_estimate_learn(estimate, expected, expected, node->link_clock);
    yoke_estimate_learn(estimate, ns * node->links[index].bytes_per_ns / bytes, expected, ++node->link_clock);
}

/* One that has not been timed is taken to be like the first that has, and that states the same speed. */
static double peer_factor(const struct yoke_node_model *node, const struct yoke_peer_link *link) {
    for (unsigned to = 1; !link->estimate.samples && to <= node->member_count; to++)
        for (const struct yoke_peer_link *like = node->peers[to];
             like <= node->peers[to] + node->member_count; like++)
            if (like->estimate.samples && like->bytes_per_ns == link->bytes_per_ns)
                return like->estimate.factor;
    return link->estimate.samples ? link->estimate.factor : 1;
}

double yoke_peer_ns_per_byte(const struct yoke_node_model *node, unsigned index, uint32_t members) {
    double ns = 0;
    for (; index && members; members &= members - 1) {
        unsigned from = node->members[__builtin_ctz(members)].node;
        const struct yoke_peer_link *link = &node->peers[index][from];
        if (!from || from == index)
            continue;
        if (link->bytes_per_ns == 0)
            return 0;
        ns = fmax(ns, peer_factor(node, link) / link->bytes_per_ns);
    }
    return ns;
}

/* A copy that waits for no one on the host starts sooner. */
double yoke_peer_latency_ns(const struct yoke_node_model *node, unsigned index) {
    return node->links[index].latency_ns / 2;
}

void yoke_learn_peer_link(struct yoke_node_model *node, unsigned to, unsigned from, double bytes, double ns) {
    struct yoke_peer_link *link = &node->peers[to][from];
    ns = fmax(ns - yoke_peer_latency_ns(node, to), ns / 2);
    if (link->bytes_per_ns > 0)
        yoke_estimate_learn(&link->estimate, ns * link->bytes_per_ns / bytes, peer_factor(node, link),
                            ++node->link_clock);
}

size_t yoke_estimate_count(unsigned member_count) {
    return 2UL * YOKE_SIZE_CLASSES * member_count;
}

unsigned yoke_size_class(const struct yoke_effort *effort) {
    int bits = ilogb(effort->groups * effort->group_size * effort->operations + 1);
    int size_class = bits < SMALLEST_CLASS_BITS ? 0 : (bits - SMALLEST_CLASS_BITS) / CLASS_BITS;
    return size_class < YOKE_SIZE_CLASSES ? (unsigned)size_class : YOKE_SIZE_CLASSES - 1;
}

double yoke_overhead_ns(const struct yoke_processor *processor, const struct yoke_effort *effort) {
    return effort->is_in_long_run && processor->replayed_ns > 0 ? processor->replayed_ns
                                                                : processor->latency_ns;
}

double yoke_guessed_ns(const struct yoke_processor *processor, const struct yoke_effort *effort,
                       double groups) {
    double items =
        fmax(fmax(groups, processor->compute_units) * effort->group_size, processor->filling_items);
    return fmax(items * effort->operations / processor->operations_per_ns,
                groups * effort->group_size * effort->bytes / processor->bytes_per_ns);
}

static struct yoke_estimate *estimate_at(const struct yoke_node_model *node,
                                         const struct yoke_kernel_model *kernel, struct yoke_model_key key) {
    return &kernel->estimates[((size_t)key.size_class * node->member_count + key.member) * 2 + key.is_shared];
}

/* Of the member's own estimates, that of the nearest size; the other kind of launch stands in. */
static const struct yoke_estimate *nearest(const struct yoke_node_model *node,
                                           const struct yoke_kernel_model *kernel,
                                           struct yoke_model_key key) {
    for (unsigned i = 0; i < 4 * YOKE_SIZE_CLASSES; i++) {
        unsigned distance = (i + 2) / 4;
        struct yoke_model_key near = {i / 2 % 2 ? key.size_class + distance : key.size_class - distance,
                                      key.member, key.is_shared ^ i % 2};
        if (near.size_class < YOKE_SIZE_CLASSES && estimate_at(node, kernel, near)->samples)
            return estimate_at(node, kernel, near);
    }
    return NULL;
}

/* A member that has not run the kernel is taken to miss its guess as another has: one of its kind if
 * possible.
 */
static const struct yoke_estimate *stand_in(const struct yoke_node_model *node,
                                            const struct yoke_kernel_model *kernel, struct yoke_model_key key,
                                            double *out_doubt) {
    const struct yoke_estimate *own = estimate_at(node, kernel, key);
    *out_doubt = own->samples ? 0 : YOKE_GUESS_DEVIATION;
    if (own->samples || !kernel->measured)
        return own;
    uint32_t alike = 0;
    for (unsigned i = 0; i < node->member_count; i++)
        alike |= (uint32_t)(node->members[i].is_gpu == node->members[key.member].is_gpu) << i;
    alike &= kernel->measured;
    unsigned member = key.member;
    if (!(alike >> member & 1))
        key.member = (unsigned)__builtin_ctz(alike ? alike : kernel->measured);
    bool is_twin = estimate_at(node, kernel, key)->samples > 1 &&
                   node->members[key.member].operations_per_ns == node->members[member].operations_per_ns;
    *out_doubt = !alike ? YOKE_GUESS_DEVIATION : YOKE_SAMPLE_DEVIATION / (is_twin ? 4 : 1);
    return nearest(node, kernel, key);
}

static double factor_of(const struct yoke_estimate *estimate, double doubt) {
    return !estimate->samples ? 1 : doubt == YOKE_GUESS_DEVIATION ? estimate->portable : estimate->factor;
}

struct yoke_forecast yoke_forecast_kernel(const struct yoke_node_model *node,
                                          const struct yoke_kernel_model *kernel, struct yoke_model_key key) {
    double doubt = 0;
    const struct yoke_estimate *estimate = stand_in(node, kernel, key, &doubt);
    return doubt > 0 ? yoke_guess(factor_of(estimate, doubt), doubt)
                     : yoke_forecast_of(estimate, kernel->clocks[key.size_class], 0);
}

struct yoke_estimate yoke_expect_kernel(const struct yoke_node_model *node,
                                        const struct yoke_kernel_model *kernel, struct yoke_model_key key) {
    double doubt = 0;
    const struct yoke_estimate *estimate = stand_in(node, kernel, key, &doubt);
    return (struct yoke_estimate){(float)factor_of(estimate, doubt),
                                  .samples = doubt > 0 ? 0 : estimate->samples};
}

/* What a cold start explains is not held against a member, though it is feared. */
static void learn(const struct yoke_node_model *node, struct yoke_kernel_model *kernel,
                  struct yoke_model_key key, const struct yoke_piece_sum *sum, double factor) {
    struct yoke_estimate *estimate = estimate_at(node, kernel, key);
    double expected = yoke_expect_kernel(node, kernel, key).factor;
    double started = factor - YOKE_COLD_START_NS / sum->guessed_ns;
    double warm = started / (node->members[key.member].is_gpu ? sqrt(YOKE_COLDNESS) : YOKE_COLDNESS);
    bool is_cold = !(kernel->measured >> key.member & 1);
    yoke_estimate_learn(estimate, is_cold ? fmax(warm, fmin(factor, expected)) : factor, expected,
                        kernel->clocks[key.size_class]);
    if (is_cold)
        estimate->latest = (float)fmax(estimate->factor, started);
    double overhead_ns = 4 * YOKE_PART_NS * sum->count;
    estimate->portable =
        (float)((estimate->factor * sum->guessed_ns + overhead_ns) / (sum->guessed_ns + overhead_ns));
}

/* Uneven work shows only in totals: a part that went quickly speaks for its own share, and the rest is taken
 * to be as in a whole launch, or as in all parts together. With even work, nothing competes with a GPU, and
 * contention makes no CPU faster. */
void yoke_learn_kernel(const struct yoke_node_model *node, struct yoke_kernel_model *kernel,
                       const struct yoke_timing *timing) {
    assert(timing->size_class < YOKE_SIZE_CLASSES);
    double pooled = 0;
    for (uint32_t left = timing->members; left; left &= left - 1) {
        const struct yoke_piece_sum *sum = &timing->sums[__builtin_ctz(left)];
        pooled += sum->share * sum->ns / sum->guessed_ns;
    }
    for (uint32_t left = timing->members; left; left &= left - 1) {
        struct yoke_model_key key = {timing->size_class, (unsigned)__builtin_ctz(left), timing->is_shared};
        const struct yoke_piece_sum *sum = &timing->sums[key.member];
        double factor = sum->ns / sum->guessed_ns;
        struct yoke_estimate *own = estimate_at(node, kernel, key);
        struct yoke_estimate *other =
            estimate_at(node, kernel, (struct yoke_model_key){key.size_class, key.member, !key.is_shared});
        if (timing->is_shared && timing->is_uneven)
            factor += fmax(1 - sum->share, 0) * fmax((other->samples ? other->factor : pooled) - factor, 0);
        learn(node, kernel, key, sum, factor);
        bool is_bound = key.is_shared && other->samples && own->factor < other->factor;
        if (node->members[key.member].is_gpu ? !timing->is_uneven || !other->samples : is_bound)
            *other = *own;
    }
    kernel->measured |= timing->members;
}

void yoke_doubt_kernel(const struct yoke_node_model *node, struct yoke_kernel_model *kernel,
                       unsigned member) {
    for (unsigned i = 0; i < 2 * YOKE_SIZE_CLASSES; i++)
        yoke_estimate_doubt(estimate_at(node, kernel, (struct yoke_model_key){i / 2, member, i % 2}));
}

void yoke_recall_kernel(const struct yoke_node_model *node, struct yoke_kernel_model *kernel,
                        const char *saved) {
    size_t count = yoke_estimate_count(node->member_count);
    yoke_recall_estimates(kernel->estimates, saved, count);
    for (size_t i = 0; i < count; i++)
        kernel->measured |= (uint32_t)(kernel->estimates[i].samples > 0) << i / 2 % node->member_count;
}
