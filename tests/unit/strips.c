#include "core/base/strips.h"

#include "tests/testing.h"

TEST(regular_rows_become_one_strip) {
    struct yoke_bytes strips = {0};
    for (uint64_t row = 0; row < 100; row++)
        yoke_strips_add(&strips, 1000 + 64 * row, 9000 + 16 * row, 16);
    assert_int_equal(strips.size, sizeof(struct yoke_strip));
    assert_memory_equal(strips.data, (&(struct yoke_strip){1000, 9000, 16, 100, 64, 16}), strips.size);
    yoke_bytes_finish(&strips);
}

TEST(chunks_copy_every_run_and_nothing_else) {
    static char from[1 << 14];
    uint64_t seed = 2;
    for (size_t i = 0; i < sizeof from; i++)
        from[i] = (char)(1 + random_below(&seed, 100));
    for (int round = 0; round < 500; round++) {
        char to[sizeof from] = {0};
        char expected[sizeof from] = {0};
        struct yoke_bytes strips = {0};
        for (uint64_t at = 0, source = 0, run = 0; run < 60; run++) {
            uint64_t size = 20 + 20 * (random_below(&seed, 5) == 0);
            at += 10UL * (random_below(&seed, 4) > 0);
            yoke_strips_add(&strips, (uintptr_t)to + at, (uintptr_t)from + source, size);
            memcpy(expected + at, from + source, size);
            at += size;
            source += size;
        }
        struct yoke_parcel parcel = {(struct yoke_strip *)strips.data,
                                     (struct yoke_strip *)(strips.data + strips.size),
                                     .chunk_size = 1 + random_below(&seed, 100)};
        struct yoke_parcel *queue = NULL;
        for (yoke_parcels_add(&queue, &parcel); queue;) {
            struct yoke_strip chunk = yoke_parcels_take(&queue);
            assert_in_range(chunk.width * chunk.rows, 1, parcel.chunk_size);
            yoke_strip_copy(&chunk, false);
            assert_int_equal(yoke_parcel_arrive(&parcel), !queue);
        }
        assert_memory_equal(to, expected, sizeof to);
        yoke_bytes_finish(&strips);
    }
}

TEST(streaming_copies_take_any_alignment) {
    static char from[40000];
    uint64_t seed = 3;
    for (size_t i = 0; i < sizeof from; i++)
        from[i] = (char)(1 + random_below(&seed, 100));
    for (int round = 0; round < 500; round++) {
        char to[sizeof from] = {0};
        char expected[sizeof from] = {0};
        uint64_t at = random_below(&seed, 200);
        uint64_t source = random_below(&seed, 200);
        uint64_t size = 1000 + random_below(&seed, 38000);
        yoke_strip_copy(&(struct yoke_strip){(uintptr_t)to + at, (uintptr_t)from + source, size, .rows = 1},
                        true);
        memcpy(expected + at, from + source, size);
        assert_memory_equal(to, expected, sizeof to);
    }
}

TEST(the_lowest_turn_goes_first) {
    const struct yoke_strip strip = {.width = 1, .rows = 1};
    const uint64_t turns[] = {5, 2, 5, 3};
    const size_t order[] = {1, 3, 0, 2};
    struct yoke_parcel parcels[YOKE_COUNT(turns)];
    struct yoke_parcel *queue = NULL;
    for (size_t i = 0; i < YOKE_COUNT(turns); i++) {
        parcels[i] = (struct yoke_parcel){&strip, &strip + 1, .chunk_size = 1, .turn = turns[i]};
        yoke_parcels_add(&queue, &parcels[i]);
    }
    for (size_t i = 0; i < YOKE_COUNT(turns); i++, yoke_parcels_take(&queue))
        assert_ptr_equal(queue, &parcels[order[i]]);
}

SUITE(strips, CASE(regular_rows_become_one_strip), CASE(chunks_copy_every_run_and_nothing_else),
      CASE(streaming_copies_take_any_alignment), CASE(the_lowest_turn_goes_first))
