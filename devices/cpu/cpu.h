/* The CPU module's parts: where threads go, how kernels are loaded, and the team that runs them. */
#pragma once

#include "core/base/gang.h"
#include "devices/device.h"

extern const struct yoke_services *cpu_services;

/* The affinity domains, as the bits of cl_device_affinity_domain count them: NUMA, then L4 down to L1. */
enum { CPU_DOMAIN_KINDS = 5 };

/* The processors that the process was granted, one of each core first. */
struct cpu_topology {
    struct hwloc_topology *machine; /* Kept if there are several NUMA domains. */
    unsigned count, numa_count;
    struct cpu_processor {
        unsigned number; /* The operating system's. */
        unsigned domains[CPU_DOMAIN_KINDS];
        unsigned numa; /* Counting only the domains that have one of these. */
    } processors[CPU_SETSIZE];
    cl_device_affinity_domain affinity_domains; /* Those that the machine has. */
    char model[128], vendor[64];
    uint64_t memory_size, cache_size, cache_line_size;
    uint32_t clock_mhz;
};

struct cpu_processors {
    unsigned count;
    const struct cpu_processor **of;
};

bool cpu_topology_read(struct cpu_topology *out_topology);
/* Asks for pages that are not yet touched to come from the memory nearest to a processor. */
void cpu_place_memory(const struct cpu_topology *topology, const struct cpu_processor *near, void *memory,
                      uint64_t size);

/* Finds a kernel's fastest form by timing all of them, now and then, on neighbouring groups of real launches.
 * Zero is the state before any trial. */
struct cpu_autotuner {
    _Atomic unsigned leader;
    _Atomic unsigned turns;  /* Taken by pieces that mix the forms instead. */
    _Atomic int64_t debt_ns; /* What trials have cost, less what running has earned them. */
    _Atomic uint64_t usual_stake_ns;
    atomic_flag is_in_trial;
    unsigned trials;               /* Guarded by is_in_trial. */
    double stakes;                 /* Likewise. Of recent trials. */
    double scores[YOKE_MAX_FORMS]; /* Likewise. Times over the leader's. */
};

/* Runs the next groups in a form, and returns how long that took. */
typedef uint64_t cpu_heat(void *context, unsigned form);

/* False if no trial is due. Otherwise cpu_autotuner_run must follow, with these forms as bits. `stake_ns` is
 * in proportion to the length of the launch. */
bool cpu_autotuner_begin(struct cpu_autotuner *autotuner, unsigned form_count, uint64_t stake_ns,
                         unsigned *out_forms);

void cpu_autotuner_run(struct cpu_autotuner *autotuner, unsigned forms, uint64_t stake_ns, cpu_heat *heat,
                       void *context);
void cpu_autotuner_earn(struct cpu_autotuner *autotuner, uint64_t busy_ns);

/* A kernel's shared object, loaded without the dynamic linker. */
struct cpu_image {
    char *base;
    size_t size;
};

/* Returns its entry, or NULL after saying why. It is to be finished either way. */
const void *cpu_image_init(struct cpu_image *image, const char *object, const char *name);
void cpu_image_finish(struct cpu_image *image);

struct cpu_kernel {
    void *library; /* With its file, which is otherwise -1; or else the image. */
    int file;
    struct cpu_image image;
    const struct yoke_cpu_kernel *code;
    struct cpu_autotuner autotuner;
    _Atomic double ns_per_item;     /* On one thread, as last measured; 0 before that. */
    _Atomic bool is_often_followed; /* By a piece that could be tiled with it. */
};

cl_int cpu_kernel_load(struct yoke_device *device, const char *code, size_t size,
                       const struct yoke_kernel_facts *facts, void **out_kernel,
                       uint64_t *out_max_group_size);
void cpu_kernel_unload(struct yoke_device *device, void *kernel);

/* One thread's share of the running piece, and its memory for local variables and frames. */
struct cpu_seat {
    _Alignas(128) _Atomic uint64_t next; /* A group, in row order. Idle threads take from here too. */
    uint64_t end;
    unsigned processor;
    char *memory; /* A mapping of its own, which starts as zeros. */
    uint64_t memory_size;
    uint64_t tenant; /* Whose bytes that holds. */
};

/* To the processors of these seats. */
void cpu_bind_thread(const struct cpu_seat *seats, unsigned count);

/* Calls `run`, which never returns, on this thread as number 0 and on as many others as can be had, up to
 * `size` in all. */
void cpu_openmp_run(unsigned size, void (*run)(void *context, unsigned number), void *context);

struct cpu_team {
    struct yoke_worker leader;
    struct yoke_signal assembled; /* 1 once its threads have started. */
    struct yoke_gang gang;
    _Atomic unsigned unfinished; /* Pieces. */
    _Atomic bool leads_tiny;     /* The leader's latest piece was. */
    unsigned size;
    uint64_t cache_size; /* Of the last level. */
    bool is_roaming;     /* The leader's: it is bound to the whole team's processors. */
    bool mixes_forms;    /* For tests. */
    bool is_confined;    /* No work may run on the caller. */
    struct cpu_seat
        *seats; /* One more than `size`: the last is for a caller that runs a tiny piece itself. */
};

/* It has a thread on each of `processors`. */
bool cpu_team_init(struct cpu_team *team, const unsigned *processors, unsigned size, bool is_confined);
cl_int cpu_team_launch(struct cpu_team *team, struct yoke_piece *piece);
/* Returns when its threads have started, or cannot. A launch would start them otherwise. */
void cpu_team_start(struct cpu_team *team);

/* These are for the leader. The first runs some rows of a piece that has a sweep, and adds to `busy_ns`. */
cl_int cpu_team_run_rows(struct cpu_team *team, struct yoke_piece *piece, struct yoke_range rows,
                         uint64_t *busy_ns);
/* Ends a piece whose times are set. */
void cpu_team_conclude(struct cpu_team *team, struct yoke_piece *piece, uint64_t busy_ns, cl_int status);
/* Runs the piece together with those that follow it. False if it has done nothing. */
bool cpu_tile(struct cpu_team *team, struct yoke_piece *piece);
