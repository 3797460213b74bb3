/* The size rules of every clGet*Info, written once. */
#pragma once

#include <CL/cl.h>

#include "core/base/bytes.h"

struct yoke_info {
    size_t room;
    void *value;      /* May be NULL. */
    size_t *out_size; /* May be NULL. */
};

cl_int yoke_answer(struct yoke_info query, const void *answer, size_t size);
/* NULL is the empty text. */
cl_int yoke_answer_text(struct yoke_info query, const char *text);
/* Consumes `bytes`. */
cl_int yoke_answer_built(struct yoke_info query, struct yoke_bytes *bytes);

static inline cl_int yoke_answer_uint(struct yoke_info query, uint64_t answer) {
    return yoke_answer(query, &(cl_uint){(cl_uint)answer}, sizeof(cl_uint));
}

static inline cl_int yoke_answer_int(struct yoke_info query, cl_int answer) {
    return yoke_answer(query, &answer, sizeof answer);
}

/* Also for size_t and bit fields. */
static inline cl_int yoke_answer_ulong(struct yoke_info query, cl_ulong answer) {
    return yoke_answer(query, &answer, sizeof answer);
}

static inline cl_int yoke_answer_pointer(struct yoke_info query, const void *answer) {
    return yoke_answer(query, (const void *)&answer, sizeof answer);
}
