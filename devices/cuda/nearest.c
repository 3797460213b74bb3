/* Divides a node's GPUs among the ranks that all see them. Both are put in hwloc's order of the processors, a
 * GPU by those that it is attached to, and each rank takes an equal run. So no GPU is left idle for the sake
 * of nearness, and ranks that are spread as the GPUs are get the nearest. */
#include <hwloc.h>
#include <stdlib.h>

#include "core/base/arithmetic.h"
#include "core/base/grant.h"
#include "devices/cuda/gpu.h"

static unsigned position_of_processor(hwloc_topology_t machine, int number) {
    hwloc_obj_t unit = number < 0 ? NULL : hwloc_get_pu_obj_by_os_index(machine, (unsigned)number);
    return unit ? unit->logical_index : 0;
}

static unsigned position_of_gpu(hwloc_topology_t machine, int index) {
    int handle = 0;
    int address[3] = {0};
    static const int parts[] = {NV_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID, NV_DEVICE_ATTRIBUTE_PCI_BUS_ID,
                                NV_DEVICE_ATTRIBUTE_PCI_DEVICE_ID};
    int result = cuda.device_get(&handle, index);
    for (unsigned i = 0; result == NV_SUCCESS && i < YOKE_COUNT(parts); i++)
        result = cuda.device_attribute(&address[i], parts[i], handle);
    hwloc_obj_t card = result == NV_SUCCESS
                           ? hwloc_get_pcidev_by_busid(machine, (unsigned)address[0], (unsigned)address[1],
                                                       (unsigned)address[2], 0)
                           : NULL;
    return card ? position_of_processor(
                      machine, hwloc_bitmap_first(hwloc_get_non_io_ancestor_obj(machine, card)->cpuset))
                : 0;
}

static struct yoke_portion own_place(hwloc_topology_t machine) {
    const struct yoke_grant *grant = yoke_grant();
    struct yoke_portion own = grant->of_gpus;
    if (!grant->ranks.is_known)
        return own;
    struct yoke_portion place = {0, own.count};
    unsigned position = position_of_processor(machine, grant->ranks.first_processors[own.index]);
    for (unsigned rank = 0; rank < own.count; rank++) {
        unsigned other = position_of_processor(machine, grant->ranks.first_processors[rank]);
        place.index += other < position || (other == position && rank < own.index);
    }
    return place;
}

static int compare(const void *one, const void *other) {
    uint64_t a = *(const uint64_t *)one;
    uint64_t b = *(const uint64_t *)other;
    return (a > b) - (a < b);
}

unsigned cuda_own_gpus(unsigned total, int out_indices[CUDA_MOST_CARDS]) {
    struct yoke_portion place = yoke_grant()->of_gpus;
    uint64_t keys[CUDA_MOST_CARDS]; /* A position, then an index. */
    total = (unsigned)yoke_min(total, CUDA_MOST_CARDS);
    for (unsigned i = 0; i < total; i++)
        keys[i] = i;
    hwloc_topology_t machine = NULL;
    if (total > 1 && place.count > 1 && hwloc_topology_init(&machine) == 0) {
        /* All ranks have to see the same, whatever their cgroups. */
        hwloc_topology_set_flags(machine, HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING |
                                              HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
        hwloc_topology_set_type_filter(machine, HWLOC_OBJ_PCI_DEVICE, HWLOC_TYPE_FILTER_KEEP_IMPORTANT);
        if (hwloc_topology_load(machine) == 0) {
            for (unsigned i = 0; i < total; i++)
                keys[i] |= (uint64_t)position_of_gpu(machine, (int)i) << 32;
            qsort(keys, total, sizeof *keys, compare);
            place = own_place(machine);
        }
        hwloc_topology_destroy(machine);
    }
    unsigned first = 0;
    unsigned count = yoke_portion_of(place, total, &first);
    for (unsigned i = 0; i < count; i++)
        out_indices[i] = (int)(uint32_t)keys[first + i];
    return count;
}
