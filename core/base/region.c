#include "core/base/region.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/arithmetic.h"

typedef struct yoke_region_box box;

/* A band is the boxes that have the same rows. */
struct boxes {
    const box *first, *end;
};

/* Bit (in the first set) + 2 * (in the second) says whether such a byte is in the result. */
enum operation { DIFFERENCE = 0x2, INTERSECTION = 0x8, UNION = 0xe };

static uint64_t length(struct yoke_range range) {
    return range.end - range.begin;
}

static struct boxes boxes_of(const struct yoke_region *set) {
    assert(set->several || set->count <= 1);
    const box *first = set->several ? set->several : &set->only;
    return (struct boxes){first, first + set->count};
}

static struct boxes first_band(struct boxes all) {
    const box *end = all.first;
    while (end < all.end && end->rows.begin == all.first->rows.begin)
        end++;
    return (struct boxes){all.first, end};
}

void yoke_region_finish(struct yoke_region *set) {
    free(set->several);
    *set = (struct yoke_region){0};
}

/* Takes boxes in the order of their first bytes. It is not to be copied. */
struct builder {
    uint64_t pitch;
    bool only_measures;
    uint64_t size;
    box *boxes; /* `few`, until there are more. */
    size_t count, capacity;
    size_t band, last_band; /* Where the open one starts, and the one before. */
    bool failed;
    box few[16];
};

static void builder_init(struct builder *builder, uint64_t pitch, bool only_measures) {
    memset(builder, 0, offsetof(struct builder, few));
    builder->pitch = pitch;
    builder->only_measures = only_measures;
    builder->boxes = builder->few;
    builder->capacity = YOKE_COUNT(builder->few);
}

/* A band that goes on as the one above did becomes a part of that. */
static void close_band(struct builder *builder) {
    box *above = builder->boxes + builder->last_band;
    const box *open = builder->boxes + builder->band;
    size_t count = builder->count - builder->band;
    bool continues =
        count && count == builder->band - builder->last_band && above->rows.end == open->rows.begin;
    for (size_t i = 0; continues && i < count; i++)
        continues = memcmp(&above[i].columns, &open[i].columns, sizeof open->columns) == 0;
    for (size_t i = 0; continues && i < count; i++)
        above[i].rows.end = open->rows.end;
    if (continues)
        builder->count = builder->band;
    else
        builder->last_band = builder->band;
    builder->band = builder->count;
}

static bool grow(struct builder *builder) {
    box *boxes = malloc(2 * builder->capacity * sizeof *boxes);
    builder->failed |= !boxes;
    if (!boxes)
        return false;
    memcpy(boxes, builder->boxes, builder->count * sizeof *boxes);
    if (builder->boxes != builder->few)
        free(builder->boxes);
    builder->boxes = boxes;
    builder->capacity *= 2;
    return true;
}

static void put(struct builder *builder, struct yoke_range rows, struct yoke_range columns) {
    builder->size += length(rows) * length(columns);
    if (builder->only_measures || builder->failed || !length(rows) || !length(columns))
        return;
    box *last = builder->count ? &builder->boxes[builder->count - 1] : NULL;
    bool is_in_band = last && last->rows.begin == rows.begin;
    assert(!last || (is_in_band ? last->rows.end == rows.end && last->columns.end <= columns.begin
                                : last->rows.end <= rows.begin));
    if (is_in_band && last->columns.end == columns.begin) {
        last->columns.end = columns.end;
        return;
    }
    if (!is_in_band)
        close_band(builder);
    if (builder->count < builder->capacity || grow(builder))
        builder->boxes[builder->count++] = (box){rows, columns};
}

static void put_range(struct builder *builder, uint64_t begin, uint64_t end) {
    uint64_t pitch = builder->pitch;
    if (!pitch) {
        put(builder, (struct yoke_range){0, 1}, (struct yoke_range){begin, end});
        return;
    }
    uint64_t row = begin / pitch;
    if (begin % pitch) {
        put(builder, (struct yoke_range){row, row + 1},
            (struct yoke_range){begin % pitch, yoke_min(end - row * pitch, pitch)});
        row++;
    }
    if (end > row * pitch) {
        put(builder, (struct yoke_range){row, end / pitch}, (struct yoke_range){0, pitch});
        put(builder, (struct yoke_range){end / pitch, end / pitch + 1}, (struct yoke_range){0, end % pitch});
    }
}

/* They have the builder's pitch, or are one run. */
static void put_runs(struct builder *builder, struct yoke_runs runs) {
    if (runs.count == 1) {
        put_range(builder, runs.start, runs.start + runs.width);
        return;
    }
    uint64_t top = runs.start / runs.pitch;
    uint64_t bottom = top + runs.count;
    struct yoke_range columns = {runs.start % runs.pitch, runs.start % runs.pitch + runs.width};
    struct yoke_range wrapped = {0, yoke_max(columns.end, runs.pitch) - runs.pitch};
    columns.end -= wrapped.end;
    put(builder, (struct yoke_range){top, top + 1}, columns);
    put(builder, (struct yoke_range){top + 1, bottom}, wrapped);
    put(builder, (struct yoke_range){top + 1, bottom}, columns);
    put(builder, (struct yoke_range){bottom, bottom + 1}, wrapped);
}

/* Ends the builder. */
static struct yoke_region built(struct builder *builder) {
    close_band(builder);
    struct yoke_region set = {.pitch = builder->pitch, .count = builder->count, .failed = builder->failed};
    if (builder->boxes != builder->few)
        set.several = builder->boxes;
    else if (set.count == 1)
        set.only = builder->few[0];
    else if (set.count && (set.several = malloc(set.count * sizeof(box))))
        memcpy(set.several, builder->few, set.count * sizeof(box));
    else
        set = (struct yoke_region){.failed = set.failed || set.count};
    return set;
}

struct yoke_runs yoke_region_at(const struct yoke_region *set, size_t index) {
    assert(index < set->count);
    const box *own = boxes_of(set).first + index;
    uint64_t start = own->rows.begin * set->pitch + own->columns.begin;
    if (length(own->columns) == set->pitch)
        return (struct yoke_runs){start, length(own->rows) * set->pitch, 1, 0};
    return (struct yoke_runs){start, length(own->columns), length(own->rows), set->pitch};
}

uint64_t yoke_region_run_count(const struct yoke_region *set) {
    uint64_t count = 0;
    for (size_t i = 0; i < set->count; i++)
        count += yoke_region_at(set, i).count;
    return count;
}

/* The same bytes in rows of another length. */
static struct yoke_region reshaped(const struct yoke_region *set, uint64_t pitch) {
    struct builder builder;
    builder_init(&builder, pitch, false);
    builder.failed = set->failed;
    struct boxes all = boxes_of(set);
    for (size_t first = 0, end = 0; first < set->count; first = end) {
        end = (size_t)(first_band((struct boxes){all.first + first, all.end}).end - all.first);
        for (uint64_t row = 0; row < yoke_region_at(set, first).count; row++)
            for (size_t i = first; i < end; i++) {
                struct yoke_runs runs = yoke_region_at(set, i);
                put_range(&builder, runs.start + row * runs.pitch,
                          runs.start + row * runs.pitch + runs.width);
            }
    }
    return built(&builder);
}

/* Whether `at` lies in the span, which does not end before it; and where that changes, if before `until`. */
static unsigned is_within(const struct yoke_range *span, uint64_t at, uint64_t *until) {
    if (span)
        *until = yoke_min(*until, span->begin <= at ? span->end : span->begin);
    return span && span->begin <= at;
}

static void sweep_band(struct builder *builder, struct yoke_range rows, struct boxes a, struct boxes b,
                       enum operation operation) {
    uint64_t column = 0;
    while (a.first < a.end && b.first < b.end) {
        uint64_t a_begin = yoke_max(a.first->columns.begin, column);
        uint64_t b_begin = yoke_max(b.first->columns.begin, column);
        unsigned owners = (a_begin <= b_begin) + 2 * (b_begin <= a_begin);
        column = yoke_min(owners & 1 ? a.first->columns.end : a_begin,
                          owners & 2 ? b.first->columns.end : b_begin);
        if (operation >> owners & 1)
            put(builder, rows, (struct yoke_range){yoke_min(a_begin, b_begin), column});
        a.first += a.first->columns.end == column;
        b.first += b.first->columns.end == column;
    }
    unsigned owners = a.first < a.end ? 1 : 2;
    for (struct boxes rest = owners == 1 ? a : b; operation >> owners & 1 && rest.first < rest.end;
         rest.first++)
        put(builder, rows,
            (struct yoke_range){yoke_max(rest.first->columns.begin, column), rest.first->columns.end});
}

/* Both have the builder's pitch. */
static void sweep(struct builder *builder, const struct yoke_region *a, const struct yoke_region *b,
                  enum operation operation) {
    struct boxes left[2] = {boxes_of(a), boxes_of(b)};
    for (uint64_t row = 0, until = UINT64_MAX;; row = until, until = UINT64_MAX) {
        struct boxes bands[2] = {0};
        for (unsigned i = 0; i < 2; i++) {
            if (left[i].first < left[i].end && left[i].first->rows.end == row)
                left[i].first = first_band(left[i]).end;
            if (is_within(left[i].first < left[i].end ? &left[i].first->rows : NULL, row, &until))
                bands[i] = first_band(left[i]);
        }
        if (until == UINT64_MAX)
            return;
        sweep_band(builder, (struct yoke_range){row, until}, bands[0], bands[1], operation);
    }
}

/* A set that has no more runs than boxes needs no pitch, and so is ready to meet any. Consumes `set`. */
static struct yoke_region simplified(struct yoke_region set) {
    if (!set.pitch || yoke_region_run_count(&set) > set.count)
        return set;
    struct yoke_region plain = reshaped(&set, 0);
    yoke_region_finish(&set);
    return plain;
}

/* Of two sets with different pitches, the one that is sooner taken apart. */
static bool yields(const struct yoke_region *set, const struct yoke_region *other) {
    return !set->pitch || (other->pitch && yoke_region_run_count(set) < yoke_region_run_count(other));
}

static struct yoke_region combined(const struct yoke_region *a, const struct yoke_region *b,
                                   enum operation operation) {
    struct yoke_region alike = {0};
    if (a->pitch != b->pitch) {
        bool is_first = yields(a, b);
        alike = is_first ? reshaped(a, b->pitch) : reshaped(b, a->pitch);
        *(is_first ? &a : &b) = &alike;
    }
    struct builder builder;
    builder_init(&builder, a->count ? a->pitch : b->pitch, false);
    builder.failed = a->failed || b->failed;
    sweep(&builder, a, b, operation);
    yoke_region_finish(&alike);
    return simplified(built(&builder));
}

static void apply(struct yoke_region *set, const struct yoke_region *other, enum operation operation) {
    struct yoke_region result = combined(set, other, operation);
    yoke_region_finish(set);
    *set = result;
}

static bool is_one_range(const struct yoke_region *set) {
    return set->count == 1 && !set->pitch;
}

/* Whether that is plain to see, as it is for most buffers most of the time. */
static bool plainly_holds(const struct yoke_region *set, const struct yoke_region *other) {
    if (!other->count || !is_one_range(set))
        return !other->count;
    struct yoke_range all = yoke_region_hull(set);
    struct yoke_range some = yoke_region_hull(other);
    return all.begin <= some.begin && some.end <= all.end;
}

void yoke_region_unite(struct yoke_region *set, const struct yoke_region *other) {
    set->failed |= other->failed;
    if (!plainly_holds(set, other))
        apply(set, other, UNION);
}

void yoke_region_subtract(struct yoke_region *set, const struct yoke_region *other) {
    set->failed |= other->failed;
    if (set->count && other->count)
        apply(set, other, DIFFERENCE);
}

/* Consumes `other`. */
static void absorb(struct yoke_region *set, struct yoke_region other) {
    if (set->count || set->failed) {
        yoke_region_unite(set, &other);
        yoke_region_finish(&other);
    } else {
        yoke_region_finish(set);
        *set = other;
    }
}

void yoke_region_add(struct yoke_region *set, uint64_t begin, uint64_t end) {
    absorb(set, yoke_region_of((struct yoke_range){begin, end}));
}

void yoke_region_add_slices(struct yoke_region *set, struct yoke_runs runs, uint64_t slices,
                            uint64_t slice_pitch) {
    if (!runs.width || !runs.count || !slices)
        return;
    if (runs.count > 1 && runs.pitch == runs.width)
        runs = (struct yoke_runs){runs.start, runs.count * runs.width, 1, 0};
    if (runs.count == 1 && slices > 1) {
        yoke_region_add_runs(set, (struct yoke_runs){runs.start, runs.width, slices, slice_pitch});
        return;
    }
    struct builder builder;
    builder_init(&builder, runs.count > 1 ? runs.pitch : 0, false);
    for (; slices; slices--, runs.start += slice_pitch)
        put_runs(&builder, runs);
    absorb(set, built(&builder));
}

void yoke_region_add_common(struct yoke_region *set, const struct yoke_region *a,
                            const struct yoke_region *b) {
    absorb(set, combined(a, b, INTERSECTION));
}

void yoke_region_add_shifted(struct yoke_region *set, const struct yoke_region *other, uint64_t offset) {
    set->failed |= other->failed;
    if (!offset)
        yoke_region_unite(set, other);
    for (size_t i = 0; offset && i < other->count; i++) {
        struct yoke_runs runs = yoke_region_at(other, i);
        runs.start += offset;
        yoke_region_add_runs(set, runs);
    }
}

/* How many of the set's bytes lie before `position`. */
static uint64_t size_before(const struct yoke_region *set, uint64_t position) {
    uint64_t size = 0;
    for (size_t i = 0; i < set->count; i++) {
        struct yoke_runs runs = yoke_region_at(set, i);
        if (position <= runs.start)
            break;
        uint64_t whole = runs.pitch ? yoke_min((position - runs.start) / runs.pitch, runs.count - 1) : 0;
        size += whole * runs.width + yoke_min(position - runs.start - whole * runs.pitch, runs.width);
    }
    return size;
}

uint64_t yoke_region_common_size(const struct yoke_region *a, const struct yoke_region *b) {
    if (!a->count || !b->count)
        return 0;
    if (plainly_holds(a, b) || plainly_holds(b, a))
        return yoke_min(yoke_region_size(a), yoke_region_size(b));
    if (a->pitch == b->pitch) {
        struct builder builder;
        builder_init(&builder, a->pitch, true);
        sweep(&builder, a, b, INTERSECTION);
        return builder.size;
    }
    const struct yoke_region *taken_apart = yields(a, b) ? a : b;
    const struct yoke_region *other = taken_apart == a ? b : a;
    uint64_t size = 0;
    for (size_t i = 0; i < taken_apart->count; i++)
        for (struct yoke_runs runs = yoke_region_at(taken_apart, i); runs.count--; runs.start += runs.pitch)
            size += size_before(other, runs.start + runs.width) - size_before(other, runs.start);
    return size;
}

bool yoke_region_holds(const struct yoke_region *set, uint64_t position, uint64_t *out_until) {
    *out_until = UINT64_MAX;
    for (size_t i = 0; i < set->count; i++) {
        struct yoke_runs runs = yoke_region_at(set, i);
        uint64_t past_first = yoke_max(position + 1, runs.start + runs.width) - (runs.start + runs.width);
        uint64_t run = runs.count > 1 ? yoke_divide_up(past_first, runs.pitch) : past_first;
        if (run >= runs.count)
            continue;
        uint64_t start = runs.start + run * runs.pitch;
        if (start <= position) {
            *out_until = start + runs.width;
            return true;
        }
        *out_until = yoke_min(*out_until, start);
    }
    return false;
}

uint64_t yoke_region_size(const struct yoke_region *set) {
    uint64_t size = 0;
    for (struct boxes all = boxes_of(set); all.first < all.end; all.first++)
        size += length(all.first->rows) * length(all.first->columns);
    return size;
}

struct yoke_range yoke_region_hull(const struct yoke_region *set) {
    if (!set->count)
        return (struct yoke_range){0, 0};
    struct boxes all = boxes_of(set);
    const box *last = all.end - 1;
    return (struct yoke_range){all.first->rows.begin * set->pitch + all.first->columns.begin,
                               (last->rows.end - 1) * set->pitch + last->columns.end};
}
