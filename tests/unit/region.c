#include "core/base/region.h"

#include "tests/testing.h"

enum { UNIVERSE = 600, SHIFTS = 40 };

struct pair {
    struct yoke_region set;
    bool bits[UNIVERSE + SHIFTS];
};

/* Ranges, and slices of runs that mostly share a pitch. */
static void fill_at_random(struct pair *pair, uint64_t *seed) {
    *pair = (struct pair){0};
    bool is_plain = random_below(seed, 4) == 0;
    for (uint64_t count = random_below(seed, is_plain ? 24 : 5); count; count--) {
        uint64_t pitch = random_below(seed, 4) ? 12 : 1 + random_below(seed, 16);
        struct yoke_runs runs = {random_below(seed, UNIVERSE / 3), random_below(seed, pitch + 1),
                                 is_plain ? 1 : random_below(seed, 7), pitch};
        uint64_t slices = is_plain ? 1 : 1 + random_below(seed, 3);
        uint64_t slice_pitch = runs.count * pitch + random_below(seed, 2) * random_below(seed, 2 * pitch);
        yoke_region_add_slices(&pair->set, runs, slices, slice_pitch);
        for (uint64_t i = 0; i < slices * runs.count; i++)
            memset(pair->bits + runs.start + i / runs.count * slice_pitch + i % runs.count * pitch, true,
                   runs.width);
    }
}

static void assert_same(struct pair *pair) {
    unsigned char boxed[UNIVERSE + SHIFTS] = {0};
    for (size_t i = 0; i < pair->set.count; i++) {
        struct yoke_runs runs = yoke_region_at(&pair->set, i);
        for (uint64_t at = 0; at < runs.count * runs.width; at++)
            boxed[runs.start + at / runs.width * runs.pitch + at % runs.width]++;
    }
    assert_memory_equal(boxed, pair->bits, sizeof boxed);
    uint64_t size = 0;
    struct yoke_range hull = {0};
    for (uint64_t at = 0; at < UNIVERSE + SHIFTS; at++) {
        uint64_t until = 0;
        assert_int_equal(yoke_region_holds(&pair->set, at, &until), pair->bits[at]);
        assert_true(until > at);
        assert_null(memchr(pair->bits + at, !pair->bits[at], yoke_min(until, sizeof boxed) - at));
        hull = pair->bits[at] ? (struct yoke_range){size++ ? hull.begin : at, at + 1} : hull;
    }
    assert_int_equal(yoke_region_size(&pair->set), size);
    assert_int_equal(yoke_region_hull(&pair->set).begin, hull.begin);
    assert_int_equal(yoke_region_hull(&pair->set).end, hull.end);
    yoke_region_finish(&pair->set);
}

TEST(set_operations_agree_with_bitmaps) {
    uint64_t seed = 1;
    for (int round = 0; round < 4000; round++) {
        struct pair a;
        struct pair b;
        struct pair common = {0};
        struct pair shifted = {0};
        fill_at_random(&a, &seed);
        fill_at_random(&b, &seed);
        yoke_region_add_common(&common.set, &a.set, &b.set);
        assert_int_equal(yoke_region_common_size(&a.set, &b.set), yoke_region_size(&common.set));
        uint64_t shift = random_below(&seed, SHIFTS);
        yoke_region_add_shifted(&shifted.set, &b.set, shift);
        memcpy(shifted.bits + shift, b.bits, UNIVERSE);
        (round % 2 ? yoke_region_unite : yoke_region_subtract)(&a.set, &b.set);
        for (int at = 0; at < UNIVERSE; at++) {
            common.bits[at] = a.bits[at] && b.bits[at];
            a.bits[at] = round % 2 ? a.bits[at] || b.bits[at] : a.bits[at] && !b.bits[at];
        }
        assert_same(&a);
        assert_same(&b);
        assert_same(&common);
        assert_same(&shifted);
    }
}

TEST(columns_are_boxes_however_many_rows_they_have) {
    const uint64_t rows = 1UL << 30;
    struct yoke_region matrix = yoke_region_of((struct yoke_range){0, rows * 4096});
    struct yoke_region columns = {0};
    for (uint64_t column = 1000; column < 2000; column += 4)
        yoke_region_add_runs(&columns, (struct yoke_runs){column, 4, rows, 4096});
    assert_int_equal(columns.count, 1);
    yoke_region_subtract(&matrix, &columns);
    assert_int_equal(matrix.count, 2);
    assert_int_equal(yoke_region_size(&matrix), rows * 3096);
    yoke_region_unite(&matrix, &columns);
    assert_true(matrix.count == 1 && !matrix.pitch);
}

SUITE(region, CASE(set_operations_agree_with_bitmaps), CASE(columns_are_boxes_however_many_rows_they_have))
