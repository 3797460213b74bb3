/* What the process may use of its node: from its affinity mask, its cgroups, and the variables of Slurm and
 * MPI. */
#pragma once

#include <sched.h>
#include <stdbool.h>
#include <stdint.h>

/* One of several equal parts. */
struct yoke_portion {
    unsigned index, count;
};

enum { YOKE_MOST_PLACED_RANKS = 512 };

/* Where the ranks on this node run. */
struct yoke_rank_places {
    bool is_known;                                    /* All could be seen. */
    int16_t first_processors[YOKE_MOST_PLACED_RANKS]; /* Of their masks. */
};

struct yoke_grant {
    cpu_set_t processors;
    struct yoke_portion of_processors; /* This rank's, where others have the same mask. */
    struct yoke_portion of_gpus;       /* Likewise, of those that it can see. */
    struct yoke_rank_places ranks;
    unsigned cores;   /* To keep busy. */
    bool is_rationed; /* They are fewer than its processors, which it may share with other jobs. */
    uint64_t memory, ranks_memory; /* This rank's part, and what all on the node have together. */
    const char *cores_source, *memory_source;
};

/* Read once. */
const struct yoke_grant *yoke_grant(void);

/* How much of that memory the process is using now. */
uint64_t yoke_resident_memory(void);

/* What a grant is worked out from, besides the environment. */
struct yoke_surroundings {
    const char *root; /* Of /proc/self/cgroup and /sys/fs/cgroup. */
    cpu_set_t processors;
    uint64_t memory;
    cpu_set_t launchers_processors; /* Of the nearest ancestor that is no rank. */
    struct yoke_portion
        among_sharers; /* The ranks whose masks meet this one's; 0 of 0 if they cannot be seen. */
    struct yoke_rank_places ranks;
    bool has_own_gpus; /* Its CUDA_VISIBLE_DEVICES is not that ancestor's, or not another rank's. */
};

struct yoke_grant yoke_grant_within(const struct yoke_surroundings *surroundings);

int yoke_first_processor(const cpu_set_t *processors);

/* The items of a portion, of `total` in all: [*out_first, *out_first + the result). With too few, portions
 * share one. */
unsigned yoke_portion_of(struct yoke_portion portion, unsigned total, unsigned *out_first);
