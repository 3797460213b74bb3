/* `yoke cache`. */
#include "compiler/cache.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "api/cli/commands.h"
#include "api/cli/console.h"
#include "api/cli/flags.h"
#include "scheduler/report/document.h"

struct options {
    bool as_json, clears;
};

static error_t take_option(int key, char *value, struct argp_state *state) {
    struct options *options = state->input;
    if (key == YOKE_FIRST_KEY)
        options->as_json = true;
    else if (key != ARGP_KEY_ARG || state->arg_num)
        return ARGP_ERR_UNKNOWN;
    else if (strcmp(value, "clear") == 0)
        options->clears = true;
    else if (strcmp(value, "show") != 0)
        yoke_refuse_flags(state, "'%s' is neither show nor clear", value);
    return 0;
}

static void print_amount(const char *label, json_t *document, const char *count_key, const char *size_key) {
    json_t *size = yoke_size_text(yoke_number_at(document, size_key));
    printf("%-8s %.0f, of %s\n", label, yoke_number_at(document, count_key), json_string_value(size));
    json_decref(size);
}

static void print(json_t *document) {
    if (!*yoke_text_at(document, "folder")) {
        puts("The cache is off.");
        return;
    }
    json_t *limit = yoke_size_text(yoke_number_at(document, "limit_bytes"));
    yoke_say(stdout, YOKE_PLAIN, "folder:  %s\n", yoke_text_at(document, "folder"));
    printf("limit:   %s\n", json_string_value(limit));
    json_decref(limit);
    print_amount("entries:", document, "entries", "bytes");
    if (yoke_number_at(document, "removed_entries") > 0)
        print_amount("removed:", document, "removed_entries", "removed_bytes");
}

int yoke_command_cache(int count, char **words) {
    static const struct argp_option flags[] = {{"json", YOKE_FIRST_KEY, .doc = "write JSON"}, {0}};
    static const struct argp parser = {
        flags, take_option, "[show|clear]",
        "Shows or clears the cache of compiled code and learned costs. Other files "
        "in its folder are left alone.",
        .children = yoke_setting_flags};
    struct options options = {0};
    yoke_parse_flags(&parser, count, words, &options);
    const struct yoke_settings *settings = yoke_checked_settings();
    const char *folder = settings->cache;
    yoke_cache_init(folder, settings->cache_limit);
    struct yoke_cache_census census = {0};
    int reason = *folder ? yoke_cache_trim(options.clears ? 0 : UINT64_MAX, &census) : 0;
    if (reason && reason != ENOENT)
        YOKE_QUIT(EXIT_FAILURE, reason, "cannot %s the cache %s", options.clears ? "clear" : "read", folder);
    yoke_present(json_pack("{s:o?, s:I, s:I, s:I, s:I, s:I}", "folder",
                           *folder ? yoke_json_text(yoke_slice_of_text(folder)) : NULL, "limit_bytes",
                           (json_int_t)settings->cache_limit, "entries", (json_int_t)census.kept.count,
                           "bytes", (json_int_t)census.kept.size, "removed_entries",
                           (json_int_t)census.removed.count, "removed_bytes",
                           (json_int_t)census.removed.size),
                 options.as_json, print);
    return EXIT_SUCCESS;
}
