#include "bench/harness/series.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

bool series_wants_more(const struct series *series) {
    return series->count == 0 || (series->count < series->schedule.repeats && now() < series->deadline);
}

static void add_at(struct series *series, double seconds, double time) {
    const struct schedule *schedule = &series->schedule;
    series->opening += series->total < OPENING_RUNS ? seconds : 0;
    /* The first run may include a compilation, which should not eat either budget. */
    if (series->total++ == 0) {
        series->warm_until = time + schedule->warm_seconds;
        series->warm = schedule->warmups == 0 && schedule->warm_seconds == 0;
    }
    if (!series->warm) {
        series->warm = series->total >= schedule->warmups && time >= series->warm_until;
        return;
    }
    if (series->count == 0)
        series->deadline = time + schedule->seconds;
    series->samples[series->count++] = seconds;
}

void series_add_each(struct series series[], const double seconds[], size_t count) {
    double time = now();
    for (size_t i = 0; i < count; i++)
        add_at(&series[i], seconds[i], time);
}

void series_add(struct series *series, double seconds) {
    series_add_each(series, &seconds, 1);
}

static int by_value(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

struct timing series_summarise(const struct series *series) {
    unsigned runs = series->count;
    if (runs == 0)
        return (struct timing){0};

    double sorted[MAX_REPEATS];
    memcpy(sorted, series->samples, runs * sizeof *sorted);
    qsort(sorted, runs, sizeof *sorted, by_value);
    return (struct timing){(sorted[(runs - 1) / 2] + sorted[runs / 2]) / 2, sorted[0], sorted[runs - 1], runs,
                           series->opening / (series->total < OPENING_RUNS ? series->total : OPENING_RUNS)};
}

static struct text format_scaled(double value, double step, const char *const units[4]) {
    unsigned unit = 0;
    for (; value >= step && unit < 3; unit++)
        value /= step;
    struct text text;
    snprintf(text.chars, sizeof text.chars, value < 999 ? "%.3g %s" : "%.0f %s", value, units[unit]);
    return text;
}

struct text format_seconds(double seconds) {
    return format_scaled(seconds * 1e9, 1000, (const char *[]){"ns", "us", "ms", "s"});
}

struct text format_bytes(double bytes) {
    return format_scaled(bytes, 1024, (const char *[]){"B", "KiB", "MiB", "GiB"});
}
