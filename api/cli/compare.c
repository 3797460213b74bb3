/* `yoke compare`: whole runs of a program, with the contenders taking turns so that noise hits them alike. */
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "api/cli/child.h"
#include "api/cli/commands.h"
#include "api/cli/console.h"
#include "api/cli/flags.h"
#include "api/cli/run/summary.h"
#include "api/cli/scratch.h"
#include "api/cli/table.h"
#include "api/cli/vendors.h"
#include "scheduler/machine.h"
#include "scheduler/report/document.h"

enum { KEY_JSON = YOKE_FIRST_KEY, KEY_ROUNDS, KEY_TIMEOUT, KEY_PLATFORM };
enum { MOST_ROUNDS = 1000, LONGEST_QUOTED_ERROR = 200 };

struct options {
    struct yoke_child child;
    uint64_t rounds;
    json_t *vendors;
    bool as_json;
};

static error_t take_option(int key, char *value, struct argp_state *state) {
    struct options *options = state->input;
    uint64_t *seconds = &options->child.limit_seconds;
    switch (key) {
    case KEY_JSON: options->as_json = true; return 0;
    case KEY_PLATFORM: json_array_append_new(options->vendors, yoke_vendor_of(value, value)); return 0;
    case KEY_ROUNDS:
        if (!yoke_parse_number(value, &options->rounds) || !options->rounds || options->rounds > MOST_ROUNDS)
            yoke_refuse_flags(state, "--rounds takes a number from 1 to %d, not '%s'", MOST_ROUNDS, value);
        return 0;
    case KEY_TIMEOUT:
        if (!yoke_parse_number(value, seconds) || !*seconds || *seconds > INT32_MAX)
            yoke_refuse_flags(state, "--timeout takes a whole number of seconds from 1, not '%s'", value);
        return 0;
    case ARGP_KEY_ARG: options->child.words = yoke_take_program(state); return 0;
    case ARGP_KEY_NO_ARGS: yoke_refuse_flags(state, "it needs a program"); return 0;
    default: return ARGP_ERR_UNKNOWN;
    }
}

static void enter(json_t *contenders, const char *name, const char *member, const char *library) {
    json_array_append_new(contenders, json_pack("{s:o, s:s?, s:s?, s:n, s:n, s:[], s:n}", "name",
                                                json_sprintf("%s%s", member ? "Yoke " : "", name), "member",
                                                member, "library", library, "first_seconds", "median_seconds",
                                                "seconds", "failure"));
}

static json_t *list_contenders(const json_t *vendors) {
    json_t *contenders = json_array();
    enter(contenders, "auto", "auto", NULL);
    YOKE_FOR_MEMBERS (member, yoke_machine.member_count > 1 ? ~0U : 0)
        enter(contenders, member->name, member->name, NULL);
    size_t index = 0;
    const json_t *vendor = NULL;
    json_array_foreach (vendors, index, vendor)
        if (!json_is_true(json_object_get(vendor, "is_yoke")))
            enter(contenders, yoke_text_at(vendor, "name"), NULL, yoke_text_at(vendor, "library"));
    return contenders;
}

static json_t *last_line_of(const char *path) {
    char tail[LONGEST_QUOTED_ERROR];
    FILE *file = fopen(path, "re");
    size_t size = 0;
    if (file) {
        fseek(file, -(long)sizeof tail, SEEK_END);
        size = fread(tail, 1, sizeof tail, file);
        fclose(file);
    }
    while (size && strchr(" \r\n", tail[size - 1]))
        size--;
    const char *newline = memrchr(tail, '\n', size);
    const char *line = newline ? newline + 1 : tail;
    return yoke_json_text((struct yoke_slice){line, (size_t)(tail + size - line)});
}

static json_t *failure_of(const struct yoke_child *child, const struct yoke_ending *ending) {
    if (ending->is_late)
        return json_sprintf("it was stopped after %llu s", (unsigned long long)child->limit_seconds);
    if (WIFSIGNALED(ending->status))
        return json_sprintf("it was ended by a signal: %s", strsignal(WTERMSIG(ending->status)));
    if (!WEXITSTATUS(ending->status))
        return NULL;
    json_t *line = last_line_of(child->errors);
    json_t *failure = json_sprintf("it exited with status %d%s%s", WEXITSTATUS(ending->status),
                                   json_string_length(line) ? ": " : "", json_string_value(line));
    json_decref(line);
    return failure;
}

/* The first run fills the caches, and on Yoke shows that the program uses it at all. */
static void run_once(const struct yoke_child *child, json_t *contender, bool is_first) {
    const char *member = yoke_text_at(contender, "member");
    bool is_watched = is_first && *member;
    if (*member) {
        yoke_show_only_yoke();
        setenv("YOKE_EXPOSE", member, 1);
    } else {
        yoke_show_only(yoke_text_at(contender, "library"));
    }
    if (is_watched)
        yoke_summary_request();
    struct yoke_ending ending = yoke_child_run(child);
    if (ending.interruption || !ending.has_started)
        yoke_progress_clear();
    if (ending.interruption)
        yoke_end_by(ending.interruption);
    if (!ending.has_started)
        exit(WEXITSTATUS(ending.status));
    json_t *failure = failure_of(child, &ending);
    if (is_watched) {
        json_t *summary = yoke_summary_collect();
        yoke_summary_forget();
        if (!failure && !json_array_size(json_object_get(summary, "kernels")))
            failure = json_string("it ran no kernel on Yoke");
        json_decref(summary);
    }
    if (failure)
        json_object_set_new(contender, "failure", failure);
    else if (is_first)
        json_object_set_new(contender, "first_seconds", json_real(ending.seconds));
    else
        json_array_append_new(json_object_get(contender, "seconds"), json_real(ending.seconds));
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Returns their number. */
static size_t sort_times(const json_t *contender, double out_times[MOST_ROUNDS]) {
    const json_t *seconds = json_object_get(contender, "seconds");
    size_t count = *yoke_text_at(contender, "failure") ? 0 : json_array_size(seconds);
    for (size_t i = 0; i < count; i++)
        out_times[i] = json_number_value(json_array_get(seconds, i));
    qsort(out_times, count, sizeof *out_times, ascending);
    return count;
}

static void print(json_t *comparison) {
    const json_t *contenders = json_object_get(comparison, "contenders");
    double of_auto = yoke_number_at(json_array_get(contenders, 0), "median_seconds");
    json_t *table = yoke_table_create("lrrrrr", (const char *[]){"platform", "first run", "median", "fastest",
                                                                 "slowest", "time over auto's"});
    size_t index = 0;
    const json_t *contender = NULL;
    json_array_foreach (contenders, index, contender) {
        double times[MOST_ROUNDS];
        size_t count = sort_times(contender, times);
        if (!count) {
            yoke_table_add(table, json_pack("[s]", yoke_text_at(contender, "name")));
            yoke_table_note(table, json_string(yoke_text_at(contender, "failure")), false);
            continue;
        }
        double median = yoke_number_at(contender, "median_seconds");
        yoke_table_add(table,
                       json_pack("[s, o, o, o, o, o]", yoke_text_at(contender, "name"),
                                 yoke_seconds_text(yoke_number_at(contender, "first_seconds")),
                                 yoke_seconds_text(median), yoke_seconds_text(times[0]),
                                 yoke_seconds_text(times[count - 1]),
                                 of_auto > 0 ? json_sprintf("%.2f", median / of_auto) : json_string("")));
    }
    yoke_table_print(table, stdout);
    json_decref(table);
}

static void race(const struct options *options, json_t *contenders) {
    size_t index = 0;
    json_t *contender = NULL;
    for (unsigned round = 0; round <= options->rounds; round++)
        json_array_foreach (contenders, index, contender) {
            if (*yoke_text_at(contender, "failure"))
                continue;
            yoke_progress("run %u of %u on %s", round + 1, (unsigned)options->rounds + 1,
                          yoke_text_at(contender, "name"));
            run_once(&options->child, contender, round == 0);
        }
    json_array_foreach (contenders, index, contender) {
        double times[MOST_ROUNDS];
        size_t count = sort_times(contender, times);
        if (count)
            json_object_set_new(contender, "median_seconds",
                                json_real((times[(count - 1) / 2] + times[count / 2]) / 2));
    }
}

int yoke_command_compare(int count, char **words) {
    static const struct argp_option flags[] = {
        {"rounds", KEY_ROUNDS, "N", .doc = "timed runs on each, after a first one (default 3)"},
        {"timeout", KEY_TIMEOUT, "SECONDS", .doc = "give up a platform on which a run takes longer"},
        {"platform", KEY_PLATFORM, "LIBRARY", .doc = "also try an OpenCL library that has no .icd file"},
        {"json", KEY_JSON, .doc = "write JSON"},
        {0}};
    static const struct argp parser = {flags, take_option, "[--] PROGRAM [ARGUMENT...]",
                                       "Times a program on Yoke's auto device, on each member and on each "
                                       "other installed platform. The program "
                                       "runs many times, with no input, and its output is dropped.",
                                       .children = yoke_setting_flags};
    static struct options options = {.rounds = 3};
    options.vendors = yoke_vendors_list();
    yoke_parse_flags(&parser, count, words, &options);
    yoke_checked_settings();
    yoke_open_machine();
    static char errors[PATH_MAX];
    snprintf(errors, sizeof errors, "%s", yoke_scratch_path("errors"));
    options.child.errors = errors;

    json_t *contenders = list_contenders(options.vendors);
    race(&options, contenders);
    bool has_failed = *yoke_text_at(json_array_get(contenders, 0), "failure");
    yoke_present(json_pack("{s:o}", "contenders", contenders), options.as_json, print);
    return has_failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
