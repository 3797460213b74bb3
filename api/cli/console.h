/* Writing for people: text that stays text, units, and colour and progress on a terminal only. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

/* As ECMA-48 numbers them. */
enum yoke_style { YOKE_PLAIN = 0, YOKE_BOLD = 1, YOKE_RED = 31, YOKE_GREEN = 32, YOKE_YELLOW = 33 };

/* Control characters are shown as escapes, so that users' text cannot drive the terminal. */
__attribute__((format(printf, 3, 4))) void yoke_say(FILE *file, enum yoke_style style, const char *format,
                                                    ...);
/* A line on stderr, with the text of the errno `reason` unless that is 0. Users' text in it stays text. */
__attribute__((format(printf, 2, 3))) void yoke_complain(int reason, const char *format, ...);
#define YOKE_QUIT(status, ...) (yoke_complain(__VA_ARGS__), exit(status))

/* Replaces the line of progress on stderr. */
__attribute__((format(printf, 1, 2))) void yoke_progress(const char *format, ...);
void yoke_progress_clear(void);

json_t *yoke_seconds_text(double seconds);
json_t *yoke_size_text(double bytes);
/* Of a place in the source, as the report gives one. */
json_t *yoke_origin_text(const json_t *origin);

/* The text under `key`; empty if there is none. */
const char *yoke_text_at(const json_t *object, const char *key);
/* 0 if there is none. */
double yoke_number_at(const json_t *object, const char *key);

/* Writes the document to stdout, as JSON or else through `print`, and consumes it. */
void yoke_present(json_t *document, bool as_json, void (*print)(json_t *document));
