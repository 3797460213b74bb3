#include "core/base/log.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

static enum yoke_log_level threshold = YOKE_LOG_ERROR;
static void (*overhear)(enum yoke_log_level level, const char *text);
static _Thread_local char reason[320];

void yoke_log_set_level(enum yoke_log_level level) {
    threshold = level;
}

void yoke_log_listen(void (*listener)(enum yoke_log_level level, const char *text)) {
    overhear = listener;
}

void yoke_write_printable(FILE *file, const char *text, size_t size) {
    const unsigned char *letters = (const unsigned char *)text;
    for (size_t i = 0; i < size; i++) {
        bool is_high_control = letters[i] == 0xc2 && i + 1 < size && (letters[i + 1] & 0xe0) == 0x80;
        if (letters[i] == '\t')
            fputc(' ', file);
        else if (is_high_control || letters[i] < ' ' || letters[i] == 0x7f)
            fprintf(file, "\\x%02x", letters[i += is_high_control]);
        else
            fputc(letters[i], file);
    }
}

void yoke_write_printable_lines(FILE *file, const char *text) {
    while (*text) {
        size_t length = strcspn(text, "\n");
        yoke_write_printable(file, text, length - (length && text[length - 1] == '\r'));
        fputc('\n', file);
        text += length + (text[length] == '\n');
    }
}

__attribute__((format(printf, 2, 0))) static void write_line(enum yoke_log_level level, const char *format,
                                                             va_list arguments) {
    static const char *const names[] = {"", "error", "warning", "info", "debug"};
    if (level > threshold && !overhear)
        return;
    char text[2048];
    vsnprintf(text, sizeof text, format, arguments);
    if (overhear)
        overhear(level, text);
    if (level > threshold)
        return;
    /* In one write, so that lines from different threads and ranks stay whole. */
    char line[2 * sizeof text] = "";
    FILE *stream = fmemopen(line, sizeof line, "w");
    if (!stream)
        return;
    fprintf(stream, "yoke: %s: ", names[level]);
    yoke_write_printable_lines(stream, text);
    fclose(stream);
    fputs(line, stderr);
}

void yoke_log(enum yoke_log_level level, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    write_line(level, format, arguments);
    va_end(arguments);
}

int yoke_fail(int code, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    write_line(YOKE_LOG_ERROR, format, arguments);
    va_end(arguments);
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    return code;
}

char *yoke_take_reason(void) {
    char *taken = reason[0] ? strdup(reason) : NULL;
    reason[0] = '\0';
    return taken;
}
