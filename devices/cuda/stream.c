/* Putting work on the compute stream, which callers do themselves.
 *
 * Brief pieces that come faster than the driver would take them are held back, and go to it as one run. So
 * are the copies from peers that one launch needs. */
#include <assert.h>
#include <stdlib.h>

#include "core/base/arithmetic.h"
#include "core/base/clock.h"
#include "devices/cuda/stream.h"

/* An event between two kernels holds up the second by microseconds, so brief ones share one. Callers look for
 * ended work this often. */
enum { REAPING_PERIOD = CUDA_LONGEST_RUN / 2 };
/* What a launch by itself takes the host. */
enum { LAUNCH_NS = 4000 };

const struct cuda_gpu *cuda_gpu_with_stream(const void *stream) {
    const struct cuda_gpu *gpu = cuda_gpus;
    while (gpu && !(gpu->has_started && gpu->stream == stream))
        gpu = gpu->next;
    return gpu;
}

void cuda_return_bracket_locked(struct cuda_gpu *gpu, struct yoke_work *work) {
    struct cuda_bracket *bracket = work->scratch[CUDA_BRACKET];
    if (!bracket)
        return;
    bracket->next = gpu->spare_brackets;
    gpu->spare_brackets = bracket;
    work->scratch[CUDA_BRACKET] = NULL;
}

/* Gives `work` a bracket. After success its events exist. */
static int take_bracket_locked(struct cuda_gpu *gpu, struct yoke_work *work) {
    struct cuda_bracket *bracket = gpu->spare_brackets ? gpu->spare_brackets : calloc(1, sizeof *bracket);
    if (!bracket)
        return NV_ERROR_OUT_OF_MEMORY;
    gpu->spare_brackets = bracket->next;
    work->scratch[CUDA_BRACKET] = bracket;
    int result = bracket->passed ? NV_SUCCESS : cuda.event_create(&bracket->passed, NV_EVENT_DISABLE_TIMING);
    if (result == NV_SUCCESS && !work->may_skip_times && !bracket->before)
        result = cuda.event_create(&bracket->before, NV_EVENT_DEFAULT);
    if (result == NV_SUCCESS && !work->may_skip_times && !bracket->after)
        result = cuda.event_create(&bracket->after, NV_EVENT_DEFAULT);
    return result;
}

/* They have been accepted, and so have others that need their results. So a second refusal loses the GPU. */
static void send_run_locked(struct cuda_gpu *gpu) {
    struct cuda_run run = gpu->held;
    gpu->held.count = 0;
    gpu->held.work_ns = 0;
    gpu->fed_until = yoke_max(gpu->fed_until, yoke_now_ns()) + run.work_ns;
    if (cuda_replay(gpu, run.pieces, run.count)) {
        gpu->unmarked_writer = NULL;
        return;
    }
    for (unsigned i = 0; i < run.count && !gpu->held_failure; i++) {
        if (cuda_write_piece(gpu->stream, &run.pieces[i]->work) == NV_SUCCESS)
            continue;
        cuda.stream_wait(gpu->stream);
        int result = cuda_write_piece(gpu->stream, &run.pieces[i]->work);
        if (result != NV_SUCCESS)
            gpu->base.is_lost = true;
        gpu->held_failure = result;
    }
}

/* As with a run, a second refusal loses the GPU. */
static void send_copies_locked(struct cuda_gpu *gpu) {
    int result = cuda_write_gather(gpu, gpu->stream, &gpu->held_copies);
    if (result != NV_SUCCESS) {
        cuda.stream_wait(gpu->stream);
        result = cuda_write_gather(gpu, gpu->stream, &gpu->held_copies);
    }
    if (result != NV_SUCCESS) {
        gpu->base.is_lost = true;
        gpu->held_failure = result;
    }
    gpu->held_copies.count = gpu->held_copies.threads = 0;
}

static void send_held_locked(struct cuda_gpu *gpu) {
    if (gpu->held.count)
        send_run_locked(gpu);
    else if (gpu->held_copies.count)
        send_copies_locked(gpu);
}

int cuda_mark_locked(struct cuda_gpu *gpu, struct yoke_work *work) {
    send_held_locked(gpu);
    int result = work->scratch[CUDA_BRACKET] ? NV_SUCCESS : take_bracket_locked(gpu, work);

    const struct cuda_bracket *bracket = work->scratch[CUDA_BRACKET];
    if (result == NV_SUCCESS)
        result = cuda.event_record(work->may_skip_times ? bracket->passed : bracket->after, gpu->stream);
    if (result != NV_SUCCESS) {
        cuda_return_bracket_locked(gpu, work);
        return result;
    }
    gpu->unmarked = NULL;
    gpu->unmarked_count = 0;
    gpu->marked_count++;
    return result;
}

void cuda_mark(struct cuda_gpu *gpu) {
    if (cuda_enter(gpu) != NV_SUCCESS)
        return;
    pthread_mutex_lock(&gpu->stream_lock);
    if (gpu->unmarked)
        cuda_mark_locked(gpu, gpu->unmarked);
    pthread_mutex_unlock(&gpu->stream_lock);
    cuda_leave();
}

/* The first marked work from that one on; or NULL, if that one has ended. */
static int find_mark_locked(struct cuda_gpu *gpu, uint64_t ticket, struct yoke_work **out_marked) {
    struct yoke_work *work = cuda_work_of(gpu->first_unfinished);
    work = work && work->ticket <= ticket ? work : NULL;
    while (work && work->job.next && (work->ticket < ticket || !work->scratch[CUDA_BRACKET]))
        work = cuda_work_of(work->job.next);
    *out_marked = work;
    if (!work || work->scratch[CUDA_BRACKET])
        return NV_SUCCESS;
    int result = cuda_enter(gpu);
    if (result == NV_SUCCESS) {
        result = cuda_mark_locked(gpu, work);
        cuda_leave();
    }
    return result;
}

/* With both streams' locks. What is held goes to the driver after the wait, and so follows no kernel. */
static int queue_wait_locked(struct cuda_gpu *gpu, const struct cuda_gpu *other,
                             const struct yoke_work *marked) {
    int result = cuda_enter(gpu);
    if (result != NV_SUCCESS)
        return result;
    const struct cuda_bracket *bracket = marked->scratch[CUDA_BRACKET];
    result = cuda.stream_await(gpu->stream, marked->may_skip_times ? bracket->passed : bracket->after, 0);
    cuda_leave();
    if (gpu->held.count)
        gpu->held.pieces[0]->work.scratch[CUDA_FOLLOWS_ITS_KIND] = NULL;
    if (result == NV_SUCCESS)
        gpu->awaited[other->number] = marked->ticket;
    return result;
}

/* Only here are two streams' locks held, in the order of their GPUs' numbers. */
cl_int cuda_await(struct yoke_device *device, struct yoke_ticket ticket) {
    struct cuda_gpu *gpu = (struct cuda_gpu *)device;
    struct cuda_gpu *other = (struct cuda_gpu *)ticket.device;
    pthread_mutex_lock(&(gpu->number < other->number ? gpu : other)->stream_lock);
    pthread_mutex_lock(&(gpu->number < other->number ? other : gpu)->stream_lock);
    gpu->next_suppliers |= (uint32_t)(other->handle != gpu->handle) << other->number;
    gpu->unmarked_writer = NULL;
    struct yoke_work *marked = NULL;
    int result = gpu->awaited[other->number] < ticket.number ? find_mark_locked(other, ticket.number, &marked)
                                                             : NV_SUCCESS;
    struct cuda_gpu *culprit = result == NV_SUCCESS ? gpu : other;
    if (result == NV_SUCCESS && marked)
        result = queue_wait_locked(gpu, other, marked);
    pthread_mutex_unlock(&other->stream_lock);
    pthread_mutex_unlock(&gpu->stream_lock);
    return cuda_status(culprit, result, "waiting for another GPU");
}

static void append_locked(struct cuda_gpu *gpu, struct yoke_work *work) {
    work->ticket = ++gpu->ticket_count;
    gpu->suppliers |= gpu->next_suppliers;
    gpu->next_suppliers = 0;
    work->job.next = NULL;
    if (gpu->first_unfinished)
        gpu->last_unfinished->next = &work->job;
    else
        atomic_store_explicit(&gpu->first_unfinished, &work->job, memory_order_relaxed);
    gpu->last_unfinished = &work->job;
    if (!gpu->is_watched)
        gpu->is_watched = yoke_worker_post(&gpu->watcher, &gpu->duty);
}

static uint64_t work_ns_of(const struct cuda_gpu *gpu, const struct yoke_work *work) {
    double ns = work->expected_ns - gpu->base.caps.least_ns;
    return ns > 0 ? (uint64_t)ns : 0;
}

/* Returns whether the run is due. An idle GPU waits only while launches one by one would be no further on. */
static bool hold_locked(struct cuda_gpu *gpu, struct yoke_piece *piece) {
    struct cuda_run *run = &gpu->held;
    uint64_t now = piece->work.started;
    piece->is_refused = false;
    piece->work.scratch[CUDA_BRACKET] = NULL;
    piece->work.scratch[CUDA_FOLLOWS_ITS_KIND] =
        gpu->unmarked_writer == cuda_write_piece ? gpu->unmarked : NULL;
    run->since = run->count ? run->since : now;
    run->pieces[run->count++] = piece;
    run->work_ns += work_ns_of(gpu, &piece->work);
    gpu->unmarked = &piece->work;
    gpu->unmarked_writer = cuda_write_piece;
    append_locked(gpu, &piece->work);
    uint64_t idle_ns = now - yoke_min(yoke_max(run->since, gpu->fed_until), now);
    return ++gpu->unmarked_count >= CUDA_LONGEST_RUN ||
           (now + LAUNCH_NS > gpu->fed_until && idle_ns + run->work_ns > (uint64_t)run->count * LAUNCH_NS);
}

static int submit_locked(struct cuda_gpu *gpu, struct yoke_work *work, cuda_stream_writer *write) {
    assert(write);
    bool may_share = work->is_brief && work->may_skip_times;
    /* A piece's halos end with it. */
    bool follows_halos = gpu->held_copies.count && write == cuda_write_piece;
    send_held_locked(gpu);
    int result = gpu->held_failure;
    if (result == NV_SUCCESS && gpu->unmarked && !may_share && !follows_halos)
        result = cuda_mark_locked(gpu, gpu->unmarked);
    work->scratch[CUDA_BRACKET] = NULL;
    work->scratch[CUDA_FOLLOWS_ITS_KIND] = gpu->unmarked_writer == write ? gpu->unmarked : NULL;
    if (result == NV_SUCCESS && !work->may_skip_times)
        result = take_bracket_locked(gpu, work);
    if (result == NV_SUCCESS && !work->may_skip_times)
        result = cuda.event_record(((struct cuda_bracket *)work->scratch[CUDA_BRACKET])->before, gpu->stream);
    if (result == NV_SUCCESS)
        result = write(gpu->stream, work);
    if (result == NV_SUCCESS && may_share && gpu->first_unfinished &&
        gpu->unmarked_count + 1 < CUDA_LONGEST_RUN) {
        gpu->unmarked = work;
        gpu->unmarked_writer = write;
        gpu->unmarked_count++;
    } else if (result == NV_SUCCESS) {
        result = cuda_mark_locked(gpu, work);
    }
    if (result != NV_SUCCESS) {
        cuda_return_bracket_locked(gpu, work);
        cuda.stream_wait(gpu->stream); /* What did get queued must not outlive the failure. */
        gpu->unmarked_writer = NULL;
        return result;
    }
    gpu->fed_until = yoke_max(gpu->fed_until, work->started) + work_ns_of(gpu, work);
    append_locked(gpu, work);
    return result;
}

int cuda_run_aside(struct cuda_gpu *gpu, struct yoke_work *work, cuda_stream_writer *write) {
    work->scratch[CUDA_BRACKET] = NULL;
    work->started = work->ended = yoke_now_ns();
    int result = cuda_enter(gpu);
    if (result != NV_SUCCESS)
        return result;
    if (!work->may_skip_times && work->is_brief) {
        pthread_mutex_lock(&gpu->stream_lock);
        result = take_bracket_locked(gpu, work);
        pthread_mutex_unlock(&gpu->stream_lock);
    }
    const struct cuda_bracket *bracket = work->scratch[CUDA_BRACKET];
    if (result == NV_SUCCESS && bracket)
        result = cuda.event_record(bracket->before, gpu->small_stream);
    if (result == NV_SUCCESS)
        result = write(gpu->small_stream, work);
    if (result == NV_SUCCESS && bracket)
        result = cuda.event_record(bracket->after, gpu->small_stream);
    int finished = cuda.stream_wait(gpu->small_stream);
    result = result == NV_SUCCESS ? finished : result;
    work->ended = yoke_now_ns();
    float ms = 0;
    if (result == NV_SUCCESS && bracket &&
        (result = cuda.event_interval(&ms, bracket->before, bracket->after)) == NV_SUCCESS)
        work->started = yoke_max(work->started, work->ended - (uint64_t)(ms * 1e6));
    cuda_leave();
    if (bracket) {
        pthread_mutex_lock(&gpu->stream_lock);
        cuda_return_bracket_locked(gpu, work);
        pthread_mutex_unlock(&gpu->stream_lock);
    }
    return result;
}

/* The first use of a stream, and of each kind of event, costs several launches. A failure shows again in real
 * work. */
void cuda_stream_warm_up(struct cuda_gpu *gpu) {
    yoke_worker_start(&gpu->watcher);
    struct yoke_work work = {0};
    pthread_mutex_lock(&gpu->stream_lock);
    if (take_bracket_locked(gpu, &work) == NV_SUCCESS) {
        const struct cuda_bracket *bracket = work.scratch[CUDA_BRACKET];
        cuda.event_record(bracket->before, gpu->stream);
        cuda.event_record(bracket->after, gpu->stream);
    }
    cuda_return_bracket_locked(gpu, &work);
    pthread_mutex_unlock(&gpu->stream_lock);
}

/* If it cannot be sent now, whoever next looks at the stream tries again. */
static void send_run(struct cuda_gpu *gpu) {
    if (cuda_enter(gpu) != NV_SUCCESS)
        return;
    pthread_mutex_lock(&gpu->stream_lock);
    if (gpu->unmarked_count >= CUDA_LONGEST_RUN && gpu->unmarked)
        cuda_mark_locked(gpu, gpu->unmarked);
    else
        send_held_locked(gpu);
    pthread_mutex_unlock(&gpu->stream_lock);
    cuda_leave();
}

static void note_arrival_locked(struct cuda_gpu *gpu, struct yoke_work *work) {
    work->started = yoke_now_ns();
    bool is_attended = work->is_attended && !cuda_is_watcher;
    atomic_store_explicit(&gpu->busy_until, is_attended ? work->started + CUDA_PAUSE_NS : 0,
                          memory_order_relaxed);
    /* The caller is on its way round them all. */
    for (struct cuda_gpu *other = cuda_gpus; is_attended && other; other = other->next)
        if (other != gpu && gpu->awaited[other->number])
            atomic_store_explicit(&other->busy_until, work->started + CUDA_PAUSE_NS, memory_order_relaxed);
}

/* Half way to the next event, the last has probably been passed. */
static bool is_time_to_reap_locked(const struct cuda_gpu *gpu) {
    return gpu->marked_count && gpu->unmarked_count % REAPING_PERIOD == REAPING_PERIOD - 1;
}

bool cuda_hold(struct cuda_gpu *gpu, struct yoke_piece *piece) {
    if (!piece->work.is_brief || !piece->work.may_skip_times || !gpu->first_unfinished)
        return false;
    pthread_mutex_lock(&gpu->stream_lock);
    bool holds = gpu->first_unfinished && cuda_may_hold(piece) && gpu->held.count < CUDA_LONGEST_RUN &&
                 !gpu->held_copies.count && !gpu->base.is_lost;
    note_arrival_locked(gpu, &piece->work);
    uint64_t now = piece->work.started;
    bool is_due = holds && hold_locked(gpu, piece);
    bool reaps = holds && is_time_to_reap_locked(gpu);
    pthread_mutex_unlock(&gpu->stream_lock);
    if (is_due)
        send_run(gpu);
    if (reaps)
        cuda_reap(gpu, now);
    return holds;
}

/* What came before gets its event first: a peer that waits for that is not to wait for these too. */
bool cuda_hold_copy(struct cuda_gpu *gpu, struct yoke_copy *copy) {
    if (!copy->exchange || !copy->work.may_skip_times || !gpu->gather_function || gpu->base.is_lost ||
        !yoke_worker_start(&gpu->watcher) || cuda_enter(gpu) != NV_SUCCESS)
        return false;
    pthread_mutex_lock(&gpu->stream_lock);
    bool holds = gpu->held_copies.count && gpu->held_exchange == copy->exchange &&
                 cuda_gather_add(&gpu->held_copies, copy->strips, copy->strip_count);
    if (!holds && (!gpu->unmarked || cuda_mark_locked(gpu, gpu->unmarked) == NV_SUCCESS))
        holds = cuda_gather_add(&gpu->held_copies, copy->strips, copy->strip_count);
    if (holds) {
        note_arrival_locked(gpu, &copy->work);
        copy->work.scratch[CUDA_BRACKET] = copy->work.scratch[CUDA_STAGING] = NULL;
        gpu->held_exchange = copy->exchange;
        gpu->unmarked = &copy->work;
        gpu->unmarked_writer = NULL;
        append_locked(gpu, &copy->work);
    }
    pthread_mutex_unlock(&gpu->stream_lock);
    cuda_leave();
    return holds;
}

cl_int cuda_submit(struct yoke_device *device, struct yoke_work *work, cuda_stream_writer *write,
                   const char *doing) {
    struct cuda_gpu *gpu = (struct cuda_gpu *)device;
    int result = yoke_worker_start(&gpu->watcher) ? cuda_enter(gpu) : NV_ERROR_OUT_OF_MEMORY;
    if (result != NV_SUCCESS)
        return cuda_status(gpu, result, doing);
    pthread_mutex_lock(&gpu->stream_lock);
    note_arrival_locked(gpu, work);
    uint64_t now = work->started;
    result = submit_locked(gpu, work, write);
    bool reaps = is_time_to_reap_locked(gpu);
    pthread_mutex_unlock(&gpu->stream_lock);
    cuda_leave();
    if (reaps)
        cuda_reap(gpu, now);
    return cuda_status(gpu, result, doing);
}
