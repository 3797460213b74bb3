/* Messages to stderr, filtered by YOKE_LOG. */
#pragma once

#include <stdarg.h>
#include <stdio.h>

enum yoke_log_level { YOKE_LOG_OFF, YOKE_LOG_ERROR, YOKE_LOG_WARN, YOKE_LOG_INFO, YOKE_LOG_DEBUG };

void yoke_log_set_level(enum yoke_log_level level);
/* `listener` also gets each message, whatever its level. No other thread may be logging. */
void yoke_log_listen(void (*listener)(enum yoke_log_level level, const char *text));
__attribute__((format(printf, 2, 3))) void yoke_log(enum yoke_log_level level, const char *format, ...);

/* Logs the reason for a failure and returns `code`. */
__attribute__((format(printf, 2, 3))) int yoke_fail(int code, const char *format, ...);

/* That of this thread's last failure, unless it has been taken. The caller frees it. May be NULL. */
char *yoke_take_reason(void);

/* Spells out the characters that would command a terminal. */
void yoke_write_printable(FILE *file, const char *text, size_t size);
/* The same for each line. The last gets its newline too. */
void yoke_write_printable_lines(FILE *file, const char *text);
