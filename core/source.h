/* A program's source and options, kept for the lines that messages and the report quote. A binary does not
 * hold them, since its maker may not want to give them away: the cache does, for binaries that were made
 * here. */
#pragma once

#include "core/base/bytes.h"
#include "core/object.h"

struct yoke_source {
    struct yoke_object object;       /* Never a handle. */
    struct yoke_slice text, options; /* Borrowed from fields. */
    struct yoke_bytes fields;
};

/* That of a build's object, whose `text` may be empty. NULL if it is not known, or there is no memory. */
struct yoke_source *yoke_source_create(struct yoke_slice object, struct yoke_slice text,
                                       struct yoke_slice options);
/* The program has taken the object away in a binary. `source` may be NULL. */
void yoke_source_remember(const struct yoke_source *source, struct yoke_slice object);

static inline struct yoke_slice yoke_source_text(const struct yoke_source *source) {
    return source ? source->text : (struct yoke_slice){0};
}
