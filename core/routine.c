#include "core/routine.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "compiler/client.h"
#include "core/base/account.h"
#include "core/base/arithmetic.h"
#include "core/base/lock.h"
#include "core/hot.h"
#include "core/platform.h"
#include "scheduler/commands/start.h"
#include "scheduler/report/report.h"

/* A kernel that has run for less than this costs little to learn about again. */
enum { SHORTEST_KEPT_NS = 2000000 };

/* Some programs create hundreds of kernels and launch a few. So no more CPU code is made ahead while that of
 * so much bitcode, about two seconds' worth, has not been launched. */
enum { MOST_SPECULATED = 128 << 10 };

static _Atomic size_t speculated_size;

static bool may_speculate(struct yoke_routine *routine) {
    enum yoke_speculation before = YOKE_UNASKED;
    bool has_room = atomic_fetch_add(&speculated_size, routine->bitcode.size) < MOST_SPECULATED;
    bool is_first = atomic_compare_exchange_strong(&routine->speculation, &before,
                                                   has_room ? YOKE_SPECULATED : YOKE_DECLINED);
    if (!is_first || !has_room)
        speculated_size -= routine->bitcode.size;
    return is_first ? has_room : before != YOKE_DECLINED;
}

/* It has been launched, or never will be. Returns whether its code had been declined. */
static bool settle_speculation(struct yoke_routine *routine) {
    enum yoke_speculation before = atomic_exchange(&routine->speculation, YOKE_SETTLED);
    if (before == YOKE_SPECULATED)
        speculated_size -= routine->bitcode.size;
    return before == YOKE_DECLINED;
}

static void destroy(struct yoke_object *object) {
    struct yoke_routine *routine = (struct yoke_routine *)object;
    for (unsigned i = 0; i < yoke_machine.member_count && !yoke_is_forked(); i++) {
        struct yoke_device *device = yoke_machine.members[i].device;
        yoke_hot_destroy(routine->codes[i].hot, device);
        for (unsigned variant = 0; variant < YOKE_VARIANT_COUNT; variant++)
            if (routine->codes[i].variants[variant].kernel)
                device->module->unload(device, routine->codes[i].variants[variant].kernel);
    }
    settle_speculation(routine);
    yoke_history_destroy(routine->history);
    yoke_checks_finish(&routine->checks);
    yoke_release(routine->source);
    yoke_bytes_finish(&routine->facts_storage);
    yoke_bytes_finish(&routine->bitcode);
    free(routine);
}

struct yoke_routine *yoke_routine_create(struct yoke_slice facts, struct yoke_slice bitcode,
                                         struct yoke_source *source) {
    static _Atomic unsigned routine_count;
    struct yoke_routine *routine =
        calloc(1, sizeof *routine + yoke_machine.member_count * sizeof *routine->codes);
    if (!routine)
        return NULL;
    yoke_object_init(&routine->object, YOKE_RELEASED, destroy);
    yoke_bytes_append(&routine->facts_storage, facts.data, facts.size);
    yoke_bytes_append(&routine->bitcode, bitcode.data, bitcode.size);
    routine->digests[0] = yoke_digest_of(facts);
    routine->digests[1] = yoke_digest_of(bitcode);
    routine->facts = (const struct yoke_kernel_facts *)routine->facts_storage.data;
    routine->source = yoke_retain(source);
    routine->serial = routine_count++;
    if (routine->facts && !routine->bitcode.failed &&
        (routine->history = yoke_history_create(routine->facts, yoke_source_text(source))))
        return routine;
    destroy(&routine->object);
    return NULL;
}

/* Distinct buffers are the normal case, unless the kernel can reach memory in other ways too. */
static unsigned usual_variant(const struct yoke_routine *routine) {
    return routine->facts->traits & (YOKE_TRAIT_SEES_ADDRESSES | YOKE_TRAIT_USES_VARIABLES)
               ? 0
               : YOKE_VARIANT_APART;
}

struct yoke_generation yoke_routine_generation(const struct yoke_routine *routine, const char *target) {
    return (struct yoke_generation){.target = target,
                                    .variant = usual_variant(routine),
                                    .exact_maths = yoke_machine.settings->math == YOKE_MATH_EXACT,
                                    .facts = yoke_slice_of(&routine->facts_storage),
                                    .bitcode = yoke_slice_of(&routine->bitcode)};
}

cl_int yoke_routine_make(struct yoke_routine *routine, const struct yoke_code_request *request,
                         struct yoke_code *out_code) {
    YOKE_ACCOUNT(YOKE_IN_COMPILER);
    struct yoke_device *device = request->member->device;
    struct yoke_generation generation = yoke_routine_generation(routine, device->caps.target);
    generation.variant = request->variant;
    generation.only_if_cached = request->only_if_cached;
    generation.known = request->known;
    struct yoke_reply reply;
    yoke_generate(&generation, &reply);
    bool is_made = reply.verdict == YOKE_VERDICT_DONE;
    if (reply.log.size)
        yoke_log(is_made ? YOKE_LOG_INFO : request->on_failure, "%.200s on %s%s: %.*s",
                 yoke_facts_text(routine->facts, routine->facts->name), request->member->name,
                 request->variant & YOKE_VARIANT_HOT ? ", once hot" : "", (int)reply.log.size,
                 reply.log.data);

    cl_int status = CL_OUT_OF_RESOURCES;
    struct yoke_generated made = yoke_generated_of(&reply);
    struct yoke_bytes terminated = {0};
    if (made.code.size)
        yoke_bytes_append(&terminated, made.code.data, made.code.size);
    if (made.code.size && device->caps.type != CL_DEVICE_TYPE_GPU)
        yoke_report_scalar(&routine->history->kernel, made.why_scalar, made.file, made.line);
    if (terminated.data) {
        void *kernel = NULL;
        status = device->module->load(device, terminated.data, terminated.size, routine->facts, &kernel,
                                      &out_code->max_group_size);
        out_code->kernel = kernel;
    }
    yoke_bytes_finish(&terminated);
    yoke_reply_finish(&reply);
    return status;
}

/* A failure is not remembered: the compiler may only have been killed. */
static cl_int provide(struct yoke_routine *routine, struct yoke_code_request request) {
    const struct yoke_member *member = request.member;
    struct yoke_code *code = &routine->codes[member->index].variants[request.variant];
    if (code->kernel)
        return CL_SUCCESS;
    YOKE_ACCOUNT(yoke_machine.gpus >> member->index & 1 ? YOKE_IN_CODE_WAIT : YOKE_IN_COMPILER);
    yoke_lock(&routine->lock, YOKE_OBJECT_LOCK);
    while (code->is_being_made)
        pthread_cond_wait(&routine->settled, &routine->lock);
    code->is_being_made = true;
    yoke_unlock(&routine->lock, YOKE_OBJECT_LOCK);

    cl_int status = code->kernel ? CL_SUCCESS : yoke_routine_make(routine, &request, code);

    yoke_lock(&routine->lock, YOKE_OBJECT_LOCK);
    code->is_being_made = false;
    pthread_cond_broadcast(&routine->settled);
    yoke_unlock(&routine->lock, YOKE_OBJECT_LOCK);
    return status;
}

cl_int yoke_routine_code(struct yoke_routine *routine, const struct yoke_member *member, unsigned variant,
                         uint64_t group_size, void **out_kernel) {
    cl_int status =
        provide(routine, (struct yoke_code_request){member, variant, .on_failure = YOKE_LOG_ERROR});
    if (status == CL_SUCCESS && routine->codes[member->index].variants[variant].max_group_size < group_size) {
        variant |= YOKE_VARIANT_BIG_GROUP;
        status = provide(routine, (struct yoke_code_request){member, variant, .on_failure = YOKE_LOG_ERROR});
    }
    *out_kernel = routine->codes[member->index].variants[variant].kernel;
    return status;
}

struct callback {
    struct yoke_job job;
    struct yoke_routine *routine; /* Retained. */
    const struct yoke_member *member;
    void (*run)(struct yoke_routine *routine, const struct yoke_member *member);
};

void yoke_routine_serve(struct yoke_worker *worker, struct yoke_job *job) {
    (void)worker;
    struct callback *callback = (struct callback *)job;
    if (callback->routine->object.references > 1 || !callback->member)
        callback->run(callback->routine, callback->member);
    yoke_release(callback->routine);
    free(callback);
}

bool yoke_routine_post(struct yoke_routine *routine, const struct yoke_member *member,
                       struct yoke_worker *worker,
                       void (*run)(struct yoke_routine *routine, const struct yoke_member *member)) {
    struct callback *callback = yoke_worker_start(worker) ? malloc(sizeof *callback) : NULL;
    if (!callback)
        return false;
    *callback = (struct callback){.routine = yoke_retain(routine), .member = member, .run = run};
    return yoke_worker_post(worker, &callback->job);
}

void yoke_routine_key(const struct yoke_routine *routine, const char *subject, yoke_members members,
                      struct yoke_bytes *out_key) {
    yoke_put_field(out_key, yoke_slice_of_text(subject));
    yoke_bytes_append(out_key, routine->digests, sizeof routine->digests);
    YOKE_FOR_MEMBERS (member, members) {
        const struct yoke_caps *caps = &member->device->caps;
        yoke_bytes_print(out_key, "%s %s %u %d\n", caps->name, caps->target, caps->compute_units,
                         caps->shares_host_memory);
    }
}

/* The first is for CPUs. Kernels for GPUs are dealt to the others, as a program waits for those. For one
 * kernel, members of a kind take turns, so that all but the first hit the cache. */
static struct yoke_worker *preparer_of(const struct yoke_routine *routine, const struct yoke_member *member) {
    static struct yoke_worker preparers[] = {{.name = "yoke-prepare", .run = yoke_routine_serve},
                                             {.name = "yoke-prepare", .run = yoke_routine_serve},
                                             {.name = "yoke-prepare", .run = yoke_routine_serve},
                                             {.name = "yoke-prepare", .run = yoke_routine_serve}};
    return &preparers[yoke_machine.gpus >> member->index & 1
                          ? 1 + routine->serial % (YOKE_COUNT(preparers) - 1)
                          : 0];
}

static void recall_costs(struct yoke_routine *routine) {
    struct yoke_bytes key = {0};
    struct yoke_bytes saved = {0};
    yoke_routine_key(routine, "estimates", ~0U, &key);
    if (!key.failed && yoke_recall(yoke_slice_of(&key), &saved))
        yoke_history_restore(routine->history, yoke_slice_of(&saved));
    yoke_bytes_finish(&key);
    yoke_bytes_finish(&saved);
}

static void remember_costs(struct yoke_routine *routine, const struct yoke_member *nobody) {
    (void)nobody;
    struct yoke_bytes key = {0};
    struct yoke_bytes saved = {0};
    yoke_routine_key(routine, "estimates", ~0U, &key);
    yoke_history_save(routine->history, &saved);
    if (!key.failed && !saved.failed)
        yoke_remember(yoke_slice_of(&key), yoke_slice_of(&saved));
    yoke_bytes_finish(&key);
    yoke_bytes_finish(&saved);
}

void yoke_routine_keep_costs(struct yoke_routine *routine) {
    static struct yoke_worker keeper = {.name = "yoke-keep", .run = yoke_routine_serve};
    uint64_t spent = 0;
    YOKE_FOR_MEMBERS (member, yoke_machine.member_count > 1 ? ~0U : 0)
        spent += yoke_history_spent_ns(routine->history, member);
    uint64_t kept_at = routine->kept_at_ns;
    if (spent >= SHORTEST_KEPT_NS && spent / 2 > kept_at &&
        atomic_compare_exchange_strong(&routine->kept_at_ns, &kept_at, spent))
        yoke_routine_post(routine, NULL, &keeper, remember_costs);
}

/* Also loads whatever else earlier runs have needed. */
static void load_first_code(struct yoke_routine *routine, const struct yoke_member *member) {
    bool has_exact =
        routine->facts->traits & YOKE_TRAIT_APPROXIMATES && yoke_machine.gpus >> member->index & 1;
    bool is_due = yoke_machine.gpus >> member->index & 1 || may_speculate(routine);
    for (unsigned i = 0; i < (has_exact ? YOKE_VARIANT_COUNT : YOKE_VARIANT_EXACT); i++)
        provide(routine,
                (struct yoke_code_request){member, usual_variant(routine) ^ i,
                                           .only_if_cached = i > 0 || !is_due, .on_failure = YOKE_LOG_INFO});
    if (yoke_machine.settings->specialise != YOKE_SPECIALISE_OFF)
        yoke_hot_recall(routine, member);
}

/* Whoever comes first does it. */
static void prepare(struct yoke_routine *routine, const struct yoke_member *member) {
    yoke_members bit = 1U << member->index;
    yoke_lock(&routine->lock, YOKE_OBJECT_LOCK);
    while (routine->preparing & ~routine->prepared & bit)
        pthread_cond_wait(&routine->settled, &routine->lock);
    bool is_first = !(routine->preparing & bit);
    routine->preparing |= bit;
    yoke_unlock(&routine->lock, YOKE_OBJECT_LOCK);
    if (!is_first)
        return;
    load_first_code(routine, member);
    yoke_lock(&routine->lock, YOKE_OBJECT_LOCK);
    routine->prepared |= bit;
    pthread_cond_broadcast(&routine->settled);
    yoke_unlock(&routine->lock, YOKE_OBJECT_LOCK);
}

static void post_gpus_first(struct yoke_routine *routine, yoke_members members,
                            void (*run)(struct yoke_routine *routine, const struct yoke_member *member)) {
    for (int round = 0; round < 2; round++)
        YOKE_FOR_MEMBERS (member, members & (round ? ~yoke_machine.gpus : yoke_machine.gpus))
            yoke_routine_post(routine, member, preparer_of(routine, member), run);
}

void yoke_routine_prepare(struct yoke_routine *routine, yoke_members members) {
    members = yoke_started_among(members);
    yoke_members before = atomic_fetch_or(&routine->posted, members);
    post_gpus_first(routine, members & ~before, prepare);
    if (!before && yoke_machine.member_count > 1)
        recall_costs(routine);
}

void yoke_routine_await(struct yoke_routine *routine, yoke_members members) {
    members = yoke_first_to_start(members) & (members & yoke_machine.gpus ? yoke_machine.gpus : ~0U);
    if (yoke_is_forked() || !(members & ~routine->awaited))
        return;
    YOKE_FOR_MEMBERS (member, members) {
        YOKE_ACCOUNT(members & yoke_machine.gpus ? YOKE_IN_CODE_WAIT : YOKE_IN_COMPILER);
        prepare(routine, member);
    }
    yoke_await_start(members);
    routine->awaited |= members;
}

static void make_wanted_variants(struct yoke_routine *routine, const struct yoke_member *member) {
    for (unsigned variant = 0; variant < YOKE_VARIANT_COUNT; variant++)
        if (routine->wanted_variants >> variant & 1)
            provide(routine, (struct yoke_code_request){member, yoke_variant_for(member, variant),
                                                        .on_failure = YOKE_LOG_INFO});
}

/* More GPUs are started once they could have saved a kernel, or are about to, about as long as that takes. */
static void call_more_gpus(struct yoke_routine *routine, yoke_members members) {
    uint64_t spent = routine->first_ns + routine->history->sharable_ns;
    bool has_lost_one = false;
    YOKE_FOR_MEMBERS (member, members)
        has_lost_one |= member->device->is_lost;
    YOKE_FOR_MEMBERS (member, members & ~yoke_started_among(members))
        if ((double)spent >= member->device->caps.start_ns || has_lost_one)
            yoke_start_members(1U << member->index);
    if (yoke_started_among(members) & ~routine->posted) {
        routine->wanted_variants = 0;
        yoke_routine_prepare(routine, members);
    }
}

void yoke_routine_expect(struct yoke_routine *routine, yoke_members members, uint64_t ns) {
    routine->first_ns = ns;
    call_more_gpus(routine, members);
    yoke_members gpus = yoke_started_among(members) & yoke_machine.gpus;
    double start_ns = 0;
    YOKE_FOR_MEMBERS (member, gpus & ~yoke_first_to_start(members))
        start_ns = fmax(start_ns, member->device->caps.start_ns);
    /* The guess may well be twice too long. */
    if (yoke_is_one_member(gpus) || (double)ns * (1 - 1.0 / __builtin_popcount(gpus)) < 2 * start_ns)
        return;
    YOKE_ACCOUNT(YOKE_IN_CODE_WAIT);
    YOKE_FOR_MEMBERS (member, gpus)
        prepare(routine, member);
    yoke_await_start(gpus);
}

yoke_members yoke_routine_having(const struct yoke_routine *routine, unsigned variant, yoke_members members) {
    yoke_members having = 0;
    YOKE_FOR_MEMBERS (member, members)
        having |= routine->codes[member->index].variants[yoke_variant_for(member, variant)].kernel
                      ? 1U << member->index
                      : 0;
    return having;
}

yoke_members yoke_routine_loaded(struct yoke_routine *routine, unsigned variant, yoke_members members) {
    if (members & ~routine->posted)
        call_more_gpus(routine, members);
    yoke_members loaded = yoke_routine_having(routine, variant, members);
    unsigned bit = 1U << variant;
    bool was_declined = routine->speculation != YOKE_SETTLED && settle_speculation(routine);
    if (loaded != members && (variant != usual_variant(routine) || was_declined) &&
        !yoke_is_one_member(members) && !(atomic_fetch_or(&routine->wanted_variants, bit) & bit))
        post_gpus_first(routine, yoke_started_among(members) & ~loaded, make_wanted_variants);
    return loaded;
}
