#include "scheduler/plan/resident.h"

#include <string.h>

#include "scheduler/plan/access.h"

/* With a footprint, the launch could overlap the program's transfers. */
static bool is_in_transit(const struct yoke_store *store, bool is_written) {
    const struct yoke_access_pattern *access = &store->access;
    return store->size >= YOKE_PIPELINE_PART && ((access->writing.bytes && !access->writing.since) ||
                                                 (is_written && yoke_is_due(&access->reading)));
}

/* Claiming all that the kernel might write must not take a copy from another node. */
static bool is_settled(const struct yoke_store *store, const struct yoke_node *node, bool is_written) {
    const struct yoke_replica *own = &store->replicas[node->index];
    /* A store's first kernel may overwrite it, and only a footprint can show that no zeros are needed. */
    if ((store->unwritten.count && !store->access.home) || store->poisoned.count || store->poisoned.failed ||
        (node->device && (!own->address || yoke_is_partial(store, node) || is_in_transit(store, is_written))))
        return false;
    for (unsigned i = 0; i < yoke_node_count(); i++) {
        const struct yoke_region *valid = &store->replicas[i].valid;
        if (i == node->index || !valid->count)
            continue;
        if ((is_written && (i || !store->has_spare_on_host)) ||
            yoke_region_common_size(valid, &own->valid) != yoke_region_size(valid))
            return false;
    }
    return true;
}

const struct yoke_footprint *yoke_bindings_if_resident(const struct yoke_launch *launch,
                                                       const struct yoke_member *member) {
    /* Where several devices work in one memory, footprints let them share a buffer. */
    if (launch->engine || (!member->node->device && !yoke_is_one_member(yoke_machine.on_host)))
        return NULL;
    struct yoke_footprint *footprint = launch->shapes->bindings;
    memcpy(footprint->box.count, launch->block->group_count, sizeof footprint->box.count);
    footprint->use_count = 0;
    for (uint32_t i = 0; i < launch->facts->argument_count; i++) {
        const struct yoke_binding *binding = &launch->bindings[i];
        if (!binding->store)
            continue;
        uint32_t use = yoke_facts_argument(launch->facts, i)->use;
        if (!is_settled(binding->store, member->node, use & YOKE_USE_WRITE))
            return NULL;
        struct yoke_region bytes =
            yoke_region_of((struct yoke_range){binding->offset, binding->offset + binding->size});
        struct yoke_store_use *own = &footprint->uses[footprint->use_count++];
        own->argument = i;
        own->needed = use ? bytes : (struct yoke_region){0};
        own->written = use & YOKE_USE_WRITE ? bytes : (struct yoke_region){0};
    }
    return footprint;
}
