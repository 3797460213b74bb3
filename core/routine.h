/* One kernel of a built program: its facts and portable IR, and its code for each member, made on demand or
 * ahead of time in the background. */
#pragma once

#include "core/object.h"
#include "scheduler/launch.h"

struct yoke_routine {
    struct yoke_object object; /* Never a handle. */
    const struct yoke_kernel_facts *facts;
    struct yoke_bytes facts_storage, bitcode;
    struct yoke_history *history;
    _Atomic yoke_members prepared;

    pthread_mutex_t lock;
    pthread_cond_t settled;
    struct yoke_code {
        void *_Atomic kernel; /* Set last. */
        uint64_t max_group_size;
        bool is_being_made;        /* Guarded by lock. */
    } codes[][YOKE_VARIANT_COUNT]; /* By member. */
};

/* NULL if there is no memory. */
struct yoke_routine *yoke_routine_create(struct yoke_slice facts, struct yoke_slice bitcode);
/* Starts making the code that most launches need. */
void yoke_routine_prepare(struct yoke_routine *routine, yoke_members members);
/* Waits for code that suits the variant and the group size. */
cl_int yoke_routine_code(struct yoke_routine *routine, const struct yoke_member *member, unsigned variant,
                         uint64_t group_size, void **out_kernel);
