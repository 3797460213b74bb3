#include <hwloc.h>
#include <hwloc/glibc-sched.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/arithmetic.h"
#include "core/base/grant.h"
#include "devices/cpu/cpu.h"

/* Neighbours in hwloc's order share caches and memory, so each rank takes a run of them. */
static void keep_own_portion(hwloc_topology_t machine, hwloc_cpuset_t grant) {
    unsigned first = 0;
    unsigned count =
        yoke_portion_of(yoke_grant()->of_processors, (unsigned)hwloc_bitmap_weight(grant), &first);
    unsigned seen = 0;
    for (hwloc_obj_t unit = NULL; (unit = hwloc_get_next_obj_by_type(machine, HWLOC_OBJ_PU, unit));)
        if (hwloc_bitmap_isset(grant, unit->os_index) && seen++ - first >= count)
            hwloc_bitmap_clr(grant, unit->os_index);
}

static void list_processors(hwloc_topology_t machine, hwloc_const_cpuset_t grant,
                            struct cpu_topology *topology) {
    int depth = hwloc_get_type_or_below_depth(machine, HWLOC_OBJ_CORE);
    for (unsigned sibling = 0, before = ~0U; topology->count != before; sibling++) {
        before = topology->count;
        for (hwloc_obj_t core = NULL; (core = hwloc_get_next_obj_by_depth(machine, depth, core));) {
            unsigned granted = 0;
            for (int id = hwloc_bitmap_first(core->cpuset); id >= 0; id = hwloc_bitmap_next(core->cpuset, id))
                if (hwloc_bitmap_isset(grant, (unsigned)id) && granted++ == sibling)
                    topology->processors[topology->count++].number = (unsigned)id;
        }
    }
}

static const char *inherited_info(hwloc_obj_t object, const char *name, const char *otherwise) {
    for (; object; object = object->parent)
        if (hwloc_obj_get_info_by_name(object, name))
            return hwloc_obj_get_info_by_name(object, name);
    return otherwise;
}

static uint32_t clock_mhz(void) {
    unsigned long mhz = 0;
    char line[256];
    FILE *file = fopen("/proc/cpuinfo", "re");
    while (file && !mhz && fgets(line, sizeof line, file))
        if (strncmp(line, "cpu MHz", strlen("cpu MHz")) == 0 && strchr(line, ':'))
            mhz = strtoul(strchr(line, ':') + 1, NULL, 10);
    if (file)
        fclose(file);
    return (uint32_t)mhz;
}

/* A NUMA node that is only memory, as CXL gives, counts as near to all the processors of a package or the
 * machine. Each has its own in the node with the fewest, and of those hwloc lists the ordinary memory first.
 */
static void find_domains(hwloc_topology_t machine, struct cpu_topology *topology) {
    static const hwloc_obj_type_t types[CPU_DOMAIN_KINDS] = {
        HWLOC_OBJ_NUMANODE, HWLOC_OBJ_L4CACHE, HWLOC_OBJ_L3CACHE, HWLOC_OBJ_L2CACHE, HWLOC_OBJ_L1CACHE};
    for (unsigned kind = 0; kind < CPU_DOMAIN_KINDS; kind++) {
        int widths[CPU_SETSIZE] = {0};
        for (hwloc_obj_t domain = NULL;
             (domain = hwloc_get_next_obj_by_type(machine, types[kind], domain));) {
            topology->affinity_domains |= 1U << kind;
            int width = hwloc_bitmap_weight(domain->cpuset);
            for (unsigned i = 0; i < topology->count; i++)
                if (hwloc_bitmap_isset(domain->cpuset, topology->processors[i].number) &&
                    (!widths[i] || width < widths[i])) {
                    topology->processors[i].domains[kind] = domain->logical_index;
                    widths[i] = width;
                }
        }
    }
}

static void number_numa_domains(struct cpu_topology *topology) {
    for (unsigned i = 0; i < topology->count; i++) {
        struct cpu_processor *processor = &topology->processors[i];
        const struct cpu_processor *first = topology->processors;
        while (first->domains[0] != processor->domains[0])
            first++;
        processor->numa = first == processor ? topology->numa_count++ : first->numa;
    }
}

static void describe(hwloc_topology_t machine, struct cpu_topology *topology) {
    hwloc_obj_t first = hwloc_get_pu_obj_by_os_index(machine, topology->processors[0].number);
    snprintf(topology->model, sizeof topology->model, "%s",
             inherited_info(first, "CPUModel", "x86-64 processor"));
    snprintf(topology->vendor, sizeof topology->vendor, "%s", inherited_info(first, "CPUVendor", "unknown"));
    topology->memory_size = yoke_min(hwloc_get_root_obj(machine)->total_memory, yoke_grant()->ranks_memory);
    topology->clock_mhz = clock_mhz();
    topology->cache_line_size = 64;
    find_domains(machine, topology);
    number_numa_domains(topology);
    for (hwloc_obj_t object = first; object; object = object->parent)
        if (hwloc_obj_type_is_dcache(object->type))
            topology->cache_size = object->attr->cache.size;
}

bool cpu_topology_read(struct cpu_topology *out_topology) {
    hwloc_topology_t machine = NULL;
    hwloc_cpuset_t grant = hwloc_bitmap_alloc();
    out_topology->count = 0;
    if (grant && hwloc_topology_init(&machine) == 0) {
        /* Its x86 back end would visit processors that are not ours. */
        hwloc_topology_set_flags(machine, HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING);

        if (hwloc_topology_load(machine) == 0 &&
            hwloc_cpuset_from_glibc_sched_affinity(machine, grant, &yoke_grant()->processors,
                                                   sizeof(cpu_set_t)) == 0) {
            keep_own_portion(machine, grant);
            list_processors(machine, grant, out_topology);
        }
        if (out_topology->count)
            describe(machine, out_topology);
        if (out_topology->numa_count > 1)
            out_topology->machine = machine;
        else
            hwloc_topology_destroy(machine);
    }
    hwloc_bitmap_free(grant);
    return out_topology->count > 0;
}

void cpu_place_memory(const struct cpu_topology *topology, const struct cpu_processor *near, void *memory,
                      uint64_t size) {
    /* Not strictly: a full domain lends from the others. */
    hwloc_const_nodeset_t place =
        hwloc_get_obj_by_type(topology->machine, HWLOC_OBJ_NUMANODE, near->domains[0])->nodeset;
    if (hwloc_set_area_membind(topology->machine, memory, size, place, HWLOC_MEMBIND_BIND,
                               HWLOC_MEMBIND_BYNODESET) != 0)
        cpu_services->log(YOKE_LOG_WARN, "cannot place memory near processor %u: %m", near->number);
}

void cpu_bind_thread(const struct cpu_seat *seats, unsigned count) {
    /* Other jobs would have chosen the same processors. */
    if (yoke_grant()->is_rationed)
        return;
    cpu_set_t mask;
    CPU_ZERO(&mask);
    for (unsigned i = 0; i < count; i++)
        CPU_SET(seats[i].processor, &mask);
    if (sched_setaffinity(0, sizeof mask, &mask) != 0)
        cpu_services->log(YOKE_LOG_WARN, "cannot bind a thread to processor %u: %m", seats->processor);
}
