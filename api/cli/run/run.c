/* `yoke run`: becomes the program or, if it is to say afterwards what Yoke did, waits for it. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "api/cli/child.h"
#include "api/cli/commands.h"
#include "api/cli/console.h"
#include "api/cli/flags.h"
#include "api/cli/run/kernels.h"
#include "api/cli/run/page.h"
#include "api/cli/run/summary.h"
#include "api/cli/vendors.h"
#include "core/base/file.h"
#include "scheduler/report/document.h"

enum { KEY_SUMMARY = YOKE_FIRST_KEY, KEY_HTML, KEY_EXPLAIN, KEY_SOURCES };

struct options {
    char **program;
    bool wants_summary, wants_explanation, checks;
    const char *sources;    /* A folder, or NULL. */
    struct yoke_bytes page; /* Its path. */
};

static error_t take_option(int key, char *value, struct argp_state *state) {
    struct options *options = state->input;
    switch (key) {
    case KEY_SUMMARY: options->wants_summary = true; return 0;
    case KEY_EXPLAIN: options->wants_explanation = true; return 0;
    case KEY_SOURCES: options->sources = value; return 0;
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

static bool is_writable_folder(const char *path) {
    int folder = open(path, O_DIRECTORY | O_CLOEXEC);
    return folder >= 0 && close(folder) == 0 && access(path, W_OK) == 0;
}

static void print_summary(const json_t *summary, double seconds) {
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

static bool write_page(const struct options *options, double seconds, const json_t *summary) {
    yoke_progress("writing the page");
    bool is_written = yoke_page_write(options->page.data, options->program, seconds, summary);
    int reason = errno;
    yoke_progress_clear();
    if (!is_written)
        yoke_complain(reason, "cannot write the page %s", options->page.data);
    return is_written;
}

static void print_explanations(const json_t *kernels) {
    size_t index = 0;
    const json_t *kernel = NULL;
    json_array_foreach (kernels, index, kernel) {
        fputc('\n', stderr);
        yoke_say(stderr, YOKE_BOLD, "%s\n", yoke_text_at(kernel, "name"));
        yoke_run_kernel_print(kernel, stderr);
    }
    fflush(stderr);
}

/* Each process has told of its own as it went. */
static bool is_within_bounds(const json_t *summary) {
    size_t count = 0;
    size_t index = 0;
    const json_t *kernel = NULL;
    json_array_foreach (json_object_get(summary, "kernels"), index, kernel)
        count += json_array_size(json_object_get(kernel, "out_of_bounds"));
    if (count)
        yoke_complain(0, "%zu access%s out of bounds", count, count > 1 ? "es were" : " was");
    return !count;
}

/* False if a file was lost, or a check has failed. */
static bool tell(const struct options *options, const struct yoke_ending *ending, json_t *summary) {
    /* To stderr, so that the program's output stays its own; buffered, so that ranks do not mix their lines.
     */
    if (options->wants_summary || options->wants_explanation)
        setvbuf(stderr, NULL, _IOFBF, BUFSIZ);
    if (options->wants_summary)
        print_summary(summary, ending->seconds);
    /* Explaining takes a compile for each kernel, for which a job that is being ended may have no time. */
    bool is_told = !options->page.size || !yoke_file_is_replaceable(options->page.data) ||
                   write_page(options, ending->seconds, summary);
    bool has_page = options->page.size && is_told;
    json_t *kernels = options->wants_explanation || options->sources || has_page
                          ? yoke_run_kernels_collect(
                                summary, options->wants_explanation || (has_page && !ending->interruption),
                                options->sources)
                          : json_array();
    is_told &= kernels != NULL;
    json_object_set_new(summary, "explained", kernels);
    if (options->wants_explanation)
        print_explanations(kernels);
    is_told &= !has_page || write_page(options, ending->seconds, summary);
    return (!options->checks || is_within_bounds(summary)) && is_told;
}

static bool conclude(const struct options *options, const struct yoke_ending *ending) {
    json_t *summary = yoke_summary_collect();
    bool has_report = yoke_number_at(summary, "processes") > 0;
    if (!has_report && WIFSIGNALED(ending->status))
        yoke_complain(0, "there is nothing to show: the program was ended by a signal (%s)",
                      strsignal(WTERMSIG(ending->status)));
    else if (!has_report)
        yoke_complain(0, "there is nothing to show: no process on this node used OpenCL");
    bool is_well = !has_report || tell(options, ending, summary);
    json_decref(summary);
    return is_well;
}

int yoke_command_run(int count, char **words) {
    static const struct argp_option flags[] = {
        {"summary", KEY_SUMMARY,
         .doc = "at exit, print where the time went, and tables of kernels and links, to stderr"},
        {"html", KEY_HTML, "FILE", .doc = "write a page with a timeline and those tables"},
        {"explain", KEY_EXPLAIN,
         .doc = "at exit, say what each kernel that ran touches, and what would speed it up"},
        {"save-sources", KEY_SOURCES, "FOLDER", .doc = "save those kernels' sources and build options"},
        {0}};
    static const struct argp parser = {
        flags, take_option, "[--] PROGRAM [ARGUMENT...]",
        "Runs a program with Yoke as its only OpenCL platform. Signals and the exit status are passed on.",
        .children = yoke_setting_flags};
    static struct options options;
    yoke_parse_flags(&parser, count, words, &options);
    options.checks = yoke_checked_settings()->check == YOKE_CHECK_ALL;
    yoke_show_only_yoke(options.program[0]);
    setenv("YOKE_HINTS", "on", 0);
    /* Without it, Intel's packages of DPC++ list only Intel's devices. */
    setenv("SYCL_DEVICE_ALLOWLIST", "BackendName:opencl", 0);
    bool wants_kernels = options.wants_explanation || options.sources || options.page.size;
    if (!options.wants_summary && !wants_kernels && !options.checks)
        yoke_become(options.program);

    if (options.sources && ((mkdir(options.sources, ACCESSPERMS) != 0 && errno != EEXIST) ||
                            !is_writable_folder(options.sources)))
        YOKE_QUIT(YOKE_EXIT_USAGE, errno, "cannot write to the folder %s", options.sources);
    if (wants_kernels)
        yoke_run_kernels_request();
    if (options.page.size) {
        check_writable(options.page.data);
        yoke_page_request();
    }
    yoke_summary_request();
    struct yoke_ending ending =
        yoke_child_run(&(struct yoke_child){.words = options.program,
                                            .meanwhile = options.page.size ? write_page_so_far : NULL,
                                            .context = &options});
    bool is_told = ending.has_started && conclude(&options, &ending);
    if (WIFSIGNALED(ending.status))
        yoke_end_by(WTERMSIG(ending.status));
    return WEXITSTATUS(ending.status) || is_told ? WEXITSTATUS(ending.status) : EXIT_FAILURE;
}
