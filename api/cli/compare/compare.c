/* `yoke compare`: whole runs of a program, with the contenders taking turns so that noise hits them alike. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "api/cli/child.h"
#include "api/cli/commands.h"
#include "api/cli/compare/contenders.h"
#include "api/cli/compare/outputs.h"
#include "api/cli/console.h"
#include "api/cli/flags.h"
#include "api/cli/layer.h"
#include "api/cli/run/summary.h"
#include "api/cli/scratch.h"
#include "api/cli/vendors.h"
#include "core/base/clock.h"
#include "scheduler/machine.h"
#include "scheduler/report/document.h"

enum {
    KEY_JSON = YOKE_FIRST_KEY,
    KEY_ROUNDS,
    KEY_TIMEOUT,
    KEY_PLATFORM,
    KEY_OUTPUTS,
    KEY_TOLERANCE,
    KEY_IGNORE
};
enum { MOST_ROUNDS = 1000, LONGEST_QUOTED_ERROR = 200, MOST_OUTPUTS = 16 };

struct output {
    const char *path;           /* NULL for stdout. */
    struct yoke_bytes expected; /* What the first run gave. */
    bool is_known;
    struct timespec written_at;
};

struct options {
    struct yoke_child child;
    uint64_t rounds;
    json_t *vendors;
    bool as_json;
    struct output outputs[MOST_OUTPUTS];
    unsigned output_count;
    struct yoke_likeness likeness;
    bool have_outputs_differed;
};

static void take_likeness(int key, char *value, struct argp_state *state) {
    struct yoke_likeness *likeness = &((struct options *)state->input)->likeness;
    char *end = value;
    if (key == KEY_TOLERANCE) {
        likeness->tolerance = strtod(value, &end);
        if (end == value || *end || !(likeness->tolerance >= 0 && likeness->tolerance < 1))
            yoke_refuse_flags(state, "--tolerance takes a number from 0 to below 1, such as 1e-5, not '%s'",
                              value);
        return;
    }
    if (likeness->ignores_lines)
        yoke_refuse_flags(state, "--ignore takes one expression; join several with |");
    if (regcomp(&likeness->ignored, value, REG_EXTENDED) != 0)
        yoke_refuse_flags(state, "--ignore takes an extended regular expression, not '%s'", value);
    likeness->ignores_lines = true;
}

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
    case KEY_OUTPUTS:
        if (options->output_count == MOST_OUTPUTS)
            yoke_refuse_flags(state, "it compares at most %d outputs", MOST_OUTPUTS);
        else
            options->outputs[options->output_count++].path = value;
        return 0;
    case KEY_TOLERANCE:
    case KEY_IGNORE: take_likeness(key, value, state); return 0;
    case ARGP_KEY_ARG: options->child.words = yoke_take_program(state); return 0;
    case ARGP_KEY_NO_ARGS: yoke_refuse_flags(state, "it needs a program"); return 0;
    default: return ARGP_ERR_UNKNOWN;
    }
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

static struct timespec written_at(const char *path) {
    struct stat status = {0};
    stat(path, &status);
    return status.st_mtim;
}

/* With those of the first run that succeeded. A contender keeps its first difference. */
static void compare_outputs(struct options *options, json_t *contender) {
    for (struct output *output = options->outputs; output < options->outputs + options->output_count;
         output++) {
        const char *path = output->path ? output->path : options->child.output;
        struct yoke_bytes got = {0};
        json_t *difference = NULL;
        if ((output->path && yoke_ns_of(written_at(path)) == yoke_ns_of(output->written_at)) ||
            !yoke_bytes_append_file(&got, path))
            difference = json_string("the run did not write it");
        else if (output->is_known)
            difference = yoke_first_difference(&options->likeness, yoke_slice_of(&output->expected),
                                               yoke_slice_of(&got));
        else
            yoke_bytes_append(&output->expected, got.data, got.size);
        output->is_known |= !difference;
        options->have_outputs_differed |= difference != NULL;
        json_t *name = yoke_json_text(yoke_slice_of_text(output->path ? output->path : "the output"));
        if (difference && !*yoke_text_at(contender, "output_difference"))
            json_object_set_new(
                contender, "output_difference",
                json_sprintf("%s: %s", json_string_value(name), json_string_value(difference)));
        json_decref(name);
        json_decref(difference);
        yoke_bytes_finish(&got);
    }
}

/* Returns what the layer has counted since the last call: 0 if the program's loader takes no layers. */
static double take_opencl_seconds(void) {
    const char *path = yoke_scratch_path("time");
    uint64_t ns = 0;
    int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (file < 0 || read(file, &ns, sizeof ns) < 0 || pwrite(file, &(uint64_t){0}, sizeof ns, 0) != sizeof ns)
        YOKE_QUIT(EXIT_FAILURE, errno, "cannot write %s", path);
    close(file);
    setenv(YOKE_LAYER_TIME, path, 1);
    return (double)ns / 1e9;
}

static void show(const json_t *contender, const char *program) {
    const char *member = yoke_text_at(contender, "member");
    if (*member) {
        yoke_show_only_yoke(program);
        setenv("YOKE_EXPOSE", member, 1);
    } else {
        yoke_show_only(yoke_text_at(contender, "library"));
    }
    yoke_show_through_layer(*member ? NULL : yoke_text_at(contender, "library"));
}

/* NULL unless the run was not Yoke's after all. */
static json_t *count_launches(json_t *contender) {
    json_t *summary = yoke_summary_collect();
    yoke_summary_forget();
    double launches = 0;
    double split = 0;
    size_t index = 0;
    const json_t *kernel = NULL;
    json_array_foreach (json_object_get(summary, "kernels"), index, kernel) {
        launches += yoke_number_at(kernel, "launches");
        split += yoke_number_at(kernel, "split_launches");
    }
    json_decref(summary);
    json_object_update_new(contender, json_pack("{s:I, s:I}", "launches", (json_int_t)launches,
                                                "split_launches", (json_int_t)split));
    return launches > 0 ? NULL : json_string("it ran no kernel on Yoke");
}

/* The first run fills the caches, and on Yoke shows that the program uses it at all. */
static void run_once(struct options *options, json_t *contender, bool is_first) {
    bool is_watched = is_first && *yoke_text_at(contender, "member");
    show(contender, options->child.words[0]);
    if (is_watched)
        yoke_summary_request();
    for (unsigned i = 0; i < options->output_count; i++)
        if (options->outputs[i].path)
            options->outputs[i].written_at = written_at(options->outputs[i].path);
    struct yoke_ending ending = yoke_child_run(&options->child);
    if (ending.interruption || !ending.has_started)
        yoke_progress_clear();
    if (ending.interruption)
        yoke_end_by(ending.interruption);
    if (!ending.has_started)
        exit(WEXITSTATUS(ending.status));
    double in_opencl = take_opencl_seconds();
    json_t *failure = failure_of(&options->child, &ending);
    json_t *absence = is_watched ? count_launches(contender) : NULL;
    if (failure || absence) {
        json_object_set(contender, "failure", failure ? failure : absence);
        json_decref(failure);
        json_decref(absence);
        return;
    }
    compare_outputs(options, contender);
    if (is_first)
        json_object_set_new(contender, "first_seconds", json_real(ending.seconds));
    else
        json_array_append_new(json_object_get(contender, "seconds"), json_real(ending.seconds));
    if (!is_first && in_opencl > 0)
        json_array_append_new(json_object_get(contender, "opencl_seconds"), json_real(in_opencl));
}

/* Equal shares stand for the user's, which were for other members. */
static void choose_members(const json_t *contender) {
    setenv("YOKE_DEVICES", yoke_text_at(contender, "devices"), 1);
    if (yoke_machine.settings->policy != YOKE_POLICY_SPLIT)
        return;
    struct yoke_bytes policy = {0};
    for (unsigned i = 0; i < (unsigned)yoke_number_at(contender, "gpus"); i++)
        yoke_bytes_print(&policy, "%s", i ? ",1" : "split:1");
    setenv("YOKE_POLICY", policy.data ? policy.data : "", 1);
    yoke_bytes_finish(&policy);
}

static void race(struct options *options, json_t *contenders) {
    size_t index = 0;
    json_t *contender = NULL;
    for (unsigned round = 0; round <= options->rounds; round++)
        json_array_foreach (contenders, index, contender) {
            if (*yoke_text_at(contender, "failure"))
                continue;
            yoke_progress("run %u of %u on %s", round + 1, (unsigned)options->rounds + 1,
                          yoke_text_at(contender, "name"));
            if (*yoke_text_at(contender, "devices"))
                choose_members(contender);
            run_once(options, contender, round == 0);
        }
    yoke_contenders_take_medians(contenders);
}

int yoke_command_compare(int count, char **words) {
    static const struct argp_option flags[] = {
        {"rounds", KEY_ROUNDS, "N", .doc = "timed runs on each, after a first one (default 3)"},
        {"timeout", KEY_TIMEOUT, "SECONDS", .doc = "give up a platform on which a run takes longer"},
        {"platform", KEY_PLATFORM, "LIBRARY", .doc = "also try an OpenCL library that has no .icd file"},
        {"outputs", KEY_OUTPUTS, "FILE", OPTION_ARG_OPTIONAL,
         .doc = "compare what the runs print, or a file that they write"},
        {"tolerance", KEY_TOLERANCE, "PART", .doc = "by how much numbers there may differ, such as 1e-5"},
        {"ignore", KEY_IGNORE, "REGEX", .doc = "lines there that may differ, such as timings"},
        {"json", KEY_JSON, .doc = "write JSON"},
        {0}};
    static const struct argp parser = {
        flags, take_option, "[--] PROGRAM [ARGUMENT...]",
        "Times a program on Yoke's auto device, on each member, on each other installed platform, and on 1, "
        "2, 4... of the GPUs. The program runs many times, with no input, and its output is not shown.",
        .children = yoke_setting_flags};
    static struct options options = {.rounds = 3};
    options.vendors = json_array();
    yoke_parse_flags(&parser, count, words, &options);
    if (!options.output_count && (options.likeness.tolerance > 0 || options.likeness.ignores_lines))
        YOKE_QUIT(YOKE_EXIT_USAGE, 0, "--tolerance and --ignore need --outputs");
    yoke_checked_settings();
    yoke_open_machine();
    static char errors[PATH_MAX];
    static char output[PATH_MAX];
    snprintf(errors, sizeof errors, "%s", yoke_scratch_path("errors"));
    snprintf(output, sizeof output, "%s", yoke_scratch_path("output"));
    options.child.errors = errors;
    options.child.output = options.output_count ? output : NULL;
    take_opencl_seconds();

    json_t *vendors = yoke_vendors_list(options.child.words[0]);
    json_array_extend(vendors, options.vendors);
    json_t *contenders = yoke_contenders_list(vendors);
    json_decref(vendors);
    json_t *scaling = yoke_contenders_for_scaling();
    race(&options, contenders);
    race(&options, scaling);
    bool has_failed = *yoke_text_at(json_array_get(contenders, 0), "failure");
    bool has_verdict = options.have_outputs_differed || options.outputs[0].is_known;
    yoke_present(json_pack("{s:o, s:o, s:o?}", "contenders", contenders, "scaling", scaling, "outputs_agree",
                           has_verdict ? json_boolean(!options.have_outputs_differed) : NULL),
                 options.as_json, yoke_comparison_print);
    return has_failed || options.have_outputs_differed ? EXIT_FAILURE : EXIT_SUCCESS;
}
