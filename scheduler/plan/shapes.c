#include "scheduler/plan/shapes.h"

#include <stdlib.h>
#include <string.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "core/base/arithmetic.h"
#include "scheduler/footprint/footprint.h"
#include "scheduler/footprint/pixels.h"

/* Enough for the sizes and cuts that a time step goes through; past these, footprints are found anew. */
enum { MOST_SHAPES_IN_BUCKET = 8, MOST_FOOTPRINTS = 96, MOST_BOXES = 1 << 17 };

/* Of a step's number, a kernel often asks only whether it is odd. */
static uint64_t bits_used(const struct yoke_kernel_facts *facts, uint32_t argument) {
    const struct yoke_expression *nodes = yoke_facts_at(facts, facts->nodes);
    const struct yoke_access *accesses = yoke_facts_at(facts, facts->accesses);
    uint64_t bits = 0;
    for (uint32_t i = 0; i < facts->access_count; i++)
        bits |= accesses[i].offset == argument ? UINT64_MAX : 0;
    for (const struct yoke_expression *node = nodes + argument + 1; ~bits && node < nodes + facts->node_count;
         node++) {
        if (node->kind <= YOKE_NODE_QUERY ||
            (node->operands[0] != argument && node->operands[1] != argument && node->operands[2] != argument))
            continue;
        const struct yoke_expression *by = &nodes[node->operands[1]];
        uint64_t number = (uint64_t)by->number;
        bool is_mask = by->kind == YOKE_NODE_CONSTANT && node->kind == YOKE_NODE_AND;
        bool is_power = by->kind == YOKE_NODE_CONSTANT && node->kind == YOKE_NODE_REMAINDER &&
                        !node->is_signed && !(number & (number - 1));
        bits |= is_mask ? number : is_power ? number - 1 : UINT64_MAX;
    }
    return bits;
}

bool yoke_shapes_init(struct yoke_shapes *shapes, const struct yoke_kernel_facts *facts) {
    size_t bindings_size =
        sizeof(struct yoke_footprint) + facts->argument_count * sizeof(struct yoke_store_use);
    *shapes = (struct yoke_shapes){.bindings = calloc(1, bindings_size + facts->block_size)};
    if (!shapes->bindings)
        return false;
    shapes->relevant = (unsigned char *)shapes->bindings + bindings_size;
    memset(shapes->relevant, 0xff, sizeof(struct yoke_launch_record));
    const struct yoke_expression *nodes = yoke_facts_at(facts, facts->nodes);
    for (uint32_t i = 0; i < facts->node_count; i++) {
        uint64_t bits = nodes[i].kind == YOKE_NODE_ARGUMENT ? bits_used(facts, i) : 0;
        for (unsigned byte = 0; bits && byte < (nodes[i].bits + 7U) / 8; byte++)
            shapes->relevant[nodes[i].number + byte] |= (unsigned char)(bits >> 8 * byte);
    }
    for (uint32_t i = 0; i < facts->argument_count; i++) {
        const struct yoke_argument_facts *argument = yoke_facts_argument(facts, i);
        if (argument->kind == YOKE_ARGUMENT_IMAGE)
            memset(shapes->relevant + argument->offset + sizeof(yoke_address), 0xff,
                   argument->size - sizeof(yoke_address));
    }
    return true;
}

static void destroy_footprints(struct yoke_footprint *footprint) {
    while (footprint) {
        struct yoke_footprint *next = footprint->next;
        for (unsigned i = 0; i < footprint->use_count; i++) {
            yoke_region_finish(&footprint->uses[i].needed);
            yoke_region_finish(&footprint->uses[i].written);
        }
        free(footprint);
        footprint = next;
    }
}

static void destroy_shapes(struct yoke_shape *shape) {
    while (shape) {
        struct yoke_shape *next = shape->next;
        destroy_footprints(shape->footprints);
        yoke_bytes_finish(&shape->key);
        free(shape);
        shape = next;
    }
}

static void forget_shapes(struct yoke_shapes *shapes) {
    for (size_t i = 0; i < YOKE_SHAPE_BUCKETS; i++) {
        destroy_shapes(shapes->buckets[i]);
        shapes->buckets[i] = NULL;
    }
    shapes->boxes_held = 0;
}

void yoke_shapes_finish(struct yoke_shapes *shapes) {
    forget_shapes(shapes);
    yoke_bytes_finish(&shapes->key);
    free(shapes->bindings);
}

static uint32_t first_alias(const struct yoke_launch *launch, uint32_t argument) {
    uint32_t first = 0;
    while (launch->bindings[first].store != launch->bindings[argument].store)
        first++;
    return first;
}

static void write_key(const struct yoke_launch *launch, struct yoke_bytes *key) {
    *key = (struct yoke_bytes){.data = key->data, .capacity = key->capacity};
    char *block = yoke_bytes_extend(key, launch->facts->block_size);
    for (uint32_t at = 0; block && at < launch->facts->block_size; at += sizeof(uint64_t)) {
        uint64_t words[2];
        memcpy(&words[0], (const char *)launch->block + at, sizeof *words);
        memcpy(&words[1], launch->shapes->relevant + at, sizeof *words);
        words[0] &= words[1];
        memcpy(block + at, words, sizeof *words);
    }
    for (uint32_t i = 0; i < launch->facts->argument_count; i++) {
        const struct yoke_binding *binding = &launch->bindings[i];
        if (binding->store)
            yoke_bytes_append(key,
                              (uint64_t[]){i, first_alias(launch, i), binding->offset, binding->size,
                                           yoke_store_pitch(binding->store)},
                              5 * sizeof(uint64_t));
    }
}

static void trim_footprints(struct yoke_shape *shape) {
    struct yoke_footprint **link = &shape->footprints;
    for (unsigned kept = 0; *link && kept < MOST_FOOTPRINTS; kept++)
        link = &(*link)->next;
    destroy_footprints(*link);
    *link = NULL;
}

struct yoke_shape *yoke_shape_of(const struct yoke_launch *launch) {
    struct yoke_shapes *shapes = launch->shapes;
    write_key(launch, &shapes->key);
    if (shapes->key.failed)
        return NULL;
    if (shapes->boxes_held > MOST_BOXES)
        forget_shapes(shapes);
    struct yoke_shape **bucket =
        &shapes->buckets[XXH3_64bits(shapes->key.data, shapes->key.size) % YOKE_SHAPE_BUCKETS];
    struct yoke_shape **link = bucket;
    for (unsigned kept = 1;
         *link && !yoke_slice_equal(yoke_slice_of(&(*link)->key), yoke_slice_of(&shapes->key)); kept++) {
        if (kept == MOST_SHAPES_IN_BUCKET) {
            destroy_shapes(*link);
            *link = NULL;
        } else {
            link = &(*link)->next;
        }
    }
    struct yoke_shape *shape = *link;
    if (shape) {
        *link = shape->next;
        trim_footprints(shape);
    } else if ((shape = calloc(1, sizeof *shape + launch->facts->argument_count * sizeof *shape->pitches))) {
        for (uint32_t i = 0; i < launch->facts->argument_count; i++)
            shape->pitches[i] = launch->bindings[i].store ? yoke_store_pitch(launch->bindings[i].store) : 0;
        shape->key = shapes->key;
        shapes->key = (struct yoke_bytes){0};
    } else {
        return NULL;
    }
    shape->next = *bucket;
    return *bucket = shape;
}

static bool find_touched(const struct yoke_launch *launch, const struct yoke_box *box,
                         struct yoke_touched *touched) {
    const struct yoke_kernel_facts *facts = launch->facts;
    uint64_t sizes[YOKE_MAX_BLOCK_SIZE];
    for (uint32_t i = 0; i < facts->argument_count; i++)
        sizes[i] = launch->bindings[i].size;
    return yoke_footprint_find(facts, launch->block, box, sizes, touched);
}

/* The size of an image's pixels is not known until the launch. */
static unsigned write_width_of(const struct yoke_launch *launch, const struct yoke_argument_facts *argument) {
    if (argument->kind != YOKE_ARGUMENT_IMAGE)
        return argument->write_width;
    struct yoke_image_record image = yoke_image_in(launch->block, argument);
    return (unsigned)yoke_min(yoke_record_pixel_size(&image), sizeof(uint64_t));
}

static void join_writes(struct yoke_store_use *use, const struct yoke_launch *launch, uint32_t index) {
    const struct yoke_argument_facts *argument = yoke_facts_argument(launch->facts, index);
    unsigned width = write_width_of(launch, argument);
    bool is_first = !use->written.count;
    bool agrees =
        use->merge == argument->merge && (use->merge == YOKE_MERGE_CHANGES || use->write_width == width);
    use->write_width = is_first ? width : agrees ? (unsigned)yoke_min(use->write_width, width) : 0;
    use->merge = argument->merge;
}

/* Arguments that alias are one store. Consumes `touched`. */
static bool merge(struct yoke_footprint *footprint, const struct yoke_launch *launch, uint32_t argument,
                  struct yoke_touched *touched) {
    bool succeeded = true;
    if (launch->bindings[argument].store) {
        uint32_t first = first_alias(launch, argument);
        struct yoke_store_use *use = footprint->uses;
        while (use < footprint->uses + footprint->use_count && use->argument != first)
            use++;
        footprint->use_count += first == argument;
        use->argument = first;
        uint64_t offset = launch->bindings[argument].offset;
        if (touched->written.count)
            join_writes(use, launch, argument);
        yoke_region_add_shifted(&use->written, &touched->written, offset);
        yoke_region_subtract(&touched->written, &touched->overwritten);
        yoke_region_add_shifted(&use->needed, &touched->written, offset);
        yoke_region_add_shifted(&use->needed, &touched->read, offset);
        succeeded = !use->needed.failed && !use->written.failed;
    }
    yoke_region_finish(&touched->read);
    yoke_region_finish(&touched->written);
    yoke_region_finish(&touched->overwritten);
    return succeeded;
}

const struct yoke_footprint *yoke_footprint_of(const struct yoke_launch *launch, struct yoke_shape *shape,
                                               const struct yoke_box *box) {
    for (const struct yoke_footprint *known = shape->footprints; known; known = known->next)
        if (memcmp(&known->box, box, sizeof *box) == 0)
            return known;
    uint32_t count = launch->facts->argument_count;
    struct yoke_footprint *footprint = calloc(1, sizeof *footprint + count * sizeof *footprint->uses);
    struct yoke_touched *touched = footprint ? calloc(count + 1, sizeof *touched) : NULL;
    for (uint32_t i = 0; touched && i < count; i++)
        touched[i].pitch = shape->pitches[i];
    bool succeeded = touched && find_touched(launch, box, touched);
    for (uint32_t i = 0; touched && i < count; i++)
        succeeded &= merge(footprint, launch, i, &touched[i]);
    free(touched);
    if (!succeeded) {
        destroy_footprints(footprint);
        return NULL;
    }
    footprint->box = *box;
    YOKE_FOR_USES (use, footprint)
        launch->shapes->boxes_held += use->needed.count + use->written.count + 2;
    footprint->next = shape->footprints;
    return shape->footprints = footprint;
}

struct yoke_range yoke_use_hull(const struct yoke_store_use *use) {
    struct yoke_range needed = yoke_region_hull(&use->needed);
    struct yoke_range written = yoke_region_hull(&use->written);
    if (!needed.end || !written.end)
        return needed.end ? needed : written;
    return (struct yoke_range){yoke_min(needed.begin, written.begin), yoke_max(needed.end, written.end)};
}
