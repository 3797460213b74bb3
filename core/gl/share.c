#include "core/gl/share.h"

#include <semaphore.h>
#include <stdlib.h>

#include "core/base/lock.h"
#include "core/base/log.h"
#include "core/base/thread.h"
#include "core/gl/functions.h"
#include "core/platform.h"

/* The first with fences and copies between buffers. */
enum { OLDEST_VERSION = 32 };

struct yoke_gl_share {
    struct yoke_gl_context context;
    struct yoke_gl gl;
    yoke_members members;
    struct yoke_gl_staging staging;
    bool has_left; /* The thread's own. */
    pthread_cond_t changed;
    /* All guarded by lock. The thread frees the share when it has no users. */
    STAILQ_HEAD(, yoke_gl_job) jobs;
    unsigned users;
    LIST_ENTRY(yoke_gl_share) link; /* Until it has left. */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, yoke_gl_share) shares;
static _Thread_local struct yoke_gl_share *own_share;

static cl_int enter(const struct yoke_gl *unloaded, void *subject) {
    (void)unloaded;
    struct yoke_gl_share *share = subject;
    const struct yoke_gl_system *system = share->context.system;
    struct yoke_gl *gl = &share->gl;
    cl_int status = system->enter(&share->context);
    if (status != CL_SUCCESS)
        return status;
#define FIND(name) gl->name = system->find("gl" #name);
    YOKE_GL_FUNCTIONS(FIND)
    GLint major = 0;
    GLint minor = 0;
    gl->GetIntegerv(GL_MAJOR_VERSION, &major);
    gl->GetIntegerv(GL_MINOR_VERSION, &minor);
    gl->version = 10 * major + minor;
    if (gl->version < OLDEST_VERSION)
        return yoke_fail(CL_INVALID_OPERATION, "OpenGL: sharing needs version 3.2 or later");
    gl->PixelStorei(GL_PACK_ALIGNMENT, 1);
    gl->PixelStorei(GL_UNPACK_ALIGNMENT, 1);
    yoke_gl_staging_init(&share->staging, gl, share->members);
    return CL_SUCCESS;
}

static cl_int leave(const struct yoke_gl *gl, void *subject) {
    struct yoke_gl_share *share = subject;
    yoke_gl_staging_finish(&share->staging, gl);
    share->context.system->leave(&share->context);
    share->has_left = true;
    yoke_lock(&lock, YOKE_LEAF_LOCK);
    LIST_REMOVE(share, link);
    yoke_unlock(&lock, YOKE_LEAF_LOCK);
    return CL_SUCCESS;
}

static cl_int run(struct yoke_gl_share *share, yoke_gl_function function, void *subject) {
    if (!share->has_left)
        return function(&share->gl, subject);
    return function == leave ? CL_SUCCESS
                             : yoke_fail(CL_INVALID_GL_OBJECT, "OpenGL: the program has closed its display");
}

/* NULL once nobody uses the share. */
static struct yoke_gl_job *take_job(struct yoke_gl_share *share) {
    yoke_lock(&lock, YOKE_LEAF_LOCK);
    while (STAILQ_EMPTY(&share->jobs) && share->users)
        pthread_cond_wait(&share->changed, &lock);
    struct yoke_gl_job *job = STAILQ_FIRST(&share->jobs);
    if (job)
        STAILQ_REMOVE_HEAD(&share->jobs, link);
    yoke_unlock(&lock, YOKE_LEAF_LOCK);
    return job;
}

static void *serve(void *argument) {
    struct yoke_gl_share *share = own_share = argument;
    for (struct yoke_gl_job *job; (job = take_job(share));)
        job->done(job, run(share, job->run, job->subject));
    free(yoke_take_reason());
    free(share);
    return NULL;
}

struct yoke_gl_staging *yoke_gl_staging_of(struct yoke_gl_share *share) {
    return &share->staging;
}

void yoke_gl_post(struct yoke_gl_share *share, struct yoke_gl_job *job) {
    yoke_lock(&lock, YOKE_LEAF_LOCK);
    STAILQ_INSERT_TAIL(&share->jobs, job, link);
    pthread_cond_signal(&share->changed);
    yoke_unlock(&lock, YOKE_LEAF_LOCK);
}

struct call {
    struct yoke_gl_job job;
    cl_int status;
    sem_t ended;
};

static void end_call(struct yoke_gl_job *job, cl_int status) {
    struct call *call = (struct call *)job;
    call->status = status;
    sem_post(&call->ended);
}

cl_int yoke_gl_call(struct yoke_gl_share *share, yoke_gl_function function, void *subject) {
    YOKE_ASSERT_UNLOCKED();
    if (share == own_share)
        return run(share, function, subject);
    if (yoke_is_forked())
        return yoke_refuse_if_forked();
    struct call call = {.job = {.run = function, .done = end_call, .subject = subject}};
    sem_init(&call.ended, 0, 0);
    yoke_gl_post(share, &call.job);
    while (sem_wait(&call.ended) != 0)
        continue; /* One of the program's signals. */
    sem_destroy(&call.ended);
    return call.status;
}

void yoke_gl_share_destroy(struct yoke_gl_share *share) {
    if (!share || yoke_is_forked())
        return;
    yoke_gl_call(share, leave, share);
    yoke_lock(&lock, YOKE_LEAF_LOCK);
    share->users--;
    pthread_cond_signal(&share->changed);
    yoke_unlock(&lock, YOKE_LEAF_LOCK);
}

/* With one more user. NULL if there is none. */
static struct yoke_gl_share *take_share_on(const void *display) {
    yoke_lock(&lock, YOKE_LEAF_LOCK);
    struct yoke_gl_share *share = LIST_FIRST(&shares);
    while (share && share->context.display != display)
        share = LIST_NEXT(share, link);
    if (share)
        share->users++;
    yoke_unlock(&lock, YOKE_LEAF_LOCK);
    return share;
}

/* A context that the program has released may live on for a moment, in a command that is ending. */
static void leave_display(void *display) {
    for (struct yoke_gl_share *share; !yoke_is_forked() && (share = take_share_on(display));)
        yoke_gl_share_destroy(share);
}

cl_int yoke_gl_share_create(struct yoke_gl_context source, yoke_members members,
                            struct yoke_gl_share **out_share) {
    struct yoke_gl_share *share = malloc(sizeof *share);
    if (!share)
        return CL_OUT_OF_HOST_MEMORY;
    *share = (struct yoke_gl_share){
        .context = {source.system, source.display, source.original, .on_closing = leave_display},
        .members = members,
        .changed = PTHREAD_COND_INITIALIZER,
        .users = 1};
    STAILQ_INIT(&share->jobs);
    if (!yoke_thread_start("yoke-gl", serve, share, NULL)) {
        free(share);
        return yoke_fail(CL_OUT_OF_RESOURCES, "OpenGL: its thread cannot be started");
    }
    yoke_lock(&lock, YOKE_LEAF_LOCK);
    LIST_INSERT_HEAD(&shares, share, link);
    yoke_unlock(&lock, YOKE_LEAF_LOCK);
    cl_int status = yoke_gl_call(share, enter, share);
    if (status == CL_SUCCESS)
        *out_share = share;
    else
        yoke_gl_share_destroy(share);
    return status;
}

bool yoke_gl_is_current(const struct yoke_gl_share *share) {
    return !own_share && !yoke_is_forked() && share->context.system->has_current();
}

void yoke_gl_drain_current(const struct yoke_gl_share *share, bool waits) {
    if (yoke_gl_is_current(share))
        (waits ? share->gl.Finish : share->gl.Flush)();
}
