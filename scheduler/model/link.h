/* The speeds of the links between the host and each memory node, learned from the copies that cross them. The
 * host's own link is a copy within it. Under the scheduler's lock. */
#pragma once

#include "core/base/bytes.h"
#include "memory/node.h"

/* What goes on beside a copy. */
enum yoke_contention {
    YOKE_ALONE,
    YOKE_PIPELINED, /* Copies in the other direction. */
    YOKE_CONTENDED, /* Other members' pieces, which compete for the host's memory. */
    YOKE_CONTENTION_COUNT
};

double yoke_link_ns(const struct yoke_node *node, uint64_t bytes, enum yoke_contention contention);
void yoke_link_learn(const struct yoke_node *node, enum yoke_contention contention, uint64_t bytes,
                     uint64_t started, uint64_t ended);
/* Takes contention to cost nothing, until it is measured again. */
void yoke_links_forget_contention(void);

size_t yoke_links_saved_size(void);
void yoke_links_save(struct yoke_bytes *out_saved);
/* Keeps what has been measured in this run. */
void yoke_links_restore(const char *saved);
