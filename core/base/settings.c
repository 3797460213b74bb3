#include "core/base/settings.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/base/arithmetic.h"
#include "core/base/bytes.h"

static bool parse_digits(const char *text, uint64_t *out_number, char **out_rest) {
    errno = 0;
    *out_number = strtoull(text, out_rest, 10);
    return isdigit((unsigned char)text[0]) && errno == 0;
}

bool yoke_parse_number(const char *text, uint64_t *out_number) {
    char *rest = NULL;
    return parse_digits(text, out_number, &rest) && !*rest;
}

/* Takes a number such as 1.5 off `text`, and multiplies it by the unit that `unit_of` finds for the rest. Not
 * strtod, which follows the program's locale. */
static bool parse_amount(const char *text, uint64_t (*unit_of)(const char *name), uint64_t *out_amount) {
    char *rest = NULL;
    if (!parse_digits(text, out_amount, &rest) && text[0] != '.')
        return false;
    double fraction = 0;
    double weight = 1;
    if (rest[0] == '.' && isdigit((unsigned char)rest[1]))
        while (isdigit((unsigned char)*++rest))
            fraction += (*rest - '0') * (weight /= 10);
    uint64_t unit = unit_of(rest);
    return unit && !__builtin_mul_overflow(*out_amount, unit, out_amount) &&
           !__builtin_add_overflow(*out_amount, (uint64_t)(fraction * (double)unit + 0.5), out_amount);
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

static uint64_t bytes_in(const char *unit) {
    int choice = choose(unit, "k, kb, kib, m, mb, mib, g, gb, gib, t, tb, tib");
    return choice < 0 ? !unit[0] || strcmp(unit, "b") == 0 : UINT64_C(1) << 10 * (choice / 3 + 1);
}

static uint64_t seconds_in(const char *unit) {
    static const uint64_t seconds[] = {0, 1, 60, 60, 3600};
    return unit[0] ? seconds[choose(unit, "s, m, min, h") + 1] : 1;
}

bool yoke_parse_size(const char *text, uint64_t *out_bytes) {
    return parse_amount(text, bytes_in, out_bytes);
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

/* Made absolute now, because the program may change folder before the path is used. A shell leaves a ~ that
 * is quoted or follows --flag=, and a job file may leave a $NAME. */
static bool append_path(struct yoke_bytes *path, const char *text) {
    char folder[PATH_MAX] = "";
    const char *home = getenv("HOME");
    if (text[0] == '~' && (!text[1] || text[1] == '/') && home && home[0] == '/')
        yoke_bytes_print(path, "%s%s", home, text + 1);
    else if (text[0] == '/' || (text[0] != '~' && text[0] != '$' && getcwd(folder, sizeof folder)))
        yoke_bytes_print(path, "%s%s%s", folder, folder[0] ? "/" : "", text);
    else
        return false;
    return !path->failed && path->size < PATH_MAX;
}

/* Several, if there is a `separator`. */
static bool parse_paths(char out_paths[PATH_MAX], char *text, const char *separator) {
    struct yoke_bytes paths = {0};
    bool is_valid = true;
    for (const char *path; is_valid && (path = strsep(&text, separator));) {
        yoke_bytes_print(&paths, "%s", paths.size ? separator : "");
        is_valid = !path[0] || append_path(&paths, path);
    }
    snprintf(out_paths, PATH_MAX, "%s", is_valid && paths.data ? paths.data : "");
    yoke_bytes_finish(&paths);
    return is_valid;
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
    return parse_amount(text, seconds_in, &settings->build_seconds) && settings->build_seconds &&
           settings->build_seconds <= INT32_MAX;
}

static bool parse_module_path(struct yoke_settings *settings, char *text) {
    return parse_paths(settings->module_path, text, ":");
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
    {"YOKE_HINTS", "off, on", .field = offsetof(struct yoke_settings, hints)},
    {"YOKE_MATH", "fast, exact", .field = offsetof(struct yoke_settings, math)},
    {"YOKE_SPECIALISE", "background, always, off", .field = offsetof(struct yoke_settings, specialise)},
    {"YOKE_SEQUENCES", "on, always, off", .field = offsetof(struct yoke_settings, sequences)},
    {"YOKE_CHECK", "proven, all, off", .field = offsetof(struct yoke_settings, check)},
    {"YOKE_DEVICES", "a comma-separated list of up to 32 module[:key=value]..., such as cpu:threads=4,cuda",
     .parse = parse_devices},
    {"YOKE_POLICY", "adaptive, single, split:SHARE,SHARE..., random:SEED", .parse = parse_policy},
    {"YOKE_CACHE", "a folder, off", .field = offsetof(struct yoke_settings, cache), .is_path = true},
    {"YOKE_CACHE_LIMIT", "a size, such as 500m or 2g", .parse = parse_cache_limit},
    {"YOKE_BUILD_SECONDS", "a time from 1, such as 90, 90s or 10m", .parse = parse_build_seconds},
    {"YOKE_MODULE_PATH", "folders, separated by colons", .parse = parse_module_path, .is_path = true},
    {"YOKE_REPORT", "a file, off", .field = offsetof(struct yoke_settings, reports[0]), .is_path = true},
    {"YOKE_TRACE", "a file, off", .field = offsetof(struct yoke_settings, traces[0]), .is_path = true},
    {"YOKE_RUN_REPORT", "a file, off", .field = offsetof(struct yoke_settings, reports[1]), .is_path = true},
    {"YOKE_RUN_TRACE", "a file, off", .field = offsetof(struct yoke_settings, traces[1]), .is_path = true},
    {"YOKE_RUN_KERNELS", "a file, off", .field = offsetof(struct yoke_settings, journal), .is_path = true},
};

/* Spaces and letter case mean nothing outside paths. Not tolower: the program's locale may be Turkish. */
static void normalise(char *text) {
    char *kept = text;
    for (; *text; text++)
        if (!strchr(" \t\r\n", *text))
            *kept++ = (char)(*text >= 'A' && *text <= 'Z' ? *text - 'A' + 'a' : *text);
    *kept = '\0';
}

/* Takes off the spaces and the pair of quotes that a file of variables may leave around a value. */
static char *strip(char *text) {
    text += strspn(text, " \t\r\n");
    char *end = text + strlen(text);
    while (end > text && strchr(" \t\r\n", end[-1]))
        *--end = '\0';
    if (end - text < 2 || !strchr("\"'", text[0]) || end[-1] != text[0])
        return text;
    end[-1] = '\0';
    return text + 1;
}

static bool apply(struct yoke_settings *settings, const struct setting *setting, const char *value) {
    char whole[PATH_MAX];
    char word[PATH_MAX];
    if (snprintf(whole, sizeof whole, "%s", value) >= (int)sizeof whole)
        return false;
    char *text = strip(whole);
    snprintf(word, sizeof word, "%s", text);
    normalise(word);
    char *field = (char *)settings + setting->field;
    bool is_off = choose(word, "off, 0, no, none, false") >= 0;
    if (!word[0])
        return true;
    if (setting->parse)
        return setting->parse(settings, setting->is_path ? text : word);
    if (setting->is_path && choose(word, "on, 1, yes, true") >= 0)
        return field[0]; /* If there is a default. */
    if (setting->is_path)
        return parse_paths(field, is_off ? NULL : text, "");
    int choice = choose(is_off ? "off" : strcmp(word, "warning") == 0 ? "warn" : word, setting->choices);
    if (choice >= 0)
        memcpy(field, &choice, sizeof choice);
    return choice >= 0;
}

/* Levenshtein's. */
static size_t edit_distance(struct yoke_slice name, const char *other) {
    size_t row[YOKE_WORD_SIZE];
    size_t length = strlen(other);
    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (size_t i = 0; i < name.size; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            size_t replaced = diagonal + (name.data[i] != other[j - 1]);
            diagonal = row[j];
            row[j] = yoke_min(replaced, yoke_min(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
}

void yoke_settings_check_names(void) {
    for (char **entry = environ; entry && *entry; entry++) {
        if (strncmp(*entry, "YOKE_", strlen("YOKE_")) != 0)
            continue;
        struct yoke_slice name = {*entry, yoke_min(strcspn(*entry, "="), 2UL * YOKE_WORD_SIZE)};
        const struct setting *nearest = table;
        for (const struct setting *setting = table; setting < table + YOKE_COUNT(table); setting++)
            if (edit_distance(name, setting->name) < edit_distance(name, nearest->name))
                nearest = setting;
        size_t distance = edit_distance(name, nearest->name);
        /* Sites name their installations YOKE_ROOT and the like, so only a near miss is surely a mistake. */
        if (distance)
            yoke_log(distance <= name.size / 4 ? YOKE_LOG_ERROR : YOKE_LOG_WARN,
                     "%.*s is not a setting, and is ignored; the nearest is %s", (int)name.size, name.data,
                     nearest->name);
    }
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
