#include "scheduler/commands/learning.h"

#include <math.h>
#include <stdlib.h>

#include "core/base/arithmetic.h"
#include "core/base/grant.h"
#include "scheduler/plan/access.h"
#include "scheduler/policy/constants.h"

/* Shorter copies measure latency more than bandwidth. */
enum { SHORTEST_MEASURED_COPY = 256 << 10 };

/* A device has to see a run of brief launches for about so long before it replays it. */
enum { PIECES_TO_REPLAY = 128 };

/* Copies overlap each other, so what counts is the time in which any was under way. */
static struct crossings {
    uint64_t bytes, ns, busy_until, preparations;
} crossings[YOKE_MAX_NODES][YOKE_CONTENTION_COUNT];

struct yoke_node_model *yoke_node_model(void) {
    static struct yoke_node_model model;
    if (model.member_count)
        return &model;
    model.member_count = yoke_machine.member_count;
    YOKE_FOR_MEMBERS (member, ~0U) {
        const struct yoke_caps *caps = &member->device->caps;
        model.members[member->index] = (struct yoke_processor){caps->type == CL_DEVICE_TYPE_GPU,
                                                               member->node->index,
                                                               caps->compute_units,
                                                               (double)caps->filling_items,
                                                               caps->operations_per_ns,
                                                               caps->bytes_per_ns,
                                                               caps->latency_ns,
                                                               caps->least_ns,
                                                               caps->replayed_ns};
        if (member->node->device)
            model.links[member->node->index] =
                (struct yoke_link_model){caps->link_bytes_per_ns, .latency_ns = caps->latency_ns};
    }
    yoke_guess_host_link(&model, yoke_grant()->cores);
    return &model;
}

void yoke_note_peers(yoke_members members) {
    YOKE_FOR_MEMBERS (member, members & yoke_machine.gpus)
        YOKE_FOR_MEMBERS (other, members & yoke_machine.gpus & ~(1U << member->index))
            yoke_node_model()->peers[member->node->index][other->node->index].bytes_per_ns =
                (float)yoke_node_peer_speed(member->node, other->node);
}

struct yoke_effort yoke_effort_of(const struct yoke_launch *launch) {
    /* What cannot be bounded is a whole buffer, of which each operation touches a word at most. */
    return (struct yoke_effort){(double)yoke_product(launch->block->group_count),
                                (double)yoke_product(launch->block->enqueued_size), launch->operations,
                                fmin(launch->history->item_bytes, 8 * launch->operations),
                                launch->is_in_long_run};
}

/* The largest among its stores'. New stores join that of the kernel's last launch. */
static struct yoke_working_set *set_of(const struct yoke_launch *launch, unsigned size_class) {
    struct yoke_store_set *largest = NULL;
    for (uint32_t i = 0; i < launch->facts->argument_count; i++) {
        struct yoke_store_set *set = launch->bindings[i].store ? launch->bindings[i].store->access.set : NULL;
        largest = set && set != largest && (!largest || set->bytes > largest->bytes) ? set : largest;
    }
    return largest ? (struct yoke_working_set *)largest : yoke_knowledge_of(launch)->sizes[size_class].set;
}

static void join(struct yoke_store_set **membership, struct yoke_store_set *set, uint64_t bytes) {
    if (*membership == set)
        return;
    set->holds++;
    set->bytes += bytes;
    yoke_store_set_leave(*membership, bytes);
    *membership = set;
}

struct yoke_case yoke_case_of(const struct yoke_launch *launch, unsigned size_class) {
    struct yoke_knowledge *knowledge = yoke_knowledge_of(launch);
    struct yoke_size_knowledge *size = &knowledge->sizes[size_class];
    struct yoke_working_set *set = set_of(launch, size_class);
    if (!set && !(set = calloc(1, sizeof *set)))
        return (struct yoke_case){0};
    struct yoke_store_set *latest = (struct yoke_store_set *)size->set;
    join(&latest, &set->stores, 0);
    size->set = set;
    for (uint32_t i = 0; i < launch->facts->argument_count; i++) {
        struct yoke_store *store = launch->bindings[i].store;
        if (store)
            join(&store->access.set, &set->stores, store->size);
    }
    return (struct yoke_case){yoke_node_model(), &knowledge->model, &set->layout, &size->decision};
}

static void learn_from_copy(const struct yoke_step *step) {
    unsigned node = (step->destination->device ? step->destination : step->source)->index;
    enum yoke_contention contention = step->work.is_shared ? YOKE_CONTENDED
                                      : step->is_pipelined ? YOKE_PIPELINED
                                                           : YOKE_ALONE;
    struct crossings *sum = &crossings[node][contention];
    if (sum->preparations != yoke_preparation_count)
        *sum = (struct crossings){.busy_until = step->work.ended, .preparations = yoke_preparation_count};
    if (step->work.ended <= sum->busy_until && !sum->ns)
        return;
    sum->bytes += step->copy.size;
    sum->ns += yoke_max(step->work.ended, sum->busy_until) - yoke_max(step->work.started, sum->busy_until);
    sum->busy_until = yoke_max(step->work.ended, sum->busy_until);
    if ((double)sum->ns < YOKE_DECISION_NS * (contention == YOKE_ALONE ? 1 : YOKE_MOST_DEPTH))
        return;
    yoke_learn_link(yoke_node_model(), node, contention, (double)sum->bytes, (double)sum->ns);
    sum->bytes = sum->ns = 0;
}

static void sum_piece(const struct yoke_step *step) {
    const struct yoke_launch *launch = (struct yoke_launch *)step->task;
    unsigned member = ((const struct yoke_member *)step->subject)->index;
    const struct yoke_processor *processor = &yoke_node_model()->members[member];
    struct yoke_effort effort = yoke_effort_of(launch);
    double guessed_ns = yoke_guessed_ns(processor, &effort, (double)yoke_product(step->piece.group_count));
    double ns = (double)(step->work.ended - step->work.started);
    struct yoke_piece_sum *sum = &yoke_knowledge_of(launch)->sums[member];
    /* A piece that is mostly overhead shows only that its work took no longer. */
    sum->ns += (float)fmax(ns - processor->least_ns, fmin(guessed_ns, ns + 1));
    sum->count++;
    sum->guessed_ns += (float)guessed_ns;
    sum->share += (float)((double)yoke_product(step->piece.group_count) / effort.groups);
}

void yoke_learn_from_step(const struct yoke_step *step) {
    uint64_t ns = step->work.ended - step->work.started;
    if (step->is_piece && ns > (uint64_t)YOKE_SPLIT_NS)
        ((struct yoke_launch *)step->task)->history->sharable_ns += ns - (uint64_t)YOKE_SPLIT_NS;
    if (step->shows_link && step->copy.size >= SHORTEST_MEASURED_COPY)
        learn_from_copy(step);
    else if (step->source != step->destination && step->copy.direction == YOKE_WITHIN &&
             step->copy.size >= YOKE_PIPELINE_PART && !step->work.may_skip_times &&
             step->work.ended > step->work.started)
        yoke_learn_peer_link(yoke_node_model(), step->destination->index, step->source->index,
                             (double)step->copy.size, (double)ns);
    else if (step->is_piece && !step->work.may_skip_times)
        sum_piece(step);
}

static void learn_from_sums(const struct yoke_launch *launch) {
    struct yoke_knowledge *knowledge = yoke_knowledge_of(launch);
    yoke_members timed = 0;
    YOKE_FOR_MEMBERS (member, launch->workers) {
        const struct yoke_piece_sum *sum = &knowledge->sums[member->index];
        timed |= (yoke_members)(sum->ns > 0 && sum->guessed_ns > 0) << member->index;
        if (sum->ns > YOKE_PART_NS)
            yoke_log(YOKE_LOG_DEBUG, "%.200s on %s: %.0f%% of it took %.0f us, %.2f times the guess",
                     yoke_facts_text(launch->facts, launch->facts->name), member->name, 100 * sum->share,
                     sum->ns / 1e3, sum->ns / sum->guessed_ns);
    }
    struct yoke_timing timing = {launch->size_class, timed, !yoke_is_one_member(launch->workers),
                                 launch->facts->traits & YOKE_TRAIT_UNEVEN, knowledge->sums};
    yoke_learn_kernel(yoke_node_model(), &knowledge->model, &timing);
    YOKE_FOR_MEMBERS (member, timed)
        knowledge->sums[member->index] = (struct yoke_piece_sum){0};
}

void yoke_learn_from_launch(struct yoke_task *task) {
    static uint64_t last_end_ns;
    static uint64_t last_preparations;
    const struct yoke_launch *launch = (struct yoke_launch *)task;
    learn_from_sums(launch);
    if (launch->receipt.simulated_ns == 0)
        return;
    uint64_t end_ns = yoke_graph_busy_ns();
    struct yoke_receipt receipt = launch->receipt;
    receipt.is_typical &= last_preparations == yoke_preparation_count;
    YOKE_FOR_MEMBERS (member, launch->is_in_long_run ? launch->workers : 0)
        receipt.is_typical &= member->device->caps.replayed_ns == 0 ||
                              receipt.simulated_ns > 2 * member->device->caps.latency_ns ||
                              launch->history->piece_counts[member->index] > PIECES_TO_REPLAY;
    last_preparations = yoke_preparation_count;
    yoke_settle(&set_of(launch, launch->size_class)->layout, &receipt, (double)(end_ns - last_end_ns),
                (double)(end_ns - yoke_max(last_end_ns, launch->placed_at_ns)));
    last_end_ns = end_ns;
}
