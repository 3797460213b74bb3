/* Divides a process's wall-clock time among activities. It is told what the threads are doing as that
 * changes, and of kernels and transfers when they have ended. It has no lock and reads no clock. */
#pragma once

#include "core/base/bytes.h"
#include "core/base/region.h"

enum yoke_activity {
    YOKE_IN_PROGRAM, /* Of one of Yoke's own threads: nothing that is counted. */
    YOKE_IN_START_UP,
    YOKE_IN_COMPILER,
    YOKE_IN_HOST,
    YOKE_IN_TRANSFER,
    YOKE_IN_KERNEL,
    /* For commands. It counts as whatever is under way meanwhile, and as itself only if nothing is. */
    YOKE_IN_WAIT,
    /* For a GPU's code, which cannot be loaded before start-up ends: it counts as that, then as compiling. */
    YOKE_IN_CODE_WAIT,
    /* Handing a CPU a piece, which may run on this very thread: a kernel's time or else the host's. */
    YOKE_IN_CPU_LAUNCH,
    YOKE_ACTIVITY_COUNT
};

enum yoke_role {
    YOKE_FOR_LATER,   /* One of Yoke's threads, working ahead. */
    YOKE_FOR_COMMAND, /* One of Yoke's threads, which a command is waiting for. */
    YOKE_FOR_CALLER,  /* One of the program's, in a call. */
    YOKE_ROLE_COUNT
};

struct yoke_times {
    /* By the activities up to YOKE_IN_WAIT. Each instant is in just one of `held_ns`. */
    uint64_t held_ns[YOKE_IN_WAIT + 1], under_way_ns[YOKE_IN_WAIT + 1];
    uint64_t overlap_ns; /* Of kernels and transfers. */
};

/* At least half this many changes are kept, for work that has yet to end. Work that outlasts them adds to
 * `under_way_ns` for its earlier part, but no longer takes over the waits in it. */
enum { YOKE_TIMELINE_SEGMENTS = 8192 };

/* Zero but for `settled_until`, which is when it begins. */
struct yoke_timeline {
    uint64_t settled_until;
    struct yoke_times times; /* Up to then. */
    uint64_t under_way_until[YOKE_IN_WAIT + 1];
    struct yoke_bytes transfers, kernels; /* From then on: of yoke_range, in order and apart. */
    unsigned thread_counts[YOKE_ROLE_COUNT][YOKE_ACTIVITY_COUNT];
    uint32_t doings; /* A bit for each of those that is not 0. */
    unsigned segment_count;
    struct yoke_segment {
        uint64_t end;
        uint32_t doings;
    } segments[YOKE_TIMELINE_SEGMENTS];
};

struct yoke_doing {
    enum yoke_role role;
    enum yoke_activity activity;
};

/* A thread turns from one thing to another. In all these, `now` never goes back. */
void yoke_timeline_turn(struct yoke_timeline *timeline, uint64_t now, struct yoke_doing from,
                        struct yoke_doing to);
/* `activity` is YOKE_IN_TRANSFER or YOKE_IN_KERNEL. */
void yoke_timeline_add(struct yoke_timeline *timeline, uint64_t now, enum yoke_activity activity,
                       struct yoke_range interval);
struct yoke_times yoke_timeline_settle(struct yoke_timeline *timeline, uint64_t now);
void yoke_timeline_copy(struct yoke_timeline *out_copy, const struct yoke_timeline *timeline);
void yoke_timeline_finish(struct yoke_timeline *timeline);
