#include "api/cli/run/summary.h"

#include <error.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "api/cli/console.h"
#include "api/cli/scratch.h"
#include "api/cli/table.h"
#include "core/base/bytes.h"

void yoke_summary_request(void) {
    setenv("YOKE_RUN_REPORT", yoke_scratch_path("report-%p"), 1);
}

static void add_number(json_t *total, const char *key, const json_t *number) {
    json_object_set_new(total, key, json_real(yoke_number_at(total, key) + json_number_value(number)));
}

/* Numbers add up, also those by member. Of anything else, the first that is not null stands. */
static void add_entry(json_t *total, json_t *entry) {
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (entry, key, value) {
        json_t *before = json_object_get(total, key);
        const char *member = NULL;
        json_t *number = NULL;
        if (json_is_number(value)) {
            add_number(total, key, value);
        } else if (strcmp(key, "groups") == 0 || strcmp(key, "member_seconds") == 0) {
            json_object_foreach (value, member, number)
                add_number(before, member, number);
        } else if (json_is_null(before)) {
            json_object_set(total, key, value);
        }
    }
}

/* Entries are the same if the texts under the two keys are. */
static void add_list(json_t *totals, const json_t *list, const char *first_key, const char *second_key) {
    size_t index = 0;
    json_t *entry = NULL;
    json_array_foreach (list, index, entry) {
        json_t *identity =
            json_sprintf("%s %s", yoke_text_at(entry, first_key), yoke_text_at(entry, second_key));
        json_t *total = json_object_get(totals, json_string_value(identity));
        if (total)
            add_entry(total, entry);
        else
            json_object_set(totals, json_string_value(identity), entry);
        json_decref(identity);
    }
}

static int longest_first(const void *a, const void *b) {
    const json_t *one = *(json_t *const *)a;
    const json_t *other = *(json_t *const *)b;
    double lead = yoke_number_at(other, "seconds") - yoke_number_at(one, "seconds");
    return (lead > 0) - (lead < 0);
}

/* Consumes `totals`. */
static json_t *list_of(json_t *totals, int (*order)(const void *a, const void *b)) {
    struct yoke_bytes pointers = {0};
    const char *identity = NULL;
    json_t *entry = NULL;
    json_object_foreach (totals, identity, entry)
        yoke_bytes_append(&pointers, (void *)&entry, sizeof(void *));
    json_t **entries = (json_t **)pointers.data;
    size_t count = pointers.size / sizeof(void *);
    if (order && count)
        qsort((void *)entries, count, sizeof(void *), order);
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append(list, entries[i]);
    yoke_bytes_finish(&pointers);
    json_decref(totals);
    return list;
}

json_t *yoke_summary_collect(void) {
    unsetenv("YOKE_RUN_REPORT");
    json_t *members = json_object();
    json_t *kernels = json_object();
    json_t *transfers = json_object();
    int processes = 0;
    glob_t files;
    yoke_scratch_find("report-*", &files);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        json_t *report = json_load_file(files.gl_pathv[i], JSON_ALLOW_NUL, NULL);
        if (!report)
            error(0, 0, "the report of process %s is cut short, and left out",
                  strrchr(files.gl_pathv[i], '-') + 1);
        processes += report != NULL;
        add_list(members, json_object_get(report, "members"), "name", "device");
        add_list(kernels, json_object_get(report, "kernels"), "name", "");
        add_list(transfers, json_object_get(report, "transfers"), "from", "to");
        json_decref(report);
        unlink(files.gl_pathv[i]);
    }
    globfree(&files);
    return json_pack("{s:i, s:o, s:o, s:o}", "processes", processes, "members", list_of(members, NULL),
                     "kernels", list_of(kernels, longest_first), "transfers", list_of(transfers, NULL));
}

static json_t *shares_of(json_t *groups) {
    double total = 0;
    const char *member = NULL;
    json_t *count = NULL;
    json_object_foreach (groups, member, count)
        total += json_number_value(count);
    struct yoke_bytes text = {0};
    json_object_foreach (groups, member, count) {
        double percent = 100 * json_number_value(count) / total;
        yoke_bytes_print(&text, "%s%s ", text.size ? ", " : "", member);
        if (percent < 1 || (percent > 99 && percent < 100))
            yoke_bytes_print(&text, "%s", percent < 1 ? "<1%" : ">99%");
        else
            yoke_bytes_print(&text, "%.0f%%", percent);
    }
    json_t *shares = json_string(text.data ? text.data : "");
    yoke_bytes_finish(&text);
    return shares;
}

static void note_reason(json_t *table, const char *verdict, const char *reason, const json_t *origin) {
    if (!*reason)
        return;
    yoke_table_note(table, json_sprintf("%s: %s", verdict, reason), false);
    if (json_is_object(origin))
        yoke_table_note(table, yoke_origin_text(origin), true);
}

json_t *yoke_summary_kernels(const json_t *summary) {
    json_t *table = yoke_table_create(
        "lrrrrl", (const char *[]){"kernel", "time", "launches", "split", "moved", "share of work-groups"});
    bool has_choice = json_array_size(json_object_get(summary, "members")) > 1;
    size_t index = 0;
    const json_t *kernel = NULL;
    json_array_foreach (json_object_get(summary, "kernels"), index, kernel) {
        double split = yoke_number_at(kernel, "split_launches");
        yoke_table_add(table, json_pack("[s, o, o, o, o, o]", yoke_text_at(kernel, "name"),
                                        yoke_seconds_text(yoke_number_at(kernel, "seconds")),
                                        json_sprintf("%.0f", yoke_number_at(kernel, "launches")),
                                        json_sprintf("%.0f", split),
                                        yoke_size_text(yoke_number_at(kernel, "moved_bytes")),
                                        shares_of(json_object_get(kernel, "groups"))));
        if (has_choice && split == 0)
            note_reason(table, "not split", yoke_text_at(kernel, "why_not_split"),
                        json_object_get(kernel, "why_not_split_at"));
        note_reason(table, "not vectorised", yoke_text_at(kernel, "why_not_vectorised"),
                    json_object_get(kernel, "why_not_vectorised_at"));
    }
    return table;
}

json_t *yoke_summary_transfers(const json_t *summary) {
    json_t *table = yoke_table_create("lr", (const char *[]){"link", "moved"});
    size_t index = 0;
    const json_t *transfer = NULL;
    json_array_foreach (json_object_get(summary, "transfers"), index, transfer)
        yoke_table_add(table, json_pack("[o, o]",
                                        json_sprintf("%s to %s", yoke_text_at(transfer, "from"),
                                                     yoke_text_at(transfer, "to")),
                                        yoke_size_text(yoke_number_at(transfer, "bytes"))));
    return table;
}
