#include "core/routine.h"

#include <stdlib.h>
#include <string.h>

#include "compiler/client.h"
#include "core/platform.h"

static void destroy(struct yoke_object *object) {
    struct yoke_routine *routine = (struct yoke_routine *)object;
    for (unsigned i = 0; i < yoke_machine.member_count && !yoke_is_forked(); i++) {
        struct yoke_device *device = yoke_machine.members[i].device;
        for (unsigned variant = 0; variant < YOKE_VARIANT_COUNT; variant++)
            if (routine->codes[i][variant].kernel)
                device->module->unload(device, routine->codes[i][variant].kernel);
    }
    yoke_history_destroy(routine->history);
    yoke_bytes_finish(&routine->facts_storage);
    yoke_bytes_finish(&routine->bitcode);
    free(routine);
}

struct yoke_routine *yoke_routine_create(struct yoke_slice facts, struct yoke_slice bitcode) {
    struct yoke_routine *routine =
        calloc(1, sizeof *routine + yoke_machine.member_count * sizeof *routine->codes);
    if (!routine)
        return NULL;
    yoke_object_init(&routine->object, YOKE_RELEASED, destroy);
    yoke_bytes_append(&routine->facts_storage, facts.data, facts.size);
    yoke_bytes_append(&routine->bitcode, bitcode.data, bitcode.size);
    routine->facts = (const struct yoke_kernel_facts *)routine->facts_storage.data;
    if (routine->facts && !routine->bitcode.failed &&
        (routine->history = yoke_history_create(routine->facts)))
        return routine;
    destroy(&routine->object);
    return NULL;
}

static cl_int make_code(struct yoke_routine *routine, const struct yoke_member *member, unsigned variant,
                        enum yoke_log_level on_failure) {
    struct yoke_device *device = member->device;
    const char *name = yoke_facts_text(routine->facts, routine->facts->name);
    struct yoke_reply reply;
    yoke_generate(device->caps.target, variant, yoke_machine.settings->math == YOKE_MATH_EXACT,
                  yoke_slice_of(&routine->facts_storage), yoke_slice_of(&routine->bitcode), &reply);
    bool is_made = reply.verdict == YOKE_VERDICT_DONE;
    if (reply.log.size)
        yoke_log(is_made ? YOKE_LOG_INFO : on_failure, "%.200s on %s: %.*s", name, member->name,
                 (int)reply.log.size, reply.log.data);

    cl_int status = CL_OUT_OF_RESOURCES;
    struct yoke_slice text = {0};
    struct yoke_bytes terminated = {0};
    if (is_made && yoke_take_field(&reply.results, &text))
        yoke_bytes_append(&terminated, text.data, text.size);
    if (terminated.data) {
        struct yoke_code *code = &routine->codes[member->index][variant];
        void *kernel = NULL;
        status = device->module->load(device, terminated.data, terminated.size, routine->facts, &kernel,
                                      &code->max_group_size);
        code->kernel = kernel;
    }
    yoke_bytes_finish(&terminated);
    yoke_reply_finish(&reply);
    return status;
}

/* A failure is not remembered: the compiler may only have been killed. */
static cl_int provide(struct yoke_routine *routine, const struct yoke_member *member, unsigned variant,
                      enum yoke_log_level on_failure) {
    struct yoke_code *code = &routine->codes[member->index][variant];
    if (code->kernel)
        return CL_SUCCESS;
    pthread_mutex_lock(&routine->lock);
    while (code->is_being_made)
        pthread_cond_wait(&routine->settled, &routine->lock);
    code->is_being_made = true;
    pthread_mutex_unlock(&routine->lock);

    cl_int status = code->kernel ? CL_SUCCESS : make_code(routine, member, variant, on_failure);

    pthread_mutex_lock(&routine->lock);
    code->is_being_made = false;
    pthread_cond_broadcast(&routine->settled);
    pthread_mutex_unlock(&routine->lock);
    return status;
}

cl_int yoke_routine_code(struct yoke_routine *routine, const struct yoke_member *member, unsigned variant,
                         uint64_t group_size, void **out_kernel) {
    cl_int status = provide(routine, member, variant, YOKE_LOG_ERROR);
    if (status == CL_SUCCESS && routine->codes[member->index][variant].max_group_size < group_size) {
        variant |= YOKE_VARIANT_BIG_GROUP;
        status = provide(routine, member, variant, YOKE_LOG_ERROR);
    }
    *out_kernel = routine->codes[member->index][variant].kernel;
    return status;
}

struct preparation {
    struct yoke_job job;
    struct yoke_routine *routine; /* Retained. */
    const struct yoke_member *member;
};

static void prepare(struct yoke_worker *worker, struct yoke_job *job) {
    (void)worker;
    struct preparation *preparation = (struct preparation *)job;
    if (preparation->routine->object.references > 1)
        provide(preparation->routine, preparation->member, 0, YOKE_LOG_INFO);
    yoke_release(preparation->routine);
    free(preparation);
}

void yoke_routine_prepare(struct yoke_routine *routine, yoke_members members) {
    /* One for CPUs and one for GPUs. Members of a kind take turns, so that all but the first hit the cache.
     */
    static struct yoke_worker workers[] = {{.name = "yoke-prepare", .run = prepare},
                                           {.name = "yoke-prepare", .run = prepare}};
    members &= ~atomic_fetch_or(&routine->prepared, members);
    YOKE_FOR_MEMBERS (member, members) {
        struct yoke_worker *worker = &workers[member->device->caps.type == CL_DEVICE_TYPE_GPU];
        struct preparation *preparation = yoke_worker_start(worker) ? malloc(sizeof *preparation) : NULL;
        if (!preparation)
            return;
        *preparation = (struct preparation){.routine = yoke_retain(routine), .member = member};
        yoke_worker_post(worker, &preparation->job);
    }
}
