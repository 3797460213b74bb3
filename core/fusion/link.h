/* A link is one launch of a run, with all before it: the last kernel, what its footprint depends on, and
 * which of its arguments the others had too. It says whether that run may be fused, and remembers how it went
 * on. */
#pragma once

#include "core/command.h"
#include "scheduler/footprint/ownership.h"

enum { YOKE_MOST_PARTS = 16, YOKE_MOST_PARAMETERS = 64 };

struct yoke_link {
    struct yoke_link *parent; /* NULL for a run's first. */
    unsigned length;
    bool is_legal;
    const char *why_last; /* Static. If set, no launch may follow. */
    unsigned routine_serial, variant;
    bool approximates, has_approximations;
    struct yoke_launch_record record;
    struct yoke_grid_stride stride;
    uint8_t places[YOKE_MOST_PARAMETERS]; /* By argument: its parameter of the fused kernel. */
    uint64_t passed; /* Parameters, as bits, that one launch writes and a later one reads. */
    double gain_ns;  /* Of fusing all so far. */

    /* The window's. */
    uint64_t key[2];
    struct yoke_link *next;
    unsigned confidence; /* That the run goes on to be fused. */
    uint64_t patience_ns;
    double credit_ns; /* What runs that ended here would have gained. */
    struct yoke_fused *fusions;

    unsigned parameter_count;
    struct yoke_ownership ownerships[]; /* By parameter. */
};

/* The launch's arguments as parameters of a fused kernel, of which there are then `count`. */
struct yoke_places {
    unsigned count;
    uint8_t of[YOKE_MOST_PARAMETERS];
};

/* The parent is legal, or NULL. It is to be freed; NULL if there is no memory. */
struct yoke_link *yoke_link_create(struct yoke_link *parent, const struct yoke_command *command,
                                   const struct yoke_places *places, double bytes_per_ns);
