#include "core/base/worker.h"

#include "core/base/lock.h"

struct yoke_job *yoke_worker_peek(struct yoke_worker *worker) {
    if (worker->taken)
        return worker->taken;
    yoke_lock(&worker->lock, YOKE_LEAF_LOCK);
    worker->taken = worker->first;
    worker->first = worker->last = NULL;
    yoke_unlock(&worker->lock, YOKE_LEAF_LOCK);
    return worker->taken;
}

void yoke_worker_take(struct yoke_worker *worker) {
    worker->taken = worker->taken->next;
}

void yoke_worker_serve(struct yoke_worker *worker) {
    for (;;) {
        uint32_t seen = atomic_load(&worker->posted.value);
        struct yoke_job *job = yoke_worker_peek(worker);
        if (job) {
            yoke_worker_take(worker);
            worker->run(worker, job);
        } else {
            yoke_signal_watch(&worker->posted, seen, worker->patience_ns);
        }
    }
}

static void *work(void *argument) {
    struct yoke_worker *worker = argument;
    if (worker->main)
        worker->main(worker);
    yoke_worker_serve(worker);
}

bool yoke_worker_start(struct yoke_worker *worker) {
    if (worker->started)
        return true;
    yoke_lock(&worker->lock, YOKE_LEAF_LOCK);
    if (!worker->started)
        worker->started = yoke_thread_start(worker->name, work, worker, NULL);
    yoke_unlock(&worker->lock, YOKE_LEAF_LOCK);
    return worker->started;
}

bool yoke_worker_post(struct yoke_worker *worker, struct yoke_job *job) {
    if (!yoke_worker_start(worker))
        return false;
    job->next = NULL;
    yoke_lock(&worker->lock, YOKE_LEAF_LOCK);
    *(worker->last ? &worker->last->next : &worker->first) = job;
    worker->last = job;
    yoke_unlock(&worker->lock, YOKE_LEAF_LOCK);
    yoke_signal_advance(&worker->posted);
    return true;
}
