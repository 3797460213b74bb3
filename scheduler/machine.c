#include "scheduler/machine.h"

#include <stdio.h>

#include "core/base/arithmetic.h"
#include "core/base/grant.h"

struct yoke_machine yoke_machine;

static uint64_t host_capacity(struct yoke_device **devices, unsigned count) {
    uint64_t capacity = UINT64_MAX;
    for (unsigned i = 0; i < count; i++)
        if (devices[i]->caps.shares_host_memory)
            capacity = yoke_min(capacity, devices[i]->caps.memory_size);
    return capacity == UINT64_MAX ? yoke_grant()->memory : capacity;
}

void yoke_machine_init(const struct yoke_settings *settings, struct yoke_device **devices, unsigned count) {
    yoke_machine.settings = settings;
    yoke_machine.member_count = count;
    struct yoke_node *host = yoke_node_add("host", NULL, host_capacity(devices, count));
    for (unsigned i = 0; i < count; i++) {
        struct yoke_member *member = &yoke_machine.members[i];
        unsigned siblings = 0;
        for (unsigned j = 0; j < i; j++)
            siblings += devices[j]->module == devices[i]->module;
        snprintf(member->name, sizeof member->name, "%s%u", devices[i]->module->name, siblings);
        member->index = i;
        yoke_machine.on_host |= devices[i]->caps.shares_host_memory ? 1U << i : 0;
        yoke_machine.gpus |= devices[i]->caps.type == CL_DEVICE_TYPE_GPU ? 1U << i : 0;
        member->device = devices[i];
        const struct yoke_caps *caps = &devices[i]->caps;
        member->node =
            caps->shares_host_memory ? host : yoke_node_add(member->name, devices[i], caps->memory_size);
    }
    if (settings->policy == YOKE_POLICY_RANDOM)
        yoke_nodes_fill_with_garbage();
}
