#include "memory/snapshot.h"

#include <stdlib.h>

struct yoke_snapshot {
    struct yoke_store *store;
    struct yoke_region sets[];
};

static unsigned set_count(void) {
    return 2 + yoke_node_count();
}

static struct yoke_region *set_of(struct yoke_store *store, unsigned index) {
    return index == 0 ? &store->unwritten : index == 1 ? &store->poisoned : &store->replicas[index - 2].valid;
}

struct yoke_snapshot *yoke_snapshot_create(struct yoke_store *store) {
    struct yoke_snapshot *snapshot = calloc(1, sizeof *snapshot + set_count() * sizeof *snapshot->sets);
    if (!snapshot)
        return NULL;
    snapshot->store = store;
    for (unsigned i = 0; i < set_count(); i++) {
        yoke_region_unite(&snapshot->sets[i], set_of(store, i));
        if (snapshot->sets[i].failed) {
            yoke_snapshot_destroy(snapshot);
            return NULL;
        }
    }
    return snapshot;
}

void yoke_snapshot_restore(struct yoke_snapshot *snapshot) {
    for (unsigned i = 0; i < set_count(); i++) {
        yoke_region_finish(set_of(snapshot->store, i));
        *set_of(snapshot->store, i) = snapshot->sets[i];
        snapshot->sets[i] = (struct yoke_region){0};
    }
}

void yoke_snapshot_destroy(struct yoke_snapshot *snapshot) {
    for (unsigned i = 0; i < set_count(); i++)
        yoke_region_finish(&snapshot->sets[i]);
    free(snapshot);
}
