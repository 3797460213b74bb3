#include "bench/harness/process.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <omp.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_CHILD_ARGUMENTS = 16 };

void quit(const char *format, ...) {
    va_list values;
    va_start(values, format);
    fprintf(stderr, "%s: ", program_invocation_short_name);
    vfprintf(stderr, format, values);
    fputc('\n', stderr);
    va_end(values);
    exit(EXIT_UNUSABLE);
}

void *allocate(size_t count, size_t size) {
    void *memory = calloc(count, size);
    if (!memory)
        quit("no host memory for %zu items of %zu bytes", count, size);
    return memory;
}

void dismiss_threads(void) {
    omp_pause_resource(omp_pause_soft, omp_get_initial_device());
}

static pid_t spawn_self(const char *const arguments[], int output) {
    char *argv[MAX_CHILD_ARGUMENTS + 2] = {program_invocation_name};
    for (size_t i = 0; arguments[i]; i++) {
        assert(i < MAX_CHILD_ARGUMENTS);
        argv[i + 1] = (char *)arguments[i];
    }
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    pid_t child;
    int error = posix_spawn(&child, "/proc/self/exe", &actions, NULL, argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (error)
        quit("cannot start a child: %s", strerror(error));
    return child;
}

json_t *ask_child(const char *const arguments[], char out_reason[REASON_SIZE]) {
    /* A file rather than a pipe: a runtime's own helper processes could keep a pipe open. */
    FILE *output = tmpfile();
    if (!output)
        quit("cannot create a temporary file: %s", strerror(errno));
    fcntl(fileno(output), F_SETFD, FD_CLOEXEC);
    fflush(stdout);

    pid_t child = spawn_self(arguments, fileno(output));
    int status;
    while (waitpid(child, &status, 0) < 0)
        if (errno != EINTR)
            quit("cannot wait for a child: %s", strerror(errno));

    json_t *answer = NULL;
    fseek(output, 0, SEEK_SET);
    if (WIFSIGNALED(status))
        snprintf(out_reason, REASON_SIZE, "the child died: %s", strsignal(WTERMSIG(status)));
    else if (WEXITSTATUS(status))
        snprintf(out_reason, REASON_SIZE, "the child exited with %d", WEXITSTATUS(status));
    else if (!(answer = json_loadf(output, JSON_DISABLE_EOF_CHECK, NULL)))
        snprintf(out_reason, REASON_SIZE, "the child printed no JSON");
    fclose(output);
    return answer;
}

void print_json(json_t *value) {
    json_dumpf(value, stdout, JSON_INDENT(1) | JSON_REAL_PRECISION(9));
    putchar('\n');
    json_decref(value);
}

const char *text_at(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

double number_at(const json_t *object, const char *key) {
    return json_number_value(json_object_get(object, key));
}
