#include "core/device.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "core/base/arithmetic.h"

/* Khronos gives vendors without a PCI id numbers from 0x10000 on; this one is not registered. */
enum { YOKE_VENDOR_ID = 0x1796b };

static void take_own_name(struct yoke_caps *caps) {
    snprintf(caps->vendor, sizeof caps->vendor, "Yoke");
    caps->vendor_id = YOKE_VENDOR_ID;
    caps->nvidia = (struct yoke_nvidia_caps){0};
}

void yoke_cl_device_init_member(struct yoke_cl_device *device, const struct yoke_member *member) {
    yoke_object_init(&device->object, YOKE_DEVICE, NULL);
    device->members = 1U << member->index;
    device->caps = member->device->caps;
    snprintf(device->name, sizeof device->name, "%s: %s", member->name, device->caps.name);
    /* Programs that see NVIDIA's name switch on inline PTX, and those that see a CPU maker's, its extensions.
     */
    if (!device->caps.nvidia.major)
        take_own_name(&device->caps);
}

static void add_member(struct yoke_cl_device *device, const struct yoke_member *member,
                       const struct yoke_member *leader) {
    struct yoke_caps *all = &device->caps;
    const struct yoke_caps *own = &member->device->caps;
    device->members |= 1U << member->index;
    if (member != leader && own->type == leader->device->caps.type)
        all->compute_units += own->compute_units;
    for (int d = 0; d < 3; d++)
        all->max_item_sizes[d] = yoke_min(all->max_item_sizes[d], own->max_item_sizes[d]);
    all->local_memory_size = yoke_min(all->local_memory_size, own->local_memory_size);
    all->corrects_errors &= own->corrects_errors;
    all->shares_host_memory &= own->shares_host_memory;
    size_t length = strlen(device->name);
    snprintf(device->name + length, sizeof device->name - length, "%s%s%s", member->index ? ", " : "",
             member->name, member->index + 1 == yoke_machine.member_count ? ")" : "");
}

void yoke_cl_device_init_auto(struct yoke_cl_device *device) {
    /* Programs tune by what the first GPU reports, if there is one. */
    const struct yoke_member *leader = &yoke_machine.members[0];
    uint64_t memory = yoke_machine.on_host ? yoke_host_node()->capacity : 0;
    for (unsigned i = yoke_machine.member_count; i--;) {
        if (yoke_machine.members[i].device->caps.type == CL_DEVICE_TYPE_GPU)
            leader = &yoke_machine.members[i];
        memory += yoke_machine.members[i].node->device ? yoke_machine.members[i].node->capacity : 0;
    }
    yoke_cl_device_init_member(device, leader);
    take_own_name(&device->caps);
    snprintf(device->name, sizeof device->name, "Yoke auto (");
    for (unsigned i = 0; i < yoke_machine.member_count; i++)
        add_member(device, &yoke_machine.members[i], leader);
    /* Members may each hold a part of a buffer, but all of it may have to pass through the host. */
    device->caps.memory_size =
        yoke_machine.member_count > 1 ? yoke_min(memory, yoke_host_node()->capacity) : memory;
    device->caps.type = yoke_auto_type();
}

cl_device_type yoke_auto_type(void) {
    enum yoke_auto_type type = yoke_machine.settings->auto_type;
    return type == YOKE_TYPE_GPU || (type == YOKE_TYPE_OF_MEMBERS && yoke_machine.gpus) ? CL_DEVICE_TYPE_GPU
                                                                                        : CL_DEVICE_TYPE_CPU;
}

/* A member's name holds its number, which for a GPU depends on those that the process may see. */
struct yoke_digest yoke_device_uuid(const struct yoke_cl_device *device) {
    char text[sizeof device->name + HOST_NAME_MAX + 64] = "";
    gethostname(text, HOST_NAME_MAX);
    const struct yoke_nvidia_caps *card = &device->caps.nvidia;
    size_t length = strlen(text);
    snprintf(text + length, sizeof text - length, " %s %x:%x:%x",
             card->major ? device->caps.name : device->name, card->pci_domain, card->pci_bus, card->pci_slot);
    return yoke_digest_of(yoke_slice_of_text(text));
}

struct yoke_digest yoke_driver_uuid(void) {
    return yoke_digest_of(yoke_slice_of_text("Yoke " YOKE_VERSION));
}
