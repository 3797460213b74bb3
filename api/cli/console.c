#include "api/cli/console.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/base/arithmetic.h"
#include "core/base/log.h"

static bool is_terminal(FILE *file) {
    const char *kind = getenv("TERM");
    return isatty(fileno(file)) && !(kind && strcmp(kind, "dumb") == 0);
}

static bool has_colour(FILE *file) {
    const char *refusal = getenv("NO_COLOR");
    return is_terminal(file) && !(refusal && *refusal);
}

void yoke_say(FILE *file, enum yoke_style style, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = NULL;
    int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (size < 0)
        return;
    bool ends_line = format[0] && format[strlen(format) - 1] == '\n';
    bool is_styled = style != YOKE_PLAIN && has_colour(file);
    if (is_styled)
        fprintf(file, "\033[%dm", style);
    yoke_write_printable(file, text, (size_t)size - ends_line);
    fprintf(file, "%s%s", is_styled ? "\033[0m" : "", ends_line ? "\n" : "");
    free(text);
}

void yoke_complain(int reason, const char *format, ...) {
    char text[2 * PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    size_t length = strlen(text);
    if (reason)
        snprintf(text + length, sizeof text - length, ": %s", strerror(reason));
    fflush(stdout);
    fputs("yoke: ", stderr);
    yoke_write_printable_lines(stderr, text);
}

void yoke_progress_clear(void) {
    if (is_terminal(stderr))
        fputs("\r\033[K", stderr);
}

void yoke_progress(const char *format, ...) {
    if (!is_terminal(stderr))
        return;
    char text[72]; /* A line that wraps cannot be taken back. */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    yoke_progress_clear();
    yoke_write_printable(stderr, text, strlen(text));
}

static json_t *with_unit(double amount, double step, const char *const units[], size_t unit_count) {
    size_t unit = 0;
    for (; unit + 1 < unit_count && amount >= step; unit++)
        amount /= step;
    int decimals = unit == 0 || amount >= 99.95 ? 0 : 1 + (amount < 9.995);
    return json_sprintf("%.*f %s", decimals, amount, units[unit]);
}

json_t *yoke_seconds_text(double seconds) {
    static const char *const units[] = {"ns", "us", "ms", "s"};
    return with_unit(seconds * 1e9, 1000, units, YOKE_COUNT(units));
}

json_t *yoke_size_text(double bytes) {
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    return with_unit(bytes, 1024, units, YOKE_COUNT(units));
}

json_t *yoke_origin_text(const json_t *origin) {
    const char *file = yoke_text_at(origin, "file");
    const char *text = yoke_text_at(origin, "text");
    return json_sprintf("%s%sline %.0f%s%s", file, *file ? ", " : "", yoke_number_at(origin, "line"),
                        *text ? ": " : "", text);
}

const char *yoke_text_at(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

double yoke_number_at(const json_t *object, const char *key) {
    return json_number_value(json_object_get(object, key));
}

void yoke_present(json_t *document, bool as_json, void (*print)(json_t *document)) {
    yoke_progress_clear();
    if (as_json) {
        json_dumpf(document, stdout, JSON_INDENT(1) | JSON_REAL_PRECISION(6));
        putchar('\n');
    } else {
        print(document);
    }
    json_decref(document);
}
