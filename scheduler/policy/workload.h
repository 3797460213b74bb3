/* A launch as numbers: all that the policy is told of it. */
#pragma once

#include "scheduler/policy/model.h"

enum { YOKE_MOST_PRICED_STORES = 32 };

/* Something that happens to a store again and again. */
struct yoke_traffic {
    double bytes, rate; /* Each time; and the times for each launch. */
    bool is_queued;     /* The program does not wait for it at once. */
};

/* Sizes are in bytes. */
struct yoke_store_load {
    double needed, written;
    double common, overlap;        /* Of those, what every part has, however small it is. */
    double held[YOKE_MODEL_NODES]; /* Of `needed`, by node: what would not have to be moved there. */
    double on_devices;             /* At least this much of it, whether or not the host has it too. */
    unsigned holder,
        holder_count; /* The device that has most of what the host lacks, and how many have any. */
    unsigned user;    /* The node where it was last used; YOKE_MODEL_NODES if none, or several. */
    struct yoke_traffic writes, reads; /* The host's. */
    double change_rate;                /* The share of launches that find it rewritten by a kernel. */
    double parts;                      /* Into which a copy of all of it is cut. */
    bool is_fresh;                     /* The host has just written it. */
    bool is_mapped, can_pin;
    bool merges_on_peers; /* If the host has no part. */
    bool narrows;         /* A member that streams has a window on it. */
};

struct yoke_workload {
    struct yoke_effort effort;
    uint64_t rows;                        /* Along the axis of any split. */
    uint32_t members;                     /* Those that may run it, */
    uint32_t sharers;                     /* those that may share it, */
    uint32_t streamers;                   /* and those that cannot hold its stores. */
    double most_shares[YOKE_MAX_MEMBERS]; /* Of a streamer: up to this share, it can hold its part. */
    bool may_chunk;                       /* A member may run it as chunks that each touch their own bytes. */
    bool may_pipeline;
    double other_bytes; /* Of its working set, which it does not touch. */
    unsigned store_count;
    struct yoke_store_load stores[YOKE_MOST_PRICED_STORES];
};
