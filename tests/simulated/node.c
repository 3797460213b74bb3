#include "tests/simulated/node.h"

#include <math.h>

#include "core/base/arithmetic.h"
#include "memory/copier.h"
#include "scheduler/machine.h"
#include "tests/testing.h"

/* In nanoseconds, after an H100 on PCIe 5. */
enum {
    GPU_CALL = 2500,
    TO_GPU = 1500,
    FROM_GPU = 3000,
    GPU_PIECE = 4000,
    GPU_COPY = 1500,
    ALLOCATION = 100000
};
enum { CPU_PIECE = 300, TEAM_WAKING = 8000, HAND_OVER = 4000, FIRST_PIECE = 30000 };
#define PINNED_BYTES_PER_NS 20.0
#define CORE_BYTES_PER_NS 10.0
enum { GPU_FILLING = 1 << 16, LARGEST_IN_ORDER = 64 << 10, MOST_JOBS = 8192, MOST_PINNED = 64 };

/* Each does one thing at a time. The host's copier is the upload engine of the first CPU. */
enum { COMPUTE = YOKE_WITHIN, ENGINES };

struct job {
    struct yoke_work *work;
    unsigned engine;
    uint64_t turn;
    double ready_at, left_ns, latency_ns;
    double memory, cores; /* The shares of the host's that it takes at full speed. */
    enum { WAITS, RUNS, HAS_ENDED } state;
    uint64_t ticket, awaited[MOST_DEVICES]; /* Of work in order. */
};

static const struct scenario *scenario;
static struct yoke_device devices[MOST_DEVICES];
static bool is_warm[MOST_KERNELS][MOST_DEVICES], has_struck;
static unsigned cpu_count;
static struct yoke_range pinned[MOST_PINNED];
static struct job jobs[MOST_JOBS];
static size_t job_count, pinned_count;
static double now = 1e9, thread_free_at;
static uint64_t noise_state;
static uint64_t ticket_counts[MOST_DEVICES], done_tickets[MOST_DEVICES], awaited[MOST_DEVICES][MOST_DEVICES];

int clock_gettime(clockid_t clock, struct timespec *out_time) {
    (void)clock;
    *out_time = (struct timespec){(time_t)(node_now_ns() / 1000000000), (long)(node_now_ns() % 1000000000)};
    return 0;
}

uint64_t node_now_ns(void) {
    return (uint64_t)now;
}

static void hold_thread(double ns) {
    thread_free_at = fmax(thread_free_at, now) + ns;
}

static cl_int add(unsigned device, struct job job) {
    bool is_gpu = scenario->devices[device].is_gpu;
    if (job.engine == COMPUTE && is_gpu && scenario->peer_bytes_per_ns > 0) {
        job.ticket = job.work->ticket = ++ticket_counts[device];
        memcpy(job.awaited, awaited[device], sizeof job.awaited);
    }
    job.engine += device * ENGINES;
    job.left_ns *=
        1 - scenario->devices[device].noise * log((double)((yoke_random(&noise_state) >> 11) + 1) / 0x1p53);
    hold_thread(is_gpu ? GPU_CALL : CPU_PIECE);
    double hand_over = job.work->is_shared ? HAND_OVER : 0;
    job.ready_at = thread_free_at + (is_gpu ? TO_GPU : hand_over);
    job.latency_ns = is_gpu ? FROM_GPU : hand_over;
    assert_true(job_count < MOST_JOBS);
    jobs[job_count++] = job;
    return CL_SUCCESS;
}

/* The share of all the work that lies before this group. */
static double work_before(const struct kernel *kernel, uint64_t group) {
    double x = (double)group / (double)scenario->groups;
    return !kernel->is_uneven ? x : x < 0.5 ? 4 * x * x * x : 1 - 4 * (1 - x) * (1 - x) * (1 - x);
}

static double mishap_factor(unsigned device, const struct yoke_piece *piece) {
    const struct mishap *mishap = &scenario->mishap;
    unsigned round = ((const struct launched *)piece->kernel)->round;
    if (!(mishap->devices >> device & 1) || round < mishap->first_round || round >= mishap->end_round ||
        (mishap->spares_whole && !piece->work.is_shared) || (mishap->is_once && has_struck))
        return 1;
    has_struck = true;
    return mishap->factor;
}

static cl_int launch(struct yoke_device *base, struct yoke_piece *piece) {
    unsigned device = (unsigned)(base - devices);
    unsigned index = ((const struct launched *)piece->kernel)->kernel;
    const struct kernel *kernel = &scenario->kernels[index];
    bool is_gpu = scenario->devices[device].is_gpu;
    uint64_t first = piece->block->first_group[0];
    double items = (double)piece->group_count[0] * GROUP;
    double work = (work_before(kernel, first + piece->group_count[0]) - work_before(kernel, first)) *
                  (double)scenario->groups * GROUP;
    double ns = work * fmax(1, (is_gpu ? GPU_FILLING : 16 * GROUP) / items) *
                item_ns(scenario, kernel, device) * mishap_factor(device, piece);
    ns += is_gpu ? GPU_PIECE : CPU_PIECE + fmin(ns, TEAM_WAKING);
    if (!is_warm[index][device])
        ns = ns * scenario->devices[device].coldness + FIRST_PIECE;
    is_warm[index][device] = true;
    double memory = items * bytes_of(kernel) / ns / scenario->memory_bytes_per_ns;
    return add(device, (struct job){&piece->work, COMPUTE, .left_ns = ns, .memory = is_gpu ? 0 : memory,
                                    .cores = is_gpu ? 0 : 1.0 / cpu_count});
}

static bool is_pinned(struct yoke_range addresses) {
    for (size_t i = 0; i < pinned_count; i++)
        if (pinned[i].begin <= addresses.begin && addresses.end <= pinned[i].end)
            return true;
    return false;
}

static cl_int pin(struct yoke_device *device, uint64_t address, uint64_t size) {
    (void)device;
    assert_true(pinned_count < MOST_PINNED);
    if (!is_pinned((struct yoke_range){address, address + size}))
        hold_thread((double)size / PINNED_BYTES_PER_NS);
    pinned[pinned_count++] = (struct yoke_range){address, address + size};
    return CL_SUCCESS;
}

/* With all cores and all of the memory's speed: each byte is read and written. */
static double host_copy_ns(uint64_t size) {
    return 2 * (double)size / scenario->memory_bytes_per_ns;
}

static cl_int copy_on_host(struct yoke_copy *copy) {
    double ns = fmax(host_copy_ns(copy->size),
                     (double)yoke_min(copy->size, YOKE_SMALLEST_SHARED_COPY) / CORE_BYTES_PER_NS);
    double share = host_copy_ns(copy->size) / ns;
    return add(0, (struct job){&copy->work, YOKE_UPLOAD, copy->turn, .left_ns = ns, .memory = share,
                               .cores = share / 2});
}

static cl_int copy(struct yoke_device *base, struct yoke_copy *copy) {
    unsigned device = (unsigned)(base - devices);
    double size = (double)copy->size;
    if (copy->direction == YOKE_WITHIN)
        return add(device, (struct job){&copy->work, COMPUTE,
                                        .left_ns = GPU_COPY + size / (scenario->peer_bytes_per_ns > 0
                                                                          ? scenario->peer_bytes_per_ns
                                                                          : base->caps.bytes_per_ns / 2)});
    bool is_staged =
        !is_pinned(yoke_strips_hull(copy->strips, copy->strip_count, copy->direction == YOKE_DOWNLOAD));
    double ns = GPU_COPY + size * scenario->devices[device].link_miss / base->caps.link_bytes_per_ns;
    /* The caller stages the start of a copy, unless the link is busy with others meanwhile. */
    if (is_staged && !copy->is_non_temporal)
        hold_thread((double)yoke_min(copy->size, YOKE_SMALLEST_SHARED_COPY) / CORE_BYTES_PER_NS);
    double share = host_copy_ns(copy->size) / ns;
    return add(device,
               (struct job){&copy->work, copy->is_in_order ? COMPUTE : copy->direction,
                            copy->is_in_order ? 0 : copy->turn, .left_ns = ns,
                            .memory = is_staged ? share : share / 2, .cores = is_staged ? share / 2 : 0});
}

static cl_int fill(struct yoke_device *device, struct yoke_fill *fill) {
    return copy(device, &fill->area);
}

static cl_int merge(struct yoke_device *device, struct yoke_merging *merging) {
    return copy(device, &merging->area);
}

static bool orders(struct yoke_device *device, const struct yoke_copy *copy) {
    (void)device;
    return copy->direction == YOKE_WITHIN || copy->size <= LARGEST_IN_ORDER;
}

/* As a driver, it knows only the speed of PCIe. */
static double peer_speed(struct yoke_device *device, struct yoke_device *other) {
    (void)other;
    return device->caps.link_bytes_per_ns;
}

static cl_int await(struct yoke_device *device, struct yoke_ticket ticket) {
    uint64_t *latest = &awaited[device - devices][ticket.device - devices];
    hold_thread(ticket.number > *latest ? GPU_CALL / 2.0 : 0);
    *latest = yoke_max(*latest, ticket.number);
    return CL_SUCCESS;
}

static bool has_its_turn(const struct job *job) {
    bool has = !job->ticket || job->ticket == done_tickets[job->engine / ENGINES] + 1;
    for (unsigned i = 0; job->ticket && i < MOST_DEVICES; i++)
        has &= job->awaited[i] <= done_tickets[i];
    return has;
}

static cl_int allocate(struct yoke_device *device, uint64_t size, uint64_t *out_address) {
    static uint64_t next = YOKE_GIB;
    (void)device;
    hold_thread(ALLOCATION);
    *out_address = next;
    next += 2 * size;
    return CL_SUCCESS;
}

static void release(struct yoke_device *device, uint64_t address, uint64_t size) {
    (void)device;
    (void)address;
    (void)size;
    hold_thread(ALLOCATION);
}

void yoke_copier_init(void) {}

cl_int yoke_copier_copy(struct yoke_copy *copy) {
    return copy_on_host(copy);
}

cl_int yoke_copier_copy_aside(struct yoke_copy *copy) {
    return copy_on_host(copy);
}

cl_int yoke_copier_fill(struct yoke_fill *fill) {
    return copy_on_host(&fill->area);
}

cl_int yoke_copier_merge(struct yoke_merging *merging) {
    return copy_on_host(&merging->area);
}

void yoke_copier_copy_now(const struct yoke_strip *strips, size_t count, uint64_t size) {
    (void)strips;
    (void)count;
    hold_thread(host_copy_ns(size));
}

void node_start(const struct scenario *given, const struct yoke_settings *settings) {
    static const struct yoke_module cpu = {.name = "cpu", .launch = launch};
    static struct yoke_module gpu = {.name = "gpu",
                                     .allocate = allocate,
                                     .release = release,
                                     .reach_host_memory = pin,
                                     .is_pinned = is_pinned,
                                     .launch = launch,
                                     .copy = copy,
                                     .fill = fill,
                                     .orders = orders};
    scenario = given;
    if (scenario->peer_bytes_per_ns > 0) {
        gpu.peer_speed = peer_speed;
        gpu.await = await;
        gpu.merge = merge;
    }
    struct yoke_device *members[MOST_DEVICES];
    for (unsigned i = 0; i < scenario->device_count; i++) {
        const struct device *device = &scenario->devices[i];
        cpu_count += !device->is_gpu;
        devices[i] = (struct yoke_device){
            device->is_gpu ? &gpu : &cpu,
            .caps = {.type = device->is_gpu ? CL_DEVICE_TYPE_GPU : CL_DEVICE_TYPE_CPU,
                     .compute_units = device->is_gpu ? 128 : 16,
                     .memory_size = device->is_gpu && scenario->gpu_memory_size ? scenario->gpu_memory_size
                                                                                : 64 * YOKE_GIB,
                     .shares_host_memory = !device->is_gpu,
                     .operations_per_ns = device->operations_per_ns,
                     .bytes_per_ns = device->bytes_per_ns,
                     .link_bytes_per_ns = device->link_bytes_per_ns,
                     .latency_ns = device->is_gpu ? 10000 : 1000,
                     .least_ns = device->is_gpu ? 5000 : 50,
                     .filling_items = device->is_gpu ? GPU_FILLING : 1}};
        devices[i].can_merge = devices[i].module->merge;
        members[i] = &devices[i];
    }
    yoke_machine_init(settings, members, scenario->device_count);
}

/* An idle engine takes the ready job with the lowest turn, and of those the oldest. */
static void start_jobs(void) {
    struct job *taken[MOST_DEVICES * ENGINES] = {0};
    for (struct job *job = jobs; job < jobs + job_count; job++) {
        struct job **rival = &taken[job->engine];
        if (job->state == RUNS || (job->state == WAITS && job->ready_at <= now && has_its_turn(job) &&
                                   (!*rival || ((*rival)->state == WAITS && job->turn < (*rival)->turn))))
            *rival = job;
    }
    for (size_t i = 0; i < YOKE_COUNT(taken); i++)
        if (taken[i] && taken[i]->state == WAITS) {
            taken[i]->state = RUNS;
            taken[i]->work->started = node_now_ns();
        }
}

/* Jobs that want more of the host than there is are all slowed alike. */
static double slowness_of(const struct job *job, const struct job *all) {
    return fmax(1, fmax(job->memory > 0 ? all->memory : 0, job->cores > 0 ? all->cores : 0));
}

/* To the next event, or to `limit`. */
static void advance(double limit) {
    start_jobs();
    struct job all = {0};
    for (const struct job *job = jobs; job < jobs + job_count; job++) {
        all.memory += job->state == RUNS ? job->memory : 0;
        all.cores += job->state == RUNS ? job->cores : 0;
    }
    double next = limit;
    for (const struct job *job = jobs; job < jobs + job_count; job++)
        if (job->state == RUNS)
            next = fmin(next, now + job->left_ns * slowness_of(job, &all));
        else if (job->state == HAS_ENDED || job->ready_at > now)
            next = fmin(next, job->ready_at);
    for (struct job *job = jobs; job < jobs + job_count; job++)
        if (job->state == RUNS && (job->left_ns -= (next - now) / slowness_of(job, &all)) < 0.5) {
            job->state = HAS_ENDED;
            done_tickets[job->engine / ENGINES] += job->ticket != 0;
            job->work->ended = (uint64_t)next;
            job->ready_at = next + job->latency_ns;
        }
    now = next;
    for (struct job *job = jobs; job < jobs + job_count; job++)
        if (job->state == HAS_ENDED && job->ready_at <= now) {
            struct yoke_work *work = job->work;
            memmove(job, job + 1, (size_t)(jobs + --job_count - job) * sizeof *job);
            work->done(work, CL_SUCCESS);
            return;
        }
}

void node_spend(double ns) {
    for (hold_thread(ns); now < thread_free_at;)
        advance(thread_free_at);
}

void node_finish(void) {
    while (job_count)
        advance(INFINITY);
    node_spend(0);
}
