#include "scheduler/model/link.h"

#include <string.h>

#include "core/base/arithmetic.h"
#include "memory/copier.h"
#include "scheduler/machine.h"
#include "scheduler/model/estimate.h"

/* Shorter copies measure latency more than bandwidth, unless others hide it; longer ones are added up to this
 * much for one sample. */
enum { SHORTEST_MEASURED_COPY = 2 << 20, SAMPLE_SIZE = 16 << 20 };
/* What one core adds to the speed of a copy within the host, and what all of them reach: hopeful figures, so
 * that the host gets tried. */
#define GUESSED_CORE_BYTES_PER_NS 8.0
#define GUESSED_HOST_BYTES_PER_NS 70.0
/* Contention depends on the kernel, so it is not kept for other runs. */
enum { SAVED_COMPANIES = YOKE_CONTENDED };

static struct link {
    double ns_per_byte; /* 0 until measured. */
    uint64_t bytes, ns, busy_until;
} links[YOKE_MAX_NODES][YOKE_CONTENTION_COUNT];

static double ns_per_byte(const struct yoke_node *node, enum yoke_contention contention) {
    const enum yoke_contention stand_ins[] = {contention, YOKE_PIPELINED, YOKE_ALONE};
    for (size_t i = 0; i < YOKE_COUNT(stand_ins); i++)
        if (links[node->index][stand_ins[i]].ns_per_byte > 0)
            return links[node->index][stand_ins[i]].ns_per_byte;
    if (node->device)
        return 1 / node->device->caps.link_bytes_per_ns;
    double cores = 0;
    YOKE_FOR_MEMBERS (member, ~yoke_machine.gpus)
        cores += member->device->caps.compute_units;
    return 1 / fmin(fmax(cores, 1) * GUESSED_CORE_BYTES_PER_NS, GUESSED_HOST_BYTES_PER_NS);
}

double yoke_link_ns(const struct yoke_node *node, uint64_t bytes, enum yoke_contention contention) {
    double ns = (double)bytes * ns_per_byte(node, contention);
    if (node->device)
        return bytes ? node->device->caps.latency_ns + ns : 0;
    /* One core makes a small copy, and about as much of a larger one. */
    return fmax(ns, (double)yoke_min(bytes, YOKE_SMALLEST_SHARED_COPY) / GUESSED_CORE_BYTES_PER_NS);
}

/* Copies overlap each other, so what counts is the time in which any was under way. */
void yoke_link_learn(const struct yoke_node *node, enum yoke_contention contention, uint64_t bytes,
                     uint64_t started, uint64_t ended) {
    uint64_t scale = contention == YOKE_ALONE ? 1 : 8;
    if (bytes < SHORTEST_MEASURED_COPY / scale)
        return;
    struct link *link = &links[node->index][contention];
    link->bytes += bytes;
    link->ns += yoke_max(ended, link->busy_until) - yoke_max(started, link->busy_until);
    link->busy_until = yoke_max(ended, link->busy_until);
    if (link->bytes < scale * SAMPLE_SIZE)
        return;
    link->ns_per_byte = yoke_corrected(ns_per_byte(node, contention), (double)link->ns / (double)link->bytes);
    link->bytes = link->ns = 0;
}

void yoke_links_forget_contention(void) {
    for (unsigned i = 0; i < yoke_node_count(); i++)
        links[i][YOKE_CONTENDED] = (struct link){0};
}

size_t yoke_links_saved_size(void) {
    return SAVED_COMPANIES * sizeof(double) * yoke_node_count();
}

void yoke_links_save(struct yoke_bytes *out_saved) {
    for (unsigned i = 0; i < SAVED_COMPANIES * yoke_node_count(); i++)
        yoke_bytes_append(out_saved, &links[i / SAVED_COMPANIES][i % SAVED_COMPANIES].ns_per_byte,
                          sizeof(double));
}

void yoke_links_restore(const char *saved) {
    for (unsigned i = 0; i < SAVED_COMPANIES * yoke_node_count(); i++) {
        double *known = &links[i / SAVED_COMPANIES][i % SAVED_COMPANIES].ns_per_byte;
        if (*known == 0)
            memcpy(known, saved + i * sizeof *known, sizeof *known);
    }
}
