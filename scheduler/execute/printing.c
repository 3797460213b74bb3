#include "scheduler/execute/printing.h"

#include "core/base/arithmetic.h"
#include "scheduler/execute/moves.h"

/* The buffer takes a share of the smallest memory: so little that a window of launches fits, or more of a
 * small one if that gives room for a million lines. On the host, only the pages that are used exist. */
enum { USUAL_DIVISOR = 64, LEAST_DIVISOR = 4, AMPLE_SIZE = 64 << 20, LARGEST_SIZE = 1 << 30 };
/* This much comes home with the header, which saves most launches a second copy. */
enum { FIRST_FETCHED = 64 << 10 };

struct yoke_store *yoke_print_buffer_create(yoke_members members) {
    uint64_t capacity = yoke_host_node()->capacity;
    YOKE_FOR_MEMBERS (member, members)
        capacity = yoke_min(capacity, member->node->capacity);
    uint64_t size = yoke_max(capacity / USUAL_DIVISOR, yoke_min(capacity / LEAST_DIVISOR, AMPLE_SIZE));
    return yoke_store_create(yoke_min(yoke_max(size, YOKE_SMALLEST_PRINT_BUFFER), LARGEST_SIZE), NULL);
}

cl_int yoke_plan_print_start(struct yoke_launch *launch, const struct yoke_member *member) {
    struct yoke_store *store = launch->printed;
    struct yoke_print_header header = {.room = store->size - sizeof header - YOKE_LARGEST_PRINT_CALL};
    struct yoke_task_mover mover = yoke_mover_for(&launch->task, false);
    uint64_t base = store->replicas[member->node->index].address;
    struct yoke_bytes strips = {0};
    yoke_strips_add(&strips, base, base, sizeof header);
    cl_int status = yoke_plan_fill(&mover, member->node, &strips,
                                   (struct yoke_slice){(const char *)&header, sizeof header});
    struct yoke_region whole = yoke_store_whole(store);
    return status == CL_SUCCESS ? yoke_store_claim(store, member->node, &whole) : status;
}

static cl_int fetch(struct yoke_launch *launch, uint64_t size) {
    struct yoke_region bytes = yoke_region_of((struct yoke_range){0, size});
    cl_int status = yoke_check_bytes(&launch->task, launch->printed, &bytes);
    return status == CL_SUCCESS ? yoke_bring_to_host(&launch->task, launch->printed, &bytes, true, false)
                                : status;
}

static cl_int fetch_rest(struct yoke_task *task) {
    struct yoke_launch *launch = (struct yoke_launch *)task;
    const struct yoke_print_header *header = yoke_pointer(launch->printed->replicas[0].address);
    return fetch(launch, yoke_min(sizeof *header + header->asked, launch->printed->size));
}

cl_int yoke_plan_print_end(struct yoke_launch *launch) {
    launch->task.plan_more = fetch_rest;
    return fetch(launch, FIRST_FETCHED);
}
