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

static cl_int fill(struct yoke_launch *launch, struct yoke_node *node, uint64_t offset, uint64_t size,
                   const void *pattern, size_t pattern_size) {
    struct yoke_task_mover mover = yoke_mover_for(&launch->task, false);
    uint64_t start = launch->printed->replicas[node->index].address + offset;
    struct yoke_bytes strips = {0};
    yoke_strips_add(&strips, start, start, size);
    return yoke_plan_fill(&mover, node, &strips, (struct yoke_slice){pattern, pattern_size});
}

cl_int yoke_plan_print_start(struct yoke_launch *launch, const struct yoke_member *member) {
    enum { PATTERN = 128, WORD = sizeof(uint64_t) };
    struct yoke_store *store = launch->printed;
    const struct yoke_print_prelude *prelude = &launch->checks;
    uint64_t zeros_at = PATTERN + prelude->word_count * WORD;
    struct yoke_print_header header = {
        .asked = prelude->words ? zeros_at + prelude->zero_count * WORD - sizeof header : 0,
        .room = store->size - sizeof header - YOKE_LARGEST_PRINT_CALL};
    cl_int status = fill(launch, member->node, 0, sizeof header, &header, sizeof header);
    for (uint64_t at = PATTERN; status == CL_SUCCESS && at < zeros_at; at += PATTERN)
        status = fill(launch, member->node, at, PATTERN, prelude->words + (at - PATTERN) / WORD, PATTERN);
    if (status == CL_SUCCESS && prelude->zero_count)
        status = fill(launch, member->node, zeros_at, prelude->zero_count * WORD, &(uint32_t){0},
                      sizeof(uint32_t));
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
