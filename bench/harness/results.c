#include "bench/harness/results.h"

#include <stdio.h>
#include <stdlib.h>

void results_init(struct results *results, json_t *heading, bool as_json) {
    *results = (struct results){0};
    if (as_json) {
        json_object_set_new(heading, "results", json_array());
        results->document = heading;
        return;
    }
    printf("%s, %s, size %s\n\n", text_at(heading, "platform"), text_at(heading, "device"),
           text_at(heading, "size"));
    printf("%-11s %-25s %10s %7s %5s %9s %9s\n", "mode", "name", "median", "spread", "runs", "GB/s",
           "GFLOP/s");
    json_decref(heading);
}

static void print_rate(double amount, double seconds) {
    if (amount > 0)
        printf(" %9.2f", amount / seconds * 1e-9);
    else
        printf(" %9s", "-");
}

/* 0 where there is none. */
static double growth(const struct result *result, struct timing timing) {
    double before = result->smaller ? series_summarise(result->smaller).median : 0;
    return before > 0 ? timing.median / before : 0;
}

static void print_row(const struct result *result, struct timing timing) {
    printf("%-11s %-25s ", result->mode, result->name);
    if (going_well(result->outcome)) {
        printf("%10s %6.0f%% %5u", format_seconds(timing.median).chars,
               100 * (timing.max - timing.min) / timing.median, timing.runs);
        print_rate(result->bytes, timing.median);
        print_rate(result->flops, timing.median);
        if (result->smaller)
            printf("  grows %.2fx", growth(result, timing));
        putchar('\n');
    } else {
        printf("%s: %s\n", status_name(result->outcome->status), result->outcome->reason);
    }
    fflush(stdout);
}

void results_add(struct results *results, struct result result) {
    results->counts[result.outcome->status]++;
    struct timing timing = series_summarise(result.series);
    if (!results->document) {
        print_row(&result, timing);
        return;
    }
    json_t *row = json_pack("{s:s, s:s}", "mode", result.mode, "name", result.name);
    json_object_update_new(row, outcome_to_json(result.outcome));
    if (going_well(result.outcome))
        json_object_update_new(row,
                               json_pack("{s:f, s:f, s:f, s:i, s:i, s:f, s:f, s:b}", "seconds", timing.median,
                                         "min", timing.min, "max", timing.max, "runs", (int)timing.runs,
                                         "warmups", (int)(result.series->total - timing.runs), "bytes",
                                         result.bytes, "flops", result.flops, "fp64", result.fp64));
    if (going_well(result.outcome))
        json_object_set_new(row, "opening_seconds", json_real(timing.opening));
    if (going_well(result.outcome) && result.smaller)
        json_object_set_new(row, "growth", json_real(growth(&result, timing)));
    if (result.digest)
        json_object_set_new(row, "digest", json_sprintf("%016llx", (unsigned long long)result.digest));
    if (result.kernel_suffix && *result.kernel_suffix)
        json_object_set_new(row, "kernel_suffix", json_string(result.kernel_suffix));
    json_array_append_new(json_object_get(results->document, "results"), row);
}

int results_finish(struct results *results) {
    const unsigned *counts = results->counts;
    if (results->document)
        print_json(results->document);
    else
        printf("\n%u right, %u skipped, %u wrong, %u failed\n", counts[STATUS_OK], counts[STATUS_SKIPPED],
               counts[STATUS_WRONG], counts[STATUS_ERROR]);
    return counts[STATUS_WRONG] || counts[STATUS_ERROR] ? EXIT_FAILURE : EXIT_SUCCESS;
}
