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
        struct yoke_chunks chunks;
        uint64_t limit = 1 + random_below(&seed, 100);
        yoke_chunks_init(&chunks, (struct yoke_strip *)strips.data, strips.size / sizeof(struct yoke_strip),
                         limit);
        for (struct yoke_strip chunk; yoke_chunks_take(&chunks, &chunk); yoke_strip_copy(&chunk))
            assert_in_range(chunk.width * chunk.rows, 1, limit);
        assert_memory_equal(to, expected, sizeof to);
        yoke_bytes_finish(&strips);
    }
}

SUITE(strips, CASE(regular_rows_become_one_strip), CASE(chunks_copy_every_run_and_nothing_else))
