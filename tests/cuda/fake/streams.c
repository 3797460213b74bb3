/* Streams, which run their work only when it is waited for, and events. */
#include <string.h>

#include "core/base/arithmetic.h"
#include "tests/cuda/fake/fake.h"

enum { POLLS = 2 };

struct event {
    struct stream *stream;
    uint64_t position;
    unsigned polls;
    bool is_timed;
};

static void merge_words(const struct yoke_strip *strip, uint64_t twin_distance) {
    for (uint64_t row = 0; row < strip->rows; row++) {
        uint32_t *ours = yoke_pointer(strip->to + row * strip->to_pitch);
        const uint32_t *theirs = yoke_pointer(strip->from + row * strip->from_pitch);
        const uint32_t *twin = yoke_pointer((uintptr_t)ours + twin_distance);
        for (uint64_t i = 0; i < strip->width / 4; i++)
            ours[i] = theirs[i] == twin[i] ? ours[i] : theirs[i];
    }
}

void run_until(struct stream *stream, uint64_t position) {
    static int life = 100;
    for (; stream->done < position; stream->done++) {
        struct operation *operation = stream->first;
        stream->first = operation->next;
        if (operation->kind == AWAIT) {
            run_until(operation->awaited, operation->position);
            free(operation);
            continue;
        }
        char *to = yoke_pointer(operation->strip.to);
        int place = place_of(&operation->strip, true);
        if (operation->kind == INCREMENT &&
            ((place < 0 && place != PINNED) || (stream->gpu == number("FAKE_DIES", HOST) && !--life)))
            ending[stream->gpu] = NV_ERROR_ILLEGAL_ADDRESS;
        if (ending[stream->gpu])
            operation->strip.width = 0;
        assert(ending[stream->gpu] || operation->kind != SET || place >= 0);
        assert(ending[stream->gpu] || operation->kind != INCREMENT || place == PINNED ||
               place == stream->gpu);
        if (operation->kind == COPY)
            yoke_strip_copy(&operation->strip, false);
        for (uint64_t at = 0; operation->kind == SET && at < operation->strip.width;
             at += operation->value_size)
            memcpy(to + at, &operation->value, operation->value_size);
        for (uint64_t at = 0; operation->kind == INCREMENT && at < operation->strip.width; at += 4)
            ++*(uint32_t *)(to + at);
        if (operation->kind == MERGE)
            merge_words(&operation->strip, operation->twin_distance);
        free(operation);
    }
}

int enqueue(struct stream *stream, struct operation operation) {
    struct operation *kept = malloc(sizeof *kept);
    assert(kept && stream);
    *kept = operation;
    *(stream->first ? &stream->last->next : &stream->first) = kept;
    stream->last = kept;
    stream->queued++;
    stream->ends_with_kernel = operation.kind == INCREMENT;
    return NV_SUCCESS;
}

int cuStreamCreate(void **out_stream, unsigned flags) {
    IN_CONTEXT;
    assert(flags == NV_STREAM_NON_BLOCKING);
    struct stream *stream = *out_stream = calloc(1, sizeof *stream);
    assert(stream);
    stream->gpu = current;
    return NV_SUCCESS;
}

int cuStreamWaitEvent(void *stream, void *handle, unsigned flags) {
    IN_CONTEXT;
    const struct event *event = handle;
    assert(event->stream && !flags);
    return enqueue(stream,
                   (struct operation){.kind = AWAIT, .awaited = event->stream, .position = event->position});
}

int cuStreamQuery(void *stream) {
    IN_CONTEXT;
    return ((struct stream *)stream)->first ? NV_ERROR_NOT_READY : NV_SUCCESS;
}

/* A real failure is that of the work, which has then stopped. */
int cuStreamSynchronize(void *stream) {
    pthread_mutex_lock(&lock);
    run_until(stream, ((struct stream *)stream)->queued);
    pthread_mutex_unlock(&lock);
    IN_CONTEXT;
    return NV_SUCCESS;
}

int cuEventCreate(void **out_event, unsigned flags) {
    IN_CONTEXT;
    struct event *event = *out_event = calloc(1, sizeof *event);
    assert(event);
    event->is_timed = !(flags & NV_EVENT_DISABLE_TIMING);
    return NV_SUCCESS;
}
int cuEventRecord(void *event, void *stream) {
    IN_CONTEXT;
    ((struct stream *)stream)->ends_with_kernel = false;
    *(struct event *)event =
        (struct event){stream, ((struct stream *)stream)->queued, 0, ((struct event *)event)->is_timed};
    return NV_SUCCESS;
}

int cuEventQuery(void *handle) {
    struct event *event = handle;
    pthread_mutex_lock(&lock);
    bool is_ready = event->polls++ >= POLLS;
    if (is_ready)
        run_until(event->stream, event->position);
    pthread_mutex_unlock(&lock);
    if (!is_ready)
        return NV_ERROR_NOT_READY;
    IN_CONTEXT;
    return NV_SUCCESS;
}

int cuEventElapsedTime(float *out_ms, void *first, void *last) {
    IN_CONTEXT;
    const struct event *events[] = {first, last};
    assert(events[0]->is_timed && events[1]->is_timed && events[0]->stream &&
           events[1]->position <= events[1]->stream->done);
    *out_ms = (float)number("FAKE_US", 5) / 1000;
    return NV_SUCCESS;
}
