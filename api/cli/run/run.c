/* `yoke run`: becomes the program or, if it is to say afterwards what Yoke did, waits for it. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "api/cli/child.h"
#include "api/cli/commands.h"
#include "api/cli/console.h"
#include "api/cli/flags.h"
#include "api/cli/run/page.h"
#include "api/cli/run/summary.h"
#include "api/cli/vendors.h"
#include "core/base/file.h"
#include "scheduler/report/document.h"

enum { KEY_SUMMARY = YOKE_FIRST_KEY, KEY_HTML };

struct options {
    char **program;
    bool wants_summary;
    struct yoke_bytes page; /* Its path. */
};

static error_t take_option(int key, char *value, struct argp_state *state) {
    struct options *options = state->input;
    switch (key) {
    case KEY_SUMMARY: options->wants_summary = true; return 0;
    case KEY_HTML:
        options->page.size = 0;
        yoke_expand_path(value, &options->page);
        if (!options->page.size)
            yoke_refuse_flags(state, "--html needs a file");
        return 0;
    case ARGP_KEY_ARG: options->program = yoke_take_program(state); return 0;
    case ARGP_KEY_NO_ARGS: yoke_refuse_flags(state, "it needs a program"); return 0;
    default: return ARGP_ERR_UNKNOWN;
    }
}

/* Before the run, which may take hours, and without touching an earlier page. */
static void check_writable(const char *path) {
    int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IWUSR);
    if (file >= 0)
        unlink(path);
    else if (errno == EEXIST)
        file = open(path, O_WRONLY | O_CLOEXEC);
    if (file < 0)
        YOKE_QUIT(YOKE_EXIT_USAGE, errno, "cannot write the page %s", path);
    close(file);
}

/* To stderr, so that the program's output stays its own; buffered, so that ranks do not mix their lines. */
static void print_summary(const json_t *summary, double seconds) {
    setvbuf(stderr, NULL, _IOFBF, BUFSIZ);
    json_t *time = yoke_seconds_text(seconds);
    fprintf(stderr, "\nyoke: the program ran for %s\n", json_string_value(time));
    json_decref(time);
    fputc('\n', stderr);
    yoke_summary_print(summary, seconds, stderr);
    fflush(stderr);
}

/* A job that is killed takes this process with it. */
static void write_page_so_far(void *context, double seconds) {
    const struct options *options = context;
    json_t *summary = yoke_summary_collect();
    if (yoke_number_at(summary, "processes") > 0 && yoke_file_is_replaceable(options->page.data))
        yoke_page_write(options->page.data, options->program, seconds, summary);
    json_decref(summary);
}

/* False if the page was lost. */
static bool tell(const struct options *options, const struct yoke_ending *ending) {
    json_t *summary = yoke_summary_collect();
    bool has_report = yoke_number_at(summary, "processes") > 0;
    if (!has_report && WIFSIGNALED(ending->status))
        yoke_complain(0, "there is nothing to show: the program was ended by a signal (%s)",
                      strsignal(WTERMSIG(ending->status)));
    else if (!has_report)
        yoke_complain(0, "there is nothing to show: no process on this node used OpenCL");
    if (has_report && options->wants_summary)
        print_summary(summary, ending->seconds);
    if (has_report && options->page.size)
        yoke_progress("writing the page");
    bool is_told = !has_report || !options->page.size ||
                   yoke_page_write(options->page.data, options->program, ending->seconds, summary);
    int reason = errno;
    yoke_progress_clear();
    if (!is_told)
        yoke_complain(reason, "cannot write the page %s", options->page.data);
    json_decref(summary);
    return is_told;
}

int yoke_command_run(int count, char **words) {
    static const struct argp_option flags[] = {
        {"summary", KEY_SUMMARY,
         .doc = "at exit, print where the time went, and tables of kernels and links, to stderr"},
        {"html", KEY_HTML, "FILE", .doc = "write a page with a timeline and those tables"},
        {0}};
    static const struct argp parser = {
        flags, take_option, "[--] PROGRAM [ARGUMENT...]",
        "Runs a program with Yoke as its only OpenCL platform. Signals and the exit status are passed on.",
        .children = yoke_setting_flags};
    static struct options options;
    yoke_parse_flags(&parser, count, words, &options);
    yoke_checked_settings();
    yoke_show_only_yoke(options.program[0]);
    setenv("YOKE_HINTS", "on", 0);
    if (!options.wants_summary && !options.page.size)
        yoke_become(options.program);

    if (options.page.size) {
        check_writable(options.page.data);
        yoke_page_request();
    }
    yoke_summary_request();
    struct yoke_ending ending =
        yoke_child_run(&(struct yoke_child){.words = options.program,
                                            .meanwhile = options.page.size ? write_page_so_far : NULL,
                                            .context = &options});
    bool is_told = ending.has_started && tell(&options, &ending);
    if (WIFSIGNALED(ending.status))
        yoke_end_by(WTERMSIG(ending.status));
    return WEXITSTATUS(ending.status) || is_told ? WEXITSTATUS(ending.status) : EXIT_FAILURE;
}
