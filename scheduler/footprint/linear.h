/* What is known of an integer while a footprint is evaluated: that it is a constant plus multiples of a few
 * bounded variables, and that it lies in an interval. Both hold over true integers; the machine's value is
 * congruent to it modulo a power of two that the caller keeps track of. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

__extension__ typedef __int128 yoke_wide;

enum { YOKE_MAX_TERMS = 8 };

struct yoke_interval {
    yoke_wide low, high; /* Both included. Within +-2^65 for a variable. */
};

struct yoke_linear {
    yoke_wide constant;
    struct yoke_interval bounds;
    unsigned term_count;
    struct yoke_term {
        uint32_t variable;
        int64_t factor;
    } terms[YOKE_MAX_TERMS];
};

struct yoke_linear yoke_linear_constant(yoke_wide value);
struct yoke_linear yoke_linear_variable(uint32_t variable, const struct yoke_interval *variables);
int64_t yoke_linear_factor(const struct yoke_linear *value, uint32_t variable);

/* These return false, leaving `sum` undefined, if the result is too large or has too many terms. */
bool yoke_linear_add_term(struct yoke_linear *sum, uint32_t variable,
                          yoke_wide factor); /* Leaves the bounds. */
bool yoke_linear_add(struct yoke_linear *sum, const struct yoke_linear *value, yoke_wide factor);

/* The interval that the terms alone allow. */
struct yoke_interval yoke_linear_span(const struct yoke_linear *value, const struct yoke_interval *variables);
/* Narrows the bounds to what the variables now allow. */
void yoke_linear_tighten(struct yoke_linear *value, const struct yoke_interval *variables);
/* Narrows the variables, given that `value` is at most 0. False if it cannot be. */
bool yoke_linear_assume_at_most_zero(const struct yoke_linear *value, struct yoke_interval *variables);

struct yoke_interval yoke_type_range(unsigned bits, bool is_signed);
/* Turns `value` into the machine's reading of its low `bits`. False if some of its interval would wrap. */
bool yoke_linear_read_as(struct yoke_linear *value, unsigned bits, bool is_signed);

static inline yoke_wide yoke_wide_min(yoke_wide a, yoke_wide b) {
    return a < b ? a : b;
}

static inline yoke_wide yoke_wide_max(yoke_wide a, yoke_wide b) {
    return a > b ? a : b;
}

static inline yoke_wide yoke_wide_abs(yoke_wide a) {
    return a < 0 ? -a : a;
}
