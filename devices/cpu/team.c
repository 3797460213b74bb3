/* Runs pieces on an OpenMP team. The team is one parallel region that never ends: between pieces its threads
 * wait in our way (briefly spinning, then asleep), whatever OMP_WAIT_POLICY the program has set for its own.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <xmmintrin.h>

#include "core/base/arithmetic.h"
#include "core/base/clock.h"
#include "devices/cpu/cpu.h"

/* Up to this much work is done sooner by the caller than the team could wake up for it. */
enum { TINY_NS = 20000 };
/* Each thread takes its share in about this many bites: fewer cost less, more even out irregular work. */
enum { BITES_PER_SHARE = 32, BITES_PER_BAND = 4, LONGEST_BITE = 1 << 19 };
/* A form is timed over about this long: enough to reach its stride, and little beside a launch. */
enum { HEAT_NS = 150000, SHORTEST_HEAT_NS = 5000, MOST_STRETCH = 8 };
/* A smaller team would lose more by sparing a core than the devices that it feeds would gain. */
enum { SMALLEST_SPARING_TEAM = 4 };
/* Threads end a piece at different times, and waking one costs tens of microseconds. So they spin for a part
 * of its length. */
enum { PATIENCE_DIVISOR = 4, LONGEST_PATIENCE_NS = 500000 };
/* Round to nearest, exceptions masked, denormals kept. */
enum { DEFAULT_FLOAT_MODE = 0x1f80 };
/* Real kernels read a little outside their local arrays. */
enum { LOCAL_PADDING = 4096 };
/* A seat's memory grows in these steps, so that most kernels find enough. Up to the second size, wiping it is
 * quicker than mapping it anew; past that, it gains from huge pages. */
enum { SEAT_MEMORY_STEP = 128 << 10, LARGEST_WIPED = 4 << 20 };

struct run {
    const struct yoke_piece *piece;
    const struct yoke_cpu_kernel *code;
    struct cpu_autotuner *autotuner;
    struct cpu_seat *seats;
    bool mixes_forms;
    unsigned seat_count;
    const struct yoke_range *rows; /* Of its sweep, unless it runs whole. */
    uint64_t first[3], count[3];   /* Those groups, by the axes of the code. */
    uint64_t bite, local_size;
    bool has_trials;
    _Atomic uint64_t busy_ns;
};

static void run_groups(const struct run *run, const struct cpu_seat *seat, unsigned form, uint64_t begin,
                       uint64_t end) {
    const uint64_t *count = run->count;
    const uint64_t *first = run->first;
    char *local = seat->memory + LOCAL_PADDING;
    while (begin < end) {
        uint64_t x = begin % count[0];
        uint64_t row = begin / count[0];
        uint64_t length = yoke_min(end - begin, count[0] - x);
        run->code->forms[form].run(run->piece->block, local, local + run->local_size, first[0] + x,
                                   first[0] + x + length, first[1] + row % count[1],
                                   first[2] + row / count[1]);
        begin += length;
    }
}

struct trial {
    const struct run *run;
    const struct cpu_seat *seat;
    uint64_t next, end, length; /* Groups. */
    bool is_whole;              /* Every form gets as many. */
};

static uint64_t run_heat(void *context, unsigned form) {
    struct trial *trial = context;
    uint64_t started = yoke_now_ns();
    run_groups(trial->run, trial->seat, trial->is_whole ? form : trial->run->autotuner->leader, trial->next,
               yoke_min(trial->next + trial->length, trial->end));
    trial->next += trial->length;
    return trial->is_whole ? yoke_now_ns() - started : 0;
}

/* `bite_ns` is how long the thread's last bites took. */
static void hold_trial(const struct run *run, struct cpu_seat *seat, uint64_t bite_ns) {
    /* Half of the share is left for others to take, in case a form is very slow. */
    uint64_t left = seat->end - yoke_min(atomic_load_explicit(&seat->next, memory_order_relaxed), seat->end);
    uint64_t longest = yoke_min(left / 2 / run->code->form_count, LONGEST_BITE);
    uint64_t length = yoke_min(run->bite * HEAT_NS / (bite_ns + 1) + 1, longest);
    /* Where work varies over a plane, neighbouring rows are far more alike than the parts of one. */
    uint64_t whole_rows = yoke_round_up(length, run->count[0]);
    length = whole_rows <= yoke_min(longest, MOST_STRETCH * length) ? whole_rows : length;
    unsigned forms = 0;
    if (length * bite_ns < SHORTEST_HEAT_NS * run->bite ||
        !cpu_autotuner_begin(run->autotuner, (unsigned)run->code->form_count, bite_ns, &forms))
        return;
    uint64_t total = length * (unsigned)__builtin_popcount(forms);
    struct trial trial = {
        run,       seat,   atomic_fetch_add_explicit(&seat->next, total, memory_order_relaxed),
        seat->end, length, false};
    trial.is_whole = trial.next + total <= trial.end;
    cpu_autotuner_run(run->autotuner, forms, bite_ns, run_heat, &trial);
}

/* A thread starts on the same share at every launch, so it finds its data in its own cache. */
static void take_part(void *context, unsigned number) {
    struct run *run = context;
    if (number >= run->seat_count)
        return;
    struct cpu_seat *own = &run->seats[number];
    uint64_t started = yoke_now_ns();
    uint64_t latest = started;
    uint64_t earlier_bite_ns = 0;
    unsigned mode = _mm_getcsr();
    _mm_setcsr(DEFAULT_FLOAT_MODE);
    for (unsigned i = 0; i < run->seat_count; i++) {
        struct cpu_seat *share = &run->seats[(number + i) % run->seat_count];
        while (atomic_load_explicit(&share->next, memory_order_relaxed) < share->end) {
            uint64_t begin = atomic_fetch_add_explicit(&share->next, run->bite, memory_order_relaxed);
            unsigned form =
                run->mixes_forms ? run->autotuner->turns++ % run->code->form_count : run->autotuner->leader;
            run_groups(run, own, form, begin, yoke_min(begin + run->bite, share->end));
            if (share != own || !run->has_trials)
                continue;
            uint64_t bite_ns = yoke_now_ns() - latest;
            /* Either may have been interrupted. */
            if (earlier_bite_ns)
                hold_trial(run, own, yoke_min(bite_ns, earlier_bite_ns));
            earlier_bite_ns = bite_ns;
            latest = yoke_now_ns();
        }
    }
    _mm_setcsr(mode);
    run->busy_ns += yoke_now_ns() - started;
}

static char *map_memory(uint64_t size) {
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return NULL;
    if (size > LARGEST_WIPED)
        madvise(memory, size, MADV_HUGEPAGE);
    return memory;
}

static bool provide_memory(struct cpu_seat *seat, uint64_t size, uint64_t tenant) {
    bool is_foreign = seat->tenant != tenant;
    seat->tenant = tenant;
    if (size <= seat->memory_size && !(is_foreign && seat->memory_size > LARGEST_WIPED)) {
        if (is_foreign)
            memset(seat->memory, 0, seat->memory_size);
        return true;
    }
    if (seat->memory)
        munmap(seat->memory, seat->memory_size);
    size = yoke_round_up(size, SEAT_MEMORY_STEP);
    seat->memory = map_memory(size);
    seat->memory_size = seat->memory ? size : 0;
    /* A masked load whose idle lanes lie in an absent page takes hundreds of cycles, and never brings it in.
     */
    if (seat->memory)
        memset(seat->memory, 0, SEAT_MEMORY_STEP);
    return seat->memory;
}

static uint64_t local_size_of(const struct yoke_piece *piece) {
    const struct yoke_cpu_kernel *code = ((struct cpu_kernel *)piece->kernel)->code;
    return yoke_round_up(code->local_size + piece->local_size, YOKE_LOCAL_ALIGNMENT);
}

static uint64_t seat_size_of(const struct yoke_piece *piece) {
    const struct yoke_cpu_kernel *code = ((struct cpu_kernel *)piece->kernel)->code;
    const uint64_t *items = piece->block->local_size;
    uint64_t frames_size = 0;
    for (const struct yoke_cpu_form *form = code->forms; form < code->forms + code->form_count; form++) {
        uint64_t frames = code->suspends ? yoke_divide_up(items[0], form->lanes) * items[1] * items[2] : 1;
        frames_size = yoke_max(frames_size, frames * form->frame_size);
    }
    return local_size_of(piece) + frames_size + 2UL * LOCAL_PADDING;
}

static cl_int refuse_for_room(struct yoke_piece *piece) {
    piece->is_refused = true;
    return cpu_services->fail(CL_OUT_OF_RESOURCES, "no room for %llu bytes of local and private memory",
                              (unsigned long long)seat_size_of(piece));
}

/* Threads that find no memory sit the piece out. False if all do. */
static bool prepare(struct run *run) {
    run->local_size = local_size_of(run->piece);
    uint64_t size = seat_size_of(run->piece);
    unsigned provided = 0;
    while (provided < run->seat_count && provide_memory(&run->seats[provided], size, run->piece->tenant))
        provided++;
    if (!provided)
        return false;
    run->seat_count = provided;

    for (unsigned axis = 0; axis < 3; axis++) {
        unsigned dimension = yoke_dimension_at(run->code->row_dimension, axis);
        run->first[axis] = run->piece->block->first_group[dimension];
        run->count[axis] = run->piece->group_count[dimension];
        if (run->rows && dimension == run->piece->sweep->axis) {
            run->first[axis] += run->rows->begin;
            run->count[axis] = run->rows->end - run->rows->begin;
        }
    }
    uint64_t groups = yoke_product(run->count);
    uint64_t share = yoke_divide_up(groups, run->seat_count);
    run->bite = yoke_min(run->seat_count == 1 && !run->has_trials
                             ? share
                             : yoke_divide_up(share, run->rows ? BITES_PER_BAND : BITES_PER_SHARE),
                         LONGEST_BITE);
    for (unsigned i = 0; i < run->seat_count; i++) {
        atomic_store_explicit(&run->seats[i].next, i * share, memory_order_relaxed);
        run->seats[i].end = yoke_min((i + 1) * share, groups);
    }
    return true;
}

static double items_of(const struct yoke_piece *piece) {
    return (double)yoke_product(piece->group_count) * (double)yoke_product(piece->block->local_size);
}

static bool is_tiny(const struct yoke_piece *piece) {
    double ns_per_item = ((struct cpu_kernel *)piece->kernel)->ns_per_item;
    return ns_per_item > 0 && ns_per_item * items_of(piece) < TINY_NS;
}

static cl_int run_on(struct cpu_team *team, struct yoke_piece *piece, struct run *run) {
    struct cpu_kernel *kernel = piece->kernel;
    run->piece = piece;
    run->mixes_forms = team->mixes_forms;
    run->code = kernel->code;
    run->autotuner = &kernel->autotuner;
    bool is_shared = run->seat_count > 1;
    cl_int status = prepare(run) ? CL_SUCCESS : refuse_for_room(piece);
    piece->work.started = yoke_now_ns();
    if (status == CL_SUCCESS && is_shared)
        yoke_gang_lead(&team->gang, take_part, run);
    else if (status == CL_SUCCESS)
        take_part(run, 0);
    return status;
}

static unsigned threads_for(const struct cpu_team *team, const struct yoke_piece *piece) {
    return team->size - (piece->spares_core && team->size >= SMALLEST_SPARING_TEAM);
}

cl_int cpu_team_run_rows(struct cpu_team *team, struct yoke_piece *piece, struct yoke_range rows,
                         uint64_t *busy_ns) {
    struct run run = {.seats = team->seats, .seat_count = threads_for(team, piece), .rows = &rows};
    cl_int status = run_on(team, piece, &run);
    *busy_ns += run.busy_ns;
    return status;
}

void cpu_team_conclude(struct cpu_team *team, struct yoke_piece *piece, uint64_t busy_ns, cl_int status) {
    struct cpu_kernel *kernel = piece->kernel;
    atomic_store_explicit(&kernel->ns_per_item, (double)busy_ns / items_of(piece), memory_order_relaxed);
    cpu_autotuner_earn(&kernel->autotuner, busy_ns);
    team->unfinished--;
    piece->work.done(&piece->work, status);
}

static void run_piece(struct cpu_team *team, struct yoke_piece *piece, struct cpu_seat *seats,
                      unsigned count) {
    struct cpu_kernel *kernel = piece->kernel;
    struct run run = {
        .has_trials = kernel->code->form_count > 1 && !is_tiny(piece), .seats = seats, .seat_count = count};
    cl_int status = run_on(team, piece, &run);
    piece->work.ended = yoke_now_ns();
    if (seats == team->seats)
        team->gang.patience_ns = team->leader.patience_ns =
            yoke_min((piece->work.ended - piece->work.started) / PATIENCE_DIVISOR, LONGEST_PATIENCE_NS);
    if (piece->sweep)
        kernel->is_often_followed = seats == team->seats && yoke_worker_peek(&team->leader);
    cpu_team_conclude(team, piece, run.busy_ns, status);
}

static _Thread_local bool is_leader;

static void lead(struct yoke_worker *leader, struct yoke_job *job) {
    struct cpu_team *team = YOKE_OWNER(leader, struct cpu_team, leader);
    struct yoke_piece *piece = YOKE_OWNER(job, struct yoke_piece, work.job);
    is_leader = true;
    atomic_store_explicit(&team->leads_tiny, is_tiny(piece), memory_order_relaxed);
    bool is_alone = is_tiny(piece) || yoke_product(piece->group_count) == 1;
    /* One long group is run wherever there is an idle core, as other processes' leaders may be bound to ours.
     */
    bool roams = is_alone && !is_tiny(piece) && !team->is_confined;
    if (roams != team->is_roaming && (roams || !is_alone)) {
        team->is_roaming = roams;
        cpu_bind_thread(team->seats, roams ? team->size : 1);
    }
    if (!cpu_tile(team, piece))
        run_piece(team, piece, team->seats, is_alone ? 1 : threads_for(team, piece));
}

static void take_seat(void *context, unsigned seat) {
    struct cpu_team *team = context;
    cpu_bind_thread(&team->seats[seat], 1);
    if (seat == 0) {
        yoke_signal_set(&team->assembled, 1);
        yoke_worker_serve(&team->leader);
    }
    yoke_gang_serve(&team->gang, seat);
}

/* With fewer threads than seats, the others take the empty seats' shares. */
static void assemble(struct yoke_worker *leader) {
    struct cpu_team *team = YOKE_OWNER(leader, struct cpu_team, leader);
    cpu_openmp_run(team->size, take_seat, team);
}

bool cpu_team_init(struct cpu_team *team, const unsigned *processors, unsigned size, bool is_confined) {
    *team = (struct cpu_team){.leader = {.name = "yoke-cpu", .main = assemble, .run = lead},
                              .size = size,
                              .is_confined = is_confined};
    size_t bytes = (size + 1) * sizeof *team->seats;
    team->seats = aligned_alloc(_Alignof(struct cpu_seat), bytes);
    if (!team->seats)
        return false;
    memset(team->seats, 0, bytes);
    for (unsigned i = 0; i < size; i++)
        team->seats[i].processor = processors[i];
    if (size >= SMALLEST_SPARING_TEAM && !is_confined)
        cpu_services->spare(processors[size - 1]);
    return true;
}

void cpu_team_start(struct cpu_team *team) {
    if (yoke_worker_start(&team->leader))
        yoke_signal_wait(&team->assembled, 0);
}

/* Handing tiny pieces over takes thrice as long as running them. Once one has gone to the leader, a stream of
 * them would never find it idle again. */
static void let_leader_catch_up(const struct cpu_team *team) {
    if (!team->unfinished || !team->leads_tiny || is_leader)
        return;
    for (uint64_t until = yoke_now_ns() + TINY_NS;
         team->unfinished && team->leads_tiny && yoke_now_ns() < until;)
        _mm_pause();
}

/* The seats may be in use, so this only tries whether one more would fit. */
static bool lacks_room(const struct yoke_piece *piece) {
    uint64_t size = seat_size_of(piece);
    if (size <= LARGEST_WIPED)
        return false;
    char *memory = map_memory(size);
    if (memory)
        munmap(memory, size);
    return !memory;
}

cl_int cpu_team_launch(struct cpu_team *team, struct yoke_piece *piece) {
    if (piece->is_first && lacks_room(piece))
        return refuse_for_room(piece);
    bool suits_caller = !team->is_confined && !piece->shares_with_host && !piece->sweep && is_tiny(piece);
    if (suits_caller)
        let_leader_catch_up(team);
    if (team->unfinished++ == 0 && suits_caller) {
        run_piece(team, piece, team->seats + team->size, 1);
        return CL_SUCCESS;
    }
    if (yoke_worker_post(&team->leader, &piece->work.job))
        return CL_SUCCESS;
    team->unfinished--;
    piece->is_refused = true;
    return cpu_services->fail(CL_OUT_OF_RESOURCES, "the CPU's threads cannot be started");
}
