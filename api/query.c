#include "api/query.h"

#include <string.h>

_Static_assert(sizeof(size_t) == sizeof(cl_ulong), "yoke_answer_ulong answers for size_t");

cl_int yoke_answer(struct yoke_info query, const void *answer, size_t size) {
    if (query.value && query.room < size)
        return CL_INVALID_VALUE;
    if (query.value && size)
        memcpy(query.value, answer, size);
    if (query.out_size)
        *query.out_size = size;
    return CL_SUCCESS;
}

cl_int yoke_answer_text(struct yoke_info query, const char *text) {
    struct yoke_slice slice = yoke_slice_of_text(text);
    return yoke_answer(query, slice.data, slice.size + 1);
}

cl_int yoke_answer_built(struct yoke_info query, struct yoke_bytes *bytes) {
    cl_int status = bytes->failed ? CL_OUT_OF_HOST_MEMORY : yoke_answer(query, bytes->data, bytes->size);
    yoke_bytes_finish(bytes);
    return status;
}
