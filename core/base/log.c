#include "core/base/log.h"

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

__attribute__((format(printf, 2, 0))) static void write_line(enum yoke_log_level level, const char *format,
                                                             va_list arguments) {
    static const char *const names[] = {"", "error", "warning", "info", "debug"};
    if (level > threshold && !overhear)
        return;
    /* One call to stdio, so that lines from different threads and ranks stay whole. */
    char text[2048];
    vsnprintf(text, sizeof text, format, arguments);
    if (overhear)
        overhear(level, text);
    if (level <= threshold)
        fprintf(stderr, "yoke: %s: %s\n", names[level], text);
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
