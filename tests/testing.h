/* cmocka, with what it needs before it, and a way for each file to hand its tests to main. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "core/base/arithmetic.h"

#define TEST(name) static void name(void **state __attribute__((unused)))
#define CASE cmocka_unit_test

/* Defines `int run_NAME(void)`, which returns the number of failures. */
#define SUITE(name, ...)                                                                                     \
    int run_##name(void);                                                                                    \
    int run_##name(void) {                                                                                   \
        const struct CMUnitTest name[] = {__VA_ARGS__};                                                      \
        return cmocka_run_group_tests(name, NULL, NULL);                                                     \
    }

/* An expression: the number of failures of a suite in another file. */
#define RUN_SUITE(name)                                                                                      \
    __extension__({                                                                                          \
        int run_##name(void);                                                                                \
        run_##name();                                                                                        \
    })

static inline uint64_t random_below(uint64_t *seed, uint64_t limit) {
    return yoke_random(seed) % limit;
}
