/* Programs around which something goes wrong, and which carry on. */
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

int main(int count, char **words) {
    return run_scenario(count, words, (const struct scenario[]){SCENARIO(cache_is_replaced), {0}});
}
