#include "scheduler/machine.h"

#include <stdio.h>
#include <unistd.h>

#include "core/base/arithmetic.h"
#include "memory/crew.h"
#include "memory/host.h"
#include "scheduler/report.h"

struct yoke_machine yoke_machine;

const struct yoke_services yoke_host_services = {
    .log = yoke_log,
    .fail = yoke_fail,
    .allocate = yoke_host_allocate,
    .release = yoke_host_release,
    .in_parallel = yoke_crew_run,
    .copy = yoke_crew_copy,
    .fill = yoke_crew_fill,
};

static uint64_t host_capacity(struct yoke_device **devices, unsigned count) {
    uint64_t capacity = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    for (unsigned i = 0; i < count; i++)
        if (devices[i]->caps.shares_host_memory)
            capacity = yoke_min(capacity, devices[i]->caps.memory_size);
    return capacity;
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
        member->device = devices[i];
        const struct yoke_caps *caps = &devices[i]->caps;
        member->node =
            caps->shares_host_memory ? host : yoke_node_add(member->name, devices[i], caps->memory_size);
    }
    if (settings->policy == YOKE_POLICY_RANDOM)
        yoke_nodes_poison();
    yoke_report_init(settings->report);
}
