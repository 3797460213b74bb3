#include "api/cli/run/summary.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "api/cli/console.h"
#include "api/cli/scratch.h"
#include "api/cli/table.h"
#include "core/base/arithmetic.h"
#include "core/base/bytes.h"

/* Why a kernel is not fused matters from this many launches on. */
enum { REPEATED = 4 };
enum { MOST_PRINTED_KERNELS = 20 };

void yoke_summary_request(void) {
    setenv("YOKE_RUN_REPORT", yoke_scratch_path("report-%p"), 1);
}

static void add_number(json_t *total, const char *key, const json_t *number) {
    json_object_set_new(total, key, json_real(yoke_number_at(total, key) + json_number_value(number)));
}

/* Numbers add up, also those by member or by activity. Of anything else, the first that is not null stands.
 */
static void add_entry(json_t *total, json_t *entry) {
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (entry, key, value) {
        json_t *before = json_object_get(total, key);
        const char *member = NULL;
        json_t *number = NULL;
        if (json_is_number(value)) {
            add_number(total, key, value);
        } else if (!before || json_is_null(before)) {
            json_object_set(total, key, value);
        } else if (json_is_array(before)) {
            json_array_extend(before, value);
        } else if (strcmp(key, "groups") == 0 || strstr(key, "_seconds")) {
            json_object_foreach (value, member, number)
                add_number(before, member, number);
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

void yoke_summary_forget(void) {
    unsetenv("YOKE_RUN_REPORT");
    glob_t files;
    yoke_scratch_find("report-*", &files);
    for (size_t i = 0; i < files.gl_pathc; i++)
        unlink(files.gl_pathv[i]);
    globfree(&files);
}

json_t *yoke_summary_collect(void) {
    json_t *members = json_object();
    json_t *kernels = json_object();
    json_t *transfers = json_object();
    json_t *time = json_object();
    int processes = 0;
    glob_t files;
    yoke_scratch_find("report-*", &files);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        json_t *report = json_load_file(files.gl_pathv[i], JSON_ALLOW_NUL, NULL);
        if (!report)
            yoke_complain(0, "the report of process %s is cut short, and left out",
                          strrchr(files.gl_pathv[i], '-') + 1);
        processes += report != NULL;
        add_list(members, json_object_get(report, "members"), "name", "device");
        add_list(kernels, json_object_get(report, "kernels"), "name", "");
        add_list(transfers, json_object_get(report, "transfers"), "from", "to");
        add_entry(time, json_object_get(report, "time"));
        json_decref(report);
    }
    globfree(&files);
    return json_pack("{s:i, s:o, s:o, s:o, s:o}", "processes", processes, "time", time, "members",
                     list_of(members, NULL), "kernels", list_of(kernels, longest_first), "transfers",
                     list_of(transfers, NULL));
}

static json_t *percent_text(double part, double whole) {
    double percent = part > 0 ? 100 * part / whole : 0;
    if ((percent > 0 && percent < 1) || (percent > 99 && percent < 100))
        return json_string(percent < 1 ? "<1%" : ">99%");
    return json_sprintf("%.0f%%", percent);
}

static json_t *time_text(double seconds) {
    return seconds > 0 ? yoke_seconds_text(seconds) : json_string("0");
}

/* Consumes `text`. */
static void list_member(struct yoke_bytes *list, const char *member, json_t *text) {
    yoke_bytes_print(list, "%s%s %s", list->size ? ", " : "", member, text ? json_string_value(text) : "");
    json_decref(text);
}

/* Consumes `list`. */
static json_t *text_of(struct yoke_bytes *list) {
    json_t *text = json_string(list->data ? list->data : "");
    yoke_bytes_finish(list);
    return text;
}

static json_t *shares_of(json_t *groups) {
    double total = 0;
    const char *member = NULL;
    json_t *count = NULL;
    json_object_foreach (groups, member, count)
        total += json_number_value(count);
    struct yoke_bytes text = {0};
    json_object_foreach (groups, member, count)
        list_member(&text, member, percent_text(json_number_value(count), total));
    return text_of(&text);
}

static void note_reason(json_t *table, const char *verdict, const char *reason, const json_t *origin) {
    if (!*reason)
        return;
    yoke_table_note(table, json_sprintf("%s: %s", verdict, reason), false);
    if (json_is_object(origin))
        yoke_table_note(table, yoke_origin_text(origin), true);
}

static void note_count(json_t *table, const char *verdict, double pieces) {
    if (pieces > 0)
        yoke_table_note(table, json_sprintf("%s: %.0f pieces", verdict, pieces), false);
}

static json_t *table_of_kernels(const json_t *summary, size_t most) {
    json_t *table = yoke_table_create(
        "lrrrrl", (const char *[]){"kernel", "time", "launches", "split", "moved", "share of work-groups"});
    bool has_choice = json_array_size(json_object_get(summary, "members")) > 1;
    double rest = 0;
    size_t index = 0;
    const json_t *kernel = NULL;
    json_array_foreach (json_object_get(summary, "kernels"), index, kernel) {
        if (index >= most) {
            rest += yoke_number_at(kernel, "seconds");
            continue;
        }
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
        if (yoke_number_at(kernel, "launches") >= REPEATED)
            note_reason(table, "not fused", yoke_text_at(kernel, "why_not_fused"), NULL);
        size_t place = 0;
        const json_t *stray = NULL;
        json_array_foreach (json_object_get(kernel, "out_of_bounds"), place, stray)
            note_reason(table, "out of bounds", yoke_text_at(stray, "reason"), json_object_get(stray, "at"));
        note_count(table, "replayed", yoke_number_at(kernel, "replayed_pieces"));
        note_count(table, "tiled", yoke_number_at(kernel, "tiled_pieces"));
    }
    if (index > most)
        yoke_table_add(table,
                       json_pack("[o, o, s, s, s, s]", json_sprintf("%zu more", index - most),
                                 yoke_seconds_text(rest), "", "", "", "--html and --report list them"));
    return table;
}

static json_t *table_of_launches(const json_t *summary, size_t most) {
    json_t *table = yoke_table_create("lrrrl", (const char *[]){"launches of", "host time", "each",
                                                                "waited for code", "time on each member"});
    size_t index = 0;
    const json_t *kernel = NULL;
    json_array_foreach (json_object_get(summary, "kernels"), index, kernel) {
        if (index >= most || !json_object_get(kernel, "host_seconds") || !yoke_number_at(kernel, "launches"))
            continue;
        struct yoke_bytes times = {0};
        const char *member = NULL;
        json_t *seconds = NULL;
        json_object_foreach (json_object_get(kernel, "member_seconds"), member, seconds)
            list_member(&times, member, time_text(json_number_value(seconds)));
        double host = yoke_number_at(kernel, "host_seconds");
        yoke_table_add(table,
                       json_pack("[s, o, o, o, o]", yoke_text_at(kernel, "name"), time_text(host),
                                 time_text(host / yoke_number_at(kernel, "launches")),
                                 time_text(yoke_number_at(kernel, "code_wait_seconds")), text_of(&times)));
    }
    return table;
}

static json_t *table_of_links(const json_t *summary) {
    json_t *table = yoke_table_create("lrrr", (const char *[]){"link", "moved", "time", "rate"});
    size_t index = 0;
    const json_t *link = NULL;
    json_array_foreach (json_object_get(summary, "transfers"), index, link) {
        double bytes = yoke_number_at(link, "bytes");
        double seconds = yoke_number_at(link, "seconds");
        json_t *cells = json_pack(
            "[o, o]", json_sprintf("%s to %s", yoke_text_at(link, "from"), yoke_text_at(link, "to")),
            yoke_size_text(bytes));
        if (seconds > 0) {
            json_array_append_new(cells, time_text(seconds));
            json_array_append_new(cells, json_sprintf("%.2f GB/s", bytes / seconds / 1e9));
        }
        yoke_table_add(table, cells);
    }
    return table;
}

/* `under_way` may be NULL. */
static void add_time(json_t *table, const char *label, double held, double total, const json_t *under_way) {
    yoke_table_add(table, json_pack("[s, o, o, o]", label, time_text(held), percent_text(held, total),
                                    under_way ? time_text(json_number_value(under_way)) : json_string("")));
}

static json_t *table_of_time(const json_t *summary, double run_seconds) {
    static const char *const rows[][2] = {{"start_up", "start-up"},        {"compiling", "compiling"},
                                          {"host", "Yoke's host time"},    {"transfers", "transfers"},
                                          {"kernels", "kernels"},          {"idle", "idle waiting"},
                                          {"program", "the program's own"}};
    json_t *table =
        yoke_table_create("lrrr", (const char *[]){"time", "held the program", "share", "under way"});
    const json_t *time = json_object_get(summary, "time");
    const json_t *under_way = json_object_get(time, "under_way_seconds");
    double counted = yoke_number_at(time, "seconds");
    if (counted <= 0)
        return table;
    /* Several processes may have run at once, so their sum is no part of the run's time. */
    double processes = yoke_number_at(summary, "processes");
    double total = processes == 1 && run_seconds > counted ? run_seconds : counted;
    for (size_t i = 0; i < YOKE_COUNT(rows); i++)
        add_time(table, rows[i][1], yoke_number_at(json_object_get(time, "held_seconds"), rows[i][0]), total,
                 json_object_get(under_way, rows[i][0]));
    if (total > counted)
        add_time(table, "before and after OpenCL", total - counted, total, NULL);
    json_t *label = json_sprintf("total of %.0f processes", processes);
    add_time(table, processes > 1 ? json_string_value(label) : "total", total, total, NULL);
    json_decref(label);
    if (yoke_number_at(under_way, "transfers") > 0 && yoke_number_at(under_way, "kernels") > 0)
        yoke_table_add(table, json_pack("[s, s, s, o]", "transfers beside kernels", "", "",
                                        time_text(yoke_number_at(time, "overlap_seconds"))));
    return table;
}

/* Consumes `table`. */
static void add_table(json_t *tables, const char *title, json_t *table) {
    if (!yoke_table_is_empty(table))
        json_object_set(tables, title, table);
    json_decref(table);
}

json_t *yoke_summary_tables(const json_t *summary, double run_seconds, size_t most_kernels) {
    json_t *tables = json_object();
    add_table(tables, "Where the time went", table_of_time(summary, run_seconds));
    json_object_set_new(tables, "Kernels", table_of_kernels(summary, most_kernels));
    add_table(tables, "Launches", table_of_launches(summary, most_kernels));
    add_table(tables, "Transfers", table_of_links(summary));
    return tables;
}

void yoke_summary_print(const json_t *summary, double run_seconds, FILE *file) {
    json_t *tables = yoke_summary_tables(summary, run_seconds, MOST_PRINTED_KERNELS);
    const char *gap = "";
    const char *title = NULL;
    json_t *table = NULL;
    json_object_foreach (tables, title, table) {
        fputs(gap, file);
        yoke_table_print(table, file);
        gap = "\n";
    }
    json_decref(tables);
}
