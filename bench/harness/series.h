/* Repeated timings of one thing: when to stop, and what to make of them. */
#pragma once

#include <stdbool.h>

enum { MAX_REPEATS = 1000 };

struct schedule {
    unsigned warmups, repeats; /* At most MAX_REPEATS each. */
    double seconds; /* Stops early after this long, so that a slow runtime cannot stall the suite. */
};

struct series {
    struct schedule schedule;
    double deadline;
    unsigned count;
    double samples[2 * MAX_REPEATS];
};

struct timing {
    double median, min, max; /* Seconds. */
    unsigned runs;           /* Without the warm-up. */
};

/* Seconds on a monotonic clock. */
double now(void);

bool series_wants_more(const struct series *series);
void series_add(struct series *series, double seconds);
struct timing series_summarise(const struct series *series);

struct text {
    char chars[32];
};

/* Three digits and a unit, such as "12.3 ms" and "256 MiB". */
struct text format_seconds(double seconds);
struct text format_bytes(double bytes);
