#include "core/fusion/fused.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/arithmetic.h"
#include "core/ndrange.h"
#include "core/platform.h"
#include "scheduler/commands/start.h"

/* For one link. They differ in which buffers are dead. */
enum { MOST_FUSIONS = 4 };

struct yoke_fused {
    struct request {
        struct yoke_job job;
        void (*run)(struct yoke_fused *fused);
        struct yoke_fused *fused;
    } making, dropping;
    uint64_t dead;            /* Parameters, as bits. */
    struct yoke_bytes recipe; /* For the compiler. */
    unsigned variant;
    yoke_members members;
    uint64_t group_size;
    bool may_compile;
    _Atomic enum { MISSING, BEING_MADE, READY, REFUSED } state;
    struct yoke_routine *routine; /* Retained. Set before it is READY. */
    struct yoke_fused *next;
};

static struct yoke_signal served;
static _Atomic uint32_t requested;

static bool load(struct yoke_fused *fused) {
    yoke_routine_prepare(fused->routine, fused->members);
    bool is_loaded = true;
    YOKE_FOR_MEMBERS (member, yoke_started_among(fused->members))
        is_loaded &= member->device->is_lost ||
                     yoke_routine_code(fused->routine, member, yoke_variant_for(member, fused->variant),
                                       fused->group_size, &(void *){NULL}) == CL_SUCCESS;
    return is_loaded;
}

static void make(struct yoke_fused *fused) {
    YOKE_ACCOUNT(YOKE_IN_COMPILER);
    struct yoke_reply reply;
    yoke_fuse(yoke_slice_of(&fused->recipe), !fused->may_compile, &reply);
    struct yoke_slice facts;
    struct yoke_slice bitcode;
    if (reply.log.size)
        yoke_log(YOKE_LOG_INFO, "fusing kernels: %.*s", (int)reply.log.size, reply.log.data);
    if (reply.verdict == YOKE_VERDICT_DONE && yoke_take_field(&reply.results, &facts) &&
        yoke_take_field(&reply.results, &bitcode))
        fused->routine = yoke_routine_create(facts, bitcode, NULL);
    yoke_reply_finish(&reply);
    bool is_missing = !fused->routine && !fused->may_compile;
    bool is_ready = fused->routine && load(fused);
    if (!is_missing)
        yoke_bytes_finish(&fused->recipe);
    fused->state = is_ready ? READY : is_missing ? MISSING : REFUSED;
}

static void drop(struct yoke_fused *first) {
    for (struct yoke_fused *next; first; first = next) {
        next = first->next;
        yoke_release(first->routine);
        yoke_bytes_finish(&first->recipe);
        free(first);
    }
}

static void serve(struct yoke_worker *worker, struct yoke_job *job) {
    (void)worker;
    struct request *request = (struct request *)job;
    request->run(request->fused);
    yoke_signal_advance(&served);
}

/* It also drops them, after any making and with no lock held. */
static struct yoke_worker maker = {.name = "yoke-fuse", .run = serve};

/* The maker has been started. */
static void post(struct request *request, void (*run)(struct yoke_fused *fused), struct yoke_fused *fused) {
    *request = (struct request){.run = run, .fused = fused};
    requested++;
    yoke_worker_post(&maker, &request->job);
}

void yoke_fusions_release(struct yoke_fused *first) {
    if (first && !yoke_is_forked())
        post(&first->dropping, drop, first);
}

void yoke_await_fusions(void) {
    for (uint32_t seen = served.value; seen != requested;)
        seen = yoke_signal_wait(&served, seen);
}

bool yoke_is_unfusable(const struct yoke_link *link) {
    return link->fusions && link->fusions->state == REFUSED;
}

/* A run's launches, each with its link. */
struct run {
    unsigned length;
    struct yoke_command *const *parts;
    const struct yoke_link *links[YOKE_MOST_PARTS], *last;
};

static bool is_forwarded(const struct yoke_ownership *ownership) {
    return ownership->is_written && ownership->is_uniform && yoke_ownership_holds(ownership);
}

/* Those that only the run's own commands still hold, and whose bytes the program has no other way to. */
static uint64_t find_dead(const struct run *run) {
    const struct yoke_memory *memories[YOKE_MOST_PARAMETERS] = {0};
    cl_uint holds[YOKE_MOST_PARAMETERS] = {0};
    for (unsigned i = 0; i < run->length; i++)
        for (uint32_t j = 0; j < run->parts[i]->launch.facts->argument_count; j++) {
            unsigned place = run->links[i]->places[j];
            const struct yoke_memory *memory = yoke_ndrange_memory(run->parts[i], j);
            memories[place] = memories[place] ? memories[place] : memory;
            holds[place] += memory == memories[place];
        }
    uint64_t dead = 0;
    for (unsigned i = 0; i < run->last->parameter_count; i++) {
        const struct yoke_memory *memory = memories[i];
        if (memory && memory->object.references == holds[i] && !memory->parent && !memory->host_pointer &&
            !memory->map_count && !memory->binding.store->tenancy.space &&
            is_forwarded(&run->last->ownerships[i]))
            dead |= UINT64_C(1) << i;
    }
    return dead;
}

static struct yoke_fused *create(const struct run *run, uint64_t dead) {
    struct yoke_fused *fused = yoke_worker_start(&maker) ? malloc(sizeof *fused) : NULL;
    if (!fused)
        return NULL;
    *fused = (struct yoke_fused){.dead = dead,
                                 .variant = run->last->variant,
                                 .members = run->parts[0]->launch.members,
                                 .group_size = yoke_product(run->last->record.local_size)};
    char roles[YOKE_MOST_PARAMETERS];
    for (unsigned i = 0; i < run->last->parameter_count; i++)
        roles[i] = (char)((is_forwarded(&run->last->ownerships[i]) ? YOKE_ROLE_FORWARDED : 0) |
                          (dead >> i & 1 ? YOKE_ROLE_DEAD : 0));
    yoke_put_number(&fused->recipe, run->last->stride.end != 0);
    yoke_put_field(&fused->recipe, (struct yoke_slice){roles, run->last->parameter_count});
    for (unsigned i = 0; i < run->length; i++) {
        const struct yoke_routine *routine = yoke_ndrange_of(run->parts[i])->routine;
        yoke_put_field(&fused->recipe, yoke_slice_of(&routine->facts_storage));
        yoke_put_field(&fused->recipe, (struct yoke_slice){(const char *)run->links[i]->places,
                                                           routine->facts->argument_count});
        yoke_put_field(&fused->recipe, yoke_slice_of(&routine->bitcode));
    }
    if (!fused->recipe.failed)
        return fused;
    drop(fused);
    return NULL;
}

/* Asks for the best kernel, and returns the best that is ready, or NULL. */
static const struct yoke_fused *choose(struct yoke_link *link, const struct run *run, bool may_compile) {
    uint64_t dead = find_dead(run);
    const struct yoke_fused *best = NULL;
    struct yoke_fused *exact = NULL;
    unsigned count = 0;
    for (struct yoke_fused *fused = link->fusions; fused; fused = fused->next, count++) {
        exact = fused->dead == dead ? fused : exact;
        if (fused->state == READY && !(fused->dead & ~dead) && (!best || !(best->dead & ~fused->dead)))
            best = fused;
    }
    bool is_new = !exact && count < MOST_FUSIONS && (exact = create(run, dead));
    if (is_new) {
        exact->next = link->fusions;
        link->fusions = exact;
    }
    if (is_new || (exact && exact->state == MISSING && may_compile)) {
        exact->may_compile = may_compile;
        exact->state = BEING_MADE;
        post(&exact->making, make, exact);
    }
    return best;
}

static cl_int plan(struct yoke_task *task) {
    const struct yoke_command *command = (struct yoke_command *)task;
    cl_int status = command->plan_fused(task);
    for (struct yoke_command *part = command->first_part;
         status != YOKE_PLAN_LATER && task->has_timed_step && part; part = part->next_part) {
        part->task.plan = NULL;
        part->task.learn = NULL;
    }
    return status;
}

/* A buffer that the fused kernel does not touch is not bound, and so never allocated. The kernel may still
 * compare its address, which must be neither NULL nor another's. Pointers into one allocation need their real
 * ones. */
static void take_arguments(struct yoke_command *command, const struct yoke_launch *part,
                           const uint8_t *places) {
    for (uint32_t i = 0; i < part->facts->argument_count; i++) {
        const struct yoke_argument_facts *own = yoke_facts_argument(command->launch.facts, places[i]);
        memcpy((char *)command->launch.block + own->offset,
               (const char *)part->block + yoke_facts_argument(part->facts, i)->offset, own->size);
        uint64_t token = places[i] + 1U;
        if (own->use || (part->bindings[i].store && part->bindings[i].store->tenancy.space))
            yoke_ndrange_of(command)->bindings[places[i]] = part->bindings[i];
        else if (part->bindings[i].store)
            memcpy((char *)command->launch.block + own->offset, &token, sizeof token);
    }
}

/* Links know buffers only as the same or not. Others may still overlap, as views of one store do. */
static bool are_parameters_apart(const struct run *run) {
    const struct yoke_binding *bindings[YOKE_MOST_PARAMETERS] = {0};
    for (unsigned i = 0; i < run->length; i++) {
        const struct yoke_launch *part = &run->parts[i]->launch;
        for (uint32_t j = 0; j < part->facts->argument_count; j++)
            if (part->bindings[j].store)
                bindings[run->links[i]->places[j]] = &part->bindings[j];
    }
    const struct yoke_ownership *ownerships = run->last->ownerships;
    for (unsigned i = 0; i < run->last->parameter_count; i++)
        for (unsigned j = 0; bindings[i] && j < i; j++)
            if (bindings[j] && (ownerships[i].is_written || ownerships[j].is_written) &&
                yoke_bindings_overlap(bindings[i], bindings[j]))
                return false;
    return true;
}

struct yoke_command *yoke_fuse_launches(struct yoke_link *link, struct yoke_command *const *parts,
                                        bool may_compile) {
    struct run run = {link->length, parts, .last = link};
    for (const struct yoke_link *each = link; each; each = each->parent)
        run.links[each->length - 1] = each;
    const struct yoke_fused *fused = are_parameters_apart(&run) ? choose(link, &run, may_compile) : NULL;
    struct yoke_command *command =
        fused ? yoke_ndrange_create_like(parts[run.length - 1], fused->routine) : NULL;
    if (!command)
        return NULL;
    for (unsigned i = 0; i < run.length; i++) {
        take_arguments(command, &parts[i]->launch, run.links[i]->places);
        parts[i]->next_part = i + 1 < run.length ? parts[i + 1] : NULL;
    }
    yoke_ndrange_of(command)->variant = fused->variant;
    command->launch.is_in_long_run = parts[0]->launch.is_in_long_run;
    command->launch.approximates = link->approximates;
    command->launch.loaded = yoke_routine_having(fused->routine, fused->variant, fused->members);
    command->first_part = parts[0];
    command->plan_fused = command->task.plan;
    command->task.plan = plan;
    return command;
}
