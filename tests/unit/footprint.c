/* From source to byte ranges: the compiler's expressions and the runtime's evaluation together. */
#include "scheduler/footprint/footprint.h"

#include "tests/unit/facts.h"

enum { ELEMENTS = 10000 };

static void assert_elements(const struct yoke_region *set, const char *expected) {
    struct yoke_bytes text = {0};
    for (size_t i = 0; i < set->count; i++) {
        struct yoke_runs runs = yoke_region_at(set, i);
        yoke_bytes_print(&text, "%s%lu-%lu", i ? " " : "", runs.start / 4, (runs.start + runs.width) / 4);
        if (runs.count > 1)
            yoke_bytes_print(&text, "(%lu by %lu)", runs.count, runs.pitch / 4);
    }
    assert_string_equal(yoke_slice_of(&text).data, expected);
    yoke_bytes_finish(&text);
}

/* The range is 400 x 4 in groups of 10 x 1, and the box is x in [100, 200), y in [1, 3). Ranges are in ints.
 */
static void check(const char *body, int n, const char *written, const char *overwritten, const char *read) {
    struct yoke_bytes storage = {0};
    find_facts(body, &storage);
    const struct yoke_kernel_facts *facts = (const struct yoke_kernel_facts *)storage.data;
    struct {
        struct yoke_launch_record record;
        char arguments[64];
    } block = {.record = {.global_size = {400, 4, 1},
                          .group_count = {40, 4, 1},
                          .enqueued_size = {10, 1, 1},
                          .work_dim = 2}};
    memcpy((char *)&block + yoke_facts_argument(facts, 2)->offset, &n, sizeof n);
    struct yoke_touched touched[3] = {0};
    assert_true(yoke_footprint_find(facts, &block.record, &(struct yoke_box){{10, 1, 0}, {10, 2, 1}},
                                    (uint64_t[]){4UL * ELEMENTS, 4UL * ELEMENTS, 0}, touched));
    assert_elements(&touched[0].written, written);
    assert_elements(&touched[0].overwritten, overwritten);
    assert_elements(&touched[1].read, read);
    for (size_t i = 0; i < YOKE_COUNT(touched); i++) {
        yoke_region_finish(&touched[i].read);
        yoke_region_finish(&touched[i].written);
        yoke_region_finish(&touched[i].overwritten);
    }
    yoke_bytes_finish(&storage);
}

TEST(affine_addresses_are_exact) {
    check("a[x] = b[x - 1] + b[x + n];", 500, "100-200", "100-200", "99-199 600-700");
    check("a[y * n + x] = b[n - x];", 400, "500-600 900-1000", "500-600 900-1000", "201-301");
    check("a[get_group_id(0) * get_local_size(0) + get_local_id(0)] = 1;", 0, "100-200", "100-200", "");
    check("vstore4(vload4(x, b), x, a);", 0, "400-800", "400-800", "400-800");
}

TEST(guards_narrow) {
    check("if (x < n) a[x] = b[x];", 150, "100-150", "100-150", "100-150");
    check("if (x >= n || y != 2) return; a[y * 400 + x] = 1;", 150, "900-950", "900-950", "");
    check("if (n > 0) a[0] = 1; else a[x] = 2;", 0, "100-200", "100-200", "");
    check("if (x == 0) a[0] = 1;", 0, "", "", "");
    check("if (get_local_id(0) == 0) a[get_group_id(0)] = 1;", 0, "10-20", "10-20", "");
    check("a[x] = b[clamp(x + 50, 0, n)];", 220, "100-200", "100-200", "150-221");
}

TEST(a_write_that_may_not_happen_overwrites_nothing) {
    check("if (b[x]) a[x] = 1;", 0, "100-200", "", "100-200");
    check("a[2 * x] = 1;", 0, "200-399", "", "");
    check("if (x + y < n) a[x] = 1;", 150, "100-149", "", "");
    check("if (get_local_id(0) < 5) a[x] = 1;", 0, "100-200", "", "");
    check("for (int i = 0; i < n; i++) a[x] = b[i];", 7, "100-200", "", "0-7");
}

TEST(loops_are_counted) {
    check("for (int i = x; i < n; i += get_global_size(0)) a[i] = 1;", 950, "100-200 500-600 900-950", "",
          "");
    check("int s = 0; for (int i = n; i > 0; i -= 2) s += b[i]; a[x] = s;", 9, "100-200", "100-200", "1-10");
    check("int s = 0; for (int i = 4 * x; i < 4 * x + 4; i++) s += b[i]; a[x] = s;", 0, "100-200", "100-200",
          "400-800");
}

TEST(columns_and_divided_ids_are_followed) {
    check("if (x < 103) a[x * n + y] = 1;", 80, "8001-8003 8081-8083 8161-8163",
          "8001-8003 8081-8083 8161-8163", "");
    check("a[x / n] = b[x % n];", 50, "2-4", "", "0-50");
    check("int row = x / n, column = x % n; a[row * n + column] = b[row];", 50, "100-200", "", "2-4");
    check("a[(x >> 2) * 4 + (x & 3)] = 1;", 0, "100-200", "", "");
}

TEST(many_rows_are_one_box_and_what_fits_no_box_is_rounded_outwards) {
    check("a[(x - 100) * n + y] = 1;", 80, "1-3(100 by 80)", "1-3(100 by 80)", "");
    check("a[x * n + y] = 1;", 80, "8001-8003(25 by 80)", "8001-8003(25 by 80)", "");
    check("a[(x - 100) * n + y] = b[(x - 100) * n] + b[(x - 100) * 90];", 80, "1-3(100 by 80)",
          "1-3(100 by 80)", "0-8911");
    check("for (int i = 0; i < n; i++) a[(x - 100 + i) * 70 - x + 200] = 1;", 20, "100-8262", "", "");
}

TEST(an_index_that_wraps_is_two_ranges) {
    check("a[x] = b[(x + 850) % n];", 1000, "100-200", "100-200", "0-50 950-1000");
    check("a[(x + 900) & 1023] = 1;", 0, "0-76 1000-1024", "", "");
    check("a[x] = b[x == 100 ? n : x];", 5000, "100-200", "100-200", "100-200 5000-5001");
}

TEST(indices_are_followed_through_a_private_table) {
    check(
        "int near[3] = {x, x + n, x + 2 * n}, s = 0; for (int i = 0; i < 3; i++) s += b[near[i]]; a[x] = s;",
        1000, "100-200", "100-200", "100-200 1100-1200 2100-2200");
}

static void check_writes(const char *body, enum yoke_merge merge, unsigned width, bool ties) {
    struct yoke_bytes storage = {0};
    find_facts(body, &storage);
    const struct yoke_kernel_facts *facts = (const struct yoke_kernel_facts *)storage.data;
    assert_int_equal((facts->traits & YOKE_TRAIT_GLOBAL_ATOMICS) != 0, ties);
    assert_true(ties || (yoke_facts_argument(facts, 0)->merge == merge &&
                         yoke_facts_argument(facts, 0)->write_width == width));
    yoke_bytes_finish(&storage);
}

TEST(only_one_commuting_atomic_can_be_merged) {
    check_writes("a[b[x]] = 1;", YOKE_MERGE_CHANGES, 4, false);
    check_writes("a[b[x]] = 1; ((global short *)a)[x] = 2;", YOKE_MERGE_CHANGES, 2, false);
    check_writes("atomic_inc(a + b[x]); atomic_sub(a, 3);", YOKE_MERGE_ADD, 4, false);
    check_writes("atom_max((global ulong *)a, (ulong)x);", YOKE_MERGE_UNSIGNED_MAXIMUM, 8, false);
    check_writes("a[atomic_inc(a)] = 1;", 0, 0, true);
    check_writes("atomic_inc(a); a[1] = 1;", 0, 0, true);
    check_writes("atomic_inc(a); atomic_min(a + 1, x);", 0, 0, true);
    check_writes("atomic_inc(a); atom_inc((global long *)a + 1);", 0, 0, true);
    check_writes("atomic_xchg(a, x);", 0, 0, true);
}

TEST(what_cannot_be_bounded_is_the_whole_buffer) {
    check("a[b[x]] = 1;", 0, "0-10000", "", "100-200");
    check("a[x * n] = 1;", 1 << 24, "0-10000", "", "");
    check("a[(uchar)(x + n)] = 1;", 100, "0-256", "", "");
    check("*(global int *)((ulong)a + 4 * x) = 1;", 0, "0-10000", "", "");
    check("for (uchar i = x; i != n; i += 2) a[i] = 1;", 4, "0-256", "", "");
}

SUITE(footprint, CASE(many_rows_are_one_box_and_what_fits_no_box_is_rounded_outwards),
      CASE(columns_and_divided_ids_are_followed), CASE(only_one_commuting_atomic_can_be_merged),
      CASE(affine_addresses_are_exact), CASE(guards_narrow),
      CASE(a_write_that_may_not_happen_overwrites_nothing), CASE(loops_are_counted),
      CASE(an_index_that_wraps_is_two_ranges), CASE(indices_are_followed_through_a_private_table),
      CASE(what_cannot_be_bounded_is_the_whole_buffer))
