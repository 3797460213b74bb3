#include "scheduler/footprint/linear.h"

/* With these, no product or sum of terms overflows 128 bits. */
#define LARGEST_FACTOR ((yoke_wide)1 << 48)
#define LARGEST_VALUE ((yoke_wide)1 << 70)

struct yoke_linear yoke_linear_constant(yoke_wide value) {
    return (struct yoke_linear){.constant = value, .bounds = {value, value}};
}

struct yoke_linear yoke_linear_variable(uint32_t variable, const struct yoke_interval *variables) {
    struct yoke_interval range = variables[variable];
    if (range.low == range.high)
        return yoke_linear_constant(range.low);
    return (struct yoke_linear){.bounds = range, .term_count = 1, .terms = {{variable, 1}}};
}

int64_t yoke_linear_factor(const struct yoke_linear *value, uint32_t variable) {
    for (unsigned i = 0; i < value->term_count; i++)
        if (value->terms[i].variable == variable)
            return value->terms[i].factor;
    return 0;
}

bool yoke_linear_add_term(struct yoke_linear *sum, uint32_t variable, yoke_wide factor) {
    unsigned i = 0;
    while (i < sum->term_count && sum->terms[i].variable != variable)
        i++;
    if (i < sum->term_count) {
        factor += sum->terms[i].factor;
        sum->terms[i] = sum->terms[--sum->term_count];
    }
    if (factor == 0)
        return true;
    if (sum->term_count == YOKE_MAX_TERMS || yoke_wide_abs(factor) > LARGEST_FACTOR)
        return false;
    sum->terms[sum->term_count++] = (struct yoke_term){variable, (int64_t)factor};
    return true;
}

bool yoke_linear_add(struct yoke_linear *sum, const struct yoke_linear *value, yoke_wide factor) {
    if (yoke_wide_abs(factor) > LARGEST_FACTOR)
        return false;
    for (unsigned i = 0; i < value->term_count; i++)
        if (!yoke_linear_add_term(sum, value->terms[i].variable, factor * value->terms[i].factor))
            return false;
    sum->constant += factor * value->constant;
    sum->bounds.low += factor * (factor < 0 ? value->bounds.high : value->bounds.low);
    sum->bounds.high += factor * (factor < 0 ? value->bounds.low : value->bounds.high);
    return yoke_wide_abs(sum->constant) < LARGEST_VALUE && yoke_wide_abs(sum->bounds.low) < LARGEST_VALUE &&
           yoke_wide_abs(sum->bounds.high) < LARGEST_VALUE;
}

struct yoke_interval yoke_linear_span(const struct yoke_linear *value,
                                      const struct yoke_interval *variables) {
    struct yoke_interval span = {value->constant, value->constant};
    for (const struct yoke_term *term = value->terms; term < value->terms + value->term_count; term++) {
        struct yoke_interval range = variables[term->variable];
        span.low += term->factor * (term->factor < 0 ? range.high : range.low);
        span.high += term->factor * (term->factor < 0 ? range.low : range.high);
    }
    return span;
}

void yoke_linear_tighten(struct yoke_linear *value, const struct yoke_interval *variables) {
    struct yoke_interval span = yoke_linear_span(value, variables);
    struct yoke_interval both = {yoke_wide_max(value->bounds.low, span.low),
                                 yoke_wide_min(value->bounds.high, span.high)};
    /* They are disjoint only in code that cannot run, where any bounds will do. */
    if (both.low <= both.high)
        value->bounds = both;
}

bool yoke_linear_assume_at_most_zero(const struct yoke_linear *value, struct yoke_interval *variables) {
    yoke_wide slack = -yoke_linear_span(value, variables).low;
    if (slack < 0 || value->bounds.low > 0)
        return false;
    for (const struct yoke_term *term = value->terms; term < value->terms + value->term_count; term++) {
        struct yoke_interval *range = &variables[term->variable];
        if (term->factor > 0)
            range->high = yoke_wide_min(range->high, range->low + slack / term->factor);
        else if (term->factor < 0)
            range->low = yoke_wide_max(range->low, range->high + slack / term->factor);
    }
    return true;
}

struct yoke_interval yoke_type_range(unsigned bits, bool is_signed) {
    yoke_wide period = (yoke_wide)1 << bits;
    yoke_wide low = is_signed ? -period / 2 : 0;
    return (struct yoke_interval){low, low + period - 1};
}

bool yoke_linear_read_as(struct yoke_linear *value, unsigned bits, bool is_signed) {
    struct yoke_interval type = yoke_type_range(bits, is_signed);
    yoke_wide excess = value->bounds.low - type.low;
    yoke_wide shift = excess - (excess & (type.high - type.low));
    value->constant -= shift;
    value->bounds.low -= shift;
    value->bounds.high -= shift;
    return value->bounds.high <= type.high;
}
