#include "core/base/settings.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "core/base/arithmetic.h"

static bool parse_digits(const char *text, uint64_t *out_number, char **out_rest) {
    errno = 0;
    *out_number = strtoull(text, out_rest, 10);
    return isdigit((unsigned char)text[0]) && errno == 0;
}

bool yoke_parse_number(const char *text, uint64_t *out_number) {
    char *rest = NULL;
    return parse_digits(text, out_number, &rest) && !*rest;
}

bool yoke_parse_size(const char *text, uint64_t *out_bytes) {
    static const char units[] = "kmgt";
    char *rest = NULL;
    if (!parse_digits(text, out_bytes, &rest))
        return false;
    if (!*rest)
        return true;
    const char *unit = strchr(units, *rest);
    if (!unit || (rest[1] && strcmp(rest + 1, "b") != 0 && strcmp(rest + 1, "ib") != 0))
        return false;
    return !__builtin_mul_overflow(*out_bytes, UINT64_C(1) << 10 * (unit - units + 1), out_bytes);
}

uint64_t yoke_job_rank(void) {
    static const char *const names[] = {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID"};
    for (size_t i = 0; i < YOKE_COUNT(names); i++) {
        const char *text = getenv(names[i]);
        uint64_t rank = 0;
        if (text && yoke_parse_number(text, &rank))
            return rank;
    }
    return 0;
}

/* The place of `word` in `choices`, a list such as "auto, all"; -1 if it is not there. */
static int choose(const char *word, const char *choices) {
    for (int index = 0; *choices; index++) {
        size_t length = strcspn(choices, ",");
        if (strlen(word) == length && strncmp(word, choices, length) == 0)
            return index;
        choices += length + strspn(choices + length, ", ");
    }
    return -1;
}

static bool copy_word(char out_word[YOKE_WORD_SIZE], const char *text) {
    static const char letters[] = "abcdefghijklmnopqrstuvwxyz0123456789_-.";
    return text && *text && !text[strspn(text, letters)] &&
           snprintf(out_word, YOKE_WORD_SIZE, "%s", text) < YOKE_WORD_SIZE;
}

static bool parse_device(struct yoke_device_request *request, char *text) {
    if (!copy_word(request->module, strsep(&text, ":")))
        return false;
    while (text) {
        if (request->option_count == YOKE_MAX_DEVICE_OPTIONS)
            return false;
        struct yoke_device_option *option = &request->options[request->option_count++];
        char *pair = strsep(&text, ":");
        if (!copy_word(option->key, strsep(&pair, "=")) || !copy_word(option->value, pair))
            return false;
    }
    return true;
}

static bool parse_devices(struct yoke_settings *settings, char *text) {
    for (; text; settings->device_count++)
        if (settings->device_count == YOKE_MAX_MEMBERS ||
            !parse_device(&settings->devices[settings->device_count], strsep(&text, ",")))
            return false;
    return true;
}

static bool parse_shares(struct yoke_settings *settings, char *text) {
    uint64_t total = 0;
    while (text) {
        uint64_t share = 0;
        if (settings->share_count == YOKE_MAX_MEMBERS || !yoke_parse_number(strsep(&text, ","), &share) ||
            share > UINT32_MAX)
            return false;
        settings->shares[settings->share_count++] = share;
        total += share;
    }
    return total > 0;
}

static bool parse_policy(struct yoke_settings *settings, char *text) {
    int policy = choose(strsep(&text, ":"), "adaptive, single, split, random");
    if (policy < 0)
        return false;
    settings->policy = policy;
    if (policy == YOKE_POLICY_SPLIT)
        return parse_shares(settings, text);
    if (policy == YOKE_POLICY_RANDOM && text)
        return yoke_parse_number(text, &settings->seed);
    return !text;
}

/* Made absolute now, because the program may change folder before the path is used. */
static bool parse_path(char out_path[PATH_MAX], const char *text) {
    char folder[PATH_MAX] = "";
    out_path[0] = '\0';
    if (strcasecmp(text, "off") == 0)
        return true;
    if (text[0] != '/' && !getcwd(folder, sizeof folder))
        return false;
    return snprintf(out_path, PATH_MAX, "%s%s%s", folder, folder[0] ? "/" : "", text) < PATH_MAX;
}

/* A member's name ends in a number. */
static bool parse_expose(struct yoke_settings *settings, char *text) {
    int choice = choose(text, "auto, all, cpu, gpu");
    settings->expose = choice < 0 ? YOKE_EXPOSE_MEMBER : (enum yoke_expose)choice;
    return choice >= 0 ||
           (isdigit((unsigned char)text[strlen(text) - 1]) && copy_word(settings->exposed_member, text));
}

static bool parse_cache_limit(struct yoke_settings *settings, char *text) {
    return yoke_parse_size(text, &settings->cache_limit) && settings->cache_limit;
}

static bool parse_build_seconds(struct yoke_settings *settings, char *text) {
    return yoke_parse_number(text, &settings->build_seconds) && settings->build_seconds &&
           settings->build_seconds <= INT32_MAX;
}

static bool parse_module_path(struct yoke_settings *settings, char *text) { /* NOLINT: the table's type. */
    return snprintf(settings->module_path, PATH_MAX, "%s", text) < PATH_MAX;
}

static void default_cache(char out_path[PATH_MAX]) {
    const char *caches = getenv("XDG_CACHE_HOME");
    const char *home = getenv("HOME");
    if (caches && caches[0] == '/')
        snprintf(out_path, PATH_MAX, "%s/yoke", caches);
    else if (home && home[0] == '/')
        snprintf(out_path, PATH_MAX, "%s/.cache/yoke", home);
}

/* A setting has a parser; or is a path, which goes to `field`; or is one of `choices`, whose place goes into
 * the enumeration there. */
static const struct setting {
    const char *name, *choices;
    size_t field;
    bool (*parse)(struct yoke_settings *settings, char *text);
    bool is_path;
} table[] = {
    {"YOKE_LOG", "off, error, warn, info, debug", .field = offsetof(struct yoke_settings, log)},
    {"YOKE_EXPOSE", "auto, all, cpu, gpu, the name of a member", .parse = parse_expose},
    {"YOKE_DEVICE_TYPE", "auto, gpu, cpu", .field = offsetof(struct yoke_settings, auto_type)},
    {"YOKE_MATH", "fast, exact", .field = offsetof(struct yoke_settings, math)},
    {"YOKE_SPECIALISE", "background, always, off", .field = offsetof(struct yoke_settings, specialise)},
    {"YOKE_DEVICES", "a comma-separated list of up to 32 module[:key=value]..., such as cpu:threads=4,cuda",
     .parse = parse_devices},
    {"YOKE_POLICY", "adaptive, single, split:SHARE,SHARE..., random:SEED", .parse = parse_policy},
    {"YOKE_CACHE", "a folder, off", .field = offsetof(struct yoke_settings, cache), .is_path = true},
    {"YOKE_CACHE_LIMIT", "a size, such as 500m or 2g", .parse = parse_cache_limit},
    {"YOKE_BUILD_SECONDS", "a whole number from 1", .parse = parse_build_seconds},
    {"YOKE_MODULE_PATH", "folders, separated by colons", .parse = parse_module_path, .is_path = true},
    {"YOKE_REPORT", "a file, off", .field = offsetof(struct yoke_settings, reports[0]), .is_path = true},
    {"YOKE_TRACE", "a file, off", .field = offsetof(struct yoke_settings, traces[0]), .is_path = true},
    {"YOKE_RUN_REPORT", "a file, off", .field = offsetof(struct yoke_settings, reports[1]), .is_path = true},
    {"YOKE_RUN_TRACE", "a file, off", .field = offsetof(struct yoke_settings, traces[1]), .is_path = true},
};

/* Spaces and letter case mean nothing outside paths. Not tolower: the program's locale may be Turkish. */
static void normalise(char *text) {
    char *kept = text;
    for (; *text; text++)
        if (!strchr(" \t\r\n", *text))
            *kept++ = (char)(*text >= 'A' && *text <= 'Z' ? *text - 'A' + 'a' : *text);
    *kept = '\0';
}

static bool apply(struct yoke_settings *settings, const struct setting *setting, const char *value) {
    char text[PATH_MAX];
    if (snprintf(text, sizeof text, "%s", value) >= (int)sizeof text)
        return false;
    if (!setting->is_path)
        normalise(text);
    if (!text[0])
        return true;
    if (setting->parse)
        return setting->parse(settings, text);
    if (setting->is_path)
        return parse_path((char *)settings + setting->field, text);
    int choice = choose(text, setting->choices);
    if (choice >= 0)
        memcpy((char *)settings + setting->field, &choice, sizeof choice);
    return choice >= 0;
}

bool yoke_settings_read(struct yoke_settings *out_settings, char out_complaint[YOKE_COMPLAINT_SIZE]) {
    *out_settings =
        (struct yoke_settings){.log = YOKE_LOG_ERROR, .cache_limit = YOKE_GIB, .build_seconds = 600};
    default_cache(out_settings->cache);
    for (size_t i = 0; i < YOKE_COUNT(table); i++) {
        const char *value = getenv(table[i].name);
        if (value && !apply(out_settings, &table[i], value)) {
            snprintf(out_complaint, YOKE_COMPLAINT_SIZE, "%s=%.200s is not valid; the choices are: %s",
                     table[i].name, value, table[i].choices);
            return false;
        }
    }
    return true;
}
