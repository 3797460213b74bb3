/* Repeated timings of one thing: when to stop, and what to make of them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { MAX_REPEATS = 1000, OPENING_RUNS = 10 };

/* The warm-up is never cut short: a slow runtime gets as many runs and as many seconds of it as a fast one.
 */
struct schedule {
    unsigned warmups, repeats; /* At most MAX_REPEATS each. */
    double seconds;            /* Ends the timed runs early, so that a slow runtime cannot stall the suite. */
    double warm_seconds; /* The warm-up goes on for this long after its first run, whatever its count. */
};

#define DEFAULT_SCHEDULE {.warmups = 3, .repeats = 9, .seconds = 2}

struct series {
    struct schedule schedule;
    double deadline, warm_until;
    double opening; /* The sum of the first runs, warm-up or not. */
    bool warm;      /* The warm-up is over. */
    unsigned total; /* Of all runs. */
    unsigned count; /* Of the runs after the warm-up. */
    double samples[MAX_REPEATS];
};

struct timing {
    double median, min, max; /* Seconds. */
    unsigned runs;           /* Without the warm-up. */
    double opening;          /* The mean of the first OPENING_RUNS runs, warm-up included. */
};

/* Seconds on a monotonic clock. */
double now(void);

bool series_wants_more(const struct series *series);
void series_add(struct series *series, double seconds);
/* For the parts of one run, whose series must keep in step. */
void series_add_each(struct series series[], const double seconds[], size_t count);
struct timing series_summarise(const struct series *series);

struct text {
    char chars[32];
};

/* Three digits and a unit, such as "12.3 ms" and "256 MiB". */
struct text format_seconds(double seconds);
struct text format_bytes(double bytes);
