#include "scheduler/execute/paging.h"

#include <search.h>
#include <stdlib.h>

#include "core/base/account.h"
#include "core/base/arithmetic.h"
#include "core/base/lock.h"
#include "core/base/userfault.h"
#include "scheduler/execute/moves.h"

/* A shorter copy would not be much sooner over, and a program that reads on would wait more often. */
enum { SMALLEST_CHUNK = 2 << 20, MOST_CHUNKS = 64 };
/* Each takes a few of the process's 65,530 mappings. */
enum { MOST_PAGINGS = 4096 };

struct yoke_paging {
    struct yoke_views views;
    struct yoke_store *_Atomic store; /* Borrowed; NULL at first. */
    uint64_t chunk_size;
    uint64_t all;  /* Chunks, as bits. */
    uint64_t open; /* Guarded by the scheduler's lock. Once all that is planned has run. */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *pagings; /* Guarded by lock. A search tree, by the program's view. */
static _Atomic unsigned paging_count;

static int compare(const void *a, const void *b) {
    const struct yoke_views *one = a;
    const struct yoke_views *other = b;
    uintptr_t start = (uintptr_t)one->program;
    uintptr_t other_start = (uintptr_t)other->program;
    return (start >= other_start + other->size) - (other_start >= start + one->size);
}

/* Held, or NULL. */
static struct yoke_store *store_at(uintptr_t address) {
    yoke_lock(&lock, YOKE_LEAF_LOCK);
    struct yoke_paging **found = (struct yoke_paging **)tfind(
        &(struct yoke_views){yoke_pointer(address), .size = 1}, &pagings, compare);
    struct yoke_store *store = found ? (*found)->store : NULL;
    unsigned holds = store ? store->holds : 0;
    while (holds && !atomic_compare_exchange_weak(&store->holds, &holds, holds + 1))
        continue;
    yoke_unlock(&lock, YOKE_LEAF_LOCK);
    return holds ? store : NULL;
}

/* The offsets from the first of some chunks to the last, in whole pages. */
static struct yoke_range pages_of(const struct yoke_paging *paging, uint64_t chunks) {
    return (struct yoke_range){
        (uint64_t)__builtin_ctzll(chunks) * paging->chunk_size,
        yoke_min((64 - (uint64_t)__builtin_clzll(chunks)) * paging->chunk_size, paging->views.size)};
}

static struct yoke_range bytes_of(const struct yoke_paging *paging, uint64_t chunks) {
    struct yoke_range pages = pages_of(paging, chunks);
    return (struct yoke_range){pages.begin, yoke_min(pages.end, paging->store->size)};
}

/* In a step's room. */
struct change {
    struct yoke_paging *paging;
    uint64_t chunks;
    bool opens;
};

static bool make_change(const struct change *change) {
    struct yoke_range pages = pages_of(change->paging, change->chunks);
    if (change->opens)
        yoke_views_open(&change->paging->views, pages.begin, pages.end);
    return change->opens || yoke_views_shut(&change->paging->views, pages.begin, pages.end);
}

static cl_int issue(struct yoke_step *step) {
    if (!make_change((struct change *)step->room))
        return yoke_fail(CL_OUT_OF_HOST_MEMORY,
                         "a shared allocation cannot leave the host: the process has too many mappings");
    step->work.done(&step->work, CL_SUCCESS);
    return CL_SUCCESS;
}

/* Later plans count on the change, and the program may be waiting for it, whatever has failed before. */
static void insist(struct yoke_step *step, cl_int status) {
    const struct change *change = (struct change *)step->room;
    if (status != CL_SUCCESS && !make_change(change))
        change->paging->open |= change->chunks;
}

static cl_int plan_change(struct yoke_task *task, struct change change) {
    struct yoke_step *step = yoke_step_create_with(task, issue, sizeof change);
    if (!step)
        return CL_OUT_OF_HOST_MEMORY;
    *(struct change *)step->room = change;
    step->learn = insist;
    yoke_step_touches_store(step, change.paging->store, yoke_host_node(),
                            bytes_of(change.paging, change.chunks), true);
    change.paging->open = change.opens ? change.paging->open | change.chunks : 0;
    return yoke_step_commit(step);
}

cl_int yoke_paging_shut(struct yoke_task *task, struct yoke_store *store) {
    struct yoke_paging *paging = store->paging;
    if (!paging || !paging->open)
        return CL_SUCCESS;
    store->access.is_mapped = true;
    return plan_change(task, (struct change){paging, paging->open, false});
}

static cl_int plan_opening(struct yoke_task *task, struct yoke_paging *paging, uint64_t chunks) {
    struct yoke_region bytes = yoke_region_of(bytes_of(paging, chunks));
    cl_int status = yoke_check_bytes(task, paging->store, &bytes);
    if (status == CL_SUCCESS)
        status = yoke_bring_to_host(task, paging->store, &bytes, true, true);
    return status == CL_SUCCESS ? plan_change(task, (struct change){paging, chunks, true}) : status;
}

cl_int yoke_paging_open(struct yoke_task *task, struct yoke_store *store) {
    struct yoke_paging *paging = store->paging;
    return paging && paging->open != paging->all ? plan_opening(task, paging, paging->all) : CL_SUCCESS;
}

struct fault {
    struct yoke_task task;
    struct change change;
};

/* The program cannot be told of a failure, and must not wait for ever. It then finds what the host had. */
static cl_int plan_fault(struct yoke_task *task) {
    const struct change *change = &((struct fault *)task)->change;
    const struct yoke_store *store = change->paging->store;
    if (store->is_reserved)
        return YOKE_PLAN_LATER;
    cl_int status = plan_opening(task, change->paging, change->chunks);
    if (status != CL_SUCCESS) {
        change->paging->open |= change->chunks;
        make_change(change);
    }
    return status;
}

static struct yoke_signal served;

static void end_fault(struct yoke_task *task) {
    (void)task;
    yoke_signal_advance(&served);
}

static void serve(uintptr_t address) {
    struct yoke_store *store = store_at(address);
    if (!store)
        return;
    static struct yoke_task_queue queue;
    uint64_t chunk = (address - store->view) / store->paging->chunk_size;
    struct fault fault = {{.plan = plan_fault, .done = end_fault},
                          {store->paging, UINT64_C(1) << chunk, true}};
    uint32_t seen = served.value;
    yoke_graph_add(&queue, &fault.task);
    yoke_graph_run();
    while (yoke_graph_wait(&served, seen) == seen)
        continue;
    if (fault.task.status != CL_SUCCESS)
        yoke_log(YOKE_LOG_ERROR,
                 "the program touches bytes of a shared allocation that have been lost, at %p",
                 yoke_pointer(address));
    free(fault.task.reason);
    yoke_store_release(store);
}

void yoke_paging_touch(const void *pointer) {
    struct yoke_store *store = paging_count && pointer ? store_at((uintptr_t)pointer) : NULL;
    if (!store)
        return;
    YOKE_ASSERT_UNLOCKED();
    const struct yoke_paging *paging = store->paging;
    for (uint64_t at = ((uintptr_t)pointer - store->view) / paging->chunk_size * paging->chunk_size;
         at < store->size; at += paging->chunk_size)
        (void)*(volatile const char *)(paging->views.program + at);
    yoke_store_release(store);
}

struct yoke_paging *yoke_paging_create(uint64_t size) {
    struct yoke_paging *paging =
        paging_count < MOST_PAGINGS && yoke_userfault_start(serve) ? calloc(1, sizeof *paging) : NULL;
    if (!paging || !yoke_views_init(&paging->views, size)) {
        free(paging);
        return NULL;
    }
    paging->chunk_size = yoke_round_up(yoke_divide_up(size, MOST_CHUNKS), SMALLEST_CHUNK);
    paging->open = paging->all = UINT64_MAX >> (MOST_CHUNKS - yoke_divide_up(size, paging->chunk_size));
    paging_count++;
    yoke_lock(&lock, YOKE_LEAF_LOCK);
    bool is_listed = tsearch(paging, &pagings, compare);
    yoke_unlock(&lock, YOKE_LEAF_LOCK);
    if (!is_listed)
        yoke_paging_destroy(paging);
    return is_listed ? paging : NULL;
}

void *yoke_paging_memory(const struct yoke_paging *paging) {
    return paging->views.own;
}

void yoke_paging_attach(struct yoke_paging *paging, struct yoke_store *store) {
    store->paging = paging;
    store->view = (uintptr_t)paging->views.program;
    paging->store = store;
}

void yoke_paging_destroy(struct yoke_paging *paging) {
    if (!paging)
        return;
    yoke_lock(&lock, YOKE_LEAF_LOCK);
    tdelete(paging, &pagings, compare);
    yoke_unlock(&lock, YOKE_LEAF_LOCK);
    paging_count--;
    yoke_views_finish(&paging->views);
    free(paging);
}
