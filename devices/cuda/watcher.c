/* Seeing work on the compute stream end. Callers do that too, while they keep adding work or wait for it:
 * another thread would take the driver and the commands' cache lines from them, and double the cost of a
 * launch. When they pause, a watcher thread does. */
#include "core/base/arithmetic.h"
#include "core/base/clock.h"
#include "devices/cuda/stream.h"

/* The watcher polls without pause for this long, and then naps for 1/NAP_DIVISOR of the time gone by:
 * short work is seen at once, and long work neither burns a core nor is seen much too late. */
enum { POLL_NS = 5000000, NAP_DIVISOR = 128, SHORTEST_NAP_NS = 15000, LONGEST_NAP_NS = 1000000 };

_Thread_local bool cuda_is_watcher;

static int poll_bracket(struct cuda_gpu *gpu, const struct cuda_bracket *bracket, bool is_timed,
                        float *out_ms) {
    int result = cuda_enter(gpu);
    if (result != NV_SUCCESS)
        return result;

    result = cuda.event_query(is_timed ? bracket->after : bracket->passed);
    if (result == NV_SUCCESS && is_timed)
        result = cuda.event_interval(out_ms, bracket->before, bracket->after);
    cuda_leave();
    return result;
}

static struct yoke_work *first_marked_locked(const struct cuda_gpu *gpu) {
    struct yoke_job *job = gpu->first_unfinished;
    while (job && !cuda_work_of(job)->scratch[CUDA_BRACKET])
        job = job->next;
    return cuda_work_of(job);
}

/* A stream that waits for a card goes on when that fails, with bytes that never came. */
static cl_int check_suppliers(uint32_t suppliers) {
    for (struct cuda_gpu *other = suppliers ? cuda_gpus : NULL; other; other = other->next) {
        if (!(suppliers >> other->number & 1) || !(other->base.is_lost || cuda_has_ended(other)))
            continue;
        other->base.is_lost = true;
        return cuda_services->fail(CL_OUT_OF_RESOURCES, "%s is lost, and another GPU needed its results",
                                   other->base.caps.name);
    }
    return CL_SUCCESS;
}

/* Ends the work up to `last`, which took `ms` if it was timed. */
static void conclude(struct cuda_gpu *gpu, struct yoke_work *last, int result, float ms) {
    pthread_mutex_lock(&gpu->stream_lock);
    struct yoke_job *job = gpu->first_unfinished;
    atomic_store_explicit(&gpu->first_unfinished, last->job.next, memory_order_relaxed);
    uint32_t suppliers = gpu->suppliers;
    gpu->suppliers = last->job.next ? suppliers : 0;
    last->job.next = NULL;
    gpu->marked_count -= last->scratch[CUDA_BRACKET] != NULL;
    cuda_return_bracket_locked(gpu, last);
    pthread_mutex_unlock(&gpu->stream_lock);

    result = result == NV_SUCCESS ? gpu->held_failure : result;
    cl_int status = cuda_status(gpu, result, "running a kernel");
    status = status == CL_SUCCESS ? check_suppliers(suppliers) : status;
    double weight_left = 0;
    for (struct yoke_job *other = job; other; other = other->next)
        weight_left += cuda_work_of(other)->expected_ns + 1.0;
    for (uint64_t now = yoke_now_ns(); job;) {
        struct yoke_work *work = cuda_work_of(job);
        job = job->next;
        /* The GPU gives the duration. On the host's clock, the work began no sooner than it was queued or its
         * predecessor ended, and ended no sooner than it was last seen running. */
        work->started = yoke_max(work->started, gpu->last_ended);
        double share = job ? (work->expected_ns + 1.0) / weight_left : 1;
        weight_left -= work->expected_ns + 1.0;
        uint64_t ns = (uint64_t)(work->may_skip_times ? share * (double)(now - work->started) : ms * 1e6);
        work->ended = gpu->last_ended =
            yoke_min(yoke_max(work->started + ns, job ? 0 : gpu->last_seen_running), now);
        work->started = work->ended - yoke_min(ns, work->ended);
        if (work->scratch[CUDA_STAGING])
            cuda_unstage(work, result == NV_SUCCESS);
        work->done(work, status);
    }
}

enum sighting { NOTHING_YET, NOTHING_YET_OF_SHARED_WORK, SOME_ENDED };

/* Looks at the first event, at about `now`. If it `may_mark`, it puts one after the last work: if there is
 * none, or if the GPU may soon want what is held. */
static enum sighting reap(struct cuda_gpu *gpu, bool may_mark, uint64_t now) {
    if (atomic_flag_test_and_set(&gpu->is_being_reaped))
        return NOTHING_YET;
    int result = NV_SUCCESS;
    pthread_mutex_lock(&gpu->stream_lock);
    struct yoke_work *unmarked = gpu->unmarked;
    if (may_mark && unmarked && gpu->marked_count <= (gpu->held.count || gpu->held_copies.count)) {
        if ((result = cuda_enter(gpu)) == NV_SUCCESS) {
            if ((result = cuda_mark_locked(gpu, unmarked)) != NV_SUCCESS)
                cuda.stream_wait(gpu->stream);
            cuda_leave();
        }
        /* It then ends with a failure, after those before it. */
        if (result != NV_SUCCESS && !gpu->marked_count) {
            gpu->unmarked = NULL;
            gpu->held.count = gpu->held_copies.count = gpu->held_copies.threads = 0;
        }
    }
    struct yoke_work *last = gpu->marked_count ? first_marked_locked(gpu) : NULL;
    result = last ? NV_SUCCESS : result;
    last = result == NV_SUCCESS ? last : unmarked;
    pthread_mutex_unlock(&gpu->stream_lock);
    float ms = 0;
    if (last && result == NV_SUCCESS)
        result = poll_bracket(gpu, last->scratch[CUDA_BRACKET], !last->may_skip_times, &ms);
    enum sighting sighting = last && last->is_shared ? NOTHING_YET_OF_SHARED_WORK : NOTHING_YET;
    if (last && result != NV_ERROR_NOT_READY) {
        conclude(gpu, last, result, ms);
        sighting = SOME_ENDED;
    } else if (last) {
        gpu->last_seen_running = now;
    }
    atomic_flag_clear(&gpu->is_being_reaped);
    return sighting;
}

void cuda_reap(struct cuda_gpu *gpu, uint64_t now) {
    reap(gpu, false, now);
}

/* A launch may be shared among all. */
void cuda_poll(struct yoke_device *device) {
    cuda_engine_poll((struct cuda_gpu *)device);
    for (struct cuda_gpu *gpu = cuda_gpus; gpu; gpu = gpu->next) {
        if (!gpu->first_unfinished)
            continue;
        uint64_t now = yoke_now_ns();
        atomic_store_explicit(&gpu->busy_until, now + CUDA_PAUSE_NS, memory_order_relaxed);
        reap(gpu, true, now);
    }
}

static bool keeps_watching(struct cuda_gpu *gpu) {
    pthread_mutex_lock(&gpu->stream_lock);
    bool keeps = gpu->is_watched = gpu->first_unfinished;
    bool is_shared = keeps && cuda_work_of(gpu->first_unfinished)->is_shared;
    pthread_mutex_unlock(&gpu->stream_lock);
    if (keeps)
        cuda_services->stand_aside(is_shared);
    return keeps;
}

static void watch(struct yoke_worker *watcher, struct yoke_job *duty) {
    (void)duty;
    struct cuda_gpu *gpu = YOKE_OWNER(watcher, struct cuda_gpu, watcher);
    cuda_is_watcher = true;
    for (uint64_t since = yoke_now_ns();;) {
        while (yoke_now_ns() < gpu->busy_until) {
            yoke_nap(CUDA_PAUSE_NS);
            since = yoke_now_ns();
        }
        if (!keeps_watching(gpu))
            return;
        enum sighting sighting = reap(gpu, true, yoke_now_ns());
        uint64_t waited = yoke_now_ns() - since;
        if (sighting == SOME_ENDED)
            since += waited;
        else if (waited > POLL_NS || sighting == NOTHING_YET_OF_SHARED_WORK)
            yoke_nap(yoke_max(yoke_min(waited / NAP_DIVISOR, LONGEST_NAP_NS), SHORTEST_NAP_NS));
        else
            sched_yield();
    }
}

void cuda_stream_init(struct cuda_gpu *gpu) {
    gpu->watcher = (struct yoke_worker){.name = "yoke-cuda", .run = watch};
    gpu->stream_lock = (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
}
