#include "core/base/ranges.h"

#include "tests/testing.h"

enum { UNIVERSE = 200 };

struct pair {
    struct yoke_ranges set;
    bool bits[UNIVERSE];
};

static void fill_at_random(struct pair *pair, uint64_t *seed) {
    *pair = (struct pair){0};
    for (uint64_t count = random_below(seed, 20); count; count--) {
        uint64_t begin = random_below(seed, UNIVERSE);
        uint64_t end = yoke_min(begin + random_below(seed, 12), UNIVERSE);
        yoke_ranges_add(&pair->set, begin, end);
        memset(pair->bits + begin, true, end - begin);
    }
}

static void assert_same(const struct pair *pair) {
    for (size_t i = 1; i < pair->set.count; i++)
        assert_true(pair->set.items[i - 1].end < pair->set.items[i].begin);
    for (uint64_t at = 0; at < UNIVERSE; at++) {
        uint64_t until = 0;
        assert_int_equal(yoke_ranges_holds(&pair->set, at, &until), pair->bits[at]);
        assert_true(until > at && (until >= UNIVERSE || pair->bits[until] != pair->bits[at]));
    }
}

TEST(set_operations_agree_with_bitmaps) {
    uint64_t seed = 1;
    for (int round = 0; round < 3000; round++) {
        struct pair a;
        struct pair b;
        struct pair common = {0};
        fill_at_random(&a, &seed);
        fill_at_random(&b, &seed);
        yoke_ranges_add_common(&common.set, &a.set, &b.set);
        assert_int_equal(yoke_ranges_common_size(&a.set, &b.set), yoke_ranges_size(&common.set));
        (round % 2 ? yoke_ranges_unite : yoke_ranges_subtract)(&a.set, &b.set);
        for (int at = 0; at < UNIVERSE; at++) {
            common.bits[at] = a.bits[at] && b.bits[at];
            a.bits[at] = round % 2 ? a.bits[at] || b.bits[at] : a.bits[at] && !b.bits[at];
        }
        assert_same(&a);
        assert_same(&common);
        yoke_ranges_finish(&a.set);
        yoke_ranges_finish(&b.set);
        yoke_ranges_finish(&common.set);
    }
}

SUITE(ranges, CASE(set_operations_agree_with_bitmaps))
