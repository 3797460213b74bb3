#include "bench/demo/table.h"

#include <stdio.h>

#include "bench/harness/series.h"

#define ROW "%-21s %-7s %9s %9s %10s  %-6s %s\n"

void table_print_heading(void) {
    printf(ROW, "workload", "device", "time", "speed-up", "moved", "result", "work-groups");
}

/* Work-groups by member, over all kernels. */
static json_t *sum_groups(const json_t *report) {
    json_t *totals = json_object(), *kernel, *count;
    const char *member;
    size_t index;
    json_array_foreach (json_object_get(report, "kernels"), index, kernel) {
        json_object_foreach (json_object_get(kernel, "groups"), member, count) {
            if (json_number_value(count) > 0)
                json_object_set_new(totals, member,
                                    json_real(number_at(totals, member) + json_number_value(count)));
        }
    }
    return totals;
}

static void describe_shares(const json_t *report, char *out_text, size_t size) {
    json_t *totals = sum_groups(report), *count;
    const char *member;
    double all = 0;
    json_object_foreach (totals, member, count)
        all += json_number_value(count);

    snprintf(out_text, size, "-");
    size_t length = 0;
    json_object_foreach (totals, member, count) {
        double percent = 100 * json_number_value(count) / all;
        int decimals = percent < 1 || (percent > 99 && percent < 100);
        if (length < size)
            length += snprintf(out_text + length, size - length, "%s%s %.*f%%", length ? ", " : "", member,
                               decimals, percent);
    }
    json_decref(totals);
}

static double sum_transfers(const json_t *report) {
    double bytes = 0;
    json_t *transfer;
    size_t index;
    json_array_foreach (json_object_get(report, "transfers"), index, transfer)
        bytes += number_at(transfer, "bytes");
    return bytes;
}

void table_print_row(const char *title, const char *device, const struct trial *trial, double baseline) {
    if (!going_well(&trial->outcome)) {
        printf(ROW, title, device, "-", "-", "-", status_name(trial->outcome.status), trial->outcome.reason);
        return;
    }
    struct text speed_up = {"-"}, moved = {"-"};
    if (baseline > 0)
        snprintf(speed_up.chars, sizeof speed_up.chars, "%.2fx", baseline / trial->seconds);
    if (trial->report)
        moved = format_bytes(sum_transfers(trial->report) / trial->runs);
    char shares[512];
    describe_shares(trial->report, shares, sizeof shares);
    printf(ROW, title, device, format_seconds(trial->seconds).chars, speed_up.chars, moved.chars, "right",
           shares);
}
