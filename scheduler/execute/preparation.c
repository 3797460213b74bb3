#include "scheduler/execute/preparation.h"

/* In a step's room. */
struct preparation {
    struct yoke_store *store;
    struct yoke_node *node;
    uint64_t *out_failures;
    struct yoke_range extent;
};

static unsigned allocations[YOKE_MAX_NODES]; /* Under way. */

static struct yoke_step *create(struct yoke_task *task, cl_int (*issue)(struct yoke_step *step),
                                struct preparation preparation) {
    struct yoke_step *step = yoke_step_create_with(task, issue, sizeof preparation);
    if (step)
        *(struct preparation *)step->room = preparation;
    return step;
}

static cl_int end(struct yoke_step *step) {
    step->work.done(&step->work, CL_SUCCESS);
    return CL_SUCCESS;
}

static cl_int allocate(struct yoke_step *step) {
    const struct preparation *own = (struct preparation *)step->room;
    uint64_t release_count = own->node->release_count;
    cl_int status = yoke_store_allocate(own->store, own->node, own->extent);
    if (status != CL_SUCCESS)
        step->task->refusal =
            (struct yoke_refusal){&own->store->replicas[own->node->index], status, release_count};
    return end(step);
}

static void note_allocated(struct yoke_step *step, cl_int status) {
    (void)status;
    allocations[((struct preparation *)step->room)->node->index]--;
}

static struct yoke_step *create_allocation(struct yoke_task *task, cl_int (*issue)(struct yoke_step *step),
                                           struct preparation preparation) {
    struct yoke_step *step = create(task, issue, preparation);
    if (step) {
        step->learn = note_allocated;
        allocations[preparation.node->index]++;
    }
    return step;
}

bool yoke_is_allocating(const struct yoke_node *node) {
    return allocations[node->index];
}

cl_int yoke_plan_allocation(struct yoke_task *task, struct yoke_store *store, struct yoke_node *node,
                            struct yoke_range extent) {
    const struct yoke_replica *replica = &store->replicas[node->index];
    if (replica->address || !node->device)
        return yoke_store_address(store, node, &(uint64_t){0});
    if (task->refusal.subject == replica)
        return task->refusal.status;
    return yoke_plan_after(
        create_allocation(task, allocate, (struct preparation){store, node, .extent = extent}));
}

static cl_int allocate_spare(struct yoke_step *step) {
    const struct preparation *own = (struct preparation *)step->room;
    yoke_store_allocate(own->store, own->node, own->extent);
    return end(step);
}

void yoke_plan_spare_allocation(struct yoke_task *task, struct yoke_store *store, struct yoke_node *node) {
    struct yoke_step *step = create_allocation(task, allocate_spare,
                                               (struct preparation){store, node, .extent = {0, store->size}});
    if (step)
        yoke_step_commit(step);
}

bool yoke_has_room_since_refusal(const struct yoke_task *task, const struct yoke_node *node) {
    return task->refusal.release_count != node->release_count;
}

void yoke_forget_refusal(struct yoke_task *task) {
    task->refusal.subject = NULL;
}

static cl_int reach(struct yoke_step *step) {
    const struct preparation *own = (struct preparation *)step->room;
    struct yoke_store *const *stores = (struct yoke_store *const *)step->data.data;
    cl_int status = CL_SUCCESS;
    for (size_t i = 0; status == CL_SUCCESS && i < step->data.size / sizeof(void *); i++)
        status = yoke_store_reach(stores[i], own->node);
    *own->out_failures |= (uint64_t)(status != CL_SUCCESS) << own->node->index;
    return end(step);
}

cl_int yoke_plan_reaching(struct yoke_task *task, struct yoke_bytes *stores, struct yoke_node *node,
                          uint64_t *out_failures) {
    struct yoke_step *step =
        stores->failed ? NULL
                       : create(task, reach, (struct preparation){NULL, node, .out_failures = out_failures});
    /* It follows the opening of any that are paged. */
    for (size_t i = 0; step && i < stores->size / sizeof(void *); i++) {
        const struct yoke_store *store = ((struct yoke_store *const *)stores->data)[i];
        uint64_t base = store->replicas[0].address;
        if (store->paging)
            yoke_step_touches(step, yoke_host_node(), (struct yoke_range){base, base + store->size}, false);
    }
    if (step)
        step->data = *stores;
    else
        yoke_bytes_finish(stores);
    return yoke_plan_after(step);
}

static cl_int pin(struct yoke_step *step) {
    const struct preparation *own = (struct preparation *)step->room;
    yoke_store_pin(own->store, own->node);
    return end(step);
}

static void note_pinned(struct yoke_step *step, cl_int status) {
    (void)status;
    ((struct preparation *)step->room)->store->is_being_pinned = false;
}

void yoke_plan_pinning(struct yoke_task *task, struct yoke_store *store, struct yoke_node *node) {
    struct yoke_step *step = create(task, pin, (struct preparation){store, .node = node});
    if (!step)
        return;
    store->is_being_pinned = true;
    step->learn = note_pinned;
    yoke_step_commit(step);
}
