#include "scheduler/policy/chunks.h"

#include <math.h>

#include "core/base/arithmetic.h"
#include "scheduler/policy/constants.h"

static double filling_groups(const struct yoke_processor *processor, const struct yoke_effort *effort) {
    return fmax(processor->filling_items / effort->group_size, processor->compute_units);
}

/* Each fills the processor many times, so that little of it runs part full. */
double yoke_pipeline_length(const struct yoke_processor *processor, const struct yoke_effort *effort,
                            double share, double crossing_ns) {
    double fillings = share * effort->groups / filling_groups(processor, effort);
    return fmax(
        floor(fmin(fmin(crossing_ns / YOKE_CHUNK_NS, YOKE_MOST_CHUNKS), fillings / YOKE_CHUNKS_OF_PART)), 1);
}

void yoke_size_chunks(const struct yoke_node_model *node, const struct yoke_effort *effort,
                      const struct yoke_plan *plan, struct yoke_part *part, double in_transit) {
    const struct yoke_processor *processor = &node->members[part->member];
    double rows = (double)plan->parts[plan->part_count - 1].own.end;
    double own = (double)yoke_length(part->own);
    double filling = filling_groups(processor, effort) * rows / effort->groups;
    double crossing_ns =
        in_transit > 0
            ? yoke_link_ns(node, processor->node, in_transit,
                           yoke_forecast_link(node, processor->node, YOKE_PIPELINED).factors[YOKE_EXPECTED])
            : 0;
    bool is_pipelined = crossing_ns >= 2 * YOKE_CHUNK_NS;
    if (plan->steals) {
        double least = fmax(filling, fmin(YOKE_CHUNK_NS / part->row_ns, own / YOKE_CHUNKS_OF_PART));
        /* Short chunks keep a link busy, and commit little to it near the end. */
        double most =
            is_pipelined ? fmax(2 * least, own * 2 * YOKE_CHUNK_NS / crossing_ns) : fmax(2 * least, own / 2);
        part->max_chunk = yoke_min((uint64_t)ceil(most), part->depth ? part->max_chunk : UINT64_MAX);
        part->min_chunk = yoke_min((uint64_t)ceil(least), part->max_chunk);
        part->is_pipelined |= is_pipelined;
        if (!part->depth)
            part->depth = is_pipelined ? YOKE_MOST_DEPTH : processor->is_gpu ? 2 : 1;
    } else if (is_pipelined && !part->depth) {
        part->max_chunk =
            (uint64_t)ceil(own / yoke_pipeline_length(processor, effort, own / rows, crossing_ns));
        part->is_pipelined = part->max_chunk < yoke_length(part->own);
    }
}
