#include "core/object.h"

#include <stdlib.h>

const void *yoke_dispatch;

cl_int yoke_farewell_add(_Atomic(struct yoke_farewell *) *list, struct yoke_farewell farewell) {
    struct yoke_farewell *added = malloc(sizeof *added);
    if (!added)
        return CL_OUT_OF_HOST_MEMORY;
    *added = farewell;
    while (!atomic_compare_exchange_weak(list, &added->next, added))
        continue;
    return CL_SUCCESS;
}

void yoke_farewells_call(struct yoke_farewell *list, struct yoke_object *object, enum yoke_kind kind) {
    while (list) {
        struct yoke_farewell *next = list->next;
        if (kind == YOKE_CONTEXT)
            list->context((cl_context)object, list->user_data);
        else
            list->memory((cl_mem)object, list->user_data);
        free(list);
        list = next;
    }
}
