/* `yoke show`: the tables or the page of `yoke run`, from files that a process has written. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "api/cli/commands.h"
#include "api/cli/console.h"
#include "api/cli/flags.h"
#include "api/cli/run/page.h"
#include "api/cli/run/summary.h"
#include "api/cli/scratch.h"

struct options {
    const char *page, *report, *trace;
};

static error_t take_option(int key, char *value, struct argp_state *state) {
    struct options *options = state->input;
    switch (key) {
    case YOKE_FIRST_KEY: options->page = value; return 0;
    case ARGP_KEY_ARG:
        *(state->arg_num ? &options->trace : &options->report) = value;
        return state->arg_num < 2 ? 0 : ARGP_ERR_UNKNOWN;
    case ARGP_KEY_NO_ARGS: yoke_refuse_flags(state, "it needs a report"); return 0;
    default: return ARGP_ERR_UNKNOWN;
    }
}

/* Puts it where a run would have left it. `list` is the key that tells a report from a trace. */
static void adopt(const char *path, const char *kind, const char *list) {
    char whole[PATH_MAX];
    if (!realpath(path, whole))
        YOKE_QUIT(EXIT_FAILURE, errno, "cannot read %s", path);
    json_error_t error;
    json_t *document = json_load_file(whole, JSON_ALLOW_NUL, &error);
    if (!document)
        YOKE_QUIT(EXIT_FAILURE, 0, "%s is not a %s: line %d: %s", path, kind, error.line, error.text);
    if (yoke_number_at(document, "version") != 1 || !json_is_array(json_object_get(document, list)))
        YOKE_QUIT(EXIT_FAILURE, 0, "%s is not a %s of version 1", path, kind);
    json_decref(document);
    char name[YOKE_WORD_SIZE];
    snprintf(name, sizeof name, "%s-0", kind);
    if (symlink(whole, yoke_scratch_path(name)) != 0)
        YOKE_QUIT(EXIT_FAILURE, errno, "cannot make %s", yoke_scratch_path(name));
}

int yoke_command_show(int count, char **words) {
    static const struct argp_option flags[] = {
        {"html", YOKE_FIRST_KEY, "FILE", .doc = "write a page, whose timeline needs the trace"}, {0}};
    static const struct argp parser = {flags, take_option, "REPORT [TRACE]",
                                       .doc = "Shows what a process did, from its report and its trace."};
    struct options options = {0};
    yoke_parse_flags(&parser, count, words, &options);
    adopt(options.report, "report", "kernels");
    if (options.trace && options.page)
        adopt(options.trace, "trace", "traceEvents");
    json_t *summary = yoke_summary_collect();
    if (!options.page)
        yoke_summary_print(summary, 0, stdout);
    else if (!yoke_page_write(options.page, (char *[]){NULL}, 0, summary))
        YOKE_QUIT(EXIT_FAILURE, errno, "cannot write the page %s", options.page);
    json_decref(summary);
    return EXIT_SUCCESS;
}
