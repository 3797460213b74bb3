/* One kernel of a built program: its facts and portable IR, and its code for each member, made on demand or
 * ahead of time in the background. */
#pragma once

#include "compiler/client.h"
#include "core/checks/checks.h"
#include "core/source.h"
#include "scheduler/commands/history.h"

struct yoke_code {
    void *_Atomic kernel; /* Set last. */
    uint64_t max_group_size;
    bool is_being_made; /* Guarded by the routine's lock. */
};

struct yoke_routine {
    struct yoke_object object;  /* Never a handle. */
    struct yoke_source *source; /* Retained. May be NULL. */
    const struct yoke_kernel_facts *facts;
    struct yoke_bytes facts_storage, bitcode;
    struct yoke_digest digests[2]; /* Of those two. */
    struct yoke_history *history;
    struct yoke_checks checks;
    _Atomic uint64_t noted_groups[8]; /* For core/journal.c. */
    _Atomic yoke_members posted,
        awaited;                      /* Those that it has been given to prepare for, and has waited for. */
    yoke_members preparing, prepared; /* Guarded by lock. Those for which that has begun, and ended. */
    _Atomic unsigned wanted_variants; /* As bits: those that launches have had. */
    /* Whether its CPU code was made before any launch asked for it. */
    _Atomic enum yoke_speculation { YOKE_UNASKED, YOKE_SPECULATED, YOKE_DECLINED, YOKE_SETTLED } speculation;
    unsigned serial;
    const void *_Atomic latest;  /* Its last launch to be enqueued. Only for comparing. */
    _Atomic uint64_t first_ns;   /* A guess at its first launch, while there are GPUs to start; else 0. */
    _Atomic uint64_t kept_at_ns; /* How long it had run when its costs were last put in the cache. */

    pthread_mutex_t lock;
    pthread_cond_t settled;
    struct {
        struct yoke_code variants[YOKE_VARIANT_COUNT];
        struct yoke_hot *_Atomic hot; /* Once it has run for a while, or did in an earlier run. */
    } codes[];                        /* By member. */
};

struct yoke_code_request {
    const struct yoke_member *member;
    unsigned variant;
    struct yoke_slice known; /* Of yoke_known_word. */
    bool only_if_cached;
    enum yoke_log_level on_failure;
};

/* A CPU's code is always exact. */
static inline unsigned yoke_variant_for(const struct yoke_member *member, unsigned variant) {
    return yoke_machine.gpus >> member->index & 1 ? variant : variant & ~(unsigned)YOKE_VARIANT_EXACT;
}

/* NULL if there is no memory. */
struct yoke_routine *yoke_routine_create(struct yoke_slice facts, struct yoke_slice bitcode,
                                         struct yoke_source *source);
/* Starts making the code that most launches need. */
void yoke_routine_prepare(struct yoke_routine *routine, yoke_members members);
/* Waits for that on the members that a first launch goes to, and for their start-up. */
void yoke_routine_await(struct yoke_routine *routine, yoke_members members);
/* Its first launch is guessed to take so long on one GPU. Starts others, and waits for their code, if either
 * would pay. */
void yoke_routine_expect(struct yoke_routine *routine, yoke_members members, uint64_t ns);
/* The members that have code of the variant. */
yoke_members yoke_routine_having(const struct yoke_routine *routine, unsigned variant, yoke_members members);
/* The same, with no lock held. The first time, it has the others' code made in the background. */
yoke_members yoke_routine_loaded(struct yoke_routine *routine, unsigned variant, yoke_members members);
/* Waits for code that suits the variant and the group size. */
cl_int yoke_routine_code(struct yoke_routine *routine, const struct yoke_member *member, unsigned variant,
                         uint64_t group_size, void **out_kernel);
/* Puts what has been learned of its costs in the cache, whenever that has grown by much. */
void yoke_routine_keep_costs(struct yoke_routine *routine);

/* The job that makes the code that most launches need. */
struct yoke_generation yoke_routine_generation(const struct yoke_routine *routine, const char *target);

/* For core/hot.c. */

/* Compiles and loads. */
cl_int yoke_routine_make(struct yoke_routine *routine, const struct yoke_code_request *request,
                         struct yoke_code *out_code);
/* Appends a key for something of the routine's, on some members, in the cache. */
void yoke_routine_key(const struct yoke_routine *routine, const char *subject, yoke_members members,
                      struct yoke_bytes *out_key);
/* Calls `run` on the worker's thread, unless it is for a member and by then nobody else has the routine.
 * False if it cannot. */
bool yoke_routine_post(struct yoke_routine *routine, const struct yoke_member *member,
                       struct yoke_worker *worker,
                       void (*run)(struct yoke_routine *routine, const struct yoke_member *member));
/* The `run` of such a worker. */
void yoke_routine_serve(struct yoke_worker *worker, struct yoke_job *job);
