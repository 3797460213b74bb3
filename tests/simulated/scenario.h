/* A simulated node, and a program to run on it. Plain data. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { MOST_DEVICES = 10, MOST_KERNELS = 4, GROUP = 256 };

struct device {
    bool is_gpu;
    double operations_per_ns, bytes_per_ns, link_bytes_per_ns; /* As it states them. */
    double link_miss;                                          /* The link's true time over the stated one. */
    double noise;                                              /* The mean share that it adds to a time. */
    double coldness; /* The time of a kernel's first piece over that of a later one. */
};

enum body {
    ELEMENTWISE,
    STENCIL,
    GATHER,  /* Every group may read any element. */
    TICKETS, /* Its atomics keep it in one memory. */
    BODY_COUNT
};

/* Kernel k reads the buffer that kernel k - 1 has written. */
struct kernel {
    enum body body;
    int repeats;               /* Of its inner loop. */
    double miss[MOST_DEVICES]; /* Its true time over what the device's figures suggest. */
    bool is_uneven;            /* Most of its work is in the middle of the range. */
};

/* What the host does around each round of the kernels. */
enum flow { WAITING, RESIDENT, BLOCKING, QUEUED, MAPPED, FLOW_COUNT };

/* In these rounds, pieces on the devices of the mask take so many times as long. */
struct mishap {
    uint32_t devices;
    unsigned first_round, end_round;
    double factor;
    bool spares_whole; /* It strikes only parts of launches. */
    bool is_once;      /* It strikes one piece, and spares the plans that the policy is compared with. */
};

struct scenario {
    unsigned device_count;
    struct device devices[MOST_DEVICES];
    double memory_bytes_per_ns; /* Of the host. CPUs, copies and links share it. */
    double peer_bytes_per_ns;   /* Between two GPUs, which then wait for each other; 0 if that is through the
                                   host. */
    uint64_t gpu_memory_size;   /* 0 for plenty. */
    unsigned kernel_count;
    struct kernel kernels[MOST_KERNELS];
    enum flow flow;
    uint64_t groups;
    bool shrinks; /* The range falls evenly to nothing over the rounds. */
    unsigned rounds;
    struct mishap mishap;
};

struct scenario random_scenario(uint64_t seed);
/* False if there is none of that name. */
bool named_scenario(const char *name, unsigned others, double link, struct scenario *out_scenario);
void describe(const struct scenario *scenario);

/* A work-item's. */
double operations_of(const struct kernel *kernel);
double bytes_of(const struct kernel *kernel);
/* With nothing in its way. */
double item_ns(const struct scenario *scenario, const struct kernel *kernel, unsigned device);
