/* yoke-test-simulated GPUS LINK KIND: runs the real scheduler on a simulated node, whose devices only keep
 * time, and prints how long the last launches took over the best possible plan. LINK is in bytes a
 * nanosecond. KIND is one of:
 *
 * - resident: a kernel is repeated on data that stays put.
 * - stencil: the same between two buffers, with halos.
 * - mapped: the host rewrites the input and reads the output in place, around every launch.
 * - warming: as mapped, but the CPU runs its first launches at an eighth of its speed.
 * - stalling: as stencil, but the first piece on one member takes a thousand times as long.
 * - crowded: as resident, with CPUs for the GPUs. One starts alone; then, for a while, they slow each
 *   other down by as much as a split gains.
 * - uneven: on the same CPUs, after the same start, with most of the work in the middle of the range.
 * - slowing: as resident, but one member falls to a third of its speed midway.
 * - unknown: one launch, on members whose speeds are far from what they state. */
#include <math.h>
#include <stdio.h>

#include "compiler/client.h"
#include "scheduler/commands/launch.h"
#include "scheduler/commands/transfer.h"
#include "scheduler/model/history.h"
#include "tests/unit/facts.h"

enum {
    ITEMS = 1 << 26,
    GROUP = 256,
    SIZE = 4 * ITEMS,
    LAUNCHES = 60,
    MEASURED = 10,
    LATENCY_NS = 10000,
    MOST_PENDING = 4096
};
enum { COMPUTE = YOKE_WITHIN, ENGINES };

/* Both directions of its link, and its processor, each do one thing at a time. */
static struct simulated {
    struct yoke_device base;
    double ns_per_item;
    bool stalls;
    uint64_t free_at[ENGINES];
} devices[9];

static uint64_t now = 1;
static bool is_uneven;
static double crowding = 1; /* How much longer the pieces of a split take. */
static struct yoke_work *pending[MOST_PENDING];
static size_t pending_count;

static cl_int occupy(struct yoke_device *device, unsigned engine, struct yoke_work *work, double ns) {
    uint64_t *free_at = &((struct simulated *)device)->free_at[engine];
    work->started = yoke_max(now + (uint64_t)device->caps.latency_ns, *free_at);
    work->ended = *free_at = work->started + (uint64_t)ns;
    assert_true(pending_count < MOST_PENDING);
    pending[pending_count++] = work;
    return CL_SUCCESS;
}

/* The part of all the work that lies before this group. */
static double work_before(uint64_t group) {
    double x = (double)group * GROUP / ITEMS;
    return !is_uneven ? x : x < 0.5 ? 4 * x * x * x : 1 - 4 * (1 - x) * (1 - x) * (1 - x);
}

static cl_int launch(struct yoke_device *device, struct yoke_piece *piece) {
    struct simulated *member = (struct simulated *)device;
    double slowness = member->stalls ? 1000 : 1;
    member->stalls = false;
    slowness *= yoke_product(piece->group_count) < ITEMS / GROUP ? crowding : 1;
    uint64_t first = piece->block ? piece->block->first_group[0] : 0;
    double part = work_before(first + yoke_product(piece->group_count)) - work_before(first);
    return occupy(device, COMPUTE, &piece->work, part * ITEMS * member->ns_per_item * slowness);
}

static cl_int copy(struct yoke_device *device, struct yoke_copy *work) {
    return occupy(device, work->direction, &work->work, (double)work->size / device->caps.link_bytes_per_ns);
}

static cl_int allocate(struct yoke_device *device, uint64_t size, uint64_t *out_address) {
    static uint64_t next = YOKE_GIB;
    (void)device;
    *out_address = next += 2 * size;
    return CL_SUCCESS;
}

static cl_int load(struct yoke_launch *task, const struct yoke_member *member, struct yoke_piece *piece) {
    piece->kernel = task;
    return member ? CL_SUCCESS : CL_INVALID_DEVICE;
}

static void check(struct yoke_task *task) {
    assert_int_equal(task->status, CL_SUCCESS);
    task->done = NULL;
}

static void run(struct yoke_task *task) {
    task->done = check;
    static struct yoke_task_queue queue;
    yoke_graph_add(&queue, task);
    for (yoke_graph_run(); pending_count;) {
        size_t first = 0;
        for (size_t i = 1; i < pending_count; i++)
            first = pending[i]->ended < pending[first]->ended ? i : first;
        struct yoke_work *work = pending[first];
        pending[first] = pending[--pending_count];
        now = work->ended;
        work->done(work, CL_SUCCESS);
    }
    assert_null(task->done);
}

static void touch_on_host(struct yoke_store *store, bool writes) {
    for (int kind = YOKE_TRANSFER_MAP; kind <= (writes ? YOKE_TRANSFER_UNMAP : YOKE_TRANSFER_MAP); kind++)
        run(&(&(struct yoke_transfer){.task.plan = yoke_transfer_plan,
                                      .kind = kind,
                                      .to.store = store,
                                      .region = {SIZE, 1, 1},
                                      .keeps_content = !writes,
                                      .writes = writes})
                 ->task);
}

/* A CPU, and GPUs that are four to eight times as fast, or else more such CPUs. */
static void build_node(unsigned others, bool are_gpus, double link, bool misstates) {
    static const struct yoke_module module = {
        .name = "simulated", .allocate = allocate, .launch = launch, .copy = copy};
    static struct yoke_settings settings;
    struct yoke_device *members[YOKE_COUNT(devices)];
    for (unsigned i = 0; i <= others; i++) {
        bool is_gpu = i && are_gpus;
        devices[i].ns_per_item = is_gpu ? 0.25 + 0.125 * (i % 3) : 2;
        devices[i].base =
            (struct yoke_device){.module = &module,
                                 .caps = {.type = is_gpu ? CL_DEVICE_TYPE_GPU : CL_DEVICE_TYPE_CPU,
                                          .compute_units = 16,
                                          .memory_size = 16 * YOKE_GIB,
                                          .shares_host_memory = !is_gpu,
                                          .operations_per_ns = misstates ? 30 : 20 / devices[i].ns_per_item,
                                          .bytes_per_ns = 1000,
                                          .link_bytes_per_ns = link,
                                          .latency_ns = is_gpu ? LATENCY_NS : 0,
                                          .filling_items = 4096}};
        members[i] = &devices[i].base;
    }
    yoke_machine_init(&settings, members, others + 1);
}

/* With every member busy from start to end, and its link too if bytes have to cross. */
static double best_ns(double link_ns_per_item) {
    double speed = 0;
    for (unsigned i = 0; i < yoke_machine.member_count; i++)
        speed += 1 / fmax(devices[i].ns_per_item, i ? link_ns_per_item : 0);
    return ITEMS / speed;
}

int main(int count, char **words) {
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    assert_int_equal(count, 4);
    const char *kind = words[3];
    bool is_warming = strcmp(kind, "warming") == 0;
    bool is_mapped = is_warming || strcmp(kind, "mapped") == 0;
    bool is_unknown = strcmp(kind, "unknown") == 0;
    bool is_stalling = strcmp(kind, "stalling") == 0;
    bool is_crowded = strcmp(kind, "crowded") == 0;
    is_uneven = strcmp(kind, "uneven") == 0;
    bool are_cpus = is_crowded || is_uneven;
    bool is_stencil = is_stalling || strcmp(kind, "stencil") == 0;
    double link = strtod(words[2], NULL);
    build_node((unsigned)yoke_min(strtoul(words[1], NULL, 10), YOKE_COUNT(devices) - 1), !are_cpus, link,
               is_unknown);
    devices[yoke_machine.member_count - 1].stalls = is_stalling;
    static const struct yoke_settings uncached;
    yoke_compiler_init(&uncached);

    static struct yoke_bytes storage;
    find_facts(is_stencil   ? "a[x] = b[max(x - n, 0)] + b[x] + b[x + n];"
               : is_unknown ? "a[x] = x * x + n * x + 3;"
                            : "a[x] = b[x] * b[x] + n * b[x];",
               &storage);
    const struct yoke_kernel_facts *facts = (const struct yoke_kernel_facts *)storage.data;
    struct {
        struct yoke_launch_record record;
        char arguments[64];
    } block = {.record = {.global_size = {ITEMS, 1, 1},
                          .group_count = {ITEMS / GROUP, 1, 1},
                          .local_size = {GROUP, 1, 1},
                          .enqueued_size = {GROUP, 1, 1},
                          .work_dim = 1}};
    memcpy((char *)&block + yoke_facts_argument(facts, 2)->offset, &(int){8192}, sizeof(int));
    static struct yoke_history *history;
    static struct yoke_store *stores[2];
    history = yoke_history_create(facts, (struct yoke_slice){0});
    for (int i = 0; i < 2; i++) {
        stores[i] = yoke_store_create(SIZE, NULL); /* Its pages are never touched. */
        touch_on_host(stores[i], true);
    }

    int launches = is_unknown ? 1 : LAUNCHES;
    int measured = is_unknown ? 1 : MEASURED;
    uint64_t since = now;
    for (int i = 0; i < launches; i++) {
        since = i == launches - measured ? now : since;
        devices[1].ns_per_item *= i == LAUNCHES / 2 && strcmp(kind, "slowing") == 0 ? 3 : 1;
        crowding = is_crowded && i < 12 ? 0.98 * yoke_machine.member_count : 1;
        if (is_warming)
            devices[0].ns_per_item = i < 3 ? 16 : 2;
        int turn = is_stencil ? i % 2 : 0;
        struct yoke_binding bindings[3] = {{stores[turn], 0, SIZE}, {stores[1 - turn], 0, SIZE}};
        if (is_mapped)
            touch_on_host(stores[1], true);
        struct yoke_launch step = {.history = history,
                                   .facts = facts,
                                   .block = &block.record,
                                   .bindings = bindings,
                                   .members = are_cpus && i < 3 ? 1 : (1U << yoke_machine.member_count) - 1,
                                   .load = load};
        yoke_launch_init(&step);
        run(&step.task);
        if (is_mapped)
            touch_on_host(stores[0], false);
    }
    printf("%.3f\n", (double)(now - since) / measured / best_ns(is_mapped ? 4 / link : 0));
    return EXIT_SUCCESS;
}
