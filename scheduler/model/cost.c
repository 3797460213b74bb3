#include "scheduler/model/cost.h"

#include <math.h>
#include <string.h>

#include "core/base/arithmetic.h"
#include "scheduler/model/estimate.h"

/* A copy to or from pinned slots, which stay in cache, takes the cores this share of one within the host. */
#define STAGING_SHARE 0.7
/* Hot code and warm pages can take this much of the time that a first launch did. */
#define OPTIMISM 0.4
/* A member that is slower than its like by less than this still gets a share, and so is measured. */
#define SUSPECT 2
#define OUTLANDISH 30
/* A piece can be this much faster than usual by chance. */
#define LUCK 1.25F
/* Each class of size has this many bits more operations than the last. */
enum { CLASS_BITS = 3, SMALLEST_CLASS_BITS = 10 };

/* A kernel whose data decides its work takes far longer now and then. That is averaged over this many pieces,
 * none of which counts as more than this many times the usual. */
enum { EXCESS_MEMORY = 16, LARGEST_EXCESS = 16, FIRST_SETTLED_SAMPLE = 2 };

static double guess_ns(const struct yoke_launch *launch, const struct yoke_member *member, double groups) {
    const struct yoke_caps *caps = &member->device->caps;
    double size = (double)yoke_product(launch->block->enqueued_size);
    double items = fmax(fmax(groups, caps->compute_units) * size, (double)caps->filling_items);
    return fmax(items * launch->operations / caps->operations_per_ns,
                groups * size * launch->bytes / caps->bytes_per_ns);
}

int yoke_size_class(const struct yoke_launch *launch) {
    int bits = ilogb((double)yoke_product(launch->block->global_size) * launch->operations + 1);
    return (int)yoke_min((uint64_t)(bits < SMALLEST_CLASS_BITS ? 0 : bits - SMALLEST_CLASS_BITS) / CLASS_BITS,
                         YOKE_SIZE_CLASSES - 1);
}

static struct yoke_model *model_of(const struct yoke_launch *launch, int size_class, unsigned member,
                                   bool is_shared) {
    bool competes = is_shared && !(yoke_machine.gpus >> member & 1);
    return &launch->history->models[((size_t)size_class * yoke_machine.member_count + member) * 2 + competes];
}

/* That of the other kind of launch stands in while there is none. */
static const struct yoke_model *known_model(const struct yoke_launch *launch, int size_class, unsigned member,
                                            bool is_shared) {
    const struct yoke_model *model = model_of(launch, size_class, member, is_shared);
    return model->factor > 0 ? model : model_of(launch, size_class, member, !is_shared);
}

/* That of the nearest size that has one, or 0. */
static double own_factor(const struct yoke_launch *launch, int size_class, unsigned member, bool is_shared) {
    double factor = 0;
    for (int i = 0; factor == 0 && i < 2 * YOKE_SIZE_CLASSES; i++) {
        int near = size_class + (i % 2 ? (i + 1) / 2 : -i / 2);
        const struct yoke_model *model =
            near >= 0 && near < YOKE_SIZE_CLASSES ? known_model(launch, near, member, is_shared) : NULL;
        factor = model ? model->factor + fmaxf(model->excess, 0) : 0;
    }
    return factor;
}

/* A member that has not run the kernel is taken to miss its guess as others have: one of its own kind if
 * possible. */
static double factor_of(const struct yoke_launch *launch, const struct yoke_member *member, bool is_shared) {
    if (!launch->history->is_measured)
        return 1;
    int size_class = yoke_size_class(launch);
    double factor = own_factor(launch, size_class, member->index, is_shared);
    yoke_members alike = yoke_machine.gpus >> member->index & 1 ? yoke_machine.gpus : ~yoke_machine.gpus;
    for (int round = 0; factor == 0 && round < 2; round++)
        YOKE_FOR_MEMBERS (other, round ? ~alike : alike)
            factor = factor > 0 ? factor : own_factor(launch, size_class, other->index, is_shared);
    return factor > 0 ? factor : 1;
}

double yoke_run_ns(const struct yoke_launch *launch, const struct yoke_member *member, bool is_shared,
                   double groups) {
    return member->device->caps.least_ns +
           factor_of(launch, member, is_shared) * guess_ns(launch, member, groups);
}

unsigned yoke_cost_samples(const struct yoke_launch *launch, const struct yoke_member *member,
                           bool is_shared) {
    const struct yoke_model *model = known_model(launch, yoke_size_class(launch), member->index, is_shared);
    return model->is_on_trial ? 0 : model->samples;
}

void yoke_cost_put_on_trial(const struct yoke_launch *launch, const struct yoke_member *member,
                            bool is_shared, bool is_bold) {
    struct yoke_model *model = model_of(launch, yoke_size_class(launch), member->index, is_shared);
    double factor =
        factor_of(launch, member, is_shared) *
        (known_model(launch, yoke_size_class(launch), member->index, is_shared)->is_on_trial ? 1 : OPTIMISM);
    *model = (struct yoke_model){(float)(is_bold ? fmin(factor, 1) : factor), .is_on_trial = true};
}

void yoke_cost_reset_outlier(const struct yoke_launch *launch, const struct yoke_member *member,
                             const struct yoke_member *peer, bool is_cheap) {
    double factor = fmin(factor_of(launch, peer, false), factor_of(launch, peer, true));
    for (int is_shared = 0; is_shared < 2; is_shared++) {
        struct yoke_model *model = model_of(launch, yoke_size_class(launch), member->index, is_shared);
        double ratio = factor_of(launch, member, is_shared) / factor;
        if (is_cheap ? ratio > SUSPECT : ratio > OUTLANDISH && !model->was_reset)
            *model = (struct yoke_model){(float)factor, .is_on_trial = true, .was_reset = true};
    }
}

void yoke_cost_put_sharing_on_trial(const struct yoke_launch *launch, const struct yoke_member *member,
                                    const struct yoke_member *peer) {
    double factor = factor_of(launch, peer, false);
    if (factor_of(launch, member, true) > LUCK * factor)
        *model_of(launch, yoke_size_class(launch), member->index, true) =
            (struct yoke_model){(float)factor, .is_on_trial = true};
}

double yoke_cost_learn_piece(struct yoke_launch *launch, const struct yoke_member *member, bool is_shared,
                             double groups, uint64_t ns) {
    double expected = yoke_run_ns(launch, member, is_shared, groups);
    double guess = guess_ns(launch, member, groups);
    /* A piece that is mostly overhead shows only that its work took no longer. */
    double work = fmax((double)ns - member->device->caps.least_ns, fmin(guess, (double)ns + 1));
    struct yoke_model *model = model_of(launch, yoke_size_class(launch), member->index, is_shared);
    /* A member's first chunk ever is cold, and is replaced by later ones. One with next to no work would make
     * it seem able to take all the rest. */
    bool is_empty = (double)ns < YOKE_BRIEF_NS && OUTLANDISH * (double)ns < expected;
    if (launch->sums_chunks && (model->samples || is_empty)) {
        launch->history->sums[member->index].ns += (float)work;
        launch->history->sums[member->index].guessed_ns += (float)guess;
        if (is_empty || launch->settled >> member->index & 1)
            return (double)ns / expected;
    }
    if (model->samples >= FIRST_SETTLED_SAMPLE && expected >= YOKE_BRIEF_NS && !is_shared)
        model->excess +=
            (float)(fmin(work / guess, LARGEST_EXCESS * model->factor) - model->factor - model->excess) /
            EXCESS_MEMORY;
    model->factor = (float)(model->samples ? yoke_corrected(model->factor, work / guess) : work / guess);
    /* Contention makes no member faster. */
    struct yoke_model *alone = model_of(launch, yoke_size_class(launch), member->index, false);
    if (alone->factor > LUCK * model->factor && model->samples >= FIRST_SETTLED_SAMPLE &&
        !launch->sums_chunks)
        alone->factor = LUCK * model->factor;
    /* A hope that has been overtaken would never be put to the test. */
    if (alone->is_on_trial && alone != model && model->samples >= FIRST_SETTLED_SAMPLE &&
        !launch->sums_chunks)
        alone->factor = fminf(alone->factor, model->factor / LUCK);
    model->samples += model->samples < UINT16_MAX;
    model->is_on_trial = false;
    launch->history->is_measured = true;
    return (double)ns / expected;
}

static void learn_sums(struct yoke_task *task) {
    const struct yoke_launch *launch = (struct yoke_launch *)task;
    YOKE_FOR_MEMBERS (member, launch->workers) {
        struct yoke_chunk_sum *sum = &launch->history->sums[member->index];
        struct yoke_model *model = model_of(launch, yoke_size_class(launch), member->index, true);
        if (sum->guessed_ns == 0)
            continue;
        double measured = sum->ns / sum->guessed_ns;
        *sum = (struct yoke_chunk_sum){0};
        model->factor = (float)(launch->settled >> member->index & 1 ? yoke_corrected(model->factor, measured)
                                                                     : measured);
        model->samples += !model->samples;
        model->is_on_trial = false;
        launch->history->is_measured = true;
    }
}

void yoke_cost_sum_chunks(struct yoke_launch *launch) {
    launch->sums_chunks = true;
    launch->task.learn = learn_sums;
    YOKE_FOR_MEMBERS (member, launch->members)
        launch->settled |=
            model_of(launch, yoke_size_class(launch), member->index, true)->samples ? 1U << member->index : 0;
}

/* The part of the host's traffic that each launch bears. */
static double burden(const struct yoke_recurrence *recurrence) {
    return 1 / fmax(recurrence->period, recurrence->since + 1.0);
}

/* The program's own copy of some bytes, or what its maps need: to the host's memory, or over a link. */
static void add_traffic(const struct yoke_node *node, enum yoke_contention in_launch,
                        const struct yoke_store *store, const struct yoke_recurrence *recurrence,
                        uint64_t bytes, double *link_ns, double *core_ns) {
    bytes = yoke_min(bytes, recurrence->bytes);
    if (!bytes)
        return;
    bool needs_cores = !store->access.is_mapped || (node->device && !yoke_store_can_pin(store));
    if (needs_cores)
        *core_ns += burden(recurrence) * yoke_link_ns(yoke_host_node(), bytes, YOKE_ALONE) *
                    (node->device ? STAGING_SHARE : 1);
    if (node->device)
        *link_ns += burden(recurrence) * yoke_link_ns(node, bytes,
                                                      store->access.is_mapped ? in_launch
                                                      : recurrence->is_queued ? YOKE_PIPELINED
                                                                              : YOKE_ALONE);
}

static double fetch_ns(const struct yoke_store *store, const struct yoke_store_use *use,
                       const struct yoke_node *node, enum yoke_contention in_launch, uint64_t missing) {
    double ns = node->device ? yoke_link_ns(node, missing, in_launch) : 0;
    uint64_t on_devices = yoke_min(missing, yoke_store_missing(store, yoke_host_node(), &use->needed));
    for (unsigned i = 1; on_devices && i < yoke_node_count(); i++) {
        uint64_t held =
            i == node->index
                ? 0
                : yoke_min(on_devices, yoke_region_common_size(&use->needed, &store->replicas[i].valid));
        ns += yoke_link_ns(yoke_node_at(i), held, YOKE_ALONE);
        on_devices -= held;
    }
    return ns;
}

static void add_use(struct yoke_cost *cost, const struct yoke_store *store, const struct yoke_store_use *use,
                    const struct yoke_node *node, enum yoke_contention in_launch) {
    const struct yoke_access_pattern *access = &store->access;
    uint64_t needed = yoke_region_size(&use->needed);
    uint64_t written = yoke_region_size(&use->written);
    add_traffic(node, in_launch, store, &access->writing, needed, &cost->steady.in_ns,
                &cost->steady.in_core_ns);
    add_traffic(node, in_launch, store, &access->reading, written, &cost->steady.out_ns,
                &cost->steady.out_core_ns);
    if (node->device && (needed >= YOKE_PIPELINE_PART || written >= YOKE_PIPELINE_PART))
        cost->steady.overlaps |= access->is_mapped || access->writing.is_queued;
    uint64_t missing = yoke_store_missing(store, node, &use->needed);
    if (!missing)
        return;
    double ns = fetch_ns(store, use, node, in_launch, missing);
    uint64_t explained = access->writing.since ? 0 : yoke_min(access->writing.bytes, missing);
    double unexplained_ns = ns * (double)(missing - explained) / (double)missing;
    cost->unexplained_ns += unexplained_ns;
    /* What the program has just written will serve all launches up to its next write, so this one bears only
     * its part. */
    cost->now.in_ns += unexplained_ns + (ns - unexplained_ns) * burden(&access->writing);
    cost->now.overlaps |= node->device && missing >= 2UL * YOKE_PIPELINE_PART;
}

/* Its bytes live on the host, and pass through the member at every launch. */
static void add_windowed_use(struct yoke_cost *cost, const struct yoke_store *store,
                             const struct yoke_store_use *use, const struct yoke_node *node,
                             enum yoke_contention in_launch) {
    add_use(cost, store, use, yoke_host_node(), in_launch);
    uint64_t needed = yoke_region_size(&use->needed);
    uint64_t written = yoke_region_size(&use->written);
    cost->now.in_ns += yoke_link_ns(node, needed, YOKE_PIPELINED);
    cost->steady.in_ns += yoke_link_ns(node, needed, YOKE_PIPELINED);
    cost->steady.out_ns += yoke_link_ns(node, written, YOKE_PIPELINED);
    /* Until it is pinned. */
    if (!yoke_store_can_pin(store))
        cost->steady.out_core_ns +=
            STAGING_SHARE * yoke_link_ns(yoke_host_node(), needed + written, YOKE_ALONE);
    cost->steady.overlaps = true;
}

/* Results that another kernel last used on a device will probably be wanted there again. Those last used on
 * the host are not held back in this way, or a group of kernels could never move to a GPU one by one. */
static double straying_ns(const struct yoke_launch *launch, const struct yoke_store_use *use,
                          const struct yoke_node *node) {
    const struct yoke_access_pattern *access = &yoke_store_of(launch, use)->access;
    bool strays = access->home && access->home->device && access->home != node &&
                  access->user != launch->history && !yoke_is_due(&access->reading);
    return strays ? yoke_link_ns(access->home, yoke_region_size(&use->written), YOKE_ALONE) : 0;
}

struct yoke_cost yoke_cost_of(const struct yoke_launch *launch, const struct yoke_member *member,
                              const struct yoke_footprint *footprint, uint64_t windowed, bool is_shared) {
    struct yoke_cost cost = {0};
    const struct yoke_caps *caps = &member->device->caps;
    for (unsigned i = 0; i < footprint->use_count; i++, windowed >>= 1)
        (windowed & 1 ? add_windowed_use : add_use)(&cost, yoke_store_of(launch, &footprint->uses[i]),
                                                    &footprint->uses[i], member->node,
                                                    is_shared ? YOKE_CONTENDED : YOKE_PIPELINED);
    double stray_ns = 0;
    YOKE_FOR_USES (use, footprint)
        stray_ns += straying_ns(launch, use, member->node);
    cost.steady.run_ns = cost.now.run_ns =
        stray_ns + yoke_run_ns(launch, member, is_shared, (double)yoke_product(footprint->box.count)) +
        caps->latency_ns - caps->least_ns;
    cost.steady.is_on_host = cost.now.is_on_host = caps->type == CL_DEVICE_TYPE_CPU;
    cost.now.out_ns = cost.steady.out_ns;
    cost.now.out_core_ns = cost.steady.out_core_ns;
    cost.now.overlaps |= cost.steady.overlaps;
    /* The cores that run it also make the copies of a CPU member with memory of its own. */
    if (cost.now.is_on_host) {
        cost.now = (struct yoke_demand){cost.now.run_ns + cost.now.in_ns + cost.now.out_ns,
                                        .out_core_ns = member->node->device ? 0 : cost.now.out_core_ns,
                                        .is_on_host = true};
        cost.steady.overlaps = false;
    }
    return cost;
}
