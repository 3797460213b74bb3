/* Programs that are looked at from outside, in or around which something unusual happens. */
#include <stdio.h>
#include <sys/stat.h>

#include "tests/api/fixture.h"

/* In the current folder, with the cache "cache". */
static void cache_is_replaced(void) {
    open_device();
    int number = 0;
    run_over(SOURCE(kernel void k(global int *a) { *a += 1; }), NULL, 1, 1, sizeof number, &number);
    assert_int_equal(rename("cache", "moved") || mkdir("cache", 0) || chmod("cache", ACCESSPERMS), 0);
    run_over(SOURCE(kernel void k(global int *a) { *a += 2; }), NULL, 1, 1, sizeof number, &number);
    assert_int_equal(number, 3);
}

/* It sees addresses, but leaves none anywhere. */
static void tests_alignment(void) {
    static int data[1 << 16];
    open_device();
    run_over(SOURCE(kernel void k(global int *a) {
                 global int *own = a + get_global_id(0);
                 *own = (size_t)own % 16 + (own - a);
             }),
             NULL, YOKE_COUNT(data), 64, sizeof data, data);
    assert_int_equal(data[YOKE_COUNT(data) - 1], 12 + YOKE_COUNT(data) - 1);
}

/* Half of the lines come from one work-item's loop. */
static void prints_a_million_lines(void) {
    int half = 1 << 19;
    open_device();
    run_over(SOURCE(kernel void k(global int *half_count) {
                 int i = get_global_id(0);
                 printf("%d %s\n", i, "wide");
                 for (int j = 0; i == 0 && j < *half_count; j++)
                     printf("%d %s\n", *half_count + j, "long");
             }),
             NULL, (size_t)half, 32, sizeof half, &half);
}

int main(int count, char **words) {
    return run_scenario(
        count, words,
        (const struct scenario[]){
            SCENARIO(cache_is_replaced), SCENARIO(tests_alignment), SCENARIO(prints_a_million_lines), {0}});
}
