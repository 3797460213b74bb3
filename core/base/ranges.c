#include "core/base/ranges.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/arithmetic.h"

/* Up to this many ranges are spliced into a set one by one; for more, one pass that rebuilds it is cheaper.
 */
enum { SPLICE_LIMIT = 4 };

void yoke_ranges_finish(struct yoke_ranges *set) {
    free(set->items);
    *set = (struct yoke_ranges){0};
}

/* The index of the first range that ends at or after `position`. */
static size_t first_reaching(const struct yoke_ranges *set, uint64_t position) {
    size_t low = 0;
    size_t high = set->count;
    if (high && set->items[high - 1].end < position)
        return high;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (set->items[middle].end < position)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Replaces the ranges [first, last) with `count` others, at most one more than it removes. */
static void splice(struct yoke_ranges *set, size_t first, size_t last, const struct yoke_range *ranges,
                   size_t count) {
    size_t total = set->count - (last - first) + count;
    if (!set->items || total > set->capacity) {
        size_t capacity = 2 * total + 1;
        struct yoke_range *items = realloc(set->items, capacity * sizeof *items);
        if (!items) {
            set->failed = true;
            return;
        }
        set->items = items;
        set->capacity = capacity;
    }
    if (first + count != last)
        memmove(set->items + first + count, set->items + last, (set->count - last) * sizeof *ranges);
    memcpy(set->items + first, ranges, count * sizeof *ranges);
    set->count = total;
}

void yoke_ranges_add(struct yoke_ranges *set, uint64_t begin, uint64_t end) {
    if (begin >= end)
        return;
    struct yoke_range merged = {begin, end};
    size_t first = first_reaching(set, begin);
    size_t last = first;
    for (; last < set->count && set->items[last].begin <= end; last++) {
        merged.begin = yoke_min(merged.begin, set->items[last].begin);
        merged.end = yoke_max(merged.end, set->items[last].end);
    }
    splice(set, first, last, &merged, 1);
}

static void remove_range(struct yoke_ranges *set, struct yoke_range gone) {
    size_t first = first_reaching(set, gone.begin + 1);
    size_t last = first;
    while (last < set->count && set->items[last].begin < gone.end)
        last++;
    if (first == last)
        return;
    struct yoke_range kept[2];
    size_t count = 0;
    if (set->items[first].begin < gone.begin)
        kept[count++] = (struct yoke_range){set->items[first].begin, gone.begin};
    if (set->items[last - 1].end > gone.end)
        kept[count++] = (struct yoke_range){gone.end, set->items[last - 1].end};
    splice(set, first, last, kept, count);
}

static void replace(struct yoke_ranges *set, struct yoke_ranges *result) {
    result->failed |= set->failed;
    free(set->items);
    *set = *result;
}

void yoke_ranges_add_shifted(struct yoke_ranges *set, const struct yoke_ranges *other, uint64_t offset) {
    set->failed |= other->failed;
    if (other->count <= SPLICE_LIMIT) {
        for (size_t i = 0; i < other->count; i++)
            yoke_ranges_add(set, other->items[i].begin + offset, other->items[i].end + offset);
        return;
    }
    struct yoke_ranges result = {0};
    size_t own = 0;
    for (size_t i = 0; i < other->count; i++) {
        for (; own < set->count && set->items[own].begin < other->items[i].begin + offset; own++)
            yoke_ranges_add(&result, set->items[own].begin, set->items[own].end);
        yoke_ranges_add(&result, other->items[i].begin + offset, other->items[i].end + offset);
    }
    for (; own < set->count; own++)
        yoke_ranges_add(&result, set->items[own].begin, set->items[own].end);
    replace(set, &result);
}

void yoke_ranges_unite(struct yoke_ranges *set, const struct yoke_ranges *other) {
    yoke_ranges_add_shifted(set, other, 0);
}

void yoke_ranges_subtract(struct yoke_ranges *set, const struct yoke_ranges *other) {
    set->failed |= other->failed;
    if (other->count <= SPLICE_LIMIT) {
        for (size_t i = 0; i < other->count; i++)
            remove_range(set, other->items[i]);
        return;
    }
    struct yoke_ranges result = {0};
    for (size_t i = 0; i < set->count; i++) {
        struct yoke_range left = set->items[i];
        for (size_t j = first_reaching(other, left.begin + 1);
             j < other->count && other->items[j].begin < left.end; j++) {
            yoke_ranges_add(&result, left.begin, other->items[j].begin);
            left.begin = other->items[j].end;
        }
        yoke_ranges_add(&result, left.begin, left.end);
    }
    replace(set, &result);
}

/* Walks the smaller set and searches the larger, so a small query on a fragmented set stays cheap. */
static uint64_t visit_common(const struct yoke_ranges *a, const struct yoke_ranges *b,
                             struct yoke_ranges *out_common) {
    const struct yoke_ranges *few = a->count < b->count ? a : b;
    const struct yoke_ranges *many = few == a ? b : a;
    uint64_t size = 0;
    for (size_t i = 0; i < few->count; i++) {
        struct yoke_range range = few->items[i];
        for (size_t j = first_reaching(many, range.begin + 1);
             j < many->count && many->items[j].begin < range.end; j++) {
            uint64_t begin = yoke_max(range.begin, many->items[j].begin);
            uint64_t end = yoke_min(range.end, many->items[j].end);
            size += end - begin;
            if (out_common)
                yoke_ranges_add(out_common, begin, end);
        }
    }
    return size;
}

void yoke_ranges_add_common(struct yoke_ranges *set, const struct yoke_ranges *a,
                            const struct yoke_ranges *b) {
    set->failed |= a->failed || b->failed;
    visit_common(a, b, set);
}

uint64_t yoke_ranges_common_size(const struct yoke_ranges *a, const struct yoke_ranges *b) {
    return visit_common(a, b, NULL);
}

bool yoke_ranges_holds(const struct yoke_ranges *set, uint64_t position, uint64_t *out_until) {
    size_t index = first_reaching(set, position + 1);
    bool holds = index < set->count && set->items[index].begin <= position;
    if (index == set->count)
        *out_until = UINT64_MAX;
    else
        *out_until = holds ? set->items[index].end : set->items[index].begin;
    return holds;
}

uint64_t yoke_ranges_size(const struct yoke_ranges *set) {
    uint64_t size = 0;
    for (size_t i = 0; i < set->count; i++)
        size += set->items[i].end - set->items[i].begin;
    return size;
}

struct yoke_range yoke_ranges_hull(const struct yoke_ranges *set) {
    if (!set->count)
        return (struct yoke_range){0, 0};
    return (struct yoke_range){set->items[0].begin, set->items[set->count - 1].end};
}
