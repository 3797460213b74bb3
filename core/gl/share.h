/* A way to the objects of one of the program's OpenGL contexts: a thread with a context that shares them.
 * The program's own contexts keep their state, and may be current on any thread. */
#pragma once

#include <sys/queue.h>

#include "core/gl/staging.h"
#include "core/gl/system.h"

struct yoke_gl_share;

/* Runs on the share's thread. The reason for a failure is that of yoke_fail. */
typedef cl_int (*yoke_gl_function)(const struct yoke_gl *gl, void *subject);

struct yoke_gl_job {
    yoke_gl_function run;
    /* Gets the result, on the same thread. The job and the share may be gone when it returns. */
    void (*done)(struct yoke_gl_job *job, cl_int status);
    void *subject;
    STAILQ_ENTRY(yoke_gl_job) link;
};

/* Of `source`, only the system and what is the program's count. Copies can stay on the card for one of
 * `members`. */
cl_int yoke_gl_share_create(struct yoke_gl_context source, yoke_members members,
                            struct yoke_gl_share **out_share);
/* Takes NULL too. No job may be waiting. */
void yoke_gl_share_destroy(struct yoke_gl_share *share);

/* Other threads than the share's may only read its `member`. */
struct yoke_gl_staging *yoke_gl_staging_of(struct yoke_gl_share *share);

/* Jobs run in the order of posting. */
void yoke_gl_post(struct yoke_gl_share *share, struct yoke_gl_job *job);
/* Waits for the result. No lock may be held. */
cl_int yoke_gl_call(struct yoke_gl_share *share, yoke_gl_function function, void *subject);

/* Whether the calling thread is the program's, and has a context of the share's window system. */
bool yoke_gl_is_current(const struct yoke_gl_share *share);
/* If it has, waits for that context's commands, or only sends them. */
void yoke_gl_drain_current(const struct yoke_gl_share *share, bool waits);
