#include "api/cli/flags.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

#include "api/cli/commands.h"
#include "api/cli/console.h"
#include "core/base/arithmetic.h"
#include "core/platform.h"

enum { FIRST_SETTING_KEY = 256 };

static const struct argp_option flags[] = {
    {"devices", FIRST_SETTING_KEY, "LIST", .doc = "the members, such as cpu:threads=4,cuda"},
    {"expose", FIRST_SETTING_KEY + 1, "WHICH", .doc = "auto, all, cpu, gpu, or a member's name"},
    {"device-type", FIRST_SETTING_KEY + 2, "TYPE", .doc = "what the auto device says it is: auto, gpu, cpu"},
    {"policy", FIRST_SETTING_KEY + 3, "POLICY", .doc = "adaptive, single, split:SHARE,..., random:SEED"},
    {"math", FIRST_SETTING_KEY + 4, "KIND", .doc = "fast, exact"},
    {"specialise", FIRST_SETTING_KEY + 5, "WHEN", .doc = "background, always, off"},
    {"cache", FIRST_SETTING_KEY + 6, "FOLDER", .doc = "where compiled code is kept, or off"},
    {"cache-limit", FIRST_SETTING_KEY + 7, "SIZE", .doc = "such as 500m or 2g"},
    {"build-seconds", FIRST_SETTING_KEY + 8, "N", .doc = "how long one step of a build may take"},
    {"module-path", FIRST_SETTING_KEY + 9, "FOLDERS", .doc = "where to look for device modules"},
    {"report", FIRST_SETTING_KEY + 10, "FILE", .doc = "have the program write a JSON report"},
    {"trace", FIRST_SETTING_KEY + 11, "FILE", .doc = "have the program write a trace for Perfetto"},
    {"log", FIRST_SETTING_KEY + 12, "LEVEL", .doc = "off, error, warn, info, debug"},
    {"hints", FIRST_SETTING_KEY + 13, "WHETHER",
     .doc = "off, on: tell a program that wanted a GPU what to set"},
    {"sequences", FIRST_SETTING_KEY + 14, "WHEN",
     .doc = "on, always, off: fuse, replay and tile runs of launches"},
    {"check", FIRST_SETTING_KEY + 15, "WHICH", OPTION_ARG_OPTIONAL,
     .doc = "the accesses whose bounds are checked: all, which the flag alone means; proven; off"},
    {0}};

/* NOLINTNEXTLINE(readability-non-const-parameter): argp's signature. */
static error_t take_setting(int key, char *value, struct argp_state *state) {
    (void)state;
    if (key < FIRST_SETTING_KEY || key >= FIRST_SETTING_KEY + (int)YOKE_COUNT(flags) - 1)
        return ARGP_ERR_UNKNOWN;
    char name[YOKE_WORD_SIZE];
    snprintf(name, sizeof name, "YOKE_%s", flags[key - FIRST_SETTING_KEY].name);
    for (char *letter = name; *letter; letter++)
        *letter = (char)(*letter == '-' ? '_' : toupper(*letter));
    return setenv(name, value ? value : "all", 1) == 0 ? 0 : errno;
}

const struct argp_child yoke_setting_flags[] = {
    {&(const struct argp){flags, .parser = take_setting},
     .header = "Settings, which override the YOKE_ variables of the same names:", .group = 1},
    {0}};

char **yoke_take_program(struct argp_state *state) {
    char **program = state->argv + state->next - 1;
    state->next = state->argc;
    return program;
}

void yoke_refuse_flags(const struct argp_state *state, const char *format, ...) {
    char text[2 * PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    yoke_say(stderr, YOKE_PLAIN, "%s: %s\n", state->name, text);
    argp_state_help(state, stderr, ARGP_HELP_STD_ERR);
}

void yoke_parse_flags(const struct argp *parser, int count, char **words, void *options) {
    error_t failure = argp_parse(parser, count, words, ARGP_IN_ORDER, NULL, options);
    if (failure)
        YOKE_QUIT(EXIT_FAILURE, failure, "cannot read the command line");
}

const struct yoke_settings *yoke_checked_settings(void) {
    static struct yoke_settings settings;
    char complaint[YOKE_COMPLAINT_SIZE];
    if (!yoke_settings_read(&settings, complaint))
        YOKE_QUIT(YOKE_EXIT_USAGE, 0, "%s", complaint);
    return &settings;
}

void yoke_open_machine(void) {
    static const char *const outputs[] = {"YOKE_REPORT", "YOKE_TRACE", "YOKE_RUN_REPORT", "YOKE_RUN_TRACE",
                                          "YOKE_RUN_KERNELS"};
    for (size_t i = 0; i < YOKE_COUNT(outputs); i++)
        unsetenv(outputs[i]);
    if (!yoke_platform_started()->device_count)
        YOKE_QUIT(EXIT_FAILURE, 0, "there is no device");
}
