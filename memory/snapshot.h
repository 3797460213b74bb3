/* Where a store's bytes were valid at some time, for taking back a command that has changed none of them. The
 * caller holds the scheduler's lock. */
#pragma once

#include "memory/store.h"

struct yoke_snapshot;

/* The store outlives it. NULL if there is no memory. */
struct yoke_snapshot *yoke_snapshot_create(struct yoke_store *store);
/* At most once, and only if the store has kept its replicas and no other command has been planned on it. */
void yoke_snapshot_restore(struct yoke_snapshot *snapshot);
void yoke_snapshot_destroy(struct yoke_snapshot *snapshot);
