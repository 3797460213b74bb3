/* A context: a set of devices whose queues share objects. */
#pragma once

#include "core/device.h"
#include "scheduler/execute/space.h"

struct yoke_context {
    struct yoke_object object;
    struct yoke_bytes properties; /* As the program gave them. */
    void(CL_CALLBACK *notify)(const char *, const void *, size_t, void *);
    void *user_data;
    _Atomic(struct yoke_farewell *) farewells;
    struct yoke_gl_share *gl;      /* NULL unless it shares with OpenGL. */
    _Atomic unsigned unset_events; /* User events that the program has yet to set. */
    pthread_mutex_t lock;
    void *allocations;    /* Guarded by lock. A search tree of retained shared virtual memory. */
    _Atomic bool has_usm; /* It has had some. */
    struct yoke_address_space space;
    yoke_members members; /* Of all its devices. */
    uint64_t serial;      /* Unlike its address, no other context ever has it. */
    unsigned device_count;
    struct yoke_cl_device *devices[]; /* Retained, and all different. */
};

/* A device that is named twice counts once. NULL if there is no memory. */
struct yoke_context *yoke_context_create(struct yoke_cl_device *const *devices, size_t count,
                                         struct yoke_slice properties);

/* -1 if the device is not the context's. */
int yoke_context_index_of(const struct yoke_context *context, const void *device);
/* The largest buffer that one of its devices can hold. */
uint64_t yoke_context_largest_buffer(const struct yoke_context *context);

/* Tells the program's callback, if it has one, of a failure. `reason` may be NULL. */
void yoke_context_tell(const struct yoke_context *context, cl_int status, const char *reason);
