/* The performance model: guesses from the compiler's and the modules' figures, and estimates of how far off
 * they are. There is no calibration; normal execution is measured. */
#pragma once

#include <stddef.h>

#include "core/base/settings.h"
#include "scheduler/policy/estimate.h"

enum { YOKE_MODEL_NODES = YOKE_MAX_MEMBERS + 1, YOKE_SIZE_CLASSES = 12 };

/* What goes on beside a copy. */
enum yoke_contention {
    YOKE_ALONE,
    YOKE_PIPELINED, /* Pieces, and copies in the other direction. */
    YOKE_CONTENDED, /* Other members' pieces too, which compete for the host's memory. */
    YOKE_CONTENTION_COUNT
};

/* The figures are as in yoke_caps. */
struct yoke_node_model {
    unsigned member_count;
    struct yoke_processor {
        bool is_gpu;
        unsigned node; /* Its memory; 0 is the host's. */
        double compute_units, filling_items, operations_per_ns, bytes_per_ns, latency_ns, least_ns,
            replayed_ns;
    } members[YOKE_MAX_MEMBERS];
    /* By node, to the host. The host's own is a copy within it. */
    struct yoke_link_model {
        double bytes_per_ns, latency_ns;
        struct yoke_estimate estimates[YOKE_CONTENTION_COUNT];
    } links[YOKE_MODEL_NODES];
    /* By the node that copies, and the one that it reads. The speed is 0 if it has to go through the host. */
    struct yoke_peer_link {
        float bytes_per_ns;
        struct yoke_estimate estimate;
    } peers[YOKE_MODEL_NODES][YOKE_MODEL_NODES];
    uint32_t link_clock;
};

/* How much a launch asks of a processor. */
struct yoke_effort {
    double groups, group_size;
    double operations, bytes; /* Of a work-item. */
    bool is_in_long_run;
};

/* Launches of very different sizes are kept apart, as caches and overheads make them different things. So are
 * whole launches and shared ones, in which CPUs compete for memory, and parts may have uneven work. */
struct yoke_kernel_model {
    uint32_t clocks[YOKE_SIZE_CLASSES]; /* Launches. */
    uint32_t measured;                  /* Members, as bits, that have an estimate. */
    struct yoke_estimate *estimates;    /* yoke_estimate_count of them. */
};

/* Once the members are set. */
void yoke_guess_host_link(struct yoke_node_model *node, unsigned cores);
struct yoke_forecast yoke_forecast_link(const struct yoke_node_model *node, unsigned index,
                                        enum yoke_contention contention);
/* `factor` is from that forecast. */
double yoke_link_ns(const struct yoke_node_model *node, unsigned index, double bytes, double factor);
void yoke_learn_link(struct yoke_node_model *node, unsigned index, enum yoke_contention contention,
                     double bytes, double ns);
/* For each byte that a node takes from the slowest of the members' other devices. 0 if there are none, or it
 * cannot read them all. */
double yoke_peer_ns_per_byte(const struct yoke_node_model *node, unsigned index, uint32_t members);
/* What any copy from a peer takes besides. */
double yoke_peer_latency_ns(const struct yoke_node_model *node, unsigned index);
void yoke_learn_peer_link(struct yoke_node_model *node, unsigned to, unsigned from, double bytes, double ns);

size_t yoke_estimate_count(unsigned member_count);
unsigned yoke_size_class(const struct yoke_effort *effort);
/* What a whole launch takes beyond its work. */
double yoke_overhead_ns(const struct yoke_processor *processor, const struct yoke_effort *effort);
/* For so many of its groups, without the processor's `least_ns`. */
double yoke_guessed_ns(const struct yoke_processor *processor, const struct yoke_effort *effort,
                       double groups);

/* Names one estimate of a kernel. */
struct yoke_model_key {
    unsigned size_class, member;
    bool is_shared;
};

struct yoke_forecast yoke_forecast_kernel(const struct yoke_node_model *node,
                                          const struct yoke_kernel_model *kernel, struct yoke_model_key key);
/* The same, but quickly, and only for the expected factor and the samples. */
struct yoke_estimate yoke_expect_kernel(const struct yoke_node_model *node,
                                        const struct yoke_kernel_model *kernel, struct yoke_model_key key);

/* Of one member's pieces of a launch. */
struct yoke_piece_sum {
    float ns, guessed_ns, share, count;
};

struct yoke_timing {
    unsigned size_class;
    uint32_t members; /* Those that were timed. */
    bool is_shared, is_uneven;
    const struct yoke_piece_sum *sums; /* By member. */
};

void yoke_learn_kernel(const struct yoke_node_model *node, struct yoke_kernel_model *kernel,
                       const struct yoke_timing *timing);
/* The member's estimates become upper bounds, which its next samples replace. */
void yoke_doubt_kernel(const struct yoke_node_model *node, struct yoke_kernel_model *kernel, unsigned member);
/* `saved` are the bytes of another run's estimates. */
void yoke_recall_kernel(const struct yoke_node_model *node, struct yoke_kernel_model *kernel,
                        const char *saved);
