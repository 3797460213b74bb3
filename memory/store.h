/* The bytes of one memory object: a replica on each node that has needed them, and which bytes are valid
 * where.
 *
 * Validity is that of the future in which every command planned so far has run; ordering the work that gets
 * there is the scheduler's job. Except where noted, callers hold the scheduler's lock. */
#pragma once

#include "core/base/region.h"
#include "memory/node.h"

struct yoke_replica {
    _Atomic uint64_t address; /* 0 until allocated. */
    struct yoke_range
        extent; /* The offsets that have memory, set before `address`, which is that of offset 0. */
    struct yoke_region valid;
    struct yoke_region wanted;   /* What the node needed in the last split launch. */
    struct yoke_region received; /* What it got from peers in the exchange of that number. */
    uint64_t exchange;
    _Atomic bool was_zero;     /* When it was allocated. Its unwritten bytes then need no fill. */
    _Atomic bool reaches_host; /* The node's device can use the host's replica in place. */

    TAILQ_ENTRY(yoke_replica) link; /* Among the node's residents, while it may be evicted. */
    _Atomic uint64_t used_at;       /* In any unit that only grows. */
    uint64_t listed_at;             /* What that was when it took its place in its node's list. */
};

/* How often the host does one thing to a store, counted in the launches between. */
struct yoke_recurrence {
    uint64_t bytes; /* The last time. */
    uint32_t period, since;
    bool is_queued; /* The program did not wait for it at once. */
};

/* The start of a block from malloc, which lasts while it is held. The rest of it is the scheduler's. */
struct yoke_store_set {
    _Atomic uint64_t holds;
    _Atomic uint64_t bytes; /* Of its stores. */
};

/* It may be NULL. Needs no lock. */
void yoke_store_set_leave(struct yoke_store_set *set, uint64_t bytes);

/* What the host has been doing with a store: the scheduler's guide to where it is best kept. */
struct yoke_access_pattern {
    struct yoke_node *home;          /* Where kernels last used it; NULL if none has. */
    struct yoke_store_set *set;      /* NULL at first. */
    bool is_spread;                  /* That launch was split: see each replica's `wanted`. */
    bool is_mapped;                  /* The host last used it in place, not by copying. */
    struct yoke_recurrence writing;  /* Among launches that use it. */
    struct yoke_recurrence reading;  /* Among launches that write it. */
    struct yoke_recurrence changing; /* Kernels' writes, among launches that read it. */
    uint64_t crossed;                /* Bytes between its host replica and devices. */
};

/* The scheduler's: a store's place in the address space of a context. */
struct yoke_tenancy {
    struct yoke_address_space *_Atomic space; /* Set once; NULL if it is in none. */
    TAILQ_ENTRY(yoke_store) link, released_link;
    bool is_listed, is_used;
    uint64_t follows, kept_until; /* Counts of the visits that were planned, and enqueued. */
};

struct yoke_store {
    uint64_t size;
    uint64_t serial; /* From 1, in the order of their creation. */
    bool borrows_host_memory;
    bool borrows_padding;       /* That memory is Yoke's own, and is padded like a block. */
    bool stays_on_host;         /* The program may use it there at any time. */
    struct yoke_paging *paging; /* The scheduler's: see execute/paging.h. NULL for most. */
    uint64_t view;              /* With that, the address at which the program has the host's replica. */
    bool has_been_mapped;
    bool has_spare_on_host;          /* The host's bytes only passed through on their way to a device. */
    _Atomic bool keeps_host_replica; /* Someone may be holding its address. Set under the host's lock. */
    bool has_backup;                 /* Guarded by that lock. The host's replica may be evicted. */
    struct yoke_filled *fills;       /* See memory/fills.h. */
    struct yoke_prefetch *_Atomic prefetch; /* The scheduler's: one that waits for its device to start. */
    bool is_reserved;                       /* The scheduler's: a launch on it is half planned. */
    bool is_being_pinned; /* The scheduler's. The host's replica is not evicted meanwhile. */
    int keepers;          /* While there are any, no replica is evicted. */
    struct yoke_access_pattern access;
    struct yoke_tenancy tenancy;
    struct yoke_region unwritten; /* These are zeros, which each node that needs them makes for itself. */
    struct yoke_region
        poisoned; /* What failed commands have left without content, until it is overwritten. */
    _Atomic unsigned holds;
    void (*farewell)(void *owner); /* If set, called once it is gone, and no longer uses borrowed memory. */
    void *owner;
    struct yoke_replica replicas[]; /* By node. */
};

/* Where the program, and kernels that work in place, find the host's replica. Needs no lock. */
static inline uint64_t yoke_store_address_in_place(const struct yoke_store *store) {
    return store->view ? store->view : store->replicas[0].address;
}

static inline struct yoke_region yoke_store_whole(const struct yoke_store *store) {
    return yoke_region_of((struct yoke_range){0, store->size});
}

/* Whether a device has memory for only a part of the store. Only launches whose parts lie within that use it.
 */
static inline bool yoke_is_partial(const struct yoke_store *store, const struct yoke_node *node) {
    const struct yoke_replica *replica = &store->replicas[node->index];
    return node->device && replica->address && replica->extent.end - replica->extent.begin < store->size;
}

static inline bool yoke_store_covers(const struct yoke_store *store, const struct yoke_node *node,
                                     struct yoke_range offsets) {
    const struct yoke_replica *replica = &store->replicas[node->index];
    return replica->address &&
           (!yoke_is_partial(store, node) || offsets.begin == offsets.end ||
            (replica->extent.begin <= offsets.begin && offsets.end <= replica->extent.end));
}

/* Carries out, later and in order, the copies that a store asks for. */
struct yoke_mover {
    /* Consumes `strips`, an array of yoke_strip. Between two devices, `to` reaches `from`. */
    cl_int (*move)(struct yoke_mover *mover, struct yoke_node *to, struct yoke_node *from,
                   struct yoke_bytes *strips);
    /* Fills the `to` of `strips`, which it consumes. */
    cl_int (*fill)(struct yoke_mover *mover, struct yoke_node *node, struct yoke_bytes *strips,
                   struct yoke_slice pattern);
    /* Has yoke_store_pin called, if it can. */
    void (*pin)(struct yoke_mover *mover, struct yoke_store *store, struct yoke_node *node);
    struct yoke_store *replicated; /* While either is making its bytes valid on one more node. */
    /* Unless 0, the number of a set of gathers between which nothing is claimed. Their copies from peers read
     * nothing that another of them writes, and are asked for with `is_exchanging`. */
    uint64_t exchange;
    bool is_exchanging;
};

/* Copies `ranges` of something that starts at `from_base` on one node, and at `to_base` on the other. */
cl_int yoke_move_region(struct yoke_mover *mover, struct yoke_node *to, uint64_t to_base,
                        struct yoke_node *from, uint64_t from_base, const struct yoke_region *ranges);

/* These need no lock. `host_memory`, if given, is the host's replica and holds the content. */
struct yoke_store *yoke_store_create(uint64_t size, void *host_memory);
void yoke_store_release(struct yoke_store *store);
/* Gives a store that no command has seen its content. The strips' `to` are offsets, and are changed. */
cl_int yoke_store_initialise(struct yoke_store *store, struct yoke_strip *strips, size_t count);
/* Allocates the replica if there is none. On a device, no lock may be held then. */
cl_int yoke_store_address(struct yoke_store *store, struct yoke_node *node, uint64_t *out_address);
/* Allocates that part of a device's replica, if there is none. No lock may be held. */
cl_int yoke_store_allocate(struct yoke_store *store, struct yoke_node *node, struct yoke_range extent);
/* The same for the host's replica, as a backup: one that may be evicted, unless its address is also asked for
 * in that way. 0 if there is no room. */
uint64_t yoke_store_backup_address(struct yoke_store *store);

/* Lets the node's device use the host's replica at its own address. That has to be whole pages of its own. No
 * lock may be held. */
cl_int yoke_store_reach(struct yoke_store *store, struct yoke_node *node);
/* Whether that needs nothing more, now or later. */
bool yoke_store_is_reached(const struct yoke_store *store, const struct yoke_node *node);

/* The same, if that would make copies faster and the host's replica is Yoke's own. */
void yoke_store_pin(struct yoke_store *store, struct yoke_node *node);
bool yoke_store_can_pin(const struct yoke_store *store);
/* Notes a copy between the host's replica and a device, and pins the replica once that would have paid. */
void yoke_store_count_crossing(struct yoke_store *store, struct yoke_node *far, uint64_t bytes,
                               struct yoke_mover *mover);

/* Takes off the node's list about the longest unused of the stores last used before `now`. Held, or NULL. */
struct yoke_store *yoke_store_choose_victim(struct yoke_node *node, uint64_t now);
/* Takes a given store off that list, and holds it. False if it is not to be evicted now. */
bool yoke_store_make_victim(struct yoke_store *store, struct yoke_node *node);
/* A replica that its store has let go of. */
struct yoke_vacancy {
    struct yoke_node *node;
    uint64_t address, size; /* The address is 0 if there is none. */
    uint64_t reachers;      /* Nodes, as bits. */
};

/* Takes the replica from such a store, whose bytes are also elsewhere. A host's replica that has ceased to be
 * a backup stays. */
struct yoke_vacancy yoke_store_vacate(struct yoke_store *store, struct yoke_node *node);
/* Needs no lock. */
void yoke_vacancy_release(struct yoke_vacancy vacancy);

/* Makes `wanted` valid on `node`. Bytes that were never written are cleared there, not moved. */
cl_int yoke_store_gather(struct yoke_store *store, struct yoke_node *node, const struct yoke_region *wanted,
                         struct yoke_mover *mover);
/* The same for only those bytes of `wanted` that were never written. */
cl_int yoke_store_clear(struct yoke_store *store, struct yoke_node *node, const struct yoke_region *wanted,
                        struct yoke_mover *mover);
/* `written` becomes valid on `node` alone. */
cl_int yoke_store_claim(struct yoke_store *store, struct yoke_node *node, const struct yoke_region *written);
/* `ranges` become valid on `node` too: the caller has put the same bytes there. */
cl_int yoke_store_share(struct yoke_store *store, struct yoke_node *node, const struct yoke_region *ranges);
/* If validity has broken into many boxes, brings everything to the node that has most. */
cl_int yoke_store_coalesce(struct yoke_store *store, struct yoke_mover *mover);
/* That of the columns into which validity is cut, or 0. */
uint64_t yoke_store_pitch(const struct yoke_store *store);

/* A command that was to write these bytes has failed. */
void yoke_store_poison(struct yoke_store *store, struct yoke_range offsets);
/* A copy that was to make these valid on `node` has failed. */
void yoke_store_retract(struct yoke_store *store, const struct yoke_node *node, struct yoke_runs offsets);
/* Fails if any of `wanted` is poisoned, as is what only lost devices held. */
cl_int yoke_store_check(struct yoke_store *store, const struct yoke_region *wanted, struct yoke_mover *mover);

/* Whether devices that still work hold all that the host does. */
bool yoke_store_can_spare_host(const struct yoke_store *store);
/* Roughly how many bytes yoke_store_gather would move. */
uint64_t yoke_store_missing(const struct yoke_store *store, const struct yoke_node *node,
                            const struct yoke_region *wanted);
/* How many of those would come straight from other devices. */
uint64_t yoke_store_on_peers(const struct yoke_store *store, const struct yoke_node *node,
                             const struct yoke_region *wanted);
/* The node that has the most of `wanted`. */
struct yoke_node *yoke_store_holder(const struct yoke_store *store, const struct yoke_region *wanted);
/* A node from which to read the bytes from `position` up to `out_until`; NULL if they were never written. */
struct yoke_node *yoke_store_locate(const struct yoke_store *store, uint64_t position, uint64_t *out_until);
