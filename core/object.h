/* The header of everything that a program holds a handle to. */
#pragma once

#include <CL/cl.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "core/base/bytes.h"

/* Unlikely numbers, so that a stray or released handle is rarely taken for an object. */
enum yoke_kind {
    YOKE_RELEASED = 0,
    YOKE_PLATFORM = 0x796b6501,
    YOKE_DEVICE,
    YOKE_CONTEXT,
    YOKE_QUEUE,
    YOKE_EVENT,
    YOKE_MEMORY,
    YOKE_PROGRAM,
    YOKE_KERNEL,
    YOKE_SAMPLER,
    YOKE_COMMAND_BUFFER,
    YOKE_RECORDED_COMMAND,
};

struct yoke_object {
    const void *dispatch; /* First, for the ICD loader. */
    enum yoke_kind kind;
    _Atomic cl_uint references;                  /* The program's and Yoke's own. */
    void (*destroy)(struct yoke_object *object); /* Frees the object too. NULL if it lives for good. */
};

/* The ICD table, which api/ sets before any object exists. */
extern const void *yoke_dispatch;

static inline void yoke_object_init(struct yoke_object *object, enum yoke_kind kind,
                                    void (*destroy)(struct yoke_object *object)) {
    *object = (struct yoke_object){yoke_dispatch, kind, 1, destroy};
}

/* These take any object, or NULL. */
static inline void *yoke_retain(void *any) {
    struct yoke_object *object = any;
    if (object && object->destroy)
        object->references++;
    return any;
}

static inline void yoke_release(void *any) {
    struct yoke_object *object = any;
    if (!object || !object->destroy || --object->references)
        return;
    *(volatile enum yoke_kind *)&object->kind = YOKE_RELEASED;
    object->destroy(object);
}

/* The object behind a handle, if it is one of that kind. */
static inline void *yoke_from_handle(const void *handle, enum yoke_kind kind) {
    const struct yoke_object *object = handle;
    return object && object->dispatch == yoke_dispatch && object->kind == kind ? (void *)object : NULL;
}

/* What the program asked to be called when a context or memory object goes, the latest first. */
struct yoke_farewell {
    union {
        void(CL_CALLBACK *context)(cl_context, void *);
        void(CL_CALLBACK *memory)(cl_mem, void *);
    };
    void *user_data;
    struct yoke_farewell *next;
};

cl_int yoke_farewell_add(_Atomic(struct yoke_farewell *) *list, struct yoke_farewell farewell);
/* Calls and frees them. */
void yoke_farewells_call(struct yoke_farewell *list, struct yoke_object *object, enum yoke_kind kind);
