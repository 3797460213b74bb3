#include "core/source.h"

#include <stdlib.h>

#include "compiler/client.h"

struct key {
    char subject[8];
    struct yoke_digest digest;
};

static struct key key_of(struct yoke_slice object) {
    return (struct key){"source", yoke_digest_of(object)};
}

static void destroy(struct yoke_object *object) {
    yoke_bytes_finish(&((struct yoke_source *)object)->fields);
    free(object);
}

struct yoke_source *yoke_source_create(struct yoke_slice object, struct yoke_slice text,
                                       struct yoke_slice options) {
    struct yoke_source *source = calloc(1, sizeof *source);
    if (!source)
        return NULL;
    yoke_object_init(&source->object, YOKE_RELEASED, destroy);
    bool is_known = text.size;
    if (is_known) {
        yoke_put_field(&source->fields, text);
        yoke_put_field(&source->fields, options);
    } else {
        struct key key = key_of(object);
        is_known = yoke_recall((struct yoke_slice){(const char *)&key, sizeof key}, &source->fields);
    }
    struct yoke_slice rest = yoke_slice_of(&source->fields);
    if (is_known && !source->fields.failed && yoke_take_field(&rest, &source->text) &&
        yoke_take_field(&rest, &source->options))
        return source;
    destroy(&source->object);
    return NULL;
}

void yoke_source_remember(const struct yoke_source *source, struct yoke_slice object) {
    if (!source)
        return;
    struct key key = key_of(object);
    yoke_remember((struct yoke_slice){(const char *)&key, sizeof key}, yoke_slice_of(&source->fields));
}
