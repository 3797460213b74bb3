/* The compiler's replies, kept between runs: one file each, with a checksum. There are no locks; an entry
 * appears by an atomic rename. Whatever goes wrong is a miss. */
#pragma once

#include "compiler/protocol.h"

/* `folder` is kept; empty turns the cache off. Past about `limit` bytes, the longest unused entries go. */
void yoke_cache_init(const char *folder, uint64_t limit);
bool yoke_cache_load(struct yoke_digest key, struct yoke_bytes *out_content);
void yoke_cache_store(struct yoke_digest key, struct yoke_slice content);
/* Why something that this process has stored is not there to stay; or NULL. */
const char *yoke_cache_trouble(void);

struct yoke_cache_census {
    struct yoke_cache_amount {
        uint64_t count, size;
    } kept, removed;
};

/* Removes the longest unused entries until the rest take at most `size` bytes. Returns 0 or an errno. */
int yoke_cache_trim(uint64_t size, struct yoke_cache_census *out_census);
