#include "memory/fills.h"

#include <stdlib.h>
#include <string.h>

/* Every command that writes the store looks at each. */
enum { MOST_PATTERNS = 8 };

struct yoke_filled {
    struct yoke_filled *next;
    struct yoke_region bytes;
    size_t size;
    char twice[2 * YOKE_MAX_PATTERN]; /* So that the pattern can be read from any of its bytes on. */
};

static void drop(struct yoke_filled **link) {
    struct yoke_filled *filled = *link;
    *link = filled->next;
    yoke_region_finish(&filled->bytes);
    free(filled);
}

cl_int yoke_fills_note(struct yoke_store *store, const struct yoke_region *filled, struct yoke_slice pattern,
                       struct yoke_mover *mover) {
    unsigned count = 0;
    struct yoke_filled *note = store->fills;
    for (; note && (note->size != pattern.size || memcmp(note->twice, pattern.data, pattern.size) != 0);
         count++)
        note = note->next;
    if (!note) {
        note = malloc(sizeof *note);
        if (!note)
            return CL_OUT_OF_HOST_MEMORY;
        *note = (struct yoke_filled){.next = store->fills, .size = pattern.size};
        memcpy(note->twice, pattern.data, pattern.size);
        memcpy(note->twice + pattern.size, pattern.data, pattern.size);
        store->fills = note;
    }
    yoke_region_unite(&note->bytes, filled);
    if (note->bytes.failed)
        return CL_OUT_OF_HOST_MEMORY;
    return count < MOST_PATTERNS ? CL_SUCCESS : yoke_fills_repeat_on_host(store, mover);
}

void yoke_fills_forget(struct yoke_store *store, const struct yoke_region *changed) {
    for (struct yoke_filled **link = &store->fills; *link;) {
        struct yoke_region *bytes = &(*link)->bytes;
        yoke_region_subtract(bytes, changed);
        if (bytes->count && !bytes->failed)
            link = &(*link)->next;
        else
            drop(link);
    }
}

/* What is left of a fill may start anywhere in its pattern. */
static cl_int repeat(struct yoke_store *store, struct yoke_filled *note, uint64_t base,
                     struct yoke_mover *mover) {
    yoke_region_subtract(&note->bytes, &store->replicas[0].valid);
    if (note->bytes.failed)
        return CL_OUT_OF_HOST_MEMORY;
    struct yoke_bytes by_phase[YOKE_MAX_PATTERN] = {0};
    for (size_t box = 0; box < note->bytes.count; box++) {
        struct yoke_runs runs = yoke_region_at(&note->bytes, box);
        for (uint64_t at = runs.start; runs.count--; at += runs.pitch)
            yoke_strips_add(&by_phase[at % note->size], base + at, base + at, runs.width);
    }
    cl_int status = CL_SUCCESS;
    for (size_t phase = 0; phase < note->size; phase++) {
        if (status == CL_SUCCESS && (by_phase[phase].size || by_phase[phase].failed))
            status = mover->fill(mover, yoke_host_node(), &by_phase[phase],
                                 (struct yoke_slice){note->twice + phase, note->size});
        yoke_bytes_finish(&by_phase[phase]);
    }
    return status == CL_SUCCESS ? yoke_store_share(store, yoke_host_node(), &note->bytes) : status;
}

cl_int yoke_fills_repeat_on_host(struct yoke_store *store, struct yoke_mover *mover) {
    uint64_t base = 0;
    bool has_room = store->fills && yoke_store_address(store, yoke_host_node(), &base) == CL_SUCCESS;
    cl_int status = CL_SUCCESS;
    mover->replicated = store;
    for (struct yoke_filled *note = store->fills; has_room && note && status == CL_SUCCESS; note = note->next)
        status = repeat(store, note, base, mover);
    mover->replicated = NULL;
    yoke_fills_finish(store);
    return status;
}

void yoke_fills_finish(struct yoke_store *store) {
    while (store->fills)
        drop(&store->fills);
}

size_t yoke_fills_box_count(const struct yoke_store *store) {
    size_t count = 0;
    for (const struct yoke_filled *note = store->fills; note; note = note->next)
        count += note->bytes.count;
    return count;
}
