/* What the programs need from their own process: memory, a way out, and fresh copies of themselves. */
#pragma once

#include <jansson.h>
#include <stddef.h>
#include <stdnoreturn.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* EXIT_FAILURE is for a wrong result or a failed OpenCL call; this is for a run that could not begin. */
enum { EXIT_UNUSABLE = 2 };

enum { REASON_SIZE = 256 };

noreturn void quit(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Zeroed and from malloc, with no special alignment, as programs hand it to OpenCL. Quits if there is none.
 */
void *allocate(size_t count, size_t size);

/* Ends this thread's OpenMP team, after set-up or a check. Left alive it would spin into the next timing, and
 * libgomp would count it against a runtime's own team and make that sleep sooner. */
void dismiss_threads(void);

/* Runs this program again with `arguments` (NULL at the end, without the program's name) and returns the JSON
 * that it printed, or NULL with a reason if it printed none or did not exit with 0. */
json_t *ask_child(const char *const arguments[], char out_reason[REASON_SIZE]);

/* Prints `value` on standard output and releases it. */
void print_json(json_t *value);

/* A member of a JSON object; "" or 0 where it is missing. */
const char *text_at(const json_t *object, const char *key);
double number_at(const json_t *object, const char *key);
