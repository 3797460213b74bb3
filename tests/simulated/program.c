#include "tests/simulated/program.h"

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "compiler/client.h"
#include "scheduler/commands/history.h"
#include "scheduler/commands/launch.h"
#include "scheduler/commands/transfer.h"
#include "tests/simulated/node.h"
#include "tests/unit/facts.h"

enum { ENQUEUE_NS = 1000 };
/* Never followed. */
#define PROGRAM_MEMORY (UINT64_C(1) << 46)

struct command {
    union {
        struct yoke_task task;
        struct yoke_launch launch;
        struct yoke_transfer transfer;
    };
    struct launched launched;
    struct yoke_binding bindings[3];
    struct {
        struct yoke_launch_record record;
        char arguments[64];
    } block;
};

static struct yoke_bytes facts_by_body[BODY_COUNT][2];
static unsigned unfinished;

void compile_kernels(void) {
    static const char *const inputs[BODY_COUNT] = {"b[x]", "b[max(x - 4096, 0)] + b[x] + b[x + 4096]",
                                                   "b[b[x]]", "b[x] + atomic_inc(a)"};
    static const struct yoke_settings uncached;
    yoke_compiler_init(&uncached);
    for (size_t i = 0; i < 2UL * BODY_COUNT; i++) {
        char body[200];
        snprintf(body, sizeof body, "int s = %s; for (int i = 0; i < n%s; i++) s = s * s + i; a[x] = s;",
                 inputs[i / 2], i % 2 ? " && s" : "");
        find_facts(body, &facts_by_body[i / 2][i % 2]);
    }
}

static cl_int load(struct yoke_launch *launch, const struct yoke_member *member, struct yoke_piece *piece) {
    (void)member;
    piece->kernel = &((struct command *)launch)->launched;
    return CL_SUCCESS;
}

static void conclude(struct yoke_task *task) {
    assert_int_equal(task->status, CL_SUCCESS);
    unfinished--;
    free(task);
}

static void finish(void) {
    node_finish();
    assert_int_equal(unfinished, 0);
}

static void enqueue(struct command *command, bool blocks) {
    static struct yoke_task_queue queue;
    command->task.done = conclude;
    unfinished++;
    node_spend(ENQUEUE_NS);
    yoke_graph_add(&queue, &command->task);
    yoke_graph_run();
    if (blocks)
        finish();
}

static void transfer(struct yoke_transfer transfer) {
    struct command *command = calloc(1, sizeof *command);
    assert_non_null(command);
    command->transfer = transfer;
    command->task.plan = yoke_transfer_plan;
    enqueue(command, !transfer.is_queued);
}

static void write_or_read(struct yoke_store *store, bool writes, enum flow flow, yoke_members members) {
    struct yoke_transfer command = {.members = members, .to.store = store, .region = {store->size, 1, 1}};
    if (flow == MAPPED) {
        command.keeps_content = true;
        command.writes = writes;
        for (command.kind = YOKE_TRANSFER_MAP;
             command.kind <= (writes ? YOKE_TRANSFER_UNMAP : YOKE_TRANSFER_MAP); command.kind++)
            transfer(command);
        return;
    }
    command.from.store = store;
    *(writes ? &command.from : &command.to) = (struct yoke_place){.offset = PROGRAM_MEMORY};
    command.is_queued = flow == QUEUED;
    command.blocks = !command.is_queued;
    transfer(command);
}

static void launch(const struct scenario *scenario, struct launched launched, struct yoke_store *stores[2],
                   yoke_members members) {
    static struct yoke_history *histories[MOST_KERNELS];
    const struct kernel *kernel = &scenario->kernels[launched.kernel];
    const struct yoke_kernel_facts *facts =
        (const struct yoke_kernel_facts *)facts_by_body[kernel->body][kernel->is_uneven].data;
    if (!histories[launched.kernel])
        histories[launched.kernel] = yoke_history_create(facts, (struct yoke_slice){0});
    struct command *command = calloc(1, sizeof *command);
    assert_non_null(command);
    uint64_t groups =
        scenario->groups - (scenario->shrinks ? scenario->groups * launched.round / scenario->rounds : 0);
    *command =
        (struct command){.launch = {.history = histories[launched.kernel],
                                    .facts = facts,
                                    .block = &command->block.record,
                                    .bindings = command->bindings,
                                    .members = members,
                                    .loaded = members,
                                    .load = load},
                         .launched = launched,
                         .bindings = {{stores[1], 0, stores[1]->size}, {stores[0], 0, stores[0]->size}},
                         .block.record = {.global_size = {groups * GROUP, 1, 1},
                                          .group_count = {groups, 1, 1},
                                          .local_size = {GROUP, 1, 1},
                                          .enqueued_size = {GROUP, 1, 1},
                                          .work_dim = 1}};
    memcpy((char *)&command->block + yoke_facts_argument(facts, 2)->offset, &kernel->repeats, sizeof(int));
    yoke_launch_init(&command->launch);
    enqueue(command, scenario->flow == WAITING);
}

/* Where the host leaves the data alone, each round starts from the results of the last. */
static double time_rounds(const struct scenario *scenario, yoke_members members) {
    struct yoke_store *stores[MOST_KERNELS + 1];
    unsigned count = scenario->kernel_count;
    bool is_fed = scenario->flow >= BLOCKING;
    for (unsigned i = 0; i <= count; i++)
        stores[i] = yoke_store_create(scenario->groups * GROUP * sizeof(int), NULL);
    write_or_read(stores[0], true, is_fed ? scenario->flow : BLOCKING, members);
    finish();
    uint64_t start = node_now_ns();
    for (unsigned round = 0, turn = 0; round < scenario->rounds; round++) {
        if (is_fed && round)
            write_or_read(stores[0], true, scenario->flow, members);
        for (unsigned k = 0; k < count; k++, turn++) {
            unsigned input = is_fed ? k : turn % (count + 1);
            launch(scenario, (struct launched){k, round},
                   (struct yoke_store *[]){stores[input], stores[(input + 1) % (count + 1)]}, members);
        }
        if (is_fed) {
            write_or_read(stores[count], false, scenario->flow, members);
            finish();
        }
    }
    finish();
    return (double)(node_now_ns() - start);
}

double run_program(const struct scenario *scenario, const struct yoke_settings *settings, uint32_t members) {
    double *shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    assert_true(shared != MAP_FAILED);
    pid_t child = fork();
    if (!child) {
        node_start(scenario, settings);
        *shared = time_rounds(scenario, members);
        _exit(EXIT_SUCCESS);
    }
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    double ns = *shared;
    munmap(shared, sizeof *shared);
    return ns;
}
