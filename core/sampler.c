#include "core/sampler.h"

#include <stdlib.h>

static void destroy(struct yoke_object *object) {
    struct yoke_sampler *sampler = (struct yoke_sampler *)object;
    yoke_bytes_finish(&sampler->property_list);
    yoke_release(sampler->context);
    free(sampler);
}

struct yoke_sampler *yoke_sampler_create(struct yoke_context *context, struct yoke_sampler settings,
                                         struct yoke_slice property_list) {
    struct yoke_sampler *sampler = malloc(sizeof *sampler);
    if (!sampler)
        return NULL;
    *sampler = settings;
    yoke_object_init(&sampler->object, YOKE_SAMPLER, destroy);
    sampler->context = yoke_retain(context);
    yoke_bytes_append(&sampler->property_list, property_list.data, property_list.size);
    if (!sampler->property_list.failed)
        return sampler;
    destroy(&sampler->object);
    return NULL;
}

uint64_t yoke_sampler_bits(const struct yoke_sampler *sampler) {
    return sampler->is_normalised | (sampler->addressing - CL_ADDRESS_NONE) << 1 |
           (sampler->filter == CL_FILTER_LINEAR ? 0x20 : 0x10);
}
